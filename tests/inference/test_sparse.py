"""Surveys with next to no detections, against the posterior by importance sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from occstan.inference.approximation import approximate
from occstan.inference.engines import sample
from occstan.inference.sampler import Sampler
from occstan.inference.statistics import sufficient_statistics
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.model.simulate import simulate_detections
from occstan.study.simulate import balanced_design


def test_with_nothing_detected_the_communitys_spread_stays_open():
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
    expected = weight @ (sd[:, 0] < 1) / weight.sum()

    nothing = np.zeros((species, sites * visits), dtype=np.int8)
    model = Model("msom", balanced_design(sites, visits, "dummy"), nothing, Priors())
    draws = sample(model, Sampler(), 1, cores=2)
    assert (draws.community_sd < 1).mean(axis=(0, 1, 2)) == pytest.approx(expected, abs=0.1)


@given(
    means=st.lists(st.floats(-8, 8), min_size=3, max_size=3),
    sd=st.floats(0, 3),
    name=st.sampled_from(["msom", "hybrid"]),
)
def test_the_approximation_claims_no_more_than_the_visits_can_tell(means, sd, name):
    rng, design = np.random.default_rng(1), balanced_design(6, 2, "dummy")
    detections = simulate_detections(design, rng.normal(means, sd, (25, 3)), rng)
    model = Model(name, design, detections, Priors())
    approximation = approximate(model, sufficient_statistics(design, detections))
    # A visit is one Bernoulli trial, whose information on its logit is at most a quarter.
    assert approximation.information.max() <= 6 * 2 / 4
