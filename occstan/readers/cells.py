"""A table of text cells that remembers where each came from, so that errors can name it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from occstan.errors import InputError
from occstan.survey.names import fold, listing

Mask = NDArray[np.bool_]
Codes = NDArray[np.integer]

MAX_TABLE_CELLS = 30_000_000
MAX_COLUMNS = 10_000
# Columns that the reader adds start with a space, which no heading can.
SEASON = " season"
# "rejected" by a condition, "unscored" for having no value to judge, or "unsorted" pictures.
STANDING = " standing"


@dataclass(frozen=True)
class Locale:
    """How the user's files are written, where they cannot show it themselves."""

    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text, NA where empty.

    Attributes:
        name: what messages call the table, usually its path.
        cells: categorical columns, so that each distinct text is parsed once. The index holds
            the row numbers that a spreadsheet shows.
        origins: for columns that were renamed or stacked, each cell's heading in the file.
        point_is_decimal: false for files with semicolons, where 1.234 may be a thousand and more.
        by_site: columns known to describe sites, whichever table holds them.
        by_visit: columns known to describe visits, even if they never vary within a site.
        kinds: the kind of each column that came with a type, which its text cannot overrule.
    """

    name: str
    cells: pd.DataFrame
    locale: Locale = Locale()
    origins: dict[str, pd.Categorical] = field(default_factory=dict)
    point_is_decimal: bool = True
    by_site: frozenset[str] = frozenset()
    by_visit: frozenset[str] = frozenset()
    kinds: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    def __bool__(self) -> bool:
        return True  # `if table` asks whether one was given, even if a season has emptied it

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    @property
    def columns(self) -> list[str]:
        """Without those that the reader adds for itself."""
        return [name for name in self.cells.columns if not name.startswith(" ")]

    @property
    def keys(self) -> list[str]:
        """Those that it has of the columns that identify a visit."""
        return [key for key in ("site", SEASON, "visit") if key in self]

    @property
    def frame(self) -> pd.DataFrame:
        """The cells as plain text columns."""
        return self.cells.astype("str")

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, as the table spells it."""
        spelt = {fold(column): column for column in self.columns}
        return next((spelt[fold(name)] for name in names if fold(name) in spelt), None)

    def need(self, name: str, advice: str = "") -> str:
        column = self.find(name)
        if column is None:
            raise InputError(
                f"{self.name} has no column {name!r}. "
                f"Its columns are {listing(self.columns, 12)}. {advice}".strip()
            )
        return column

    def distinct(self, column: str) -> tuple[pd.Series, Codes]:
        """The column's distinct texts, and each row's position among them (-1 if empty)."""
        if column not in self._known:
            self._known[column] = self._distinct(column)
        return self._known[column]

    @cached_property
    def _known(self) -> dict[str, tuple[pd.Series, Codes]]:
        return {}

    def _distinct(self, column: str) -> tuple[pd.Series, Codes]:
        values, codes = self.cells[column].cat, self.codes(column)
        used = np.zeros(len(values.categories) + 1, dtype=bool)
        used[codes] = True
        texts = pd.Series(values.categories[used[:-1]], dtype="str")
        if used[:-1].all():
            return texts, codes
        return texts, spread(np.cumsum(used[:-1], dtype=np.int32) - 1, codes, -1)

    def codes(self, column: str) -> Codes:
        """A number for each row that is the same where the text is, and -1 where empty."""
        return self.cells[column].array.codes

    def groups(self, *columns: str) -> Codes:
        """A number from 0 for each row that is the same where all these columns are."""
        group = np.zeros(len(self), dtype=np.int64)
        for column in columns:
            size = len(self.cells[column].cat.categories) + 1
            group = pd.factorize(group * size + self.codes(column))[0]
        return group

    def varies(self, column: str, *within: str) -> bool:
        """Whether rows that are alike in `within` have different values in the column."""
        codes = self.codes(column)
        group, codes = self.groups(*within)[codes >= 0], codes[codes >= 0]
        last = np.zeros(len(self), dtype=codes.dtype)
        last[group] = codes
        return bool((last[group] != codes).any())

    def text(self, row: int, column: str) -> str:
        cell = self.cells[column].iloc[row]
        return "" if pd.isna(cell) else str(cell)

    def row(self, row: int) -> str:
        return f"{self.name}, row {self.cells.index[row]}"

    def where(self, row: int, column: str) -> str:
        heading = self.origins[column][row] if column in self.origins else column
        return f"{self.row(row)}, column {column if pd.isna(heading) else heading!r}"

    def take(self, rows: Mask | Codes) -> Self:
        origins = {column: headings[rows] for column, headings in self.origins.items()}
        return replace(self, cells=self.cells.iloc[rows], origins=origins)

    def drop(self, columns: Iterable[str]) -> Self:
        return replace(self, cells=self.cells.drop(columns=list(columns)))

    def put(self, column: str, values: pd.Categorical, heading: str | None = None) -> Self:
        """The table with a column set, which messages call `heading`."""
        origins = self.origins | ({column: repeated(heading, len(self))} if heading else {})
        cells = self.cells.copy(deep=False)
        cells[column] = values
        return replace(self, cells=cells, origins=origins)

    def put_from(self, column: str, other: "Table", rows: Codes) -> Self:
        """The table with a column of `other`, as it is at `rows`, and empty at -1."""
        texts, codes = other.distinct(column)
        return self.put(column, categorical(texts, spread(codes, rows, -1)))

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))


