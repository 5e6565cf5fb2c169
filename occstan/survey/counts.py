"""Telling columns of counts from covariates, where a table does not say which is which."""

import re

import numpy as np

from occstan.errors import InputError
from occstan.survey.cells import Table, first, fold
from occstan.survey.columns import KEYS, Columns
from occstan.survey.gather import representatives, spare_columns
from occstan.survey.labels import nearest
from occstan.survey.tables import TOTALS, is_unnamed
from occstan.survey.values import UNREADABLE, detection_marks, numbers

# Whole numbers under these words describe the visit or the site. They are not counts of a species.
COVARIATE_WORDS = re.compile(
    r"(?:(?:julian|start|end|total|survey|visit)[ _.]?)?"
    r"(?:id|year|season|month|week|day|doy|date|time|hour|tod|minutes|duration|effort|observers?"
    r"|wind|rain|clouds?|temp|temperature|weather|noise|elev|elevation|altitude|area|habitat"
    r"|treated|treatment|control|block|plot|transect|latitude|longitude|lat|lon|notes?|comments?"
    r"|x|y|easting|northing|remarks?|richness)"
)
# A real species is hardly ever detected again this many times without once being missed.
UNFAILING_REPEATS = 8


def looks_like_detections(table: Table, column: str) -> bool:
    marks = detection_marks(table, column)
    return bool((marks >= 0).sum() > (marks == UNREADABLE).sum())


def may_be_species(name: str) -> bool:
    known = name in KEYS or fold(name) in TOTALS or COVARIATE_WORDS.fullmatch(fold(name))
    return not (known or is_unnamed(name))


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
    names = {}
    for column in table.columns:
        if column in others or not may_be_species(column):
            continue
        marks = detection_marks(table, column)
        readable, unreadable = (marks >= 0).sum(), (marks == UNREADABLE).sum()
        if readable < unreadable:
            continue
        never_zero = np.isin(marks, (1, UNREADABLE)).all() and _several_numbers(table, column)
        site = table.cells["site"].cat.codes.to_numpy()[marks == 1]
        repeats = len(site) - len(np.unique(site))
        unfailing = repeats >= UNFAILING_REPEATS and (marks == 0).any()
        if never_zero or (unfailing and _describes_sites(table, column)):
            sign = "has numbers and no zero" if never_zero else "never changes within a site"
            raise InputError(
                f"{table.name}, column {column!r} {sign}, so it may be a covariate or a species. "
                f"If it is a covariate, add --column covariate={column}. Otherwise list the "
                "species in a file and give it as --species."
            )
        names[column] = column
    return names


def _several_numbers(table: Table, column: str) -> bool:
    return bool(np.isfinite(numbers(table.distinct(column)[0], ".")).sum() > 1)


def check_nothing_overlooked(table: Table, roles: Columns) -> None:
    """A species or count column under another name must not pass for a covariate."""
    covariates = roles.find(table, "covariate")
    spare = [n for n in spare_columns(table) if may_be_species(n) and n not in covariates]
    if "detected" not in table and "detected" not in roles.given:
        for name in spare:
            marks = detection_marks(table, name)
            counts = looks_like_detections(table, name) and (marks == 0).any()
            if counts and not _describes_sites(table, name):
                raise InputError(
                    f"{table.where(first(marks == 0), name)} may say that a species was not "
                    f"detected. If so, add --column detected={name}. If every row is a sighting, "
                    "add --column detected= with nothing after it."
                )
    if "species" not in table and "species" not in roles.given:
        visit = table.cells.groupby(["site", "visit"], observed=True).ngroup().to_numpy()
        for name in spare:
            _, clash = representatives(table, name, visit, visit.max() + 1)
            if clash.any() and (detection_marks(table, name) == UNREADABLE).any():
                raise InputError(
                    f"{table.where(first(clash), name)} may name a species. If so, add --column "
                    f"species={name}. If all rows are of one species, add --column species= with "
                    "nothing after it."
                )


def _describes_sites(table: Table, name: str) -> bool:
    site = table.cells["site"].cat
    return not representatives(table, name, site.codes.to_numpy(), len(site.categories))[1].any()
