import itertools

import numpy as np
import pandas as pd
import pytest

import occstan
from tests.made_up import without_stan
from tests.monte_carlo import allowed, assert_agrees_with_jags

pytestmark = pytest.mark.sampling

SUMMARIES = "mean,sd,lower,median,upper,p_positive,rhat,ess_bulk,ess_tail"


def assert_all_agree_with_jags(comparison, path):
    table = pd.read_csv(path)
    assert len(comparison.effects.merge(table[["model", "species", "detections"]])) == len(table)
    for fit in comparison.fits.values():
        assert_agrees_with_jags(fit, table)


def test_effects_agree_with_jags(compared, reference):
    assert_all_agree_with_jags(compared, reference / "medium" / "jags_effects.csv")


def test_another_models_effects_do_not_pass_for_the_right_ones(compared, reference):
    table = pd.read_csv(reference / "medium" / "jags_effects.csv")
    for name, other in itertools.permutations(compared.fits, 2):
        wrong = table[table["model"] == other].drop(columns="model")
        with pytest.raises(AssertionError, match="standard errors apart"):
            assert_agrees_with_jags(compared.fits[name], wrong)


@pytest.mark.shared
def test_cabodevilla_agrees_with_jags(shared_data, reference, seed):
    folder = shared_data / "cabodevilla"
    comparison = occstan.compare(
        folder / "detections.csv", sites=folder / "sites.csv", treatment="irrigated", seed=seed
    )
    assert_all_agree_with_jags(comparison, reference / "cabodevilla_jags_effects.csv")
    assert (comparison.conclusions["conclusion"] == "not detected").sum() == 3 * 5


def test_tables_have_their_columns_in_order(compared):
    marks = "converged,divergences"
    assert ",".join(compared.effects) == f"model,species,detections,{SUMMARIES},{marks},contrast"
    assert (
        ",".join(compared.coefficients) == f"model,species,process,term,{SUMMARIES},{marks},scale"
    )
    spreads = compared.coefficients.query("species == 'community sd'")
    assert spreads.groupby("model")["term"].agg(list).to_dict() == {
        "msom": ["intercept", "treated", "intercept"],
        "hybrid": ["intercept", "intercept"],
    }


def test_fit_gives_the_draws_of_compare_on_any_number_of_cores(compared, medium, seed):
    fit = occstan.fit(medium, treatment="treated", model="hybrid", seed=seed, cores=1)
    pd.testing.assert_frame_equal(fit.effects, compared.fits["hybrid"].effects)


def test_community_figures_add_up(compared, medium):
    fit = compared.fits["msom"]
    community = fit.community.set_index("quantity")["mean"]
    assert community["mean effect"] == pytest.approx(fit.effects["mean"].mean())
    assert community["effect on richness"] == pytest.approx(fit.effects["mean"].sum())
    by_arm = fit.richness["mean"].groupby(medium.sites["treated"].to_numpy()).mean()
    # Each of 25 x 20 presences is drawn once for each draw, and counts for a tenth.
    error = np.sqrt(25 * 20 * 0.25 / 10**2 / np.prod(fit.run.draws.shape))
    assert abs(community["richness difference"] - (by_arm[1] - by_arm[0])) < allowed(1) * error
    assert ((fit.presence["probability"] == 1) == fit.presence["detected"]).all()
    assert (fit.richness["lower"] >= fit.richness["detected"]).all()
    assert fit.findings[0].startswith("Treated sites hold more species")


def test_loo_and_the_export_agree_with_arviz(compared):
    from arviz_stats.base import array_stats

    fit = compared.fits["hybrid"]
    tree = fit.to_arviz(log_likelihood=True)
    means = tree.posterior["effect"].astype(float).mean(["chain", "draw"])
    np.testing.assert_allclose(means, fit.effects["mean"])
    assert list(tree.posterior["pooled_occupancy_term"]) == ["intercept"]
    terms = tree.log_likelihood["detections"].isel(species=[0, 1, 2])
    expected = array_stats.loo(terms.to_numpy(), chain_axis=0, draw_axis=1)[0]
    ours = compared.loo_terms.query("model == 'hybrid'")["elpd"][:60]
    np.testing.assert_allclose(ours, expected.ravel(), atol=1e-6)


