"""Seasons, and treatments that begin part of the way through a survey."""

import numpy as np
import pytest
from scipy.special import expit

from occstan import InputError
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from tests.made_up import made_up_fit, over_years, survey_of

UNITS = over_years()
LATER = (UNITS["year"] >= 2022).to_numpy()
CHANGING, FIXED = UNITS.drop(columns="arm"), UNITS.drop(columns="treated")


def built(units, **options):
    survey = survey_of(units, species=1)
    model = build_model(survey, **options)
    return model, Dataset.of(model, survey)


def test_seasons_bring_an_effect_of_each_site_and_season_and_one_season_brings_none():
    assert built(FIXED)[0].occupancy.formula == "~ (1 | site) + (1 | season)"
    assert built(FIXED.query("year == 2020"))[0].occupancy.formula == "~ 1"
    typed = built(FIXED, occupancy="~ (1 | year) + (1 | site)")[0]
    assert [term.width for _, term in typed.random] == [4, 12]


def test_with_two_periods_the_baselines_are_impact_and_after():
    model, data = built(CHANGING, treatment="treated")
    classical = np.column_stack([UNITS["arm"], LATER])
    standardised = (classical - classical.mean(axis=0)) / classical.std(axis=0, ddof=1)
    np.testing.assert_allclose(data.occupancy.matrix[:, 1], UNITS["treated"] - 0.5)
    np.testing.assert_allclose(data.occupancy.matrix[:, 2:], standardised)
    pooled = [term.pooled for term in model.pooled_as("hybrid").occupancy.all_terms]
    assert pooled == [True, False, False, False, True, True]


@pytest.mark.parametrize(
    ("after", "column", "formula"),
    [
        (2022, None, "~ 1"),
        ("2022", None, "~ 1"),
        ("when", LATER * 1, "~ 1"),
        ("when", LATER, "~ 1"),
        ("when", np.where(LATER, "After", "before"), "~ 1"),
        ("when", LATER * 1, "~ arm * when"),
    ],
)
def test_both_forms_give_one_model(after, column, formula):
    units = FIXED if column is None else FIXED.assign(when=column)
    one = built(CHANGING, treatment="treated")[1]
    other = built(units, treatment="arm", after=after, occupancy=formula)[1]
    np.testing.assert_allclose(other.occupancy.values, one.occupancy.values)
    for rows, expected in zip(other.contrasts[0][:2], one.contrasts[0][:2], strict=True):
        np.testing.assert_allclose(rows.values, expected.values)


@pytest.mark.parametrize("starts", [(None, 2021, 2023), (2021, 2022, 2023)])
def test_old_differences_and_shared_trends_do_not_leak_into_a_staggered_effect(starts):
    units = over_years(starts)
    matrix = built(units.drop(columns="arm"), treatment="treated")[1].occupancy.matrix
    poorer = units.groupby("site")["treated"].transform("mean")
    trend = np.array([0, -0.3, -1.4, -1.5])[units["year"] - 2020]
    logits = 0.7 * units["treated"] - 2 * poorer + trend
    assert np.linalg.lstsq(matrix, logits)[0][1] == pytest.approx(0.7)


def test_with_an_arm_missing_in_a_year_the_baselines_are_means_of_the_units_visited():
    units = UNITS.query("not (arm == 0 and year == 2022)").drop(columns="arm")
    matrix = built(units, treatment="treated")[1].occupancy.matrix
    for column, by in enumerate(["site", "year"], 2):
        means = units.groupby(by)["treated"].transform("mean")
        np.testing.assert_allclose(matrix[:, column], (means - means.mean()) / means.std())


def test_baselines_keep_their_values_when_an_effect_is_worked_out():
    values = {"treated": 1.0, "baseline of site": -2.0, "baseline of season": 0.5}
    fit = made_up_fit(survey_of(CHANGING), values=values, spread=1e-4, treatment="treated")
    rest = fit.run.data.occupancy.matrix[:, 2:] @ [-2, 0.5]
    expected = np.mean(expit(rest + 0.5) - expit(rest - 0.5))
    np.testing.assert_allclose(fit.effects["mean"], expected, atol=1e-4)


def test_a_baseline_that_the_formula_has_already_is_left_out():
    model = built(CHANGING, treatment="treated", occupancy="~ factor(year)")[0]
    assert [term.name for term in model.occupancy.terms if term.is_baseline] == ["baseline of site"]


def test_thinned_times_after_gives_the_change_and_not_half_of_it():
    survey = survey_of(FIXED.assign(after=LATER * 1))
    options = {"treatment": "arm", "occupancy": "~ arm * after"}
    matrix = Dataset.of(build_model(survey, **options), survey).occupancy.matrix
    beta = np.linalg.lstsq(matrix, 2.0 * UNITS["treated"])[0]
    values = dict(zip(["intercept", "arm", "after", "arm:after"], beta, strict=True))
    effects = made_up_fit(survey, values=values, spread=1e-4, **options).effects
    found = effects.groupby("contrast", sort=False)["mean"].mean()
    assert list(found) == pytest.approx([0, expit(2) - 0.5, expit(2) - 0.5], abs=1e-4)
    assert found.index[-1] == "1 - 0 | after 1 minus after 0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": 2030}, "'2030' is neither. The seasons are '2020'"),
        ({"after": "phase"}, "does not say what came after"),
        ({"after": "never"}, "No site whose arm is 1 was visited after|does not say"),
        ({"after": 2022, "treatment": None}, "needs treatment="),
    ],
)
def test_an_unclear_time_is_a_question(options, message):
    units = FIXED.assign(phase=np.where(LATER, "b", "a"), never=0)
    with pytest.raises(InputError, match=message):
        built(units, **{"treatment": "arm"} | options)
