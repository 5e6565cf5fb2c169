"""Traits, shared terms and unlisted species: beside JAGS with z sampled, sums and known truth."""

from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp

import occstan
from occstan.inference.plain import plain_data
from occstan.inference.stopping import sample_to_standard
from occstan.inference.toolchain.build import SOURCES, build_file
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.draws import TOTAL, Parameter
from occstan.model.unlisted import with_extras
from occstan.model.vectors import as_draws
from tests import by_hand
from tests.inference.test_density import BY_CLASS, BY_UNIT, RIDGES, STEP, Program, fast
from tests.inference.test_reference import BRISK
from tests.made_up import sites_with, survey_of
from tests.monte_carlo import assert_within_error, errors_apart, mean_and_variance

pytestmark = pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")
FORMULAS = {"occupancy": "~ treated * guild + height * mass", "detection": "~ shared(wind)"}


def with_traits(species, sites, seed=1):
    """Only bees respond, heavy species live higher, and wind hides all alike."""
    rng = np.random.default_rng(seed)
    units = sites_with(sites, treated=[0, 1], height=rng.normal(size=sites), block=[*"aabbcc"])
    mass, is_bee = rng.normal(size=(species, 1)), np.arange(species)[:, None] % 2
    mass, wind = (mass - mass.mean()) / mass.std(ddof=1), rng.normal(size=(sites, 3))
    beta = rng.normal([[[0]], [[0]], [[0]]], 0.3, (3, species, 1))
    height = (units["height"] - units["height"].mean()) / units["height"].std()
    logits = beta[0] + (beta[1] + 2 * is_bee) * (units["treated"].to_numpy() - 0.5)
    psi = expit(logits + (beta[2] + 0.8 * mass) * height.to_numpy())
    p = expit(rng.normal(0, 0.5, (species, 1, 1)) - 0.6 * wind)
    survey = survey_of(units, species, occupancy=psi[..., None], detection=p, seed=seed + 1)
    traits = survey.species.assign(mass=mass[:, 0], guild=np.where(is_bee[:, 0], "bee", "moth"))
    return replace(survey, species=traits, visits=survey.visits.assign(wind=wind.ravel()))


def sightings(species, sites, seed=1):
    """A community of which the survey finds only a part."""
    rng = np.random.default_rng(seed)
    psi, p = expit(rng.normal([[[[-2]]], [[[-0.3]]]], [[[[1.3]]], [[[0.4]]]], (2, species, 1, 1)))
    units = sites_with(sites, treated=[0, 1], block=[*"aabbcc"])
    return survey_of(units, species, occupancy=psi, detection=p, seed=seed + 1)


