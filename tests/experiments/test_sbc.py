from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments import sbc
from occstan.model.draws import Parameter
from occstan.model.priors import Priors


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
    priors = Priors(coefficient_sd=3, mean_sd=0.5, sd_scale=2, random_sd_scale=0.8)
    model, rng = replace(sbc.points_in_plots()[0], priors=priors), np.random.default_rng(3)
    truths = {
        each.name: [sbc.draw_truth(each, rng) for _ in range(1000)]
        for each in (model, model.pooled_as("hybrid"))
    }

    def drawn(term, kind="coefficient", process="occupancy", name="hybrid"):
        return np.array([truth[Parameter(process, term, kind)].flat[0] for truth in truths[name]])

    mean, plot = drawn("intercept", "mean"), "(1 | plot)"
    own, shared, lone = (
        drawn(plot, "sd"),
        drawn(plot, "shared sd"),
        drawn(plot, "own sd", name="ssom"),
    )
    for values, distribution in [
        (drawn("treatment"), stats.norm(0, 3)),
        (mean, stats.norm(0, 0.5)),
        (drawn("intercept", "sd", "detection"), stats.halfcauchy(0, 2)),
        ((drawn("intercept") - mean) / drawn("intercept", "sd"), stats.norm()),
        *[(sd, stats.halfnorm(0, 0.8)) for sd in (own, shared, lone)],
        (drawn(plot) / np.hypot(own, shared), stats.norm()),
        (drawn(plot, name="ssom") / lone, stats.norm()),
    ]:
        assert stats.kstest(values, distribution.cdf).pvalue > 0.001


@pytest.mark.sampling
def test_a_wrong_prior_fails_with_the_real_sampler(seed):
    rows = [row for number in range(20) for row in sbc.rank_replicate("ssom", seed, number, 0.1)]
    assert sbc.ecdf_table(pd.DataFrame(rows))["outside"].any()
