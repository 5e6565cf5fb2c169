import pandas as pd
import pytest
from typer.testing import CliRunner

import occstan
from occstan.cli import app


def predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def saved(reference, tmp_path_factory):
    folder, out = reference / "covariates", tmp_path_factory.mktemp("saved") / "fit"
    formulas = {"occupancy": "~ habitat", "detection": "~ effort"}
    occstan.fit(
        folder / "detections.csv", sites=folder / "sites.csv", method="mle", out=out, **formulas
    )
    return out


def test_predictions_stand_beside_the_rows_as_they_were_written(saved, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    new.write_text("plot;northing;Effort\n007;4567890.25;-1,5\n=1+1;4567891;1,5\n")
    for _ in range(2):  # Earlier predictions are replaced.
        predict(saved, new, "--process", "detection", "--out", out, "--decimal", ",")
    table = pd.read_csv(out, dtype={"northing": str})
    assert ",".join(table) == "plot,northing,Effort,species,estimate,lower,upper,outside"
    assert table["plot"].tolist() == ["007", "'=1+1"]
    assert table["northing"].tolist() == ["4567890.25", "4567891"]
    assert table["estimate"].round(3).tolist() == [0.231, 0.715]


def test_no_other_file_is_overwritten(saved, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("habitat\n0\n")
    for out in (new, saved / "coefficients.csv"):
        before = out.read_bytes()
        with pytest.raises(occstan.InputError, match="Choose another --out"):
            predict(saved, new, "--out", out)
        assert out.read_bytes() == before


@pytest.mark.usefixtures("made_up_sampler")
def test_a_comparison_predicts_from_each_model(reference, tmp_path):
    folder, new, out = reference / "medium", tmp_path / "new.csv", tmp_path / "out.csv"
    survey = occstan.read_survey(folder / "detections.csv", sites=folder / "sites.csv")
    common = survey.select(survey.detection_counts >= 15)
    comparison = occstan.compare(
        common, treatment="treated", draws=500, seed=1, out=tmp_path / "compared"
    )
    new.write_text("treated\n0\n1\n")
    predict(tmp_path / "compared", new, "--out", out)
    arms = pd.read_csv(out).pivot(index=["model", "species"], columns="treated", values="estimate")
    effects = comparison.effects.set_index(["model", "species"])["mean"]
    assert (arms[1] - arms[0] - effects).abs().max(skipna=False) < 1e-5
