"""Telling columns of counts from covariates, where a table does not say which is which."""

import re
from collections.abc import Iterator
from itertools import chain, groupby

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import Table, first
from occstan.readers.columns import KEYS, Columns, option
from occstan.readers.gather import representatives, spare_columns
from occstan.readers.labels import nearest
from occstan.readers.tables import TOTALS, is_unnamed
from occstan.readers.values import EMPTY, UNREADABLE, detection_marks, numbers
from occstan.survey.names import YES_NO, fold

# Columns that may not be species, each with the sign of it.
Doubts = Iterator[tuple[str, str]]

# Whole numbers under these words describe the visit or the site. They are not counts of a species.
COVARIATE_WORDS = re.compile(
    "id|year|season|month|week|day|doy|date|time|hours?|tod|minutes|duration|effort|observers?"
    "|surveyors?|wind|windspeed|beaufort|bft|rain|rainfall|precipitation|clouds?|cloudcover|sky"
    "|temp|temperature|humidity|weather|visibility|noise|disturbance|playback|elev|elevation"
    "|altitude|slope|aspect|area|depth|distance|cover|canopy|habitat|treated|treatment|control"
    "|block|plot|transect|latitude|longitude|lat|lon|notes?|comments?|x|y|easting|northing"
    "|remarks?|richness|score|index"
)
# These may stand beside them, as in "Wind speed (km/h)". A rain frog is still a species.
QUALIFIERS = re.compile(
    "julian|start|end|total|survey|visit|air|water|mean|min|max|speed|force|level|class|code|scale"
    "|no|num|number|of|pct|percent|oktas?|deg|km|cm|mm|ha|mph|[a-z]"
)
# A column with this many detections and no count above 1 records presence, not numbers.
MANY_DETECTIONS = 10
# A real species is hardly ever detected again this many times without once being missed.
UNFAILING_REPEATS = 8


def looks_like_detections(table: Table, column: str) -> bool:
    marks = detection_marks(table, column)
    return bool((marks >= 0).sum() > (marks == UNREADABLE).sum())


def may_be_species(name: str) -> bool:
    words = _words(name)
    others = [word for word in words if not COVARIATE_WORDS.fullmatch(word)]
    is_covariate = len(others) < len(words) and all(map(QUALIFIERS.fullmatch, others))
    return not (is_covariate or name in KEYS or fold(name) in TOTALS or is_unnamed(name))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name)))


def listed_columns(table: Table, listed: list[str]) -> dict[str, str]:
    """The column of each listed species that has one."""
    spelt = {fold(column): column for column in spare_columns(table)}
    found = {name: spelt.pop(fold(name)) for name in listed if fold(name) in spelt}
    for column in spelt.values():
        near = nearest(column, set(listed) - set(found))
        if near and may_be_species(column) and looks_like_detections(table, column):
            raise InputError(
                f"{table.name} has a column {column!r}, and none for the listed species {near!r}. "
                "If they are the same, spell them alike. If not, list both."
            )
    return found


def species_columns(table: Table, others: list[str]) -> dict[str, str]:
    """With no list of species: the columns, besides `others`, that can only be species."""
    spare = [column for column in table.columns if column not in KEYS]
    names = []
    for column in filter(may_be_species, spare):
        marks = detection_marks(table, column)
        if column not in others and (marks >= 0).sum() >= (marks == UNREADABLE).sum():
            names.append(column)
    doubts = chain(
        _unlike_detections(table, names),
        _unlike_the_rest(table, names),
        _apart_from_the_rest(spare, names),
        _same_at_every_site(table, names),
    )
    for column, sign in doubts:
        check_no_species_column(table)
        raise InputError(
            f"{table.name}, column {column!r} {sign}, so it may be a covariate or a species. "
            f"If it is a covariate, add {option('covariate', column)}. Otherwise list the "
            "species in a file and give it as --species."
        )
    return {name: name for name in names}


def _unlike_detections(table: Table, names: list[str]) -> Doubts:
    for column in names:
        marks = detection_marks(table, column)
        if np.isin(marks, (1, UNREADABLE)).all() and _several_numbers(table, column):
            yield column, "has numbers and no zero"
        site = table.cells["site"].cat.codes.to_numpy()[marks == 1]
        repeats = len(site) - len(np.unique(site))
        if repeats >= UNFAILING_REPEATS and (marks == 0).any() and _describes_sites(table, column):
            yield column, "never changes within a site"


