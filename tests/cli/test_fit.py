import json
import subprocess
import sys

import pandas as pd
import pytest


def occstan(*arguments):
    command = [sys.executable, "-c", "from occstan.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def survey(reference):
    folder = reference / "medium"
    return [folder / "detections.csv", "--sites", folder / "sites.csv", "--treatment", "treated"]


def test_compare_prints_its_conclusions_and_passes_on_its_options(survey, tmp_path):
    options = ["--control", 1, "--coding", "dummy", "--prior-mean-sd", 1.5, "--draws", 800]
    run = occstan("compare", *survey, *options, "--seed", 7, "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    assert "fewer species" in run.stdout
    assert "(seed 7)" in run.stdout
    effects = pd.read_csv(tmp_path / "effects.csv")
    assert effects["model"].value_counts().to_dict() == {"ssom": 25, "msom": 25, "hybrid": 25}
    record = json.loads((tmp_path / "occstan.json").read_text())["fits"]["msom"]
    assert record["priors"] == {"coefficient_sd": 2.25, "mean_sd": 1.5, "sd_scale": 2.25}
    assert record["sampler"]["draws"] == 800
    assert record["formulas"]["treatment"]["coding"] == "dummy"


def test_maximum_likelihood_gives_unmarkeds_figures(reference, tmp_path):
    folder = reference / "covariates"
    run = occstan(
        *("fit", folder / "detections.csv", "--sites", folder / "sites.csv", "--method", "mle"),
        *("--occupancy", "~ habitat", "--detection", "~ effort", "--out", tmp_path),
    )
    assert "AIC 1150.611" in run.stdout, run.stderr
    estimates = pd.read_csv(tmp_path / "coefficients.csv")["estimate"]
    assert list(estimates.round(3)) == [-0.219, 1.421, -0.143, 0.709]


def test_a_users_own_file_stops_the_run_before_sampling(survey, tmp_path):
    (tmp_path / "effects.csv").write_text("mine")
    run = occstan("fit", *survey, "--out", tmp_path)
    assert run.returncode == 1
    assert run.stderr.startswith("Error:")
    assert "effects.csv" in run.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
