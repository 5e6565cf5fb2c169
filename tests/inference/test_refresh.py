"""The further Metropolis steps, against a posterior that is summed on a grid."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from occstan.inference.diagnostics import ess
from occstan.inference.refresh import refreshed
from occstan.model.vectors import as_draws, as_vectors
from tests.made_up import constant_model
from tests.monte_carlo import assert_within_error, errors_apart

COUNTS = np.array([0, 0, 0, 0, 1, 1, 0, 2, 0, 0])
GRID = np.stack(np.meshgrid(*[np.linspace(-12, 12, 600)] * 2), axis=-1).reshape(-1, 2)


def posterior(mean, sd):
    (psi, p), y = expit(GRID.T), COUNTS[:, None]
    likelihood = np.log(psi * p**y * (1 - p) ** (3 - y) + (1 - psi) * (y == 0)).sum(axis=0)
    return softmax(likelihood - 0.5 * np.square((GRID - mean) / sd).sum(axis=1))


@pytest.mark.sampling
@pytest.mark.parametrize("name", ["ssom", "msom"])
def test_sticky_draws_come_loose_and_keep_their_posterior(name, seed):
    """Each chain has a community of its own, and repeats each exact draw 20 times."""
    rng = np.random.default_rng(seed)
    model, data = constant_model((COUNTS[:, None] > np.arange(3))[None])
    mu = np.array([[1, -1], [-1, 0]] if name == "msom" else [[0, 0]] * 2, dtype=float)
    sigma = np.array([[2, 1], [0.7, 1.5]] if name == "msom" else [[2.25] * 2] * 2)
    exact = [posterior(*each) for each in zip(mu, sigma, strict=True)]
    sticky = np.array([rng.choice(GRID, 200, p=each).repeat(20, axis=0) for each in exact])
    vectors = {"coefficients": sticky[:, :, None]}
    vectors |= {
        n: np.tile(x[:, None, None], (4000, 1, 1)) for n, x in [("mu", mu), ("sigma", sigma)]
    }
    model = model.pooled_as(name)
    moved = as_vectors(model, refreshed(model, data, as_draws(model, vectors), seed))[:, :, 0]
    for draws, weights in zip(moved, exact, strict=True):
        assert ess(draws[None]).min() > 1500
        moments = np.hstack([draws, draws**2])[None]
        assert_within_error(errors_apart(moments, weights @ np.hstack([GRID, GRID**2]), 0))
