"""Files as grids of cells: delimited text, workbooks and Parquet."""

import csv
import gzip
import io
import re
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from occstan.errors import InputError
from occstan.readers import ods
from occstan.readers.cells import check_table_size
from occstan.spelling import option
from occstan.survey.names import fold, listing

# On disk, or in a zip file.
File = Path | zipfile.Path

MAX_FILE_BYTES = 250_000_000
# The separator and the column names are looked for in this many rows.
TOP_ROWS = 50
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def check_file(path: File, *, any_size: bool = False) -> None:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the name and the folder.")
    if not any_size:
        _check_bytes(
            path,
            path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).file_size,
        )


def _check_bytes(path: File, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} holds too much: the limit is {MAX_FILE_BYTES / 1e6:,.0f} MB, unzipped. "
            "Keep one season, or save it as Parquet."
        )


def read_delimited(path: File, encoding: str | None) -> tuple[pd.DataFrame, str, list[int]]:
    """Every line's cells, the separator, and the number of fields in each of the top lines."""
    with path.open("rb") as file:
        text = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        data = text.read(MAX_FILE_BYTES + 1)
    _check_bytes(path, len(data))
    try:
        data = io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8-sig").read().encode()
    except LookupError as error:
        raise InputError(
            f"{option('encoding', encoding)} is not known. Try cp1252 or utf-16."
        ) from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as 'CSV UTF-8' or xlsx, or name "
            f"its encoding: {option('encoding', 'cp1252')} (Western Windows) or "
            f"{option('encoding', 'utf-16')}."
        ) from error
    lines = [line.decode() for line in islice(io.BytesIO(data), TOP_ROWS)]
    widths = {
        mark: [len(row) for row in csv.reader(lines, delimiter=mark, skipinitialspace=True)]
        for mark in "\t;,"
    }
    separator = max(widths, key=lambda mark: _regularity(widths[mark]))
    width = max([1, *widths[separator]])
    check_table_size(str(path), data.count(b"\n"), width)
    try:
        grid = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            names=range(width),
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,  # joining the categories of many chunks is slow in wide tables
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise too_many_fields(path, int(line[1])) from error
        raise InputError(f"{path} has a quotation mark that is never closed: {error}") from error
    return grid, separator, widths[separator]


def _regularity(widths: list[int]) -> int:
    """The most lines that split alike. If none do, the first separator, the tab, is harmless."""
    most = max(Counter(width for width in widths if width > 1).values(), default=0)
    return 0 if most == 1 and widths[0] == 1 else most


def too_many_fields(path: File, row: int) -> InputError:
    return InputError(
        f"{path}, row {row} has more cells than there are column names. "
        "Name every column, and put quotes around any text that holds the separator."
    )


def read_sheets(path: Path, sheet: str | None, usual: str) -> dict[str, pd.DataFrame]:
    """The sheet asked for, or else the one called `usual`, or else all that are in use."""
    is_ods = False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(member.file_size for member in archive.infolist()))
            is_ods = "content.xml" in archive.namelist()
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = [name for name in book.sheet_names if fold(name) == fold(sheet or usual)]
        if sheet and not names:
            raise InputError(f"{path} has no sheet {sheet!r}, only {listing(book.sheet_names)}.")
        grids = {name: _grid(path, book, name, is_ods) for name in names or book.sheet_names}
    if is_ods:
        ods.complete(path, grids)
    return {name: pd.DataFrame(grid, dtype=object) for name, grid in grids.items() if grid.size}


def _grid(path: Path, book: CalamineWorkbook, name: str, is_ods: bool) -> np.ndarray:
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    check_table_size(str(path), sheet.total_height + 1, sheet.total_width + 1)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = np.array(cells or [[]], dtype=object)
    # A site or date merged down over several rows belongs to each of them.
    for (top, left), (bottom, right) in [] if is_ods else sheet.merged_cell_ranges:
        if left == right and top < len(grid) and left < grid.shape[1]:
            grid[top : bottom + 1, left] = grid[top, left]
    return grid


def read_parquet(path: File) -> pd.DataFrame:
    import pyarrow.parquet

    with path.open("rb") as data, pyarrow.parquet.ParquetFile(data) as file:
        check_table_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
        described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
    # Parquet itself keeps only the categoricals whose levels are text.
    factors = [each["name"] for each in described if each["pandas_type"] == "categorical"]
    return frame.astype({name: "category" for name in factors if name in frame})
