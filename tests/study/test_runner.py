import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import occstan
from occstan import InputError, OccstanError, run_study
from occstan.results.folder import locked
from occstan.study.jobs import Job, run_job
from occstan.study.runner import forecast_study
from occstan.study.settings import read_study
from occstan.study.store import Writer


def run(study, folder, **options):
    return run_study(study, folder, **{"workers": 1, "report": False} | options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(unbroken, tmp_path):
    return shutil.copytree(unbroken.path, tmp_path / "copy")


def test_every_species_has_a_row_and_undetected_ones_are_marked(unbroken):
    rows = occstan.load(unbroken.path).effects
    assert len(rows) == 16 * 3 * 8
    assert not rows.duplicated(["sites", "replicate", "model", "species_id"]).any()
    assert (rows["status"] == np.where(rows["detections"], "fitted", "undetected")).all()
    assert (rows["median"].isna() == (rows["detections"] == 0)).all()
    fitted = rows.query("status == 'fitted'")
    assert fitted["truth"].between(fitted["lower"], fitted["upper"]).mean() > 0.85
    assert (unbroken.fits["cpu_seconds"] > 0).all()
    pooled = unbroken.communities.groupby("model")["term"].unique().map(set).to_dict()
    assert pooled == {"msom": {"intercept", "treatment"}, "hybrid": {"intercept"}}
    versions = unbroken.record["runs"][0]["versions"]
    assert versions["occstan"] == occstan.__version__ and "cmdstan" in map(str.lower, versions)


def test_rows_are_chosen_by_one_value_or_several(unbroken):
    for sites, surveys in [(20, 8), ((20, 30), 16), (range(25, 35), 8), (7, 0), ([], 0)]:
        assert len(unbroken.read("fits", sites=sites, model="msom")) == surveys
    for wrong in [{"site": 20}, {"sites": "many"}]:
        with pytest.raises(InputError, match="Cannot look for site"):
            unbroken.read("fits", **wrong)


def test_the_folder_keeps_the_study_file(tiny, folder, study_file, monkeypatch):
    file = study_file(tiny)
    monkeypatch.setenv("HOME", str(file.parent))
    record = run(f"~/{file.name}", folder).record
    assert record["format"] == 2 and record["runs"][-1]["study_file"] == file.read_text()


def test_parts_and_workers_give_the_same_rows_and_nothing_is_redone(tiny, unbroken, tmp_path):
    first = run(tiny | {"design": tiny["design"] | {"sites": 30}}, tmp_path, replicates=5).fits
    whole = run(tiny | {"models": ["hybrid", "msom", "ssom"]}, tmp_path, workers=2)
    assert_frame_equal(whole.effects, unbroken.effects, check_exact=True)
    assert_frame_equal(whole.communities, unbroken.communities, check_exact=True)
    assert_frame_equal(whole.summary, unbroken.summary, check_exact=True)
    kept = whole.fits.query("sites == 30 and replicate <= 5")
    assert kept["cpu_seconds"].tolist() == first["cpu_seconds"].tolist()
    assert len(pd.read_parquet(tmp_path / "effects")) == len(whole.effects)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 4}, "seed was 3, now 4"),
        ({"priors": {"mean_sd": 1}}, "priors.mean_sd was 2.25, now 1.0"),
        ({"sampler": {"draws": 21}}, r"sampler.draws was \d+, now 21"),
        ({"engine": "jags"}, "sampler.engine"),
        ({"models": ["ssom"]}, "models was"),
        ({"treatment_coding": "dummy"}, "treatment_coding"),
        ({"undetected_species": "keep"}, "undetected_species"),
    ],
)
def test_a_change_that_alters_results_is_refused(tiny, folder, change, named):
    before = contents(folder)
    with pytest.raises(InputError, match=named):
        run(tiny | change, folder)
    assert contents(folder) == before


def lower_the_standard(folder):
    record = json.loads((folder / "occstan.json").read_text())
    record["settings"]["standard"]["ess"] = 10
    record["runs"][0]["versions"]["occstan"] = "0.0.7"
    (folder / "occstan.json").write_text(json.dumps(record))


def test_rows_of_another_releases_standard_are_not_mixed_in(tiny, folder):
    lower_the_standard(folder)
    with pytest.raises(InputError, match=r"standard.ess was 10, now 400(?s:.*)occstan 0.0.7"):
        run(tiny, folder, replicates=9)


def test_jags_has_no_standard_to_differ_in(tiny, tmp_path):
    study = tiny | {"engine": "jags", "sampler": {"warmup": 20, "draws": 20}, "models": ["ssom"]}
    run(study, tmp_path, replicates=1)
    lower_the_standard(tmp_path)
    assert set(run(study, tmp_path, replicates=2).effects["replicate"]) == {1, 2}


def test_another_community_is_refused(tiny, two_groups, folder):
    changed = tiny["community"] | {"occupancy": {"mean": 0, "sd": 2}}
    with pytest.raises(InputError, match=r"community.occupancy.mean was -1.5, now 0"):
        run(tiny | {"community": changed}, folder)
    with pytest.raises(InputError, match=r"community.groups"):
        run(tiny | {"community": two_groups}, folder)


def test_thresholds_change_the_summary_with_no_fitting(tiny, unbroken, folder):
    strict = run(tiny | {"thresholds": {"rhat": 1.002}}, folder)
    assert_frame_equal(strict.fits, unbroken.fits)
    assert strict.convergence["filtered"].sum() > unbroken.convergence["filtered"].sum()


