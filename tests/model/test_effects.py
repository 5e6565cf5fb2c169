"""Effects against sums over the units, and priors that owe nothing to the arms' order."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from occstan import read_survey
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws, Parameter
from occstan.model.effects import treatment_effects
from tests.model.test_formulas import SITES, SURVEY, standard, survey_with

ARMS = ("a", "b", "c")
YEARS = 4


def random_draws(model):
    """Two chains of 300 draws, which is enough to be worked through in several chunks."""
    rng = np.random.default_rng(1)
    terms = model.occupancy.all_terms
    arrays = {term.name: rng.normal(size=(2, 300, model.species, term.width)) for term in terms}
    return arrays, Draws({Parameter("occupancy", name): each for name, each in arrays.items()})


def staggered(names):
    """Twelve sites in four years. Each starts under the first arm; most change, at some time."""
    site, year = np.divmod(np.arange(12 * YEARS), YEARS)
    arm = np.array([0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 0])[site]
    start = np.array([0, 0, 1, 1, 2, 3, 2, 1, 3, 3, 2, 0])[site]
    units = pd.DataFrame({"site": [f"s{number:02}" for number in site], "year": 2020 + year})
    records = units.merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
    records = records.merge(pd.DataFrame({"species": ["owl", "wren"]}), how="cross")
    records["detected"] = np.random.default_rng(1).integers(2, size=len(records))
    applied = np.array(names)[arm * (year >= start)]
    return read_survey(records, sites=units.assign(arm=applied)), site, year, applied


def test_each_unit_keeps_its_covariates_and_random_effects():
    formula = "~ treated * elevation + (1 | block) + (1 | habitat)"
    model = build_model(SURVEY, occupancy=formula, treatment="treated")
    b, draws = random_draws(model)
    expected = 0
    for site, x in enumerate(standard(SURVEY.sites["elevation"])):
        rest = b["intercept"][..., 0] + b["elevation"][..., 0] * x
        rest += b["(1 | block)"][..., site // 2] + b["(1 | habitat)"][..., site // 16]
        half = (b["treated"][..., 0] + b["treated:elevation"][..., 0] * x) / 2
        expected += (expit(rest + half) - expit(rest - half)) / SITES
    found = treatment_effects(model, Dataset.of(model, SURVEY), draws)
    np.testing.assert_allclose(found, expected[:, :, None], atol=1e-12)


def test_each_arm_is_set_against_the_control_over_plots_of_unequal_sizes():
    plot = np.repeat(np.arange(6), [3, 5, 6, 8, 12, 14])
    survey = survey_with(arm=np.array(ARMS)[plot % 3], plot=plot)
    model = build_model(
        survey, occupancy="~ (1 | plot)", treatment="arm", control="b", coding="dummy"
    )
    b, draws = random_draws(model)
    control = b["intercept"] + b["(1 | plot)"][..., plot]
    expected = [(expit(control + b["arm"][..., [n]]) - expit(control)).mean(-1) for n in (0, 1)]
    assert [each.label for each in model.treatment.contrasts] == ["a - b", "c - b"]
    found = treatment_effects(model, Dataset.of(model, survey), draws)
    np.testing.assert_allclose(found, np.stack(expected, axis=2), atol=1e-12)


def test_baselines_keep_their_values_under_either_arm():
    survey, site, year, applied = staggered([0, 1, 1])
    model = build_model(survey, treatment="arm")
    b, draws = random_draws(model)
    rest = b["intercept"] + b["(1 | site)"][..., site] + b["(1 | season)"][..., year]
    for name, level in [("site", site), ("season", year)]:
        mean = pd.Series(applied).groupby(level).transform("mean")
        rest += b[f"baseline of {name}"] * standard(mean)
    expected = (expit(rest + b["arm"] / 2) - expit(rest - b["arm"] / 2)).mean(axis=-1)
    found = treatment_effects(model, Dataset.of(model, survey), draws)
    np.testing.assert_allclose(found, expected[:, :, None], atol=1e-12)


def prior_covariances(survey, **options):
    """Under independent equal priors, a term's logits have covariance X X'."""
    model = build_model(survey, treatment="arm", **options)
    terms, matrix = model.occupancy.terms, Dataset.of(model, survey).occupancy.matrix
    parts = np.split(matrix, np.cumsum([term.width for term in terms])[:-1], axis=1)
    return {term.name: part @ part.T for term, part in zip(terms, parts, strict=True)}


@pytest.mark.parametrize("arms", [2, 3, 4, 6])
def test_every_difference_between_arms_has_the_prior_of_one_coefficient(arms):
    survey = survey_with(arm=[f"arm {site % arms}" for site in range(SITES)])
    covariance = prior_covariances(survey, control="arm 1")["arm"][:arms, :arms]
    variance = np.diag(covariance)
    assert np.allclose(variance[:, None] + variance - 2 * covariance, 1 - np.eye(arms))
    assert np.allclose(covariance.sum(axis=0), 0)


@pytest.mark.parametrize("names", list(permutations(ARMS)), ids="".join)
def test_neither_the_arms_names_nor_the_control_change_the_priors(names):
    first = prior_covariances(staggered(ARMS)[0], control="a")
    assert list(first) == ["intercept", "arm", "baseline of site", "baseline of season"]
    survey = staggered(names)[0]
    for control in ARMS:
        other = prior_covariances(survey, control=control)
        assert list(other) == list(first)
        assert all(np.allclose(first[term], other[term]) for term in first)
