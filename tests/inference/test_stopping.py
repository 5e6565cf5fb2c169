"""When a run is repeated or lengthened."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from occstan.errors import SamplingError
from occstan.inference import launch, stopping
from occstan.inference.chains import Chains
from occstan.inference.engines import sample
from occstan.inference.run import Run
from occstan.inference.sampler import STUDY_SAMPLERS, Sampler
from occstan.inference.stopping import (
    FIT_STANDARD,
    STUDY_DIGITS,
    STUDY_STANDARD,
    briskly,
    sample_to_standard,
)
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.draws import Parameter
from occstan.model.groups import Groups
from occstan.model.simulate import simulate_detections
from occstan.model.vectors import as_draws, as_vectors
from occstan.readers.read import read_survey
from occstan.study.simulate import balanced
from tests.by_hand import awkward_survey
from tests.model.test_formulas import SURVEY


@pytest.fixture(scope="module")
def medium(reference):
    survey = read_survey(reference / "medium/detections.csv", sites=reference / "medium/sites.csv")
    model = build_model(survey, treatment="treated").pooled_as("msom")
    return model, Dataset.of(model, survey)


def coefficients(model, data, sampler, seed, **options):
    return as_vectors(model, sample(model, data, sampler, seed, **options).draws)


def community_ess(run):
    return run.community_summary[1]["ess_bulk"].min()


@pytest.mark.sampling
def test_divergences_bring_a_more_careful_run_with_as_many_draws(medium, seed):
    reckless = Sampler(draws=100, adapt_delta=0.1)
    assert sample(*medium, reckless, seed).divergences > 0
    run = sample_to_standard(*medium, reckless, seed)
    assert run.chains.divergences == 0
    assert run.sampler.adapt_delta > reckless.adapt_delta
    assert run.effect_draws.shape == (4, 100, 25)


@pytest.mark.sampling
@pytest.mark.parametrize("grouped", [False, True])
def test_a_study_lengthens_its_chains_until_they_reach_the_floor(medium, grouped, seed):
    (model, data), short = medium, Sampler(chains=3, warmup=30, draws=40)
    if grouped:
        groups = Groups(column="guild", names=[*"abc"], index=[0] * 12 + [1] * 11 + [2] * 2)
        model = model.pooled_as("grouped", groups)
    effects_only = replace(STUDY_STANDARD, community_ess=0)
    run = sample_to_standard(model, data, short, seed, standard=effects_only)
    assert np.mean(run.effect_summary["ess_bulk"] >= 400) >= 0.9
    first = coefficients(model, data, briskly(short), seed, digits=STUDY_DIGITS)
    assert np.array_equal(as_vectors(model, run.draws)[:, :40], first)


@pytest.fixture(scope="module")
def wide():
    """Species whose occupancy has an sd of 8 logits, so most are everywhere or nowhere."""
    rng, (model, data) = np.random.default_rng(1), balanced(25, 20, 4, "dummy")
    truth = as_draws(model, {"coefficients": rng.normal(0, [8, 1, 1], (25, 3))}, ())
    detections = simulate_detections(model, data, truth, rng)
    return model.pooled_as("hybrid"), replace(data, detections=detections)


@pytest.mark.sampling
def test_chains_with_room_go_on_until_a_wide_community_has_mixed_too(wide, seed):
    """Short paths make the community slow. A study's own limits can stop it sooner than this."""
    sampler = STUDY_SAMPLERS["stan"].but(draws=100, max_depth=3)
    roomy = replace(STUDY_STANDARD, ess=1, rhat=100, retries=10, longest=1000)
    before, after = (
        sample_to_standard(*wide, sampler, seed, standard=standard)
        for standard in (replace(roomy, community_ess=0), roomy)
    )
    assert community_ess(before) < STUDY_STANDARD.community_ess <= community_ess(after)
    assert after.sampler.thin > 1 and after.sampler.draws == before.sampler.draws
    assert np.quantile(after.draws[Parameter("occupancy", "intercept", "sd")], 0.995) > 8


def test_effects_still_reach_the_floor_after_thinning_for_the_community(wide, monkeypatch, seed):
    """Draws with a correlation of -0.9 are worth more than their number, until they are thinned."""
    (model, data), rng = wide, np.random.default_rng(seed)

    def swinging(model, data, sampler, *_, **__):
        def series(correlation, *shape):
            correlation **= sampler.thin
            noise = rng.normal(size=(sampler.chains, sampler.draws, *shape))
            return 0.1 * lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=1)

        slow = 0.99 * (sampler.thin == 1)
        vectors = {"mu": series(slow, 1, 2), "sigma": 1 + series(slow, 1, 2)}
        return Chains(as_draws(model, vectors | {"coefficients": series(-0.9, 25, 3)}))

    monkeypatch.setattr(stopping, "sample", swinging)
    monkeypatch.setattr(stopping, "_stride", lambda *_: 2)
    standard = replace(STUDY_STANDARD, longest=1000)
    run = sample_to_standard(model, data, STUDY_SAMPLERS["stan"], seed, standard=standard)
    assert run.sampler.thin > 1
    assert np.mean(run.effect_summary["ess_bulk"] >= 400) >= 0.9


