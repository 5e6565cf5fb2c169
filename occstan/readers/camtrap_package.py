"""The deployments and observations of a Camtrap DP package, checked against the standard."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers import formats
from occstan.readers.cells import Locale, Mask, Table, categorical, first
from occstan.readers.columns import Columns, as_role, check_filled, with_site
from occstan.readers.labels import positions
from occstan.readers.tables import read_table
from occstan.readers.values import plain
from occstan.survey.names import listing

HIGHER_RANKS = ("kingdom", "phylum", "class", "order", "family", "genus")
SITE_COLUMNS = ("locationID", "locationName", "deploymentID")
NOT_COVARIATES = (*SITE_COLUMNS, "deploymentStart", "deploymentEnd", "timestampIssues")
# As the standard's table schemas list them.
MISSING_VALUES = ("NA", "NaN", "nan")


def resources(path: Path, locale: Locale) -> tuple[Table, Table, dict[str, str]]:
    """The deployments, the observations, and the rank of each taxon for which one is stated."""
    path = path / "datapackage.json" if path.is_dir() else path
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
    for name, file in files.items():
        if file.anchor or ".." in file.parts or ":" in str(file):
            raise InputError(
                f"{path} keeps its {name} outside the package, at {resources[name]['path']}. "
                "Put the file beside datapackage.json, and give its name as the path."
            )
        table = read_table(path.parent / file, keys=["deploymentID"], locale=locale)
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
    classified, waiting = _progress(observations)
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


def _progress(observations: Table) -> tuple[Mask, Mask]:
    """The rows that are classified, and those still waiting. A camera's setup is neither."""
    kind = plain(observations.cells[observations.need("observationType")].astype("str"))
    waiting = (kind == "unclassified").to_numpy()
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


def sightings(
    observations: Table, deployments: Table, listed: list[str] | None, ranks: dict[str, str]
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
    has_events = np.isin(camera, camera[is_event & _progress(observations)[0]])
    used = (is_event | ~has_events) & (camera >= 0)
    used &= ((kind == "animal") & text("scientificName").notna()).to_numpy()
    observations = observations.take(used)
    seen = pd.DataFrame(
        {
            "camera": camera[used],
            "time": seconds(observations, "eventStart"),
            "species": text("scientificName").array,
        }
    )
    if observations.find("eventID"):  # the media of one event belong to one visit
        events = seen.groupby([seen["camera"], text("eventID").array])["time"]
        seen["time"] = events.transform("min").fillna(seen["time"]).astype(np.int64)
    taxa, notes = _species(set(seen["species"].unique()), listed, ranks)
    return seen[seen["species"].isin(taxa)].copy(), notes


def _species(
    taxa: set[str], listed: list[str] | None, ranks: dict[str, str]
) -> tuple[set[str], list[str]]:
    """The taxa to keep, and notes. A rank is optional, so the form of the name counts too."""
    binomial = {name for name in taxa if re.search(r" (?!spp?\.?$)", name)}
    kept = set(listed or (name for name in binomial if ranks.get(name) not in HIGHER_RANKS))
    notes = []
    if others := sorted(taxa - kept):
        reason = "not in the list of species" if listed else "not identified to species"
        notes.append(f"Left out as {reason}: {listing(others, 20)}.")
    if lower := sorted(name for name in kept if " ".join(name.split()[:2]) in kept - {name}):
        notes.append(
            f"Subspecies are fitted apart from their species: {listing(lower, 20)}. "
            "To join them, give them the species' name."
        )
    return kept, notes
