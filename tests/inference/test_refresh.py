"""The further Metropolis steps, against a posterior that is summed on a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from occstan.inference.diagnostics import ess
from occstan.inference.refresh import refreshed
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.vectors import as_draws, as_vectors
from tests.made_up import constant_model, survey_of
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


@pytest.mark.sampling
def test_random_effects_and_shared_terms_are_held_where_each_draw_has_them(seed):
    rng = np.random.default_rng(seed)
    survey = survey_of(pd.DataFrame({"site": range(12), "block": [*"abc"] * 4}), species=3)
    formulas = {"occupancy": "~ (1 | block)", "detection": "~ shared(observer)"}
    model = build_model(survey, **formulas).pooled_as("msom")
    data = Dataset.of(model, survey)
    y, w = data.detections[1].reshape(12, 3), data.detection.matrix[:, 1:]
    u, shared = rng.normal(0, 2, (2, 1, 3, 3)), rng.normal(0, 2, (2, 1, 1, w.shape[1]))

    def exact(chain):
        psi = expit(GRID[:, :1] + u[chain, 0, 1, data.occupancy.levels[:, 0]])
        p = expit(GRID[:, 1:, None] + (w @ shared[chain, 0, 0]).reshape(12, 3))
        sites = psi * np.where(y, p, 1 - p).prod(axis=2) + (1 - psi) * ~y.any(axis=1)
        return softmax(np.log(sites).sum(axis=1) - 0.5 * np.square(GRID / 2).sum(axis=1))

    weights, own = [exact(0), exact(1)], rng.normal(size=(2, 4000, 3, 2))
    own[:, :, 1] = [rng.choice(GRID, 200, p=each).repeat(20, axis=0) for each in weights]
    before = np.concatenate([own, np.tile(shared, (1, 4000, 3, 1))], axis=3)
    vectors = {
        "coefficients": before,
        "u": np.tile(u, (1, 4000, 1, 1)),
        "mu": before[:, :, :1] * (np.arange(before.shape[3]) >= 2),
        "sigma": np.full((2, 4000, 1, 2), 2.0),
    }
    after = as_vectors(model, refreshed(model, data, as_draws(model, vectors), seed))
    assert np.array_equal(after[..., 2:], before[..., 2:])
    for draws, each in zip(after[:, :, 1, :2], weights, strict=True):
        assert ess(draws[None]).min() > 1000
        moments = np.hstack([draws, draws**2])[None]
        assert_within_error(errors_apart(moments, each @ np.hstack([GRID, GRID**2]), 0))
