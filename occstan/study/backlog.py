"""The work that a study still needs in a folder, cut into jobs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from occstan.study.jobs import Job
from occstan.study.settings import Study
from occstan.study.store import CELL, finished_replicates

# Species times iterations in one job. Stan takes about a second: little to lose, cheap to send.
JOB_WORK = 300_000
JOBS_PER_WORKER = 4
ROUND = 10


class Backlog:
    """Marks, by cell and replicate, the surveys that the folder lacks."""

    def __init__(self, study: Study, folder: Path | None) -> None:
        self.cells, self.fitting = study.cells, study.fitting
        self.missing = np.ones((len(self.cells), study.replicates), dtype=bool)
        rows = {tuple(cell.key[name] for name in CELL): row for row, cell in enumerate(self.cells)}
        for cell, number in finished_replicates(folder) if folder else ():
            if cell in rows and number <= study.replicates:
                self.missing[rows[cell], number - 1] = False

    @property
    def surveys_left(self) -> int:
        return int(self.missing.sum())

    def jobs(self, workers: int) -> Iterator[Job]:
        """Every cell's first replicates come first, so a run in progress covers the whole grid."""
        sampler = self.fitting.sampler
        iterations = sampler.chains * (sampler.warmup + sampler.draws * sampler.thin)
        most = self.surveys_left // (JOBS_PER_WORKER * workers)
        for start in range(0, self.missing.shape[1], ROUND):
            for cell, missing in zip(self.cells, self.missing, strict=True):
                numbers = (start + 1 + np.flatnonzero(missing[start : start + ROUND])).tolist()
                size = max(1, min(most, JOB_WORK // (cell.species * iterations)))
                for first in range(0, len(numbers), size):
                    yield Job(cell, numbers[first : first + size], self.fitting)
