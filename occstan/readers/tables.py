"""Any table that a user gives, as a `Table` of text: the one way in for files and frames."""

import csv
import datetime
import os
import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CellError

from occstan.errors import InputError
from occstan.readers import formats, rfiles
from occstan.readers.cells import Locale, Table, categorical, check_table_size, first
from occstan.readers.values import NO_VALUE
from occstan.spelling import option
from occstan.survey.names import fold, listing


class Frame(Protocol):
    """Another library's table, such as a polars frame."""

    def to_pandas(self) -> pd.DataFrame: ...


TableSource = str | os.PathLike[str] | pd.DataFrame | Frame

UNREADABLE_FILE = (
    OSError,
    EOFError,
    ValueError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
    ParseError,
    RuntimeError,  # a zip file with a password, or a method that Python lacks
    CalamineError,
)
TOTALS = ("total", "totals", "grand total", "sum")
# Control codes among them would act on a terminal, and break a figure's SVG.
INVISIBLE = "[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]"
# Spelt out, since pandas leaves its fast path for a pattern with \s.
SPACES = "[ \t-\r\x85\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"


def read_table(
    source: TableSource | zipfile.Path,
    role: str = "",
    *,
    keys: Collection[str] = (),
    locale: Locale | None = None,
) -> Table:
    """Read a CSV, a workbook's sheet (`book.xlsx#Sheet`), Parquet, R data or a frame.

    `role` names a DataFrame in messages and picks a sheet of that name. `keys` are column names
    to expect, which tell the row of names from any titles above it.
    """
    locale = locale or Locale()
    if isinstance(source, str | os.PathLike | zipfile.Path):
        try:
            table = _from_file(*file_and_part(source), role, keys, locale.encoding)
        except UNREADABLE_FILE as error:
            raise InputError(
                f"Cannot read {source}: {error}. Check that it opens, and that its ending "
                "(.csv, .xlsx, .parquet) says what it is."
            ) from error
    elif isinstance(source, pd.DataFrame) or hasattr(source, "to_pandas"):
        frame = source if isinstance(source, pd.DataFrame) else source.to_pandas()
        table = _from_frame(pd.DataFrame(frame), f"the {role} table" if role else "the table")
    else:
        raise InputError(f"Give a path or a DataFrame, not a {type(source).__name__}.")
    return _without_totals(replace(table, locale=locale))


def file_and_part(source: str | os.PathLike[str] | zipfile.Path) -> tuple[formats.File, str]:
    """A file, and the sheet or the R object that is named after a # in its name."""
    if isinstance(source, zipfile.Path):
        return source, ""
    book, _, part = os.fspath(source).rpartition("#")
    if not book.lower().endswith(formats.WORKBOOKS + rfiles.R_FILES):
        book, part = os.fspath(source), ""
    return Path(os.path.expanduser(book)), part  # noqa: PTH111 (Path's raises on Excel's ~$ files)


def _from_file(
    path: formats.File, part: str, role: str, keys: Collection[str], encoding: str | None
) -> Table:
    formats.check_file(path)
    name, suffix = str(path), path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _from_frame(formats.read_parquet(path), name)
    if suffix in formats.WORKBOOKS and isinstance(path, Path):
        return _from_workbook(path, formats.read_sheets(path, part, role), role, keys)
    if suffix in rfiles.R_FILES and isinstance(path, Path):
        return _from_frame(rfiles.as_frame(rfiles.read_object(path, part, role), name), name)
    if suffix == ".inp":
        raise InputError(
            f"{path} is MARK's input, which does not say which of its numbers count sites and "
            "which are covariates. Make it a CSV with a row for each site and the headings site, "
            f"ch and those of any covariates, and add {option('columns', {'detected': 'ch'})}."
        )

    grid, separator, widths = formats.read_delimited(path, encoding)
    grid = _as_text(grid)
    header = _header_row(name, grid, keys)
    width = widths[min(header, len(widths) - 1)]
    overflows = grid.iloc[header + 1 :, width:].notna().any(axis=1)
    if overflows.any():
        raise formats.too_many_fields(path, overflows.index[first(overflows.to_numpy())])
    return replace(_below_header(name, grid, header, role, keys), point_is_decimal=separator != ";")


def _from_workbook(
    path: Path, sheets: dict[str, pd.DataFrame], role: str, keys: Collection[str]
) -> Table:
    """Sheets of notes are passed over. Of several sheets of data, the user must pick one."""
    wanted = {fold(key) for key in keys}
    names = [
        name
        for name, grid in sheets.items()
        if any(fold(str(cell)) in wanted for cell in grid.head(formats.TOP_ROWS).to_numpy().flat)
    ] or list(sheets)
    if len(names) > 1:
        raise InputError(
            f"{path} has the sheets {listing(names, 12)}. "
            f"Say which to read after the file's name, as in '{path.name}#{names[0]}'."
        )
    name = "#".join([str(path), *names])
    grid = _as_text(sheets[names[0]] if names else pd.DataFrame())
    return _below_header(name, grid, _header_row(name, grid, keys), role, keys)


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    check_table_size(name, *frame.shape)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headings = _text_column(pd.Series(list(frame.columns), dtype=object))
    table = _named(name, _as_text(frame), list(headings))
    kinds = {heading: _kind(frame.iloc[:, i]) for i, heading in enumerate(headings)}
    return replace(table, kinds={heading: kind for heading, kind in kinds.items() if kind})