def _unlike_the_rest(table: Table, names: list[str]) -> Doubts:
    """Species are all recorded in one way: as counts, as 1 and 0, or in words."""
    words, counts, presence = [], [], []
    for column in names:
        texts = {text.lower() for text in table.distinct(column)[0].tolist()}
        if texts and texts <= {word for pair in YES_NO for word in pair}:
            words.append(column)
        elif any(text.isdecimal() and text not in ("0", "1") for text in texts):
            counts.append(column)
        elif (detection_marks(table, column) == 1).sum() >= MANY_DETECTIONS:
            presence.append(column)
    if words and len(names) - len(words) > len(words):
        yield words[0], "is in words where the other columns are not"
    if counts and len(presence) > len(counts):
        yield counts[0], "has numbers above 1 where the other columns have none"
    marks = {column: set(np.unique(detection_marks(table, column))) for column in names}
    zeros = [column for column in names if marks[column] == {0, 1}]
    ticks = [column for column in names if marks[column] == {1, EMPTY}]
    if zeros and len(ticks) > len(zeros):
        yield zeros[0], "has zeros where the other columns have blanks"


def _same_at_every_site(table: Table, names: list[str]) -> Doubts:
    """The day's weather or a round's method is shared by its sites. A species' luck is not."""
    for key in dict.fromkeys(["visit", table.find("date") or "visit"]):
        group = table.cells[key].cat.codes.to_numpy()
        for column in names:
            marks = detection_marks(table, column)
            with_one, with_zero = group[marks == 1], group[marks == 0]
            repeats = min(len(rows) - len(np.unique(rows)) for rows in (with_one, with_zero))
            if repeats >= UNFAILING_REPEATS and not np.isin(with_one, with_zero).any():
                yield column, f"is the same at every site on each {fold(key)}"


def _apart_from_the_rest(spare: list[str], names: list[str]) -> Doubts:
    """Sheets give the conditions of a visit first, and then the species side by side."""
    runs = [
        list(run) for are_species, run in groupby(spare, set(names).__contains__) if are_species
    ]
    if runs and len(runs[0]) < len(max(runs, key=len)):
        yield runs[0][0], "stands among covariates, apart from the species"


def _several_numbers(table: Table, column: str) -> bool:
    return bool(np.isfinite(numbers(table.distinct(column)[0], ".")).sum() > 1)


def check_nothing_overlooked(table: Table, roles: Columns) -> None:
    """A species or count column under another name must not pass for a covariate."""
    table = table.drop(set(roles.find(table, "covariate")) - set(KEYS))
    if "species" not in table and "species" not in roles.given:
        check_no_species_column(table)
    if "detected" in table or "detected" in roles.given:
        return
    for name in filter(may_be_species, spare_columns(table)):
        marks = detection_marks(table, name)
        counts = looks_like_detections(table, name) and (marks == 0).any()
        if counts and not _describes_sites(table, name):
            raise InputError(
                f"{table.where(first(marks == 0), name)} may say that a species was not "
                f"detected. If so, add {option('detected', name)}. If every row is a sighting, "
                "add --column detected= with nothing after it."
            )


def check_no_species_column(table: Table) -> None:
    """Text that differs between the rows of one visit is likely to name species."""
    visit = table.cells.groupby(["site", "visit"], observed=True).ngroup().to_numpy()
    for name in filter(may_be_species, spare_columns(table)):
        _, clash = representatives(table, name, visit, visit.max() + 1)
        if clash.any() and (detection_marks(table, name) == UNREADABLE).any():
            raise InputError(
                f"{table.where(first(clash), name)} may name a species. If so, add "
                f"{option('species', name)}. If all rows are of one species, add --column "
                "species= with nothing after it."
            )


def _describes_sites(table: Table, name: str) -> bool:
    site = table.cells["site"].cat
    return not representatives(table, name, site.codes.to_numpy(), len(site.categories))[1].any()
