"""The deployments and observations of a Camtrap DP package, checked against the standard."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers import formats
from occstan.readers.cells import Locale, Mask, Table, categorical, first, spread
from occstan.readers.columns import Columns, as_role, check_filled, with_site
from occstan.readers.tables import UNREADABLE_FILE, read_table
from occstan.readers.values import plain
from occstan.survey.names import listing

SITE_COLUMNS = ("locationID", "locationName", "deploymentID")
NOT_COVARIATES = (*SITE_COLUMNS, "deploymentStart", "deploymentEnd", "timestampIssues")
# As the standard's table schemas list them.
MISSING_VALUES = ("NA", "NaN", "nan")


def resources(path: Path, locale: Locale) -> tuple[Table, Table, dict[str, str]]:
    """The deployments, the observations, and the rank of each taxon for which one is stated."""
    if path.suffix.lower() != ".zip":
        return _resources(path / "datapackage.json" if path.is_dir() else path, locale)
    formats.check_file(path, any_size=True)  # it may hold the pictures too
    try:
        with zipfile.ZipFile(path) as archive:
            found = [name for name in archive.namelist() if Path(name).name == "datapackage.json"]
            if len(found) != 1:
                raise InputError(
                    f"{path} is not one Camtrap DP package: it holds {len(found)} files called "
                    "datapackage.json. Unzip it, and give the package's folder or the tables."
                )
            return _resources(zipfile.Path(archive, found[0]), locale)
    except UNREADABLE_FILE as error:
        raise InputError(f"Cannot read {path}: {error}. Check that it unzips.") from error


def _resources(path: formats.File, locale: Locale) -> tuple[Table, Table, dict[str, str]]:
    formats.check_file(path)
    try:
        package = json.loads(path.read_bytes())
        resources = {entry["name"]: entry for entry in package["resources"]}
        files = {name: Path(resources[name]["path"]) for name in ("deployments", "observations")}
        taxa = [taxon for taxon in package.get("taxonomic") or [] if "taxonRank" in taxon]
        ranks = {taxon["scientificName"]: taxon["taxonRank"] for taxon in taxa}
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a Camtrap DP package: it needs the resources deployments and "
            f"observations, each with the path of one file ({error!r})."
        ) from error
    tables = []
    folder: Any = path.parent
    for name, file in files.items():
        if file.anchor or ".." in file.parts or ":" in str(file):
            raise InputError(
                f"{path} keeps its {name} outside the package, at {resources[name]['path']}. "
                "Put the file beside datapackage.json, and give its name as the path."
            )
        table = read_table(folder / file.as_posix(), keys=["deploymentID"], locale=locale)
        table = _without_missing_values(table)
        table = as_role(table, "deploymentID", [table.need("deploymentID")])
        check_filled(table, "deploymentID")
        tables.append(table)
    again = tables[0].cells["deploymentID"].duplicated().to_numpy()
    if again.any():
        where = tables[0].where(first(again), "deploymentID")
        raise InputError(f"{where} repeats an earlier deployment. Keep one row for each.")
    return tables[0], tables[1], ranks


def _without_missing_values(table: Table) -> Table:
    """Otherwise NA would be one location that all cameras share, or one event."""
    for column in table.columns:
        texts, codes = table.distinct(column)
        if (missing := texts.isin(MISSING_VALUES)).any():
            table = table.put(column, categorical(texts.mask(missing), codes))
    return table


def located(deployments: Table, columns: Columns) -> Table:
    """Deployments at one location are one site."""
    for name in NOT_COVARIATES:
        if column := deployments.find(name):
            deployments = as_role(deployments, name, [column])
    identifiers = pd.Categorical(deployments.cells["deploymentID"])
    if "site" in columns.given:
        return with_site(deployments, columns).put("deploymentID", identifiers)
    names = deployments.frame.reindex(columns=SITE_COLUMNS).astype("str").bfill(axis=1).iloc[:, 0]
    return deployments.put("site", categorical(names, np.arange(len(names))))


def reliable(deployments: Table, observations: Table) -> Table:
    """Without those whose clock was wrong, or whose pictures nobody has classified yet."""
    cameras = deployments.frame.reindex(columns=["deploymentID", "timestampIssues"]).astype("str")
    seen = observations.cells["deploymentID"]
    classified, waiting = progress(observations)
    unclassified = set(seen[waiting].unique()) - set(seen[classified].unique())
    faults = {
        "timestamp issues": plain(cameras["timestampIssues"].fillna("")).isin(["true", "1"]),
        "no classified observation": cameras["deploymentID"].isin(unclassified),
    }
    for fault, rows in faults.items():
        if rows.any():
            names = listing(cameras["deploymentID"][rows].tolist())
            deployments = deployments.noting(f"Deployments with {fault} were left out: {names}.")
    if len(silent := cameras["deploymentID"][~cameras["deploymentID"].isin(seen.unique())]):
        deployments = deployments.noting(
            "Deployments with no observation count as cameras that saw nothing: "
            f"{listing(silent.tolist())}. If their pictures are still to be sorted, remove them."
        )
    return deployments.take(~np.logical_or.reduce(list(faults.values())))


def progress(observations: Table) -> tuple[Mask, Mask]:
    """The rows that are classified, and those still waiting. A camera's setup is neither."""
    kinds, codes = observations.distinct(observations.need("observationType"))
    waiting = spread(plain(kinds) == "unclassified", codes, False)
    setup = observations.find("cameraSetupType")
    watching = observations.cells[setup].isna().to_numpy() if setup else True
    return ~waiting & watching, waiting & watching


def seconds(table: Table, name: str) -> np.ndarray:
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
