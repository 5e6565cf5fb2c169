"""Records with a time stamp, beside a table of when each camera or recorder ran."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import STANDING, Codes, Table, first
from occstan.readers.choices import Choices
from occstan.readers.columns import Columns, spare_columns, with_site
from occstan.readers.dates import Times, column_dates
from occstan.readers.labels import check_listed, check_names, names_in, positions
from occstan.readers.layouts import with_only_species, with_species_named
from occstan.readers.questions import naming, offers, question, sample
from occstan.readers.sightings import check_no_species_column
from occstan.readers.values import detection_marks, has_no_value, plain
from occstan.readers.visit_table import with_site_from
from occstan.readers.where import judged
from occstan.readers.windows import DAY, check_ends, check_visit_days, cut
from occstan.spelling import option
from occstan.survey.names import fold, listing

# camtrapR's columns for a period out of action.
PROBLEM = re.compile(r"(problem[0-9]*)[ ._]from")
# What camera software writes in place of a species.
UNCLASSIFIED = ("unclassified", "untagged", "no cv result")
EMPTY_FRAME = ("blank", "empty")


def deployed_table(
    records: Table, deployments: Table, species: Table | None, choices: Choices
) -> Table:
    """The records in long form."""
    columns, visit_days = choices.columns, check_visit_days(records.name, choices.visit_days)
    records = judged(records, None, choices.where)[0]
    records = with_site(with_site_from(records, deployments, columns), columns)
    records, deployments = with_species_named(records, columns), with_site(deployments, columns)
    check_listed(records, "site", deployments)
    if "species" not in records and "species" not in columns.given:
        check_no_species_column(records)
    records = with_only_species(records, species)
    sites = names_in(deployments, "site")
    seen = _seen(records, species, sites, choices)
    whole_days = not (seen["time"] % DAY).any()
    if whole_days and visit_days % 1:
        raise InputError(
            f"{records.name} has dates and no times, so give {option('visit_days')} whole days."
        )
    periods = _periods(deployments, columns)
    spans = _running(deployments, periods, whole_days)
    spans["camera"] = positions(deployments, "site", sites)[spans["row"]]
    spans["local"] = spans["start"].to_numpy().astype("datetime64[s]")
    # A record from the first second of a period out of action is not from the span before it.
    seen["time"] += whole_days

    (start, end), *down = periods
    notes = [*records.notes, f"Each deployment ran from its {start!r} to its {end!r}."]
    notes += [f"It was out of action from its {a!r} to its {b!r}." for a, b in down]
    if len(silent := sites.difference(names_in(records, "site"))):
        notes.append(f"Sites with no record count as having found nothing: {listing(silent)}.")
    if nameless := np.count_nonzero(records.codes("species") < 0):
        notes.append(f"Records with no species were taken to show none: {nameless:,}.")
    deployments = deployments.drop({name for period in periods for name in period})
    return cut(replace(deployments, notes=(*deployments.notes, *notes)), spans, seen, visit_days)


def _seen(records: Table, listed: Table | None, sites: pd.Index, choices: Choices) -> pd.DataFrame:
    """The camera, time and species of each record that detects or awaits something."""
    column = _time_column(records, choices.columns)
    species = records.cells["species"].astype("str")
    texts, codes = records.distinct("species")
    waiting = np.isin(codes, np.flatnonzero(plain(texts).isin(UNCLASSIFIED)))
    used = (codes >= 0) & ~np.isin(codes, np.flatnonzero(plain(texts).isin(EMPTY_FRAME)))
    if STANDING in records:
        used &= records.codes(STANDING) < 0
    for counts in choices.columns.find(records, "detected"):
        used &= detection_marks(records, counts) != 0
    check_names(records.take(used & ~waiting), "species", listed, others=choices.only_listed)
    used |= waiting
    time = _times(records, column, needed=used)[used].astype(np.int64)
    camera = positions(records, "site", sites)[used]
    return pd.DataFrame(
        {"camera": camera, "time": time, "species": species.mask(waiting)[used].array}
    )


def _time_column(records: Table, columns: Columns) -> str:
    """The finest of the columns of dates, which must agree on the day."""
    if named := columns.named("date", records):
        return records.need(named[0])
    dated = {c: read.times for c in spare_columns(records) if (read := column_dates(records, c))}
    if not dated:
        raise InputError(
            f"{records.name} has no column of dates such as 2024-01-31 or 2024-01-31 18:30, to cut "
            f"into visits. Its columns are {listing(spare_columns(records), 12)}."
        )
    days = {name: times.astype("datetime64[D]") for name, times in dated.items()}
    day = next(iter(days.values()))
    if not all(np.array_equal(each, day, equal_nan=True) for each in days.values()):
        raise question(
            f"{records.name} has several columns that could be the time of a record, and they "
            "differ.",
            offers(records, "date", list(days)),
        )
    return max(days, key=lambda name: np.count_nonzero(dated[name] != day))


def _times(table: Table, column: str, needed: np.ndarray) -> Times:
    read = column_dates(table, column)
    if read and read.doubt:
        raise InputError(read.doubt)
    times = read.times if read else np.full(len(table), np.datetime64("NaT", "s"))
    if (unread := needed & np.isnat(times)).any():
        row = first(unread)
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)!r} is not a date, such as "
            "2024-01-31 or 2024-01-31 18:30. Fill in or correct the cell."
        )
    return times


def _periods(deployments: Table, columns: Columns) -> list[tuple[str, str]]:
    """The columns of the start and the end, and then of each period out of action."""
    down = [deployments.need(name) for name in columns.named("down", deployments)]
    if "down" not in columns.given:
        for name in deployments.columns:
            if match := PROBLEM.fullmatch(fold(name)):
                down += [name, deployments.need(f"{name[:-4]}to", f"{match[1]} needs its end.")]
    if len(down) % 2:
        raise InputError(f"Name a start and an end, as in {naming('down', 'From', 'To')}.")
    dated = {
        name: read.times
        for name in spare_columns(deployments)
        if name not in down and (read := column_dates(deployments, name))
    }
    if columns.given.get("start") or columns.given.get("end"):
        pairs = [(columns.need(deployments, "start")[0], columns.need(deployments, "end")[0])]
    else:
        pairs = [(a, b) for a, b in permutations(dated, 2) if np.mean(dated[a] < dated[b]) > 0.5]
    if not pairs:
        raise InputError(
            f"{deployments.name} needs two columns of dates: when each deployment started, and "
            f"when it ended. Its columns are {listing(deployments.columns, 12)}."
        )
    if len(pairs) > 1:
        raise question(
            f"{deployments.name} has several columns that could be a deployment's start and end.",
            {
                option("columns", {"start": a, "end": b}): f"(from {sample(deployments, a)})"
                for a, b in pairs[:10]
            },
        )
    others = [name for name in dated if name not in pairs[0]]
    if len(others) > 1 and "down" not in columns.given:
        raise question(
            f"{deployments.name} has more dates, in {listing(others)}.",
            {
                naming("down", *others): "if they start and end periods out of action, in turn",
                naming("down", *down): "if they do not",
            },
        )
    return [pairs[0], *zip(down[::2], down[1::2], strict=True)]


def _running(deployments: Table, periods: list[tuple[str, str]], whole_days: bool) -> pd.DataFrame:
    """The `start` and `end` of each stretch that a deployment ran, and its `row`."""
    everywhere = np.ones(len(deployments), dtype=bool)
    start, end = _seconds(deployments, periods[0], everywhere, whole_days)
    spans = pd.DataFrame({"row": np.arange(len(deployments)), "start": start, "end": end})
    for period in periods[1:]:
        failed = ~(has_no_value(deployments, period[0]) & has_no_value(deployments, period[1]))
        stop, resume = (t[spans["row"]] for t in _seconds(deployments, period, failed, whole_days))
        before = spans.assign(end=np.minimum(spans["end"], stop))
        after = spans.assign(start=np.maximum(spans["start"], resume))
        spans = pd.concat([before, after], ignore_index=True)
        spans = spans[spans["end"] > spans["start"]]
    return spans


def _seconds(
    table: Table, period: tuple[str, str], needed: np.ndarray, whole_days: bool
) -> tuple[Codes, Codes]:
    """A period's start and end, long ago where it has none. A date as the end includes its day."""
    start, end = (
        np.where(needed, _times(table, c, needed).astype(np.int64), -(2**60)) for c in period
    )
    check_ends(table, period[1], start - start % DAY, end)
    if whole_days or not (end[needed] % DAY).any():
        end = end - end % DAY + DAY
    return start - whole_days * (start % DAY), end
