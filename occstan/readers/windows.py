"""Cutting the time that cameras or recorders ran into visits of one length."""

from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import STANDING, Codes, Table, categorical, first
from occstan.readers.labels import names_in, positions
from occstan.spelling import option
from occstan.words import count

MAX_CAMERA_VISITS = 2_000_000
DAY = 86_400


def check_visit_days(name: str, visit_days: float | None) -> float:
    if visit_days is None or not 1 / 24 <= visit_days <= 366:
        raise InputError(
            f"{name} has no visits of its own. Choose their length in days, from an hour to a "
            f"year, as in {option('visit_days', 7)}."
        )
    return visit_days


def check_ends(deployments: Table, column: str, start: Codes, end: Codes) -> None:
    if (end < start).any():
        where = deployments.where(first(end < start), column)
        raise InputError(f"{where}: the period ends before it starts. Correct the times.")


def cut(deployments: Table, spans: pd.DataFrame, seen: pd.DataFrame, visit_days: float) -> Table:
    """Sightings in long form, with a row of no species for each visit that a camera ran.

    Args:
        deployments: their `site` and covariates.
        spans: each stretch of running: its `row` in `deployments`, the `camera` that records
            name it by, its `start` and `end` in seconds, and its `local` start as a datetime.
        seen: each record's `camera`, `time` and `species`, which is NA if not yet classified.
    """
    spans = spans[spans["end"] > spans["start"]]
    if spans.empty:
        raise InputError(
            f"{deployments.name} has no usable deployment. {' '.join(deployments.notes)}"
        )
    row, start, end = (spans[name].to_numpy() for name in ("row", "start", "end"))
    # Each site's visits count from the moment its first camera started.
    length = round(visit_days * DAY)
    site = positions(deployments, "site", names_in(deployments, "site"))[row]
    origin = pd.Series(start).groupby(site).transform("min").to_numpy()
    opening, closing = (start - origin) // length, (end - origin - 1) // length
    sizes = closing - opening + 1
    if sizes.sum() > MAX_CAMERA_VISITS:
        raise InputError(
            f"{option('visit_days', visit_days)} cuts {deployments.name} into {sizes.sum():,} "
            f"visits, and the limit is {MAX_CAMERA_VISITS:,}. Choose longer visits, and check the "
            "deployments' dates."
        )
    span = np.repeat(np.arange(len(spans)), sizes)
    offset = np.cumsum(sizes) - sizes - opening
    window = np.arange(len(span)) - offset[span]
    begins = np.maximum(start[span], origin[span] + window * length)
    running = np.minimum(end[span], origin[span] + (window + 1) * length) - begins
    local = spans["local"].to_numpy()[span] + (begins - start[span]).astype("timedelta64[s]")
    visits = pd.DataFrame({"effort": running / DAY, "date": local}).groupby([site[span], window])

    by, time = _spans_of(seen, spans), seen["time"].to_numpy()
    at = offset[by] + np.minimum((time - origin[by]) // length, closing[by])
    found = seen.assign(at=at)[by >= 0].drop_duplicates(["at", "species"])

    rows = np.concatenate([np.arange(len(span)), found["at"].to_numpy()])
    unused = [name for name in deployments.columns if (deployments.codes(name) < 0).all()]
    table = deployments.drop(unused).take(row[span[rows]])
    for name, values in {
        "visit": window + 1,
        "effort": visits["effort"].transform("sum").round(9).to_numpy(),
        "date": visits["date"].transform("min").to_numpy().astype("datetime64[D]"),
    }.items():
        codes, distinct = pd.factorize(values)
        table = table.drop(filter(None, [table.find(name)]))
        table = table.put(name, categorical(distinct.astype(str), codes[rows]))
    records = np.concatenate([np.full(len(span), -1), np.arange(len(found))])
    table = table.put("species", categorical(found["species"].array, records))
    unsorted = np.where(found["species"].isna(), "unsorted", None)  # type: ignore[call-overload]
    table = table.put(STANDING, categorical(unsorted, records))
    if outside := np.count_nonzero((by < 0) & seen["species"].notna()):
        table = table.noting(
            f"Left out as outside their deployment: {count(int(outside), 'record')}."
        )
    kinds = {name: kind for name, kind in table.kinds.items() if name not in ("effort", "date")}
    return replace(table, by_visit=frozenset({"effort", "date"}), kinds=kinds).noting(
        f"The records were cut into visits of {visit_days:g} days. "
        "The covariate effort is the number of days that a camera or recorder ran in each."
    )


def _spans_of(seen: pd.DataFrame, spans: pd.DataFrame) -> Codes:
    """The position of a span that each record falls in, or -1."""
    spans = spans.assign(span=np.arange(len(spans))).sort_values("start")
    # One that ends within an earlier one holds no record that the other does not.
    spans = spans[spans["end"] == spans.groupby("camera")["end"].cummax()]
    records = seen[["camera", "time"]].reset_index(drop=True).sort_values("time").astype(np.int64)
    spans = spans.astype({"camera": np.int64})
    latest = pd.merge_asof(records, spans, left_on="time", right_on="start", by="camera")
    inside = latest["span"].where(latest["time"] <= latest["end"], -1)
    return inside.set_axis(records.index).sort_index().to_numpy(dtype=np.int64)
