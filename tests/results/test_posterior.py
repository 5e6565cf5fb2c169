"""When a run is repeated or lengthened."""

from dataclasses import replace

import numpy as np
import pytest

from occstan.engines.run import sample
from occstan.engines.sampler import Sampler
from occstan.model.formulas import build_design
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.results.posterior import STUDY_STANDARD, sample_posterior
from occstan.survey.read import read_survey


@pytest.fixture(scope="module")
def model(reference):
    survey = read_survey(reference / "medium/detections.csv", sites=reference / "medium/sites.csv")
    return Model("msom", build_design(survey, treatment="treated")[0], survey.detections, Priors())


def test_divergences_bring_a_more_careful_run_with_as_many_draws(model):
    reckless = Sampler(draws=100, adapt_delta=0.1)
    assert sample(model, reckless, 1).divergences > 0
    posterior = sample_posterior(model, reckless, 1)
    assert posterior.draws.divergences == 0
    assert posterior.sampler.adapt_delta > 0.8
    assert posterior.effects.shape == (4, 100, 25)


@pytest.mark.parametrize("groups", [None, np.array([0] * 12 + [1] * 11 + [2] * 2)])
def test_a_study_lengthens_its_chains_until_they_reach_the_floor(model, groups):
    model = replace(model, name="msom" if groups is None else "grouped", groups=groups)
    short = Sampler(chains=3, warmup=30, draws=40)
    posterior = sample_posterior(model, short, 1, standard=STUDY_STANDARD)
    assert np.mean(posterior.effect_summary["ess_bulk"] >= 400) >= 0.9
    first = sample(model, short, 1).coefficients
    assert np.array_equal(posterior.draws.coefficients[:, :40], first)


def test_chains_carry_on_from_where_they_stopped(model):
    sampler = Sampler(draws=20)
    first = sample(model, sampler, 1)
    crawling = [replace(first.ends[0], step_size=1e-7)]
    second = sample(model, sampler, 2, after=crawling)
    assert second.coefficients[:, 0] == pytest.approx(first.coefficients[:, -1], abs=0.01)


def test_draws_depend_on_the_seed_and_not_on_cores(model):
    one, three, other = (
        sample(model, Sampler(draws=50), seed, cores=cores).coefficients
        for seed, cores in [(7, 1), (7, 3), (8, 1)]
    )
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)
    assert not np.array_equal(one[0], one[1])


def test_a_fit_that_falls_short_carries_on_and_keeps_its_number_of_draws(model):
    sampler = Sampler(draws=201)
    posterior = sample_posterior(model, sampler, 1)
    stride = posterior.sampler.thin
    assert stride > 1 and posterior.sampler.adapt_delta == sampler.adapt_delta
    assert posterior.effects.shape == (4, 201, 25)
    first = sample(model, sampler, 1).coefficients[:, ::stride]
    assert np.array_equal(posterior.draws.coefficients[:, : first.shape[1]], first)
    assert posterior.effect_summary["ess_bulk"].min() >= 400