def test_chains_that_cannot_reach_the_standard_stop_at_a_limit(wide):
    hopeless = replace(STUDY_STANDARD, ess=1, rhat=100, community_ess=10**6)
    run = sample_to_standard(*wide, Sampler(chains=2, draws=20, max_depth=4), 1, standard=hopeless)
    assert (run.sampler.draws, run.sampler.thin) == (20, 32)


def test_a_factor_is_judged_by_the_levels_that_the_tables_report():
    model, sampler = build_model(SURVEY, occupancy="~ habitat"), Sampler(draws=50)
    data = Dataset.of(model, SURVEY)
    summary = Run.of(model, data, sampler, sample(model, data, sampler, 1)).summary
    levels = summary.set_index("term")["mean"].filter(like="habitat")
    assert len(levels) == 3 and levels.sum() == pytest.approx(0, abs=1e-9) and levels.any()


@pytest.mark.parametrize("random", [(), ("plot", "observer")], ids=str)
def test_chains_carry_on_from_where_they_stopped(random):
    """Each group is run apart: here an MSOM, and an SSOM of the two species that are left."""
    model, data = awkward_survey(np.random.default_rng(1), species=5, random=random)
    model = model.pooled_as("grouped", Groups(column="guild", names=[*"ab"], index=[0, 1, 0, 0, 1]))
    sampler = Sampler(warmup=200, draws=20, max_depth=3)
    first = sample(model, data, sampler, 1)
    crawling = [replace(end, step_size=1e-7) for end in first.ends]
    second = sample(model, data, sampler, 2, after=crawling).draws
    for key in model.parameters():
        assert second[key][:, 0] == pytest.approx(first.draws[key][:, -1], rel=0.01, abs=0.01)


def test_draws_depend_on_the_seed_and_not_on_cores(medium):
    one, three, other = (
        coefficients(*medium, Sampler(draws=50), seed, cores=cores)
        for seed, cores in [(7, 1), (7, 3), (8, 1)]
    )
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)
    assert not np.array_equal(one[0], one[1])


@pytest.mark.sampling
def test_a_fit_that_falls_short_carries_on_and_keeps_its_number_of_draws(medium, seed):
    """With a standard that 804 draws can reach, and room enough that only reaching it ends them."""
    sampler = Sampler(draws=201, max_depth=3)
    roomy = replace(FIT_STANDARD, rhat=1.05, ess=300, community_ess=300, retries=10, longest=1000)
    run = sample_to_standard(*medium, sampler, seed, standard=roomy)
    stride = run.sampler.thin
    assert stride > 1 and run.sampler.adapt_delta == sampler.adapt_delta
    assert run.effect_draws.shape == (4, 201, 25)
    first = coefficients(*medium, sampler, seed)[:, ::stride]
    assert np.array_equal(as_vectors(run.model, run.draws)[:, : first.shape[1]], first)
    assert run.effect_summary["ess_bulk"].min() >= roomy.ess


def test_stans_silent_failure_to_start_is_told_in_its_own_words(medium, monkeypatch):
    log = "Exception initializing step size.\nPosterior is improper. Please check your model.\n"
    monkeypatch.setattr(launch, "run_all", lambda *_, **__: [log])
    with pytest.raises(SamplingError, match="no step size: Posterior is improper"):
        sample(*medium, Sampler(), 1)


def test_summarising_makes_no_copy_of_all_the_draws():
    model, data = balanced(100, 2, 2, "centred")
    values = np.random.default_rng(1).normal(size=(4, 250, 100, 3))
    run = Run.of(model, data, Sampler(), Chains(as_draws(model, {"coefficients": values})))
    tracemalloc.start()
    means = run.summary["mean"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means.to_numpy() == pytest.approx(values.mean(axis=(0, 1)).ravel())
    assert peak < values.nbytes


def test_a_fit_keeps_more_draws_while_it_may_and_is_then_thinned(medium):
    hopeless = replace(FIT_STANDARD, rhat=1.0001, retries=2)
    sampler, limits = Sampler(draws=200, max_depth=4), {"standard": hopeless, "most_draws": 800}
    run = sample_to_standard(*medium, sampler, 1, **limits)
    assert (run.sampler.draws, run.sampler.thin, run.effect_draws.shape[1]) == (800, 4, 800)


def test_a_fits_last_retry_leaves_a_margin(medium, monkeypatch):
    monkeypatch.setattr("occstan.inference.stopping._judge_all", lambda *_: 1.01)
    monkeypatch.setattr("occstan.inference.chains.Health.diverges", False)
    standard = replace(FIT_STANDARD, retries=1)
    run = sample_to_standard(*medium, Sampler(draws=50), 1, standard=standard, most_draws=1000)
    assert run.draws.shape[1] > 2 * 50
