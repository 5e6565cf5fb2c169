"""spOccupancy's data list: the array `y`, with `occ.covs` and `det.covs`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.arrays import array_table, axis_names
from occstan.readers.cells import Table
from occstan.readers.rfiles import plain_array
from occstan.readers.tables import read_table


def data_list(
    data: Mapping[str, Any], name: str, sites: Table | None, species: Table | None
) -> tuple[Table, Table]:
    """The detections and the visits. Axes with no names of their own take the tables' rows."""
    if getattr(data.get("y"), "ndim", 0) not in (2, 3, 4):
        raise InputError(
            f"{name} holds no data frame, and no list like spOccupancy's, whose y is an array of "
            "detections. Save one of those with saveRDS()."
        )
    y = data["y"]
    covariates = _covariates(data.get("occ.covs"), name)
    for key, values in _covariates(data.get("det.covs"), name).items():
        again = key in covariates and not pd.Series(np.ravel(values)).equals(
            pd.Series(np.ravel(covariates[key]))
        )
        covariates[f"{key}_detection" if again else key] = values
    lengths = {len(each) for each in [*covariates.values(), data.get("coords", 0)] if np.ndim(each)}
    lengths |= {len(sites)} if sites else set()
    axes = {}
    for role, dimension, size in zip(
        _roles(y.shape, lengths, name), _dims(y), y.shape, strict=True
    ):
        table = {"site": sites, "species": species}.get(role)
        own = len(set(dimension)) == size
        axes[role] = dimension if own else axis_names(table, role, size)
    detections = replace(array_table(plain_array(y), axes), name=name)

    axes.pop("species", None)
    keys = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    frame = keys.to_frame(index=False)
    shape = tuple(map(len, axes.values()))
    for key, values in covariates.items():
        frame[key if key not in axes else f"{key}_value"] = _spread(values, shape, f"{name}: {key}")
    of_sites = frozenset(key for key, values in covariates.items() if np.size(values) == shape[0])
    return detections, replace(
        read_table(frame), name=f"the covariates of {name}", by_site=of_sites
    )


def _roles(shape: tuple[int, ...], lengths: set[int], name: str) -> list[str]:
    if len(shape) != 3:
        return ["site", "visit"] if len(shape) == 2 else ["species", "site", "season", "visit"]
    if shape[0] == shape[1] or (shape[0] in lengths) == (shape[1] in lengths):
        raise InputError(
            f"In {name}, y could be species x site x visit, or site x season x visit. Give it a "
            "season axis or a species axis of length 1, as species x site x season x visit."
        )
    return ["species", "site", "visit"] if shape[1] in lengths else ["site", "season", "visit"]


def _dims(array: Any) -> list[list[str]]:
    """The names along each axis, where it has any."""
    coords = getattr(array, "coords", {})
    dimensions = getattr(array, "dims", [None] * array.ndim)
    return [list(map(str, coords[each].values)) if each in coords else [] for each in dimensions]


def _covariates(found: Any, name: str) -> dict[str, Any]:
    """From a list, a data frame or a matrix with column names."""
    if getattr(found, "ndim", 0) == 2 and not isinstance(found, pd.DataFrame):
        found = dict(zip(_dims(found)[1], plain_array(found).T, strict=False)) or found
    if found is not None and not isinstance(found, Mapping | pd.DataFrame):
        raise InputError(f"The covariates in {name} have no names. Name them in R.")
    return {} if found is None else {str(key): values for key, values in found.items()}


def _spread(values: Any, shape: tuple[int, ...], name: str) -> Any:
    """A value for each visit, from one for each site, site and season, or visit."""
    level = next((i for i in range(len(shape) + 1) if np.prod(shape[:i]) == np.size(values)), 0)
    if not level or (np.ndim(values) > 1 and np.shape(values)[:level] != shape[:level]):
        raise InputError(f"{name} has the shape {np.shape(values)}, where y's visits have {shape}.")
    if np.ndim(values) > 1 or np.ma.isMaskedArray(values) or hasattr(values, "coords"):
        values = (values if values.dtype.kind in "MO" else plain_array(values)).ravel("F")
    # R's arrays run down their first axis first.
    at = np.arange(np.prod(shape[:level])).reshape(shape[:level], order="F")
    return pd.Series(values).array[np.repeat(at.ravel(), np.prod(shape[level:], dtype=int))]
