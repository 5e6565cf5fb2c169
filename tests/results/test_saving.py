import json
import os
import shutil
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import occstan
from occstan.results import result
from occstan.results.plan import Plan
from tests.made_up import in_plots, made_up_fit, survey_of, without_stan

pytestmark = pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")


def assert_same(loaded, saved):
    assert type(loaded) is type(saved)
    for name in saved.table_names:
        if getattr(saved, name) is not None:
            pd.testing.assert_frame_equal(getattr(loaded, name), getattr(saved, name))
    assert str(loaded) == str(saved)


@pytest.fixture(scope="module")
def compared():
    options = {"detection": "~ (1 | observer)", "group": "guild", "draws": 200}
    with without_stan():
        return occstan.compare(survey_of(in_plots()), treatment="treated", seed=1, **options)


@pytest.fixture(scope="module")
def saved(compared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    compared.save(folder)
    return folder


@pytest.fixture(scope="module")
def small_fit(simulate):
    return made_up_fit(simulate((1, 20, 3)), "ssom", treatment="treated")


def test_a_comparison_comes_back_the_same(compared, saved):
    assert_same(occstan.load(saved), compared)


@pytest.mark.parametrize("options", [{"method": "mle"}, {"group": "guild", "seed": 1}])
@pytest.mark.usefixtures("made_up_sampler")
def test_a_fit_with_covariates_comes_back_the_same(simulate, tmp_path, options):
    species = {"species": ["007", "NA?", "=1+1"], "guild": ["a"] * 3}
    columns = {"area": np.arange(1, 61), "soil": np.resize(["clay", "sand", "peat"], 60)}
    survey = simulate((3, 60, 4), species=species, **columns)
    fit = occstan.fit(survey, occupancy="~ log(area) + soil", out=tmp_path, **options)
    loaded, rows = occstan.load(tmp_path), pd.DataFrame({"area": [5], "soil": ["peat"]})
    assert_same(loaded, fit)
    pd.testing.assert_frame_equal(loaded.predict(rows), fit.predict(rows))


def test_loading_needs_no_stan(saved, tmp_path):
    script = (
        "import sys, subprocess, occstan; load = occstan.load; subprocess.Popen = None;"
        "print(len(load(sys.argv[1]).loo), 'cmdstanpy' in sys.modules)"
    )
    environment = os.environ | {"CMDSTAN": str(tmp_path / "nothing")}
    printed = subprocess.check_output([sys.executable, "-c", script, saved], env=environment)
    assert printed.split() == [b"4", b"False"]


def test_a_fit_replaces_a_comparison_with_nothing_stale(saved, small_fit, tmp_path):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    with pytest.raises(occstan.InputError, match=r"another kind of result.*replace=True"):
        small_fit.save(tmp_path)
    small_fit.save(tmp_path, replace=True)
    listed = json.loads((tmp_path / "occstan.json").read_text())["files"]
    assert {path.name for path in tmp_path.iterdir()} == {*listed, "occstan.json"}
    assert "loo.csv" not in listed


def test_only_a_result_of_the_same_survey_is_replaced_unasked(tmp_path):
    one, other = (survey_of(in_plots(), species=1, seed=seed) for seed in (1, 2))
    with without_stan():
        occstan.fit(one, draws=100, out=tmp_path)
        occstan.fit(one, draws=100, out=tmp_path, seed=2)
    with (
        patch.object(Plan, "job") as fit,
        pytest.raises(occstan.InputError, match="another survey"),
    ):
        occstan.fit(other, out=tmp_path)
    assert not fit.called
    assert occstan.load(tmp_path).seed == 2
    with without_stan():
        occstan.fit(other, draws=100, out=tmp_path, seed=3, replace=True)
    assert occstan.load(tmp_path).seed == 3


def test_an_interrupted_calibration_keeps_the_comparison(tmp_path):
    stopped = patch.object(occstan.CalibratedComparison, "calibrate", side_effect=KeyboardInterrupt)
    options = {"treatment": "treated", "calibrate": True, "draws": 100, "out": tmp_path}
    with without_stan(), stopped, pytest.raises(KeyboardInterrupt):
        occstan.compare(survey_of(in_plots()), **options)
    assert list(occstan.load(tmp_path).fits) == ["ssom", "msom", "hybrid"]


def test_changed_draws_are_refused_and_a_changed_table_is_not(small_fit, tmp_path):
    small_fit.save(tmp_path)
    (tmp_path / "effects.csv").write_text("annotated")
    assert_same(occstan.load(tmp_path), small_fit)
    np.savez(tmp_path / "arrays.npz", coefficients=np.zeros(3))
    with pytest.raises(occstan.InputError, match=r"arrays\.npz"):
        occstan.load(tmp_path)


def test_a_table_too_long_for_a_spreadsheet_is_parquet(small_fit, tmp_path, monkeypatch):
    monkeypatch.setattr(result, "MAX_CSV_ROWS", 19)
    small_fit.save(tmp_path)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "presence.parquet"), small_fit.presence
    )
    assert not (tmp_path / "presence.csv").exists()


@pytest.mark.usefixtures("made_up_sampler")
def test_the_seed_that_was_drawn_is_recorded_and_repeats(small_fit, tmp_path):
    first = occstan.fit(small_fit.survey, treatment="treated", out=tmp_path)
    seed = json.loads((tmp_path / "occstan.json").read_text())["seed"]
    assert_same(occstan.fit(small_fit.survey, treatment="treated", seed=seed), first)
