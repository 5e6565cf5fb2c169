"""What calamine does not read of an OpenDocument workbook: merged cells and failed formulas."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
# A workbook with neither is spared the slow pass.
SIGNS = re.compile(rb'rows-spanned="(?!1")|>#|>Err:')


def complete(path: Path, grids: dict[str, np.ndarray]) -> None:
    """Write errors into the cells that calamine leaves blank, and fill merged cells down."""
    with zipfile.ZipFile(path) as archive:
        if not SIGNS.search(archive.read("content.xml")):
            return
        for sheet, rows, columns, cell in _cells(archive):
            if sheet not in grids:
                continue
            grid, text = grids[sheet], cell.findtext(PARAGRAPH, "")
            if cell.get(f"{TABLE}formula") and text.startswith(("#", "Err:")):
                if rows.stop > len(grid) or columns.stop > grid.shape[1]:
                    raise ValueError(f"row {rows.stop} of {sheet!r} shows the error {text}")
                grid[rows, columns] = text
            height = _count(cell, "rows-spanned")
            if height > 1 and _count(cell, "columns-spanned") == 1 and rows.start < len(grid):
                grid[rows.start : rows.start + height, columns] = grid[rows.start, columns]


def _cells(archive: zipfile.ZipFile) -> Iterator[tuple[str, slice, slice, ElementTree.Element]]:
    """Each cell with its sheet and place. Runs of equal rows or cells are stored once."""
    sheet, top = "", 0
    with archive.open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if (event, element.tag) == ("start", f"{TABLE}table"):
                sheet, top = element.get(f"{TABLE}name", ""), 0
            elif (event, element.tag) == ("end", f"{TABLE}table-row"):
                rows, left = slice(top, top + _count(element, "rows-repeated")), 0
                for cell in element:
                    columns = slice(left, left + _count(cell, "columns-repeated"))
                    yield sheet, rows, columns, cell
                    left = columns.stop
                top = rows.stop
                element.clear()


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{TABLE}number-{what}", 1))
