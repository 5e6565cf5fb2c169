"""The work that a study still needs in a folder, cut into jobs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from occstan.study.jobs import Job
from occstan.study.settings import Study
from occstan.study.store import CELL, finished_replicates

# A job of this many species in all takes Stan about a second: little to lose, cheap to send.
JOB_SPECIES = 250
JOBS_PER_WORKER = 4


class Plan:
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
        size = min(
            JOB_SPECIES // min(cell.species for cell in self.cells),
            self.surveys_left // (JOBS_PER_WORKER * workers),
        )
        size = max(size, 1) if self.fitting.sampler.engine == "stan" else 1
        for start in range(0, self.missing.shape[1], size):
            for cell, missing in zip(self.cells, self.missing, strict=True):
                if numbers := (start + 1 + np.flatnonzero(missing[start : start + size])).tolist():
                    yield Job(cell, numbers, self.fitting)
