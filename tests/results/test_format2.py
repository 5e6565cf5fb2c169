"""Results as format 2 was first written. Never write these folders again: add others."""

from pathlib import Path

import pandas as pd
import pytest

import occstan
from occstan.posterior.predictions import BAND
from tests.saved import assert_gives_saved_tables

FOLDERS = Path(__file__).parent / "format2"


@pytest.mark.parametrize(
    ("name", "kind", "formula"),
    [
        ("plots", "Comparison", "~ treated + (1 | plot)"),
        (
            "seasons",
            "Fit",
            "~ care + baseline of care + baseline of season + (1 | site) + (1 | season)",
        ),
        ("mle", "MleFit", "~ log(dose) + soil + log(dose):soil"),
    ],
)
def test_a_saved_result_gives_the_tables_and_predictions_that_it_gave(name, kind, formula):
    result = occstan.load(FOLDERS / name)
    assert type(result) is getattr(occstan, kind)
    assert result.model.occupancy.formula == formula
    assert_gives_saved_tables(result, FOLDERS / name)

    saved = pd.read_csv(FOLDERS / f"{name}-predictions.csv")
    rows = saved.query("species == 'sp0'").drop(columns=["species", *BAND])
    fit = result.fits["msom"] if kind == "Comparison" else result
    pd.testing.assert_frame_equal(fit.predict(rows).drop(columns="outside"), saved, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "kind", "formula"),
    [
        ("traits", "Selection", "~ treated + shared(height) + guild + treated:guild"),
        ("unlisted", "Fit", "~ 1"),
    ],
)
def test_a_saved_community_gives_the_tables_that_it_gave(name, kind, formula):
    result = occstan.load(FOLDERS / name)
    assert type(result) is getattr(occstan, kind)
    assert formula in [fit.model.occupancy.formula for fit in getattr(result, "fits", [result])]
    assert_gives_saved_tables(result, FOLDERS / name)
