"""Each row's season, or the one season that the user picked. Seasons are never pooled unasked."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import SEASON, Inputs, Mask, Table, categorical, first, matches
from occstan.readers.columns import Columns, joined
from occstan.readers.dates import column_dates, dates
from occstan.readers.questions import naming, question
from occstan.readers.season_signs import (
    LOOKS_LIKE_SEASON,
    PHASES,
    YEAR,
    Sign,
    date_columns,
    named_signs,
    other_signs,
)
from occstan.readers.values import has_no_value
from occstan.spelling import option
from occstan.survey.names import fold, listing, natural_order

WITHIN = f"{SEASON} period"


def with_seasons(inputs: Inputs, columns: Columns, season: str | None) -> Inputs:
    """The rows that `season` picks, with the column `SEASON` if they are of several seasons."""
    named = named_signs(inputs, columns)
    if season is not None and fold(season) == "all":
        return inputs.noting(
            "All visits were pooled as one season: occupancy is assumed not to have changed."
        )
    picks = {fold(pick) for pick in (season or "").split(",") if pick.strip()}
    period = next((pick for pick in picks if ".." in pick), None)
    signs = {sign.key: sign for sign in named}
    if picks or not named:
        signs |= {s.key: s for s in other_signs(inputs, columns) if s.key not in signs}
    for sign in signs.values():
        inputs = _labelled(inputs, sign)
    inputs, picked = _picked(inputs, list(signs.values()), picks - {period})
    inputs = _sites_in_use(inputs, list(signs), picks)
    if picks:
        inputs = inputs.noting(f"Only the season {season} was read.")
    if period:
        return _in_period(inputs, columns, period)
    used = [sign for sign in named if len(_labels(inputs, sign.key)) > 1]
    if not named:
        used = _telling(inputs, list(signs.values()), picked)
    inputs = _joined_seasons(inputs, used, list(signs)) if used else inputs
    for sign in [*picked, *used]:
        if sign.numbers:
            return inputs.changed({role: _renumbered(inputs, role, sign) for role in sign.labels})
    return inputs


def time_order(seasons: list[str]) -> pd.Index:
    """By year, then before and after, then by name."""

    def key(season: str) -> tuple[str, list[bool]]:
        year = re.search(rf"(?<![0-9]){YEAR}(?![0-9])", season)
        phases = [bool(re.search(rf"\b(?:{p})", fold(season))) for p in PHASES[::-1]]
        return year[0] if year else "", phases

    return pd.Index(sorted(natural_order(seasons), key=key), dtype="str")


def _labelled(inputs: Inputs, sign: Sign) -> Inputs:
    return inputs.changed(
        {
            role: inputs.of_sites[role].put(sign.key, labels, heading=column)
            for role, (column, labels) in sign.labels.items()
        }
    )


def _renumbered(inputs: Inputs, role: str, sign: Sign) -> Table:
    texts, codes = inputs.of_sites[role].distinct("visit")
    return inputs.of_sites[role].put("visit", categorical(texts.map(sign.numbers), codes))


def _labels(inputs: Inputs, key: str) -> pd.Index:
    """The seasons shown. The table of sites may list more, so it counts only if it is alone."""
    tables = [table for table in inputs.of_sites.values() if key in table]
    tables = [table for table in tables if table is not inputs.sites] or tables
    return time_order([label for table in tables for label in table.distinct(key)[0]])


def _picked(inputs: Inputs, signs: list[Sign], picks: set[str]) -> tuple[Inputs, list[Sign]]:
    """The rows of the seasons picked, and the signs that they were picked by."""
    unused, shown, picked = set(picks), [], []
    for sign in signs if picks else []:
        labels = _labels(inputs, sign.key)
        shown += list(labels)
        if chosen := [label for label in labels if fold(label) in unused]:
            unused -= {fold(label) for label in chosen}
            picked.append(sign)
            if len(chosen) < len(labels):
                inputs = _keep(inputs, sign.key, chosen)
    if unused:
        seen = f"They show {listing(shown, 20)}." if shown else "They have no year, season or date."
        raise InputError(f"The records have no season {min(unused)!r}. {seen}")
    return inputs, picked


def _sites_in_use(inputs: Inputs, keys: list[str], picks: set[str]) -> Inputs:
    """A table of sites with a row for each season loses those that the survey does not have."""
    sites = inputs.sites
    for key in keys:
        if sites and key in sites and sites.varies(key, "site"):
            shown = list(_labels(inputs, key))
            labels = [label for label in shown if fold(label) in picks] or shown
            kept = sites.cells[key].isin([*labels, np.nan]).to_numpy()
            sites = sites.take(kept) if kept.any() else sites
    return replace(inputs, sites=sites)


def _keep(inputs: Inputs, key: str, labels: list[str]) -> Inputs:
    tables = _carried(inputs, key).of_sites
    return inputs.changed(
        {
            role: table.take(table.cells[key].isin(labels).to_numpy())
            for role, table in tables.items()
            if key in table
        }
    )


def _in_period(inputs: Inputs, columns: Columns, period: str) -> Inputs:
    ends = dates(pd.Series([end.strip() for end in period.split("..")], dtype="str"))
    if len(ends) != 2 or np.isnat(ends).any() or not period[:4].isdigit():
        raise InputError(
            f"{option('season', period)} is not a period such as 2024-05-01..2024-07-31."
        )
    for role, column in date_columns(inputs, columns).items():
        table = inputs.of_sites[role]
        if read := column_dates(table, column):
            if read.doubt:
                raise InputError(read.doubt)
            days = read.times.astype("datetime64[D]")
            inside = np.where(np.isnat(days), -1, (ends[0] <= days) & (days <= ends[1]))
            labels = categorical(["other dates", period], inside)
            inputs = inputs.changed({role: table.put(WITHIN, labels, heading=column)})
    if not len(shown := _labels(inputs, WITHIN)):
        raise InputError(f"The records have no season {period!r}. They have no dates.")
    if period not in shown:
        raise InputError(f"No visit falls in {period}. Check the period.")
    return _keep(inputs, WITHIN, [period])


def _telling(inputs: Inputs, signs: list[Sign], picked: list[Sign]) -> list[Sign]:
    """The signs that together give the seasons. One that only may is a question."""
    parts = inputs.detections.by_site
    stacked = any(sign.column in parts for sign in signs)  # each site and year is a site
    used: list[Sign] = []
    # A table of visits may have rows that only its own columns can place.
    for sign in sorted(signs, key=lambda sign: (not sign.sure, "visits" not in sign.labels)):
        if sign.column in parts or len(_labels(inputs, sign.key)) < 2:
            continue
        keys = ["site", *(each.key for each in used)]
        tables = [t for t in inputs.of_sites.values() if all(k in t for k in [*keys, sign.key])]
        splits = any(table.varies(sign.key, *keys) for table in tables)
        role, (column, _) = next(iter(sign.labels.items()))
        dated = column == "visit" or bool(column_dates(inputs.of_sites[role], column))
        if not splits and (used or stacked or not (sign.sure or dated)):
            continue
        # A year that no site is seen in twice may be that of a planting.
        plain = splits or dated or fold(column) == "season"
        if not (sign.sure and plain) or (used and dated):
            raise _doubt(inputs, sign, [each.column for each in used or picked], alone=dated)
        used.append(sign)
        inputs = _carried(inputs, sign.key)
    return used


def _doubt(inputs: Inputs, sign: Sign, settled: list[str], *, alone: bool) -> InputError:
    """`settled` are the columns known to hold seasons. A sign that serves `alone` needs none."""
    role, (column, _) = next(iter(sign.labels.items()))
    what = "the visits' names" if column == "visit" else f"the column {column!r}"
    several = naming("season", *([] if alone else settled), sign.column)
    one = naming("season", *settled) if settled else option("season", "all")
    return question(
        f"In {inputs.of_sites[role].name}, {what} may show several seasons "
        f"({listing(_labels(inputs, sign.key), 12)}), between which occupancy can change.",
        {several: "if they are seasons", one: "if they are not"},
    )


def _carried(inputs: Inputs, key: str) -> Inputs:
    """Detections and visits that do not show their season take it from a table that does."""
    guides = [table for table in inputs.of_sites.values() if key in table]
    for role, table in inputs.of_sites.items():
        if key not in table and role != "sites":
            keys = guides[0].keys
            table = table.put_from(key, guides[0], matches(table, guides[0], *keys))
            if guides[0].varies(key, *keys) or _unplaced(table, key).any():
                raise InputError(
                    f"{table.row(first(_unplaced(table, key)))} could be from several of the "
                    f"seasons in {guides[0].name}, or is not there. Give this table the year, "
                    "season or date column too."
                )
            inputs = inputs.changed({role: table})
        elif key in table and (unplaced := _unplaced(table, key)).any():
            raise InputError(
                f"{table.where(first(unplaced), key)} does not say which season the row is from. "
                "Fill in or correct the cell."
            )
    return inputs


def _unplaced(table: Table, key: str) -> Mask:
    unplaced = table.codes(key) < 0
    # A visit not made needs no date.
    return unplaced & ~has_no_value(table, "detected") if "detected" in table else unplaced


def _joined_seasons(inputs: Inputs, used: list[Sign], every_key: list[str]) -> Inputs:
    keys = [sign.key for sign in used]
    for key in keys:
        inputs = _carried(inputs, key)
    tables: dict[str, Table] = {}
    for role, table in inputs.of_sites.items():
        if role != "sites":
            table = table.put(SEASON, joined(table, keys))
            table = table.take(table.codes(SEASON) >= 0)
        elif table.cells["site"].duplicated().any() or any(key in table for key in keys):
            table = _by_season(table, next(iter(tables.values())), keys, every_key)
        own = {column for sign in used if (column := table.find(sign.column))}
        if column := table.find("season"):  # the survey has a column of that name
            if column not in own or len(used) > 1:
                table = table.put("season_name", pd.Categorical(table.cells[column]), column)
            table = table.drop([column])
        tables[role] = replace(table, by_visit=table.by_visit | own)
    inputs = inputs.changed(tables)
    seasons = _labels(inputs, SEASON)
    ordered = all(re.fullmatch(LOOKS_LIKE_SEASON, fold(season)) for season in seasons)
    by = " and ".join(repr(sign.column) for sign in used)
    order = "" if ordered else " They were taken to come in that order."
    return inputs.noting(f"The seasons are told apart by {by}: {listing(seasons, 30)}.{order}")


def _by_season(sites: Table, guide: Table, keys: list[str], every_key: list[str]) -> Table:
    """A table of sites whose rows are for a season each, or for several, as "before" may be."""
    own = [key for key in every_key if key in sites and sites.varies(key, "site")]
    shared = [key for key in keys if key in sites] or [key for key in own if key in guide]
    if not shared:
        return sites.put(SEASON, joined(sites, own[:1])) if own else sites
    links = guide.cells[["site", *shared, SEASON]].drop_duplicates().astype("str")
    rows = sites.cells[["site", *shared]].astype("str").assign(row=np.arange(len(sites)))
    rows = rows.merge(links, how="left")
    seasons = categorical(rows[SEASON].array, np.arange(len(rows)))
    return sites.take(rows["row"].to_numpy()).put(SEASON, seasons)
