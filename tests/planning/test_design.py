import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binom, chi2, norm
from typer.testing import CliRunner

import occstan
from occstan.cli import app
from occstan.model.vectors import as_draws, as_vectors
from occstan.planning.advice import DesignAdvice
from occstan.planning.changes import with_effect, with_outliers
from occstan.planning.communities import Described, Pilot
from occstan.planning.design import check_brief, choose_community, run_search, tabulate
from occstan.planning.search import Search
from occstan.planning.species import TrueSpecies
from occstan.planning.trials import Surveys
from occstan.study.simulate import balanced
from tests.made_up import made_up_fit, sites_with, survey_of, without_workers
from tests.monte_carlo import FALSE_ALARM, assert_within_error

ASKED = {"goal": "species-error", "site_cost": 100, "visit_cost": 25, "budget": 3000}
VERSIONS = {"cmdstan": "2.39.0"}
UNSET = ["target", "focal", "effect", "models", "visits", "max_sites", "replicates"]


def normals(occupancy=0, effect=1, sd=0.3):
    means = {"occupancy": occupancy, "detection": 0, "effect": effect}
    return {name: {"mean": mean, "sd": sd} for name, mean in means.items()}


def described(community=None, **others):
    return {"design": {"species": 10}, "community": community or normals(), **others}


def brief_for(community, **changes):
    return check_brief(
        community, **dict.fromkeys(UNSET) | ASKED | {"outliers": False, "seed": 1} | changes
    )


PLAIN = Described.read(described())


@given(st.integers(0, 5000), st.integers(1, 500), st.integers(0, 10**6))
@settings(max_examples=40)
def test_affordable_designs_are_the_largest_that_the_budget_buys(site, visit, spare):
    """In cents, where arithmetic is exact, against the same in units, where it is not."""
    budget = 4 * (site + 2 * visit) + spare
    money = {"site_cost": site / 100, "visit_cost": visit / 100, "budget": budget / 100}
    options = brief_for(PLAIN, **money).affordable(budget / 100, ["msom"])
    every = [(s, v) for s in range(4, 501, 2) for v in (2, 3, 4, 6, 8)]
    bought = {(s, v) for s, v in every if s * (site + v * visit) <= budget}
    more = {2: 3, 3: 4, 4: 6, 6: 8, 8: 9}
    largest = {(s, v) for s, v in bought if not {(s + 2, v), (s, more[v])} & bought}
    assert {(o.sites, o.visits) for o in options} == largest
    assert all(o.cost == o.sites * (site + o.visits * visit) / 100 for o in options)


@pytest.mark.parametrize("coding", ["centred", "dummy"])
def test_changed_species_keep_their_control_arm(coding):
    community = Described.read(described(normals(-1, 2, sd=0), treatment_coding=coding))
    rng, (model, data) = np.random.default_rng(1), balanced(10, 10, 2, coding)
    species = community.species(rng)

    def arms(species):
        beta = as_vectors(model, species.truth)[:, :2]
        return np.array([expit(beta @ arm.matrix[0]) for arm in data.contrasts[0][:2]])

    np.testing.assert_allclose(arms(species).T, [expit([-1, 1])] * 10)
    control, treated = arms(with_outliers(model, species, rng))
    np.testing.assert_allclose(control, expit(-1))
    np.testing.assert_allclose(np.sort(treated), expit([-2.5] + [1] * 9))
    control, treated = arms(with_effect(model, data, species, 3, -0.2))
    np.testing.assert_allclose([control[3], treated[3]], expit(-1) + np.array([0, -0.2]))
    assert with_effect(model, data, species, 3, -0.3) is None


def test_outliers_stand_clear_of_a_widely_spread_community():
    coefficients = np.column_stack([np.zeros(20), np.tile([-3.0, 1], 10), np.zeros(20)])
    model = balanced(20, 4, 2, "dummy")[0]
    species = TrueSpecies(
        as_draws(model, {"coefficients": coefficients}, ()), np.array(["all"] * 20)
    )
    changed = as_vectors(model, with_outliers(model, species, np.random.default_rng(1)).truth)
    assert list(np.sort(changed[:, 1])[-3:]) == [1, 5, 5]


