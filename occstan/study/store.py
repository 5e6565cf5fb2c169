"""A study's rows on disk: three Parquet tables, each a folder of numbered parts.

New rows join the last part, which is written again whole until it is full. A part's `fits` file
is replaced last, and says how many rows of the other two count, so a run that is killed at any
moment leaves whole replicates only. docs/studies.md describes the columns.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from occstan.errors import InputError, OccstanError
from occstan.files import atomic
from occstan.model.model import ModelName
from occstan.results.folder import RECORD, read_record
from occstan.study.jobs import Tables

PART_ROWS = 50_000
SAVE_SECONDS = 3.0

_TEXT = pa.dictionary(pa.int32(), pa.string())
_CELL = {
    **dict.fromkeys(["species", "sites", "visits"], pa.int32()),
    **dict.fromkeys(["effect_mean", "effect_sd"], pa.float64()),
    "community": _TEXT,
    "wrong_labels": pa.float64(),
}
CELL = list(_CELL)
_FIT = _CELL | {"replicate": pa.int32(), "model": _TEXT}
_ORDER = ["replicate", *reversed(CELL)]
_OUTCOME = {"status": _TEXT, "reason": _TEXT, "divergences": pa.int32()}
_ESTIMATE = dict.fromkeys(
    [
        *("truth", "mean", "sd", "lower", "median", "upper", "p_positive"),
        *("rhat", "ess_bulk", "ess_tail"),
    ],
    pa.float32(),
)
_TRUE = ["true_occupancy", "true_treatment", "true_detection", "occupancy_quantile"]
SCHEMAS = {
    "effects": pa.schema(
        _FIT
        | {"species_id": pa.int32(), "group": _TEXT, "label": _TEXT}
        | dict.fromkeys(_TRUE, pa.float32())
        | {"detections": pa.int32()}
        | _ESTIMATE
        | {"gelman_rubin": pa.float32()}
        | _OUTCOME
    ),
    "communities": pa.schema(
        _FIT | dict.fromkeys(["group", "process", "term", "parameter"], _TEXT) | _ESTIMATE
    ),
    "fits": pa.schema(
        _FIT
        | _OUTCOME
        | {"species_fitted": pa.int32(), "rerun": pa.bool_(), "cpu_seconds": pa.float32()}
    ),
}


def list_parts(folder: Path) -> list[str]:
    return sorted(path.name for path in (folder / "fits").glob("part-?????.parquet"))


def read_part(
    folder: Path, part: str, names: Sequence[str] = tuple(SCHEMAS)
) -> dict[str, pa.Table]:
    """The finished rows of one part of the tables named, even while a run is adding to it."""
    fits = _read(folder / "fits" / part)
    counts = json.loads(fits.schema.metadata[b"rows"])
    return {
        name: fits if name == "fits" else _read(folder / name / part).slice(0, counts[name])
        for name in names
    }


def read_table(folder: Path, name: str, values: Mapping[str, Any]) -> pa.Table:
    """The rows whose columns have these values, or one of them where several are given."""
    if name not in SCHEMAS:
        raise InputError(f"A study has the tables {', '.join(SCHEMAS)}, not {name!r}.")
    parts, wanted = [SCHEMAS[name].empty_table()], pc.scalar(True)
    for column, value in values.items():
        choices = np.ravel(value).tolist()
        try:
            wanted &= pc.field(column).isin(choices) if choices else pc.scalar(False)
            parts[0].filter(wanted)
        except pa.ArrowException as error:
            raise InputError(
                f"Cannot look for {column}={value!r} in {name}. Check the value's type, and that "
                f"the column is one of {', '.join(SCHEMAS[name].names)}."
            ) from error
    for part in list_parts(folder):
        rows = read_part(folder, part, [name])[name]
        parts.append(rows.filter(wanted) if values else rows)
    return pa.concat_tables(parts)


def to_frame(table: pa.Table, sort: bool = False) -> pd.DataFrame:
    """Parts hold rows in the order in which jobs ended; sorted, they are the same in every run."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table
    order: slice | NDArray[np.intp] = slice(None)
    if sort:
        order = np.lexsort([_values(columns[name], codes=True) for name in _ORDER])
    # A column at a time, so that millions of rows are never held twice.
    for name, column in columns.items():
        columns[name] = _values(column)[order]
        if sort:
            pa.default_memory_pool().release_unused()
    frame = pd.DataFrame(columns, copy=False)
    models = [name for name in get_args(ModelName) if name in frame["model"].cat.categories]
    frame["model"] = frame["model"].cat.reorder_categories(models)
    return frame


