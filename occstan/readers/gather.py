"""Covariates of sites and visits, gathered from whichever tables hold them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import SEASON, Codes, Mask, Table, first, spread
from occstan.readers.columns import spare_columns
from occstan.readers.covariates import Covariate, read_covariate
from occstan.readers.dates import column_dates
from occstan.readers.detections import place
from occstan.readers.outliers import lone_value
from occstan.readers.values import has_no_value
from occstan.survey.names import fold


@dataclass
class Gathered:
    """Covariates so far, by name.

    Attributes:
        keys: a row for each visit made, with its `site`, any `season`, and `visit`.
        trusted: folded names of columns that the user vouches for, however odd a value.
    """

    keys: pd.DataFrame
    trusted: Collection[str]
    sites: dict[str, Covariate] = field(default_factory=dict)
    visits: dict[str, Covariate] = field(default_factory=dict)
    _sources: dict[str, tuple[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.site: Codes = pd.factorize(self.keys["site"])[0]
        self.unit: Codes = self.site
        if "season" in self.keys:
            self.unit = self.keys.groupby(["site", "season"], sort=False).ngroup().to_numpy()

    def add_sites(self, table: Table, visit: Codes) -> None:
        """`visit` is a visit to each row's site, in its season if it has one, or else -1."""
        level, what = (self.unit, "site and season") if SEASON in table else (self.site, "site")
        group = spread(level, visit, -1)
        table, group = table.take(group >= 0), group[group >= 0]
        if (unlisted := ~np.isin(level, group)).any():
            raise InputError(
                f"{table.name} has no row for {place(self.keys.iloc[first(unlisted), :-1])}. "
                "Add one, or remove its season column if each row holds for every season."
            )
        for name in spare_columns(table):
            self._add_rows(table, name, listed_rows(table, name, group, what)[level], False)

    def add_visits(self, table: Table, visit: Codes) -> None:
        """`visit` is each row's position in `keys`, or -1."""
        table, visit = table.take(visit >= 0), visit[visit >= 0]
        for name in spare_columns(table):
            rows = listed_rows(table, name, visit, "visit")
            self._add_rows(table, name, rows, of_visits=name not in table.by_site)

    def add_records(self, table: Table, visit: Codes) -> None:
        """The detections' other columns: the sites' if constant within each, else the visits'."""
        if (visit < 0).any():
            table, visit = table.take(visit >= 0), visit[visit >= 0]
        for name in spare_columns(table):
            rows, clash = representatives(table, name, visit, len(self.keys))
            if clash.any():
                problem = (
                    f"{table.where(first(clash), name)} differs from another row of the same "
                    "visit, so it describes neither a site nor a visit."
                )
                empty = pd.Series(np.nan, index=self.keys.index)
                self._add(table, name, Covariate(empty, "text", problem), of_sites=False)
            else:
                self._add_rows(table, name, rows, of_visits=None)

    def add_visit_dates(self) -> None:
        """Visits that are named by their dates offer them as the covariate `date`."""
        table = Table("the visits", self.keys[["visit"]].astype("category"))
        if "date" not in self._sources and column_dates(table, "visit"):
            self._add(table, "date", read_covariate(table, "visit"), of_sites=False)

    def _add_rows(self, table: Table, name: str, rows: Codes, of_visits: bool | None) -> None:
        """Read a column at the coarsest level that it fits. `rows` has one for each visit, or -1.

        Where `of_visits` is not known, only repeat visits can show that it is not.
        """
        codes, has_row = table.codes(name), rows >= 0
        for level in () if of_visits else (self.site, self.unit):
            if level is self.site and name in table.by_visit:
                continue
            chosen = np.full(level.max() + 1, -1)
            chosen[level[has_row][::-1]] = rows[has_row][::-1]
            shown = of_visits is False or has_row.sum() > np.count_nonzero(chosen >= 0)
            if shown and (codes[rows] == codes[chosen[level]])[has_row].all():
                rows = chosen
                break
        else:
            level = np.arange(len(rows))
        of_sites = level is self.site
        yearly = not of_sites and of_visits is not False
        covariate = checked(table.take(rows[rows >= 0]), name, self.trusted, yearly=yearly)
        values = covariate.values.set_axis(np.flatnonzero(rows >= 0))
        covariate = replace(
            covariate, values=values.reindex(range(len(rows)) if of_sites else level)
        )
        if (rows < 0).any():
            problem = (
                f"{table.name}, column {name!r} has no value for "
                f"{place(self.keys.iloc[first(rows[level] < 0)])}, which has no row. Move the "
                "column to the table of sites or of visits."
            )
            covariate = Covariate(covariate.values, covariate.kind, problem)
        self._add(table, name, covariate, of_sites=of_sites)

    def _add(self, table: Table, name: str, covariate: Covariate, *, of_sites: bool) -> None:
        """Keep the first of two columns with one name, as unusable if the second disagrees."""
        if fold(name) not in self._sources:
            self._sources[fold(name)] = name, table.name
            (self.sites if of_sites else self.visits)[name] = covariate
            return
        name, source = self._sources[fold(name)]
        level = self.sites if name in self.sites else self.visits
        old = self.by_visit(level[name], name in self.sites)
        new = self.by_visit(covariate, of_sites)
        differ = (old.astype(object) != new.astype(object)) & old.notna() & new.notna()
        if differ.any() and not level[name].problem:
            problem = (
                f"{source} and {table.name} both have a column {name!r}, with different values. "
                "Rename or remove one."
            )
            level[name] = replace(level[name], problem=problem)

    def by_visit(self, covariate: Covariate, of_sites: bool) -> pd.Series:
        values = covariate.values.iloc[self.site] if of_sites else covariate.values
        return values.reset_index(drop=True)


def checked(table: Table, name: str, trusted: Collection[str], *, yearly: bool) -> Covariate:
    """A column of the survey, which one wild value makes unusable too."""
    covariate = read_covariate(table, name, yearly=yearly)
    readable = covariate.kind == "number" and (covariate.only_gaps or not covariate.problem)
    if readable and fold(name) not in trusted:
        problem = lone_value(table, name, covariate.values.to_numpy())
        return Covariate(covariate.values, "number", problem) if problem else covariate
    return covariate


def representatives(table: Table, name: str, group: Codes, groups: int) -> tuple[Codes, Mask]:
    """Each group's first row that has a value (-1 with no rows), and the rows that disagree."""
    rows = np.full(groups, -1)
    rows[group[::-1]] = np.arange(len(table))[::-1]
    filled = ~has_no_value(table, name)
    rows[group[filled][::-1]] = np.flatnonzero(filled)[::-1]
    codes = table.codes(name)
    return rows, filled & (codes != codes[rows][group])


def listed_rows(table: Table, name: str, group: Codes, what: str) -> Codes:
    """The row for each site, visit or species, in a table that must not give one two values."""
    rows, clash = representatives(table, name, group, group.max(initial=-1) + 1)
    if clash.any():
        row = first(clash)
        other = rows[group[row]]
        raise InputError(
            f"{table.where(row, name)} conflicts with row {table.cells.index[other]}: the same "
            f"{what} has both {table.text(other, name)!r} and {table.text(row, name)!r}. "
            f"Keep one row for each {what}."
        )
    return rows
