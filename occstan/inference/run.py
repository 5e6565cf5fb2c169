"""A model's draws, with their summaries, each worked out once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.inference.draws import Draws
from occstan.inference.sampler import Sampler
from occstan.inference.summary import summarise
from occstan.model.design import Array
from occstan.model.effects import treatment_effects
from occstan.model.formulas import Formulas
from occstan.model.model import Model


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws, the sampler that made them and, given a treatment, each species' effect.

    Attributes:
        effects: chain x draw x species.
        formulas: if given, a factor is reported and judged by its levels, not by its contrasts.
    """

    draws: Draws
    sampler: Sampler
    effects: Array | None
    formulas: Formulas | None = None

    @classmethod
    def of(
        cls, model: Model, draws: Draws, sampler: Sampler, formulas: Formulas | None = None
    ) -> Self:
        treated = model.design.arms is not None
        effects = treatment_effects(model.design, draws.coefficients) if treated else None
        return cls(draws, sampler, effects, formulas)

    @cached_property
    def effect_summary(self) -> dict[str, Array] | None:
        return None if self.effects is None else summarise(self.effects)

    @cached_property
    def community_summary(self) -> dict[str, Array]:
        """Of the draws' `community`, where it is pooled; empty if nothing is."""
        community = self.draws.community
        pooled = ~np.isnan(community[0, 0])
        return summarise(community[:, :, pooled]) if pooled.any() else {}

    @cached_property
    def coefficient_summary(self) -> pd.DataFrame:
        """Of all that `reported` gives, by place."""
        return pd.concat(pd.DataFrame(summarise(x), index=places) for places, x in self.reported())

    def reported(self) -> Iterator[tuple[NDArray[np.intp], Array]]:
        """Each species' coefficients, each group's means, then each group's sds, as one row.

        Gives the places in it that were fitted and their draws, chain x draw x place. It does so
        a species or group at a time, since a copy of all the draws can take hundreds of megabytes.
        """
        arrays, sd = [self.draws.coefficients, self.draws.community_mean], self.draws.community_sd
        if formulas := self.formulas:
            arrays, sd = [formulas.report(each) for each in arrays], formulas.report_sd(sd)
        parts = [part for array in (*arrays, sd) for part in np.unstack(array, axis=2)]
        for number, values in enumerate(parts):
            if (fitted := np.flatnonzero(~np.isnan(values[0, 0]))).size:
                yield number * values.shape[2] + fitted, values[..., fitted]
