"""The one way to own and write a folder: whole or not at all, and never over anybody else's file.

`occstan.json` names the kind of result and lists each of its files with a checksum. Only a file
that still matches that list is ever replaced or removed.
"""

import hashlib
import json
import logging
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from occstan.errors import InputError, OccstanError
from occstan.files import atomic
from occstan.words import listed

RECORD = "occstan.json"
# The format in which each kind is written. Every earlier one must still open.
FORMATS = {
    "fit": 2,
    "mle": 2,
    "comparison": 2,
    "selection": 2,
    "design": 2,
    "study": 2,
    "samplers": 2,
    "stan": 1,
}
# These replace one another in a folder. Any other result replaces only its own kind.
FITS = {"fit", "mle", "comparison", "selection"}
UNFINISHED = ".partial-"
# A study of format 1 has no checksums to show what was edited, so its summary is kept here.
KEPT = "earlier-summary"
Record = dict[str, Any]

logger = logging.getLogger(__name__)


def read_record(folder: Path) -> Record:
    """The contents of a folder's `occstan.json`."""
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        latest = FORMATS.get(record["kind"], record["format"])
        newer = record["format"] > latest
    except OSError as error:
        raise InputError(
            f"{folder} is not a saved result: cannot read {path} ({error.strerror}). "
            "Give the folder in which the result was saved."
        ) from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path} is damaged, or was not written by occstan. Use another folder."
        ) from error
    if newer:
        raise InputError(
            f"{folder} was saved in format {record['format']}, and this occstan reads such a "
            f"result up to format {latest}. Upgrade occstan."
        )
    return record


def write_record(folder: Path, record: Record) -> None:
    """Replace the record alone, in the latest format of its kind."""
    with atomic(folder / RECORD) as partial:
        head = {"kind": record["kind"], "format": FORMATS[record["kind"]]}
        partial.write_text(json.dumps(head | record | head, indent=1), encoding="utf-8")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder(folder: Path, names: Collection[str], kind: str = "fit") -> None:
    """Refuse a folder in which a result cannot safely write files of these names."""
    with _permitted(folder):
        nearest = next(filter(_taken, (folder, *folder.parents)))
        if nearest.is_file():
            raise InputError(f"Cannot write in {folder}: {nearest} is a file. Name a folder.")
        with _staging(nearest):
            _earlier_files(folder, names, kind)


@contextmanager
def writing(folder: Path, names: Collection[str], record: Record) -> Iterator[Path]:
    """Give an empty folder to write files of these names in. On success they move to `folder`."""
    check_folder(folder, names, record["kind"])
    try:
        with ExitStack() as undo:
            _make(folder, undo)
            with _staging(folder) as staging:
                new = staging / "new"
                new.mkdir()
                yield new
                paths = sorted(filter(Path.is_file, new.rglob("*")))
                files = {path.relative_to(new).as_posix(): checksum(path) for path in paths}
                write_record(new, record | {"files": files})
                # Checked again, since the folder may have changed in the meantime.
                replaced, kept = _earlier_files(folder, {*names, *files}, record["kind"])
                away = {name: staging / "old" / name for name in replaced}
                _swap(folder, new, away | {name: folder / KEPT / name for name in kept}, files)
            undo.pop_all()
    except OSError as error:
        raise OccstanError(
            f"Cannot write in {folder}: {error.strerror or error}. Check its free space, and "
            "close any program that has its files open."
        ) from error
    if kept:
        logger.warning("The earlier summary is in %s, in case you edited it.", folder / KEPT)


@contextmanager
def locked(folder: Path, name: str = ".lock", *, wait: bool = False) -> Iterator[None]:
    """Hold one of the folder's locks. The system lets go of it if the process is killed."""
    with _permitted(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / name).acquire(timeout=-1 if wait else 0)
        except Timeout:
            raise InputError(
                f"Another run is adding to {folder}. Wait for it, or choose another folder."
            ) from None
    with lock:
        yield


def _earlier_files(folder: Path, names: Collection[str], kind: str) -> tuple[list[str], list[str]]:
    """The earlier result's files: those to replace, and those to keep. Any other is refused."""
    taken = [name for name in names if _taken(folder / name)]
    replaced, kept = [], []
    if _taken(folder / RECORD):
        record = read_record(folder)
        alike = kind == record["kind"] or {kind, record["kind"]} <= FITS
        if alike and isinstance(sums := record.get("files"), dict):
            own = {*taken, *(path.name for path in folder.iterdir())} & set(sums)
            files = sorted(name for name in own if (folder / name).is_file())
            replaced = [name for name in files if checksum(folder / name) == sums[name]]
        elif alike and kind == "study":
            kept = [name for name in taken if not _taken(folder / KEPT / name)]
        else:
            raise InputError(
                f"{folder} holds a {record['kind']}, which would be lost. Choose another folder."
            )
    subfolders = {Path(name).parent for name in names}
    taken += [path.as_posix() for path in subfolders if (folder / path).is_file()]
    if in_the_way := sorted(set(taken) - {*replaced, *kept}):
        raise InputError(
            f"{folder} holds {listed(in_the_way)}, which occstan did not write or which "
            "changed since. Nothing was overwritten: move that away, or choose another folder."
        )
    return replaced, kept


def _swap(folder: Path, new: Path, away: dict[str, Path], files: Collection[str]) -> None:
    """Make all the moves or, on any failure or interruption, none."""
    with ExitStack() as undo:

        def move(source: Path, target: Path) -> None:
            _make(target.parent, undo)
            source.replace(target)
            undo.callback(target.replace, source)

        for name, target in away.items():
            move(folder / name, target)
        if _taken(folder / RECORD):
            # In one step, since a study's rows must never be without their record.
            before = Path(shutil.copy(folder / RECORD, new.parent))
            (new / RECORD).replace(folder / RECORD)
            undo.callback(before.replace, folder / RECORD)
        else:
            move(new / RECORD, folder / RECORD)
        for name in files:
            move(new / name, folder / name)
        undo.pop_all()


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Not `tempfile`: on Windows its files stay private, and it retries a refusal for hours."""
    staging = folder / f"{UNFINISHED}{uuid.uuid4().hex[:8]}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _permitted(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Choose a folder that you can write to."
        ) from error


def _make(folder: Path, undo: ExitStack) -> None:
    for path in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        path.mkdir(exist_ok=True)
        undo.callback(path.rmdir)


def _taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()
