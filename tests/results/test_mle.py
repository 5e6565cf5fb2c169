from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import occstan
from occstan.model.dataset import Dataset
from occstan.model.likelihood import histories
from occstan.model.regression import logistic_regression
from occstan.model.vectors import as_draws
from occstan.readers.read import read_survey


def mle(survey, **options):
    return occstan.fit(survey, method="mle", **options)


@pytest.fixture(scope="module")
def survey(reference):
    folder = reference / "covariates"
    survey = read_survey(folder / "detections.csv", sites=folder / "sites.csv")
    sites = survey.sites.assign(treated=np.arange(300) % 2.0, soil=list("abc") * 100)
    return replace(survey, sites=sites)


@pytest.fixture(scope="module")
def example(survey):
    return mle(survey, occupancy="~ habitat", detection="~ effort")


def test_coefficients_are_unmarkeds(example):
    table = example.coefficients.round(3)
    assert table[["process", "term", "estimate", "se"]].to_numpy().tolist() == [
        ["occupancy", "intercept", -0.219, 0.154],
        ["occupancy", "habitat", 1.421, 0.205],
        ["detection", "intercept", -0.143, 0.092],
        ["detection", "effort", 0.709, 0.095],
    ]
    assert set(zip(table["log_likelihood"], table["aic"], strict=True)) == {(-571.305, 1150.611)}
    assert table["scale"][1] == "logit, per SD of habitat (mean 0, SD 1)"
    assert example.effects is None
    assert example.warnings == []


@pytest.mark.parametrize(
    ("process", "covariate", "value", "expected"),
    [
        ("occupancy", "habitat", -2, [0.045, 0.019, 0.100]),
        ("occupancy", "habitat", 0, [0.446, 0.373, 0.521]),
        ("occupancy", "habitat", 2, [0.932, 0.854, 0.970]),
        ("detection", "effort", -1.5, [0.231, 0.173, 0.300]),
        ("detection", "effort", 1.5, [0.715, 0.650, 0.772]),
    ],
)
def test_predictions_are_unmarkeds(example, process, covariate, value, expected):
    frame = example.predict(pd.DataFrame({covariate: [value]}), process)
    assert frame[["estimate", "lower", "upper"]].round(3).iloc[0].tolist() == expected


def test_missed_detections_flatten_the_naive_curve(example):
    lines, rugs = example.curves("habitat")
    logit = np.log(lines["naive"] / (1 - lines["naive"]))
    assert round(np.polyfit(lines["value"], logit, 1)[0], 3) == 1.280
    assert (len(rugs), round(rugs["detected"].mean(), 3)) == (300, 0.423)
    assert len(example.curves("effort").rugs) == 5 * rugs["detected"].sum()


def test_the_naive_regression_has_no_answer_under_separation():
    matrix = np.column_stack([np.ones(6), np.arange(6)])
    assert np.isnan(logistic_regression(matrix, np.arange(6) > 2)).all()


def test_units_level_order_and_arms_do_not_change_the_answer(survey):
    options = {"occupancy": "~ poly(habitat, 2) + soil", "treatment": "treated"}
    sites = survey.sites
    soil = sites["soil"].map({"a": "z", "b": "x", "c": "y"})
    other = replace(survey, sites=sites.assign(habitat=7000 - 328 * sites["habitat"], soil=soil))
    first, second = mle(survey, **options), mle(other, control="1", coding="dummy", **options)
    band = ["estimate", "lower", "upper"]
    assert np.allclose(first.predict(sites)[band], second.predict(other.sites)[band], atol=1e-4)
    assert np.allclose(first.effects["estimate"], -second.effects["estimate"], atol=1e-4)
    assert np.allclose(first.effects["se"], second.effects["se"], atol=1e-4)
    a, z = (
        fit.coefficients.set_index("term").loc[f"soil[{level}]", ["estimate", "se"]].tolist()
        for fit, level in ((first, "a"), (second, "z"))
    )
    assert a == pytest.approx(z, abs=1e-4)


