import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_expit

from occstan.inference.mle import log_likelihood
from occstan.model.design import Design, Process
from occstan.model.likelihood import site_terms
from occstan.model.model import Model
from occstan.model.priors import Priors


def random_survey(rng, visits):
    """Covariates of few values, so that sites share terms; and visits that a species misses."""

    def process(rows):
        matrix = np.column_stack([np.ones(rows), rng.choice([-1, 0.5], rows)])
        return Process(matrix, ("intercept", "x"), ("intercept", "x"), (False, False))

    visit_site = np.repeat(np.arange(12), rng.integers(1, visits + 1, 12))
    detections = rng.choice(np.int8([-1, 0, 1]), (3, len(visit_site)), p=[0.2, 0.6, 0.2])
    return Design(process(12), process(len(visit_site)), visit_site), detections


def both_states(design, history, coefficients):
    """Each site's log probability of its data with the species absent, and with it present."""
    eta = design.occupancy.matrix @ coefficients[:2]
    nu = design.detection.matrix @ coefficients[2:]
    absent, present = log_expit(-eta), log_expit(eta)
    for site, y, logit in zip(design.visit_site, history, nu, strict=True):
        if y >= 0:
            present[site] += log_expit(logit if y else -logit)
        if y == 1:
            absent[site] = -np.inf
    return absent, present


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 300]), st.sampled_from([1, 30, 500]))
def test_terms_and_presence_match_a_sum_over_both_states(seed, visits, spread):
    rng = np.random.default_rng(seed)
    design, detections = random_survey(rng, visits)
    coefficients = rng.normal(0, spread, (1, 4))
    for history, terms in zip(detections, site_terms(design, detections), strict=True):
        absent, present = both_states(design, history, coefficients[0])
        total = np.logaddexp(absent, present)
        found = terms.log_likelihood(coefficients)[terms.term, 0]
        np.testing.assert_allclose(found, total, rtol=1e-9, atol=1e-8)
        presence = terms.presence(coefficients)[terms.term, 0]
        np.testing.assert_allclose(presence, np.exp(present - total), atol=1e-8)
        assert (presence[absent == -np.inf] == 1).all()


def test_sites_alike_share_a_term_whatever_the_order_of_their_visits():
    def constant(rows):
        return Process(np.ones((rows, 1)), ("intercept",), ("intercept",), (False,))

    design = Design(constant(4), constant(8), np.repeat(np.arange(4), 2))
    (terms,) = site_terms(design, np.int8([[1, 0, 0, 1, 0, 0, 1, -1]]))
    assert terms.term[0] == terms.term[1]
    assert len(set(terms.term)) == 3


@pytest.mark.parametrize("visits", [2, 6, 300])
def test_the_terms_add_up_to_stans_total(visits):
    rng = np.random.default_rng(visits)
    design, detections = random_survey(rng, visits)
    coefficients = rng.normal(0, 2, (3, 4))
    total = sum(
        terms.log_likelihood(own[None])[terms.term].sum()
        for own, terms in zip(coefficients, site_terms(design, detections), strict=True)
    )
    in_stan = log_likelihood(Model("ssom", design, detections, Priors()), coefficients)
    assert total == pytest.approx(in_stan, rel=1e-8)
