"""The findings, on surveys and draws whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtri
from scipy.stats import binom, fisher_exact

import occstan
from occstan import Comparison
from occstan.files import shipped
from occstan.inference.chains import Health
from occstan.model.building import build_model
from occstan.posterior.balance import balance_table, found_by_arm
from tests.made_up import in_plots, made_up_fit, over_years, sites_with, survey_of

TREATED = {"treatment": "treated"}


@pytest.fixture(scope="module")
def survey():
    return survey_of(sites_with(treated=[0, 1]))


@pytest.mark.parametrize(
    ("coefficient", "conclusion"), [(2, "more"), (-2, "fewer"), (0, "unclear")]
)
def test_the_verdict_is_the_effect_on_richness(survey, coefficient, conclusion):
    fit = made_up_fit(survey, values={"treated": coefficient}, **TREATED)
    assert list(fit.verdict) == ["contrast", "conclusion", "median", "lower", "upper"]
    assert fit.verdict["conclusion"].item() == conclusion
    expected = 4 * (expit(coefficient / 2) - expit(-coefficient / 2))
    assert fit.verdict["median"].item() == pytest.approx(expected, abs=0.01)
    assert fit.findings[0].startswith(f"Treated sites hold {conclusion}") == bool(coefficient)


@pytest.mark.parametrize("name", ["ssom", "hybrid"])
def test_responses_that_are_not_pooled_make_no_claim_on_the_community(survey, name):
    alone = made_up_fit(survey, name, {"treated": 2}, **TREATED)
    assert alone.community.set_index("quantity").loc["effect on richness", "lower"] > 1
    assert alone.verdict["conclusion"].item() == "unclear"
    assert "no conclusion on the community" in alone.findings[0]

    both = Comparison({name: alone, "msom": made_up_fit(survey, **TREATED)})
    assert both.verdict["conclusion"].item() == "unclear"
    assert both.findings[0].startswith("Treated sites do not clearly hold")


def test_one_plot_in_an_arm_gives_no_verdict():
    fit = made_up_fit(survey_of(in_plots(2, 12)), values={"treated": 2}, **TREATED)
    assert fit.verdict["conclusion"].item() == "unclear"


def test_a_close_call_is_not_stated_as_a_conclusion(survey):
    fit = made_up_fit(survey, values={"treated": 2}, **TREATED)
    effects = np.random.default_rng(1).permutation(ndtri((np.arange(200) + 0.5) / 200))
    effects = (effects[:, None] + [2.05, 9, 9, 9]).reshape(2, 100, 1, 4) / 100
    fit = replace(fit, run=replace(fit.run, effects=effects))
    assert fit.conclusions.loc[0, ["conclusion", "close_call"]].tolist() == ["helped", True]
    for result in (fit, Comparison({"one": fit, "two": fit})):
        _, helped, close, *_ = result.findings
        assert helped.startswith("Helped") and helped.endswith(": sp1, sp2 and sp3.")
        assert close.startswith("Too close to call: sp0, helped")


def test_a_few_sites_do_not_make_occupancy_certain():
    everywhere = survey_of(sites_with(3), species=1, occupancy=1, detection=1)
    fit = made_up_fit(everywhere, "ssom", {"intercept": logit(0.8)}, spread=1)
    assert fit.occupancy["lower"].item() == 1
    psi = expit(fit.posterior.draws.coefficients[..., 0, 0])
    lower, upper = np.quantile(psi, [0.025, 0.975])
    assert f"(95% interval: {lower:.0%} to {upper:.0%})" in fit.findings[0]


def test_probabilities_are_averages_over_the_survey(monkeypatch):
    monkeypatch.setattr("occstan.posterior.probabilities.BLOCK", 1)
    survey = survey_of(sites_with(treated=[0, 1, 1]))
    table = made_up_fit(survey, values={"treated": 2}, **TREATED).probabilities
    expected = [(expit(-1) + 2 * expit(1)) / 3] * 4 + [0.5] * 4
    assert list(table["process"]) == ["occupancy"] * 4 + ["detection"] * 4
    np.testing.assert_allclose(table["mean"], expected, atol=1e-3)


def test_the_headline_names_a_covariate_that_goes_with_the_arms():
    noise = np.random.default_rng(1).normal(size=24)
    units = sites_with(treated=[0, 1], height=noise + np.resize([0, 3], 24), soil=list("aabb"))
    survey = survey_of(units)
    fit = made_up_fit(survey, values={"treated": 2}, **TREATED)
    rows = fit.balance.set_index(["covariate", "level"])
    assert rows["differs"].tolist() == [True, False, False]
    means = units.groupby("treated")["height"].mean()
    assert rows.loc[("height", ""), ["control", "treated"]].tolist() == pytest.approx(list(means))
    assert rows.loc[("soil", "a"), "treated"] == 0.5
    assert "the arms also differ in height" in fit.findings[0]
    assert "also differ" not in made_up_fit(survey, occupancy="~ height", **TREATED).findings[0]


@pytest.mark.parametrize("design", ["unequal arms", "plots"])
def test_arms_that_are_alike_are_seldom_said_to_differ(design):
    rng, trials, alarms = np.random.default_rng(1), 60, 0
    units = in_plots() if design == "plots" else sites_with(treated=[1, 0, 0, 0, 0, 0])
    survey = survey_of(units, species=1)
    model, size = build_model(survey, **TREATED), 3 if design == "plots" else 1
    for _ in range(trials):
        values = {f"x{n}": rng.lognormal(size=24 // size).repeat(size) for n in range(6)}
        table = balance_table(model, replace(survey, sites=survey.sites.assign(**values)))
        alarms += table["differs"].any()
    assert alarms <= binom.ppf(0.999, trials, 0.05)


def test_a_change_within_sites_needs_no_balance():
    units = over_years().assign(height=lambda rows: rows["site"].str[1:].astype(int) ** 2)
    assert made_up_fit(survey_of(units.drop(columns="arm")), **TREATED).balance is None


def test_absence_is_not_told_from_being_missed():
    units = sites_with(70, treated=[0, 1])
    chance = np.stack([np.resize([0.7, 0.03], 70), *[np.full(70, 0.5)] * 3])[..., None]
    survey = survey_of(units, occupancy=chance, detection=1)
    fit = made_up_fit(survey, spread=1, detection="~ treated", **TREATED)
    found = found_by_arm(fit.model, survey)
    for row in found.itertuples():
        counts = [[row.control, 35 - row.control], [row.treated, 35 - row.treated]]
        assert row.differs == (fisher_exact(counts).pvalue < 0.05 / 4)
    hidden, unclear = fit.findings[2:4]
    assert hidden.startswith("Absence cannot be told from being missed for sp0 (found at")
    assert "sp0" not in unclear
    assert "being missed" not in " ".join(made_up_fit(survey, spread=1, **TREATED).findings)


def test_wider_intervals_alone_raise_no_warning_on_detection(survey):
    clear = made_up_fit(survey, values={"treated": 2}, **TREATED)
    vague = made_up_fit(survey, spread=1, detection="~ treated", **TREATED)
    comparison = Comparison({"one": clear, "two": clear}, vague)
    assert comparison.detection_check["changed"].any()
    assert not any("to detect" in text or "to find" in text for text in comparison.warnings)
    assert "assumes that the treatment does not change detection" in comparison.findings[0]


def test_a_verdict_that_another_seed_could_drop_is_a_close_call(survey):
    fit = made_up_fit(survey, values={"treated": 2}, **TREATED)
    sums = np.random.default_rng(1).permutation(ndtri((np.arange(200) + 0.5) / 200)) + 2.05
    effects = np.repeat(sums / 40, 4).reshape(2, 100, 1, 4)
    fit = replace(fit, run=replace(fit.run, effects=effects))
    assert fit.findings[0].startswith("Whether treated sites hold more species is too close")


@pytest.mark.parametrize(
    ("departure", "advice"),
    [
        ({"occupancy": np.resize([0.1, 0.9], 60)[:, None]}, "Adding wet to the occupancy formula"),
        ({"detection": np.resize([0.2, 0.8], (60, 3))}, "Adding observer to the detection formula"),
    ],
)
def test_a_failed_check_names_the_column_that_would_explain_it(departure, advice):
    noise = np.random.default_rng(1).normal(size=60)
    survey = survey_of(
        sites_with(60, wet=[0, 1], noise=noise), 12, **{"detection": 0.5} | departure
    )
    warnings = " ".join(made_up_fit(survey).warnings)
    assert advice in warnings and "% more than the model expects" in warnings
    assert "noise" not in warnings


def test_a_failed_check_names_the_species_that_cause_it():
    detection = np.full((6, 80, 1), 0.5)
    detection[2, :, 0] = np.resize([0.15, 0.95], 80)
    fit = made_up_fit(survey_of(sites_with(80), 6, visits=8, detection=detection))
    assert fit.misfit.set_index("check").loc["uneven detection", "species"] == "sp2"


@pytest.mark.parametrize(
    ("health", "said"),
    [({"energy": 0.1}, "E-BFMI 0.10"), ({"deepest": 100}, "50% of its paths reached the tree")],
)
def test_stans_energy_and_tree_depth_are_read(survey, health, said):
    fit = made_up_fit(survey)
    chains = replace(fit.run.chains, health=Health(draws=200, **health))
    assert said in replace(fit, run=replace(fit.run, chains=chains)).sampling_problem
    assert said not in fit.sampling_problem


def test_an_energy_whose_printed_digits_never_change_is_not_called_slow():
    columns = dict.fromkeys(["energy__", "divergent__", "treedepth__", "n_leapfrog__"], 1.0)
    output = {name: np.full((2, 50), value) for name, value in columns.items()}
    assert Health.of(output, 10, False).energy is None


@pytest.mark.sampling
@pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")
def test_species_that_were_never_found_do_not_add_up_to_a_claim(seed):
    units = sites_with(46, treated=[1] * 6 + [0] * 40)
    chance = np.where(np.arange(160) < 43, 0.3, 0)[:, None, None]
    options = {"model": "ssom", "draws": 200, "seed": seed}
    alone = occstan.fit(survey_of(units, 160, occupancy=chance), **options, **TREATED)
    assert alone.community.set_index("quantity").loc["effect on richness", "lower"] > 0
    assert alone.verdict["conclusion"].item() == "unclear"
    assert "more species" not in str(alone)


@pytest.mark.sampling
def test_the_example_passes_its_checks_and_shows_what_pooling_gets_wrong(seed):
    folder = shipped("example")
    files = {"survey": folder / "detections.csv", "sites": folder / "sites.csv"}
    result = occstan.compare(**files, **TREATED, seed=seed)
    assert result.warnings == [] and result.checks["passed"].all()
    truth = pd.read_csv(folder / "truth.csv").query("effect < 0")
    rows = result.effects.merge(truth).set_index("model")
    assert rows.loc["ssom", "upper"] < 0 < rows.loc["msom", "median"]
    assert truth["species"].item() in set(result.disagreements["species"])
