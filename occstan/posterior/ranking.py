"""Ranking models of the same records, by PSIS-LOO or by AICc. Each table has a row a model."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from occstan.model.arrays import Array, Index
from occstan.posterior.loo import error_of_sum, group_totals


def by_loo(terms: Array, groups: Index) -> pd.DataFrame:
    """From model x species x unit. Errors are over the units' independent `groups`."""
    totals, behind = group_totals(terms, groups)
    columns = {
        "value": totals.sum(axis=1),
        "difference": behind.sum(axis=1),
        "se": [error_of_sum(each) for each in behind],
        "weight": stacking_weights(terms[:, np.isfinite(terms[0])]),
    }
    return pd.DataFrame({"criterion": "loo"} | columns)


def by_aicc(values: Array) -> pd.DataFrame:
    behind = values - values.min()
    columns = {"value": values, "difference": behind, "se": np.nan, "weight": softmax(-behind / 2)}
    return pd.DataFrame({"criterion": "aicc"} | columns)


def aicc(log_likelihood: Array, coefficients: int, units: Array) -> Array:
    """Of each species. As is usual, the sample size is the units at which it was looked for."""
    spare = np.where(units > coefficients + 1, units - coefficients - 1, np.nan)
    return 2 * coefficients * units / spare - 2 * log_likelihood


def stacking_weights(terms: Array) -> Array:
    """The mixture of the models that best predicts these terms (Yao and others 2018)."""
    from scipy.optimize import minimize  # Slow to import, and seldom needed.

    density, (models, rate) = softmax(terms, axis=0), terms.shape

    def loss(weights: Array) -> tuple[float, Array]:
        """Charging for the weights' sum at this rate makes it 1, with no constraint."""
        mixed = weights @ density
        return rate * weights.sum() - np.log(mixed).sum(), rate - density @ (1 / mixed)

    start, bounds = np.full(models, 1 / models), [(1e-12, None)] * models
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-14).x
    return (best / best.sum()).round(9)
