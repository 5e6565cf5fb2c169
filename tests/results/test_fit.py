"""Odd surveys and bad requests: each gets a right answer or a clear refusal."""

import numpy as np
import pytest
from scipy.special import expit

import occstan
from occstan.inference import engines
from occstan.options import FitOptions
from occstan.results.plan import Plan, SamplingWarning
from tests.monte_carlo import assert_within_error, errors_apart


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr(engines, "prepare", lambda *_: pytest.fail("Refused too late"))


@pytest.mark.usefixtures("no_sampling")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "jsdm"}, "one of ssom"),
        ({"model": "hybrid"}, "Give treatment="),
        ({"model": "grouped"}, "group="),
        ({"group": "guild"}, "give species="),
        ({"method": "mle", "model": "msom"}, "the model msom"),
        ({"method": "mle", "priors": {"mean_sd": 1}}, "priors"),
        ({"engine": "bugs"}, "stan, jags"),
        ({"seed": -1}, "seed"),
        ({"cores": 0}, "cores"),
        ({"draws": 0}, "draws= cannot be 0"),
        ({"draws": 10**7}, "at most 200,000 draws"),
        ({"priors": {"mean_sd": -1}}, "mean_sd"),
        ({"sites": "sites.csv"}, "read already"),
        ({"out": __file__}, "Cannot write"),
    ],
)
def test_a_bad_request_is_refused_before_sampling(medium, options, message):
    with pytest.raises(occstan.InputError, match=message):
        occstan.fit(medium, **options)


@pytest.mark.usefixtures("no_sampling")
def test_nothing_seen_and_nothing_to_pool_are_refused(simulate):
    with pytest.raises(occstan.InputError, match=r"(?i)detect"):
        occstan.fit(simulate((4, 10, 3), occupancy=0))
    with pytest.raises(occstan.InputError, match="one species"):
        occstan.compare(simulate((1, 10, 3)), treatment="treated")


@pytest.mark.parametrize(
    ("visits", "occupancy", "detection"),
    [(3, 0.5, 0.5), (3, 1, 1), (1000, 0.5, 0.3), (3, np.resize([0, 1], 12)[:, None], 0.8)],
    ids=["one species", "seen at every visit", "1,000 visits", "separation"],
)
@pytest.mark.sampling
def test_odd_surveys_match_the_posterior_on_a_grid(simulate, visits, occupancy, detection, seed):
    survey = simulate((1, 12, visits), occupancy, detection)
    fit = occstan.fit(survey, treatment="treated", seed=seed)

    axis = np.linspace(-9, 9, 61)
    intercept, slope, alpha = np.meshgrid(axis, axis, np.linspace(-4, 9, 400), sparse=True)
    density = -0.5 * (intercept**2 + slope**2 + alpha**2) / 2.25**2
    for site, y in enumerate(survey.detections.reshape(12, visits).sum(axis=1)):
        psi = expit(intercept + slope * (site % 2 - 0.5))
        present = np.log(psi) + y * alpha - visits * np.logaddexp(0, alpha)
        density = density + (present if y else np.logaddexp(present, np.log1p(-psi)))
    weight = np.exp(density - density.max())
    effect = expit(intercept + slope / 2) - expit(intercept - slope / 2)

    assert fit.model.name == "ssom"
    assert_within_error(
        errors_apart(fit.run.effect_draws, (weight * effect).sum() / weight.sum(), 0)
    )
    assert not fit.sampling_problem


@pytest.mark.usefixtures("made_up_sampler")
def test_two_species_and_one_treated_site_are_warned_of(simulate):
    survey = simulate((2, 12, 4), treated=[1] + [0] * 11)
    assert occstan.fit(survey, treatment="treated", seed=1).model.name == "ssom"
    warnings = " ".join(occstan.fit(survey, treatment="treated", model="msom", seed=1).warnings)
    assert "With 2 species" in warnings
    assert "only 1 treated site" in warnings


@pytest.mark.usefixtures("made_up_sampler")
def test_a_run_that_falls_short_is_said_and_marked(medium):
    with pytest.warns(SamplingWarning, match="did not converge"):
        fit = occstan.fit(medium, treatment="treated", model="ssom", draws=20, seed=1)
    assert not fit.effects["converged"].any()
    assert "did not converge" in " ".join(str(fit).split())


@pytest.mark.sampling
def test_a_species_never_seen_is_mostly_prior_and_a_common_one_is_not(simulate, seed):
    occupancy = np.array([0, 0.5])[:, None, None]
    fit = occstan.fit(simulate((2, 40, 3), occupancy), treatment="treated", seed=seed)
    assert list(fit.conclusions["mostly_prior"]) == [True, False]


@pytest.mark.sampling
def test_priors_reach_the_sampler(simulate, seed):
    priors = occstan.Priors(coefficient_sd=0.01)
    fit = occstan.fit(simulate((1, 12, 3)), priors=priors, seed=seed)
    assert_within_error(errors_apart(fit.posterior.draws.coefficients[:, :, 0] ** 2, 0.01**2, 0))


@pytest.mark.parametrize(("species", "draws"), [(166, 2000), (167, 1000)])
def test_a_large_model_keeps_fewer_draws_unless_told_otherwise(simulate, species, draws):
    survey = simulate((species, 10, 2))
    for given, kept in ((None, draws), (3000, 3000)):
        assert (
            Plan.check(survey, FitOptions(treatment="treated", draws=given)).sampler.draws == kept
        )
