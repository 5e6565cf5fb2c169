"""What every engine returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from occstan.model.design import Array


@dataclass(frozen=True, eq=False)
class ChainEnds:
    """Where each of Stan's chains stopped, in the coordinates of `data`, so that it can go on."""

    data: dict[str, Any]
    positions: list[dict[str, Array]]
    step_size: float


@dataclass(frozen=True, eq=False)
class Draws:
    """Posterior draws, with coefficients in the design's order.

    Attributes:
        coefficients: chain x draw x species x coefficient.
        community_mean: chain x draw x group x coefficient; NaN where nothing is pooled.
            Only the grouped model has more than one group.
        community_sd: the same for the community's standard deviations.
        divergences: the number of divergent transitions after warm-up.
        ends: for each group, where its chains stopped. They are not saved with a fit.
    """

    coefficients: Array
    community_mean: Array
    community_sd: Array
    divergences: int = 0
    ends: tuple[ChainEnds, ...] = ()

    @property
    def community(self) -> Array:
        """Chain x draw x group x (mean, sd) x coefficient."""
        return np.stack([self.community_mean, self.community_sd], axis=3)

    def thinned(self, stride: int) -> "Draws":
        arrays = (self.coefficients, self.community_mean, self.community_sd)
        coefficients, mean, sd = (array[:, ::stride] for array in arrays)
        return Draws(coefficients, mean, sd, self.divergences, self.ends)

    def followed_by(self, more: "Draws") -> "Draws":
        return Draws(
            np.concatenate([self.coefficients, more.coefficients], axis=1),
            np.concatenate([self.community_mean, more.community_mean], axis=1),
            np.concatenate([self.community_sd, more.community_sd], axis=1),
            self.divergences + more.divergences,
            more.ends,
        )
