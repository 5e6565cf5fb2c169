"""What every engine returns."""

from dataclasses import dataclass, replace
from typing import Any

from occstan.model.arrays import Array
from occstan.model.draws import Draws


@dataclass(frozen=True, eq=False)
class ChainEnds:
    """Where each of Stan's chains stopped, in the coordinates of `data`, so that it can go on.

    Attributes:
        metric: the variance that warm-up learnt for each coordinate, if it learnt any.
    """

    data: dict[str, Any]
    positions: list[dict[str, Array]]
    step_size: float
    metric: Array | None = None


@dataclass(frozen=True, eq=False)
class Chains:
    """A sampler's draws, in single precision, which is finer than any sampler writes them.

    Attributes:
        divergences: the number of divergent transitions after warm-up.
        gradients: how many Stan took for the draws that it wrote. They are not saved with a fit.
        ends: for each group of species, where its chains stopped. They are not saved with a fit.
    """

    draws: Draws
    divergences: int = 0
    ends: tuple[ChainEnds, ...] = ()
    gradients: int = 0

    def thinned(self, stride: int) -> "Chains":
        return replace(self, draws=self.draws.take("draw", slice(None, None, stride)))

    def followed_by(self, more: "Chains") -> "Chains":
        draws = self.draws.followed_by(more.draws)
        divergences = self.divergences + more.divergences
        return Chains(draws, divergences, more.ends, self.gradients + more.gradients)
