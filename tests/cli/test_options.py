"""Each option is declared once, and is named as its reader would type it."""

import inspect
import pydoc
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import occstan
from occstan.cli import app, main
from occstan.options import PRIOR_SCALES, options_of
from tests.made_up import in_plots, over_years

CALLS = {"fit": "fit", "compare": "compare", "compare_samplers": "samplers", "design": "design"}
CALLS["select"] = "select"


def flags_of(command):
    return set(re.findall(r"--[\w-]+", CliRunner().invoke(app, [command, "--help"]).stdout))


@pytest.mark.parametrize(("call", "command"), CALLS.items())
def test_both_helps_list_every_option(call, command):
    function, flags = getattr(occstan, call), flags_of(command)
    names = list(inspect.signature(function).parameters)
    assert {each.name for each in options_of(call)} <= set(names)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert [name for name in names if f" {name}: " not in text.split("Args:")[1]] == []
    spelt = {"priors": "prior_mean_sd", "models": "model", "jags_sampler": "jags_draws"}
    for name in set(names) - {"survey", "sampler", "progress"}:
        assert "--" + spelt.get(name, name).replace("_", "-") in flags


def test_every_scale_of_the_priors_has_a_flag_that_gives_its_default():
    for name, default in occstan.Priors():
        assert f"[default: {default}]" in PRIOR_SCALES[name]


def test_an_option_of_another_call_is_refused_as_python_would():
    with pytest.raises(TypeError, match=r"compare\(\) got an unexpected keyword argument 'model'"):
        occstan.compare("detections.csv", model="msom")


def test_the_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "occstan", "compare", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +([a-z]\w*)", run.stderr))
    assert "typer" in imported
    assert set() == imported & {"numpy", "pandas", "scipy", "matplotlib", "cmdstanpy"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command on three species at these units, and give its folder."""

    def command(units, words):
        made = units.filter(["site", "year"]).merge(pd.Series([1, 2], name="visit"), how="cross")
        seen = np.random.default_rng(1).integers(2, size=(len(made), 3))
        made[["wren", "lark", "owl"]] = seen
        made.to_csv("detections.csv", index=False)
        units.to_csv("sites.csv", index=False)
        files = ["detections.csv", "--sites", "sites.csv", "--out", "out"]
        monkeypatch.setattr(sys, "argv", ["occstan", *words.split(), *files])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return command


@pytest.mark.usefixtures("made_up_sampler")
@pytest.mark.parametrize(
    ("units", "words", "formula"),
    [
        (in_plots(), "treated --prior-random-sd-scale 0.5", "~ treated + (1 | plot)"),
        (in_plots(), "treated --independent-sites --dose 0,1", "~ treated"),
        (over_years().drop(columns="treated"), "arm --after 2022", "~ arm + baseline of arm"),
    ],
)
def test_the_command_passes_on_the_design_of_the_study(run, units, words, formula):
    assert run(units, f"fit --draws 200 --treatment {words}") == 0
    model = occstan.load("out").model
    assert model.occupancy.formula.partition(" + baseline of season")[0] == formula
    assert model.priors.random_sd_scale == (0.5 if "--prior" in words else 1.5)
    assert (model.treatment.arms is None) == ("--dose" in words)


@pytest.mark.usefixtures("made_up_sampler")
def test_samplers_are_compared_on_every_contrast(run):
    units = in_plots(9).assign(
        treated=pd.Series(["control", "burnt", "grazed"] * 3).repeat(3).array
    )
    assert run(units, "samplers --treatment treated --jags-draws 100 --draws 200 --seed 1") == 0
    table = pd.read_csv("out/agreement.csv")
    assert list(table.iloc[:, -1]) == ["burnt - control"] * 3 + ["grazed - control"] * 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit --method mle --treatment treated", "--method mle, to fit.*add --independent-sites"),
        ("fit --after 2022", "--after describes the treatment, so it needs --treatment"),
        ("fit --draws 3", "--draws cannot be 3"),
        ("fit --prior-random-sd-scale 0", "--prior-random-sd-scale cannot be 0"),
        ("compare --replicates 9", "--replicates counts the surveys of --calibrate"),
        ("samplers --treatment treated --jags-draws 3", "--jags-draws cannot be 3"),
    ],
)
def test_an_error_under_the_command_names_the_flag(run, words, message):
    assert re.search(message, run(in_plots(), words))
