"""Covariates of sites and visits, gathered from whichever tables hold them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Codes, Mask, Table, first
from occstan.readers.columns import KEYS
from occstan.readers.covariates import Covariate, read_covariate
from occstan.readers.dates import column_dates
from occstan.readers.tables import is_unnamed
from occstan.readers.values import has_no_value
from occstan.survey.names import fold


@dataclass
class Gathered:
    """Covariates so far, by name. `visit_site` is the position of each visit's site."""

    visit_site: Codes
    sites: dict[str, Covariate] = field(default_factory=dict)
    visits: dict[str, Covariate] = field(default_factory=dict)
    _sources: dict[str, tuple[str, str]] = field(default_factory=dict)

    def add(self, table: Table, name: str, covariate: Covariate, *, of_sites: bool) -> None:
        """Keep the first of two columns with one name, as unusable if the second disagrees."""
        if fold(name) not in self._sources:
            self._sources[fold(name)] = name, table.name
            (self.sites if of_sites else self.visits)[name] = covariate
            return
        name, source = self._sources[fold(name)]
        level = self.sites if name in self.sites else self.visits
        old = self._by_visit(level[name], name in self.sites)
        new = self._by_visit(covariate, of_sites)
        if not level[name].problem and ((old != new) & old.notna() & new.notna()).any():
            problem = (
                f"{source} and {table.name} both have a column {name!r}, with different values. "
                "Rename or remove one."
            )
            level[name] = replace(level[name], problem=problem)

    def _by_visit(self, covariate: Covariate, of_sites: bool) -> pd.Series:
        values = covariate.values.iloc[self.visit_site] if of_sites else covariate.values
        return values.astype(object).reset_index(drop=True)

    def add_records(self, table: Table, visit: Codes, visits: pd.DataFrame) -> None:
        """The detections' other columns: the sites' if constant within each, else the visits'."""
        if (visit < 0).any():
            table, visit = table.take(visit >= 0), visit[visit >= 0]
        for name in spare_columns(table):
            rows, clash = representatives(table, name, visit, len(visits))
            if clash.any():
                unusable = Covariate(
                    pd.Series(np.nan, index=range(len(visits))),
                    "text",
                    f"{table.where(first(clash), name)} differs from another row of the same "
                    "visit, so it describes neither a site nor a visit.",
                )
                self.add(table, name, unusable, of_sites=False)
                continue
            site_rows = None if name in table.by_visit else self._site_rows(table, name, rows)
            rows = rows if site_rows is None else site_rows
            covariate = read_covariate(table.take(rows[rows >= 0]), name)
            if (rows < 0).any():
                site = first(rows < 0) if site_rows is not None else None
                where = visits.iloc[first(rows < 0 if site is None else self.visit_site == site)]
                covariate = Covariate(
                    covariate.values.set_axis(np.flatnonzero(rows >= 0)).reindex(range(len(rows))),
                    covariate.kind,
                    f"{table.name}, column {name!r} has no value for site {where['site']!r}, visit "
                    f"{where['visit']!r}, which has no row. Move it to --sites or --visits.",
                )
            self.add(table, name, covariate, of_sites=site_rows is not None)

    def _site_rows(self, table: Table, name: str, rows: Codes) -> Codes | None:
        """A row for each site, if repeat visits show that the column belongs to sites."""
        site, rows = self.visit_site[rows >= 0], rows[rows >= 0]
        chosen = np.full(self.visit_site.max() + 1, -1)
        chosen[site[::-1]] = rows[::-1]
        codes = table.cells[name].cat.codes.to_numpy()
        repeats = len(site) > np.count_nonzero(chosen >= 0)
        return chosen if repeats and (codes[rows] == codes[chosen[site]]).all() else None

    def add_visit_dates(self, table: Table) -> None:
        """Visits that are named by their dates offer them as the covariate `date`."""
        if "date" not in self._sources and column_dates(table, "visit"):
            self.add(table, "date", read_covariate(table, "visit"), of_sites=False)


def spare_columns(table: Table) -> list[str]:
    return [name for name in table.columns if fold(name) not in KEYS and not is_unnamed(name)]


def representatives(table: Table, name: str, group: Codes, groups: int) -> tuple[Codes, Mask]:
    """Each group's first row that has a value (-1 with no rows), and the rows that disagree."""
    rows = np.full(groups, -1)
    rows[group[::-1]] = np.arange(len(table))[::-1]
    filled = ~has_no_value(table, name)
    rows[group[filled][::-1]] = np.flatnonzero(filled)[::-1]
    codes = table.cells[name].cat.codes.to_numpy()
    return rows, filled & (codes != codes[rows][group])


def listed_covariates(table: Table, group: Codes, groups: int, what: str) -> dict[str, Covariate]:
    """The columns of a table that has a row for each site, visit or species in use."""
    table, group = table.take(group >= 0), group[group >= 0]
    covariates = {}
    for name in spare_columns(table):
        rows, clash = representatives(table, name, group, groups)
        if clash.any():
            row = first(clash)
            other = rows[group[row]]
            raise InputError(
                f"{table.where(row, name)} conflicts with row {table.cells.index[other]}: the same "
                f"{what} has both {table.text(other, name)!r} and {table.text(row, name)!r}. "
                f"Keep one row for each {what}."
            )
        covariates[name] = read_covariate(table.take(rows), name)
    return covariates
