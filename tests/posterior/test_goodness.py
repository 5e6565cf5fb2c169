"""MacKenzie and Bailey's statistic, against a sum over every history."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from occstan.posterior.goodness import chi_square
from tests import by_hand


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), most_visits=st.sampled_from([1, 3, 10]))
def test_the_statistic_is_pearsons_within_each_cohort(seed, most_visits):
    rng = np.random.default_rng(seed)
    model, data = by_hand.awkward_survey(rng, species=2, least_visits=1, most_visits=most_visits)
    data.detections[0, 0] = 1
    data, values = by_hand.with_the_same_gaps(data), by_hand.random_values(model, rng, 0.5)
    expected = []
    for psi, p, y in zip(
        *map(expit, by_hand.logits(model, data, values)), data.detections, strict=True
    ):
        cells = {}
        for unit, chance in enumerate(psi):
            turns = np.flatnonzero(y[data.visit_unit == unit] >= 0)
            own, seen = p[data.visit_unit == unit][turns], y[data.visit_unit == unit][turns]
            for history in product([0, 1], repeat=len(turns)):
                count = chance * np.where(history, own, 1 - own).prod() + (1 - chance) * (
                    1 not in history
                )
                key = (tuple(turns), history)
                cells[key] = cells.get(key, 0) + np.array([history == tuple(seen), count])
        expected.append(sum((found - mean) ** 2 / mean for found, mean in cells.values()))
    assert chi_square(data, values["coefficients"]) == pytest.approx(expected)
