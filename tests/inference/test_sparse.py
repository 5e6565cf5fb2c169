"""Surveys with next to no detections, against the posterior by importance sampling."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from occstan.inference.engines import sample
from occstan.inference.sampler import Sampler
from occstan.inference.stan_data import stan_data
from occstan.model.draws import Parameter
from occstan.model.priors import Priors
from occstan.model.simulate import simulate_detections
from occstan.model.vectors import as_draws
from occstan.study.simulate import balanced
from tests.monte_carlo import allowed, assert_within_error, errors_apart


@pytest.mark.sampling
def test_with_nothing_detected_the_communitys_spread_stays_open(seed):
    species, sites, visits = 25, 8, 2
    rng, scale = np.random.default_rng(1), 2.25
    mean, sd = (
        rng.normal(0, scale, (20_000, 1, 3)),
        scale * abs(rng.standard_cauchy((20_000, 1, 3))),
    )
    beta0, beta1, alpha = np.unstack(mean + sd * rng.standard_normal((200, 3)), axis=2)
    found = 1 - expit(-alpha) ** visits
    unseen = ((1 - expit(beta0) * found) * (1 - expit(beta0 + beta1) * found)) ** (sites / 2)
    weight = unseen.mean(axis=1) ** species
    weight /= weight.sum()
    expected = weight @ (sd[:, 0] < 1)
    variance = weight**2 @ ((sd[:, 0] < 1) - expected) ** 2

    def errors(priors):
        model, nothing = balanced(species, sites, visits, "dummy")
        model = replace(model, priors=priors).pooled_as("msom")
        draws = sample(model, nothing, Sampler(draws=1000), seed).draws
        sds = np.dstack([draws[Parameter(p, term.name, "sd")] for p, term in model.terms])
        return errors_apart(sds < 1, expected, variance)

    assert_within_error(errors(Priors()))
    assert abs(errors(Priors(sd_scale=1))).max() > allowed(3)


@given(
    means=st.lists(st.floats(-8, 8), min_size=3, max_size=3),
    sd=st.floats(0, 3),
    name=st.sampled_from(["msom", "hybrid"]),
)
def test_the_approximation_claims_no_more_than_the_visits_can_tell(means, sd, name):
    rng, (model, data) = np.random.default_rng(1), balanced(25, 6, 2, "dummy")
    truth = as_draws(model, {"coefficients": rng.normal(means, sd, (25, 3))}, ())
    data = replace(data, detections=simulate_detections(model, data, truth, rng))
    # A visit is one Bernoulli trial, whose information on its logit is at most a quarter.
    assert stan_data(model.pooled_as(name), data)["information"].max() <= 6 * 2 / 4
