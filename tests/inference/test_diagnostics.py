import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from occstan.inference.diagnostics import ess
from occstan.inference.summary import summarise


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    chains=st.integers(2, 4),
    length=st.sampled_from([100, 171, 600]),
    correlation=st.sampled_from([-0.5, 0, 0.6, 0.95]),
    decimals=st.sampled_from([1, 12]),
)
def test_summaries_match_arviz_and_numpy(seed, chains, length, correlation, decimals):
    noise = np.random.default_rng(seed).standard_t(4, size=(chains, length, 3))
    draws = lfilter([1], [1, -correlation], noise, axis=1).round(decimals)
    ours, axes = summarise(draws), {"chain_axis": 0, "draw_axis": 1}
    assert ours["rhat"] == pytest.approx(array_stats.rhat(draws, **axes), rel=1e-3)
    assert ours["ess_bulk"] == pytest.approx(array_stats.ess(draws, **axes), rel=0.01)
    tail = array_stats.ess(draws, method="tail", prob=0.05, **axes)
    # With an odd length, ArviZ finds the tails before it drops the middle draw.
    assert ours["ess_tail"] == pytest.approx(tail, rel=0.1 if length % 2 else 0.01)
    assert ess(draws) == pytest.approx(array_stats.ess(draws, method="mean", **axes), rel=0.01)
    for name, level in {"lower": 0.025, "median": 0.5, "upper": 0.975}.items():
        assert ours[name] == pytest.approx(np.quantile(draws, level, axis=(0, 1)))
    assert ours["sd"] == pytest.approx(draws.std(axis=(0, 1), ddof=1))
