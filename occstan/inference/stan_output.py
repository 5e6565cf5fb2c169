"""Reading the CSV files that CmdStan's sampler writes, in half of the time that NumPy takes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occstan.model.arrays import Array, chunks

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
            # The raw parameters lie between the sampler's own columns and the rest.
            is_raw = np.strings.find(columns, "raw.") >= 0
            start, stop = np.flatnonzero(is_raw)[[0, -1]] + [0, 1]
            values: Array = np.empty((len(paths), draws, (~is_raw).sum()), dtype=dtype)
        values[chain, :, :start] = _numbers(rows, start, dtype)
        values[chain, :, start:] = _numbers(rows, stop - len(columns), dtype)
        raw.append(_numbers(rows if all_raw else rows[-1:], stop, float)[:, start:])
    positions = [_by_name(columns[is_raw], each[-1]) for each in raw]
    return Output(_by_name(columns[~is_raw], values), positions, raw)


def _numbers(rows: list[bytes], count: int, dtype: type) -> Array:
    """The first `count` of each row or, if that is negative, the last. The rest is left uncut."""
    uncut = 0 if count < 0 else count
    wanted, parts = np.arange(abs(count) + 1) != uncut, []
    for some in chunks(len(rows), len(rows[0]), BLOCK_BYTES):
        block = pa.array(rows[some], pa.binary())
        cells = pc.split_pattern(block, ",", max_splits=abs(count), reverse=count < 0).values
        parts.append(cells.filter(np.tile(wanted, len(block))).cast(pa.from_numpy_dtype(dtype)))
    return np.concatenate(parts).reshape(len(rows), -1)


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
