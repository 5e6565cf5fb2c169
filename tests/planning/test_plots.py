"""Planning from a pilot in plots, and calibrating surveys with plots, seasons or several arms."""

import numpy as np
import pytest
from typer.testing import CliRunner

import occstan
from occstan.cli import app
from occstan.model.draws import Parameter
from occstan.planning.calibration import surveys_like
from occstan.planning.communities import Pilot
from occstan.planning.trials import Surveys
from tests.made_up import (
    in_plots,
    made_up_fit,
    over_years,
    sites_with,
    survey_of,
    without_stan,
    without_workers,
)
from tests.planning.test_design import ASKED, brief_for

PLOT, ARMS = "(1 | plot)", ["control", "burnt", "grazed"]


def pilot_of(units, values=None, **options):
    return made_up_fit(survey_of(units), values=values, **{"treatment": "treated"} | options)


@pytest.fixture(scope="module")
def pilot():
    """Its own plots are all poor, and new ones are average."""
    return pilot_of(in_plots(), {PLOT: -9, (PLOT, "sd"): 2, (PLOT, "shared sd"): 1})


def test_a_budget_buys_whole_pairs_of_plots(pilot):
    brief = brief_for(Pilot(pilot), plot_cost=400, budget=11_000, visits=[2, 4])
    # A plot of three sites costs 850 with two visits, and 1,000 with four.
    assert [each[:3] for each in brief.affordable(11_000, ["msom"])] == [
        *((10_200, 36, 2), (10_000, 30, 4))
    ]
    assert {each.sites % 6 for line in brief.lines() for each in line} == {0}


def test_planned_plots_lie_in_one_arm_and_have_fresh_effects(pilot):
    source = Pilot(pilot)
    model, data = source.design(1200, 2, np.random.default_rng(1))
    assert list(data.occupancy.levels[:, 0]) == list(np.arange(400).repeat(3))
    assert list(data.occupancy.matrix[:, 1]) == [-0.5] * 600 + [0.5] * 600
    rng = np.random.default_rng(1)
    effects = source.species(rng).at_new_levels(model, rng).truth[Parameter("occupancy", PLOT)]
    # Each species' variance is 4 + 1, and the part that they share is 1. Errors are about 0.3.
    np.testing.assert_allclose(np.cov(effects), 4 * np.eye(4) + 1, atol=1)
    drawn = Surveys(source, brief_for(source, plot_cost=0)).draw(1200, 6, 1)
    assert (drawn.data.detections == 1).mean() == pytest.approx(0.25, abs=0.03)


@without_stan()
@without_workers()
def test_the_command_plans_in_plots(pilot, tmp_path):
    pilot.save(tmp_path)
    command = """design --goal species-error --site-cost 100 --visit-cost 25 --plot-cost 400
        --budget 6000 --visits 4 --model msom --replicates 4 --seed 1"""
    folders = ["--pilot", str(tmp_path), "--out", str(tmp_path / "design")]
    run = CliRunner().invoke(app, [*command.split(), *folders], catch_exceptions=False)
    assert "Survey 18 sites in 6 plots of 3" in run.stdout
    assert str(occstan.load(tmp_path / "design")) in run.stdout


@pytest.mark.parametrize(
    ("units", "options", "asked", "message"),
    [
        (in_plots(), {}, {}, "plots of 3 sites.*plot_cost="),
        (in_plots(), {}, {"plot_cost": 1, "max_sites": 10}, "max_sites=12"),
        (in_plots(), {}, {"plot_cost": 400}, "12 sites with 2 visits each, costs 3,400"),
        (in_plots(), {"independent_sites": True}, {"plot_cost": 1}, "needs a pilot.*in plots"),
        (in_plots().assign(treated=[1] * 3 + [0] * 21), {}, {}, "only one plot in an arm"),
        (in_plots(), {"detection": "~ (1 | observer)"}, {}, r"random effects \(1 \| observer\)"),
        (over_years().drop(columns="arm"), {}, {}, "several seasons"),
        (sites_with(treated=[0, 1], t=[0, 0, 1, 1]), {"after": "t"}, {}, "a before and an after"),
        (sites_with(treated=ARMS), {}, {}, "several contrasts"),
        (sites_with(treated=range(24)), {"dose": "0,9"}, {}, "a dose"),
    ],
)
def test_what_cannot_be_planned_is_refused(monkeypatch, units, options, asked, message):
    monkeypatch.setattr("occstan.planning.design.open_fitter", lambda *_: pytest.fail("sampled"))
    with pytest.raises(occstan.InputError, match=message):
        occstan.design(**ASKED | asked, pilot=pilot_of(units, **options))


@pytest.mark.parametrize(
    ("units", "options"),
    [
        (in_plots(9).assign(treated=np.resize(np.repeat(ARMS, 3), 27)), {}),
        (over_years().drop(columns="treated"), {"treatment": "arm", "after": 2022}),
        (sites_with(treated=range(1, 25)), {"dose": "20,2", "occupancy": "~ log(treated)"}),
    ],
    ids=["arms in plots", "before and after", "a falling dose"],
)
def test_an_outlier_goes_against_the_rest_in_every_contrast(units, options):
    values = dict.fromkeys(["treated", "arm", "log(treated)"], 1)
    fitted, outliers = surveys_like(Pilot(pilot_of(units, values, **options)), 1)
    before, after = fitted.replicate.effects, outliers.replicate.effects
    changed = ~np.isclose(before, after)
    assert (changed.sum(axis=1) == 1).all()
    assert (np.sign(after[changed]) == -np.sign(before.mean(axis=1))).all()


@without_stan()
@without_workers()
def test_a_calibration_scores_every_contrast():
    survey = survey_of(in_plots(9).assign(treated=np.resize(np.repeat(ARMS, 3), 27)))
    options = {"calibrate": True, "replicates": 4, "draws": 500, "seed": 1}
    comparison = occstan.compare(survey, treatment="treated", **options)
    risks = comparison.risks.query("subset == 'detected' and metric == 'rmse'")
    assert list(risks["n"]) == [4] * 6
    assert comparison.left_out == 0
    assert "Which model should I trust here?" in str(comparison)
