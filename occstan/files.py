"""Writing files whole or not at all, with users' text kept as text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from occstan.errors import OccstanError

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_START = r"^(?=[=+\-@\t\r])"


def shipped(name: str) -> Path:
    """A folder that a wheel holds inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary name to write to, which replaces `path` only on success."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OccstanError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the folder's permissions and free space."
        ) from error


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table for people, quoting with ' any text that a spreadsheet would run."""
    import pandas as pd

    safe = frame.copy()
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime"]):
        text = safe[name].astype("str")
        is_number = pd.to_numeric(text, errors="coerce").notna()
        safe[name] = text.where(is_number, text.str.replace(FORMULA_START, "'", regex=True))
    safe.columns = safe.columns.astype("str").str.replace(FORMULA_START, "'", regex=True)
    with atomic(path) as partial:
        safe.to_csv(partial, index=False, float_format="%.9g", lineterminator="\n")