def assert_engines_agree(survey, model, seed, iterations):
    data, keys = Dataset.of(model, survey), [k for k in model.parameters() if k.kind != "sd"]
    samplers = [
        occstan.Sampler(draws=600).for_model(model),
        occstan.Sampler(engine="jags", chains=2, warmup=1000, draws=1000, thin=iterations // 1000),
    ]
    found = []
    for sampler in samplers:
        draws = sample_to_standard(model, data, sampler, seed, standard=BRISK).draws
        # Bounded, so that a long tail does not spoil the estimate of the error.
        parts = [draws[key] - model.species * (key == TOTAL) for key in keys]
        found.append(np.tanh(np.dstack([x.reshape(*draws.shape, -1) for x in parts]) / 4))
    assert_within_error(errors_apart(found[0], *mean_and_variance(found[1])))


@pytest.mark.sampling
@pytest.mark.parametrize("name", ["msom", "hybrid"])
def test_traits_and_shared_terms_agree_with_jags(name, seed):
    survey = with_traits(8, 18)
    model = build_model(survey, treatment="treated", **FORMULAS).pooled_as(name)
    model = replace(model, priors=by_hand.PRIORS)
    assert_engines_agree(survey, model, seed, 12_000)


@pytest.mark.sampling
@pytest.mark.parametrize("listed_zeros", [0, 3])
def test_unlisted_species_agree_with_jags(listed_zeros, seed):
    survey = sightings(24, 8)
    unseen = survey.detection_counts == 0
    survey = survey.select(unseen.cumsum() * unseen <= listed_zeros)
    assert (survey.detection_counts == 0).sum() == listed_zeros
    model = replace(build_model(survey), unlisted=12, priors=by_hand.PRIORS).pooled_as("msom")
    assert_engines_agree(survey, model, seed, 30_000)


@pytest.mark.sampling
def test_traits_and_a_shared_term_recover_the_truth(seed):
    fit = occstan.fit(with_traits(30, 90), treatment="treated", draws=300, seed=seed, **FORMULAS)
    means = fit.coefficients.query("species == 'community mean'").set_index("term")
    truth = pd.Series({"treated:guild[bee]": 1, "height:mass": 0.8, "mass": 0, "wind": -0.6})
    assert_within_error((means["mean"] - truth).dropna() / means["sd"][truth.index])
    assert means["sd"][truth.index].max() < 0.2
    assert fit.coefficients.query("term == 'wind'")["median"].nunique() == 1
    text = " ".join(fit.findings)
    assert "response of occupancy to treated depends on guild" in text
    assert "is above average for guild[bee]" in text and "it rises with mass" in text


@pytest.mark.sampling
def test_unlisted_species_recover_the_total_and_the_mean(seed):
    whole = sightings(150, 12)
    seen = whole.select(whole.detection_counts > 0)
    biased, fit = (occstan.fit(seen, unlisted=x, draws=400, seed=seed) for x in (False, True))
    key = Parameter("occupancy", "intercept", "mean")
    assert (biased.run.draws[key].mean() + 2) / biased.run.draws[key].std() > 4
    for draws, truth in ((fit.run.draws[key], -2), (fit.run.draws[TOTAL], 150)):
        assert np.quantile(draws, 0.002) < truth < np.quantile(draws, 0.998)
    assert fit.community["quantity"].tolist() == ["total richness"]
    assert fit.run.draws[TOTAL].min() >= len(seen.species) == len(fit.occupancy)


@pytest.mark.parametrize(
    "forced", [BY_CLASS, BY_UNIT, BY_UNIT | RIDGES], ids=["class", "unit", "ridge"]
)
@pytest.mark.parametrize("options", ["traits", "unlisted", "unlisted in blocks"])
def test_gradients_are_those_of_the_density(options, forced):
    survey, rng = with_traits(6, 12), np.random.default_rng(1)
    formulas = (
        FORMULAS
        if options == "traits"
        else {"occupancy": "~ 1" + "+(1|block)" * ("in b" in options)}
    )
    survey.detections[0] = 0
    model = build_model(survey, treatment="treated", **formulas).pooled_as("msom")
    model = replace(model, unlisted=3 * (options != "traits"))
    stan = fast(model, Dataset.of(model, survey), forced)
    point, way = stan.random_point(rng), stan.random_point(rng)
    above, below = (stan.log_density(point + step * way) for step in (STEP, -STEP))
    assert stan.gradient(point) @ way == pytest.approx((above - below) / (2 * STEP), rel=1e-5)
    if forced is BY_UNIT:
        by_class = fast(model, Dataset.of(model, survey))
        assert stan.log_density(point) == pytest.approx(by_class.log_density(point))


def test_plain_stan_sums_over_which_unlisted_species_are_members():
    rng = np.random.default_rng(1)
    model, data = by_hand.awkward_survey(rng, species=3, least_visits=1)
    data.detections[:2, 0], data.detections[2] = 1, 0
    model = replace(model, unlisted=3).pooled_as("msom")
    stan, gaps = Program(build_file(SOURCES / "plain.stan"), plain_data(model, data)), []
    every = with_extras(model, data)
    prior = replace(stan, data=stan.data | {"y": 0 * every.detections - 1})
    for _ in range(3):
        (values,) = stan.natural([point := stan.random_point(rng)])
        each = [
            by_hand.log_likelihood(
                model, replace(every, detections=y[None]), {"coefficients": c[None]}
            )
            for y, c in zip(every.detections, values["coefficients"], strict=True)
        ]
        sets = [
            np.dot([1, 1, 1, *member], each) + np.log(comb(total, 2) / total / comb(3, total - 3))
            for member in product([0, 1], repeat=3)
            for total in [3 + sum(member)]
        ]
        gaps.append(stan.log_density(point) - prior.log_density(point) - logsumexp(sets))
    assert np.ptp(gaps) < 1e-8


def test_plain_stan_moves_each_mean_by_its_traits():
    survey = with_traits(6, 12)
    model = build_model(survey, treatment="treated", **FORMULAS).pooled_as("msom")
    stan = Program(build_file(SOURCES / "plain.stan"), plain_data(model, Dataset.of(model, survey)))
    named = stan.named(stan.random_point(np.random.default_rng(1)))
    named["deviate"][:, :3] = 0
    (values,) = stan.natural([stan.point(named)])
    draws = as_draws(model, values, ())
    for process, term in (each for each in model.terms if each != model.terms[3]):
        expected = model.expected(draws, process, term)
        assert draws[Parameter(process, term.name)] == pytest.approx(expected)
    mean, slope = (draws[Parameter("occupancy", n, "mean")] for n in ("height", "height:mass"))
    by_mass = mean.item() + slope.item() * survey.species["mass"]
    assert draws[Parameter("occupancy", "height")][:, 0] == pytest.approx(by_mass.to_numpy())