def test_folders_that_are_not_this_studys_are_left_alone(tiny, folder, tmp_path):
    with locked(folder), pytest.raises(InputError, match="Another run"):
        run(tiny, folder)
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match=r"holds summary.csv"):
        run(tiny, tmp_path)
    with pytest.raises(InputError, match="is a file"):
        run(tiny, tmp_path / "summary.csv")
    (folder / "occstan.json").write_text(json.dumps({"kind": "fit", "format": 1}))
    with pytest.raises(InputError, match="holds a fit"):
        run(tiny, folder)


def test_a_run_whose_folder_was_replaced_writes_nothing_there(tiny, folder):
    study, _ = read_study(tiny)
    rows = run_job(Job(study.cells[0], [1], study.fitting))
    earlier = Writer(folder)
    shutil.rmtree(folder)
    with pytest.raises(OccstanError, match="removed or taken over"):
        earlier.add(rows)
    assert not folder.exists()
    run(tiny, folder, replicates=1)
    before = contents(folder)
    with pytest.raises(OccstanError, match="removed or taken over"):
        earlier.save()
    assert contents(folder) == before


def test_replicates_that_are_there_twice_are_not_summarised(folder):
    for path in list(folder.glob("*/part-00000.parquet")):
        shutil.copy(path, path.with_name("part-00001.parquet"))
    with pytest.raises(InputError, match="48 fits twice"):
        occstan.load(folder).summarise()


def test_a_fit_that_times_out_is_a_row_and_is_never_drawn_again(tiny, tmp_path):
    slow = {"warmup": 50_000_000, "timeout": 0.2}
    study = tiny | {"replicates": 1, "models": ["msom"], "sampler": slow}
    failed = run(study, tmp_path)
    assert failed.fits["status"].tolist() == ["failed", "failed"]
    assert failed.effects["reason"].str.contains("timed out").all()
    assert failed.summary.query("metric == 'failed' and subset == 'all'")["value"].eq(1).all()
    assert_frame_equal(run(study, tmp_path).fits, failed.fits)


def test_a_survey_with_no_detections_keeps_its_rows(tiny, tmp_path):
    unseen = tiny["community"] | {"detection": {"mean": -40, "sd": 0}}
    results = run(tiny | {"community": unseen}, tmp_path)
    assert set(results.effects["status"]) == {"undetected"}
    table = results.summary.query("subset == 'all'").set_index("metric")
    assert table.loc[["rmse", "community_bias"], "value"].isna().all()
    assert table.loc["species_detected", "value"].eq(0).all()


def test_jags_fits_the_same_surveys(tiny, unbroken, tmp_path):
    sampler = {"warmup": 300, "draws": 1500, "thin": 1}
    study = tiny | {"engine": "jags", "sampler": sampler, "models": ["ssom"]}
    jags = run(study, tmp_path, replicates=1).effects.dropna()
    stan = unbroken.read("effects", replicate=1, model="ssom").dropna()
    assert jags["truth"].tolist() == stan["truth"].tolist()
    error = np.hypot(*(rows["sd"] / np.sqrt(rows["ess_bulk"]) for rows in (jags, stan)))
    assert (abs(jags["mean"] - stan["mean"]) < 4 * error).all()


def test_a_dry_run_counts_what_is_left_and_writes_nothing(tiny, folder):
    before = contents(folder)
    forecast = forecast_study(tiny, folder, replicates=10)
    assert (forecast.fits, forecast.fits_left, forecast.surveys_timed) == (60, 12, 4)
    assert forecast.core_seconds > 0 and forecast.disk_bytes > 0
    assert "0 are left" in str(forecast_study(tiny, folder))
    assert contents(folder) == before


def test_studies_of_the_same_surveys_are_paired_on_the_same_species(tiny, unbroken, tmp_path):
    kept = run(tiny | {"undetected_species": "keep"}, tmp_path / "kept", replicates=4)
    row = kept.against(unbroken).query("sites == 20 and model == 'msom' and subset == 'all'")
    both = kept.effects.merge(unbroken.effects, on=["sites", "replicate", "model", "species_id"])
    both = both.groupby(["sites", "replicate", "species_id"]).filter(
        lambda rows: (rows[["gelman_rubin_x", "gelman_rubin_y"]] <= 1.1).all(axis=None)
    )
    both = both.query("sites == 20 and model == 'msom'")
    ours, theirs = (
        ((both[f"median_{side}"] - both["truth_x"]) ** 2).groupby(both["replicate"]).mean() ** 0.5
        for side in "xy"
    )
    found = row.set_index("metric").loc["rmse", ["value", "baseline", "difference_mcse"]]
    assert found.tolist() == pytest.approx(
        [ours.mean(), theirs.mean(), (ours - theirs).sem()], 1e-4
    )
    with pytest.raises(InputError, match="share no surveys"):
        run(tiny | {"seed": 9}, tmp_path / "other", replicates=1).against(unbroken)
    with pytest.raises(InputError, match="share no surveys"):
        run(tiny, tmp_path / "apart", replicates=1, species=[3]).against(unbroken)


def test_community_bias_is_the_mean_error_of_the_median(unbroken):
    rows = unbroken.read("communities", sites=20, model="msom", term="treatment", parameter="mean")
    found = unbroken.summary.query("sites == 20 and metric == 'community_bias'").iloc[0]
    assert rows["truth"].eq(0).all()
    expected = [rows["median"].mean(), rows["median"].sem(), 8]
    assert found[["value", "mcse", "n"]].tolist() == pytest.approx(expected, 1e-5)
