"""The user's cache, where each entry is made once, whoever asks and however often."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from rich.console import Console

from occstan.errors import SetupError


def cache_folder() -> Path:
    return Path(os.environ.get("OCCSTAN_CACHE") or user_cache_path("occstan")).absolute()


def announce(message: str) -> None:
    Console(stderr=True).print(message, markup=False, highlight=False, soft_wrap=True)


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """The folder called `name`, which `make` fills unless an earlier call finished doing so."""
    folder = cache_folder() / name
    finished = folder / ".finished"
    try:
        # Checked before locking, so that a full cache may be read-only.
        if finished.exists():
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_name(f"{folder.name}.lock"))
        try:
            lock.acquire(timeout=1)
        except Timeout:
            announce(f"Waiting for {folder}, which is being prepared")
            lock.acquire()
        try:
            if not finished.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what an interrupted attempt left
                folder.mkdir(exist_ok=True)
                make(folder)
                finished.touch()
        finally:
            lock.release()
    except OSError as error:
        raise SetupError(
            f"Cannot prepare {folder}: {error.strerror or error}. "
            "Free some space, or set OCCSTAN_CACHE to a folder that you can write to."
        ) from error
    return folder
