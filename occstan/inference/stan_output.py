"""Reading the CSV files that CmdStan's sampler writes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occstan.model.arrays import Array

BLOCK_BYTES = 2**22


class Output(NamedTuple):
    """Attributes:
    variables: by name, with chain and draw first. The raw parameters are left out.
    positions: each chain's last raw parameters, by name.
    raw: for each chain, those of every draw if they were asked for, or else of its last.
    """

    variables: dict[str, Array]
    positions: list[dict[str, Array]]
    raw: list[Array]


def read_output(paths: list[Path], draws: int, all_raw: bool, dtype: type = np.float32) -> Output:
    raw = []
    for chain, path in enumerate(paths):
        with path.open("rb") as file:
            header, *rows = [line.rstrip() for line in file if line[:1] != b"#"] or [b""]
        if len(rows) != draws or rows[-1].count(b",") != header.count(b","):
            raise OSError("Stan's output was cut short")
        if chain == 0:
            columns = np.array(header.decode().split(","))
            is_raw = np.strings.find(columns, "raw.") >= 0
            values: Array = np.empty((len(paths), draws, (~is_raw).sum()), dtype=dtype)
        table = _numbers(rows, dtype)
        values[chain] = table[:, ~is_raw]
        raw.append(table[0 if all_raw else -1 :, is_raw].astype(float))
    positions = [_by_name(columns[is_raw], each[-1]) for each in raw]
    return Output(_by_name(columns[~is_raw], values), positions, raw)


def _numbers(rows: list[bytes], dtype: type) -> Array:
    """Arrow reads them in under half of NumPy's time."""
    step, kind = 1 + BLOCK_BYTES // len(rows[0]), pa.from_numpy_dtype(dtype)
    blocks = (pa.array(rows[start : start + step]) for start in range(0, len(rows), step))
    cells = [pc.split_pattern(block, ",").values.cast(kind) for block in blocks]
    return np.concatenate(cells).reshape(len(rows), -1)


def _by_name(columns: Array, values: Array) -> dict[str, Array]:
    """Cut the last axis into variables, without copying. Stan writes a matrix column by column."""
    found, end = {}, len(columns)
    while end:
        name, *indices = columns[end - 1].split(".")
        shape = [int(index) for index in reversed(indices)]
        start = end - int(np.prod(shape))
        array = values[..., start:end].reshape(*values.shape[:-1], *shape)
        found[name], end = array.mT if len(shape) == 2 else array, start
    return found
