"""Results as the first release saved them. Never write these folders again: add others."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import occstan
from tests.saved import assert_gives_saved_tables

FOLDERS = Path(__file__).parent / "format1"


@pytest.mark.parametrize(
    ("name", "kind"), [("fit", "Fit"), ("mle", "MleFit"), ("comparison", "Comparison")]
)
def test_a_saved_result_gives_the_tables_that_were_saved(name, kind, tmp_path):
    result = occstan.load(FOLDERS / name)
    assert type(result) is getattr(occstan, kind)
    assert result.survey.headline == "3 species, 36 sites, 144 visits made, 111 detections"
    assert result.survey.sites.index[7] == "007"
    assert_gives_saved_tables(result, FOLDERS / name)
    result.save(tmp_path)
    assert "Grünspecht" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "occupancy", "detection"),
    [
        ("mle", [0.271548, 0.401046, 0.284881], [0.538625, 0.560815, 0.651980]),
        ("comparison", [0.279613, 0.346085, 0.362035], [0.557792, 0.576793, 0.618672]),
    ],
)
def test_saved_formulas_predict_as_they_did(name, occupancy, detection):
    result = occstan.load(FOLDERS / name)
    fit = result if name == "mle" else result.fits["msom"]
    rows = pd.DataFrame([{"grazing": "heavy", "area": 10, "soil": "peat", "date": "2024-06-01"}])
    for process, expected in {"occupancy": occupancy, "detection": detection}.items():
        assert list(fit.predict(rows, process)["estimate"]) == pytest.approx(expected, abs=2e-6)


def test_a_saved_comparison_keeps_its_ranking_and_its_check_on_detection():
    comparison = occstan.load(FOLDERS / "comparison")
    assert comparison.seed == 1
    elpd = comparison.loo.set_index("model")["elpd"].round(3).to_dict()
    assert elpd == {"msom": -207.742, "hybrid": -208.728, "ssom": -214.423}
    assert list(comparison.detection_check["mean"].round(3)) == [-0.727, -0.753, -0.974, -0.753]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("grouped", "Fit"), ("calibrated", "CalibratedComparison"), ("untreated", "Comparison")],
)
def test_every_saved_table_comes_back_and_survives_the_move_to_format_2(name, kind, tmp_path):
    result = occstan.load(FOLDERS / name)
    assert type(result) is getattr(occstan, kind)
    assert_gives_saved_tables(result, FOLDERS / name)
    result.save(tmp_path)
    assert_gives_saved_tables(occstan.load(tmp_path), FOLDERS / name)


@pytest.mark.parametrize("name", ["fit", "comparison", "grouped", "calibrated", "untreated"])
def test_the_posterior_has_the_arrays_that_were_saved(name):
    result = occstan.load(FOLDERS / name)
    fits = {"": result}
    if isinstance(result, occstan.Comparison):
        fits = {f"{label}.": fit for label, fit in result.fits.items()}
        fits["detection_check."] = result.detection_fit
    with np.load(FOLDERS / name / "arrays.npz") as saved:
        for key in (key for key in saved if not key.startswith("risks.")):
            array = key.rpartition(".")[2]
            posterior = fits[key.removesuffix(array)].posterior
            found = getattr(posterior if array == "effects" else posterior.draws, array)
            assert found.shape == saved[key].shape, key
            np.testing.assert_array_equal(found, saved[key], key)
