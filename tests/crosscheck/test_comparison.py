import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from occstan import InputError, compare_samplers, fit, read_survey
from occstan.cli import app
from occstan.crosscheck.agreement import agreement
from occstan.inference import engines, jags
from occstan.results import request
from occstan.results.folder import writing
from tests.monte_carlo import assert_within_error


def files(folder):
    return [str(folder / "detections.csv"), "--sites", str(folder / "sites.csv")]


def survey_in(folder):
    return read_survey(folder / "detections.csv", sites=folder / "sites.csv")


def as_jagsui(path, model):
    """A reference file's effects as jagsUI would list them, with the species in reverse."""
    rows = pd.read_csv(path).query("model == @model")[::-1]
    table = rows[["mean", "sd", "lower", "upper"]].set_axis(["mean", "sd", "2.5%", "97.5%"], axis=1)
    table.index = [f"lambda[{k + 1}]" for k in range(len(rows))]
    return table, rows["species"].tolist()


@pytest.mark.sampling
def test_real_jags_agrees_with_stan_and_with_the_reference(reference, tmp_path, seed):
    options = [
        "--treatment",
        "treated",
        "--model",
        "ssom",
        "--jags-draws",
        "400",
        "--seed",
        str(seed),
    ]
    records = pd.read_csv(reference / "small/detections.csv")
    ten = records.groupby("species")["detected"].sum().nlargest(10).index
    records[records["species"].isin(ten)].to_csv(tmp_path / "detections.csv", index=False)
    shutil.copy(reference / "small/sites.csv", tmp_path)
    command = ["samplers", *files(tmp_path), *options, "--out", str(tmp_path)]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    both = pd.read_csv(tmp_path / "agreement.csv")
    assert_within_error(both["z"])
    assert f"agree on {(both['z'].abs() <= 4).sum()} of 10 effects" in result.stdout
    assert "JAGS ran 3 chains of 4,000 + 4,000 iterations" in " ".join(result.stdout.split())

    ours = pd.read_csv(tmp_path / "effects.csv").query("engine == 'jags'").set_index("species")
    known = pd.read_csv(reference / "small/jags_effects.csv").query("model == 'ssom'")
    known = known.set_index("species").loc[ours.index]
    error = np.hypot(ours["mcse"], known["sd"] / np.sqrt(known["ess"]))
    assert_within_error((ours["mean"] - known["mean"]) / error)
    assert ours["detections"].equals(known["detections"])
    # JAGS is another process, and takes far longer than reading its draws does.
    assert ours["cpu_seconds"].iloc[0] > 0.2
    assert ours["ess_per_second"].to_numpy() == pytest.approx(
        ours["ess_bulk"] / ours["cpu_seconds"], rel=1e-4
    )
    assert (tmp_path / "samplers.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((tmp_path / "occstan.json").read_text())["seed"] == seed


@pytest.mark.sampling
def test_saved_results_need_no_jags_and_state_what_stan_assumed(
    reference, tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(jags, "_find_jags", lambda: pytest.fail("JAGS was looked for"))
    jags.version.cache_clear()
    table, order = as_jagsui(reference / "small/jags_effects_dummy.csv", "ssom")
    table.to_csv(tmp_path / "jags.csv")
    pd.DataFrame({"species": order}).to_csv(tmp_path / "order.csv", index=False)
    command = [
        *("samplers", *files(reference / "small"), "--treatment", "treated", "--seed", str(seed)),
        *("--model", "ssom", "--coding", "dummy", "--draws", "1000", "--parameter", "lambda"),
        *("--jags-results", str(tmp_path / "jags.csv")),
        *("--species-order", str(tmp_path / "order.csv"), "--out", str(tmp_path / "out")),
    ]
    CliRunner().invoke(app, command, catch_exceptions=False)
    text = " ".join((tmp_path / "out/summary.txt").read_text().split())
    assert "agree on 25 of 25 effects" in text
    assert "Coding: dummy" in text
    assert "Normal(0, sd 2.25)" in text
    assert pd.read_csv(tmp_path / "out/agreement.csv")["z"].isna().all()


@pytest.mark.sampling
def test_swapped_species_are_named_and_omitted_ones_noted(reference, seed):
    survey = survey_in(reference / "medium")
    table, order = as_jagsui(reference / "medium/jags_effects.csv", "ssom")
    seen = np.isin(order, survey.species.index[survey.detection_counts > 0])
    table, order = table[seen], np.array(order)[seen]
    table.index = [f"lambda[{k + 1}]" for k in range(len(table))]
    swapped = [table["mean"].argmin(), table["mean"].argmax()]
    order[swapped] = order[swapped[::-1]]
    result = compare_samplers(
        survey,
        treatment="treated",
        model="ssom",
        jags_results=table,
        parameter="lambda",
        species_order=order,
        seed=seed,
    )
    assert set(result.agreement.query("~agrees")["species"]) == set(order[swapped])
    assert "Check the species order" in result.findings[-1]
    assert f"omits {(~seen).sum()} species" in result.notes[-1]


@pytest.mark.usefixtures("made_up_sampler")
def test_stan_runs_as_it_does_in_fit_on_a_large_model(reference, monkeypatch):
    monkeypatch.setattr(request, "LARGE_LOGITS", 0)
    survey = survey_in(reference / "small")
    table, order = as_jagsui(reference / "small/jags_effects.csv", "ssom")
    options = {"treatment": "treated", "model": "ssom", "seed": 1}
    result = compare_samplers(
        survey, jags_results=table, parameter="lambda", species_order=order, **options
    )
    assert result.settings["stan"].draws == 1000
    assert result.agreement["stan"].tolist() == fit(survey, **options).effects["mean"].tolist()


def test_differences_are_counted_in_combined_errors():
    effects = pd.DataFrame(
        {
            "engine": ["stan"] * 3 + ["jags"] * 3,
            "species": list("abcabc"),
            "mean": [0.1, 0.1, 0.1, 0.05, 0.35, 0.3],
            "mcse": [0.03, 0.03, 0.03, 0.04, 0.04, np.nan],
        }
    ).assign(model="msom", detections=1, sd=1.0, contrast="1 - 0")
    table = agreement(effects)
    assert table["z"].tolist() == pytest.approx([1, -5, np.nan], nan_ok=True)
    assert table["tolerance"].tolist() == pytest.approx([0.2, 0.2, 4 * np.hypot(0.03, 0.05)])
    assert table["agrees"].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jags_results": "jags.csv", "parameter": "lambda"}, "needs parameter=.*species_order="),
        ({"parameter": "lambda"}, "Give that too"),
        ({"treatment": None}, "Give treatment="),
        ({"model": "grouped"}, "one of ssom, msom, hybrid, not"),
        ({"jags_sampler": {"draws": 3}}, "jags_sampler.draws cannot be 3"),
        ({"jags_sampler": {"draws": 10**7}}, "over the limit"),
    ],
)
def test_bad_requests_are_refused_before_any_work(reference, monkeypatch, options, message):
    monkeypatch.setattr(engines, "prepare", lambda *_: pytest.fail("A build was started"))
    with pytest.raises(InputError, match=message):
        compare_samplers(survey_in(reference / "small"), **{"treatment": "treated"} | options)


def test_a_users_file_is_never_overwritten(reference, tmp_path):
    (tmp_path / "effects.csv").write_text("mine")
    with pytest.raises(InputError, match="Nothing was overwritten"):
        compare_samplers(survey_in(reference / "small"), treatment="treated", out=tmp_path)
    assert (tmp_path / "effects.csv").read_text() == "mine"


def test_a_saved_fit_is_never_replaced(reference, tmp_path):
    with writing(tmp_path, ["effects.csv"], {"kind": "fit"}) as new:
        (new / "effects.csv").write_text("hours of sampling")
    with pytest.raises(InputError, match="holds a fit, which would be lost"):
        compare_samplers(survey_in(reference / "small"), treatment="treated", out=tmp_path)
