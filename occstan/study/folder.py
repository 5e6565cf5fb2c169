"""A study folder's record of what it holds, which keeps unlike results from being mixed."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

import occstan
from occstan.errors import InputError
from occstan.inference.stopping import STUDY_STANDARD
from occstan.results.folder import (
    RECORD,
    UNFINISHED,
    Record,
    check_folder,
    locked,
    read_record,
    write_record,
    writing,
)
from occstan.study.settings import Study
from occstan.study.store import SCHEMAS, list_parts

FIGURES = (*map(str, range(2, 11)), *(f"S{number}" for number in range(1, 8)), "groups")
SUMMARY_FILES = (
    *("summary.csv", "convergence.csv", "report.html"),
    *(f"figures/figure_{name}.{kind}" for name in FIGURES for kind in ("csv", "png", "pdf")),
)


def read_study_record(folder: Path) -> Record:
    record = read_record(folder)
    if record["kind"] != "study":
        raise InputError(f"{folder} holds a {record['kind']}, not a study. Choose another folder.")
    # Format 1 lacks only the checksums of the summary's files.
    return {"files": None} | record


def check_study_folder(folder: Path, study: Study, report: bool = False) -> Record:
    """The record that the folder will have, if the study may add to it. Nothing is written."""
    settings, runs, files = _settings(study), [], {}
    if not (folder / RECORD).exists():
        check_folder(folder, [*SCHEMAS, *SUMMARY_FILES], "study")
    else:
        record = read_study_record(folder)
        files = record["files"]
        check_folder(folder, SUMMARY_FILES if report else (), "study")
        if list_parts(folder):
            _check_settings(folder, record, settings, study.engine)
            runs = record["runs"]
            settings["community"] = record["settings"]["community"] | settings["community"]
    thresholds = study.thresholds.model_dump()
    return {"settings": settings, "thresholds": thresholds, "runs": runs, "files": files}


def add_run(folder: Path, study: Study, text: str | None, versions: dict[str, str]) -> None:
    """Record a run that holds the folder's lock, and clear up after one that was killed."""
    run = {
        "id": uuid.uuid4().hex,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"occstan": occstan.__version__} | versions,
        "study": study.model_dump(mode="json"),
        "study_file": text,
    }
    with _holding_record(folder):
        record = check_study_folder(folder, study)
        write_record(folder, {"kind": "study", **record, "runs": [*record["runs"], run]})
    for name in SCHEMAS:
        _clear_unfinished(folder / name)


@contextmanager
def summarising(folder: Path) -> Iterator[Path]:
    """Give an empty folder for the summary's files. A run may go on adding rows meanwhile."""
    with _holding_record(folder), writing(folder, SUMMARY_FILES, read_study_record(folder)) as new:
        yield new


@contextmanager
def _holding_record(folder: Path) -> Iterator[None]:
    """A summary and the start of a run both change the record, so they take turns."""
    with locked(folder, ".record.lock", wait=True):
        _clear_unfinished(folder)
        yield


def _clear_unfinished(place: Path) -> None:
    for path in place.glob(f"{UNFINISHED}*"):
        if path.is_file():
            path.unlink(missing_ok=True)
        else:
            shutil.rmtree(path, ignore_errors=True)


def _check_settings(folder: Path, record: Record, settings: Record, engine: str) -> None:
    # Communities that the folder has and the file lacks, or the reverse, are other cells.
    theirs, ours = record["settings"]["community"], settings["community"]
    # A prior that an earlier release did not have shaped none of its rows.
    priors = settings["priors"] | record["settings"]["priors"]
    before = record["settings"] | {"community": ours | theirs, "priors": priors}
    after = settings | {"community": theirs | ours}
    # JAGS runs as it is told to, whatever the standard.
    shaping = [key for key in after if key != "standard" or engine == "stan"]
    changes = [
        text for key in shaping for text in _differences(before.get(key), after[key], (key,))
    ]
    if not changes:
        return
    remedy = "Put the settings back"
    if any(change.startswith("standard") for change in changes):
        release = record["runs"][0]["versions"]["occstan"]
        remedy = f"The standard comes with the release: go on with occstan {release}"
    raise InputError(
        f"{folder} holds results that this study would not give:\n  "
        + "\n  ".join(changes)
        + f"\n{remedy}, or choose another folder."
    )


def _settings(study: Study) -> Record:
    """All that shapes a row, apart from its cell and its replicate's number."""
    return study.model_dump(
        mode="json", include={"seed", "undetected_species", "treatment_coding", "priors"}
    ) | {
        "models": list(study.fitting.models),
        "sampler": study.sampler.model_dump(mode="json", exclude={"timeout"}),
        "standard": TypeAdapter(type(STUDY_STANDARD)).dump_python(STUDY_STANDARD, mode="json"),
        "community": {
            each.name: each.model_dump(mode="json", include={"occupancy", "detection", "groups"})
            for each in study.community
        },
    }


def _differences(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if before == after:
        return
    if path[-1:] == ("groups",) and len(before) == len(after):
        before, after = ({group["name"]: group for group in each} for each in (before, after))
        if list(before) != list(after):
            before, after = list(before), list(after)
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(before.get(key), after.get(key), (*path, key))
    else:
        yield f"{'.'.join(filter(None, path))} was {json.dumps(before)}, now {json.dumps(after)}"
