"""Simulated surveys, and their fits by the study's workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError, SamplingError
from occstan.inference.sampler import STUDY_SAMPLERS
from occstan.model.dataset import Dataset
from occstan.model.effects import treatment_effects
from occstan.model.model import Model, ModelName
from occstan.model.simulate import simulate_detections
from occstan.planning.species import TrueSpecies
from occstan.progress import progress_bar
from occstan.study.dispatch import run_jobs
from occstan.study.jobs import Job, prepare_worker
from occstan.study.replicate import MEAN_EFFECT, Fitting, Replicate
from occstan.study.settings import TIMEOUTS
from occstan.study.workers import MAX_WORKERS, open_workers

MIN_REPLICATES, MAX_REPLICATES = 4, 10_000
MAX_ROWS = 5_000_000  # of effects, held at once
SAMPLER = STUDY_SAMPLERS["stan"].but(timeout=TIMEOUTS["stan"])


@dataclass(frozen=True, eq=False)
class Task:
    """One survey and the models to fit to it. As a job's source, it spares workers the pilot."""

    key: Mapping[str, int | float | str]
    number: int
    replicate: Replicate
    models: tuple[ModelName, ...]

    def draw(self, number: int) -> Replicate:
        return self.replicate


# Given tasks and how many they are, the rows of their effects, with those of the mean effect.
Fitter = Callable[[Iterable[Task], int], pd.DataFrame]


def generator(seed: int, *purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))


def simulate(
    model: Model, data: Dataset, species: TrueSpecies, rng: np.random.Generator
) -> Replicate:
    # A design does not know how many species it will be used for. Their list is complete.
    model = replace(model, species=len(species.names), unlisted=0)
    looked = np.broadcast_to(data.detections, (model.species, len(data.detection)))
    data = replace(data, detections=looked)
    return Replicate(
        model=model,
        data=replace(data, detections=simulate_detections(model, data, species.truth, rng)),
        effects=treatment_effects(model, data, species.truth),
        seed=int(rng.integers(2**32)),
        labels=species.labels,
        facts={"focal": np.arange(model.species) == species.focal},
    )


def choose_replicates(given: Any, default: int, rows_each: int) -> int:
    """`rows_each` is the most rows of effects that one more replicate adds to those held."""
    most = max(default, min(MAX_REPLICATES, MAX_ROWS // rows_each))
    return default if given is None else whole_number("replicates", given, MIN_REPLICATES, most)


def whole_number(what: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(
            f"The number of {what} must be a whole number from {least} to {most:,}, not {value!r}."
        )
    return int(value)


@contextmanager
def open_fitter(like: Model, models: Sequence[ModelName], cores: int) -> Iterator[Fitter]:
    """Start workers and a progress bar, whose total grows with each call.

    Args:
        like: has the priors, and the terms, of all that will be fitted.
    """
    prepare_worker("stan", Fitting(tuple(models), SAMPLER, like.priors).programs(like))

    def fit(tasks: Iterable[Task], size: int) -> pd.DataFrame:
        advance(0, size)
        jobs = (
            Job(task, [task.number], Fitting(task.models, SAMPLER, like.priors, mean_effect=True))
            for task in tasks
        )
        parts = []
        for _, tables in run_jobs(jobs, workers):
            parts += [pd.DataFrame(tables[name]) for name in ("effects", "mean_effects")]
            advance(1)
        rows = pd.concat(parts, ignore_index=True)
        if (rows["status"] == "failed").all():
            raise SamplingError(f"No simulated survey could be fitted. {rows['reason'].iloc[0]}")
        return rows

    with (
        open_workers(min(cores, MAX_WORKERS)) as workers,
        progress_bar("Simulated surveys", 0) as advance,
    ):
        yield fit


def is_species(rows: pd.DataFrame) -> pd.Series:
    return rows["species_id"] != MEAN_EFFECT
