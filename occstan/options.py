"""The options of a fit, declared once for Python and the command.

Nothing heavy is imported here, so that `occstan --help` stays quick.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

if TYPE_CHECKING:
    from occstan.inference.sampler import Sampler
    from occstan.model.priors import Priors

Function = TypeVar("Function", bound=Callable[..., Any])
ONE_FORMULA = ("fit", "compare", "compare_samplers")
EVERY_CALL, FITS = (*ONE_FORMULA, "select"), ("fit", "compare", "select")
# In place of `priors`, the command has a flag for each scale, as in --prior-mean-sd.
PRIOR_SCALES = {
    "coefficient_sd": "Of the normal prior on unpooled coefficients. [default: 2.25]",
    "mean_sd": "Of the normal prior on community means. [default: 2.25]",
    "sd_scale": "Of the half-Cauchy prior on community sds. [default: 2.25]",
    "random_sd_scale": "Of the half-normal prior on the sds of random effects. [default: 1.5]",
}


def _option(
    text: str,
    metavar: str | None = None,
    typed: type | None = str,
    default: Any = None,
    calls: Sequence[str] = EVERY_CALL,
) -> Any:
    """`typed` is what the command reads it as; None if it has no flag of its own there."""
    about = {"help": text, "metavar": metavar, "typed": typed, "calls": calls}
    return field(default=default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    sites: Any = _option("The table of sites, unless the survey is read already.", typed=None)
    visits: Any = _option("Likewise, the table of visits.", typed=None)
    species: Any = _option("Likewise, the species. `read_survey` has more options.", typed=None)
    out: str | os.PathLike[str] | None = _option(
        "The folder to save in. It is checked before any work is done.", "DIR", Path
    )
    replace: bool = _option(
        "Replace a fit or comparison of another survey or kind there.", None, bool, False, FITS
    )
    treatment: str | None = _option("The column whose effect is wanted.", "COLUMN")
    control: str | float | None = _option(
        "The untreated level, unless it is 0, false or 'control'.", "LEVEL"
    )
    dose: str | Sequence[float] | None = _option(
        "Take the treatment as a number, and compare these two values.", "LOW,HIGH"
    )
    after: str | int | None = _option(
        "A column that marks what came after the treatment, or the first season after it.", "NAME"
    )
    independent_sites: bool = _option(
        "Do not look for plots or other groups of sites that were treated together.",
        typed=bool,
        default=False,
    )
    occupancy: str = _option(
        "Site covariates, as in '~ elevation + (1 | block)'.", "FORMULA", str, "~ 1", ONE_FORMULA
    )
    detection: str = _option(
        "Site and visit covariates, as in '~ day + (1 | observer)'.",
        "FORMULA",
        str,
        "~ 1",
        ONE_FORMULA,
    )
    model: str | None = _option(
        "By default msom, or ssom for under three species.",
        "ssom|msom|hybrid",
        calls=("fit", "compare_samplers"),
    )
    method: str = _option(
        "mle fits each species by maximum likelihood.", "bayes|mle", str, "bayes", ["fit", "select"]
    )
    group: str | None = _option(
        "Pool within the groups of this column of the species table.", "COLUMN", calls=FITS
    )
    unlisted: bool | None = _option(
        "Allow for species that nobody detected or listed; by default, for sightings with no list.",
        typed=bool,
    )
    coordinates: str | Sequence[str] | None = _option(
        "Two site columns, to check whether neighbours are independent.", "X,Y", calls=FITS
    )
    calibrate: bool = _option(
        "Also simulate this survey, to see which model to trust.", None, bool, False, ["compare"]
    )
    replicates: int | None = _option(
        "Simulated surveys of each community; 100 by default.", "N", int, calls=["compare"]
    )
    coding: Literal["centred", "dummy"] = _option(
        "Give all arms one prior, or code them 0 and 1.", "centred|dummy", default="centred"
    )
    priors: "Priors | Mapping[str, float] | None" = _option("The priors' scales.", typed=None)
    sampler: "Sampler | Mapping[str, Any] | None" = _option(
        "Settings in place of the engine's; `engine` and `draws` replace these.",
        typed=None,
        calls=FITS,
    )
    seed: int | None = _option(
        "The same one gives the same result. With none, one is drawn and recorded.", "N", int
    )
    draws: int | None = _option(
        "Kept from each chain; by default 2,000, or fewer if the model is large.", "N", int
    )
    engine: str | None = _option("The sampler; stan by default.", "stan|jags", calls=FITS)
    progress: bool = _option(
        "Show how far a fit of more than a few seconds has got.", None, None, True, FITS
    )
    cores: int | None = _option("How many chains run at once; by default, on all cores.", "N", int)

    @classmethod
    def of(cls, call: str, given: Mapping[str, Any]) -> Self:
        if unknown := given.keys() - {each.name for each in options_of(call)}:
            raise TypeError(f"{call}() got an unexpected keyword argument {min(unknown)!r}")
        return cls(**given)


def options_of(call: str) -> list[Field[Any]]:
    return [each for each in fields(FitOptions) if call in each.metadata["calls"]]


def shows_options(function: Function) -> Function:
    """Spell out a function's `**options` in its signature and help. Its docstring ends in Args."""
    signature, options = inspect.signature(function), options_of(function.__name__)
    first, *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(each.name, first.KEYWORD_ONLY, default=each.default, annotation=each.type)
        for each in options
    ]
    function.__signature__ = signature.replace(parameters=[first, *shared, *own])  # type: ignore[attr-defined]
    lines = [f"    {each.name}: {each.metadata['help']}" for each in options]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
    return function
