"""From long records to the species-by-visit matrix: what is a zero, and what is missing."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.errors import InputError
from occstan.readers.cells import STANDING, Codes, Mask, Table, first
from occstan.readers.outliers import check_counts
from occstan.readers.questions import naming, question
from occstan.readers.values import EMPTY, UNREADABLE, detection_marks
from occstan.spelling import option
from occstan.survey.names import listing
from occstan.survey.survey import MISSING
from occstan.words import count

Marks = NDArray[np.int8]
# Cameras' records are long, but say which visits were made. An array's NaN is never a zero.
Layout = Literal["long", "wide", "array", "cameras"]

MAX_SPECIES_VISITS = 100_000_000
NO_ROW = -4
# In place of a species' position: one that the survey leaves out. Its row still shows a visit.
LEFT_OUT = -2


@dataclass(frozen=True)
class Records:
    """Each row's place in the matrix.

    Attributes:
        species: a position in `names`, -1 for a visit that found nothing, or `LEFT_OUT`.
        visit: a position in `visits`, which has `site`, any `season`, and `visit`.
        sites: all that are listed, with or without rows.
        scheduled: which of `visits` the table of visits lists, or None with no such table.
    """

    table: Table
    marks: Marks
    species: Codes
    visit: Codes
    names: pd.Index
    sites: pd.Index
    visits: pd.DataFrame
    scheduled: Mask | None

    def describe(self, visit: int) -> str:
        return place(self.visits.iloc[visit])


def place(keys: pd.Series) -> str:
    """As in "site 'A', season '2024', visit '2'"."""
    return ", ".join(f"{key} {name!r}" for key, name in keys.items())


def has_standing(table: Table, *standings: str) -> Mask:
    if STANDING not in table:
        return np.zeros(len(table), dtype=bool)
    return table.cells[STANDING].isin(standings).to_numpy()


def _meanings(name: str) -> dict[str, str]:
    return {
        option(name, "zero"): "if that means looked for and not detected",
        option(name, "missing"): "if it means not surveyed",
    }


def check_survey_size(species: int, visits: int) -> None:
    if species * visits > MAX_SPECIES_VISITS:
        raise InputError(
            f"{species:,} species at {visits:,} visits (over all sites) make {species * visits:,} "
            f"cells, and the limit is {MAX_SPECIES_VISITS:,}. Check that the site, visit and "
            "species columns are the right ones, or use longer visits or fewer species."
        )


def read_marks(table: Table, blank: str | None, layout: Layout) -> tuple[Marks, list[str]]:
    """1, 0 or MISSING for each row, and notes. Rows that name no species get 0."""
    named = table.codes("species") >= 0
    blank = blank or ("missing" if layout == "array" else None)
    if "detected" not in table:
        return named.astype(np.int8), []
    marks = detection_marks(table, "detected")
    if (marks == UNREADABLE).any():
        row = first(marks == UNREADABLE)
        text = table.text(row, "detected")
        fault = "a negative count" if text[0] in "-\u2212" else "not a detection"
        raise InputError(
            f"{table.where(row, 'detected')}: {text!r} is {fault}. Write a whole count or X for "
            "detected, 0 for not detected, and NA for not surveyed."
        )
    check_counts(table, "detected")
    if (nameless := ~named & (marks == 1)).any():
        raise InputError(
            f"{table.where(first(nameless), 'species')}: a detection has no species. Name it, or "
            "write 0 if the visit found nothing."
        )
    blanks = named & (marks == EMPTY)
    if not (named & (marks == 0)).any() and (marks == 1).any():
        if not blanks.any():  # then dashes or NA are all that could stand for zeros
            blanks = named & (marks == MISSING)
        if blanks.any() and blank is None:
            uncounted = {naming("detected"): "if every row is a sighting, counted or not"}
            raise question(
                f"{table.name} has detections and blanks but no zeros (the first blank: "
                f"{table.where(first(blanks), 'detected')}).",
                _meanings("blank") | (uncounted if layout == "long" else {}),
            )
    if blank is None and blanks.any():
        _check_stray_zeros(table, marks, blanks)
    notes = []
    if blank == "zero" and blanks.any():
        marks[blanks] = 0
        notes.append("Blank cells were read as not detected.")
    marks[~named] = 0
    return np.maximum(marks, np.int8(MISSING)), notes


def _check_stray_zeros(table: Table, marks: Marks, blanks: Mask) -> None:
    """A few zeros among ticks and blanks must not make every blank a visit not made."""
    species = table.codes("species")
    found, with_zero, with_blank = (
        set(pd.unique(species[rows])) for rows in (marks == 1, marks == 0, blanks)
    )
    ticked = (found & with_blank) - with_zero
    if len(ticked) > 1 and 2 * len(ticked) > len(found):
        row = first(blanks & np.isin(species, list(ticked)))
        raise question(
            f"In {table.name}, most species have detections and blanks but no zeros (the first "
            f"blank: {table.where(row, 'detected')}).",
            _meanings("blank"),
        )


def detection_matrix(
    records: Records, absent: str | None, layout: Layout
) -> tuple[Marks, bool, list[str]]:
    """Species by visits, whether the records were sightings alone, and notes."""
    check_survey_size(len(records.names), len(records.visits))
    named, blank = records.species >= 0, records.species == -1
    rejected = has_standing(records.table, "rejected", "unscored")
    marks = np.where(rejected, np.minimum(records.marks, 0), records.marks)
    matrix = np.full((len(records.names), len(records.visits)), NO_ROW, dtype=np.int8)
    for mark in (MISSING, 0, 1):
        rows = named & (marks == mark)
        matrix[records.species[rows], records.visit[rows]] = mark
    _check_conflicts(records, matrix)

    found_nothing = np.zeros(len(records.visits), dtype=bool)
    found_nothing[records.visit[blank]] = True
    highest = matrix.max(axis=0, initial=NO_ROW)
    made = (highest != MISSING) | found_nothing
    if records.scheduled is not None and (made & ~records.scheduled).any():
        row = first((made & ~records.scheduled)[records.visit])
        raise InputError(
            f"{records.table.row(row)}: {records.describe(int(records.visit[row]))} is not in the "
            "table of visits. Correct the row, or add the visit there."
        )
    matrix[:, ~made] = MISSING

    given = records.marks[~blank]
    complete = (given == MISSING).any() and not (matrix == NO_ROW).any()
    sightings = not (layout in ("wide", "array") or complete or (given == 0).any())
    empty = found_nothing & (highest < 1)
    notes = []
    if sightings and records.scheduled is None and layout == "long":
        notes.append(_own_empty_visits(records, empty))
    if sightings and absent == "missing":
        raise InputError(
            f"{records.table.name} holds detections alone, so {option('absent', 'missing')} would "
            "leave no zeros at all. Leave the option out."
        )
    if sightings:
        matrix[matrix == NO_ROW] = 0
        return matrix, True, notes + _blur_unsorted(records, matrix)
    matrix[:, empty] = np.where(matrix[:, empty] == NO_ROW, 0, matrix[:, empty])
    return matrix, False, _fill_absent(records, matrix, absent)


def _blur_unsorted(records: Records, matrix: Marks) -> list[str]:
    """Pictures that nobody has classified may show any species."""
    visits = np.unique(records.visit[has_standing(records.table, "unsorted")])
    if not len(visits):
        return []
    matrix[:, visits] = np.where(matrix[:, visits] == 1, 1, MISSING)
    return [
        f"Pictures that nobody has classified were taken in {count(len(visits), 'visit')}, of "
        f"{len(records.visits):,}. Such a visit is missing for each species not found in it."
    ]


def _own_empty_visits(records: Records, empty: Mask) -> str:
    """With no table of visits, sightings must show that their empty visits have rows too."""
    unrecorded = records.sites.difference(pd.Index(records.visits["site"]), sort=False)
    if not empty.any() or len(unrecorded):
        sign = f" (it has no row for the sites {listing(unrecorded)})" * bool(len(unrecorded))
        raise InputError(
            f"{records.table.name} holds detections alone{sign}, so visits that found nothing are "
            "unknown, and without them detection would be overestimated. List every visit made "
            f"in a table with the columns site and visit, and give it as {option('visits')}. For "
            f"cameras or recorders, give their deployments as {option('sites')}, with "
            f"{option('visit_days', 7)}."
        )
    return (
        f"Every visit made is taken to have a row, since {empty.sum():,} of the {len(empty):,} "
        "have one that says that nothing was found. If some lack it, list them all in "
        f"{option('visits')}."
    )


def _check_conflicts(records: Records, matrix: Marks) -> None:
    zeros = np.flatnonzero((records.species >= 0) & (records.marks == 0))
    overwritten = zeros[matrix[records.species[zeros], records.visit[zeros]] == 1]
    if not len(overwritten):
        return
    zero = overwritten[0]
    species, visit = records.species[zero], records.visit[zero]
    one = first((records.species == species) & (records.visit == visit) & (records.marks == 1))
    low, high = sorted(records.table.cells.index[[zero, one]])
    raise InputError(
        f"{records.table.name}, rows {low} and {high} conflict: {records.names[species]!r} is both "
        f"detected and not detected at {records.describe(visit)}. Remove the wrong row. If they "
        "are different species, sites, seasons or visits, name the columns that say so with "
        f"{option('columns')}."
    )


def _fill_absent(records: Records, matrix: Marks, absent: str | None) -> list[str]:
    """Settle the cells that a table with zeros has no row for."""
    notes = []
    unrecorded = np.ones(len(records.names), dtype=bool)
    unrecorded[records.species[records.species >= 0]] = False
    if unrecorded.any() and absent != "missing":  # the list says that they were looked for
        matrix[unrecorded] = np.where(matrix[unrecorded] == NO_ROW, 0, matrix[unrecorded])
        names = listing(records.names[unrecorded])
        notes.append(f"Listed species with no records count as never detected: {names}.")
    lacking = matrix == NO_ROW
    if not lacking.any():
        return notes
    if absent is None:
        species, visit = divmod(first(lacking), lacking.shape[1])
        raise question(
            f"{records.table.name} records zeros, yet has no row for {records.names[species]!r} at "
            f"{records.describe(visit)} ({lacking.sum():,} such gaps in all).",
            _meanings("absent"),
        )
    matrix[lacking] = 0 if absent == "zero" else MISSING
    meaning = "not detected" if absent == "zero" else "not surveyed"
    return [*notes, f"{lacking.sum():,} absent rows were read as {meaning}."]
