"""Posterior predictive checks: does the survey look like those that the model would produce?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.simulate import simulate_detections

CHECKS = ("naive occupancy", "spread among sites", "spread among visits", "uneven detection")
# From 400 surveys are simulated down to 100, as species x visits x surveys passes this.
BUDGET = 20_000_000
# How often a survey from the model may fail any of the checks.
FALSE_ALARMS = 0.05
# A large survey shows up departures that are too slight to move an interval.
SLIGHT = 0.05


def simulated_surveys(
    model: Model, data: Dataset, draws: Draws, rng: np.random.Generator
) -> Iterator[NDArray[np.int8]]:
    draws = draws.flat(int(np.clip(BUDGET // data.detections.size, 100, 400)))
    return (simulate_detections(model, data, draws.one(n), rng) for n in range(*draws.shape))


def predictive_checks(
    model: Model, data: Dataset, draws: Draws, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each of `CHECKS`."""
    statistics = CheckStatistics(data.detections >= 0, data.visit_unit)
    observed = statistics.of(data.detections)
    simulated = np.array([*map(statistics.of, simulated_surveys(model, data, draws, rng))])
    table = beside_simulations(observed, simulated)
    table.insert(0, "check", list(CHECKS))
    return table


def beside_simulations(observed: Array, simulated: Array, is_share: bool = True) -> pd.DataFrame:
    """`misfit` is each statistic's departure from what is expected, or that as a share of it."""
    tied = np.isclose(simulated, observed)
    p_value = np.where(tied, 0.5, simulated > observed).mean(axis=0)
    lower, upper = np.quantile(simulated, [0.025, 0.975], axis=0)
    expected, tail = simulated.mean(axis=0), FALSE_ALARMS / 2 / len(CHECKS)
    misfit = observed - expected
    if is_share:
        misfit = np.divide(misfit, expected, where=expected > 0, out=0 * expected)
    # So few simulations cannot count so small a tail, and their spread cannot allow for its skew.
    is_rare = np.minimum(p_value, 1 - p_value) < tail
    is_rare &= np.abs(observed - expected) > -ndtri(tail) * simulated.std(axis=0)
    return pd.DataFrame(
        {
            "observed": observed,
            "lower": lower,
            "upper": upper,
            "p_value": p_value,
            "passed": ~(is_rare & (np.abs(misfit) > SLIGHT)),
            "misfit": misfit,
        }
    )


class CheckStatistics:
    """The checks' statistics, for surveys that looked for the same species at the same visits."""

    def __init__(self, looked: NDArray[np.bool_], visit_unit: NDArray[np.intp]) -> None:
        self.looked = looked
        self.units, self.starts, self.site = np.unique(
            visit_unit, return_index=True, return_inverse=True
        )
        self.effort = self._by_site(looked)
        self.visits = np.bincount(self.site)

    def of(self, detections: NDArray[np.int8]) -> Array:
        """The value of each of `CHECKS`."""
        seen, counts = self._counts(detections)
        found = counts > 0
        return np.array(
            [
                found.sum() / np.count_nonzero(self.effort),
                found.sum(axis=0).std(),
                (seen.sum(axis=0) - (counts.sum(axis=0) / self.visits)[self.site]).std(),
                np.sqrt(np.square(self._uneven(counts)).sum() / max(self.effort[found].sum(), 1)),
            ]
        )

    def departures(self, check: str, detections: NDArray[np.int8]) -> Array:
        """What a check is made from: species x site, or for the spread among visits x visit."""
        seen, counts = self._counts(detections)
        if check == "spread among visits":
            return seen - (counts / self.visits)[:, self.site]
        return self._uneven(counts) if check == "uneven detection" else 1.0 * (counts > 0)

    def _counts(self, detections: NDArray[np.int8]) -> tuple[NDArray[np.bool_], Array]:
        seen = (detections == 1) & self.looked
        return seen, self._by_site(seen)

    def _uneven(self, counts: Array) -> Array:
        """Where a species was found, how far the sites' shares of detections lie from its own."""
        effort = self.effort * (counts > 0)
        share = counts.sum(axis=1) / np.maximum(effort.sum(axis=1), 1)
        return (counts - effort * share[:, None]) / np.sqrt(np.maximum(effort, 1))

    def _by_site(self, visits: NDArray[np.bool_]) -> NDArray[np.int32]:
        return np.add.reduceat(visits, self.starts, axis=1, dtype=np.int32)
