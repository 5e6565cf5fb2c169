"""A quick normal approximation to the posterior, from which Stan takes its coordinates.

It only decides how fast Stan samples: the posterior is exact however rough this is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occstan.inference.information import score_and_information
from occstan.inference.statistics import Statistics
from occstan.model.arrays import Array, Index
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.model.vectors import mean_design, pooled_columns, sigma_index

# The share taken of each step. Whole ones can swing to and fro where detections are very few.
PACES = (1, 1, 1, 1, 0.5, 0.5, 0.5)
SIGMA_GRID = np.geomspace(0.02, 10, 40)
# Stands in for the zero of a shared term.
SHARED_SD = 1e-3
# A likelihood that only rises, as for a species seen everywhere, is taken to peak this far away.
FARTHEST_PEAK = 4.0
# With few sites a likelihood is a plateau, not a bell, so curvature overstates what it says.
# These allow for that. They were tuned on surveys simulated across the published grid, and fade
# away past its largest design.
FEW_SITES = 40
WEAK_INFORMATION = 3.0  # is halved; much more than this is left nearly whole
UNPOOLED_DOUBT = 1.0  # an unpooled coefficient's information is halved, however strong
MU_WIDENING = 0.7
SIGMA_WIDENING = 0.2
SIGMA_LIFT = 1.0  # in standard deviations


@dataclass(frozen=True, eq=False)
class Approximation:
    """Named as in the Stan programs' data block.

    Attributes:
        information, pull: species x coefficient; the log-likelihood of a coefficient b is
            roughly pull * b - information * b^2 / 2.
        mixing: a square root of the mean correlation among one species' coefficients.
        mu_centre, mu_spread: the community's means, and a square root of their covariance.
        sigma_centre, sigma_spread: the mean and standard deviation of each asinh(sigma).
    """

    information: Array
    pull: Array
    mixing: Array
    mu_centre: Array
    mu_spread: Array
    sigma_centre: Array
    sigma_spread: Array


@dataclass(frozen=True, eq=False)
class Pooling:
    """A model's priors and pooling, by position.

    Attributes:
        pooled: marks the coefficients that have a community mean.
        shares: sigma x pooled coefficient; 1 where the coefficient has that sigma.
        moved, traits: as `mean_design` gives them.
    """

    priors: Priors
    pooled: Array
    shares: Array
    moved: Index
    traits: Array

    @classmethod
    def of(cls, model: Model) -> Self:
        sigmas = sigma_index(model)
        shares = 1.0 * (np.arange(sigmas.max(initial=-1) + 1)[:, None] == sigmas)
        return cls(model.priors, pooled_columns(model), shares, *mean_design(model))

    def sds(self, asinh_sigma: Array) -> Array:
        """The prior sd of each coefficient."""
        sd = np.full(len(self.pooled), self.priors.coefficient_sd)
        sd[self.pooled] = np.maximum(np.sinh(asinh_sigma) @ self.shares, SHARED_SD)
        return sd


def approximate(statistics: Statistics, pooling: Pooling) -> Approximation:
    """Alternate a Fisher-scoring step for each species with an update of the community.

    The traits' coefficients are taken to be zero.
    """
    priors, pooled = pooling.priors, pooling.pooled
    sparse = min(1, FEW_SITES / statistics.units.sum())
    mode = np.zeros_like(statistics.linear)
    mu = np.zeros(len(pooled))
    sd = np.where(pooled, min(1, priors.sd_scale), priors.coefficient_sd)
    sigma_centre = sigma_spread = np.zeros(0)

    for pace in PACES:
        precision = sd**-2.0
        score, fisher = score_and_information(statistics, mode)
        covariance = np.linalg.inv(fisher + np.diag(precision))
        step = (covariance @ (score - (mode - mu) * precision)[..., None])[..., 0]
        step *= pace / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        mode = mode + step

        variance = np.diagonal(covariance, axis1=1, axis2=2)
        # The likelihood's own slope: short of the peak, the prior's does not balance it.
        slope = score - (fisher @ step[..., None])[..., 0]
        information = np.maximum(1 / variance - precision, np.abs(slope) / FARTHEST_PEAK)
        pull = information * mode + slope
        if pooled.any():
            mu[pooled], sigma_centre, sigma_spread = community(information, pull, pooling)
            sd = pooling.sds(sigma_centre + sparse * SIGMA_LIFT * sigma_spread)

    spread = np.sqrt(variance)
    correlation = (covariance / spread[:, :, None] / spread[:, None, :]).mean(axis=0)
    trust = information / (information + sparse * WEAK_INFORMATION)
    trust = np.where(pooled, trust, 1 / (1 + sparse * UNPOOLED_DOUBT))
    return Approximation(
        information=trust * information,
        pull=trust * pull,
        mixing=power(correlation, 0.5),
        mu_centre=mu[pooled],
        mu_spread=(1 + sparse * MU_WIDENING) * mu_spread(covariance, precision, pooling),
        sigma_centre=sigma_centre,
        sigma_spread=(1 + sparse * SIGMA_WIDENING) * sigma_spread,
    )


def community(information: Array, pull: Array, pooling: Pooling) -> tuple[Array, Array, Array]:
    """Each mu's mean, and each asinh(sigma)'s mean and sd, by summing over a grid of sigmas."""
    priors, shares = pooling.priors, pooling.shares
    information, pull = information[:, pooling.pooled], pull[:, pooling.pooled]
    grid = SIGMA_GRID * min(1, priors.sd_scale)
    variance = grid[:, None, None] ** 2
    shrinkage = 1 / (1 + variance * information)
    mu_precision = priors.mean_sd**-2 + (information * shrinkage).sum(axis=1)
    mu = (pull * shrinkage).sum(axis=1) / mu_precision
    evidence = (np.log(shrinkage) + variance * pull**2 * shrinkage).sum(axis=1)
    evidence += mu**2 * mu_precision - np.log(mu_precision)

    prior = grid / (1 + (grid / priors.sd_scale) ** 2)
    log_weight = evidence @ shares.T / 2 + np.log(prior)[:, None]
    weight = np.exp(log_weight - log_weight.max(axis=0))
    weight /= weight.sum(axis=0)
    u = np.arcsinh(grid)
    centre = u @ weight
    # The grid cannot show a spread finer than its own steps.
    squares = (u[:, None] - centre) ** 2 + (
        np.tanh(u)[:, None] * np.log(grid[1] / grid[0])
    ) ** 2 / 12
    means = np.where(shares.any(axis=0), (weight @ shares * mu).sum(axis=0), mu[0])
    return means, centre, np.sqrt((weight * squares).sum(axis=0))


def mu_spread(covariance: Array, precision: Array, pooling: Pooling) -> Array:
    """A square root of the means' covariance, from the species' own and their prior's."""
    values, vectors = np.linalg.eigh(
        np.diag(precision) - covariance * np.outer(precision, precision)
    )
    told = vectors * np.maximum(values, 0)[:, None] @ vectors.mT
    moved, traits = pooling.moved, pooling.traits[: len(told)]
    total = np.einsum("kmn,km,kn->mn", told[:, moved][..., moved], traits, traits)
    return power(total + np.eye(len(moved)) / pooling.priors.mean_sd**2, -0.5)


def power(symmetric: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * values[..., None, :] ** exponent @ vectors.mT
