"""Camtrap DP packages (https://camtrap-dp.tdwg.org), cut into visits of a chosen length."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.survey import formats
from occstan.survey.cells import Locale, Table, categorical, first, listing
from occstan.survey.columns import Columns, as_role, check_filled
from occstan.survey.dates import dates
from occstan.survey.labels import check_listed, names_in, positions
from occstan.survey.tables import read_table
from occstan.survey.values import booleans

MAX_CAMERA_VISITS = 2_000_000
DAY = 86_400
SITE_COLUMNS = ("locationID", "locationName", "deploymentID")
NOT_COVARIATES = (*SITE_COLUMNS, "deploymentStart", "deploymentEnd", "timestampIssues")


def is_package(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".json"


def camtrap_table(
    path: Path, visit_days: float | None, columns: Columns, listed: list[str] | None, locale: Locale
) -> Table:
    """Sightings in long form, with a row of no species for each visit that a camera ran."""
    deployments, observations = _resources(path, locale)
    if visit_days is None or not 1 / 24 <= visit_days <= 366:
        raise InputError(
            f"{path} is a Camtrap DP package, which has no visits of its own. Choose their "
            "length in days, from an hour to a year, as in --visit-days 7."
        )
    check_listed(observations, "deploymentID", deployments)
    deployments = _reliable(_with_site(deployments, columns))
    start, end = _seconds(deployments, "deploymentStart"), _seconds(deployments, "deploymentEnd")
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

    seen, notes = _sightings(observations, deployments, listed)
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


def _resources(path: Path, locale: Locale) -> tuple[Table, Table]:
    path = path / "datapackage.json" if path.is_dir() else path
    formats.check_file(path)
    try:
        resources = {entry["name"]: entry for entry in json.loads(path.read_bytes())["resources"]}
        files = {name: Path(resources[name]["path"]) for name in ("deployments", "observations")}
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a Camtrap DP package: it needs the resources deployments and "
            f"observations, each with the path of one file ({error!r})."
        ) from error
    tables = []
    for name, file in files.items():
        if file.anchor or ".." in file.parts or ":" in str(file):
            raise InputError(
                f"{path} keeps its {name} outside the package, at {resources[name]['path']}. "
                "Put the file beside datapackage.json, and give its name as the path."
            )
        table = read_table(path.parent / file, keys=["deploymentID"], locale=locale)
        table = as_role(table, "deploymentID", [table.need("deploymentID")])
        check_filled(table, "deploymentID", table.cells["deploymentID"].isna().to_numpy())
        tables.append(table)
    again = tables[0].cells["deploymentID"].duplicated().to_numpy()
    if again.any():
        where = tables[0].where(first(again), "deploymentID")
        raise InputError(f"{where} repeats an earlier deployment. Keep one row for each.")
    return tables[0], tables[1]


def _with_site(deployments: Table, columns: Columns) -> Table:
    """Deployments at one location are one site."""
    for name in NOT_COVARIATES:
        if column := deployments.find(name):
            deployments = as_role(deployments, name, [column])
    identifiers = pd.Categorical(deployments.cells["deploymentID"])
    if "site" in columns.given:
        deployments = as_role(deployments, "site", columns.need(deployments, "site"))
        check_filled(deployments, "site", deployments.cells["site"].isna().to_numpy())
        return deployments.put("deploymentID", identifiers)
    names = deployments.frame.reindex(columns=SITE_COLUMNS).astype("str").bfill(axis=1).iloc[:, 0]
    return deployments.put("site", categorical(names, np.arange(len(names))))


def _reliable(deployments: Table) -> Table:
    if "timestampIssues" not in deployments:
        return deployments
    flags = deployments.frame["timestampIssues"].replace("1", "true").fillna("false")
    faulty = booleans(flags) == 1
    if not faulty.any():
        return deployments
    names = listing(deployments.cells["deploymentID"][faulty].tolist())
    return deployments.take(~faulty).noting(
        f"Deployments with timestamp issues were left out: {names}."
    )


def _seconds(table: Table, name: str) -> np.ndarray:
    """Instants as seconds. Each timestamp has its own offset from UTC."""
    column = table.need(name, "Only Camtrap DP 1.0 and later can be read.")
    texts = table.cells[column].astype("str")
    zoned = texts.where(texts.str.contains(r":[0-9.]+(?:Z|[+-][0-9]{2}:?[0-9]{2})$"))
    times = pd.to_datetime(zoned, format="ISO8601", utc=True, errors="coerce")
    if times.isna().any():
        row = first(times.isna().to_numpy())
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)!r} is not a time as Camtrap DP "
            "writes it, such as 2024-01-31T18:30:00+01:00. Export the package again."
        )
    return times.dt.tz_localize(None).to_numpy().astype("datetime64[s]").astype(np.int64)


def _sightings(
    observations: Table, deployments: Table, listed: list[str] | None
) -> tuple[pd.DataFrame, list[str]]:
    """Each animal's `camera`, `time` and `species`, and notes."""

    def text(name: str) -> pd.Series:
        return observations.cells[observations.need(name)].astype("str")

    def word(name: str, *allowed: str) -> pd.Series:
        words = text(name).str.lower()
        if not words.isin(allowed).all():
            where = observations.where(
                first(~words.isin(allowed).to_numpy()), observations.need(name)
            )
            raise InputError(f"{where} must be one of {listing(allowed)}. Correct the cell.")
        return words

    camera = positions(observations, "deploymentID", pd.Index(deployments.frame["deploymentID"]))
    # Events and media describe the same animals, so media count only where there are no events.
    is_event = (word("observationLevel", "event", "media") == "event").to_numpy()
    kind = word("observationType", "animal", "human", "vehicle", "blank", "unknown", "unclassified")
    used = (is_event | ~np.isin(camera, camera[is_event])) & (camera >= 0)
    used &= ((kind == "animal") & text("scientificName").notna()).to_numpy()
    observations = observations.take(used)
    seen = pd.DataFrame(
        {
            "camera": camera[used],
            "time": _seconds(observations, "eventStart"),
            "species": text("scientificName").array,
        }
    )
    if observations.find("eventID"):  # the media of one event belong to one visit
        events = seen.groupby([seen["camera"], text("eventID").array])["time"]
        seen["time"] = events.transform("min").fillna(seen["time"]).astype(np.int64)
    wanted = (
        seen["species"].isin(listed) if listed else seen["species"].str.contains(r" (?!spp?\.?$)")
    )
    others = sorted(set(seen["species"][~wanted]))
    reason = "not in the list of species" if listed else "not identified to species"
    notes = [f"Left out as {reason}: {listing(others, 20)}."] if others else []
    return seen[wanted].copy(), notes
