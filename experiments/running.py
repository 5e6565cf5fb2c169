"""What the experiments' scripts share: a command line, workers and a printed table."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd
import typer

from occstan.errors import OccstanError
from occstan.progress import progress_bar
from occstan.readers.read import read_survey
from occstan.study.replicate import Replicate
from occstan.study.workers import open_workers
from occstan.survey.survey import Survey

T = TypeVar("T")


def run_command(main: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(main)
    try:
        app()
    except OccstanError as error:
        sys.exit(f"Error: {error}")


def run_in_parallel(jobs: Sequence[Callable[[], T]], count: int | None, label: str) -> list[T]:
    """Each job's result, in order, from processes that have one thread each."""
    results = []
    if jobs:
        with open_workers(count) as workers, progress_bar(label, len(jobs)) as advance:
            for future in [workers.submit(job) for job in jobs]:
                results.append(future.result())
                advance(1)
    return results


def as_survey(replicate: Replicate) -> Survey:
    """A study's simulated survey as a user would bring it, with the column `treated`."""
    treatment = replicate.data.occupancy.matrix[:, 1]
    sites = pd.DataFrame({"site": range(len(treatment)), "treated": (treatment > 0).astype(int)})
    detections = replicate.data.detections.reshape(replicate.model.species, len(sites), -1)
    return read_survey(detections, sites=sites)


def show(table: pd.DataFrame) -> None:
    def figure(value: Any) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    print(table.to_string(index=False, float_format=figure, na_rep=""))
