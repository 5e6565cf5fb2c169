import json
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

from occstan.cli import app


def command(*arguments):
    return [sys.executable, "-m", "occstan", *map(str, arguments)]


def occstan(*arguments, **environment):
    options = {"capture_output": True, "text": True, "env": os.environ | environment}
    return subprocess.run(command(*arguments), check=False, **options)


@pytest.fixture
def survey(reference):
    folder = reference / "medium"
    return [folder / "detections.csv", "--sites", folder / "sites.csv", "--treatment", "treated"]


@pytest.mark.sampling
def test_compare_prints_its_conclusions_and_passes_on_its_options(reference, tmp_path, seed):
    folder, common = reference / "medium", tmp_path / "common.csv"
    records = pd.read_csv(folder / "detections.csv")
    most = records.groupby("species")["detected"].sum().nlargest(8).index
    records[records["species"].isin(most)].to_csv(common, index=False)
    options = "--treatment treated --control 1 --coding dummy --prior-mean-sd 1.5 --draws 500"
    arguments = [common, "--sites", folder / "sites.csv", "--seed", seed, "--out", tmp_path]
    run = CliRunner().invoke(app, ["compare", *map(str, arguments), *options.split()])
    assert run.exit_code == 0, run.exception
    assert re.search("Treated sites (seem to )?hold fewer species", run.stdout)
    assert f"(seed {seed})" in run.stdout
    effects = pd.read_csv(tmp_path / "effects.csv")
    assert effects["model"].value_counts().to_dict() == {"ssom": 8, "msom": 8, "hybrid": 8}
    record = json.loads((tmp_path / "occstan.json").read_text())["fits"]["msom"]
    priors = {"coefficient_sd": 2.25, "mean_sd": 1.5, "sd_scale": 2.25, "random_sd_scale": 1.5}
    assert record["model"]["priors"] == priors
    assert record["sampler"]["draws"] == 500
    assert record["model"]["treatment"]["variable"]["coding"] == "dummy"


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


def test_a_name_that_the_output_cannot_hold_is_spelt_out(tmp_path):
    rows = [f"{site},{visit},\u96c0,{site * visit % 2}" for site in range(6) for visit in (1, 2)]
    path = tmp_path / "detections.csv"
    path.write_text("\n".join(["site,visit,species,detected", *rows]), encoding="utf-8")
    run = occstan(
        "fit", path, "--method", "mle", "--out", tmp_path / "out", PYTHONIOENCODING="cp1252"
    )
    assert run.returncode == 0, run.stderr
    assert r"\u96c0" in run.stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_fit_leaves_no_sampler_and_no_files(survey, tmp_path, number):
    arguments = command("fit", *survey, "--draws", 100_000, "--out", tmp_path / "out")
    heeded = partial(signal.signal, number, signal.SIG_DFL)  # The tests may be under nohup.
    with psutil.Popen(
        arguments, env=os.environ | {"TMPDIR": str(tmp_path)}, preexec_fn=heeded
    ) as run:
        while not list(tmp_path.glob("occstan-*/chain1.csv")):
            assert run.poll() is None
            time.sleep(0.02)
        samplers = run.children()
        run.send_signal(number)
    assert samplers and not any(each.is_running() for each in samplers)
    assert not list(tmp_path.iterdir())
