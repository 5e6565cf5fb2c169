"""Posterior effects against long JAGS runs with z sampled."""

from dataclasses import replace
from itertools import product

import pandas as pd
import pytest

from occstan import Fit, read_survey
from occstan.inference.sampler import STUDY_SAMPLERS, Sampler
from occstan.inference.stopping import FIT_STANDARD, STUDY_STANDARD, sample_to_standard
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.model import MODELS
from occstan.model.priors import Priors
from tests.monte_carlo import (
    assert_agrees_with_jags,
    assert_within_error,
    errors_apart,
    mean_and_variance,
)

pytestmark = pytest.mark.sampling

CASES = [
    ("small", "centred"),
    ("small", "dummy"),
    ("medium", "centred"),
    ("large", "centred"),
    ("large", "dummy"),
]
OPTIONS = {
    "plots": {"occupancy": "~ (1 | plot)", "detection": "~ (1 | observer)"},
    "arms": {"treatment": "management", "occupancy": "~ cover + (1 | block)"},
}
SAMPLER, TWO_CHAINS = Sampler(draws=500), Sampler(chains=2, draws=600)
# A fit's care over divergences, without its long wait for the community's tails. The tolerances
# follow the effective draws that there are.
BRISK = replace(FIT_STANDARD, rhat=1.1, ess=20, community_ess=20)


def survey_in(folder):
    return read_survey(folder / "detections.csv", sites=folder / "sites.csv")


def jags_effects(folder, coding="centred"):
    table = pd.read_csv(folder / f"jags_effects{'_dummy' * (coding == 'dummy')}.csv")
    # JAGS drifts slowly there, which its ESS misses: see the references' README.
    return table.assign(ess=table["ess"] / 2) if folder.name == "before-after" else table


def fitted(survey, name, seed, sampler=SAMPLER, standard=BRISK, priors=None, **options):
    model = build_model(survey, **{"treatment": "treated"} | options).pooled_as(name)
    model = replace(model, priors=priors or Priors())
    sampler = sampler.for_model(model)
    run = sample_to_standard(model, Dataset.of(model, survey), sampler, seed, standard=standard)
    return Fit(survey, run, seed, {})


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("size", "coding"), CASES)
def test_effects_agree_with_jags(reference, size, coding, name, seed):
    fit = fitted(survey_in(reference / size), name, seed, coding=coding)
    assert_agrees_with_jags(fit, jags_effects(reference / size, coding))
    assert not fit.run.chains.health.diverges


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("size", "coding"), CASES)
def test_the_short_runs_of_a_study_agree_too(reference, size, coding, name, seed):
    survey = survey_in(reference / size)
    fit = fitted(survey, name, seed, STUDY_SAMPLERS["stan"], STUDY_STANDARD, coding=coding)
    assert_agrees_with_jags(fit, jags_effects(reference / size, coding))
    assert fit.run.effects.shape[1] == fit.run.sampler.draws


@pytest.mark.parametrize(
    ("case", "name"), [*product(["plots", "arms"], MODELS), ("before-after", "msom")]
)
def test_effects_with_random_effects_agree_with_jags(reference, case, name, seed):
    survey = survey_in(reference / case)
    fit = fitted(survey, name, seed, TWO_CHAINS, STUDY_STANDARD, **OPTIONS.get(case, {}))
    assert_agrees_with_jags(fit, jags_effects(reference / case))


@pytest.mark.parametrize(
    ("case", "name", "slip"),
    [
        ("small", "hybrid", {"coding": "dummy"}),
        ("medium", "ssom", {"priors": Priors(coefficient_sd=1.8)}),
        ("plots", "msom", {"independent_sites": True}),
    ],
)
def test_a_wrong_model_does_not_agree(reference, case, name, slip, seed):
    fit = fitted(survey_in(reference / case), name, seed, TWO_CHAINS, STUDY_STANDARD, **slip)
    with pytest.raises(AssertionError, match="standard errors apart"):
        assert_agrees_with_jags(fit, jags_effects(reference / case))


@pytest.mark.parametrize("name", MODELS)
def test_swapping_the_arms_negates_every_effect(reference, name, seed):
    survey = survey_in(reference / "medium")
    swapped = replace(survey, sites=survey.sites.assign(treated=1 - survey.sites["treated"]))
    first, second = (
        fitted(each, name, 2 * seed + number, Sampler(draws=250), STUDY_STANDARD).run.effect_draws
        for number, each in enumerate([survey, swapped])
    )
    assert_within_error(errors_apart(first, *mean_and_variance(-second)))
