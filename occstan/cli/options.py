"""The arguments that say how to read a survey, shared by every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from occstan.errors import InputError

if TYPE_CHECKING:
    from occstan.survey.survey import Survey

SurveyReader = Callable[[], "Survey"]
Meaning = Literal["zero", "missing"] | None


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def _read(
    detections: Annotated[
        Path,
        typer.Argument(
            metavar="DETECTIONS", help="A long or wide table (CSV, xlsx, Parquet, R) or Camtrap DP."
        ),
    ],
    sites: Annotated[
        Path | None, option("FILE", "Each site, or deployment, and its covariates.")
    ] = None,
    visits: Annotated[
        Path | None, option("FILE", "Every visit made: site, visit and any covariates.")
    ] = None,
    species: Annotated[
        Path | None, option("FILE", "Every species looked for: species and any traits.")
    ] = None,
    column: Annotated[
        list[str] | None,
        option(
            "ROLE=NAME",
            "Your column for a role, as in site=Plot or site=Transect,Point. Repeat for each. The "
            "roles are site, visit, species, detected, season, date, effort, out_of, start, end, "
            "down and covariate.",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        option("CONDITION", 'Count only the records that meet it, as in "confidence >= 0.7".'),
    ] = None,
    only_listed: Annotated[
        bool, typer.Option("--only-listed", help="Leave out the species that --species lacks.")
    ] = False,
    blank: Annotated[
        Meaning, option("zero|missing", "What a blank means in a table with no zeros.")
    ] = None,
    absent: Annotated[
        Meaning, option("zero|missing", "What a species with no row means in a table with zeros.")
    ] = None,
    season: Annotated[
        str | None, option("NAME", "The seasons or period (FROM..TO) to keep, or all to pool.")
    ] = None,
    visit_days: Annotated[
        float | None, option("DAYS", "The length of a visit, for cameras or recorders.")
    ] = None,
    drop_gaps: Annotated[
        list[str] | None, option("COVARIATE", "Leave out the visits that have no value for it.")
    ] = None,
    fill_gaps: Annotated[
        list[str] | None, option("COVARIATE", "Fill its gaps with its mean.")
    ] = None,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, option("dmy|mdy", "How to read a date like 01/02/2024.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, option(".|,", "The decimal mark in a number like 1,234.")
    ] = None,
    encoding: Annotated[
        str | None, option("NAME", "The encoding of text files, if not UTF-8, as in cp1252.")
    ] = None,
) -> "Survey":
    from occstan.readers.read import read_survey

    columns: dict[str, list[str]] = {}
    for pair in column or []:
        role, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"--column {pair} needs the form ROLE=NAME, as in site=Plot.")
        columns.setdefault(role, []).append(name)
    return read_survey(
        detections,
        sites=sites,
        visits=visits,
        species=species,
        columns=columns,
        where=where or (),
        only_listed=only_listed,
        blank=blank,
        absent=absent,
        season=season,
        visit_days=visit_days,
        drop_gaps=drop_gaps or (),
        fill_gaps=fill_gaps or (),
        dates=dates,
        decimal=decimal,
        encoding=encoding,
    )


def reads_survey(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command DETECTIONS and the survey's options, in place of its first parameter.

    That parameter receives a function that reads the survey, so that the command can check its
    other options first.
    """
    shared = inspect.signature(_read).parameters
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        command(functools.partial(_read, **{name: options.pop(name) for name in shared}), **options)

    files, details = list(shared.values())[:4], list(shared.values())[4:]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*files, *own, *details)]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
