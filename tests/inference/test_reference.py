"""Posterior effects against long JAGS runs with z sampled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from occstan.inference.diagnostics import ess
from occstan.inference.sampler import STUDY_SAMPLERS, Sampler
from occstan.inference.stopping import STUDY_STANDARD, sample_posterior
from occstan.model.formulas import build_design
from occstan.model.model import MODELS, Model
from occstan.model.priors import Priors
from occstan.readers.read import read_survey

CASES = [
    ("small", "centred"),
    ("small", "dummy"),
    ("medium", "centred"),
    ("large", "centred"),
    ("large", "dummy"),
]


def load(reference, size, coding, name):
    folder = reference / size
    survey = read_survey(folder / "detections.csv", sites=folder / "sites.csv")
    design = build_design(survey, treatment="treated", coding=coding)[0]
    jags = pd.read_csv(folder / f"jags_effects{'_dummy' * (coding == 'dummy')}.csv")
    jags = jags[jags["model"] == name].set_index("species").loc[survey.species.index]
    return Model(name, design, survey.detections, Priors()), jags


def errors_apart(posterior, means, variances):
    summary = posterior.effect_summary
    own = summary["sd"] ** 2 / ess(posterior.effects)
    return np.abs(summary["mean"] - means) / np.sqrt(own + variances)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("size", "coding"), CASES)
def test_effects_agree_with_jags(reference, size, coding, name):
    model, jags = load(reference, size, coding, name)
    # Intervals' ends need this many draws to settle where tails are flat: for a species never
    # detected, and for the sparse survey's community.
    sampler = Sampler(draws=8000 if name == "ssom" or (size, name) == ("small", "msom") else 2000)
    posterior = sample_posterior(model, sampler, seed=1, cores=2)
    assert errors_apart(posterior, jags["mean"], jags["sd"] ** 2 / jags["ess"]).max() < 4
    for end in ("lower", "upper"):
        assert np.abs(posterior.effect_summary[end] - jags[end]).max() < 0.06
    assert posterior.draws.divergences == 0


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("size", "coding"), CASES)
def test_the_short_runs_of_a_study_agree_too(reference, size, coding, name):
    model, jags = load(reference, size, coding, name)
    posterior = sample_posterior(model, STUDY_SAMPLERS["stan"], seed=1, standard=STUDY_STANDARD)
    assert errors_apart(posterior, jags["mean"], jags["sd"] ** 2 / jags["ess"]).max() < 4
    assert posterior.effects.shape[1] == posterior.sampler.draws


@pytest.mark.parametrize("name", MODELS)
def test_swapping_the_arms_negates_every_effect(reference, name):
    folder = reference / "medium"
    survey = read_survey(folder / "detections.csv", sites=folder / "sites.csv")
    swapped = replace(survey, sites=survey.sites.assign(treated=1 - survey.sites["treated"]))
    first, second = (
        sample_posterior(
            Model(name, build_design(each, treatment="treated")[0], each.detections, Priors()),
            Sampler(draws=500),
            seed,
        )
        for seed, each in enumerate([survey, swapped])
    )
    other = second.effect_summary
    assert errors_apart(first, -other["mean"], other["sd"] ** 2 / ess(second.effects)).max() < 4
