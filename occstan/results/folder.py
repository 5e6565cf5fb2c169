"""A result's folder: written whole or not at all, and never over anybody else's file.

`occstan.json` lists each file of the result with its checksum. Only a file that still matches
that list is ever replaced or removed.
"""

import hashlib
import json
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from occstan.errors import InputError, OccstanError
from occstan.files import atomic

RECORD = "occstan.json"
FORMAT = 1
# These replace one another in a folder. Any other result replaces only its own kind.
FITS = {"fit", "mle", "comparison"}


def read_record(folder: Path) -> dict[str, Any]:
    """The contents of a folder's `occstan.json`."""
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        newer, _ = record["format"] > FORMAT, record["kind"]
    except OSError as error:
        raise InputError(
            f"{folder} is not a saved result: cannot read {path} ({error.strerror}). "
            "Give the folder that was named with --out."
        ) from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path} is damaged, or was not written by occstan. Use another folder."
        ) from error
    if newer:
        raise InputError(
            f"{folder} was saved in format {record['format']}, and this occstan reads up to "
            f"format {FORMAT}. Upgrade occstan."
        )
    return record


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder(folder: Path, names: Collection[str], kind: str | None = None) -> list[str]:
    """Refuse a folder in which files of these names cannot safely be written.

    Returns the files of the earlier result there, which the new one will replace.
    """
    try:
        tempfile.TemporaryFile(dir=next(filter(_taken, (folder, *folder.parents)))).close()
        earlier = _earlier_files(folder, kind)
        in_the_way = [name for name in names if name not in earlier and _taken(folder / name)]
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Choose a folder that you can write to."
        ) from error
    if in_the_way:
        raise InputError(
            f"{folder} holds {', '.join(in_the_way)}, which occstan did not write or which "
            "changed since. Nothing was overwritten: move that away, or choose another folder."
        )
    return earlier


@contextmanager
def writing(folder: Path, names: Collection[str], record: dict[str, Any]) -> Iterator[Path]:
    """Give an empty folder to write files of these names in. On success they move to `folder`."""
    check_folder(folder, names, record["kind"])
    try:
        with ExitStack() as undo:
            for parent in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
                parent.mkdir(exist_ok=True)
                undo.callback(parent.rmdir)
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
                new, old = Path(temporary, "new"), Path(temporary, "old")
                new.mkdir()
                old.mkdir()
                yield new
                files = {path.name: checksum(path) for path in sorted(new.iterdir())}
                with atomic(new / RECORD) as partial:
                    contents = {**record, "format": FORMAT, "files": files}
                    partial.write_text(json.dumps(contents, indent=1), encoding="utf-8")
                # Checked again, since the folder may have changed in the meantime.
                _move(
                    [(folder / name, old / name) for name in check_folder(folder, files)]
                    + [(new / name, folder / name) for name in (RECORD, *files)]
                )
            undo.pop_all()
    except OSError as error:
        raise OccstanError(
            f"Cannot write in {folder}: {error.strerror or error}. Check its free space, and "
            "close any program that has its files open."
        ) from error


def _earlier_files(folder: Path, kind: str | None) -> list[str]:
    if not _taken(folder / RECORD):
        return []
    record = read_record(folder)
    listed = record.get("files")
    alike = kind in (None, record["kind"]) or {kind, str(record["kind"])} <= FITS
    if not (alike and isinstance(listed, dict)):
        raise InputError(
            f"{folder} holds a {record['kind']}, which would be lost. Choose another folder."
        )
    paths = [path for path in folder.iterdir() if path.name in listed and path.is_file()]
    return [*(path.name for path in paths if checksum(path) == listed[path.name]), RECORD]


def _taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _move(moves: list[tuple[Path, Path]]) -> None:
    """Make all the moves or, on any failure or interruption, none."""
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
