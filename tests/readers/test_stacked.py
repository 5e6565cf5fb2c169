import numpy as np
import pandas as pd
import pytest

import occstan
from occstan.model.building import build_model
from occstan.readers.stacked import unstacked


@pytest.fixture(scope="module")
def tables(reference):
    return {
        name: pd.read_csv(reference / "before-after" / f"{name}.csv")
        for name in ("detections", "sites")
    }


@pytest.mark.parametrize("parts", [["site", "year"], ["year", "site"]])
def test_stacked_years_give_the_model_of_seasons(tables, parts):
    stacked, seasons = (
        occstan.read_survey(**tables, columns={"site": parts}),
        occstan.read_survey(**tables),
    )
    assert not stacked.seasons and len(stacked.sites) == len(seasons.units)
    survey = unstacked(stacked)
    assert survey.seasons == seasons.seasons
    assert survey.units.to_numpy().tolist() == seasons.units.to_numpy().tolist()
    assert np.array_equal(survey.detections, seasons.detections)
    ours, theirs = (build_model(each, treatment="treated").occupancy for each in (survey, seasons))
    assert ours == theirs
    assert ours.formula.endswith("baseline of season + (1 | site) + (1 | season)")


def test_points_along_transects_are_not_seasons(tables):
    renamed = {
        name: table.assign(point=table["year"] - 2020).drop(columns="year")
        for name, table in tables.items()
    }
    survey = occstan.read_survey(**renamed, columns={"site": ["site", "point"]})
    assert unstacked(survey) is survey


def test_stacked_years_are_independent_only_on_request(tables):
    survey = occstan.read_survey(**tables, columns={"site": ["site", "year"]})
    with pytest.raises(occstan.InputError, match=r"\(1 \| site\).*--independent-sites"):
        occstan.fit(survey, method="mle")
    assert occstan.fit(survey, method="mle", independent_sites=True).survey is survey
