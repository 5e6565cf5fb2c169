"""What in a survey's tables may tell one season from another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import SEASON, Inputs, Table, categorical
from occstan.readers.columns import USUAL_NAMES, Columns, spare_columns, words
from occstan.readers.dates import Times, column_dates, years
from occstan.readers.questions import naming, offers, question
from occstan.readers.values import is_no_value
from occstan.survey.names import fold

YEAR = "(?:19[5-9]|20[0-4])[0-9]"
PHASES = ("before|pre", "during", "after|post")
PHASE = f"(?:{'|'.join(PHASES)})"
LOOKS_LIKE_SEASON = rf"{YEAR}(?:[-/.][0-9]{{1,4}})?|{PHASE}.*"
SEASON_WORDS = {"year", "yr", "season", "period", "session", "phase", "primary"}
# Dates start a new season after a pause of more days than these. A season may run over New Year.
PAUSE = 180
PAUSE_OVER_NEW_YEAR = 90
LONGEST_SEASON = 365


@dataclass(frozen=True)
class Sign:
    """Something that may tell seasons apart.

    Attributes:
        column: its name, as an option would give it.
        labels: for each table that shows it, the column that does and each row's season.
        sure: whether it can mean nothing else. Otherwise it only raises a doubt.
        numbers: for visits whose numbers hold their season, each one's number within it.
    """

    column: str
    labels: Mapping[str, tuple[str, pd.Categorical]]
    sure: bool
    numbers: Mapping[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        """The column that holds its labels while seasons are settled."""
        return f"{SEASON} {self.column}"


def named_signs(inputs: Inputs, columns: Columns) -> list[Sign]:
    """Those of the columns that the user gave as the season."""
    signs = []
    for name in columns.named("season", *inputs.of_sites.values()):
        if fold(name) == "visit":
            sign = _in_visit_names(inputs)
        else:
            found = _in_tables(inputs, name)
            dated = all(column_dates(inputs.of_sites[role], c) for role, c in found.items())
            sign = _in_dates(inputs, found) if dated else _in_column(inputs, name, sure=True)
        if not sign:
            raise InputError(f"{naming('season', name)} shows no seasons. Check the name.")
        signs.append(sign)
    return signs


def other_signs(inputs: Inputs, columns: Columns) -> Iterator[Sign]:
    """Usual names first, then the visits' dates or names, then whatever looks like seasons."""
    spare = {fold(c): c for table in inputs.of_sites.values() for c in spare_columns(table)}
    if "season" in columns.given:
        spare = {}
    for name in USUAL_NAMES["season"]:
        if name in spare:
            yield _in_column(inputs, spare.pop(name), sure=True)
    if sign := _in_dates(inputs, date_columns(inputs, columns)) or _in_visit_names(inputs):
        yield sign
    for name in spare.values():
        role, column = next(iter(_in_tables(inputs, name).items()))
        if may_be_season(inputs.of_sites[role], column):
            yield _in_column(inputs, name, sure=False)


def may_be_season(table: Table, column: str) -> bool:
    texts = table.distinct(column)[0].head(200)
    texts = texts[~is_no_value(texts)].str.lower()
    if len(texts) < 2:
        return False
    if texts.str.fullmatch(LOOKS_LIKE_SEASON).all():
        return True
    named = SEASON_WORDS.intersection(words(column)) and not column_dates(table, column)
    return bool(named) and _holds_repeat_visits(table, column)


def _holds_repeat_visits(table: Table, column: str) -> bool:
    """The day of the year, or a period of the day, changes with every visit."""
    if "visit" not in table or table.varies(column, "site", "visit"):
        return True
    return 1.5 * (table.groups("site", column).max() + 1) <= table.groups("site", "visit").max() + 1


def _in_tables(inputs: Inputs, name: str) -> dict[str, str]:
    return {role: c for role, table in inputs.of_sites.items() if (c := table.find(name))}


def _in_column(inputs: Inputs, name: str, *, sure: bool) -> Sign:
    labels = {}
    spelt: dict[str, str] = {}
    for role, column in _in_tables(inputs, name).items():
        texts, codes = inputs.of_sites[role].distinct(column)
        texts = texts.str.removesuffix(".0").mask(is_no_value(texts))
        texts = texts.map(lambda text: spelt.setdefault(fold(text), text), na_action="ignore")
        labels[role] = column, categorical(texts, codes)
    return Sign(name, labels, sure)


