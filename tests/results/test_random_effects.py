"""Tables, predictions and errors of fits with random effects, from draws that are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit

import occstan
from occstan.model.draws import Parameter
from occstan.posterior.bands import averaged_over_levels
from tests.made_up import in_plots, made_up_fit, over_years, survey_of

SURVEY = survey_of(in_plots(), species=5)
PLOT, LEVELS = "(1 | plot)", np.linspace(-2, 1.5, 8)
VALUES = {"intercept": 1, "treated": -1, PLOT: LEVELS}
VALUES |= {(PLOT, "own sd"): 2.5, (PLOT, "sd"): 1.2, (PLOT, "shared sd"): 0.5}
NAMES = ("ssom", "msom", "hybrid", "grouped")


def fit_of(name, survey=SURVEY, spread=1e-4, **options):
    options = {"treatment": "treated", "detection": "~ (1 | observer)"} | options
    return made_up_fit(survey, name, VALUES, spread, **options)


def by_quadrature(logit, sd):
    return integrate.quad(lambda z: expit(logit + sd * z) * stats.norm.pdf(z), -9, 9)[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ssom", {f"sp{n}": [2.5] for n in range(5)}),
        ("msom", {"community sd": [1.2, 0.5]}),
        ("hybrid", {"community sd": [1.2, 0.5]}),
        ("grouped", {"sp3": [2.5], "sp4": [2.5], "community sd (bee)": [1.2, 0.5]}),
    ],
)
def test_the_standard_deviations_are_in_every_summary(name, expected):
    fit = fit_of(name)
    table = fit.coefficients.round(2)
    of_plots = table[table["term"].isin([PLOT, f"{PLOT} shared"])]
    assert of_plots.groupby("species")["mean"].agg(list).to_dict() == expected
    of_observers = table[table["term"].str.startswith("(1 | observer)")]
    assert list(of_observers["process"]) == ["detection"] * len(of_plots)
    jags = fit.summary(style="jags")
    assert jags.index.is_unique
    np.testing.assert_allclose(jags["mean"], fit.summary()["mean"], atol=1e-6)
    assert jags.loc[f"occupancy[{next(iter(expected))}, {PLOT}]", "mean"] > 1


@pytest.mark.parametrize("name", NAMES)
def test_effects_and_predictions_keep_a_named_level_and_average_over_new_ones(name):
    fit = fit_of(name)
    expected = np.mean(expit(0.5 + LEVELS) - expit(1.5 + LEVELS))
    np.testing.assert_allclose(fit.effects["mean"], expected, atol=1e-4)
    rows = pd.DataFrame({"treated": [1, 0, 1, 0], "plot": ["p0", "p7", "elsewhere", None]})
    found = fit.predict(rows)["estimate"].to_numpy().reshape(5, 4)
    for species, own in enumerate(found):
        sd = 2.5 if species in fit.model.lone_species else 1.3
        new = [by_quadrature(0.5, sd), by_quadrature(1.5, sd)]
        assert own == pytest.approx([expit(-1.5), expit(3), *new], abs=2e-4)
    unnamed = fit.predict(rows[["treated"]])["estimate"].to_numpy().reshape(5, 4)
    np.testing.assert_allclose(unnamed, found[:, [2, 3, 2, 3]], atol=1e-6)


@pytest.mark.parametrize("sd", [0.01, 1, 1.6, 3, 12])
def test_the_average_over_new_levels_is_that_of_quadrature(sd):
    logits = np.linspace(-8, 8, 17)
    expected = [by_quadrature(each, sd) for each in logits]
    np.testing.assert_allclose(averaged_over_levels(logits, np.array(sd)), expected, atol=1e-4)


def test_a_new_plot_in_a_known_block_keeps_the_blocks_effect():
    units = in_plots().assign(block=np.arange(24) // 6 + 1)
    values = {"(1 | block)": [-2, 0, 1, 2], "(1 | block:plot)": 0.25}
    fit = made_up_fit(survey_of(units), "ssom", values, 1e-4, occupancy="~ (1 | block/plot)")
    rows = pd.DataFrame({"block": [1, 4, 9], "plot": "p0"})
    expected = [expit(-1.75), by_quadrature(2, 1), 0.5]
    assert list(fit.predict(rows, species="sp0")["estimate"]) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("labels", [["007", "08", "010", "9"], [1, 2, 30, 4], [1.5, 2.0, 3.5, 4.0]])
def test_a_level_is_known_again_in_a_file_whatever_it_looks_like(labels, tmp_path):
    survey = survey_of(in_plots(4).assign(plot=np.repeat(labels, 3)))
    fit = made_up_fit(survey, "ssom", {PLOT: [-2, -1, 1, 2]}, 1e-4, occupancy="~ (1 | plot)")
    (tmp_path / "new.csv").write_text(f"Plot\n{labels[1]}\n{labels[0]}\n")
    found = fit.predict(tmp_path / "new.csv", species="sp0")["estimate"]
    assert list(found) == pytest.approx(expit([-1, -2]), abs=1e-4)


def test_detection_is_predicted_for_a_named_observer():
    fit = fit_of("msom", spread=0.5)
    draws = fit.run.draws.flat()
    own = draws[Parameter("detection", "(1 | observer)")][:, :, 1]
    expected = expit(draws[Parameter("detection", "intercept")][:, :, 0] + own).mean(axis=0)
    found = fit.predict(pd.DataFrame({"observer": ["Bo"]}), "detection")["estimate"]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_arviz_has_each_level_by_name(name):
    posterior = fit_of(name).to_arviz().posterior.to_dataset().mean(["chain", "draw"])
    found = posterior["occupancy_plot_random"].sel(species="sp4", occupancy_plot_level="p7")
    assert found.item() == pytest.approx(1.5, abs=1e-3)
    assert list(posterior["detection_observer_level"]) == ["Ann", "Bo", "Cy", "Di"]
    kind, sd = ("own_sd", 2.5) if name == "ssom" else ("shared_sd", 0.5)
    np.testing.assert_allclose(posterior[f"occupancy_plot_random_{kind}"], sd, atol=1e-3)


def test_the_first_lines_say_that_plots_are_the_replicates():
    assert "treated in 4 plots and not in 4" in " ".join(str(fit_of("msom")).split())


def test_one_plot_in_an_arm_supports_no_conclusion_however_large_the_effect():
    survey = survey_of(in_plots().assign(treated=[1] * 3 + [0] * 21))
    fit = fit_of("msom", survey)
    assert (fit.effects["upper"] < 0).all()
    assert set(fit.conclusions["conclusion"]) == {"not replicated"}
    assert fit.findings[0].startswith("This survey supports no conclusion")
    assert "fewer species" not in " ".join(fit.findings)
    assert set(fit_of("msom", survey, independent_sites=True).conclusions["conclusion"]) == {
        "harmed"
    }


@pytest.mark.parametrize(
    ("units", "group", "size"),
    [(in_plots(), "plot", 3), (over_years().drop(columns="arm"), "site", 4)],
)
def test_loos_errors_are_taken_over_what_is_independent(units, group, size):
    survey = survey_of(units)
    fits = {name: made_up_fit(survey, name, spread=0.5, treatment="treated") for name in NAMES[:2]}
    comparison = occstan.Comparison(fits)
    terms = comparison.loo_terms.astype({"site": str})
    terms = terms.merge(units[list({"site", group})].drop_duplicates())
    totals = terms.pivot_table("elpd", group, "model", aggfunc="sum")
    assert len(totals) == len(units) // size
    difference = totals["ssom"] - totals["msom"]
    assert comparison.loo["difference_se"][1] == pytest.approx(
        difference.std() * len(totals) ** 0.5
    )
    assert f"totals of each {group}" in comparison.report()


def test_the_checks_simulate_at_the_fitted_levels():
    chance = np.resize([0.05, 0.95], 8)
    survey = survey_of(in_plots(8, 6), 12, occupancy=chance.repeat(6)[:, None], detection=0.5)
    passed = {}
    for name, levels in {"fitted": np.log(chance / (1 - chance)), "none": 0}.items():
        fit = made_up_fit(survey, values={PLOT: levels}, occupancy="~ (1 | plot)")
        passed[name] = fit.checks.set_index("check")["passed"]["spread among sites"]
    assert passed == {"fitted": True, "none": False}


@pytest.mark.parametrize(
    ("units", "options", "advice"),
    [
        (in_plots(), {"treatment": "treated"}, r"\(1 \| plot\).*independent_sites=True"),
        (in_plots(), {"detection": "~ (1 | observer)"}, r"\(1 \| observer\). Leave out method="),
        (over_years(), {}, "read just one season, with season="),
    ],
)
def test_maximum_likelihood_refuses_them_and_says_what_to_do(units, options, advice):
    with pytest.raises(occstan.InputError, match=f"cannot fit random effects.*{advice}"):
        occstan.fit(survey_of(units), method="mle", **options)
