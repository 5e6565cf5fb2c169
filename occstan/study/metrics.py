"""How well each model recovers the true effects, from tidy rows, with Monte Carlo errors.

Every metric is a ratio of two sums over replicates, such as intervals that hold the truth over
all intervals. `score` gives each replicate's two sums, and `estimate` the ratio and its error.
Species of one replicate are not independent, so errors are taken over replicates.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from occstan.model.arrays import Array
from occstan.study.settings import Thresholds

ACCURACY = ("rmse", "coverage", "width", "type1", "type2", "pcc")
SAMPLING = ("ess", "ess_400", "filtered", "unconverged", "failed")
NOT_PAIRED = ("species_detected", *SAMPLING)
METRICS = (*ACCURACY, *NOT_PAIRED)
ESS_FLOOR = 400
# For each metric, every row's value, and the rows to which the metric applies.
Terms = dict[str, tuple[NDArray[Any], NDArray[np.bool_]]]


@dataclass(frozen=True, eq=False)
class Scores:
    """Each replicate's sums.

    Attributes:
        replicates: a row for each replicate: the columns that name its cell, and `replicate`.
        totals: replicate x model x subset x metric.
        counts: the same shape: what each total is to be divided by.
    """

    replicates: pd.DataFrame
    models: Sequence[str]
    subsets: Sequence[str]
    metrics: Sequence[str]
    totals: NDArray[np.float32]
    counts: NDArray[np.float32]

    @staticmethod
    def join(parts: Sequence["Scores"]) -> "Scores":
        return Scores(
            pd.concat([part.replicates for part in parts], ignore_index=True),
            parts[0].models,
            parts[0].subsets,
            parts[0].metrics,
            np.concatenate([part.totals for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )


def passes_filter(rows: pd.DataFrame, by: Sequence[str], rhat: float) -> NDArray[np.bool_]:
    """Marks the rows of species that every model fitted, each with an R-hat of at most `rhat`."""
    species = rows.groupby([*by, "replicate", "species_id"], sort=False).ngroup().to_numpy()
    return np.bincount(species, ~(rows["gelman_rubin"].to_numpy() <= rhat))[species] == 0


def score(
    rows: pd.DataFrame,
    by: Sequence[str],
    subsets: Mapping[str, ArrayLike],
    thresholds: Thresholds,
    own: Terms | None = None,
) -> Scores:
    """Score rows of the effects table, which must hold whole replicates.

    Args:
        by: the columns that name a cell.
        subsets: each marks some rows, and the same species under every model.
        own: metrics to add to the study's, or to replace them.
    """
    grouped = rows.groupby([*by, "replicate"], sort=False)
    replicate = grouped.ngroup().to_numpy()
    model, models = pd.factorize(rows["model"])
    fit, shape = replicate * len(models) + model, (grouped.ngroups, len(models))
    terms = _terms(rows, passes_filter(rows, by, thresholds.rhat), thresholds) | (own or {})
    totals, counts = np.zeros((2, *shape, len(subsets), len(terms)))
    for (i, subset), (j, metric) in itertools.product(enumerate(subsets), enumerate(terms)):
        value, applies = terms[metric]
        used = applies & np.asarray(subsets[subset])
        size = shape[0] * shape[1]
        total = np.bincount(fit[used], value[used], size).reshape(shape)
        count = np.bincount(fit[used], minlength=size).reshape(shape)
        if metric == "rmse":
            total, count = np.sqrt(total / np.maximum(count, 1)), np.minimum(count, 1)
        if metric == "species_detected":
            count = np.ones_like(count)
        totals[..., i, j], counts[..., i, j] = total, count
    first = np.unique(replicate, return_index=True)[1]
    replicates = rows[[*by, "replicate"]].iloc[first]
    return Scores(
        replicates,
        list(models),
        list(subsets),
        list(terms),
        *np.array([totals, counts], np.float32),
    )


def _terms(rows: pd.DataFrame, kept: NDArray[np.bool_], thresholds: Thresholds) -> Terms:
    truth, median, lower, upper, positive, ess, rhat = (
        rows[["truth", "median", "lower", "upper", "p_positive", "ess_bulk", "gelman_rubin"]]
        .to_numpy(float)
        .T
    )
    fitted, failed = ((rows["status"] == status).to_numpy() for status in ("fitted", "failed"))
    negligible = np.abs(truth) <= thresholds.negligible
    holds_zero = (lower <= 0) & (upper >= 0)
    return {
        "rmse": ((median - truth) ** 2, kept),
        "coverage": ((lower <= truth) & (truth <= upper), kept),
        "width": (upper - lower, kept),
        "type1": (~holds_zero, kept & negligible),
        "type2": (holds_zero, kept & ~negligible),
        "pcc": (np.where(truth > 0, positive, 1 - positive), kept & (truth != 0)),
        "species_detected": (rows["detections"].to_numpy() > 0, np.ones_like(kept)),
        "ess": (np.nan_to_num(ess), fitted),
        "ess_400": (ess >= ESS_FLOOR, fitted),
        "filtered": (~kept, fitted),
        "unconverged": (~(rhat <= thresholds.rhat), fitted),
        "failed": (failed, fitted | failed),
    }


def estimate(scores: Scores) -> pd.DataFrame:
    """A row for each cell, model, subset and metric: `value`, `mcse` and `n` replicates.

    Each pair of models also has rows, such as "ssom-msom", for its differences in accuracy.
    A metric with no data has an `n` of 0 and no value.
    """
    by = list(scores.replicates.columns[:-1])
    pairs = list(itertools.combinations(range(len(scores.models)), 2))
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).T
    models = [*scores.models, *(f"{scores.models[a]}-{scores.models[b]}" for a, b in pairs)]
    # Sorted, so that sums do not depend on the order in which jobs ended.
    ordered = scores.replicates.reset_index(drop=True).sort_values([*by, "replicate"])
    cells, results = [], []
    for cell, rows in ordered.groupby(by):
        totals, counts = (each[rows.index].astype(float) for each in (scores.totals, scores.counts))
        # The filter leaves the same species under all models, so a pair shares its counts.
        totals = np.hstack([totals, totals[:, first] - totals[:, second]])
        cells.append(cell)
        results.append(ratio(totals, np.hstack([counts, counts[:, first]])))
    labels = pd.MultiIndex.from_product(
        [models, scores.subsets, scores.metrics], names=["model", "subset", "metric"]
    ).to_frame(index=False)
    table = pd.DataFrame(cells, columns=by).merge(labels, how="cross")
    value, mcse, n = (np.ravel(each) for each in zip(*results, strict=True))
    table = table.assign(value=value, mcse=mcse, n=n)
    return table[table["model"].isin(scores.models) | ~table["metric"].isin(NOT_PAIRED)]


def ratio(totals: Array, counts: Array) -> tuple[Array, Array, NDArray[np.intp]]:
    """The ratio of sums down the first axis, its standard error, and the replicates in it."""
    n = np.count_nonzero(counts, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = totals.sum(axis=0) / counts.sum(axis=0)
        scatter = ((totals - value * counts) ** 2).sum(axis=0)
        mcse = np.sqrt(scatter * n / (n - 1)) / counts.sum(axis=0)
    return value, np.where(n > 1, mcse, np.nan), n


def margin(table: pd.DataFrame) -> pd.Series:
    """Half the width of each value's 95% interval, by Student's t since `n` can be small."""
    return table["mcse"] * stdtrit(table["n"].to_numpy(float) - 1, 0.975)
