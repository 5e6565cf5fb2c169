"""Dates and times of day as numbers, so that what was close in time stays close.

The kind says how, and is saved with a fit so that new rows get the same numbers:

    date                    day of the year
    date from 2023          days from 1 January 2023, which is day 1
    date from day 182       day of the year, but the days before 182 go on past 365
    date since 2005-06-01   days after that date
    time                    hours after midnight
    time from 12            hours after midnight, but those before 12 go on past 24
"""

import numpy as np

from occstan.readers.dates import Times, years
from occstan.readers.values import Floats

ONE_DAY = np.timedelta64(1, "D")
LONGEST_WINTER = 300


def kind_of_dates(times: Times, *, yearly: bool) -> str:
    times = times[~np.isnat(times)]
    first, last = years(times).min(), years(times).max()
    if first == last:
        return "date"
    if (times.max() - times.min()) / ONE_DAY < LONGEST_WINTER:
        return f"date from {first}"
    if not yearly:
        return f"date since {times.min().astype('datetime64[D]')}"
    start = _start(days(times, "date") - 1, 366)
    return f"date from day {start + 1}" if start else "date"


def kind_of_times(hours: Floats) -> str:
    start = _start(hours[~np.isnan(hours)] % 24, 24)
    return f"time from {start}" if start else "time"


def _start(values: Floats, cycle: int) -> int:
    """Where to cut a cycle: mid-way through its one long pause, unless 0 serves as well."""
    values = np.unique(values)
    pauses = np.diff(values, append=values[0] + cycle)
    longest = pauses.argmax()
    if pauses[longest] < max(2 * pauses[-1], cycle / 4):
        return 0
    return round(values[longest] + pauses[longest] / 2)


def days(times: Times, kind: str) -> Floats:
    year = times.astype("datetime64[Y]")
    match kind.split()[1:]:
        case ["since", day]:
            return (times - np.datetime64(day)) / ONE_DAY
        case ["from", "day", start]:
            year = np.where(days(times, "date") < int(start), year - np.timedelta64(1, "Y"), year)
        case ["from", first]:
            year = np.full(len(times), np.datetime64(first.zfill(4)))
    return (times - year) / ONE_DAY + 1


def running_hours(hours: Floats, kind: str) -> Floats:
    start = 0 if kind == "time" else int(kind.split()[-1])
    return np.where(hours < start, hours + 24, hours)
