"""Several arms, doses and interactions, in the tables of posteriors and of maximum likelihood."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import occstan
from occstan.model.treatment import arm_codes
from tests.made_up import made_up_fit, sites_with, survey_of

ARMS = ["control", "burnt", "grazed"]
LABELS = ["burnt - control", "grazed - control"]


def responses(burnt, grazed):
    """The coefficients that give these differences from the control."""
    codes = arm_codes(3, "centred")
    return np.linalg.solve(codes[1:] - codes[0], [burnt, grazed])


def test_every_table_of_effects_ends_in_its_contrast():
    survey, values = survey_of(sites_with(care=ARMS)), {"care": responses(2, -1)}
    fit = made_up_fit(survey, values=values, spread=1e-4, treatment="care")
    expected = np.repeat(expit(np.array([2, -1]) - 1 / 3) - expit(-1 / 3), 4)
    np.testing.assert_allclose(fit.effects["mean"], expected, atol=1e-4)
    np.testing.assert_allclose(fit.posterior.effects[0, 0].ravel(), expected, atol=1e-3)
    assert list(fit.conclusions["conclusion"]) == ["helped"] * 4 + ["harmed"] * 4
    own = fit.coefficients.query("species == 'sp0'").set_index("term")["mean"]
    assert [own["care[burnt]"], own["care[grazed]"]] == pytest.approx([2, -1], abs=1e-3)
    richness = fit.community.query("quantity == 'effect on richness'")["mean"]
    np.testing.assert_allclose(richness, 4 * expected[::4], atol=1e-3)
    assert "burnt against control: Treated sites hold more" in fit.findings[0]
    assert "grazed against control: Treated sites hold fewer" in fit.findings[1]

    exported = fit.to_arviz().posterior["effect"].sel(contrast=LABELS[1])
    np.testing.assert_allclose(exported, expected[-1], atol=1e-3)
    jags = fit.summary(style="jags")["mean"]
    assert jags[f"lambda[sp2, {LABELS[1]}]"] == pytest.approx(expected[-1], abs=1e-4)

    other = made_up_fit(survey, "ssom", {"care": responses(2, 1)}, treatment="care")
    comparison = occstan.Comparison({"ssom": other, "msom": fit})
    for table in (comparison.effects, comparison.conclusions, comparison.community):
        assert table.columns[-1] == "contrast"
        assert list(table["contrast"].unique()) == LABELS
    for table in (comparison.disagreements, comparison.opposite_signs):
        assert list(table.iloc[:, -1]) == [LABELS[1]] * 4


@pytest.mark.usefixtures("made_up_sampler")
@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"treatment": "care"}, LABELS),
        ({"treatment": "dose", "dose": "1,9", "occupancy": "~ log(dose)"}, ["9 - 1"]),
    ],
)
def test_the_check_on_detection_has_each_contrast(options, labels):
    survey = survey_of(sites_with(care=ARMS, dose=np.arange(1, 25)))
    check = occstan.compare(survey, seed=1, draws=500, **options).detection_check
    assert list(check["contrast"]) == list(np.repeat(labels, 5))
    assert list(check["species"][:5]) == ["sp0", "sp1", "sp2", "sp3", "community mean"]


def surely_seen(shares, **columns):
    """One species, at these shares of 20 sites of each kind. It is found at 10 visits of 20."""
    present = (np.arange(20) < 20 * np.array(shares)[:, None]).ravel()
    sites = pd.DataFrame({name: np.repeat(values, 20) for name, values in columns.items()})
    return occstan.read_survey(np.outer(present, [1, 0] * 10), sites=sites)


def assert_is_a_sum_of_shares(effects, shares, weights):
    shares, weights = np.array(shares), np.array(weights)
    np.testing.assert_allclose(effects["estimate"], weights @ shares, atol=1e-4)
    variances = weights**2 @ (shares * (1 - shares) / 20)
    np.testing.assert_allclose(effects["se"], np.sqrt(variances), atol=1e-4)
    assert (effects["lower"] < effects["estimate"]).all()
    assert (effects["estimate"] < effects["upper"]).all()


def test_maximum_likelihood_gives_each_arms_difference_of_shares():
    shares = [0.5, 0.9, 0.1]
    fit = occstan.fit(surely_seen(shares, care=ARMS), treatment="care", method="mle")
    assert list(fit.effects["contrast"]) == LABELS
    assert_is_a_sum_of_shares(fit.effects, shares, [[-1, 1, 0], [-1, 0, 1]])
    assert fit.coefficients["estimate"][1] == pytest.approx(logit(0.9), abs=1e-3)
    assert "burnt against control: Helped" in fit.findings[0]
    assert "grazed against control: Harmed" in fit.findings[1]


@pytest.mark.parametrize("dose", [(0, 20), (20, 10)])
def test_maximum_likelihood_gives_a_doses_difference_of_shares(dose):
    shares, doses = [0.2, 0.7, 0.6], np.array([0, 10, 20])
    options = {"treatment": "dose", "dose": dose, "occupancy": "~ poly(dose, 2)"}
    fit = occstan.fit(surely_seen(shares, dose=doses), method="mle", **options)
    assert_is_a_sum_of_shares(fit.effects, shares, [(doses == dose[1]) * 1 - (doses == dose[0])])


def test_maximum_likelihood_gives_a_difference_of_effects_that_is_past_one(tmp_path):
    shares = [0.9, 0.2, 0.1, 0.8]
    survey = surely_seen(shares, mown=[0, 1, 0, 1], soil=["clay", "clay", "sand", "sand"])
    options = {"treatment": "mown", "occupancy": "~ mown * soil", "out": tmp_path}
    fit = occstan.fit(survey, method="mle", **options)
    assert_is_a_sum_of_shares(fit.effects, shares, [[-1, 1, 0, 0], [0, 0, -1, 1], [1, -1, -1, 1]])
    assert "more positive at sand" in fit.findings[2]
    assert str(occstan.load(tmp_path)) == str(fit)


def test_maximum_likelihood_gives_the_change_beyond_the_controls():
    shares = [0.5, 0.3, 0.7, 0.9]
    survey = surely_seen(shares, mown=[0, 0, 1, 1], when=["before", "after"] * 2)
    fit = occstan.fit(survey, treatment="mown", after="when", method="mle")
    change = logit(shares) @ [1, -1, -1, 1]
    assert fit.coefficients["estimate"][1] == pytest.approx(change, abs=1e-3)
