import runpy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments import sbc
from experiments.running import run_in_parallel
from occstan.model.draws import Parameter
from occstan.model.priors import Priors
from tests.monte_carlo import FALSE_ALARM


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
@pytest.mark.parametrize(("prior_scale", "wrong"), [(1, False), (4, True)])
def test_the_real_sampler_passes_unless_the_truth_has_another_prior(prior_scale, wrong, seed):
    fits = [sbc.rank_replicate("ssom in plots", seed, number, prior_scale) for number in range(20)]
    ranks = pd.DataFrame([row for rows in fits for row in rows])
    assert "failure" not in ranks
    assert sbc.ecdf_table(ranks, FALSE_ALARM)["outside"].any() == wrong


def test_the_scripts_workers_rank_the_sds_of_a_random_effect():
    # As a script's, its functions reach the workers by value and not by name.
    rank = runpy.run_path(sbc.__file__)["rank_replicate"]
    jobs = [partial(rank, f"{name} in plots", 1, 0, 1) for name in ("ssom", "msom")]
    ssom, msom = ({row["quantity"] for row in rows} for rows in run_in_parallel(jobs, 1, "Fitting"))
    assert {"(1 | plot)", "own sd of (1 | plot)"} <= ssom
    assert {"(1 | plot)", "shared sd of (1 | plot)", "sd of (1 | plot)"} <= msom
