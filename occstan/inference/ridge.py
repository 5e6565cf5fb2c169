"""Coordinates that follow each species' ridge. As in `approximation`, they decide only speed.

A species that is seldom detected may be rare, or common and hard to find. So its posterior is a
ridge along the occupancy intercept, with a wall at one end and a long tail at the other, and it
bends as detection makes up for log(psi), and flares. No normal distribution describes that.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from occstan.inference.approximation import Approximation, Pooling, community, mu_spread, power
from occstan.inference.information import score_and_information
from occstan.inference.statistics import Statistics
from occstan.model.arrays import Array, softplus

# Steps down and up the intercept, and their length in the standard deviations that hold there.
STEPS_DOWN, STEPS_UP, STEP = 5, 8, 0.8
# Chains diverge where the community is wider than the ridges allow for, and seldom where it is
# narrower. So the last walk has each sigma this many of its standard deviations higher.
SIGMA_LIFT = 1.5
# At 1, the sampler could not pass the wall.
MOST_SKEW = 0.8
# Where log(psi) is nearly straight, this keeps the bend from standing in for the slope.
BEND_PENALTY, FLARE_PENALTY = 1e-4, 1e-2


@dataclass(frozen=True, eq=False)
class Ridges:
    """Named as in `stan/include/ridge.stan`. The matrices are species x coefficient."""

    ridge_centre: Array
    ridge_scale: Array
    ridge_skew: Array
    own_centre: Array
    along: Array
    bend: Array
    across: Array
    flare: Array

    @classmethod
    def none(cls, species: int, size: int) -> "Ridges":
        across, flare = np.zeros((0, species, size)), np.zeros((2, 0, size))
        return cls(*[*np.zeros((3, 0)), *np.zeros((3, 0, size)), across, flare])

    def with_extras(self, count: int) -> "Ridges":
        """For further species, whose coordinates are left as they are."""
        if not len(self.across):
            return self
        axes = np.tile(np.eye(self.along.shape[1])[:, None], (1, count, 1))
        zero, zeros = np.zeros(count), 0 * axes[0]
        plain = (zero, zero + 1, zero, zeros, axes[0], zeros, axes[1:], 0 * axes[:2])
        pairs = zip(vars(self).values(), plain, strict=True)
        return Ridges(*(np.concatenate(pair, int(pair[0].ndim == 3)) for pair in pairs))


class Path(NamedTuple):
    """Points along the ridges, species x point, in order of the intercept.

    Attributes:
        crest: the likeliest coefficients, given the intercept.
        width: their covariance there.
        weight: the share of the posterior that each point stands for.
    """

    crest: Array
    width: Array
    weight: Array

    def mean(self, values: Array) -> Array:
        return np.einsum("kn,kn...->k...", self.weight, values)

    def regression(self, columns: list[Array], values: Array, penalty: float = 1e-9) -> Array:
        """Column x species x value, with a constant first. The last column is penalised."""
        x = np.stack([np.ones_like(self.weight), *columns], axis=2)
        normal = self.mean(x[..., None] * x[:, :, None]) + np.diag([0, 1e-9, penalty])
        return np.linalg.solve(normal, (x.mT * self.weight[:, None]) @ values).swapaxes(0, 1)


def follow_ridges(
    statistics: Statistics, rough: Approximation, pooling: Pooling
) -> tuple[Approximation, Ridges]:
    """Walk the ridges, update the community from what they show, and walk them again."""
    better, pooled = rough, pooling.pooled
    for is_last in (False, True) if pooled.any() else (True,):
        sds = pooling.sds(better.sigma_centre + is_last * SIGMA_LIFT * better.sigma_spread)
        mu, precision = np.zeros(len(pooled)), sds**-2.0
        mu[pooled] = better.mu_centre
        start = (better.pull + mu * precision) / (better.information + precision)
        path = _walk(statistics, start, mu, precision)
        mean = path.mean(path.crest)
        apart = path.crest - mean[:, None]
        covariance = path.mean(path.width + apart[..., None] * apart[:, :, None])
        # The community learns from each coefficient's margin. Stan is told its precision given the
        # others, since a change of sigma then keeps a species on its ridge.
        known = _diagonal(np.linalg.inv(covariance)) if is_last else 1 / _diagonal(covariance)
        information = np.maximum(known - precision, 0)
        pull = mean * (information + precision) - mu * precision
        better = replace(better, information=information, pull=pull)
        if not is_last:
            means, *sigmas = community(information, pull, pooling)
            better = replace(
                better, mu_centre=means, sigma_centre=sigmas[0], sigma_spread=sigmas[1]
            )

    spread = mu_spread(covariance, precision, pooling)
    better = replace(better, mixing=0 * rough.mixing, mu_spread=spread)
    return better, _ridges(path, mean, np.sqrt(information + precision))


def _walk(statistics: Statistics, start: Array, mu: Array, precision: Array) -> Path:
    def settle(guess: Array) -> tuple[Array, Array, Array]:
        """The crest at this intercept, the covariance there, and the log density's slope."""
        score, fisher = score_and_information(statistics, guess)
        covariance = np.linalg.inv(fisher + np.diag(precision))
        step = (covariance @ (score - (guess - mu) * precision)[..., None])[..., 0]
        slope = step[:, :1] / covariance[:, 0, :1]
        step -= slope * covariance[:, 0]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        return guess + step, covariance, slope[:, 0]

    points = [settle(settle(start)[0])]
    for way in [-1] * STEPS_DOWN + [1] * STEPS_UP:
        crest, covariance, _ = points[0 if way < 0 else -1]
        stride = STEP * covariance[:, 0] / np.sqrt(covariance[:, 0, :1])
        points.insert(0 if way < 0 else len(points), settle(crest + way * stride))
    crest, covariance, slope = (np.stack(each, axis=1) for each in zip(*points, strict=True))
    with_intercept = covariance[:, :, :1]
    width = covariance - with_intercept.mT * with_intercept / with_intercept[..., :1]
    # Laplace's method across the ridge.
    rises = (slope[:, 1:] + slope[:, :-1]) / 2 * np.diff(crest[..., 0])
    log_density = np.pad(rises.cumsum(axis=1), [(0, 0), (1, 0)])
    log_density += np.linalg.slogdet(width[..., 1:, 1:])[1] / 2
    return Path(crest, width, softmax(log_density + np.log(np.gradient(crest[..., 0], axis=1)), 1))


