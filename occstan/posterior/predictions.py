"""Occupancy or detection probabilities at new covariate values, with 95% intervals."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from occstan.errors import InputError
from occstan.model.design import Array
from occstan.model.expressions import find_column
from occstan.model.formulas import Formulas
from occstan.model.likelihood import inv_logit
from occstan.posterior.wald import Z_95, Normal
from occstan.readers.cells import Table
from occstan.readers.covariates import read_covariates
from occstan.readers.tables import read_table

# Posterior draws (chain x draw x species x coefficient), or each species' likelihood fit.
Coefficients = Array | list[Normal]
Rows = str | Path | pd.DataFrame | Table
BAND = ["estimate", "lower", "upper"]
MAX_PREDICTIONS = 10_000_000
CHUNK_CELLS = 250_000


def predict(
    formulas: Formulas,
    coefficients: Coefficients,
    species: Sequence[str],
    rows: Rows,
    process: str = "occupancy",
    only: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """The new rows, once for each species, beside `species, estimate, lower, upper`.

    The cells of a `Table` stay text, so that writing them again loses no digit.
    """
    formula, chosen = formulas.of(process), choose_species(species, only)
    table = rows if isinstance(rows, Table) else read_table(rows)
    require_few_predictions(len(table) * len(chosen))
    kinds = {name: formulas.kinds[name] for name in formula.covariates}
    covariates = read_covariates(table, kinds)
    covariates.index = table.cells.index  # So that errors name the row as the file counts it.
    # In blocks of rows, since a factor with hundreds of levels makes a wide matrix.
    size = max(1, 20 * CHUNK_CELLS // sum(term.width for term in formula.terms))
    blocks = (covariates.iloc[start : start + size] for start in range(0, len(covariates), size))
    bands = np.concatenate(
        [probabilities(formulas, coefficients, chosen, rows, process) for rows in blocks], axis=1
    )
    if isinstance(rows, pd.DataFrame):
        given = rows.iloc[table.cells.index - 1]  # Reading leaves out empty rows.
    elif isinstance(rows, Table):
        given = table.cells
    else:
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        given = table.cells.assign(**{table.need(name): covariates[name] for name in numbers})
    given = given.rename(columns={name: f"{name}_given" for name in ["species", *BAND]})
    return beside(given, [species[position] for position in chosen], bands)


def require_few_predictions(count: int) -> None:
    if count > MAX_PREDICTIONS:
        raise InputError(
            f"That makes {count:,} predictions, and the limit is {MAX_PREDICTIONS:,} at a time. "
            "Choose some species with --species (species= in Python), or split the rows."
        )


def choose_species(species: Sequence[str], only: str | Sequence[str] | None) -> list[int]:
    """The positions of the species named, or of all."""
    if only is None or len(only) == 0:
        return list(range(len(species)))
    species, names = list(species), [only] if isinstance(only, str) else only
    return [species.index(find_column(name, species, "species")) for name in names]


def beside(rows: pd.DataFrame, species: list[str], bands: Array) -> pd.DataFrame:
    """A tidy frame, from bands that are species x row x (estimate, lower, upper)."""
    frame = rows.iloc[np.tile(np.arange(len(rows)), len(species))].reset_index(drop=True)
    frame["species"] = pd.array(species, dtype="str").repeat(len(rows))
    frame[BAND] = bands.reshape(-1, 3)
    return frame


def probabilities(
    formulas: Formulas,
    coefficients: Coefficients,
    species: list[int],
    covariates: pd.DataFrame,
    process: str,
) -> Array:
    """Species x row x (estimate, lower, upper)."""
    matrix, row = np.unique(formulas.of(process).matrix(covariates), axis=0, return_inverse=True)
    width = matrix.shape[1]
    columns = slice(width) if process == "occupancy" else slice(-width, None)
    if isinstance(coefficients, list):
        bands = [_delta_band(coefficients[one], matrix, columns) for one in species]
    else:
        bands = [_posterior_band(coefficients[:, :, one, columns], matrix) for one in species]
    return np.stack([band[row] for band in bands])


def _delta_band(normal: Normal, matrix: Array, columns: slice) -> Array:
    logit, se = normal.linear(matrix, columns)
    return expit(np.column_stack([logit, logit - Z_95 * se, logit + Z_95 * se]))


def _posterior_band(draws: Array, matrix: Array) -> Array:
    """The posterior mean and quantiles over all the draws, a few rows at a time."""
    # Single precision halves the time, and its error is far below Monte Carlo error.
    by_column = np.ascontiguousarray(draws.reshape(-1, draws.shape[-1]).T, dtype=np.float32)
    chunks = np.array_split(matrix, 1 + len(matrix) * by_column.shape[1] // CHUNK_CELLS)
    if len(chunks) < 20:
        return np.concatenate([_summarise(chunk, by_column) for chunk in chunks])
    with threadpool_limits(1), ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
        return np.concatenate(list(threads.map(lambda rows: _summarise(rows, by_column), chunks)))


def _summarise(matrix: Array, draws: np.ndarray) -> Array:
    with np.errstate(over="ignore"):
        logits = matrix.astype(np.float32) @ draws
    mean = inv_logit(logits).mean(axis=1)
    # Partitioning at one place is vectorised too, and several times quicker than np.quantile.
    tail, fraction = divmod(0.025 * (logits.shape[1] - 1), 1)
    ends = []
    for sign in (1, -1):
        logits.partition(int(tail) + 1, axis=1)
        outer, inner = logits[:, : int(tail) + 1].max(axis=1), logits[:, int(tail) + 1]
        ends.append([1 - fraction, fraction] @ expit(sign * np.array([outer, inner], dtype=float)))
        np.negative(logits, out=logits)
    return np.column_stack([mean, *ends])
