"""R's own files, read as data: no R code is run."""

import bz2
import datetime
import gzip
import lzma
import warnings
import zoneinfo
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import check_table_size
from occstan.readers.formats import check_file
from occstan.survey.names import fold, listing

R_FILES = (".rds", ".rda", ".rdata")
# Lower than for other files, since the parser is slower.
MAX_R_BYTES = 100_000_000
OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}


def read_object(path: Path, name: str, usual: str) -> Any:
    """That of an .rds file. Of an .rda file, the one named, or called `usual`, or the only one."""
    check_file(path)
    try:
        data = _unzipped(path)
        found = _parse(path, data)
    except InputError:
        raise
    except Exception as error:  # the parser has no errors of its own
        raise InputError(
            f"Cannot read {path} as R data ({type(error).__name__}). Save a data frame or "
            "spOccupancy's data list alone with saveRDS(), or write a CSV."
        ) from error
    if not data.startswith(b"RD"):
        return found
    names = [key for key in found if fold(key) == fold(name or usual)]
    if not names and (name or len(found) != 1):
        raise InputError(
            f"{path} holds {listing(list(found), 12)}. Say which to read after the file's name, "
            f"as in '{path.name}#{next(iter(found), 'name')}'."
        )
    return found[(names or list(found))[0]]


def _unzipped(path: Path) -> bytes:
    """The parser would unzip it too, but to any size."""
    with path.open("rb") as file, OPENERS.get(file.read(2), open)(path, "rb") as unzipped:
        data = unzipped.read(MAX_R_BYTES + 1)
    if len(data) > MAX_R_BYTES or data[:2] in OPENERS:
        raise InputError(
            f"{path} holds too much: the limit for R files is {MAX_R_BYTES / 1e6:,.0f} MB, "
            "unzipped once. Save the survey alone with saveRDS(), or write it as Parquet."
        )
    return data


def _parse(path: Path, data: bytes) -> Any:
    from rdata import conversion, parser

    cells = 0

    def bounded(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """R stores 1:1e9 in a few bytes."""

        def checked(sequence: Any) -> Any:
            nonlocal cells
            cells += int(sequence.value[0])
            check_table_size(str(path), cells)
            return expand(sequence)

        return checked

    expanders = {
        kind: bounded(expand) if kind.startswith(b"compact") else expand
        for kind, expand in parser.DEFAULT_ALTREP_MAP.items()
    }
    classes = {**conversion.DEFAULT_CLASS_MAP, "factor": _factor, "ordered": _factor}
    classes |= {"Date": _dates, "POSIXct": _times, "hms": _clock}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of classes that add nothing to the data, as a tibble's
        parsed = parser.parse_data(data, altrep_constructor_dict=expanders)
        return conversion.convert(
            parsed, classes, default_encoding=parsed.extra.encoding or "utf-8"
        )


def plain_array(values: Any) -> np.ndarray:
    """Numbers with NaN for R's NA, whatever their type."""
    array: np.ndarray = np.ma.filled(
        np.ma.asarray(getattr(values, "values", values), dtype=float), np.nan
    )
    return np.where(np.isnan(array), np.nan, array)  # NumPy warns at R's own kind of NaN


def _factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Categorical:
    levels = np.array([*map(str, attributes["levels"]), None], dtype=object)
    return pd.Categorical(levels[np.nan_to_num(plain_array(codes)).astype(int).ravel("F") - 1])


def _dates(days: Any, _: object) -> np.ndarray:
    return np.datetime64("1970-01-01") + np.floor(plain_array(days)).astype("timedelta64[D]")


def _times(seconds: Any, attributes: Mapping[str, Any]) -> np.ndarray:
    """On the clock of their own time zone, or else of this computer's, as R shows them."""
    name = str(attributes.get("tzone", [""])[0])
    zone = zoneinfo.ZoneInfo(name) if name else None
    times = [
        None if np.isnan(each) else datetime.datetime.fromtimestamp(each, zone).replace(tzinfo=None)
        for each in plain_array(seconds)
    ]
    return np.array(times, dtype="datetime64[s]")


def _clock(seconds: Any, _: object) -> np.ndarray:
    return plain_array(seconds).astype("timedelta64[s]")


def as_frame(found: Any, name: str) -> pd.DataFrame:
    """A data frame or a matrix, with any row names as a first, unnamed column."""
    if getattr(found, "ndim", 0) == 2 and hasattr(found, "to_pandas"):
        found = found.to_pandas().rename_axis(index=None, columns=None)
    if not isinstance(found, pd.DataFrame):
        raise InputError(f"{name} holds no data frame. Save one with saveRDS(), or write a CSV.")
    frame = found.reset_index(drop=True)
    if not pd.api.types.is_numeric_dtype(found.index):
        frame.insert(0, "...1", found.index, allow_duplicates=True)
    return frame