def _values(column: pa.ChunkedArray, codes: bool = False) -> Any:
    """Numbers as an array, and text as categories in alphabetical order, or as their codes."""
    if column.type != _TEXT:
        return column.to_numpy()
    text = column.to_pandas().array
    used = np.bincount(text.codes, minlength=len(text.categories)) > 0
    text = text.set_categories(text.categories[used].sort_values())
    return text.codes if codes else text


def finished_replicates(folder: Path) -> Iterator[tuple[tuple[int | float | str, ...], int]]:
    """The cell's values and the number of each replicate in the folder."""
    for part in list_parts(folder):
        fits = read_part(folder, part, ["fits"])["fits"]
        cells = zip(*fits.select(CELL).to_pydict().values(), strict=True)
        yield from set(zip(cells, fits["replicate"].to_pylist(), strict=True))


def _read(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read(use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Restore it, or delete {path.name} from effects, "
            "communities and fits, and run the study again to redo those replicates."
        ) from error


class Writer:
    """Adds the rows of finished jobs to a folder. Only one may be at work there at a time."""

    def __init__(self, folder: Path, part_rows: int = PART_ROWS) -> None:
        self.folder = folder
        self.part_rows = part_rows
        self.claim = _claim(folder)
        parts = list_parts(folder)
        self._start_part(0)
        if parts:
            self.number = int(parts[-1][5:10])
            self.rows = {name: [rows] for name, rows in read_part(folder, parts[-1]).items()}
        self.unsaved = False
        self.due = 0.0

    def add(self, tables: Tables) -> None:
        new = {name: [table] for name, table in to_arrow(tables).items()}
        if self._is_full():
            self.save()
            self._start_part(self.number + 1)
        # One assignment, so that Ctrl-C cannot fall between the tables.
        self.rows = {name: rows + new.get(name, []) for name, rows in self.rows.items()}
        self.unsaved = True
        self.save_if_due()

    def save_if_due(self) -> None:
        if time.monotonic() >= self.due:
            self.save()

    def save(self) -> None:
        if not self.unsaved:
            return
        tables = {name: pa.concat_tables(rows).combine_chunks() for name, rows in self.rows.items()}
        counts = {name: len(table) for name, table in tables.items()}
        tables["fits"] = tables["fits"].replace_schema_metadata({"rows": json.dumps(counts)})
        for name, table in tables.items():
            if _claim(self.folder) != self.claim:
                raise OccstanError(
                    f"{self.folder} was removed or taken over by another run, so this one stopped."
                )
            path = self.folder / name / f"part-{self.number:05}.parquet"
            with atomic(path) as partial, partial.open("wb") as file:
                write_parquet(table, file)
                # The file replaces finished work, so it must outlive a power cut.
                file.flush()
                os.fsync(file.fileno())
        self.rows = {name: [table] for name, table in tables.items()}
        self.unsaved = False
        self.due = time.monotonic() + SAVE_SECONDS

    def _is_full(self) -> bool:
        return sum(map(len, self.rows["effects"])) >= self.part_rows

    def _start_part(self, number: int) -> None:
        self.number, self.rows = number, {name: [s.empty_table()] for name, s in SCHEMAS.items()}


def _claim(folder: Path) -> object:
    """Each run adds itself to the record. The lock alone is not enough: it goes with the folder."""
    return read_record(folder).get("runs") if (folder / RECORD).exists() else None


def to_arrow(tables: Tables) -> dict[str, pa.Table]:
    return {
        name: pa.table([_column(tables[name][f.name], f.type) for f in schema], schema=schema)
        for name, schema in SCHEMAS.items()
        if name in tables
    }


def write_parquet(table: pa.Table, file: BinaryIO) -> None:
    repeating = [field.name for field in table.schema if field.type != pa.float32()]
    pq.write_table(table, file, use_dictionary=repeating, compression="zstd")


def _column(values: object, kind: pa.DataType) -> pa.Array:
    if kind == _TEXT:
        return pa.array(values, pa.string()).dictionary_encode()
    return pa.array(values).cast(kind)
