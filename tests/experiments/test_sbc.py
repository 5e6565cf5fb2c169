import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments import sbc
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.study.simulate import balanced_design


def leaves_the_band(ranks):
    table = sbc.ecdf_table(pd.DataFrame({"model": "msom", "quantity": "x", "rank": ranks}))
    return table["outside"].any()


def test_the_band_holds_the_whole_ecdf_as_often_as_it_says():
    lower, upper = sbc.simultaneous_band(150, 0.1)
    ranks = np.random.default_rng(1).integers(sbc.KEPT + 1, size=(4000, 150, 1))
    counts = (ranks <= np.arange(sbc.KEPT + 1)).sum(axis=1)
    assert ((counts < lower) | (counts > upper)).any(axis=1).mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(("mean", "sd", "wrong"), [(0, 1, False), (0.4, 1, True), (0, 0.5, True)])
def test_a_biased_or_overconfident_posterior_leaves_the_band(mean, sd, wrong):
    rng = np.random.default_rng(2)
    ranks = (rng.normal(mean, sd, (200, sbc.KEPT)) < rng.normal(size=(200, 1))).sum(axis=1)
    assert leaves_the_band(ranks) == wrong


def test_the_truth_comes_from_the_priors():
    priors = Priors(coefficient_sd=3, mean_sd=0.5, sd_scale=2)
    model = Model("hybrid", balanced_design(4, 2, "dummy"), np.zeros((2, 8), np.int8), priors)
    rng = np.random.default_rng(3)
    truths = [sbc.draw_truth(model, priors, rng) for _ in range(1000)]
    coefficient, mean, sd = (
        np.array([getattr(truth, name)[0, 0, 0] for truth in truths])
        for name in ("coefficients", "community_mean", "community_sd")
    )
    for values, distribution in [
        (coefficient[:, 1], stats.norm(0, 3)),
        (mean[:, 0], stats.norm(0, 0.5)),
        (sd[:, 2], stats.halfcauchy(0, 2)),
        (((coefficient - mean) / sd)[:, 0], stats.norm()),
    ]:
        assert stats.kstest(values, distribution.cdf).pvalue > 0.001


def test_a_wrong_prior_fails_with_the_real_sampler():
    rows = [row for number in range(20) for row in sbc.rank_replicate("ssom", 1, number, 0.1)]
    assert sbc.ecdf_table(pd.DataFrame(rows))["outside"].any()
