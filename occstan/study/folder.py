"""A study folder's record of what it holds, which keeps unlike results from being mixed."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

import occstan
from occstan.errors import InputError
from occstan.files import atomic
from occstan.inference.stopping import STUDY_STANDARD
from occstan.results.folder import FORMAT, RECORD, read_record
from occstan.study.settings import Study
from occstan.study.store import SCHEMAS, list_parts

OUTPUTS = (*SCHEMAS, "summary.csv", "convergence.csv", "figures", "report.html")
Record = dict[str, Any]


def read_study_record(folder: Path) -> Record:
    record = read_record(folder)
    if record["kind"] != "study":
        raise InputError(f"{folder} holds a {record['kind']}, not a study. Choose another folder.")
    return record


def check_folder(folder: Path, study: Study) -> Record:
    """The record that the folder will have, if the study may add to it. Nothing is written."""
    settings, runs = _settings(study), []
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    if not (folder / RECORD).exists():
        if taken := [name for name in OUTPUTS if (folder / name).exists()]:
            raise InputError(
                f"{folder} holds {', '.join(taken)}, which no study wrote. Choose another folder."
            )
    elif (record := read_study_record(folder)) and list_parts(folder):
        before, runs = record["settings"], record["runs"]
        # Communities that the folder has and the file lacks, or the reverse, are other cells.
        settings["community"] = before["community"] | settings["community"]
        before["community"] = settings["community"] | before["community"]
        # JAGS runs as it is told to, whatever the standard.
        shaping = [key for key in settings if key != "standard" or study.engine == "stan"]
        changes = [
            change
            for key in shaping
            for change in _differences(before.get(key), settings[key], (key,))
        ]
        if changes:
            remedy = "Put the settings back"
            if any(change.startswith("standard") for change in changes):
                release = runs[0]["versions"]["occstan"]
                remedy = f"The standard comes with the release: go on with occstan {release}"
            raise InputError(
                f"{folder} holds results that this study would not give:\n  "
                + "\n  ".join(changes)
                + f"\n{remedy}, or choose another folder."
            )
    return {
        "kind": "study",
        "format": FORMAT,
        "settings": settings,
        "thresholds": study.thresholds.model_dump(),
        "runs": runs,
    }


def write_record(
    folder: Path, record: Record, study: Study, text: str | None, versions: dict[str, str]
) -> None:
    run = {
        "id": uuid.uuid4().hex,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"occstan": occstan.__version__} | versions,
        "study": study.model_dump(mode="json"),
        "study_file": text,
    }
    with atomic(folder / RECORD) as partial:
        content = json.dumps(record | {"runs": [*record["runs"], run]}, indent=1)
        partial.write_text(content, encoding="utf-8")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for one run. The system lets go of it if the run is killed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is adding to {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    with lock:
        for place in (folder, *(folder / name for name in OUTPUTS)):
            for unfinished in filter(Path.is_file, place.glob(".partial-*")):
                unfinished.unlink(missing_ok=True)
        yield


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
