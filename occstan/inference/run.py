"""A model's draws, with the summaries by which they are judged, each worked out once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from occstan.inference.chains import Chains
from occstan.inference.sampler import Sampler
from occstan.inference.summary import summarise
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import TOTAL, Draws
from occstan.model.effects import treatment_effects
from occstan.model.model import Model
from occstan.model.reported import COMMUNITY_KINDS, Quantity, reported


@dataclass(frozen=True, eq=False)
class Run:
    """One model sampled on one survey.

    Attributes:
        effects: chain x draw x contrast x species; there is no contrast without a treatment.
    """

    model: Model
    data: Dataset
    sampler: Sampler
    chains: Chains
    effects: Array

    @classmethod
    def of(cls, model: Model, data: Dataset, sampler: Sampler, chains: Chains) -> Self:
        effects = treatment_effects(model, data, chains.draws).astype(np.float32)
        return cls(model, data, sampler, chains, effects)

    @property
    def draws(self) -> Draws:
        return self.chains.draws

    @property
    def effect_draws(self) -> Array:
        """Chain x draw x effect: the species of the first contrast, then of the next."""
        return self.effects.reshape(*self.effects.shape[:2], -1)

    @cached_property
    def effect_summary(self) -> dict[str, Array]:
        """Of `effect_draws`; empty if there are none."""
        return summarise(self.effect_draws)

    @cached_property
    def community_summary(self) -> tuple[list[Quantity], dict[str, Array]]:
        """The communities' means and standard deviations, and their summaries."""
        parts = list(reported(self.model, self.draws, COMMUNITY_KINDS))
        quantities = [quantity for some, _ in parts for quantity in some]
        return quantities, summarise(np.dstack([x for _, x in parts])) if parts else {}

    @cached_property
    def total_summary(self) -> pd.DataFrame:
        """A row for the community's size, if species may be unlisted and it ever varied."""
        if not self.model.extras or np.ptp(self.draws[TOTAL]) == 0:
            return self.summary[:0]
        return pd.DataFrame(summarise(self.draws[TOTAL]))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each `Quantity` that is reported."""
        parts = [(some, summarise(x)) for some, x in reported(self.model, self.draws)]
        quantities = pd.DataFrame([quantity for some, _ in parts for quantity in some])
        columns = {name: np.concatenate([each[name] for _, each in parts]) for name in parts[0][1]}
        return quantities.assign(**columns)
