"""Camtrap DP packages (https://camtrap-dp.tdwg.org), cut into visits of a chosen length."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.camtrap_package import (
    NOT_COVARIATES,
    located,
    reliable,
    resources,
    seconds,
    sightings,
)
from occstan.readers.cells import Locale, Table, categorical, first
from occstan.readers.columns import Columns
from occstan.readers.dates import dates
from occstan.readers.labels import check_listed, names_in, positions

MAX_CAMERA_VISITS = 2_000_000
DAY = 86_400


def is_package(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".json"


def camtrap_table(
    path: Path, visit_days: float | None, columns: Columns, listed: list[str] | None, locale: Locale
) -> Table:
    """Sightings in long form, with a row of no species for each visit that a camera ran."""
    deployments, observations, ranks = resources(path, locale)
    if visit_days is None or not 1 / 24 <= visit_days <= 366:
        raise InputError(
            f"{path} is a Camtrap DP package, which has no visits of its own. Choose their "
            "length in days, from an hour to a year, as in --visit-days 7."
        )
    check_listed(observations, "deploymentID", deployments)
    deployments = reliable(located(deployments, columns), observations)
    start, end = seconds(deployments, "deploymentStart"), seconds(deployments, "deploymentEnd")
    if not (end > start).any():
        raise InputError(
            f"{deployments.name} has no usable deployment. {' '.join(deployments.notes)}"
        )
    if (end < start).any():
        where = deployments.where(first(end < start), "deploymentEnd")
        raise InputError(f"{where}: the deployment ends before it starts. Correct the times.")

    # Each site's visits count from the moment its first camera started.
    length = round(visit_days * DAY)
    site = positions(deployments, "site", names_in(deployments, "site"))
    origin = pd.Series(start).groupby(site).transform("min").to_numpy()
    opening, closing = (start - origin) // length, (end - origin - 1) // length
    spans = np.where(end > start, closing - opening + 1, 0)
    if spans.sum() > MAX_CAMERA_VISITS:
        raise InputError(
            f"--visit-days {visit_days:g} cuts {path} into {spans.sum():,} visits, and the limit "
            f"is {MAX_CAMERA_VISITS:,}. Choose longer visits, and check the deployments' dates."
        )
    camera = np.repeat(np.arange(len(deployments)), spans)
    offset = np.cumsum(spans) - spans - opening
    window = np.arange(len(camera)) - offset[camera]
    begins = np.maximum(start[camera], origin[camera] + window * length)
    running = np.minimum(end[camera], origin[camera] + (window + 1) * length) - begins
    local = dates(deployments.frame["deploymentStart"])[camera] + (begins - start[camera])
    visits = pd.DataFrame({"effort": running / DAY, "date": local}).groupby([site[camera], window])

    seen, notes = sightings(observations, deployments, listed, ranks)
    by, time = seen["camera"].to_numpy(), seen["time"].to_numpy()
    during = (start[by] <= time) & (time <= end[by]) & (spans[by] > 0)
    if not during.all():
        notes.append(f"{(~during).sum():,} observations outside their deployment were left out.")
    seen["row"] = offset[by] + np.minimum((time - origin[by]) // length, closing[by])
    seen = seen[during].drop_duplicates(["row", "species"])

    rows = np.concatenate([np.arange(len(camera)), seen["row"].to_numpy()])
    unused = [name for name in deployments.columns if deployments.cells[name].isna().all()]
    table = deployments.drop({*unused, *NOT_COVARIATES} & {*deployments.columns}).take(camera[rows])
    days = visits["date"].transform("min").to_numpy().astype("datetime64[D]")
    for name, values in {
        "visit": window + 1,
        "effort": visits["effort"].transform("sum").round(9).to_numpy(),
        "date": days,
    }.items():
        codes, distinct = pd.factorize(values)
        table = table.put(name, categorical(distinct.astype(str), codes[rows]))
    species = np.concatenate([np.full(len(camera), -1), np.arange(len(seen))])
    table = table.put("species", categorical(seen["species"], species))
    notes.append(
        f"Camera records were cut into visits of {visit_days:g} days. "
        "The covariate effort is the number of camera-days in each."
    )
    return replace(table, by_visit=frozenset({"effort", "date"}), notes=(*table.notes, *notes))
