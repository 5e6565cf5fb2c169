"""Keeping workers supplied with jobs, and showing how far they have got."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from occstan.errors import OccstanError
from occstan.study.jobs import Job, Tables, run_job
from occstan.study.workers import Workers

MOST_DEATHS = 3
LOG_SECONDS = 60


def run_jobs(
    jobs: Iterable[Job], workers: Workers, idle: Callable[[], None] = lambda: None
) -> Iterator[tuple[Job, Tables]]:
    """Give each job with its rows as it ends. Jobs are taken only as they are needed.

    Args:
        idle: called about once a second while no job ends.
    """
    waiting, again = iter(jobs), deque[Job]()
    running: dict[Future[Tables], Job] = {}
    deaths = 0
    while True:
        try:
            # Two for each worker, so that none waits on the coordinator.
            for _ in range(2 * workers.count - len(running)):
                if not again and (job := next(waiting, None)):
                    again.append(job)
                if not again:
                    break
                running[workers.submit(run_job, again[0])] = again[0]
                again.popleft()
            if not running:
                return
            done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            for future in done:
                tables, deaths = future.result(), 0
                yield running.pop(future), tables
            if not done:
                idle()
        except Exception as error:
            if not workers.recover(error):
                raise
            deaths += 1
            if deaths > MOST_DEATHS:
                raise OccstanError(
                    "Workers keep dying, most likely for want of memory. Use fewer of them."
                ) from error
            # The other jobs are finished, or still safe with a cluster's other workers.
            lost = [f for f in running if f.done() and (f.cancelled() or f.exception())]
            again.extend(map(running.pop, lost))


@contextmanager
def progress_bar(
    label: str, total: int, done: int = 0, show: bool = True
) -> Iterator[Callable[..., None]]:
    """Give `advance(count, more=0)`, which counts finished work and adds `more` to the total.

    A log file gets a line a minute, not a bar.
    """
    console = Console(stderr=True, quiet=not show, markup=False, highlight=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    started = logged = time.monotonic()
    new = 0

    def advance(count: int, more: int = 0) -> None:
        nonlocal logged, new, total
        new, total = new + count, total + more
        bar.update(task, advance=count, total=total)
        if count and not console.is_terminal and (now := time.monotonic()) - logged > LOG_SECONDS:
            left = timedelta(seconds=round((now - started) / new * (total - done - new)))
            console.print(f"{label}: {done + new:,} of {total:,}, {left} left")
            logged = now

    with Progress(
        *columns, console=console, refresh_per_second=1, speed_estimate_period=900
    ) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield advance
