"""Occupancy or detection probabilities at new covariate values, with 95% intervals."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

from occstan.errors import InputError
from occstan.model.arrays import Array, chunks, inv_logit
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.submodel import Rows, Submodel
from occstan.model.term import NEW_LEVEL
from occstan.model.vectors import process_columns
from occstan.posterior.wald import Z_95, Wald
from occstan.readers.cells import Table
from occstan.readers.covariates import read_covariate, read_covariates
from occstan.readers.tables import read_table
from occstan.spelling import option
from occstan.survey.expressions import find_column

# A posterior's draws, or each species' likelihood fit.
Estimates = Draws | list[Wald]
NewRows = str | Path | pd.DataFrame | Table
BAND = ["estimate", "lower", "upper"]
MAX_PREDICTIONS = 10_000_000
CHUNK_CELLS = 250_000


def predict(
    model: Model,
    estimates: Estimates,
    species: Sequence[str],
    rows: NewRows,
    process: str = "occupancy",
    only: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """The new rows, once for each species, beside `species, estimate, lower, upper`.

    The cells of a `Table` stay text, so that writing them again loses no digit.
    """
    submodel, chosen = model.submodel(process), choose_species(species, only)
    table = rows if isinstance(rows, Table) else read_table(rows)
    require_few_predictions(len(table) * len(chosen))
    covariates = read_new_rows(model, submodel, table)
    # In blocks of rows, since a factor with hundreds of levels makes a wide matrix.
    blocks = chunks(len(covariates), submodel.width, 20 * CHUNK_CELLS)
    encoded = (submodel.encode(covariates.iloc[block]) for block in blocks)
    bands = np.hstack([probabilities(model, submodel, estimates, chosen, each) for each in encoded])
    if isinstance(rows, pd.DataFrame):
        given = rows.iloc[table.cells.index - 1]  # Reading leaves out empty rows.
    elif isinstance(rows, Table):
        given = table.cells
    else:
        numbers = [name for name in submodel.covariates if model.kinds[name] == "number"]
        given = table.cells.assign(**{table.need(name): covariates[name] for name in numbers})
    given = given.rename(columns={name: f"{name}_given" for name in ["species", *BAND]})
    return beside(given, [species[position] for position in chosen], bands)


def read_new_rows(model: Model, submodel: Submodel, table: Table) -> pd.DataFrame:
    """The covariates, and any columns that name the levels of random effects and baselines."""
    # The season may go by the survey's own name for it.
    spelt = {name: name for name in submodel.columns}
    if "season" in spelt and model.season_column and not table.find("season"):
        spelt["season"] = model.season_column
    covariates = pd.DataFrame(index=pd.RangeIndex(len(table)))
    for name in submodel.covariates:
        covariates[name] = read_covariates(table, {spelt[name]: model.kinds[name]})[spelt[name]]
    for name in submodel.columns:
        if name not in covariates and (column := table.find(spelt[name])):
            covariates[name] = read_covariate(table, column, model.kinds[name]).values
    return covariates.set_axis(table.cells.index)  # So that errors name the row as the file does.


def require_few_predictions(count: int) -> None:
    if count > MAX_PREDICTIONS:
        raise InputError(
            f"That makes {count:,} predictions, and the limit is {MAX_PREDICTIONS:,} at a time. "
            f"Choose some species with {option('species')}, or split the rows."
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
    model: Model, submodel: Submodel, estimates: Estimates, species: list[int], rows: Rows
) -> Array:
    """Species x row x (estimate, lower, upper)."""
    rows, kind = rows.distinct()
    if isinstance(estimates, list):
        columns = process_columns(model, submodel.process)
        bands = [_delta_band(estimates[one], rows.matrix, columns) for one in species]
    else:
        draws = estimates.flat()
        sds = [np.hypot(*model.random_sds(draws, submodel.process, t)) for t in submodel.random]
        bands = [
            _posterior_band(submodel, draws.of_species(one), rows, [sd[one] for sd in sds])
            for one in species
        ]
    return np.stack([band[kind] for band in bands])


def averaged_over_levels(logits: Array, sd: Array) -> Array:
    """The mean of inv_logit(logits + u) where u is Normal(0, sd), to within 0.0001."""
    # The trapezoid rule, whose error falls off exponentially as its step does.
    step = 1 / max(1, float(sd.max()) / 1.6)
    nodes = step * np.arange(-np.ceil(4 / step), np.ceil(4 / step) + 1)
    weights = softmax(-(nodes**2) / 2)
    return sum(
        w * inv_logit(logits + x * sd)
        for x, w in zip(nodes.tolist(), weights.tolist(), strict=True)
    )  # type: ignore[return-value]


def _delta_band(wald: Wald, matrix: Array, columns: slice) -> Array:
    logit, se = wald.linear(matrix, columns)
    return expit(np.column_stack([logit, logit - Z_95 * se, logit + Z_95 * se]))


def _posterior_band(submodel: Submodel, draws: Draws, rows: Rows, sds: list[Array]) -> Array:
    """One species' posterior mean and quantiles, a few rows at a time.

    Args:
        sds: by draw, that of a new level of each random term.
    """
    # Single precision halves the time, and its error is far below Monte Carlo error.
    variances = np.square(sds, dtype=np.float32)

    def band(chunk: slice) -> Array:
        with np.errstate(over="ignore"):
            some = Rows(rows.matrix[chunk].astype(np.float32), rows.levels[chunk])
            logits = submodel.linear_predictor(draws, some)[..., 0]
        chances, new = inv_logit(logits), some.levels == NEW_LEVEL
        if (which := new.any(axis=1)).any():
            chances[which] = averaged_over_levels(logits[which], np.sqrt(new[which] @ variances))
        return _summarise(chances)

    parts = chunks(len(rows), draws.shape[0], CHUNK_CELLS)
    if len(parts) < 20:
        return np.concatenate([band(part) for part in parts])
    with threadpool_limits(1), ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
        return np.concatenate(list(threads.map(band, parts)))


def _summarise(chances: Array) -> Array:
    mean = chances.mean(axis=1)
    # Partitioning at one place is vectorised, and several times quicker than np.quantile.
    tail, fraction = divmod(0.025 * (chances.shape[1] - 1), 1)
    ends = []
    for sign in (1, -1):
        chances.partition(int(tail) + 1, axis=1)
        outer, inner = chances[:, : int(tail) + 1].max(axis=1), chances[:, int(tail) + 1]
        ends.append(sign * ([1 - fraction, fraction] @ np.array([outer, inner], dtype=float)))
        np.negative(chances, out=chances)
    return np.column_stack([mean, *ends])
