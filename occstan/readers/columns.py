"""Which column is the site, the visit, the species and the detection."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Table, categorical, first, spread
from occstan.readers.labels import visit_labels
from occstan.readers.values import NO_VALUE, failed_formula, has_no_value, plain
from occstan.survey.names import fold, listing

SPECIES_HEADINGS = (
    ("species", "name"),
    ("species", "code"),
    ("common", "name"),
    ("scientific", "name"),
)
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "site": ("site", "site_id", "siteid", "site id"),
    "visit": ("visit", "occasion"),
    "species": (
        "species",
        *(gap.join(words) for words in SPECIES_HEADINGS for gap in (" ", "_", ".", "")),
    ),
    "detected": ("detected", "detection", "count", "y", "present", "presence"),
    "season": ("year", "season", "yr", "survey year", "survey_year", "sampling_year"),
    "covariate": (),
}
KEYS = ("site", "visit", "species", "detected")
SITE_JOINER = "/"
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
                    f"--column {role}=...: only {listing(list(USUAL_NAMES))} can be named."
                )
            names = [names] if isinstance(names, str) else names or []
            given[fold(role)] = [str(name) for name in names if name != ""]
        return cls(given)

    def expected(self, role: str) -> list[str]:
        """Every name that the role's column may have."""
        names = self.given.get(role, [])
        return [*names, *_parts(names), *USUAL_NAMES[role]]

    def find(self, table: Table, role: str) -> list[str]:
        """The columns in this role: the user's where the table has them, or else the usual."""
        if role in self.given:
            for names in (self.given[role], _parts(self.given[role])):
                found = [column for name in names if (column := table.find(name))]
                if len(found) == len(names):
                    return found
        usual = [column for name in USUAL_NAMES[role] if (column := table.find(name))]
        return usual if role == "season" else usual[:1]

    def need(self, table: Table, role: str) -> list[str]:
        found = self.find(table, role)
        if not found:
            absent = [name for name in _parts(self.given.get(role, [])) if not table.find(name)]
            table.need((absent or [role])[0], f"Name the right one with --column {role}=NAME.")
        return found

    def check_used(self, role: str, *tables: Table | None) -> None:
        """Refuse a name that no table has, rather than quietly do without it."""
        names, present = self.given.get(role, []), [table for table in tables if table]
        if not any(
            all(table.find(name) for name in spelling)
            for table in present
            for spelling in (names, _parts(names))
        ):
            for name in _parts(names):
                present[0].need(name, f"Check --column {role}=...")


def _parts(names: list[str]) -> list[str]:
    return [part for name in names for part in re.split("[,+]", name)]


def as_role(table: Table, role: str, found: list[str]) -> Table:
    """The table with the columns `found` as one column called `role`."""
    if found == [role]:
        return table
    values = pd.Categorical(table.cells[found[0]])
    for column in found[1:]:
        values = _joined(values, pd.Categorical(table.cells[column]))
    # Parts of a site's name, and dates, are covariates too.
    kept = found if len(found) > 1 or "date" in fold(found[0]) else []
    spare = {*found, table.find(role) or found[0]} - {*kept}
    origins = {role: table.origins[found[0]]} if found[0] in table.origins else {}
    table = table.drop(spare).put(role, values, heading=" and ".join(found))
    return replace(table, origins=table.origins | origins)


def _joined(left: pd.Categorical, right: pd.Categorical) -> pd.Categorical:
    size = len(right.categories) + 1
    whole = (left.codes >= 0) & (right.codes >= 0)
    codes, pairs = pd.factorize(
        np.where(whole, left.codes.astype(np.int64) * size + right.codes, -1)
    )
    names = [
        f"{left.categories[pair // size]}{SITE_JOINER}{right.categories[pair % size]}"
        if pair >= 0
        else None
        for pair in pairs
    ]
    return categorical(names, codes)


def with_site(table: Table, columns: Columns) -> Table:
    found = columns.need(table, "site")
    for column in found:
        check_filled(table, "site", column)
    return as_role(table, "site", found)


def with_visit(table: Table, found: list[str]) -> Table:
    for column in found:
        check_filled(table, "visit", column)
        table = table.put(column, visit_labels(table, column))
    return as_role(table, "visit", found)


def with_species(table: Table, found: list[str]) -> Table:
    """An empty species, which R writes as NA, marks a visit that found nothing."""
    table = as_role(table, "species", found)
    _check_formulas(table, "species")
    texts, codes = table.distinct("species")
    nothing = plain(texts).isin([*NO_VALUE, *NOTHING_FOUND]).to_numpy()
    if not nothing.any():
        return table
    return table.put(
        "species", categorical(texts, np.where(spread(nothing, codes, True), -1, codes))
    )


def check_filled(table: Table, role: str, column: str | None = None) -> None:
    """Refuse a row with no name. NA can be a site's or a species' code, but not a visit."""
    column = column or role
    _check_formulas(table, column)
    empty = (
        has_no_value(table, column) if role == "visit" else table.cells[column].isna().to_numpy()
    )
    if empty.any():
        raise InputError(
            f"{table.where(first(empty), column)} names no {role}. Fill in the {role} on "
            "every row, and remove rows of units, totals or comments."
        )


def _check_formulas(table: Table, column: str) -> None:
    if problem := failed_formula(table, column):
        raise InputError(problem)


def option(role: str, column: str) -> str:
    """The option that gives a column its role, as it can be pasted into any shell."""
    pair = f"{role}={column}"
    return f"--column {pair}" if re.fullmatch(r"[\w.=-]+", pair) else f'--column "{pair}"'
