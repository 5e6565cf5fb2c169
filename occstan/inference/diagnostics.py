"""Convergence diagnostics of draws that are chain x draw x quantity.

They follow Vehtari et al. (2021) and are tested against ArviZ, whose own functions loop over
quantities in Python and would take longer than a study's fits do.
"""

from functools import lru_cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

from occstan.model.arrays import Array


def gelman_rubin(draws: Array) -> Array:
    """R-hat as coda's `gelman.diag` computes it, with `autoburnin` off."""
    m, n = draws.shape[:2]
    means, variances = draws.mean(axis=1, dtype=float), draws.var(axis=1, ddof=1, dtype=float)

    def cov(a: Array, b: Array) -> Array:
        return ((a - a.mean(axis=0)) * (b - b.mean(axis=0))).sum(axis=0) / (m - 1)

    within, between, c = variances.mean(axis=0), n * cov(means, means), 1 + 1 / m
    pooled = ((n - 1) * within + c * between) / n
    cross = cov(variances, means**2) - 2 * means.mean(axis=0) * cov(variances, means)
    pooled_variance = (
        (n - 1) ** 2 * cov(variances, variances) / m
        + 2 * c**2 * between**2 / (m - 1)
        + 2 * (n - 1) * c * n / m * cross
    ) / n**2
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = 2 * pooled**2 / pooled_variance
        return np.sqrt((1 + 2 / (freedom + 1)) * pooled / within)


def ess(draws: Array) -> Array:
    """The effective sample size of the mean."""
    return _ess(_split(draws.astype(float)))


def rank_diagnostics(draws: Array) -> dict[str, Array]:
    """Rank-normalised split R-hat, and the bulk and tail effective sample sizes."""
    halves = _split(draws)
    scores, ordered = _normal_scores(halves)
    low, median, high = quantiles(ordered, [0.05, 0.5, 0.95])[..., None, None]
    folded = _normal_scores(np.abs(halves - median))[0]
    bulk, *tails = _ess(np.stack([scores, halves <= low, halves <= high], dtype=np.float32))
    return {
        "rhat": np.maximum(_rhat(scores), _rhat(folded)),
        "ess_bulk": bulk,
        "ess_tail": np.fmin(*tails),
    }


def quantiles(ordered: Array, levels: list[float]) -> Array:
    """NumPy's default quantiles, of rows that are already sorted: level x row."""
    position = np.array(levels) * (ordered.shape[1] - 1)
    below = position.astype(int)
    low, high = ordered[:, below], ordered[:, below + 1]
    return (low + (position - below) * (high - low)).T


def _split(draws: Array) -> Array:
    """Quantity x half-chain x draw."""
    half = draws.shape[1] // 2
    # Sorts, sums and transforms are all quicker along rows that lie together in memory.
    by_quantity = np.ascontiguousarray(draws.transpose(2, 0, 1))
    return np.concatenate([by_quantity[..., :half], by_quantity[..., -half:]], axis=1)


@lru_cache(maxsize=8)
def _scores_of_ranks(count: int) -> Array:
    """For ranks 1, 1.5, 2 and so on: tied draws share their mean rank."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _normal_scores(halves: Array) -> tuple[Array, Array]:
    """Each draw's normal score, and each quantity's draws in rising order."""
    rows, count = len(halves), halves[0].size
    order = (halves.reshape(rows, count).argsort(axis=1) + count * np.arange(rows)[:, None]).ravel()
    ordered = halves.ravel()[order]
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    is_new[::count] = True
    first = np.flatnonzero(is_new)
    ties = np.diff(first, append=len(order))
    scores = np.empty(len(order))
    scores[order] = np.repeat(_scores_of_ranks(count)[2 * (first % count) + ties - 1], ties)
    return scores.reshape(halves.shape), ordered.reshape(rows, count)


def _rhat(halves: Array) -> Array:
    n = halves.shape[-1]
    within = halves.var(axis=-1, ddof=1).mean(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt((n - 1) / n + halves.mean(axis=-1).var(axis=-1, ddof=1) / within)


def _ess(halves: Array) -> Array:
    m, n = halves.shape[-2:]
    means = halves.mean(axis=-1, keepdims=True)
    size = next_fast_len(2 * n, real=True)
    spectrum = rfft(halves - means, size)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    covariance = irfft(power, size)[..., :n].astype(float) / n
    total = covariance[..., :1] + means.var(axis=-2, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        rho = 1 - (covariance[..., :1] * n / (n - 1) - covariance) / total
    rho[..., 0] = 1

    # Geyer's initial monotone sequence: sums of pairs, up to the first that is not positive.
    last = 2 * ((n - 1) // 2)
    even = rho[..., 0:last:2]
    pairs = even + rho[..., 1:last:2]
    kept = np.logical_and.accumulate(pairs[..., :-1] > 0, axis=-1)
    monotone = np.minimum.accumulate(pairs[..., :-1], axis=-1)
    following = np.take_along_axis(even, kept.sum(axis=-1, keepdims=True), axis=-1)[..., 0]
    tau = 2 * np.where(kept, monotone, 0).sum(axis=-1) - 1 + np.maximum(following, 0)
    return m * n / np.maximum(tau, 1 / np.log10(m * n))