def date_columns(inputs: Inputs, columns: Columns) -> dict[str, str]:
    """For each table that has one, the column of the visits' dates."""
    found = {}
    for role, table in inputs.of_sites.items():
        names = [*columns.find(table, "date"), *(["visit"] * ("visit" in table))]
        if name := next((name for name in names if column_dates(table, name)), None):
            found[role] = name
    if found or "date" in columns.given:
        return found
    for table in filter(None, (inputs.visits, inputs.detections)):
        dated = [c for c in spare_columns(table) if column_dates(table, c)]
        dated = [c for c in dated if table.varies(c, "site")] or [
            c for c in dated if "date" in words(c)
        ]
        if not dated:
            continue
        signs = [_in_dates(Inputs(table), {"detections": name}) for name in dated]
        if len({tuple(s.labels["detections"][1].dropna().unique()) for s in signs if s}) > 1:
            raise question(
                f"{table.name} has several columns that could be the visit's date, and they show "
                "different seasons.",
                offers(table, "date", dated),
            )
        return _in_tables(inputs, dated[0])
    return {}


def _in_dates(inputs: Inputs, found: dict[str, str]) -> Sign | None:
    read = {role: column_dates(inputs.of_sites[role], column) for role, column in found.items()}
    days = {role: each.times.astype("datetime64[D]") for role, each in read.items() if each}
    if not days:
        return None
    distinct = np.unique(np.concatenate([pd.unique(day) for day in days.values()]))
    distinct = distinct[~np.isnat(distinct)]
    names = season_labels(distinct)
    if doubt := next((each.doubt for each in read.values() if each and each.doubt), None):
        if len(set(years(distinct))) > 1:
            raise InputError(doubt)
        names = [str(years(distinct)[0])] * len(distinct)
    index = pd.Index(distinct)
    labels = {
        role: (found[role], categorical(names, index.get_indexer(pd.Index(day))))
        for role, day in days.items()
    }
    # A date that never changes between a site's visits may be that of a fire or a planting.
    sure = any(inputs.of_sites[role].varies(found[role], "site") for role in {*days} - {"sites"})
    return Sign(next(iter(found.values())), labels, sure)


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


def _in_visit_names(inputs: Inputs) -> Sign | None:
    """Visits all named like May 2024 or before 1, or whose numbers run in blocks."""
    visits = {role: t.distinct("visit") for role, t in inputs.of_sites.items() if role != "sites"}
    names = pd.concat([texts for texts, _ in visits.values()]).drop_duplicates()
    names = names.set_axis(pd.Index(names))
    blocks = _blocks(names)
    in_name = [f"(?:^|[^0-9])({YEAR})(?:$|[^0-9])", f"^({PHASE})"]
    readings = (
        [names.str.lower().str.extract(each) for each in in_name] if blocks is None else [blocks]
    )
    parts = next((each for each in readings if each[0].notna().all()), None)
    if parts is None:
        return None
    # Two digits are a year's last two, so that 99 comes before 00.
    seasons = parts[0].replace({"^([5-9].)$": r"19\1", "^([0-4].)$": r"20\1"}, regex=True)
    labels = {
        role: ("visit", categorical(seasons[texts].array, codes))
        for role, (texts, codes) in visits.items()
    }
    numbers = {} if blocks is None else dict(blocks[1].str.lstrip("0"))
    return Sign("visit", labels, bool(parts[0].str.fullmatch(YEAR).all()), numbers)


def _blocks(names: pd.Series) -> pd.DataFrame | None:
    """The season and the visit in numbers such as 211, 212, 221, 222, or 1.1, 1.2, 2.1, 2.2."""
    if not names.str.fullmatch("[0-9]{1,8}(?:[._-][0-9]{1,3})?").all():
        return None
    padded = names.str.zfill(names.str.len().max())
    splits = [
        names.str.extract("^([0-9]+)[._-]([0-9]+)$"),
        *(padded.str.extract(f"^([0-9]+)([0-9]{{{digits}}})$") for digits in (2, 1)),
    ]
    for parts in splits:
        if parts.isna().any(axis=None):
            continue
        runs = parts[1].astype(int).groupby(parts[0]).agg(["min", "max", "size"])
        restart = (runs["min"] == 1) & (runs["max"] == runs["size"])
        if len(runs) > 1 and restart.all() and runs["size"].median() > 1:
            return parts
    return None
