"""Dates and times of day, in local time as they were written."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.readers.cells import Table, first, spread
from occstan.readers.values import Floats, is_no_value, plain
from occstan.spelling import option
from occstan.survey.names import fold

Times = NDArray[np.datetime64]

NOT_A_TIME = np.datetime64("NaT", "s")
CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
ZONE = r"(?: ?(?:z|utc|[+-][0-9]{2}:?[0-9]{2}))?"
DAY = "|".join(
    [
        r"x?[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}",  # R puts an X before a heading's digits
        r"[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}",
        r"[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}",
        r"[0-9]{2}[-.][0-9]{2}[-.][0-9]{2}",
        r"[0-9]{1,2}[- /]?[a-z]{3,9}[- /]?[0-9]{2,4}",
        r"[a-z]{3,9} [0-9]{1,2},? [0-9]{4}",
    ]
)
PLAIN_FORMATS = ("%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y", "%d%b%Y")
ORDERS = {"dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y")}
SERIAL_ORIGIN = np.datetime64("1899-12-30", "s")


@dataclass(frozen=True)
class Dates:
    """A time for each row (NaT if it has none), and a message if day and month may be swapped."""

    times: Times
    doubt: str | None


def column_dates(table: Table, column: str) -> Dates | None:
    """The column's dates, or None unless most of its values are dates."""
    texts, codes = table.distinct(column)
    orders = [table.locale.dates] if table.locale.dates else list(ORDERS)
    if not texts.str.contains("^[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]").any():
        orders = orders[:1]
    readings = [dates(texts, order, numeric="date" in fold(column)) for order in orders]
    read = [np.count_nonzero(~np.isnat(times)) for times in readings]
    if not max(read):
        return None
    best = [
        spread(t, codes, NOT_A_TIME) for t, n in zip(readings, read, strict=True) if n == max(read)
    ]
    filled = spread(~is_no_value(texts), codes, False)
    if 2 * np.count_nonzero(~np.isnat(best[0])) <= filled.sum():
        return None
    differs = best[0].view("int64") != best[-1].view("int64")
    if not differs.any():
        return Dates(best[0], None)
    row = first(differs)
    return Dates(
        best[0],
        f"{table.where(row, column)}: {table.text(row, column)!r} could have the day or the month "
        f"first. Say which with {option('dates', 'dmy')} or {option('dates', 'mdy')}.",
    )


def dates(texts: pd.Series, order: str = "dmy", *, numeric: bool = False) -> Times:
    """NaT for what is not a date. With `numeric`, also 20240131 and spreadsheets' serial days."""
    texts = plain(texts)
    times = np.full(len(texts), NOT_A_TIME)
    shaped = texts.str.fullmatch(rf"(?:{DAY})(?:[t ]{CLOCK}{ZONE})?").to_numpy(dtype=bool)
    if shaped.any():
        found = texts[shaped]
        day = found.str.replace(rf"^x|[t ]{CLOCK}{ZONE}$", "", regex=True)
        day = day.str.replace("[-/., ]+", "-", regex=True)
        clock = found.str.replace(rf"^(?:{DAY})(?:[t ]({CLOCK}){ZONE})?$", r"\1", regex=True)
        seconds = np.round(3600 * hours(clock.replace("", "0:00"))).astype("timedelta64[s]")
        times[shaped] = _days(day, PLAIN_FORMATS + ORDERS[order]) + seconds
    if numeric:
        compact = texts.str.fullmatch("(?:19|20)[0-9]{6}").to_numpy(dtype=bool)
        times[compact] = _days(texts[compact], ("%Y%m%d",))
        serial = texts.str.fullmatch(r"[2-5][0-9]{4}(?:\.[0-9]+)?").to_numpy(dtype=bool)
        seconds = np.round(86400 * texts[serial].to_numpy(dtype=float)).astype("timedelta64[s]")
        times[serial] = SERIAL_ORIGIN + seconds
    return times


def _days(texts: pd.Series, formats: tuple[str, ...]) -> Times:
    codes, distinct = pd.factorize(texts)
    days = np.full(len(distinct), NOT_A_TIME)
    for form in formats:
        unread = np.isnat(days)
        if unread.any():
            days[unread] = pd.to_datetime(distinct[unread], format=form, errors="coerce")
    return days[codes]


def hours(texts: pd.Series) -> Floats:
    """Times of day as hours after midnight, and NaN for any other text."""
    texts = plain(texts)
    codes, distinct = pd.factorize(texts.where(texts.str.fullmatch(CLOCK)))
    if distinct.empty:
        return np.full(len(texts), np.nan)
    parts = pd.Series(distinct, dtype="str").str.extract(r"(\d+):(\d+):?([\d.]+)? ?([ap])?")
    hour, minute, second = parts[[0, 1, 2]].astype(float).fillna(0).to_numpy().T
    hour = np.where(parts[3].isna(), hour, hour % 12 + 12 * (parts[3] == "p"))
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    return spread(np.where(valid, hour + minute / 60 + second / 3600, np.nan), codes, np.nan)


def years(times: Times) -> NDArray[np.int64]:
    return times.astype("datetime64[Y]").astype(np.int64) + 1970
