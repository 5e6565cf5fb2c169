"""The layout with a column for each species, which must be told from the covariates beside it."""

import re
from collections.abc import Iterator
from itertools import chain, groupby

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import Table
from occstan.readers.columns import Columns, spare_columns, words
from occstan.readers.labels import nearest
from occstan.readers.questions import naming, question, sample
from occstan.readers.season_signs import YEAR
from occstan.readers.sightings import check_no_species_column
from occstan.readers.stack import stack
from occstan.readers.values import (
    EMPTY,
    UNREADABLE,
    detection_marks,
    looks_like_detections,
    numbers,
)
from occstan.spelling import option
from occstan.survey.names import YES_NO, fold, listing

# Columns that may not be species, each with the sign of it.
Doubts = Iterator[tuple[str, str]]

COVARIATE_WORDS = re.compile(
    "id|year|season|month|week|day|doy|date|time|hours?|tod|minutes|duration|effort|observers?"
    "|surveyors?|wind|windspeed|beaufort|bft|rain|rainfall|precipitation|clouds?|cloudcover|sky"
    "|temp|temperature|humidity|weather|visibility|noise|disturbance|playback|elev|elevation"
    "|altitude|slope|aspect|area|depth|distance|cover|canopy|habitat|treated|treatment|control"
    "|block|plot|transect|latitude|longitude|lat|lon|notes?|comments?|x|y|easting|northing"
    "|remarks?|richness|score|index|totals?|sum"
)
# A column with this many detections and no count above 1 records presence, not numbers.
MANY_DETECTIONS = 10
# A real species is hardly ever detected again this many times without once being missed.
UNFAILING_REPEATS = 8


def stack_species(
    table: Table, columns: Columns, detected: list[str], listed: list[str] | None
) -> Table | None:
    """The long form of a table with a column for each species, or None if it is not one."""
    taken = {fold(name) for name in columns.expected(*columns.given, "season", "date", "effort")}
    spare = [name for name in spare_columns(table) if name not in table.by_site]
    spare = [name for name in spare if fold(name) not in taken]
    if detected:
        names = {name: name for name in detected}
    elif listed:
        names = _listed_columns(table, listed)
        rest = [n for n in spare if n not in names.values() and looks_like_detections(table, n)]
        if names and rest:
            table = table.noting(f"Not listed as species, so read as covariates: {listing(rest)}.")
    else:
        names = {name: name for name in spare if _could_be_counts(table, name)}
        if columns.given.get("covariate") != []:
            _check_all_species(table, list(names), columns.expected("covariate"))
        note = f"These columns of {table.name} were read as species: {listing([*names], 100)}."
        table = table.noting(note)
    return stack(table, "species", {"detected": names}, names) if names else None


def _could_be_counts(table: Table, column: str) -> bool:
    marks, texts = detection_marks(table, column), table.distinct(column)[0]
    are_years = len(texts) and texts.str.fullmatch(YEAR).all()
    return bool((marks >= 0).sum() >= (marks == UNREADABLE).sum() and not are_years)


def _listed_columns(table: Table, listed: list[str]) -> dict[str, str]:
    """The column of each listed species that has one."""
    spelt = {fold(column): column for column in spare_columns(table)}
    found = {name: spelt.pop(fold(name)) for name in listed if fold(name) in spelt}
    for column in spelt.values():
        near = nearest(column, set(listed) - set(found))
        if near and looks_like_detections(table, column):
            raise InputError(
                f"{table.name} has a column {column!r}, and none for the listed species {near!r}. "
                "If they are the same, spell them alike. If not, list both."
            )
    return found


def _check_all_species(table: Table, names: list[str], covariates: list[str]) -> None:
    """Ask once about every column that may be a covariate instead."""
    doubts: dict[str, str] = {}
    for column, sign in chain(
        _unlike_detections(table, names), _same_at_every_site(table, names), _named_like(names)
    ):
        doubts.setdefault(column, sign)
    rest = [name for name in names if name not in doubts]
    for column, sign in chain(_unlike_the_rest(table, rest), _apart(spare_columns(table), rest)):
        doubts.setdefault(column, sign)
    if not doubts:
        return
    check_no_species_column(table)
    signs = "; ".join(f"{c!r} {doubts[c]} ({sample(table, c)})" for c in list(doubts)[:12])
    named = dict.fromkeys([*filter(table.find, covariates), *doubts])
    raise question(
        f"{table.name} has columns that may be covariates or species: {signs}.",
        {
            naming("covariate", *named): "if they are covariates",
            **({} if covariates else {naming("covariate"): "if they are species"}),
            option("species", "species.csv"): "to list the species there",
        },
    )


def _named_like(names: list[str]) -> Doubts:
    for column in names:
        if any(map(COVARIATE_WORDS.fullmatch, words(column))):
            yield column, "is named like a covariate"


def _unlike_detections(table: Table, names: list[str]) -> Doubts:
    for column in names:
        marks = detection_marks(table, column)
        if np.isin(marks, (1, UNREADABLE)).all() and _several_numbers(table, column):
            yield column, "has numbers and no zero"
        site = table.codes("site")[marks == 1]
        repeats = len(site) - len(np.unique(site))
        if repeats >= UNFAILING_REPEATS and (marks == 0).any() and not table.varies(column, "site"):
            yield column, "never changes within a site"


def _several_numbers(table: Table, column: str) -> bool:
    return bool(np.isfinite(numbers(table.distinct(column)[0], ".")).sum() > 1)


def _unlike_the_rest(table: Table, names: list[str]) -> Doubts:
    """Species are all recorded in one way: as counts, as 1 and 0, or in words."""
    worded, counts, presence = [], [], []
    for column in names:
        texts = {text.lower() for text in table.distinct(column)[0].tolist()}
        if texts and texts <= {word for pair in YES_NO for word in pair}:
            worded.append(column)
        elif any(text.isdecimal() and text not in ("0", "1") for text in texts):
            counts.append(column)
        elif (detection_marks(table, column) == 1).sum() >= MANY_DETECTIONS:
            presence.append(column)
    marks = {column: set(np.unique(detection_marks(table, column))) for column in names}
    zeros = [column for column in names if marks[column] == {0, 1}]
    ticks = [column for column in names if marks[column] == {1, EMPTY}]
    for odd, others, sign in (
        (worded, len(names) - len(worded), "is in words where the other columns are not"),
        (counts, len(presence), "has numbers above 1 where the other columns have none"),
        (zeros, len(ticks), "has zeros where the other columns have blanks"),
    ):
        if others > len(odd):
            yield from ((column, sign) for column in odd)


def _same_at_every_site(table: Table, names: list[str]) -> Doubts:
    """The day's weather or a round's method is shared by its sites. A species' luck is not."""
    for key in dict.fromkeys(["visit", table.find("date") or "visit"]):
        group = table.codes(key)
        for column in names:
            marks = detection_marks(table, column)
            with_one, with_zero = group[marks == 1], group[marks == 0]
            repeats = min(len(rows) - len(np.unique(rows)) for rows in (with_one, with_zero))
            if repeats >= UNFAILING_REPEATS and not np.isin(with_one, with_zero).any():
                yield column, f"is the same at every site on each {fold(key)}"


def _apart(spare: list[str], names: list[str]) -> Doubts:
    """Sheets give the conditions of a visit first, and then the species side by side."""
    runs = [
        list(run) for are_species, run in groupby(spare, set(names).__contains__) if are_species
    ]
    if runs and len(runs[0]) < len(max(runs, key=len)):
        yield from ((name, "stands among covariates, apart from the species") for name in runs[0])
