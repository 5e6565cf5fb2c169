"""Running other programs, so that none outlives the call."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

from occstan.errors import SamplingError

Command = Sequence[str | Path]
LOG_TAIL = 2000


class ProgramError(SamplingError):
    """A program failed. The message ends with the last of its output."""


def run_all(
    commands: Sequence[Command],
    folder: Path,
    *,
    cores: int = 1,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> list[str]:
    """Run the commands in `folder`, `cores` at a time, and return what each printed."""
    deadline = None if timeout is None else time.monotonic() + timeout
    started: list[subprocess.Popen[bytes]] = []
    lock = Lock()
    stopped = False

    def run(command: Command) -> str:
        name = Path(command[0]).name
        try:
            with lock:
                if stopped:
                    return ""
                process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
                started.append(process)
            left = None if deadline is None else deadline - time.monotonic()
            output = process.communicate(timeout=left)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            raise ProgramError(f"{name} timed out after {timeout:g} seconds.") from None
        except OSError as error:
            raise ProgramError(f"Cannot start {command[0]}: {error.strerror}.") from error
        if process.returncode:
            raise ProgramError(
                f"{name} failed with code {process.returncode}:\n{output[-LOG_TAIL:].strip()}"
            )
        return output

    # Threads start on demand, so a single command, as in a study, runs without any.
    pool = ThreadPoolExecutor(cores)
    try:
        return list((pool.map if min(cores, len(commands)) > 1 else map)(run, commands))
    finally:
        with lock:
            stopped = True
        for process in started:
            process.kill()
        pool.shutdown()
        for process in started:
            with process:  # closes its pipe and waits for it
                pass
