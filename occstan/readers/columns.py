"""Which column holds each role: the site, the visit, the species, the detection and the rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Table, categorical, first, spread
from occstan.readers.labels import visit_labels
from occstan.readers.questions import naming, offers, question
from occstan.readers.tables import is_unnamed
from occstan.readers.values import NO_VALUE, detection_marks, failed_formula, has_no_value, plain
from occstan.survey.names import fold, listing


def _spellings(*names: str) -> tuple[str, ...]:
    gaps = (" ", "_", ".", "")
    return tuple(dict.fromkeys(name.replace(" ", gap) for name in names for gap in gaps))


USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "site": _spellings("site", "site id"),
    "visit": ("visit", "occasion"),
    "species": _spellings(
        "species", "species name", "species code", "common name", "scientific name"
    ),
    "detected": ("detected", "detection", "count", "y", "present", "presence"),
    "season": ("year", "yr", "survey year", "survey_year", "sampling_year", "season"),
    # The last two are the fields that eBird and Darwin Core define for it.
    "date": _spellings("date", "observation date", "event date"),
    "effort": ("effort",),
    "out_of": (),
    "start": (),
    "end": (),
    "down": (),
    "covariate": (),
}
# Words in a heading that make it worth offering for a role. They never give it the role.
HINTS = {
    "site": "site plot point station location locality placename transect camera recorder folder",
    "visit": "visit occasion round replicate rep survey checklist event recording",
    "species": "species taxon taxa scientific vernacular sp spp",
    "detected": "count n number abundance status detected present presence",
}
KEYS = ("site", "visit", "species", "detected")
NOTHING_FOUND = ("none", "nothing", "nil", "none seen", "nothing seen", "no detections")


@dataclass(frozen=True)
class Columns:
    """The user's own names for columns. An empty list says that there is no such column."""

    given: Mapping[str, list[str]]

    @classmethod
    def parse(cls, columns: Mapping[str, str | Sequence[str] | None] | None) -> Self:
        given = {}
        for role, names in (columns or {}).items():
            if fold(role) not in USUAL_NAMES:
                raise InputError(
                    f"{naming(role, '...')}: only {listing(list(USUAL_NAMES), 20)} can be named."
                )
            names = [names] if isinstance(names, str) else names or []
            given[fold(role)] = [str(name) for name in names if name != ""]
        for role, other in permutations(KEYS, 2):
            if role != "site" and [fold(name) for name in given.get(role, [])] == [other]:
                raise InputError(
                    f"A column called {other!r} cannot be the {role} column. Rename it."
                )
        return cls(given)

    def expected(self, *roles: str) -> list[str]:
        """Every name that the roles' columns may have."""
        names = [name for role in roles for name in self.given.get(role, [])]
        return [*names, *_parts(names), *(name for role in roles for name in USUAL_NAMES[role])]

    def find(self, table: Table, role: str) -> list[str]:
        """The columns in this role: the user's where the table has them, or else the usual one."""
        if role in self.given:
            for names in (self.given[role], _parts(self.given[role])):
                found = [column for name in names if (column := table.find(name))]
                if len(found) == len(names):
                    return found
        usual = [column for name in USUAL_NAMES[role] if (column := table.find(name))]
        if table.find("x"):  # then y is a coordinate
            usual = [column for column in usual if fold(column) != "y"]
        if role in KEYS and not all(_alike(table, role, usual[0], rival) for rival in usual[1:]):
            raise question(
                f"{table.name} has several columns that could be the {role} column, and they "
                "differ.",
                offers(table, role, usual),
            )
        return usual[:1]

    def need(self, table: Table, role: str) -> list[str]:
        if found := self.find(table, role):
            return found
        absent = [name for name in _parts(self.given.get(role, [])) if not table.find(name)]
        likely = [name for name in hinted(table, role) if is_key(table, name)]
        if likely and not absent and not table.find(role):
            raise question(f"{table.name} has no column {role!r}.", offers(table, role, likely))
        advice = f"Name the right one with {naming(role, 'NAME')}."
        return [table.need((absent or [role])[0], advice)]

    def named(self, role: str, *tables: Table) -> list[str]:
        """The user's names for the role. One that no table has is refused, not done without."""
        whole = self.given.get(role, [])
        for names in (whole, _parts(whole)):
            absent = [name for name in names if not any(table.find(name) for table in tables)]
            if not absent:
                break
        else:
            tables[0].need(absent[0], f"Check {naming(role, *whole)}.")
        return names


