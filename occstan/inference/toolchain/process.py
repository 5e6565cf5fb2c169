"""Running other programs, so that none outlives the call."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import TypeVar

import psutil

from occstan.errors import OccstanError, SamplingError, SetupError

Command = Sequence[str | Path]
Item = TypeVar("Item")
Value = TypeVar("Value")
LOG_TAIL = 2000
POLL_SECONDS = 0.1
PROBE_BYTES = 1_000_000
KILLED = -9  # by SIGKILL, which Windows does not define
# On Windows, where a program would not inherit a worker's deafness to Ctrl-C, this gives it.
# `run_all` ends its programs itself.
DEAF_TO_INTERRUPTS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)

# Set when a `side_by_side` that this thread works for has failed or been interrupted.
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


class ProgramError(SamplingError):
    """A program failed. The message ends with the last of its output."""


def no_room(error: OSError) -> OccstanError:
    """Not a `SamplingError`, so that a study stops and does not keep it as a failed fit."""
    return OccstanError(
        f"Cannot write temporary files: {error}. Free some space there, or set TMPDIR to another "
        "folder, and run this again."
    )


@contextmanager
def workspace() -> Iterator[Path]:
    """A temporary folder for one run. An `OSError` within, or a full disk, raises `no_room`."""
    try:
        # Windows cannot remove a file that a virus scanner has open, which must not cost the fit.
        with TemporaryDirectory(prefix="occstan-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            try:
                yield folder
            except SamplingError:
                # A sampler does not say that it could not write, and the free space that a disk
                # reports ignores quotas and limits on files. So carry on where it stopped.
                files = [path for path in folder.rglob("*") if path.is_file()]
                largest = max(files, key=os.path.getsize, default=folder / "probe")
                with largest.open("ab") as file:
                    file.write(os.urandom(PROBE_BYTES))  # A disk may compress zeros.
                raise
    except OSError as error:
        raise no_room(error) from error


def side_by_side(work: Callable[[Item], Value], items: Sequence[Item], count: int) -> list[Value]:
    """Map in `count` threads. After a failure or Ctrl-C, the programs that they run are ended."""
    if min(count, len(items)) <= 1:
        return [work(item) for item in items]
    abandoned, pool = Event(), ThreadPoolExecutor(count)
    token = _abandoned.set((*_abandoned.get(), abandoned))
    try:
        futures = [pool.submit(copy_context().run, work, item) for item in items]
        for future in as_completed(futures):
            future.result()  # A failure does not wait for the items before it.
        return [future.result() for future in futures]
    finally:
        abandoned.set()
        _abandoned.reset(token)
        pool.shutdown(cancel_futures=True)


def run_all(
    commands: Sequence[Command],
    folder: Path,
    *,
    cores: int = 1,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    follow: Callable[[Iterable[bytes]], Iterable[bytes]] = iter,
) -> list[str]:
    """Run the commands in `folder`, `cores` at a time, and return what each printed.

    `follow` reads each one's lines as they come, and passes on those that are worth keeping.
    """
    started = time.monotonic()

    def finish(process: subprocess.Popen[bytes], name: str) -> str:
        lines: list[bytes] = []
        heard = follow(process.stdout or ())
        listener = Thread(target=copy_context().run, args=(lines.extend, heard), daemon=True)
        listener.start()
        while not any(event.is_set() for event in _abandoned.get()):
            left = POLL_SECONDS if timeout is None else started + timeout - time.monotonic()
            if left <= 0:
                raise ProgramError(f"{name} timed out after {timeout:g} seconds.")
            listener.join(min(left, POLL_SECONDS))
            if not listener.is_alive():
                process.wait()
                return b"".join(lines).decode(errors="replace")
        raise ProgramError(f"{name} was stopped.")

    def run(command: Command) -> str:
        name = Path(command[0]).name
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                creationflags=DEAF_TO_INTERRUPTS,
            )
        except OSError as error:
            # Not the fit's own failure, so a study stops and does not keep it as one.
            raise SetupError(
                f"Cannot start {command[0]}: {error.strerror}. Run `occstan setup`, then try again."
            ) from error
        with process:
            try:
                output = finish(process, name)
            finally:
                if process.poll() is None:
                    kill_family(process.pid)
        if process.returncode == KILLED:
            raise ProgramError(f"{name} was killed, most likely for want of memory.")
        if process.returncode:
            raise ProgramError(
                f"{name} failed with code {process.returncode}:\n{output[-LOG_TAIL:].strip()}"
            )
        return output

    return side_by_side(run, commands, cores)


def kill_family(pid: int) -> None:
    """End a process and its descendants: `make`, like JAGS on Windows, only launches the work."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        process.suspend()  # so that it starts no more
        try:
            for child in process.children():
                kill_family(child.pid)
        finally:
            process.kill()
