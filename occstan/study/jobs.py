"""A job is a few replicates from one source, simulated and fitted by one worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from occstan.inference.engines import prepare, versions
from occstan.inference.sampler import Engine
from occstan.study.replicate import Block, Fitting, Replicate, fit_replicate

# The columns of each table, as plain arrays: a DataFrame would cost more than the simulation.
Tables = dict[str, dict[str, NDArray[Any]]]


class Source(Protocol):
    """Where replicates come from. It is pickled and sent to the workers."""

    @property
    def key(self) -> Mapping[str, int | float | str]:
        """The columns that mark this source's rows."""

    def draw(self, number: int) -> Replicate:
        """The same replicate whenever it is given the same number."""


@dataclass(frozen=True, eq=False)
class Job:
    source: Source
    replicates: Sequence[int]
    fitting: Fitting


def run_job(job: Job) -> Tables:
    blocks: dict[str, list[Block]] = {}
    for number in job.replicates:
        key = {**job.source.key, "replicate": number}
        replicate = job.source.draw(number)
        # Any build comes first, so that it counts towards no fit's time or timeout.
        prepare_worker(job.fitting.sampler.engine, job.fitting.programs(replicate.model))
        for table, block in fit_replicate(replicate, job.fitting):
            blocks.setdefault(table, []).append(key | block)
    return {table: _join(each) for table, each in blocks.items()}


@cache
def prepare_worker(engine: Engine, programs: tuple[str, ...]) -> dict[str, str]:
    """Make this process ready to fit, and give the versions that it will use."""
    prepare(engine, programs)
    return versions(engine)


def _join(blocks: list[Block]) -> dict[str, NDArray[Any]]:
    """Stack blocks, repeating each single value down its block."""
    first = blocks[0]
    arrays = [name for name, value in first.items() if isinstance(value, np.ndarray)]
    lengths = [len(block[arrays[0]]) for block in blocks] if arrays else 1
    return {
        name: np.concatenate([block[name] for block in blocks])
        if name in arrays
        else np.repeat([block[name] for block in blocks], lengths)
        for name in first
    }