def test_the_jags_style_summary_has_every_row(compared):
    fit = compared.fits["msom"]
    table = fit.summary(style="jags")
    np.testing.assert_allclose(table["mean"], fit.summary()["mean"])
    assert table.index[0] == f"lambda[{fit.survey.species.index[0]}]"
    assert table.index[-1] == "detection[community sd, intercept]"


def test_a_treatment_that_only_hides_species_is_caught(simulate, seed):
    hidden = simulate((12, 60, 4), detection=np.resize([0.7, 0.15], 60)[:, None])
    comparison = occstan.compare(hidden, treatment="treated", seed=seed, draws=500)
    assert "harmed" in set(comparison.conclusions["conclusion"])
    check = comparison.detection_check.iloc[-1]
    assert check["lower"] < np.log(0.15 / 0.85 * 0.3 / 0.7) < check["upper"] < 0
    assert any("harder to detect" in text for text in comparison.warnings)

    with without_stan():
        widened = occstan.compare(hidden, treatment="treated", detection="~ treated", draws=200)
    assert widened.detection_fit is None
    assert widened.model.terms == comparison.detection_fit.model.terms
    widened = occstan.Comparison(widened.fits | {"msom": comparison.detection_fit})
    assert widened.detection_check.iloc[-1]["median"] == check["median"]
    assert not any("harder to detect" in text for text in widened.warnings)


def test_groups_are_pooled_apart_and_a_small_one_is_named(simulate, seed):
    groups = ["bee"] * 6 + ["moth"] * 6 + ["wasp"]
    rising = np.resize([0.2, 0.8], 40)
    occupancy = np.array([rising] * 6 + [1 - rising] * 6 + [rising])[..., None]
    species = {"species": [f"sp{n}" for n in range(13)], "guild": groups}
    survey = simulate((13, 40, 4), occupancy, species=species)
    options = {"treatment": "treated", "group": "guild", "seed": seed, "draws": 500}
    fit = occstan.fit(survey, **options)
    with without_stan():
        comparison = occstan.compare(survey, **options)
    assert list(comparison.fits) == ["ssom", "msom", "hybrid", "grouped"]
    assert comparison.fits["grouped"].model == fit.model
    means = fit.coefficients.query("term == 'treated'").set_index("species")
    assert (
        means.loc["community mean (moth)", "upper"] < 0 < means.loc["community mean (bee)", "lower"]
    )
    assert "community mean (wasp)" not in means.index
    assert list(fit.to_arviz().posterior["group"]) == ["bee", "moth"]
    assert any("Too small to pool" in text and "wasp" in text for text in comparison.warnings)


def test_with_no_treatment_conclusions_are_about_covariates(simulate, seed):
    height = np.linspace(0, 1, 80)
    occupancy = np.array([height, height, 1 - height])[..., None]
    comparison = occstan.compare(
        simulate((3, 80, 4), occupancy, height=height), occupancy="~ height", seed=seed, draws=500
    )
    assert list(comparison.fits) == ["ssom", "msom"]
    assert comparison.effects is None
    assert any("rises with height for sp0 and sp1" in text for text in comparison.findings)
    assert any("falls with height for sp2" in text for text in comparison.findings)


@pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")
def test_models_fitted_side_by_side_give_the_same_draws(simulate, seed):
    survey = simulate((4, 20, 3))
    options = {"treatment": "treated", "seed": seed, "draws": 20}
    one, many = (occstan.compare(survey, cores=cores, **options) for cores in (1, 16))
    pd.testing.assert_frame_equal(one.effects, many.effects)


def test_a_fit_cannot_explain_away_what_its_model_lacks(simulate, seed):
    rich, easy = np.resize([0.15, 0.85], 60)[:, None], np.resize([0.2, 0.2, 0.9, 0.9], 60)[:, None]
    survey = simulate((10, 60, 6), rich, easy * np.resize([1, 0.3], 6))
    checks = occstan.fit(survey, seed=seed, draws=500).checks.set_index("check")
    assert not checks["passed"].drop("naive occupancy").any()
