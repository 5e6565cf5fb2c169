"""Running a study into a folder, from wherever an earlier run stopped."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import loky

from occstan.progress import progress_bar
from occstan.results.folder import locked
from occstan.study.backlog import Backlog
from occstan.study.dispatch import run_jobs
from occstan.study.folder import add_run, check_study_folder
from occstan.study.forecast import Forecast, forecast
from occstan.study.jobs import prepare_worker
from occstan.study.results import StudyResults
from occstan.study.settings import read_study
from occstan.study.store import PART_ROWS, Writer
from occstan.study.workers import check_workers, open_workers

MOST_PARTS = 300


def run_study(
    file: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    replicates: int | None = None,
    species: list[int] | None = None,
    report: bool = True,
    progress: bool = True,
) -> StudyResults:
    """Simulate and fit whatever the folder still lacks of a study.

    Args:
        file: a TOML study file, or the same as a dictionary.
        out: the folder. It may hold an earlier run with the same settings.
        workers: processes on this machine; by default one for each core.
        scheduler: the address of a Dask scheduler, whose workers then do the fitting.
        replicates: use this number in place of the file's.
        species: use these community sizes in place of the file's.
        report: end by writing the summary, the figures and the report.
        progress: show a progress bar.
    """
    study, text = read_study(file, replicates=replicates, species=species)
    folder, fitting = Path(out).expanduser(), study.fitting
    check_workers(workers, scheduler)
    check_study_folder(folder, study, report)
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:12]
    with locked(folder), open_workers(workers, scheduler, name) as pool:
        backlog = Backlog(study, folder)
        total, needs = backlog.missing.size, (fitting.sampler.engine, fitting.programs())
        versions: dict[str, str] = {}
        if backlog.surveys_left and scheduler is None:
            versions = prepare_worker(*needs)
        elif backlog.surveys_left:
            versions = pool.submit(prepare_worker, *needs).result()
        add_run(folder, study, text, versions)
        writer = Writer(folder, max(PART_ROWS, study.rows // MOST_PARTS))
        try:
            with progress_bar("Surveys", total, total - backlog.surveys_left, progress) as advance:
                for job, tables in run_jobs(backlog.jobs(pool.count), pool, writer.save_if_due):
                    writer.add(tables)
                    advance(len(job.replicates))
        finally:
            writer.save()
    results = StudyResults.open(folder)
    if report:
        results.summarise()
    return results


def forecast_study(
    file: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    replicates: int | None = None,
    species: list[int] | None = None,
) -> Forecast:
    """Count the fits that `run_study` would make, and time a few. Nothing is written."""
    study, _ = read_study(file, replicates=replicates, species=species)
    check_workers(workers, None)
    folder = None if out is None else Path(out).expanduser()
    if folder is not None:
        check_study_folder(folder, study)
    return forecast(Backlog(study, folder), workers or loky.cpu_count())
