"""Posterior predictive checks: does the survey look like those that the model would produce?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.simulate import simulate_detections

CHECKS = ("naive occupancy", "spread among sites", "spread among visits", "uneven detection")
# From 400 surveys are simulated down to 100, as species x visits x surveys passes this.
BUDGET = 20_000_000


def predictive_checks(
    model: Model, data: Dataset, draws: Draws, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each check. It is passed where the survey lies in the simulations' middle 95%."""
    statistics = CheckStatistics(data.detections >= 0, data.visit_unit)
    draws = draws.flat(int(np.clip(BUDGET // data.detections.size, 100, 400)))
    surveys = (simulate_detections(model, data, draws.one(n), rng) for n in range(*draws.shape))
    observed, simulated = statistics.of(data.detections), np.array([*map(statistics.of, surveys)])
    tied = np.isclose(simulated, observed)
    p_value = np.where(tied, 0.5, simulated > observed).mean(axis=0)
    lower, upper = np.quantile(simulated, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "check": CHECKS,
            "observed": observed,
            "lower": lower,
            "upper": upper,
            "p_value": p_value,
            "passed": (p_value >= 0.025) & (p_value <= 0.975),
        }
    )


class CheckStatistics:
    """The checks' statistics, for surveys that looked for the same species at the same visits."""

    def __init__(self, looked: NDArray[np.bool_], visit_unit: NDArray[np.intp]) -> None:
        self.looked = looked
        _, self.starts, self.site = np.unique(visit_unit, return_index=True, return_inverse=True)
        self.effort = self._by_site(looked)
        self.visits = np.bincount(self.site)

    def of(self, detections: NDArray[np.int8]) -> Array:
        """The value of each of `CHECKS`."""
        seen = (detections == 1) & self.looked
        counts = self._by_site(seen)
        found = counts > 0

        by_visit = seen.sum(axis=0)
        site_mean = counts.sum(axis=0) / self.visits

        # Where a species was found, how far the sites' shares of detections lie from its own.
        effort = self.effort * found
        share = counts.sum(axis=1) / np.maximum(effort.sum(axis=1), 1)
        squares = (counts - effort * share[:, None]) ** 2 / np.maximum(effort, 1)
        return np.array(
            [
                found.sum() / np.count_nonzero(self.effort),
                found.sum(axis=0).std(),
                (by_visit - site_mean[self.site]).std(),
                np.sqrt(squares.sum() / max(effort.sum(), 1)),
            ]
        )

    def _by_site(self, visits: NDArray[np.bool_]) -> NDArray[np.int32]:
        return np.add.reduceat(visits, self.starts, axis=1, dtype=np.int32)
