"""The long layout: a species, a count or a time under another name must not be overlooked."""

import re

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import STANDING, Table
from occstan.readers.columns import USUAL_NAMES, Columns, hinted, spare_columns, words
from occstan.readers.dates import column_dates
from occstan.readers.questions import naming, offers, question, sample
from occstan.readers.season_signs import may_be_season
from occstan.readers.values import (
    UNREADABLE,
    detection_marks,
    is_no_value,
    looks_like_detections,
    plain,
)
from occstan.spelling import option
from occstan.survey.names import fold, listing

FLAG_WORDS = re.compile("verif|review|valid|check|confirm|approv|media")
SCORE_WORDS = {"confidence", "score", "probability"}
# No species is called any of these.
SEX_OR_AGE = "(?:fe)?male|[mfu]|(?:sub-?)?adult|juv(?:enile)?|immature|young|yoy|unkn.*|mixed"


def check_whole_names(table: Table, columns: Columns) -> None:
    """Beside a genus, `species` may be the epithet, which several genera can share."""
    genus, epithet = table.find("genus"), table.find("species")
    if not genus or not epithet or "species" in columns.given:
        return
    names = table.distinct(epithet)[0]
    if 2 * names.str.contains(" ").sum() <= len(names):
        others = [column for name in USUAL_NAMES["species"][1:] if (column := table.find(name))]
        raise question(
            f"{table.name}: beside {genus!r}, the column {epithet!r} may be only part of a name.",
            {naming("species", genus, epithet): f"({sample(table, genus)}, then the {epithet})"}
            | offers(table, "species", [*others, epithet]),
        )


def check_dates_are_visits(table: Table, date: str) -> None:
    """A date stands in for the visit only where no column tells a day's visits apart."""
    if rivals := [name for name in hinted(table, "visit") if table.varies(name, "site", date)]:
        raise question(
            f"{table.name} has no column 'visit', and several that could be it.",
            offers(table, "visit", [*rivals, date]),
        )


def check_not_pictures(table: Table, column: str, columns: Columns) -> None:
    """Visits that are moments apart are pictures, each of which would be a sure detection."""
    if not (read := column_dates(table, "visit")):
        return
    order = np.lexsort((read.times, table.codes("site")))
    apart = np.diff(read.times[order])[np.diff(table.codes("site")[order]) == 0]
    said = "visit" in columns.given or "detected" in table
    if ((apart > np.timedelta64(0)) & (apart < np.timedelta64(1, "m" if said else "D"))).any():
        other = "" if said else f" If each time is a visit, add {naming('visit', column)}."
        raise InputError(
            f"{table.name}, column {column!r} has the time of each record, which is no visit. Give "
            f"the deployments' start and end as {option('sites')}, and cut them into visits with "
            f"{option('visit_days', 7)}.{other}"
        )


def check_nothing_overlooked(table: Table, columns: Columns, visits: Table | None) -> Table:
    """Ask about what may be the species or the detections, and note the flags that are unused."""
    known = {fold(name) for name in columns.expected("covariate", "effort")}
    known |= {fold(name) for name in (visits.columns if visits else [])}
    spare = table.drop(name for name in spare_columns(table) if fold(name) in known)
    if "species" not in table and "species" not in columns.given:
        check_no_species_column(spare)
    if "detected" in table or "detected" in columns.given:
        return table
    marks = {name: detection_marks(spare, name) for name in spare_columns(spare)}
    flags = [
        name
        for name, each in marks.items()
        if (each == 0).any() and (each == 1).any() and (each == UNREADABLE).mean() < 0.1
        if table.varies(name, "site")
    ]
    # A table of zeros and detections is mostly full, or else has many zeros.
    full = flags and _fullness(table, visits) > 0.75
    many = [n for n in flags if (marks[n] == 0).mean() > 0.1 and not FLAG_WORDS.search(fold(n))]
    if likely := [name for name in flags if full or name in [*many, *hinted(table, "detected")]]:
        raise question(
            f"{table.name} has no column 'detected', but others with zeros.",
            offers(table, "detected", likely) | {naming("detected"): "if every row is a sighting"},
        )
    flags = [name for name in flags if len(table.distinct(name)[0]) == 2]
    if not flags or STANDING in table:
        return table
    return table.noting(
        f"Every row of {table.name} counts as a detection, whatever its {listing(flags)}. "
        f"To keep only some, use {option('where')}."
    )


def _fullness(table: Table, visits: Table | None) -> float:
    keys = [*table.keys, "species"] if "species" in table else table.keys
    species = len(table.distinct("species")[0]) if "species" in table else 1
    made = len(visits) if visits else table.groups("site", "visit").max() + 1
    return float((table.groups(*keys).max() + 1) / max(species * made, 1))


def check_no_species_column(table: Table) -> None:
    """Names that differ between the rows of one visit are likely to be species."""
    likely = [name for name in hinted(table, "species") if table.varies(name)]
    likely = likely or [name for name in spare_columns(table) if _names_within_visits(table, name)]
    if likely:
        raise question(
            f"{table.name} has no column 'species', but others that may name species.",
            offers(table, "species", likely)
            | {naming("species"): "if all rows are of one species"},
        )


def _names_within_visits(table: Table, column: str) -> bool:
    if not table.varies(column, *table.keys) or may_be_season(table, column):
        return False
    texts = table.distinct(column)[0]
    texts = plain(texts[~is_no_value(texts)])
    names = texts.str.contains("[^ -@]") & ~texts.str.fullmatch(SEX_OR_AGE)
    # Identifiers have digits, and seldom repeat.
    names &= ~texts.str.contains("[0-9]") | (2 * len(texts) <= len(table))
    return bool(names.any()) and not looks_like_detections(table, column)


def unused_scores(table: Table) -> Table:
    """Note a classifier's scores, for a table that no condition was put on."""
    for name in spare_columns(table):
        if SCORE_WORDS.intersection(words(name)) and table.varies(name):
            condition = f"{name if name.isidentifier() else f'`{name}`'} >= 0.7"
            table = table.noting(
                f"The scores in {name!r} were not used, so every record counts, however unsure. "
                f"To keep the surer ones, set a threshold, as in {option('where', condition)}."
            )
    return table
