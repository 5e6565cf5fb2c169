"""When a run is repeated or lengthened."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from occstan.errors import SamplingError
from occstan.inference import stan
from occstan.inference.draws import Draws
from occstan.inference.engines import sample
from occstan.inference.run import Posterior
from occstan.inference.sampler import STUDY_SAMPLERS, Sampler
from occstan.inference.stopping import STUDY_STANDARD, sample_posterior
from occstan.model.formulas import build_design
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.model.simulate import simulate_detections
from occstan.readers.read import read_survey
from occstan.study.simulate import balanced_design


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


@pytest.fixture(scope="module")
def wide():
    """Species whose occupancy has an sd of 30 logits, so most are everywhere or nowhere."""
    rng, design = np.random.default_rng(1), balanced_design(20, 4, "dummy")
    truth = rng.normal(0, [30, 1, 1], (25, 3))
    return Model("hybrid", design, simulate_detections(design, truth, rng), Priors())


def test_a_study_goes_on_until_a_wide_community_has_mixed_too(wide):
    sampler = STUDY_SAMPLERS["stan"]
    effects_only = replace(STUDY_STANDARD, community_ess=0)
    before, after = (
        sample_posterior(wide, sampler, 1, standard=standard)
        for standard in (effects_only, STUDY_STANDARD)
    )
    assert before.community_summary["ess_bulk"].min() < 100
    assert after.sampler.thin > 1 and after.sampler.draws == before.sampler.draws
    assert np.quantile(after.draws.community_sd[..., 0, 0], 0.995) > 30


def test_chains_that_cannot_reach_the_standard_stop_at_a_limit(wide):
    hopeless = replace(STUDY_STANDARD, ess=1, rhat=100, community_ess=10**6)
    posterior = sample_posterior(
        wide, Sampler(chains=2, draws=20, max_depth=4), 1, standard=hopeless
    )
    assert (posterior.sampler.draws, posterior.sampler.thin) == (20, 32)


def test_a_factor_is_judged_by_the_levels_that_the_tables_report(simulate):
    survey = simulate((3, 30, 3), habitat=["wood", "bog", "heath"] * 10)
    design, formulas = build_design(survey, occupancy="~ habitat")
    model, sampler = Model("ssom", design, survey.detections, Priors()), Sampler(draws=50)
    draws = sample(model, sampler, 1)
    means = Posterior.of(model, draws, sampler, formulas).coefficient_summary["mean"].to_numpy()
    levels = means.reshape(3, 5)[:, 1:4]
    assert levels.sum(axis=1) == pytest.approx(0, abs=1e-9) and levels.any()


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


def test_stans_silent_failure_to_start_is_told_in_its_own_words(model, monkeypatch):
    log = "Exception initializing step size.\nPosterior is improper. Please check your model.\n"
    monkeypatch.setattr(stan, "run_all", lambda *_, **__: [log])
    with pytest.raises(SamplingError, match="no step size: Posterior is improper"):
        sample(model, Sampler(), 1)


def test_summarising_makes_no_copy_of_all_the_draws():
    coefficients = np.random.default_rng(1).normal(size=(4, 250, 100, 3))
    unpooled = np.full((4, 250, 1, 3), np.nan)
    posterior = Posterior(Draws(coefficients, unpooled, unpooled), Sampler(), None)
    tracemalloc.start()
    means = posterior.coefficient_summary["mean"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means.to_numpy() == pytest.approx(coefficients.mean(axis=(0, 1)).ravel())
    assert peak < coefficients.nbytes
