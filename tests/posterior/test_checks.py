"""The predictive checks, from coefficients that are known."""

import numpy as np
import pytest
from scipy.stats import binom

from occstan.posterior.checks import FALSE_ALARMS, predictive_checks
from tests.made_up import constant_model, draws_of

SPECIES, SITES, VISITS = 10, 60, 6
# Occupancy and detection are both one half.
DRAWS = np.zeros((2, 50, SPECIES, 2))


def failed_checks(seed, occupancy=0.5, detection=0.5, missing=0.0):
    rng = np.random.default_rng(seed)
    present = rng.random((SPECIES, SITES, 1)) < occupancy
    detections = present & (rng.random((SPECIES, SITES, VISITS)) < detection)
    detections = np.where(rng.random(detections.shape) < missing, -1, detections)
    model, data = constant_model(detections)
    table = predictive_checks(model, data, draws_of(model, DRAWS), rng)
    return list(table.loc[~table["passed"], "check"])


def test_a_survey_from_the_model_seldom_fails_any_check():
    failures = sum(bool(failed_checks(seed, missing=0.3)) for seed in range(60))
    assert failures <= binom.ppf(0.999, 60, FALSE_ALARMS)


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
    assert all(check in failed_checks(seed, **departure) for seed in range(20))
