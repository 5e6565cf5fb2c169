"""Showing how far long work has got: a bar in a terminal, and lines in a notebook or a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from threading import Lock

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

# Work that is over sooner shows nothing.
QUIET_SECONDS = 3
# The time between lines doubles up to this.
LOG_SECONDS = 60


class Meter:
    """Counts the work that is done, from any thread."""

    def __init__(self, label: str, total: int, done: int, show: bool) -> None:
        # A bar in a notebook would need widgets, which many lack.
        self._console = Console(
            stderr=True, quiet=not show, markup=False, highlight=False, force_jupyter=False
        )
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self._bar = Progress(
            *columns, console=self._console, refresh_per_second=1, speed_estimate_period=900
        )
        self._task = self._bar.add_task(label, total=total, completed=done)
        self._label, self._total, self._before, self._new = label, total, done, 0
        self._started, self._due = time.monotonic(), float(QUIET_SECONDS)
        self._notes: list[str] = []
        self._lock = Lock()

    def __call__(self, count: int, more: int = 0) -> None:
        """Count finished work, and add `more` to the total."""
        with self._lock:
            self._new, self._total = self._new + count, self._total + more
            self._bar.update(self._task, advance=count, total=self._total)
            if (spent := time.monotonic() - self._started) < QUIET_SECONDS:
                return
            while self._notes:
                self._console.print(self._notes.pop(0), soft_wrap=True)
            if self._console.is_terminal:
                self._bar.start()
            elif count and spent > self._due:
                done = self._before + self._new
                left = timedelta(seconds=round(spent / self._new * (self._total - done)))
                self._console.print(f"{self._label}: {done:,} of {self._total:,}, {left} left")
                self._due = spent + min(spent, LOG_SECONDS)

    def go_on(self, more: int, why: str) -> None:
        self._notes.append(why)
        self(0, more)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


_watching: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def progress_bar(label: str, total: int, done: int = 0, show: bool = True) -> Iterator[Meter]:
    meter = Meter(label, total, done, show)
    try:
        yield meter
    finally:
        meter.close()


@contextmanager
def watching(label: str, total: int, show: bool) -> Iterator[None]:
    """A bar for `advance` and `go_on`, so that samplers need not be handed one in every call."""
    with progress_bar(label, total) as meter:
        token = _watching.set(meter if show else None)
        try:
            yield
        finally:
            _watching.reset(token)


def is_watched() -> bool:
    return _watching.get() is not None


def advance(count: int, more: int = 0) -> None:
    if meter := _watching.get():
        meter(count, more)


def go_on(more: int, why: str) -> None:
    """Say why there is more work than was planned."""
    if meter := _watching.get():
        meter.go_on(more, why)
