"""One closed season out of records that may span several."""

from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.assemble import Tables
from occstan.readers.cells import Mask, Table, categorical, first
from occstan.readers.columns import Columns
from occstan.readers.dates import Times, column_dates, dates, years
from occstan.readers.gather import spare_columns
from occstan.readers.values import has_no_value
from occstan.survey.names import fold, listing, natural_order

# Dates start a new season after a pause of more days than these. A season may run over New Year.
PAUSE = 180
PAUSE_OVER_NEW_YEAR = 90
LONGEST_SEASON = 365
DATED = ("detections", "visits", "sites")

# For each table that shows one, the column that does and each row's season.
Evidence = dict[str, tuple[str, pd.Categorical]]


def one_season(tables: Tables, columns: Columns, season: str | None) -> Tables:
    """Keep the rows of `season`, or refuse to go on if there are several and none is chosen."""
    if season is not None and fold(season) == "all":
        note = "All visits were pooled as one season: occupancy is assumed not to have changed."
        return replace(tables, detections=tables.detections.noting(note))
    picks = {fold(pick) for pick in (season or "").split(",") if pick.strip()}
    unused, seen = set(picks), []
    before, judged = tables, set()
    # A year that is part of the site's name makes each site and year a site of its own.
    in_site = {fold(name) for name in columns.expected("site")}
    present = [table for role in DATED if (table := getattr(tables, role))]
    names = dict.fromkeys(fold(name) for t in present for name in columns.find(t, "season"))
    by_site = in_site & set(names)
    passes: list[str | None] = [name for name in names if name not in by_site]
    for name in passes if by_site - {"season"} else [*passes, None]:
        evidence = _from_column(tables, name) if name else _from_dates(tables, picks)
        labels = natural_order(
            label for _, rows in evidence.values() for label in rows.dropna().unique()
        )
        seen += list(labels)
        chosen = [label for label in labels if fold(label) in picks]
        unused -= {fold(label) for label in chosen}
        ranged = name is not None and any(".." in pick for pick in picks)
        if len(labels) < 2 or (ranged and not chosen):
            continue
        if len(chosen) != 1:
            role, (column, _) = next(iter(evidence.items()))
            raise InputError(
                f"{getattr(tables, role).name}, column {column!r} shows several seasons: "
                f"{listing(labels, 20)}. The models assume that occupancy does not change between "
                f"visits, so pick one, as in --season {','.join([*picks - unused, labels[-1]])} "
                "(--season all pools them, if they really are one)."
            )
        judged |= set(evidence)
        for role, (column, rows) in evidence.items():
            kept = _rows_of(getattr(tables, role), column, rows, chosen[0])
            tables = replace(tables, **{role: getattr(tables, role).take(kept)})
    if unused:
        shown = f"They show {listing(seen, 20)}." if seen else "They have no year, season or date."
        raise InputError(f"The records have no season {min(unused)!r}. {shown}")
    if picks:
        tables = _follow(before, tables, judged)
        note = f"Only the season {season} was read."
        tables = replace(tables, detections=tables.detections.noting(note))
    return tables


def _from_column(tables: Tables, name: str) -> Evidence:
    evidence = {}
    for role in DATED:
        if (table := getattr(tables, role)) and (column := table.find(name)):
            texts, codes = table.distinct(column)
            labels = texts.str.lower().str.removesuffix(".0")
            gap = has_no_value(table, column)
            evidence[role] = column, categorical(labels, np.where(gap, -1, codes))
    return evidence


