"""What every engine returns."""

from dataclasses import dataclass

from occstan.model.design import Array


@dataclass(frozen=True, eq=False)
class Draws:
    """Posterior draws, with coefficients in the design's order.

    Attributes:
        coefficients: chain x draw x species x coefficient.
        community_mean: chain x draw x group x coefficient; NaN where nothing is pooled.
            Only the grouped model has more than one group.
        community_sd: the same for the community's standard deviations.
        divergences: the number of divergent transitions after warm-up.
    """

    coefficients: Array
    community_mean: Array
    community_sd: Array
    divergences: int = 0
