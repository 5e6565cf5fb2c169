"""The true species of one simulated survey."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.simulate import with_fresh_levels


@dataclass(frozen=True, eq=False)
class TrueSpecies:
    """One replicate's parameters, and what its species are called.

    Attributes:
        truth: one draw, as the models code it.
        names: by which a focal species is found: its own, or its group's.
        labels: the group in which the grouped model pools each.
        focal: the position of the species whose effect was stated, if any.
    """

    truth: Draws
    names: NDArray[np.str_]
    labels: NDArray[np.str_] | None = None
    focal: int | None = None

    def at_new_levels(self, model: Model, rng: np.random.Generator) -> Self:
        return replace(self, truth=with_fresh_levels(model, self.truth, rng))
