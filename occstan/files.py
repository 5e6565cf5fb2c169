"""Writing files whole or not at all, with users' text kept as text."""

import codecs
import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from occstan.errors import OccstanError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_START = r"^(?=[=+\-@\t\r])"
DIGITS = 9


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
    """Write a table for people, quoting with ' any text that a spreadsheet would run.

    A name that ends in .gz is compressed, with no date inside, so equal tables give equal files.
    """
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    names = frame.columns.astype("str").str.replace(FORMULA_START, "'", regex=True)
    header = pd.DataFrame(columns=names).to_csv(index=False, lineterminator="\n")
    columns = [_csv_column(column) for _, column in frame.items()]
    texts = [column.dictionary for column in columns if pa.types.is_dictionary(column.type)]
    letters = "".join(text for distinct in texts for text in distinct.drop_null().to_pylist())
    # Arrow writes several times faster than pandas, but quotes either all text or none.
    quoting = "none" if set(letters).isdisjoint(',"\r\n') else "needed"
    with (
        atomic(path) as partial,
        partial.open("wb") as raw,
        gzip.GzipFile("", fileobj=raw, mode="wb", mtime=0) if path.suffix == ".gz" else raw as file,
    ):
        if not (header + letters).isascii():
            file.write(codecs.BOM_UTF8)  # Without it Excel garbles such letters.
        file.write(header.encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(pa.table(columns, names=list(names)), file, options)


def _csv_column(column: "pd.Series") -> "pa.Array":
    """Numbers rounded to `DIGITS`, and anything else as its distinct texts."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    if pd.api.types.is_integer_dtype(column):
        return pa.array(column)
    if pd.api.types.is_float_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        with np.errstate(all="ignore"):
            decimals = np.maximum(DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0)
            rounded = np.round(values * 10**decimals) / 10**decimals
        # Powers of ten are exact up to 22.
        return pa.array(np.where(decimals <= 22, rounded, values), from_pandas=True)
    codes, distinct = pd.factorize(column.astype("str") if column.dtype == object else column)
    text = pd.Series(distinct).astype("str")
    is_number = pd.to_numeric(text, errors="coerce").notna()
    text = text.where(is_number, text.str.replace(FORMULA_START, "'", regex=True))
    return pa.DictionaryArray.from_arrays(
        pa.array(codes, mask=codes < 0), pa.array(text.tolist(), pa.string())
    )
