"""Keeping workers supplied with jobs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from occstan.errors import OccstanError
from occstan.study.jobs import Job, Tables, run_job
from occstan.study.workers import Workers

MOST_DEATHS = 3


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
