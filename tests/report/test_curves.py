from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import zscore

from occstan.errors import InputError
from occstan.model.building import build_model
from occstan.posterior.curves import curves
from occstan.report.figures.curves import plot_curves
from occstan.report.figures.style import to_svg
from tests.made_up import covariate_survey, draws_of

SURVEY = covariate_survey()


def known_curves(survey, **options):
    model = build_model(survey, **options)
    ones = np.ones((2, 50, len(survey.species), model.occupancy.width + 1))
    return curves(model, draws_of(model, ones), survey)


def test_other_covariates_are_held_at_their_means_and_each_arm_has_a_curve():
    lines, _ = known_curves(
        SURVEY, occupancy="~ elevation + log(area) + habitat", treatment="treated"
    )
    z = zscore(SURVEY.sites["elevation"], ddof=1)
    along = np.linspace(z.min(), z.max(), 101)
    assert lines["arm"].unique().tolist() == ["0", "1"]
    assert np.allclose(lines["estimate"], expit(np.concatenate([0.5 + along, 1.5 + along])))


def test_a_curve_skips_values_that_its_transform_cannot_take():
    survey = covariate_survey(slope=[-50.0, 1.0, 50.0] * 16)
    lines, _ = known_curves(survey, occupancy="~ I(1 / slope) + I(slope / area)")
    assert lines["value"].tolist() == [value for value in range(-50, 51) if value]


def test_a_curve_needs_a_numeric_covariate():
    with pytest.raises(InputError, match="no numeric covariate"):
        known_curves(SURVEY, occupancy="~ habitat")


def test_detected_sites_are_on_top_and_sites_not_searched_are_left_out():
    names = pd.Index(["$x$", "<b>", "c"], name="species")
    detections = np.zeros((3, len(SURVEY.visits)), dtype=np.int8)
    detections[0, 0], detections[0, 6:] = 1, -1
    survey = replace(SURVEY, species=pd.DataFrame(index=names), detections=detections)
    figure = plot_curves(*known_curves(survey, occupancy="~ elevation"))
    assert len(figure.axes) == 3
    top, bottom = figure.axes[0].lines[-2:]
    first, second = SURVEY.sites["elevation"].head(2)
    for rug, value, height in ((top, first, 1.05), (bottom, second, -0.05)):
        assert set(rug.get_xdata()) == {value}
        assert np.nanmean(rug.get_ydata()) == pytest.approx(height)
    assert ">$x$<" in to_svg(figure)


@pytest.mark.filterwarnings("error")
def test_letters_that_no_font_has_raise_no_warning(tmp_path):
    survey = replace(
        SURVEY, species=pd.DataFrame(index=pd.Index(["\u13a0\u0f40\u9d6f"], name="species"))
    )
    plot_curves(*known_curves(survey, occupancy="~ elevation")).savefig(tmp_path / "curve.png")
    assert (tmp_path / "curve.png").stat().st_size