def _kind(column: pd.Series) -> str | None:
    """What a column's type settles. Text may still be dates, or numbers with a stray word."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "text"
    match pd.api.types.infer_dtype(column):
        case "boolean":
            return "boolean"
        case "integer" | "floating" | "mixed-integer-float":
            return "number"
        case "string":
            texts = pd.Series(column.dropna().unique(), dtype="str")
            return "text" if texts.str.fullmatch("[0-9]+").all() else None
    return None


def _as_text(grid: pd.DataFrame) -> pd.DataFrame:
    columns = {i: _text_column(grid.iloc[:, i]) for i in range(grid.shape[1])}
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(grid) + 1))


def _text_column(column: pd.Series) -> pd.Categorical:
    if column.dtype == object:  # before factorising, which takes True for 1 and fails on lists
        column = column.map(_text, na_action="ignore")
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    if values.dtype != "str":
        values = pd.Index([_text(value) for value in values.array], dtype="str")
    texts = pd.Series(values, dtype="str")
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFC")
    texts = texts.str.replace(INVISIBLE, "", regex=True).str.replace(SPACES, " ", regex=True)
    texts = texts.str.strip()
    return categorical(texts.mask(texts == ""), codes)


def _text(value: object) -> str:
    """A typed cell as a person would write it. Spreadsheets store the site 7 as 7.0."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return str(datetime.timedelta(seconds=round(value.total_seconds())))
    return value.value if isinstance(value, CellError) else str(value)


def _header_row(name: str, grid: pd.DataFrame, keys: Collection[str]) -> int:
    """The position of the row of column names, below any titles."""
    top = grid.head(formats.TOP_ROWS).to_numpy(dtype=object)
    rows = [[fold(cell) for cell in row if isinstance(cell, str)] for row in top]
    widest = max(map(len, rows), default=0)
    if not widest:
        raise InputError(f"{name} is empty. Check that it was saved or exported in full.")
    full = [i for i, row in enumerate(rows) if 2 * len(row) > widest]
    wanted = {fold(key) for key in keys}
    keyed = [i for i, row in enumerate(rows) if wanted.intersection(row)]
    return ([i for i in keyed if i in full] or keyed or full)[0]


def _below_header(
    name: str, grid: pd.DataFrame, header: int, role: str, keys: Collection[str]
) -> Table:
    headings = list(grid.iloc[header].to_numpy(dtype=object))
    texts = [fold(cell) for cell in headings if isinstance(cell, str)]
    keyed = set(texts) & {fold(key) for key in keys}
    if role != "detections" or keyed or not _are_detections(texts):
        return _named(name, grid.iloc[header + 1 :], headings)
    # A bare matrix, as PRESENCE has. A first column that names each row once holds the sites.
    body = grid.iloc[header:]
    leading = body.iloc[:, 0].dropna().astype("str")
    sites = leading.is_unique and not leading.str.lower().isin(["0", *NO_VALUE]).any()
    names = ["site"] * sites + [f"y.{i + 1}" for i in range(len(headings) - sites)]
    return _named(name, body, [*names]).noting(
        f"{name} has no column names, so each row was taken for a site and each column for a visit"
        + (", but for the first, which names the sites." if sites else ".")
    )


def _are_detections(texts: list[str]) -> bool:
    """Counts and gaps after any name, unlike headings that number the visits upwards."""
    marks = [text for text in texts[1:] if text in NO_VALUE or re.fullmatch("[0-9]{1,3}", text)]
    numbers = [int(text) for text in marks if text not in NO_VALUE]
    numbering = numbers == sorted(set(numbers) - {0}) and len(numbers) == len(marks)
    if numbers == [2] and texts[0] == "1":
        return False
    return bool(marks) and marks == texts[1:] and not (numbering and len(numbers) > 1)


def _named(name: str, body: pd.DataFrame, headings: list[object]) -> Table:
    filled = body.notna().to_numpy()
    if not filled.any():
        raise InputError(f"{name} has no rows below its column names.")
    names: dict[str, int] = {}
    seen: dict[str, int] = {}
    for i, heading in enumerate(headings):
        if not isinstance(heading, str):
            if filled[:, i].any():
                names[f"column {i + 1}"] = i
        elif seen.setdefault(fold(heading), i) == i:
            names[heading] = i
        else:
            raise InputError(
                f"{name} has two columns called {heading!r} (columns {seen[fold(heading)] + 1} "
                f"and {i + 1}). Rename or remove one."
            )
    cells = body.iloc[:, list(names.values())].set_axis(list(names), axis=1)
    table = Table(name, cells)
    used = np.flatnonzero(filled.any(axis=1))
    return table if len(used) == len(table) else table.take(used)


def is_unnamed(column: str) -> bool:
    """Whether the file gave this column no name, as with the row numbers of R and pandas."""
    return bool(re.fullmatch(r"column \d+|unnamed: \d+|\.\.\.\d+", fold(column)))


def _without_totals(table: Table) -> Table:
    """A last row of totals would otherwise be a site where everything was seen."""
    last = len(table) - 1
    column = table.columns[first(table.cells.iloc[last].notna().to_numpy())]
    label = table.text(last, column)
    if fold(label).rstrip(":") not in TOTALS or (table.cells[column] == label).sum() > 1:
        return table
    note = f"{table.row(last)} was taken for a row of totals and left out."
    return table.take(np.arange(last)).noting(note) if last else table