def test_a_replicate_has_the_same_species_under_every_design():
    groups = [normals() | {"name": name, "share": 0.5} for name in ("Bees", "Flies")]
    community = Described.read(described({"groups": groups}))
    brief = brief_for(community, goal="species-power", focal="flies", effect=-0.25)
    small, large, other = (
        Surveys(community, brief).draw(*each) for each in [(4, 2, 1), (30, 6, 1), (4, 2, 2)]
    )
    np.testing.assert_allclose(small.effects, large.effects)
    assert not np.allclose(small.effects, other.effects)
    assert large.data.detections.shape == (10, 180)
    assert small.effects[0, small.facts["focal"]] == pytest.approx([-0.25])
    assert list(small.labels[small.facts["focal"]]) == ["Flies"]


def test_every_replicate_for_harmed_sign_has_a_harmed_species():
    community = Described.read(described(normals(effect=0.6)))
    surveys = Surveys(community, brief_for(community, goal="harmed-sign"))
    assert all(surveys.draw(4, 2, number).effects.min() < -0.01 for number in range(1, 20))


def test_a_study_file_serves_as_a_community_and_unused_keys_are_named():
    file = described(seed=1, design={"species": 10, "sites": [6, 8]})
    assert "seed and design.sites" in Described.read(file).notes[0]
    assert "9 scenarios" in choose_community(None, None).about


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"goal": "power"}, "goal must be one of"),
        ({"budget": None}, "either budget="),
        ({"target": 0.1}, "either budget="),
        ({"budget": None, "target": 80}, "between 0 and 1"),
        ({"budget": 599}, "4 sites with 2 visits each, costs 600"),
        ({"budget": float("nan")}, "budget= cannot be nan"),
        ({"site_cost": -1}, "site_cost= cannot be -1"),
        ({"site_cost": 0, "visit_cost": 0}, "both be free"),
        ({"visits": [1, 2]}, "visits= cannot be 1"),
        ({"visits": 1000, "max_sites": 100_000, "budget": 1e12}, "past the limit"),
        ({"replicates": 10**9}, "replicates"),
        ({"models": "grouped"}, "one of ssom, msom, hybrid"),
        ({"effect": 0.2}, "species-power only"),
        ({"goal": "species-power"}, "needs effect="),
        ({"goal": "species-power", "effect": -0.9}, "too rare to lose 0.9"),
        ({"goal": "species-power", "effect": 0.2, "focal": "wren"}, "no groups"),
        ({"goal": "harmed-sign", "community": described(normals(effect=3))}, "hardly any harmed"),
        ({"community": {"community": normals()}}, "design.species: this key is needed"),
        ({"community": described(colour=1)}, "colour: unknown key"),
        ({"community": "no such file.toml"}, "Cannot read"),
        ({"community": None, "pilot": "no such folder"}, "not a saved result"),
        ({"community": None, "pilot": object()}, "Bayesian fit or a comparison"),
        ({"pilot": object()}, "not both"),
    ],
)
def test_bad_requests_are_refused_before_sampling(monkeypatch, tmp_path, changes, message):
    monkeypatch.setattr("occstan.planning.design.open_fitter", lambda *_: pytest.fail("sampled"))
    with pytest.raises(occstan.InputError, match=message):
        occstan.design(**ASKED | {"community": described(), "out": tmp_path / "new"} | changes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sizes", [[5, 5000], [5000, 5]])
def test_the_limit_on_records_holds_for_the_largest_community(sizes):
    community = Described.read(described(design={"species": sizes}))
    with pytest.raises(occstan.InputError, match="25,000,000 records"):
        brief_for(community, visits=10, budget=1e9)


def test_a_pilot_is_never_overwritten_and_its_focal_species_must_exist(pilot, tmp_path):
    folder = tmp_path
    occstan.Comparison({"one": pilot, "other": pilot}).save(folder)
    with pytest.raises(occstan.InputError, match="holds a comparison"):
        occstan.design(**ASKED, pilot=folder, out=folder)
    with pytest.raises(occstan.InputError, match=r"not 'owl'.*lark"):
        occstan.design(**ASKED | {"goal": "species-power"}, pilot=pilot, focal="owl", effect=0.1)


def made_up(**changes):
    """The advice if the error were exactly 1 / sqrt(sites), and a little more with 2 visits."""

    def measure(options, numbers):
        wobble = np.resize([-1e-4, 1e-4], len(numbers))
        errors = {o: o.sites**-0.5 * (1.2 if o.visits == 2 else 1) + wobble for o in options}
        return {o: np.column_stack([error, np.ones(len(error))]) for o, error in errors.items()}

    brief, search = brief_for(PLAIN, models="msom", **changes), Search(measure, False, 24)
    trials = tabulate(search, run_search(search, brief)).assign(undetected=0.25)
    return DesignAdvice(trials.reset_index(drop=True), brief, "<b>few</b> species", 1, [], VERSIONS)


def test_the_recommendation_for_a_budget():
    advice = made_up(budget=6400)
    assert list(advice.recommended[:4]) == [36, 3, 6300, "msom"]
    text = " ".join(advice.findings)
    assert "Survey 36 sites, half of them treated, with 3 visits" in text
    assert "6,300 of the budget of 6,400" in text
    assert "half the budget was 18 sites x 3 visits under MSOM (0.236, for 3,150)" in text
    assert "25% of the species never" in text
    assert advice.designs["cost"].max() <= 6400


def test_a_tie_is_called_a_tie():
    advice = made_up(budget=6400)
    assert "No other design within the budget came close" in str(advice)
    tied = replace(advice, trials=advice.trials.assign(tied=advice.trials["sites"] == 32))
    assert "It is a tie with 32 sites x 4 visits under MSOM" in " ".join(tied.findings)


def test_the_recommendation_for_a_target_and_for_one_out_of_reach(tmp_path):
    assert list(made_up(budget=None, target=0.26).recommended[:3]) == [16, 3, 2800]
    advice = made_up(budget=None, target=0.01)
    assert advice.recommended is None
    advice.save(tmp_path)
    assert not pd.read_csv(tmp_path / "designs.csv")["recommended"].any()
    assert (tmp_path / "recommendation.txt").read_text().startswith("No design of up to 500 sites")
    assert "&lt;b&gt;few" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert str(occstan.load(tmp_path)) == str(advice)


@pytest.mark.sampling
def test_the_command_designs_from_a_pilot(tmp_path, seed):
    # Every species is at half of the sites in both arms, and is hardly ever missed in 12 visits.
    pilot, out = (
        made_up_fit(survey_of(sites_with(treated=[0, 1]), 6), treatment="treated"),
        tmp_path / "design",
    )
    pilot.save(tmp_path)
    command = f"""design --goal species-error --site-cost 0 --visit-cost 1 --budget 2400 --visits 12
        --model ssom --replicates 8 --cores 1 --seed {seed}"""
    folders = ["--pilot", str(tmp_path), "--out", str(out)]
    with without_workers():
        run = CliRunner().invoke(app, [*command.split(), *folders], catch_exceptions=False)
    assert "Survey 200 sites" in run.stdout
    header = (out / "designs.csv").read_text().splitlines()[0]
    assert header == "sites,visits,cost,model,value,mcse,recommended"
    trials = occstan.load(out).trials
    assert list(trials["sites"]) == [50, 100, 200]
    # An effect's error is then that of a difference of two shares of 100 sites.
    rmse, effects = trials["value"].iloc[-1], 6 * trials["n"].iloc[-1]
    assert_within_error(norm.ppf(chi2.cdf(effects * rmse**2 / (2 * 0.25 / 100), effects)))


@pytest.mark.sampling
def test_a_saved_brief_repeats_a_design_on_any_number_of_cores(pilot, tmp_path, seed):
    asked = ASKED | {"budget": 800, "visits": 4, "models": "ssom", "replicates": 4, "seed": seed}
    with without_workers():
        occstan.design(pilot=pilot, out=tmp_path, **asked)
    brief = json.loads((tmp_path / "occstan.json").read_text())["brief"]
    again = occstan.design(pilot=pilot, cores=2, **brief)
    pd.testing.assert_frame_equal(again.trials, occstan.load(tmp_path).trials)


@pytest.mark.sampling
@without_workers()
def test_a_pilot_with_groups_and_covariates_cannot_find_a_tiny_effect(patchy, seed, monkeypatch):
    monkeypatch.setattr("occstan.planning.trials.LOOKS", 10)
    fit = made_up_fit(patchy, "grouped", treatment="mown", control="left", occupancy="~ height")
    assert Pilot.of(fit).models[-1] == "grouped"
    advice = occstan.design(
        **ASKED | {"goal": "species-power", "budget": None, "target": 0.99},
        **{"pilot": fit, "focal": "=1+1", "effect": -0.01, "models": "grouped"},
        **{"visits": 2, "max_sites": 10, "replicates": 4, "seed": seed, "cores": 1},
    )
    assert advice.recommended is None
    largest = advice.trials.iloc[-1]
    assert (largest["sites"], largest["model"]) == (10, "grouped")
    # With next to no effect, one interval in 40 lies below zero.
    assert largest["value"] * largest["n"] <= binom.isf(FALSE_ALARM, largest["n"], 0.025)
