"""A species by site by visit array, as spOccupancy and JAGS keep one, in long form."""

from pathlib import Path

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers import formats
from occstan.readers.cells import Table, categorical, check_table_size


def load_array(path: Path) -> np.ndarray:
    formats.check_file(path)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as a NumPy array of numbers: {error}") from error


def named_array(array: np.ndarray, sites: Table | None, species: Table | None) -> Table:
    """Rows of `species` and `sites` name the axes, in the order given."""
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"The array has shape {array.shape} and type {array.dtype}. Give numbers as species x "
            "site x visit, or site x visit for one species, with NaN where not surveyed."
        )
    axes = [("species", species), ("site", sites), ("visit", None)][-array.ndim :]
    sized = zip(axes, array.shape, strict=True)
    return array_table(array, {role: axis_names(t, role, size) for (role, t), size in sized})


def array_table(array: np.ndarray, axes: dict[str, list[str]]) -> Table:
    """`axes` has each axis' role and names. NaN is not surveyed."""
    check_table_size("The array", array.size)
    counts = np.ma.getdata(array)
    missing = np.ma.getmaskarray(array) | np.isnan(counts)
    whole = np.isfinite(counts) & (counts == np.floor(counts)) if array.dtype.kind == "f" else True
    unreadable = ~missing & ~((counts >= 0) & whole)
    if unreadable.any():
        index = np.unravel_index(np.argmax(unreadable), array.shape)
        raise InputError(
            f"The array has {counts[index]} at {[int(i) for i in index]}, which is not a count. "
            "Use whole numbers from 0, and NaN where a species was not surveyed."
        )
    indices: tuple[np.ndarray, ...] = np.indices(array.shape, dtype=np.int32, sparse=True)
    cells = {
        role: categorical(names, np.broadcast_to(along, array.shape).ravel())
        for (role, names), along in zip(axes.items(), indices, strict=True)
    }
    marks = np.where(missing, np.int8(2), counts > 0).ravel()
    cells["detected"] = categorical(["0", "1", "NA"], marks)
    return Table("the array", pd.DataFrame(cells))


def axis_names(table: Table | None, role: str, size: int) -> list[str]:
    if table is None:
        return [str(i + 1) for i in range(size)]
    names = table.cells[role]
    if len(names) != size or not names.is_unique:
        raise InputError(
            f"The array's {role} axis has length {size}, but {table.name} has {len(names)} rows "
            f"with {names.nunique()} names. Give one row for each, in the array's order, which "
            "is species x site x visit."
        )
    return names.tolist()