def _from_dates(tables: Tables, picks: set[str]) -> Evidence:
    found = {}
    for role in DATED:
        table = getattr(tables, role)
        if not table:
            continue
        # A site's dates, of a fire or a planting, are not those of the survey unless so named.
        others = [] if role == "sites" else spare_columns(table)
        named = [name for name in ("visit", table.find("date")) if name and name in table]
        for column in [*named, *others]:
            if read := column_dates(table, column):
                found[role] = column, read
                break
    if not found:
        return _from_visit_names(tables)
    days = {role: read.times.astype("datetime64[D]") for role, (_, read) in found.items()}
    distinct = np.unique(np.concatenate([pd.unique(day) for day in days.values()]))
    distinct = distinct[~np.isnat(distinct)]
    period = next((pick for pick in picks if ".." in pick), None)
    doubt = next((read.doubt for _, read in found.values() if read.doubt), None)
    if doubt and (period or len(set(years(distinct))) > 1):
        raise InputError(doubt)
    if doubt:
        return {}
    labels = _within(distinct, period) if period else season_labels(distinct)
    return {
        role: (found[role][0], categorical(labels, pd.Index(distinct).get_indexer(pd.Index(day))))
        for role, day in days.items()
    }


def _from_visit_names(tables: Tables) -> Evidence:
    """Visits that all have a year in their name, such as 2023 or May 2024."""
    evidence = {}
    for role in ("detections", "visits"):
        if table := getattr(tables, role):
            texts, codes = table.distinct("visit")
            named = texts.str.extract("(?:^|[^0-9])((?:19[5-9]|20[0-4])[0-9])(?:$|[^0-9])")[0]
            if named.isna().any():
                return {}
            evidence[role] = "visit", categorical(named, codes)
    return evidence


def _within(days: Times, period: str) -> list[str]:
    ends = dates(pd.Series([end.strip() for end in period.split("..")], dtype="str"))
    if len(ends) != 2 or np.isnat(ends).any() or not period[:4].isdigit():
        raise InputError(f"--season {period} is not a period such as 2024-05-01..2024-07-31.")
    inside = (ends[0] <= days) & (days <= ends[1])
    if not inside.any():
        raise InputError(f"No visit falls in {period}. They run from {days[0]} to {days[-1]}.")
    return [period if is_inside else "other dates" for is_inside in inside]


def season_labels(days: Times) -> list[str]:
    """A season's name for each of some sorted days: 2024, 2023-2024, or 2024-03 if need be."""
    pause = np.diff(days).astype(int)
    limit = np.where(np.diff(years(days)) > 0, PAUSE_OVER_NEW_YEAR, PAUSE)
    runs = []
    for run in np.split(days, np.flatnonzero(pause > limit) + 1):
        too_long = (run[-1] - run[0]).astype(int) >= LONGEST_SEASON
        runs += np.split(run, np.flatnonzero(np.diff(years(run))) + 1) if too_long else [run]
    names = ["-".join(map(str, np.unique(years(run)))) for run in runs]
    return [
        name if names.count(name) == 1 else str(run[0])[:7]
        for name, run in zip(names, runs, strict=True)
        for _ in run
    ]


def _rows_of(table: Table, column: str, seasons: pd.Categorical, season: str) -> Mask:
    unplaced = seasons.isna()
    if "detected" in table:  # a visit not made needs no date
        unplaced &= ~has_no_value(table, "detected")
    if unplaced.any():
        raise InputError(
            f"{table.where(first(unplaced), column)} does not say which season the row is from. "
            "Fill in or correct the cell."
        )
    return np.asarray(seasons == season)


def _follow(before: Tables, after: Tables, judged: set[str]) -> Tables:
    """Tables that show no season lose the sites and visits that the others lost."""
    for role in {"detections", "visits"} - judged:
        for guide in sorted(judged):
            table, whole, kept = getattr(after, role), getattr(before, guide), getattr(after, guide)
            if not table:
                continue
            keys = ["site"] if guide == "sites" else ["site", "visit"]
            own, every, inside = (
                pd.MultiIndex.from_frame(t.cells[keys]) for t in (table, whole, kept)
            )
            unsure = own.isin(inside) & own.isin(every[~whole.cells.index.isin(kept.cells.index)])
            if unsure.any() and guide != "sites":
                raise InputError(
                    f"{table.row(first(unsure))} could be from several of the seasons in "
                    f"{whole.name}. Give this table the year, season or date column too."
                )
            after = replace(after, **{role: table.take(own.isin(inside) | ~own.isin(every))})
    return after
