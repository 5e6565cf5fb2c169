"""Surveys and draws on disk, in formats that hold data only: Parquet and NumPy's, never pickle."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.inference.chains import Chains, Health
from occstan.inference.run import Run
from occstan.inference.sampler import Sampler
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws, Parameter
from occstan.model.model import Model
from occstan.results.folder import Record, checksum
from occstan.survey.survey import Survey

FRAMES = ("species", "sites", "visits")
STORED_FILES = ("arrays.npz", "survey.npz", *(f"survey-{name}.parquet" for name in FRAMES))
# Each field's name in a record. Format 1 has only the divergences.
HEALTH = {name: name for name in Health._fields} | {"draws": "written"}
# What is saved beside the survey: plain values, and arrays.
Contents = tuple[Record, dict[str, Any]]


def survey_record(survey: Survey) -> Record:
    return {
        "notes": list(survey.notes),
        "problems": dict(survey.problems),
        "kinds": dict(survey.kinds),
        "seasons": list(survey.seasons),
    }


def store(folder: Path, survey: Survey, arrays: dict[str, Any]) -> None:
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
    np.savez_compressed(folder / "survey.npz", allow_pickle=False, detections=survey.detections)
    for name in FRAMES:
        getattr(survey, name).to_parquet(folder / f"survey-{name}.parquet")


def restore(folder: Path, record: Record) -> tuple[Survey, dict[str, Any]]:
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
            seasons=tuple(described.get("seasons", ())),
        )
    with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
        return survey, dict(stored)


def is_the_same(one: Survey, other: Survey) -> bool:
    """In its covariates too, since several fits are saved with just one survey."""
    return np.array_equal(one.detections, other.detections) and all(
        getattr(one, name).equals(getattr(other, name)) for name in FRAMES
    )


def holds(folder: Path, survey: Survey) -> bool:
    """Whether the same species were found at the same visits. Covariates may have been mended."""
    try:
        with np.load(folder / "survey.npz", allow_pickle=False) as stored:
            return np.array_equal(stored["detections"], survey.detections)
    except FileNotFoundError:
        return False


def run_contents(run: Run) -> Contents:
    record = {
        "model": run.model.record(),
        "sampler": run.sampler.model_dump(),
        **{name: getattr(run.chains.health, field) for field, name in HEALTH.items()},
    }
    arrays = {name: run.draws[key] for key, name in array_names(run.model).items()}
    return record, arrays | {"effects": run.effects}  # Slow to compute again if units all differ.


def restore_run(survey: Survey, record: Record, arrays: dict[str, Any]) -> Run:
    model = Model.from_record(record["model"])
    draws = Draws({key: arrays[name] for key, name in array_names(model).items()})
    health = Health(**{field: record[name] for field, name in HEALTH.items() if name in record})
    sampler, chains = Sampler(**record["sampler"]), Chains(draws, health)
    return Run(model, Dataset.of(model, survey), sampler, chains, arrays["effects"])


def array_names(model: Model) -> dict[Parameter, str]:
    """As in `occupancy.2.mean`. A term goes by its number, since its name is the user's text."""
    numbers = {
        (each.process, term.name): number
        for each in model.submodels
        for number, term in enumerate([*each.all_terms, *(trait.term for trait in each.traits)])
    }
    return {key: f"{key.process}.{numbers[key[:2]]}.{key.kind}" for key in model.parameters()}


def numbered(parts: list[Contents]) -> tuple[list[Record], dict[str, Any]]:
    """Several fits' records, and all their arrays, which `within` takes apart again."""
    arrays = {f"{n}.{key}": x for n, (_, own) in enumerate(parts) for key, x in own.items()}
    return [record for record, _ in parts], arrays


def within(arrays: dict[str, Any], prefix: object) -> dict[str, Any]:
    """One fit's arrays, out of a comparison's."""
    start = f"{prefix}."
    return {key.removeprefix(start): x for key, x in arrays.items() if key.startswith(start)}
