"""Pareto-smoothed importance sampling, for many terms at once.

The method is that of Vehtari, Simpson, Gelman, Yao and Gabry (2024), and the tests hold it to
ArviZ's, which handles one term at a time and is too slow for a whole community.
"""

import numpy as np
from scipy.special import exprel, softmax

from occstan.model.arrays import Array

# A term that varies less than this between draws has no tail to fit, and needs none.
FLAT = 1e-9


def psis_loo(log_likelihood: Array) -> tuple[Array, Array]:
    """Each term's leave-one-out log predictive density and Pareto k, from terms x draws."""
    draws = log_likelihood.shape[1]
    size = int(3 * np.sqrt(draws)) if draws > 225 else draws // 5
    worst = log_likelihood.min(axis=1)
    weights = np.exp(worst[:, None] - log_likelihood)
    weights.partition(draws - size - 1, axis=1)
    cutoff, tail = weights[:, [-size - 1]], np.sort(weights[:, -size:], axis=1)

    smoothed, k = tail.copy(), np.zeros(len(tail))
    varies = tail[:, -1] - cutoff[:, 0] > FLAT
    k[varies], scale = _fit_pareto(tail[varies] - cutoff[varies])
    level = -np.log1p(-np.arange(0.5, size) / size)
    with np.errstate(over="ignore"):
        excess = scale[:, None] * level * exprel(k[varies, None] * level)
    smoothed[varies] = np.minimum(cutoff[varies] + excess, 1)

    # Outside the tail, a weight times its likelihood is the same for every draw.
    total = draws - size + (smoothed / np.maximum(tail, 1e-300)).sum(axis=1)
    return worst + np.log(total / (weights[:, :-size].sum(axis=1) + smoothed.sum(axis=1))), k


def reliable_k(draws: int) -> float:
    """The largest Pareto k that can be trusted with this many draws."""
    return min(1 - 1 / np.log10(draws), 0.7)


def _fit_pareto(excess: Array) -> tuple[Array, Array]:
    """Shape and scale for each sorted row, by Zhang and Stephens' (2009) estimator."""
    size = excess.shape[1]
    points = 30 + int(np.sqrt(size))
    # A sampler that stood still repeats a draw, which can put the quartile at zero.
    quartile = np.maximum(excess[:, int(size / 4 + 0.5) - 1], 1e-100)
    steps = 1 - np.sqrt(points / np.arange(0.5, points))
    grid = 1 / excess[:, -1] + steps[:, None] / (3 * quartile)

    def shape(theta: Array) -> Array:
        return np.log1p(-theta[:, None] * excess).mean(axis=1)

    shapes = np.array([shape(theta) for theta in grid])
    theta = (grid * softmax(size * (np.log(-grid / shapes) - shapes - 1), axis=0)).sum(axis=0)
    k = shape(theta)
    return (size * k + 5) / (size + 10), -k / theta  # A weak prior draws k towards 0.5.
