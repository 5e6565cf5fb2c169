"""MacKenzie and Bailey's (2004) test of fit, for each species' maximum-likelihood estimate.

Pearson's chi-square sets each detection history's count beside the count expected. Its null
distribution comes from surveys that are simulated from the estimate, and fitted again.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from occstan.inference.information import score_and_information
from occstan.inference.statistics import sufficient_statistics
from occstan.model.arrays import Array, chunks, inv_logit, softplus
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.simulate import simulate_detections
from occstan.model.vectors import as_draws

# From 1,000 surveys are simulated down to 100, as species x visits x surveys passes this.
BUDGET = 2_000_000
LEVEL = 0.05
MOST_STEPS, SETTLED, BLOCK = 30, 1e-3, 2_000_000


def goodness_of_fit(model: Model, data: Dataset, estimates: Array, tested: Array) -> pd.DataFrame:
    """A row for each species, blank unless `tested`. The same fit always gives the same table."""
    surveys = int(np.clip(BUDGET // data.detections.size, 100, 1000))
    found = np.full((model.species, 3), np.nan)
    for k in np.flatnonzero(tested):
        own = replace(data, detections=data.detections[[k]])
        observed = chi_square(own, estimates[[k]]).item()
        # The simulated surveys stand as so many species, which are then fitted all at once.
        start = estimates[[k] * surveys]
        truth = as_draws(model, {"coefficients": start}, ())
        drawn = simulate_detections(model, own, truth, np.random.default_rng(k))
        again = replace(data, detections=drawn)
        null = chi_square(again, _refit(again, start))
        found[k] = observed, np.mean(null >= observed - SETTLED), observed / null.mean()
    return pd.DataFrame(found, columns=["chi_square", "p_value", "c_hat"])


def failures(checks: pd.DataFrame) -> pd.DataFrame:
    """The species that fail the test, if they are more than chance would explain."""
    failed, tested = checks[checks["p_value"] < LEVEL], checks["p_value"].count()
    return failed if bdtrc(len(failed) - 1, tested, LEVEL) < LEVEL + 1e-9 else failed[:0]


def chi_square(data: Dataset, coefficients: Array) -> Array:
    """Of each row of detections, which must all have the same gaps.

    Units that were surveyed at the same turns form a cohort, which has its own histories.
    """
    cut, made = data.occupancy.matrix.shape[1], data.detections[0] >= 0
    eta = coefficients[:, :cut] @ data.occupancy.matrix.T
    nu = coefficients[:, cut:] @ data.detection.matrix.T
    turn = np.arange(len(made)) - np.searchsorted(data.visit_unit, data.visit_unit)
    visit = np.full((eta.shape[1], turn.max() + 1), -1)
    visit[data.visit_unit[made], turn[made]] = np.flatnonzero(made)
    patterns, cohort = np.unique(visit >= 0, axis=0, return_inverse=True)
    total = np.zeros(len(eta))
    for number in np.flatnonzero(patterns.any(axis=1)):
        units = np.flatnonzero(cohort == number)
        visits = visit[units][:, patterns[number]]
        # Rows share their histories only while those are few.
        for rows in chunks(len(eta), len(units) * 2 ** visits.shape[1], BLOCK):
            y = data.detections[rows][:, visits]
            total[rows] += _of_cohort(y, eta[rows][:, units], nu[rows][:, visits])
    return total


def _of_cohort(y: Array, eta: Array, nu: Array) -> Array:
    """The sum of (O - E)^2 / E over all histories is that of O^2 / E over those seen, less n."""
    rows, units, turns = y.shape
    packed = np.ascontiguousarray(np.packbits(y.reshape(-1, turns), axis=1))
    codes = packed[:, 0] if turns <= 8 else packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, kind = np.unique(codes, return_index=True, return_inverse=True)
    histories = y.reshape(-1, turns)[first].astype(float)
    cells = kind + len(first) * np.arange(rows).repeat(units)
    observed = np.bincount(cells, minlength=rows * len(first)).reshape(rows, -1)
    if_missed = (-softplus(-eta) - softplus(nu).sum(axis=2))[..., None]
    expected = np.hstack(
        [
            np.exp(nu @ histories[some].T + if_missed).sum(axis=1)
            for some in chunks(len(first), eta.size, BLOCK)
        ]
    )
    expected += inv_logit(-eta).sum(axis=1, keepdims=True) * ~histories.any(axis=1)
    return (observed**2 / np.maximum(expected, 1e-300)).sum(axis=1) - units


def _refit(data: Dataset, start: Array) -> Array:
    """By Fisher scoring. One that runs to the boundary stops where its histories have settled."""
    statistics, estimates = sufficient_statistics(data), start.copy()
    left = np.arange(len(start))
    for _ in range(MOST_STEPS):
        own = {name: getattr(statistics, name)[left] for name in ("detected", "visits", "linear")}
        score, fisher = score_and_information(replace(statistics, **own), estimates[left])
        step = np.linalg.solve(fisher + 1e-6 * np.eye(start.shape[1]), score[..., None])[..., 0]
        estimates[left] += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if not len(left := left[(step * score).sum(axis=1) > SETTLED]):
            break
    return estimates
