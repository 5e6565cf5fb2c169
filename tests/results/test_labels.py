"""A comparison of any fits, under labels that the user chose."""

import numpy as np
import pandas as pd
import pytest

import occstan
from tests.made_up import in_plots, made_up_fit, over_years, survey_of

UNITS = in_plots().assign(height=np.arange(24.0), slope=np.arange(24.0) ** 2 % 29)
SURVEY = survey_of(UNITS)
PLAIN = made_up_fit(SURVEY, treatment="treated", values={"treated": 2})
LABELS = ["<b>plain</b> $x$", "with height.v2"]


def test_fits_of_different_formulas_are_compared_saved_and_loaded(tmp_path):
    options = {"treatment": "treated", "occupancy": "~ height", "detection": "~ (1 | observer)"}
    again = survey_of(UNITS)  # Reading the same files twice gives the same survey.
    other = made_up_fit(again, values={"treated": -2}, **options)
    comparison = occstan.Comparison(dict(zip(LABELS, [PLAIN, other], strict=True)))
    assert comparison.disagreements[LABELS].to_numpy().tolist() == [["helped", "harmed"]] * 4
    assert set(comparison.loo["model"]) == set(LABELS)
    assert [text.split(":")[0] for text in comparison.warnings[:2]] == LABELS
    comparison.save(tmp_path)
    loaded = occstan.load(tmp_path)
    assert str(loaded) == str(comparison)
    pd.testing.assert_frame_equal(loaded.summary(), comparison.summary())
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;plain" in page
    assert "<b>plain" not in page


@pytest.mark.parametrize(("formula", "shared"), [("~ slope + height", ["height"]), ("~ 1", [])])
def test_with_no_treatment_the_terms_that_all_fits_have_are_compared(formula, shared):
    fits = {text: made_up_fit(SURVEY, occupancy=text) for text in ("~ height", formula)}
    comparison = occstan.Comparison(fits)
    assert list(comparison.conclusions["term"].unique()) == shared
    assert formula in str(comparison)
    assert formula in comparison.report()


@pytest.mark.parametrize(
    ("fits", "message"),
    [
        (lambda: [PLAIN, PLAIN], "by label"),
        (lambda: {"a": PLAIN}, "two or more"),
        (lambda: {"a": PLAIN, "b": "fit"}, "Bayesian fits"),
        (lambda: {"a": PLAIN, 2: PLAIN}, "2 cannot be a label"),
        (lambda: {"a": PLAIN, "species": PLAIN}, "'species' cannot be a label"),
        (lambda: {"a": PLAIN, "b": made_up_fit(SURVEY)}, "differ in their treatment"),
        (lambda: {"a": PLAIN, "b": made_up_fit(survey_of(UNITS, seed=2))}, "different surveys"),
        (lambda: {"a": PLAIN, "b": made_up_fit(survey_of(in_plots()))}, "different surveys"),
    ],
)
def test_fits_that_cannot_stand_side_by_side_are_refused(fits, message):
    with pytest.raises(occstan.InputError, match=message):
        occstan.Comparison(fits())


def test_a_change_over_time_is_not_set_beside_a_plain_difference():
    survey = survey_of(over_years().drop(columns="treated"))
    fits = {str(year): made_up_fit(survey, treatment="arm", after=year) for year in (None, 2022)}
    with pytest.raises(occstan.InputError, match="differ in their treatment"):
        occstan.Comparison(fits)
