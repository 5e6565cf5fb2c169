import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import expit

from occstan.posterior.loo import Loo, leave_one_out, rank_models
from occstan.posterior.psis import psis_loo
from tests.made_up import constant_model, draws_of


@pytest.mark.parametrize("draws", [100, 1000, 4000])
def test_psis_matches_arviz(draws):
    rng = np.random.default_rng(1)
    terms = -0.5 * (rng.normal(size=(12, draws)) * np.linspace(0.1, 2, 12)[:, None] - 1) ** 2
    elpd, k = psis_loo(terms)
    expected_elpd, expected_k, _ = array_stats.loo(terms[:, None], chain_axis=1, draw_axis=2)
    assert k.min() < 0.5 < 1 < k.max()
    np.testing.assert_allclose(k, expected_k, atol=1e-6)
    np.testing.assert_allclose(elpd, expected_elpd, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_constant_repeated_and_overwhelming_terms_stay_finite():
    rng = np.random.default_rng(1)
    stuck = np.r_[np.full(990, -1.0), rng.normal(-3, 0.1, 10)]
    overwhelming = np.r_[rng.normal(-1, 0.1, 999), -900]
    elpd, k = psis_loo(np.array([np.full(1000, -2.0), stuck, overwhelming]))
    assert elpd[0] == pytest.approx(-2)
    assert np.isfinite([elpd, k]).all()
    assert k[0] < 0.5 < 0.7 < k[2]


def test_loo_matches_leaving_each_site_out_exactly():
    rng = np.random.default_rng(2)
    counts = np.array([0, 0, 0, 0, 1, 1, 2, 3, 0, 2, 1, 0, 0, 2, 1])
    grid = np.stack(np.meshgrid(*[np.linspace(-9, 9, 300)] * 2), axis=-1).reshape(-1, 2)
    psi, p = expit(grid.T)
    y = counts[:, None]
    likelihood = psi * p**y * (1 - p) ** (3 - y) + (1 - psi) * (y == 0)
    posterior = np.exp(-0.5 * (grid**2).sum(axis=1) / 2.25**2) * likelihood.prod(axis=0)
    posterior /= posterior.sum()
    exact = -np.log((posterior / likelihood).sum(axis=1))

    # The last site was visited, but this species was not looked for there.
    model, data = constant_model(np.r_[np.arange(3) < y, [[-1] * 3]][None])
    draws = rng.choice(grid, (4, 5000, 1), p=posterior)
    loo = leave_one_out(model, data, draws_of(model, draws))
    np.testing.assert_allclose(loo.elpd[0, :-1], exact, atol=0.03)
    assert np.isnan(loo.elpd[0, -1])


def test_the_error_of_a_difference_is_clustered_by_site():
    # All 50 species at a site move together, so there are 10 pieces of evidence, not 500.
    by_site = np.array([1, -1, 1, -1, 1, -1, 1, -1, 1, 1]) * 0.2
    ahead, k = np.tile(by_site, (50, 1)), np.zeros((50, 10))
    table = rank_models(
        {"ssom": Loo(k - 1, k, 4000), "msom": Loo(ahead - 1, k + 0.8, 4000)}, np.arange(10)
    )
    assert list(table["model"]) == ["msom", "ssom"]
    assert table["difference"][1] == pytest.approx(-20)
    assert table["difference_se"][1] == pytest.approx(50 * by_site.std(ddof=1) * np.sqrt(10))
    assert not table["worse"].any()
    assert list(table["unreliable_terms"]) == [500, 0]

    clear = rank_models(
        {"ssom": Loo(k - 1, k, 4000), "msom": Loo(ahead / 10 - 0.9, k, 4000)}, np.arange(10)
    )
    assert list(clear["worse"]) == [False, True]
