"""After a clean pilot, paths of a fixed length take the place of NUTS."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from occstan.inference import stan
from occstan.inference.chains import Health
from occstan.inference.sampler import Sampler
from occstan.model.simulate import simulate_detections
from occstan.model.vectors import as_draws, as_vectors
from occstan.study.simulate import balanced
from tests.monte_carlo import assert_within_error, errors_apart

SHORT = Sampler(draws=400)
# Occupancy, the effect and detection: one species is common, and one is rare and hard to find.
TRUTH = np.array([[0.5, 1, 0], [-1.5, 0, -1.5]])


def survey_of(sites):
    model, data = balanced(len(TRUTH), sites, 3, "centred")
    truth = as_draws(model, {"coefficients": TRUTH}, ())
    detections = simulate_detections(model, data, truth, np.random.default_rng(1))
    return model.pooled_as("ssom"), replace(data, detections=detections)


def on_a_grid(model, data, species):
    """Points that cover one species' posterior, and the mass of each."""
    axis = np.linspace(-10, 10, 101)
    points = np.stack(np.meshgrid(axis, axis, axis), axis=-1).reshape(-1, 3)
    log_density = -0.5 * np.square(points / model.priors.coefficient_sd).sum(axis=1)
    p, found = expit(points[:, 2]), np.bincount(data.visit_unit, data.detections[species])
    kinds, counts = np.unique(np.c_[data.occupancy.matrix, found], axis=0, return_counts=True)
    for (*row, y), count in zip(kinds, counts, strict=True):
        psi = expit(points[:, :2] @ row)
        log_density += count * np.log(psi * p**y * (1 - p) ** (3 - y) + (1 - psi) * (y == 0))
    return points, softmax(log_density)


@pytest.mark.sampling
def test_their_means_and_spreads_are_those_of_a_sum_over_a_grid(seed, monkeypatch):
    monkeypatch.setattr(Health, "diverges", False)
    model, data = survey_of(60)
    chains = stan.sample(model, data, Sampler(draws=4000), seed)
    assert chains.ends[0].steps
    for species, draws in enumerate(np.moveaxis(as_vectors(model, chains.draws), 2, 0)):
        points, mass = on_a_grid(model, data, species)
        mean = mass @ points
        moments = np.dstack([draws, np.square(draws - mean)])
        exact = np.r_[mean, mass @ np.square(points - mean)]
        assert_within_error(errors_apart(moments, exact, 0))


@pytest.mark.parametrize(
    ("sites", "sampler", "diverges", "is_fixed"),
    [
        (60, SHORT, False, True),
        (40, SHORT, False, False),
        (60, SHORT, True, False),
        (60, SHORT.but(adapt_delta=0.9), False, False),
        (60, SHORT.but(draws=100), False, False),
    ],
    ids=["usual", "few sites", "pilot diverged", "care asked for", "no pilot"],
)
def test_nuts_stays_wherever_there_is_doubt(sites, sampler, diverges, is_fixed, monkeypatch):
    monkeypatch.setattr(Health, "diverges", diverges)
    chains = stan.sample(*survey_of(sites), sampler, 1)
    assert bool(chains.ends[0].steps) == is_fixed
    assert chains.draws.shape == (4, sampler.draws)


def test_they_report_divergences_and_go_on_from_where_they_stopped():
    model, data = survey_of(60)
    first = stan.sample(model, data, SHORT, 1)

    def more(step_size):
        ends = replace(first.ends[0], step_size=step_size, steps=6)
        return stan.sample(model, data, Sampler(draws=20), 2, after=ends)

    crawling, leaping = more(1e-7), more(30)
    assert (crawling.divergences, leaping.divergences) == (0, 80)
    assert crawling.health.gradients == 80 * 6
    assert (crawling.ends[0].step_size, crawling.ends[0].steps) == (1e-7, 6)
    last = as_vectors(model, first.draws)[:, -1]
    assert as_vectors(model, crawling.draws)[:, 0] == pytest.approx(last, abs=0.01)


def test_their_draws_do_not_depend_on_cores():
    model, data = survey_of(60)
    one, three = (
        as_vectors(model, stan.sample(model, data, SHORT, 1, cores=cores).draws) for cores in (1, 3)
    )
    assert np.array_equal(one, three)
    assert not np.array_equal(one[0], one[1])
