"""Presence and the predictive checks, from coefficients that are known."""

import numpy as np
import pytest

from occstan.model.design import Design, Process
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.posterior.checks import predictive_checks
from occstan.posterior.presence import infer_presence

SPECIES, SITES, VISITS = 10, 60, 6
# Occupancy and detection are both one half.
DRAWS = np.zeros((2, 200, SPECIES, 2))


def model_of(detections):
    def constant(rows):
        return Process(np.ones((rows, 1)), ("intercept",), ("intercept",), (False,))

    sites, visits = detections.shape[1:]
    design = Design(constant(sites), constant(sites * visits), np.repeat(np.arange(sites), visits))
    return Model("ssom", design, detections.reshape(len(detections), -1).astype(np.int8), Priors())


def failed_checks(seed, occupancy=0.5, detection=0.5, missing=0.0):
    rng = np.random.default_rng(seed)
    present = rng.random((SPECIES, SITES, 1)) < occupancy
    detections = present & (rng.random((SPECIES, SITES, VISITS)) < detection)
    detections = np.where(rng.random(detections.shape) < missing, -1, detections)
    table = predictive_checks(model_of(detections), DRAWS, rng)
    return list(table.loc[~table["passed"], "check"])


def test_surveys_from_the_model_fail_about_one_check_in_twenty():
    failures = sum(len(failed_checks(seed, missing=0.3)) for seed in range(25))
    assert failures <= 12  # Of 100 checks; 5 are expected.


@pytest.mark.parametrize(
    ("check", "departure"),
    [
        ("naive occupancy", {"occupancy": 0.7}),
        ("spread among sites", {"occupancy": np.resize([0.2, 0.8], SITES)[:, None]}),
        ("spread among visits", {"detection": np.resize([0.2, 0.8], VISITS)}),
        ("uneven detection", {"detection": np.resize([0.2, 0.8], SITES)[:, None]}),
    ],
)
def test_each_check_finds_its_own_departure(check, departure):
    assert check in failed_checks(1, **departure)


def test_presence_and_richness_follow_bayes_rule():
    detections = np.array([[[1, 0], [0, 0], [0, -1], [-1, -1]]] * 2)
    rng = np.random.default_rng(1)
    presence = infer_presence(model_of(detections), np.zeros((4, 1000, 2, 2)), rng)
    expected = np.array([1, 1 / 5, 1 / 3, 1 / 2])
    np.testing.assert_allclose(presence.probability, [expected] * 2)
    np.testing.assert_allclose(presence.richness.mean(axis=1), 2 * expected, atol=0.045)
    np.testing.assert_allclose(
        presence.richness.var(axis=1), 2 * expected * (1 - expected), atol=0.045
    )
    np.testing.assert_allclose(presence.occupied.mean(axis=1), expected.mean(), atol=0.015)
