"""Probabilities at encoded rows, and their sums over species, with 95% intervals."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, softmax

from occstan.model.arrays import Array, chunks, in_threads, inv_logit
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.submodel import Rows, Submodel
from occstan.model.term import NEW_LEVEL
from occstan.model.vectors import process_columns
from occstan.posterior.wald import Z_95, Wald

# A posterior's draws, or each species' likelihood fit.
Estimates = Draws | list[Wald]
CHUNK_CELLS = 100_000
# Draws are thinned, to no fewer than the second, once rows x species x draws passes the first.
BUDGET, FEWEST_DRAWS = 1_000_000_000, 1000


class Chances:
    """Each species' probability at some rows, draw by draw. A new level is averaged over."""

    def __init__(self, model: Model, submodel: Submodel, draws: Draws, predictions: int) -> None:
        draws = draws.flat(max(BUDGET // max(predictions, 1), FEWEST_DRAWS))
        sds = [np.hypot(*model.random_sds(draws, submodel.process, t)) for t in submodel.random]
        # Single precision halves the time, and its error is far below Monte Carlo error.
        self._variances = np.square(sds, dtype=np.float32)
        self._submodel, self.draws = submodel, draws.shape[0]
        self._own = [draws.of_species(position) for position in range(model.species)]

    def of(self, species: int, rows: Rows) -> Array:
        """Row x draw."""
        with np.errstate(over="ignore"):
            rows = rows.astype(np.float32)
            logits = self._submodel.linear_predictor(self._own[species], rows)[..., 0]
        chances, new = inv_logit(logits), rows.levels == NEW_LEVEL
        if (which := new.any(axis=1)).any():
            sd = np.sqrt(new[which] @ self._variances[:, species])
            chances[which] = averaged_over_levels(logits[which], sd)
        return chances

    def summed(self, members: Sequence[int], rows: Rows) -> Array:
        total = self.of(members[0], rows)
        for species in members[1:]:
            total += self.of(species, rows)
        return total

    def bands(self, sets: Sequence[Sequence[int]], rows: Rows) -> Array:
        """Of the sum over each set of species: set x row x (estimate, lower, upper)."""
        rows, kind = rows.distinct()

        def band(chunk: slice) -> Array:
            return np.array([_summarise(self.summed(each, rows[chunk])) for each in sets])

        parts = chunks(len(rows), self.draws, CHUNK_CELLS)
        return np.hstack(in_threads(band, parts, len(rows) * self.draws))[:, kind]


def species_bands(
    model: Model, submodel: Submodel, estimates: Estimates, species: list[int], size: int
) -> Callable[[Rows], Array]:
    """From some of `size` rows to species x row x (estimate, lower, upper)."""
    if isinstance(estimates, Draws):
        chances = Chances(model, submodel, estimates, size * len(species))
        return lambda rows: chances.bands([[one] for one in species], rows)
    columns = process_columns(model, submodel.process)
    return lambda rows: np.array([_delta_band(estimates[k], rows.matrix, columns) for k in species])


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
