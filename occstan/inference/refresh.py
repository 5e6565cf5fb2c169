"""Further Metropolis steps for the few species that mix slowly, as one with two modes does.

Given the community, the shared terms and the random effects, species are independent, so a step for
one of them costs a sliver of a gradient. It leaves the posterior as it is: a draw from it is still
one afterwards. Proposals come from a mixture that is fitted to the species' own draws, so they jump
between its modes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp

from occstan.inference.approximation import power
from occstan.inference.diagnostics import ess
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.likelihood import histories
from occstan.model.model import Model
from occstan.model.vectors import as_draws, as_vectors

# A species is slow if its draws are worth less than this share of their number.
SLOW = 0.25
# With so many steps for one species in so many, they add about a tenth to the time.
STEPS, ONE_IN = 10, 12
COMPONENTS, FREEDOM, FITTED_DRAWS = 4, 12, 2000


@dataclass(frozen=True, eq=False)
class Mixture:
    """Of multivariate t distributions. `roots` are the square roots of their scale matrices."""

    shares: Array
    centres: Array
    roots: Array

    @classmethod
    def fitted(cls, points: Array, axis: int) -> Self:
        """By EM, from equal slices along one axis."""
        size, whole = points.shape[1], np.cov(points.T)
        slices = points[:, axis].argsort().argsort() * COMPONENTS // len(points)
        belonging = np.eye(COMPONENTS)[:, slices]
        for _ in range(15):
            counts = belonging.sum(axis=1)[:, None] + 1e-9
            centres = belonging @ points / counts
            apart = points - centres[:, None]
            # A little of the whole keeps a small component from collapsing.
            scales = (apart.mT * belonging[:, None]) @ apart + size * whole
            mixture = cls(
                counts[:, 0] / counts.sum(),
                centres,
                power(scales / (counts + size)[..., None], 0.5),
            )
            parts = mixture.log_parts(points)
            belonging = np.exp(parts - logsumexp(parts, axis=0))
        return mixture

    def log_parts(self, points: Array) -> Array:
        """Component x point, up to a constant."""
        squares = np.square((points - self.centres[:, None]) @ np.linalg.inv(self.roots)).sum(
            axis=2
        )
        heights = np.log(self.shares) - np.linalg.slogdet(self.roots)[1]
        return heights[:, None] - (FREEDOM + points.shape[1]) / 2 * np.log1p(squares / FREEDOM)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        which = rng.choice(COMPONENTS, count, p=self.shares)
        deviates = rng.standard_normal((count, 1, self.centres.shape[1]))
        spread = np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (count, 1)))
        return self.centres[which] + spread * (deviates @ self.roots[which])[:, 0]


def refreshed(model: Model, data: Dataset, draws: Draws, seed: int) -> Draws:
    """With the slowest species' own coefficients moved, and all else as it was."""
    vectors, rng = as_vectors(model, draws), np.random.default_rng(seed)
    own = _own_columns(model)
    shares = np.array([ess(each[..., own]) for each in np.moveaxis(vectors, 2, 0)])
    shares /= np.prod(draws.shape)
    slowest = np.argsort(shares.min(axis=1))[: 1 + model.species // ONE_IN]
    if not len(slow := slowest[shares[slowest].min(axis=1) < SLOW]):
        return draws
    flat = draws.flat()
    priors = [model.prior(flat, process, term) for process, term in model.terms]
    means, sds = (np.dstack([each[slow] for each in part]) for part in zip(*priors, strict=True))
    for k, mean, sd in zip(slow, means[..., own], sds[..., own], strict=True):
        points = vectors[:, :, k, own].reshape(mean.shape).astype(float)
        mixture = Mixture.fitted(points[:: 1 + len(points) // FITTED_DRAWS], shares[k].argmin())
        alone = replace(data, detections=data.detections[[k]])
        log_density = _conditional(model, alone, flat.of_species(k), mean, sd)
        moved = _metropolis(log_density, points, mixture, rng)
        vectors[:, :, k, own] = moved.reshape(*draws.shape, -1)
    return Draws({**draws.arrays, **as_draws(model, {"coefficients": vectors}).arrays})


def _own_columns(model: Model) -> Array:
    return np.flatnonzero([not t.is_shared for _, t in model.terms for _ in range(t.width)])


def _conditional(
    model: Model, data: Dataset, given: Draws, mean: Array, sd: Array
) -> Callable[[Array], Array]:
    """The log density of one species' own coefficients, given all else in each of its draws."""
    (history,), own = histories(model, data), _own_columns(model)
    vectors = as_vectors(model, given).astype(float)

    def log_density(points: Array) -> Array:
        vectors[:, 0, own] = points
        moved = as_draws(model, {"coefficients": vectors}, given.leading)
        likelihood = history.total(Draws({**given.arrays, **moved.arrays}, given.leading))
        return likelihood - 0.5 * np.square((points - mean) / sd).sum(axis=1)

    return log_density


def _metropolis(
    log_density: Callable[[Array], Array],
    points: Array,
    proposal: Mixture,
    rng: np.random.Generator,
) -> Array:
    def log_weight(values: Array) -> Array:
        return log_density(values) - logsumexp(proposal.log_parts(values), 0)

    points, weight = points.copy(), log_weight(points)
    for _ in range(STEPS):
        proposed_weight = log_weight(proposed := proposal.draw(len(points), rng))
        moves = proposed_weight - weight > -rng.standard_exponential(len(points))
        points[moves], weight[moves] = proposed[moves], proposed_weight[moves]
    return points
