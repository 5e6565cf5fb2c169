"""Surveys and arrays on disk, in formats that hold data only: Parquet and NumPy's, never pickle."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.results.folder import checksum
from occstan.survey.survey import Survey

FRAMES = ("species", "sites", "visits")
STORED_FILES = ("arrays.npz", "survey.npz", *(f"survey-{name}.parquet" for name in FRAMES))


def survey_record(survey: Survey) -> dict[str, Any]:
    return {
        "notes": list(survey.notes),
        "problems": dict(survey.problems),
        "kinds": dict(survey.kinds),
    }


def store(folder: Path, survey: Survey, arrays: dict[str, Any]) -> None:
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
    np.savez_compressed(folder / "survey.npz", allow_pickle=False, detections=survey.detections)
    for name in FRAMES:
        getattr(survey, name).to_parquet(folder / f"survey-{name}.parquet")


def restore(folder: Path, record: dict[str, Any]) -> tuple[Survey, dict[str, Any]]:
    for name in STORED_FILES:
        if not (folder / name).is_file() or checksum(folder / name) != record["files"][name]:
            raise InputError(
                f"{folder / name} is missing, or has changed since it was saved. "
                "Copy the whole folder again, or fit the survey again."
            )
    species, sites, visits = (pd.read_parquet(folder / f"survey-{name}.parquet") for name in FRAMES)
    described = record["survey"]
    with np.load(folder / "survey.npz", allow_pickle=False) as stored:
        survey = Survey(
            species,
            sites,
            visits,
            stored["detections"],
            notes=tuple(described["notes"]),
            problems=described["problems"],
            kinds=described["kinds"],
        )
    with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
        return survey, dict(stored)
