"""Workers that run jobs: processes on this machine, or those of a Dask cluster."""

import atexit
import gc
import importlib
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import loky
import psutil

from occstan.errors import InputError
from occstan.inference.toolchain.process import kill_family, no_room
from occstan.spelling import option

# Each worker has one core, so the linear algebra must not start threads of its own.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
MAX_WORKERS = 1024
# At Python's own threshold, looking for garbage takes a sixth of the time of drawing figures.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many jobs can run at once, just now."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]: ...

    def recover(self, error: BaseException) -> bool:
        """Whether `error` means that a worker died, so that its job should be sent again."""


@contextmanager
def open_workers(
    count: int | None = None, scheduler: str | None = None, name: str | None = None
) -> Iterator[Workers]:
    """Start `count` processes (by default one for each core), or connect to a Dask scheduler.

    Args:
        name: marks the temporary files of local workers. What an earlier run under this name
            left when it was killed is removed, so no two runs may use one name at once.
    """
    check_workers(count, scheduler)
    if scheduler is not None:
        from occstan.study.cluster import connect

        with connect(scheduler) as cluster:
            yield cluster
        return
    prefix = f"occstan-workers-{name or ''}-"
    try:
        for stale in Path(tempfile.gettempdir()).glob(f"{prefix}*") if name else ():
            shutil.rmtree(stale, ignore_errors=True)
        scratch = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
    except OSError as error:
        raise no_room(error) from error
    pool = LocalWorkers(count or loky.cpu_count(), scratch)
    try:
        yield pool
    finally:
        pool.stop()


def preload(workers: Workers, module: str) -> None:
    """Have them start and import this now, and do not wait."""
    for _ in range(workers.count):
        workers.submit(_import, module)


def _import(module: str) -> None:
    importlib.import_module(module)  # A module could not be sent back.


def check_workers(count: int | None, scheduler: str | None) -> None:
    if count is not None and scheduler is not None:
        both = f"{option('workers')} or {option('scheduler')}, not both"
        raise InputError(f"Give {both}: a cluster has its own workers.")
    if count is not None and not 1 <= count <= MAX_WORKERS:
        raise InputError(f"The number of workers must be from 1 to {MAX_WORKERS}, not {count}.")


class LocalWorkers:
    """A pool whose processes keep all their temporary files under `scratch`."""

    def __init__(self, count: int, scratch: Path) -> None:
        self.count = count
        self.scratch = scratch
        self.pool: loky.ProcessPoolExecutor | None = None

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        if self.pool is not None:
            return self.pool.submit(function, *arguments)
        with _deaf_to_interrupts():
            self.scratch.mkdir(mode=0o700, exist_ok=True)
            # Unlike the standard pool, loky's does not run the user's script again in each worker.
            self.pool = loky.ProcessPoolExecutor(
                self.count,
                initializer=_start_worker,
                initargs=(os.getpid(), self.scratch),
                env=ONE_THREAD | {"TMPDIR": str(self.scratch)},
            )
            return self.pool.submit(function, *arguments)

    def recover(self, error: BaseException) -> bool:
        if not isinstance(error, loky.BrokenProcessPool):
            return False
        self.stop()
        return True

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
            self.pool = None
        # loky has ended the living workers' samplers. A dead worker's are still in its group.
        for group in self.scratch.glob("*.group"):
            with suppress(OSError):
                os.killpg(int(group.stem), signal.SIGKILL)
        shutil.rmtree(self.scratch, ignore_errors=True)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Processes started within ignore Ctrl-C from birth, so none dies with a traceback."""
    # None is the handler of a program that embeds Python, such as R. It could not be put back.
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _start_worker(coordinator: int, scratch: Path) -> None:
    # Ctrl-C is for the coordinator. Samplers inherit this, so it is never taken for a failed fit.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # Python would pass over a TMPDIR that is full, for a folder that nobody clears.
    tempfile.tempdir = str(scratch)
    if sys.platform != "win32":  # which has no process groups
        os.setpgid(0, 0)
        group = scratch / f"{os.getpid()}.group"
        group.touch()
        # loky may retire a worker, whose number is then free for somebody else's process.
        atexit.register(group.unlink, missing_ok=True)
    threading.Thread(target=_end_with, args=(coordinator, scratch), daemon=True).start()


def _end_with(coordinator: int, scratch: Path) -> None:
    """If the coordinator is killed outright, clear up after it and end this worker."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(coordinator)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    try:
        # Moved first, so that the job still running in this worker can start no new fit there.
        ending = scratch.with_name(f"{scratch.name}-ending")
        with suppress(OSError):
            scratch.rename(ending)
        for child in psutil.Process().children():
            kill_family(child.pid)
        shutil.rmtree(ending, ignore_errors=True)
    finally:
        os._exit(1)
