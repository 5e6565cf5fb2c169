"""Ranking models, beside ArviZ and unmarked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats import compare
from typer.testing import CliRunner

import occstan
from occstan import InputError
from occstan.cli import app
from tests.inference.test_community import with_traits
from tests.made_up import made_up_fit, sites_with, survey_of

pytestmark = pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")
COLUMNS = "occupancy,detection,model,criterion,value,difference,se,weight"
SURVEY = with_traits(6, 40)


@pytest.fixture(scope="module")
def chosen(seed):
    formulas = {"occupancy": ["~ 1", "~ height", "~height"], "detection": ["~ 1", "~ wind"]}
    return occstan.select(SURVEY, **formulas, draws=250, seed=seed)


@pytest.mark.sampling
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_loo_and_stacking_are_arvizs(chosen):
    table = chosen.selection
    assert ",".join(table) == COLUMNS and table["value"].is_monotonic_decreasing
    assert len(table) == 4 and table.loc[0, "detection"] == "~ wind"
    theirs = compare({n: fit.to_arviz(True) for n, fit in enumerate(chosen.fits)})
    theirs = theirs.sort_index()
    # ArviZ lengthens the tail that it smooths by the draws' autocorrelation.
    np.testing.assert_allclose(table["value"], theirs["elpd"], atol=0.3)
    np.testing.assert_allclose(table["weight"], theirs["weight"], atol=0.02)
    assert chosen.best.loo["elpd"].item() == pytest.approx(table.loc[0, "value"])
    totals = chosen.selection_by_species.groupby(["occupancy", "detection"])["value"].sum()
    assert sorted(totals) == pytest.approx(sorted(table["value"]))


def test_a_selection_is_saved_whole(chosen, tmp_path):
    chosen.save(tmp_path)
    loaded = occstan.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.selection, chosen.selection)
    assert loaded.predict(SURVEY.sites).equals(chosen.best.predict(SURVEY.sites))
    assert "Which formulas?" in (tmp_path / "report.html").read_text()


def test_aicc_and_the_test_of_fit_are_unmarkeds(reference, tmp_path):
    folder = reference / "covariates"
    words = [folder / "detections.csv", "--sites", folder / "sites.csv", "--out", tmp_path]
    words += ["--occupancy", "~ habitat", "--occupancy", "~ habitat + effort", "--method", "mle"]
    words += ["--detection", "~ 1", "--detection", "~ effort"]
    CliRunner().invoke(app, ["select", *map(str, words)], catch_exceptions=False)
    table, theirs = pd.read_csv(tmp_path / "selection.csv"), pd.read_csv(folder / "unmarked.csv")
    assert ",".join(table) == COLUMNS
    pd.testing.assert_frame_equal(table[["occupancy", "detection"]], theirs.iloc[:, :2])
    np.testing.assert_allclose(table[["value", "weight"]], theirs[["aicc", "weight"]], atol=2e-3)
    fits = occstan.load(tmp_path).fits
    checks = pd.concat([fit.checks for fit in fits], ignore_index=True)
    np.testing.assert_allclose(checks["chi_square"], theirs["chi_square"], atol=0.02)
    # They are from 1,000 and 300 surveys, whose statistic has an sd of about 8 around a mean of 30.
    errors = np.log(checks["c_hat"] / theirs["c_hat"]) / (8 / 30 * np.sqrt(1 / 1000 + 1 / 300))
    assert errors.abs().max() < 4
    variance = theirs["p_value"] * (1 - theirs["p_value"]) * (1 / 1000 + 1 / 300)
    assert ((checks["p_value"] - theirs["p_value"]).abs() < 4 * np.sqrt(variance)).all()


def test_uneven_detection_fails_the_test_of_fit():
    uneven = np.resize([0.15, 0.85], 200)[:, None]
    survey = survey_of(sites_with(200), species=1, visits=5, detection=uneven)
    fit = occstan.fit(survey, method="mle")
    assert fit.checks["c_hat"].item() > 2 and "do not fit the model for sp0" in fit.warnings[0]


def test_only_fits_of_the_same_records_are_ranked():
    fit = made_up_fit(SURVEY)
    fewer_columns = replace(SURVEY, sites=SURVEY.sites[["height"]])
    other = made_up_fit(fewer_columns, values={"intercept": 3})
    assert list(occstan.rank({"poor": other, "fair": fit}).index) == ["fair", "poor"]
    with pytest.raises(InputError, match="different records"):
        occstan.rank([fit, made_up_fit(with_traits(6, 40, seed=2))])
    with pytest.raises(InputError, match="all Bayesian"):
        occstan.rank([fit, occstan.fit(SURVEY, method="mle")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"occupancy": ["~ height + treated", "~ treated + height"]}, "nothing to choose"),
        ({"occupancy": ["~ 1", "~ hieght"]}, "Did you mean 'height'"),
        ({"occupancy": ["~ 1"] * 101}, "limit is 100"),
    ],
)
def test_every_model_is_checked_before_any_is_fitted(options, message, monkeypatch):
    monkeypatch.setattr("occstan.results.candidates.sample_all", pytest.fail)
    with pytest.raises(InputError, match=message):
        occstan.select(SURVEY, **options)


def test_no_winner_is_named_where_aicc_does_not_exist():
    survey = survey_of(sites_with(4, height=[1, 2, 4]), occupancy=1)
    with pytest.raises(InputError, match=r"~ height with detection ~ 1 has 3 coefficients"):
        occstan.select(survey, occupancy=["~ 1", "~ height"], method="mle")


def test_a_factor_is_not_taken_for_its_number_nor_maxima_saved_over_draws(chosen, tmp_path):
    survey = replace(SURVEY, sites=SURVEY.sites.assign(zone=np.resize([1.0, 2, 4], 40)))
    asked = {"occupancy": ["~ zone", "~ C(zone)"], "method": "mle"}
    assert len(occstan.select(survey, **asked).fits) == 2
    chosen.save(tmp_path)
    assert (tmp_path / "conclusions.csv").exists()
    with pytest.raises(InputError, match="another kind of result"):
        occstan.select(survey, **asked, out=tmp_path)
