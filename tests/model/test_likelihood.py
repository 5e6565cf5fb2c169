from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_expit

from occstan.model.likelihood import histories
from occstan.model.vectors import as_draws
from occstan.study.simulate import balanced
from tests import by_hand


def both_states(data, history, eta, nu):
    """Each unit's log probability of its data with the species absent, and with it present."""
    absent, present = log_expit(-eta), log_expit(eta)
    for unit, y, logit in zip(data.visit_unit, history, nu, strict=True):
        if y >= 0:
            present[unit] += log_expit(logit if y else -logit)
        if y == 1:
            absent[unit] = -np.inf
    return absent, present


@given(
    seed=st.integers(0, 10**6),
    visits=st.sampled_from([1, 2, 5, 300]),
    spread=st.sampled_from([1, 30, 500]),
    random=st.sampled_from([(), ("plot",), ("observer",), tuple(by_hand.LEVELS)]),
)
def test_histories_and_presence_match_a_sum_over_both_states(seed, visits, spread, random):
    rng = np.random.default_rng(seed)
    model, data = by_hand.awkward_survey(rng, most_visits=visits, days=2, random=random)
    # Each unit three times, and in other plots, so that some share a history and some nearly do.
    units, each_visit = len(data.occupancy), np.tile(np.arange(len(data.detection)), 3)
    occupancy = data.occupancy[np.tile(np.arange(units), 3)]
    occupancy.levels[-units:] = rng.permutation(occupancy.levels[-units:])
    data = replace(
        data,
        occupancy=occupancy,
        detection=data.detection[each_visit],
        visit_unit=np.concatenate([data.visit_unit + copy * units for copy in range(3)]),
        detections=data.detections[:, each_visit],
    )
    both = [by_hand.random_values(model, rng, spread) for _ in range(2)]
    stacked = {name: np.array([values[name] for values in both]) for name in both[0]}
    draws = as_draws(model, stacked, ("draw",))
    eta, nu = by_hand.logits(model, data, stacked)
    for k, each in zip(range(model.species), histories(model, data), strict=True):
        states = [both_states(data, data.detections[k], eta[d, k], nu[d, k]) for d in range(2)]
        absent, present = np.transpose(states, (1, 2, 0))
        total = np.logaddexp(absent, present)
        found = each.log_likelihood(draws)[each.of_unit]
        np.testing.assert_allclose(found, total, rtol=1e-9, atol=1e-8)
        presence = each.presence(draws)[each.of_unit]
        np.testing.assert_allclose(presence, np.exp(present - total), atol=1e-8)
        assert (presence[absent == -np.inf] == 1).all()


def test_units_alike_share_a_history_whatever_the_order_of_their_visits():
    model, data = balanced(1, 8, 2, "centred")
    detections = np.int8([[1, 0, 0, 1, 0, 0, 1, -1, *[1, 0] * 4]])
    (each,) = histories(model, replace(data, detections=detections))
    assert each.of_unit[0] == each.of_unit[1]
    assert len(set(each.of_unit[:4])) == 3
    # The other four are treated.
    assert len(set(each.of_unit)) == 4
