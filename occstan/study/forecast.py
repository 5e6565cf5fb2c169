"""What a study would cost, measured on a few of its own replicates."""

import io
import time
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from occstan.study.backlog import Backlog
from occstan.study.jobs import Job, prepare_worker, run_job
from occstan.study.store import to_arrow, write_parquet

MOST_SURVEYS = 64
MOST_SECONDS = 8.0


@dataclass(frozen=True)
class Forecast:
    """The fits of a whole study, and the time and disk of those that are left."""

    cells: int
    surveys: int
    fits: int
    fits_left: int
    surveys_timed: int
    core_seconds: float
    disk_bytes: int
    workers: int

    def __str__(self) -> str:
        size = (
            f"{self.cells:,} cells, {self.surveys:,} surveys, {self.fits:,} fits, "
            f"of which {self.fits_left:,} are left to do."
        )
        if not self.fits_left:
            return size
        return (
            f"{size}\nFrom {self.surveys_timed} surveys timed here: about "
            f"{_duration(self.core_seconds)} on one core, or "
            f"{_duration(self.core_seconds / self.workers)} on {self.workers}, and "
            f"{self.disk_bytes / 1e6:,.1f} MB of disk for the rows."
        )


def forecast(backlog: Backlog, workers: int) -> Forecast:
    """Fit some of the replicates that are left, spread from the smallest to the largest."""
    cells, numbers = np.nonzero(backlog.missing)
    effort = np.array([(cell.sites * cell.visits, cell.species) for cell in backlog.cells])[cells]
    by_size = np.lexsort(effort.T)
    # Equal slices, visited in steps of the golden ratio: evenly, wherever the clock stops them.
    count = min(MOST_SURVEYS, len(cells))
    slices = ((0.5 + 0.618034 * np.arange(count)) % 1).argsort().argsort()
    chosen = by_size[((slices + 0.5) / count * len(cells)).astype(int)].tolist()
    if chosen:
        prepare_worker(backlog.fitting.sampler.engine, backlog.fitting.programs())
    seconds, rows = 0.0, []
    with threadpool_limits(1):
        for index in chosen:
            started = time.perf_counter()
            tables = run_job(
                Job(backlog.cells[cells[index]], [int(numbers[index]) + 1], backlog.fitting)
            )
            seconds += time.perf_counter() - started
            rows.append(to_arrow(tables))
            if seconds > MOST_SECONDS:
                break
    size = 0
    for name in {name for tables in rows for name in tables}:
        table = pa.concat_tables(each[name] for each in rows if name in each).combine_chunks()
        # Less a file's fixed overhead, which would swamp so few rows.
        size += _bytes(table) - _bytes(table.slice(0, 1))
    scale, models = len(cells) / max(len(rows), 1), len(backlog.fitting.models)
    return Forecast(
        cells=len(backlog.cells),
        surveys=backlog.missing.size,
        fits=backlog.missing.size * models,
        fits_left=len(cells) * models,
        surveys_timed=len(rows),
        core_seconds=seconds * scale,
        disk_bytes=round(size * scale),
        workers=workers,
    )


def _bytes(table: pa.Table) -> int:
    file = io.BytesIO()
    write_parquet(table, file)
    return file.tell()


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2g} seconds" if seconds < 10 else f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