def test_the_effects_error_is_that_of_simulating_from_the_estimates(survey):
    fit = mle(survey, occupancy="~ habitat * treated", treatment="treated")
    covariance = np.linalg.inv(fit.information[0])
    a, b, c, d, _ = (
        np.random.default_rng(1).multivariate_normal(fit.estimate[0], covariance, 8000).T
    )
    x = survey.sites[["habitat"]].to_numpy()
    effects = expit(a + b / 2 + (c + d / 2) * x) - expit(a - b / 2 + (c - d / 2) * x)
    assert fit.effects["se"].item() == pytest.approx(effects.mean(axis=0).std(), rel=0.05)


def only_at(survey, sites):
    detections = survey.detections * np.asarray(sites)[survey.visit_site]
    return replace(survey, detections=detections.astype(np.int8))


def boundary(fit):
    table = fit.coefficients
    assert table["estimate"].isna().equals(table["boundary"])
    return table["boundary"].tolist()


def test_a_species_never_detected_has_no_estimates(survey):
    fit = mle(only_at(survey, np.zeros(300)), treatment="treated")
    assert boundary(fit) == [True] * 3
    assert fit.effects["estimate"].isna().all()
    assert fit.likelihood["note"].item() == "never detected"


def test_an_arm_with_no_detections_is_on_the_boundary(survey):
    fit = mle(only_at(survey, survey.sites["treated"] == 0), treatment="treated")
    assert boundary(fit) == [True, True, False]
    assert fit.effects["boundary"].item()
    assert "boundary" in fit.warnings[0]
    predicted = fit.predict(pd.DataFrame({"treated": [0, 1]}))
    assert predicted["estimate"].isna().tolist() == [False, True]


def test_separation_by_a_covariate_is_on_the_boundary(survey):
    always = replace(survey, detections=np.tile(np.int8([1, 0, 1, 0, 0]), (1, 300)))
    fit = mle(only_at(always, survey.sites["habitat"] > 0.3), occupancy="~ habitat")
    assert boundary(fit) == [True, True, False]
    assert fit.predict(pd.DataFrame({"habitat": [-1, 1]}))["estimate"].isna().all()


def test_a_species_seen_at_every_visit_is_on_the_boundary(survey):
    assert boundary(mle(replace(survey, detections=np.ones_like(survey.detections)))) == [True] * 2


def test_no_start_climbs_higher_than_the_maximum_reported(simulate):
    x = np.random.default_rng(1).normal(size=30)
    survey = simulate((12, 30, 3), expit(x)[:, None], 0.25, x=x)
    fit = mle(survey, occupancy="~ x")
    terms = histories(fit.model, Dataset.of(fit.model, survey))
    for one, estimate, reported in zip(terms, fit.estimate, fit.log_likelihood, strict=True):

        def loss(coefficients, one=one):
            draws = as_draws(
                fit.model, {"coefficients": np.tile(coefficients, (1, 12, 1))}, ("draw",)
            )
            return -one.log_likelihood(draws)[one.of_unit].sum()

        assert -loss(estimate) == pytest.approx(reported, abs=1e-6)
        for slope in (-30, 30):
            assert -minimize(loss, [30, slope, -1]).fun < reported + 1e-3
    steps = fit.coefficients[np.abs(fit.estimate[:, 1]).repeat(3) > 30]
    assert len(steps)
    assert steps["boundary"].equals(steps["process"] == "occupancy")


def test_five_of_six_sites_against_two_of_six_is_unclear():
    present = np.array([1, 1, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0])
    sites = pd.DataFrame({"treated": [1] * 6 + [0] * 6})
    fit = mle(read_survey(np.outer(present, [1, 0] * 10), sites=sites), treatment="treated")
    effect = fit.effects.iloc[0]
    assert effect["estimate"] == pytest.approx(0.5, abs=1e-4)
    assert effect["lower"] < 0  # Fisher's exact test gives 0.24.
    assert "0.500" in repr(fit)


def test_the_treatment_can_be_in_the_table_of_visits(survey):
    treated = survey.sites["treated"].to_numpy()[survey.visit_site]
    sites, visits = survey.sites.drop(columns="treated"), survey.visits.assign(treated=treated)
    fit = mle(replace(survey, sites=sites, visits=visits), treatment="treated")
    assert repr(fit) == repr(mle(survey, treatment="treated"))