def _parts(names: list[str]) -> list[str]:
    return [part for name in names for part in re.split("[,+]", name)]


def _alike(table: Table, role: str, column: str, rival: str) -> bool:
    """Whether either would give the same survey, as a species' code and its name do."""
    if role == "detected":
        return np.array_equal(detection_marks(table, column), detection_marks(table, rival))
    sizes = {table.groups(*names).max() for names in ([column], [rival], [column, rival])}
    return len(sizes) == 1 or bool(has_no_value(table, rival).all())


def words(name: str) -> list[str]:
    """The words of a heading, however they are joined."""
    return re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def hinted(table: Table, role: str) -> list[str]:
    hints = set(HINTS.get(role, "").split())
    return [name for name in spare_columns(table) if hints.intersection(words(name))]


def is_key(table: Table, column: str) -> bool:
    """Whether it could name sites or visits: it is full, and its values differ but repeat."""
    return bool((table.codes(column) >= 0).all()) and 1 < len(table.distinct(column)[0]) < len(
        table
    )


def spare_columns(table: Table) -> list[str]:
    """Those of the user's that hold no key."""
    return [name for name in table.columns if fold(name) not in KEYS and not is_unnamed(name)]


def as_role(table: Table, role: str, found: list[str]) -> Table:
    """The table with the columns `found` as one column called `role`."""
    if found == [role]:
        return table
    values = joined(table, found, " " if role == "species" else "/")
    # Parts of a name, and dates, are covariates too.
    kept = found if len(found) > 1 or "date" in fold(found[0]) else []
    spare = {*found, table.find(role) or found[0]} - {*kept}
    origins = {role: table.origins[found[0]]} if found[0] in table.origins else {}
    table = table.drop(spare).put(role, values, heading=" and ".join(found))
    return replace(table, origins=table.origins | origins)


def joined(table: Table, columns: list[str], joiner: str = "/") -> pd.Categorical:
    """One name from the cells of several columns, and none where any of them is empty."""
    if len(columns) == 1:
        return pd.Categorical(table.cells[columns[0]])
    group = table.groups(*columns)
    parts = table.cells[columns].iloc[np.unique(group, return_index=True)[1]].astype("str")
    return categorical(parts[columns[0]].str.cat(parts[columns[1:]], sep=joiner).array, group)


def with_site(table: Table, columns: Columns) -> Table:
    found = columns.need(table, "site")
    for column in found:
        check_filled(table, "site", column)
    parts = set(found) if len(found) > 1 else set()
    if (own := table.find("site")) and found != [own]:  # the place that holds several sites
        name = "site_name" if table.find("location") else "location"
        table = table.put(name, pd.Categorical(table.cells[own]), heading=own)
        table = replace(table, kinds=table.kinds | {name: "text"})
        parts |= {name} if parts else set()
    return replace(as_role(table, "site", found), by_site=frozenset(parts))


def with_visit(table: Table, found: list[str]) -> Table:
    for column in found:
        check_filled(table, "visit", column)
        table = table.put(column, visit_labels(table, column))
    return as_role(table, "visit", found)


def with_species(table: Table, found: list[str]) -> Table:
    """An empty species, which R writes as NA, marks a visit that found nothing."""
    for column in found:
        _check_formulas(table, column)
        texts, codes = table.distinct(column)
        if (nothing := plain(texts).isin([*NO_VALUE, *NOTHING_FOUND]).to_numpy()).any():
            codes = np.where(spread(nothing, codes, True), -1, codes)
            table = table.put(column, categorical(texts, codes))
    table = as_role(table, "species", found)
    if (
        len(found) > 1
        and (partial := (table.codes("species") < 0) & (table.codes(found[0]) >= 0)).any()
    ):
        table = table.noting(f"Rows with only part of a name detect nothing: {partial.sum():,}.")
    return table


def check_filled(table: Table, role: str, column: str | None = None) -> None:
    """Refuse a row with no name. NA can be a site's or a species' code, but not a visit."""
    column = column or role
    _check_formulas(table, column)
    empty = has_no_value(table, column) if role == "visit" else table.codes(column) < 0
    if empty.any():
        raise InputError(
            f"{table.where(first(empty), column)} names no {role}. Fill in the {role} on "
            "every row, and remove rows of units, totals or comments."
        )


def _check_formulas(table: Table, column: str) -> None:
    if problem := failed_formula(table, column):
        raise InputError(problem)