def _ridges(path: Path, mean: Array, unit: Array) -> Ridges:
    """In `unit`s about the `mean`, as Stan's `mixed` is."""
    intercept = path.crest[..., :1]
    first = ndtri(np.clip(path.weight.cumsum(axis=1) - path.weight / 2, 1e-6, 1 - 1e-6))
    # Chains diverge in the tails, so those count for more than their share.
    weight = np.sqrt(path.weight)
    path = path._replace(weight=weight / weight.sum(axis=1, keepdims=True))
    far = np.hypot(first, 1)
    centre, scale, skew = path.regression([first, far], intercept)[..., 0]
    scale = np.maximum(scale, 0.1 / unit[:, 0])
    kept = np.clip(skew, -MOST_SKEW * scale, MOST_SKEW * scale)
    centre += (skew - kept) * path.mean(far)

    columns = [intercept[..., 0], softplus(-intercept[..., 0])]
    own_centre, along, bend = path.regression(columns, path.crest - mean[:, None], BEND_PENALTY)
    own_centre[:, 0], along[:, 0], bend[:, 0] = -mean[:, 0], 1, 0
    # Towards the tail, where it may be anywhere, the data say less about a species' slopes.
    width, shape = path.width[..., 1:, 1:], [first / far, 1 / far]
    _, *flare = path.regression(shape, np.log(_diagonal(width)) / 2, FLARE_PENALTY)
    flared = np.exp(np.einsum("skn,skp->knp", shape, flare))
    root = power(path.mean(width / flared[..., None] / flared[:, :, None]), 0.5).swapaxes(0, 1)
    across, flares = (np.pad(x, [(0, 0), (0, 0), (1, 0)]) for x in (root, flare))
    scaled = (unit * x for x in (own_centre, along, bend, across))
    return Ridges(centre, scale, kept, *[*scaled, flares])


def _diagonal(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
