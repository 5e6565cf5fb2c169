"""Simulated surveys, and their fits by the study's workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from occstan.errors import InputError, SamplingError
from occstan.inference.sampler import STUDY_SAMPLERS
from occstan.model.design import Design
from occstan.model.effects import treatment_effects
from occstan.model.model import ModelName
from occstan.model.priors import Priors
from occstan.model.simulate import simulate_detections
from occstan.planning.communities import Species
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


def simulate(design: Design, species: Species, rng: np.random.Generator) -> Replicate:
    return Replicate(
        design=design,
        detections=simulate_detections(design, species.coefficients, rng),
        effects=treatment_effects(design, species.coefficients),
        seed=int(rng.integers(2**32)),
        labels=species.labels,
        traits={"focal": np.arange(len(species.coefficients)) == species.focal},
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
def open_fitter(models: Sequence[ModelName], priors: Priors, cores: int) -> Iterator[Fitter]:
    """Start workers and a progress bar, whose total grows with each call."""
    prepare_worker("stan", tuple(models))
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=Console(stderr=True), refresh_per_second=1)
    bar, total = progress.add_task("Simulated surveys", total=None), 0

    def fit(tasks: Iterable[Task], size: int) -> pd.DataFrame:
        nonlocal total
        total += size
        progress.update(bar, total=total)
        jobs = (
            Job(task, [task.number], Fitting(task.models, SAMPLER, priors, mean_effect=True))
            for task in tasks
        )
        parts = []
        for _, tables in run_jobs(jobs, workers):
            parts += [pd.DataFrame(tables[name]) for name in ("effects", "mean_effects")]
            progress.advance(bar)
        rows = pd.concat(parts, ignore_index=True)
        if (rows["status"] == "failed").all():
            raise SamplingError(f"No simulated survey could be fitted. {rows['reason'].iloc[0]}")
        return rows

    with open_workers(min(cores, MAX_WORKERS)) as workers, progress:
        yield fit


def is_species(rows: pd.DataFrame) -> pd.Series:
    return rows["species_id"] != MEAN_EFFECT