@dataclass(frozen=True)
class Inputs:
    """What the user gave, with the key columns under their standard names."""

    detections: Table
    sites: Table | None = None
    visits: Table | None = None
    species: Table | None = None

    @property
    def of_sites(self) -> dict[str, Table]:
        """The tables that have a site column, by role, with the fullest list of visits first."""
        tables = {"visits": self.visits, "detections": self.detections, "sites": self.sites}
        return {role: table for role, table in tables.items() if table}

    @property
    def notes(self) -> list[str]:
        return [note for table in vars(self).values() if table for note in table.notes]

    def changed(self, tables: Mapping[str, Table]) -> Self:
        return replace(self, **tables)

    def noting(self, note: str) -> Self:
        return replace(self, detections=self.detections.noting(note))


def matches(table: Table, other: Table, *keys: str) -> Codes:
    """For each row of `table`, the first row of `other` with the same keys, or -1."""
    both = {key: union_categoricals([other.cells[key], table.cells[key]]) for key in keys}
    group = Table("", pd.DataFrame(both)).groups(*keys)
    rows = np.full(len(group), -1)
    rows[group[: len(other)][::-1]] = np.arange(len(other))[::-1]
    return rows[group[len(other) :]]


def spread(values: Any, codes: Codes, empty: Any) -> NDArray[Any]:
    """From a value for each distinct text to a value for each row."""
    values = np.asarray(values)
    return np.append(values, np.array([empty], dtype=values.dtype))[codes]


def categorical(texts: Any, codes: Codes) -> pd.Categorical:
    """A column from texts that may repeat or be NA, and each row's position among them."""
    merged, distinct = pd.factorize(pd.Series(texts, dtype="str"))
    return pd.Categorical.from_codes(spread(merged.astype(np.int32), codes, -1), distinct)


def repeated(text: str | None, rows: int) -> pd.Categorical:
    return categorical([text], np.zeros(rows, dtype=np.int8))


def first(marked: Mask) -> int:
    return int(np.argmax(marked))


def check_table_size(name: str, rows: int, columns: int = 1) -> None:
    if rows * columns > MAX_TABLE_CELLS or columns > MAX_COLUMNS:
        size = (
            f"{columns:,} columns" if columns > MAX_COLUMNS else f"about {rows * columns:,} cells"
        )
        raise InputError(
            f"{name} has {size}, and the limit is {MAX_TABLE_CELLS:,} "
            f"cells in {MAX_COLUMNS:,} columns. Keep one season, or only the columns you need."
        )
