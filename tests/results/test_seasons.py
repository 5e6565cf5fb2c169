"""What a fit of several seasons says, from draws that are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import occstan
from tests.made_up import made_up_fit, over_years, survey_of

UNITS = over_years()
FIXED = UNITS.drop(columns="treated")


def changing(*starts):
    return over_years(starts).drop(columns="arm")


def test_occupancy_and_richness_by_season_count_what_is_there():
    units = changing(None, 2021, 2023).drop([1, 13, 25, 37])  # No control was visited in 2021.
    survey = survey_of(units, detection=1)
    fit = made_up_fit(survey, treatment="treated")
    arms = np.array(["0", "1 from 2021", "1 from 2023"])[units["site"].str[1:].astype(int) % 3]
    cells = [units["year"].astype(str).to_numpy(), arms]
    # Three visits miss one in eight, so an empty site is occupied with a chance of one in nine.
    chance = pd.DataFrame(np.where(survey.detected_at_unit, 1, 1 / 9).T).groupby(cells)
    occupancy, richness = fit.occupancy_by_season, fit.richness_by_season
    assert list(zip(richness["season"], richness["arm"], strict=True)) == list(chance.groups)
    assert list(richness["sites"]) == [4] * 11
    error = np.sqrt(8 / 81 / 4 / 200)
    np.testing.assert_allclose(
        occupancy["mean"], chance.mean().to_numpy().T.ravel(), atol=4 * error
    )
    np.testing.assert_allclose(richness["mean"], chance.mean().sum(axis=1), atol=8 * error)
    assert list(fit.presence) == ["model", "species", "site", "season", "detected", "probability"]
    assert len(fit.plot_seasons().axes) >= 5


def test_an_arm_that_never_changes_is_not_given_a_start():
    units = FIXED.assign(after=(FIXED["year"] >= 2022) * 1)
    fit = made_up_fit(survey_of(units), treatment="arm", occupancy="~ arm * after")
    assert list(fit.richness_by_season["arm"]) == ["0", "1"] * 4


def test_a_trend_at_every_site_is_no_difference_in_richness():
    later = (UNITS["year"] >= 2022).to_numpy()[:, None]
    survey = survey_of(UNITS.drop(columns="arm"), occupancy=later * 1, detection=1)
    community = made_up_fit(survey, treatment="treated").community.set_index("quantity")
    assert community.loc["richness difference", "mean"] == 0


@pytest.mark.parametrize(
    ("units", "options", "doubt"),
    [
        (changing(2022), {"treatment": "treated"}, "would have come anyway"),
        (FIXED.assign(arm=1), {"treatment": "arm", "after": 2022}, "would have come anyway"),
        (FIXED, {"treatment": "arm"}, "were there before"),
        (FIXED, {"treatment": "arm", "after": 2020}, "were there before"),
        (changing(None, 2022), {"treatment": "treated"}, None),
        (changing(2021, 2023), {"treatment": "treated"}, None),
    ],
)
@pytest.mark.parametrize("species", [1, 4])
def test_the_headline_says_what_the_effect_cannot_be_told_from(units, options, doubt, species):
    headline = made_up_fit(survey_of(units, species), "ssom", **options).findings[0]
    assert doubt in headline if doubt else "cannot be told from" not in headline


@pytest.mark.parametrize("column", ["year", "Year", "season"])
def test_new_rows_may_name_the_season_as_the_survey_did(column):
    values = {"arm": 2, "(1 | site)": 0.5, "(1 | season)": [0, -1, 1, 0]}
    fit = made_up_fit(survey_of(FIXED), "ssom", values, 1e-4, treatment="arm", after=2022)
    rows = pd.DataFrame({"site": "s01", "arm": 1, column: [2021, 2022]})
    found = fit.predict(rows, species="sp0")
    assert list(found["estimate"]) == pytest.approx(expit([-1.5, 2.5]), abs=1e-4)
    assert list(found[column]) == [2021, 2022]


def test_a_file_of_new_rows_keeps_its_years(tmp_path):
    fit = made_up_fit(survey_of(FIXED), "ssom", treatment="arm", after=2022)
    (tmp_path / "new.csv").write_text("arm,year\n1,2021\n1,2023\n")
    assert list(fit.predict(tmp_path / "new.csv", species="sp0")["year"]) == ["2021", "2023"]


def test_one_season_has_no_table_or_figure_of_seasons():
    fit = made_up_fit(survey_of(FIXED.query("year == 2020")), treatment="arm")
    assert fit.occupancy_by_season is fit.richness_by_season is None
    with pytest.raises(occstan.InputError, match="one season"):
        fit.plot_seasons()
