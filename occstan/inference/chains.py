"""What every engine returns."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from occstan.model.arrays import Array
from occstan.model.draws import Draws

# The share of draws that may diverge. In a very wide community, most that do have met a wall.
DIVERGENCES, WIDE_DIVERGENCES = 0.001, 0.01


@dataclass(frozen=True, eq=False)
class ChainEnds:
    """Where each of Stan's chains stopped, in the coordinates of `data`, so that it can go on.

    Attributes:
        metric: the variance that was learnt for each coordinate, if any was.
        steps: how many each path is to take, or None to leave that to NUTS.
    """

    data: dict[str, Any]
    positions: list[dict[str, Array]]
    step_size: float
    metric: Array | None = None
    steps: int | None = None


class Health(NamedTuple):
    """What Stan says of the draws that it wrote, which thinning does not change.

    Attributes:
        deepest: those whose path was cut short at the maximum tree depth.
        is_wide: they were made in the coordinates of a very wide community.
        energy: the lowest E-BFMI of a chain; None if it was not recorded.
    """

    draws: int = 0
    divergences: int = 0
    deepest: int = 0
    gradients: int = 0
    is_wide: bool = False
    energy: float | None = None

    @classmethod
    def of(cls, output: dict[str, Array], max_depth: int, is_wide: bool) -> "Health":
        """From Stan's columns, each chain x draw."""
        energy = output["energy__"].astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            bfmi = np.square(np.diff(energy)).mean(axis=1) / energy.var(axis=1)
        # In a very large survey, the few digits that are printed may never change.
        known = bfmi[np.ptp(energy, axis=1) > 0].tolist()
        return cls(
            draws=energy.size,
            divergences=int(output["divergent__"].sum()),
            deepest=int((output["treedepth__"] >= max_depth).sum()),
            gradients=int(output["n_leapfrog__"].sum(dtype=float)),
            is_wide=is_wide,
            energy=min(known, default=None),
        )

    @classmethod
    def total(cls, parts: list["Health"]) -> "Health":
        *counts, wide, energies = zip(*parts, strict=True)
        lowest = min((each for each in energies if each is not None), default=None)
        return cls._make([*map(sum, counts), any(wide), lowest])

    @property
    def diverges(self) -> bool:
        """Whether too many of the draws did for their intervals to be trusted."""
        return self.divergences > self.draws * (WIDE_DIVERGENCES if self.is_wide else DIVERGENCES)


@dataclass(frozen=True, eq=False)
class Chains:
    """A sampler's draws, in single precision, which is finer than any sampler writes them.

    Attributes:
        ends: for each group of species, where its chains stopped. They are not saved with a fit.
    """

    draws: Draws
    health: Health = field(default_factory=Health)
    ends: tuple[ChainEnds, ...] = ()

    @property
    def divergences(self) -> int:
        return self.health.divergences

    def thinned(self, stride: int) -> "Chains":
        return replace(self, draws=self.draws.take("draw", slice(None, None, stride)))

    def followed_by(self, more: "Chains") -> "Chains":
        health = Health.total([self.health, more.health])
        return Chains(self.draws.followed_by(more.draws), health, more.ends)
