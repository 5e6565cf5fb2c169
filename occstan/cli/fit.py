"""`occstan fit`, `compare` and `select`, whose flags are made from the options of a fit."""

import inspect
import logging
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from occstan.cli.options import SurveyReader, option, reads_survey
from occstan.options import PRIOR_SCALES, options_of

commands = typer.Typer()


def takes_options(call: str, *needed: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each option of this call, in place of its `**options`."""

    def flag(name: str, typed: type, default: Any, metavar: str, text: str) -> inspect.Parameter:
        spelt = name.replace("_", "-")
        names = [f"--{spelt}/--no-{spelt}" if typed is bool and default is None else f"--{spelt}"]
        annotation = Annotated[typed, typer.Option(*names, metavar=metavar, help=text)]  # type: ignore[valid-type]
        default = inspect.Parameter.empty if name in ("out", *needed) else default
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(name, kind, default=default, annotation=annotation)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        flags = [
            flag(each.name, about["typed"], each.default, about["metavar"], about["help"])
            for each in options_of(call)
            if (about := each.metadata)["typed"]
        ]
        flags += [
            flag(f"prior_{name}", float, None, "SCALE", text) for name, text in PRIOR_SCALES.items()
        ]
        read, *own, _ = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([read, *flags, *own])  # type: ignore[attr-defined]
        return reads_survey(command)

    return decorate


@commands.command()
@takes_options("fit")
def fit(read: SurveyReader, **options: Any) -> None:
    """Fit one occupancy model to a survey."""
    _run("fit", read, **options)


@commands.command()
@takes_options("compare")
def compare(read: SurveyReader, **options: Any) -> None:
    """Fit every model, and name the species on which they disagree."""
    _run("compare", read, **options)


@commands.command()
@takes_options("select")
def select(
    read: SurveyReader,
    *,
    occupancy: Annotated[list[str] | None, option("FORMULA", "Repeat for each to try.")] = None,
    detection: Annotated[list[str] | None, option("FORMULA", "Likewise.")] = None,
    model: Annotated[list[str] | None, option("ssom|msom|hybrid", "Likewise.")] = None,
    **options: Any,
) -> None:
    """Fit every pair of formulas, and rank them."""
    formulas = {"occupancy": occupancy or "~ 1", "detection": detection or "~ 1"}
    _run("select", read, model=model or None, **formulas, **options)


def call_api(name: str, read: SurveyReader, **options: Any) -> Any:
    """Call it with progress shown. Options are named as its arguments are, but for the priors."""
    import occstan
    from occstan.results.plan import SamplingWarning, logger

    scales = {name: options.pop(f"prior_{name}") for name in PRIOR_SCALES}
    priors = {field: scale for field, scale in scales.items() if scale is not None}
    progress = logging.StreamHandler()
    logger.addHandler(progress)
    logger.setLevel(logging.INFO)
    try:
        # The printed result has these warnings, in their place.
        with warnings.catch_warnings(action="ignore", category=SamplingWarning):
            return getattr(occstan, name)(read(), priors=priors or None, **options)
    finally:
        logger.removeHandler(progress)


def _run(name: str, read: SurveyReader, **options: Any) -> None:
    result, out = call_api(name, read, **options), options["out"]
    seed = f" (seed {result.seed})" if hasattr(result, "seed") else ""
    typer.echo(f"{result}\n\nSaved in {out}{seed}. Open {out / 'report.html'}")
