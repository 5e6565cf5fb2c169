"""A fit's draws as the plain arrays that users do their own arithmetic on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occstan.inference.run import Run
from occstan.inference.sampler import Sampler
from occstan.model.arrays import Array
from occstan.model.draws import Kind, Parameter
from occstan.model.vectors import as_vectors, places


@dataclass(frozen=True, eq=False)
class DrawArrays:
    """Coefficients run term by term, occupancy first. `to_arviz` has the random effects."""

    _run: Run

    @cached_property
    def coefficients(self) -> Array:
        """Chain x draw x species x coefficient."""
        return as_vectors(self._run.model, self._run.draws)

    @cached_property
    def community_mean(self) -> Array:
        """Chain x draw x group x coefficient; NaN where nothing is pooled."""
        return self._padded("mean")

    @cached_property
    def community_sd(self) -> Array:
        return self._padded("sd")

    @property
    def divergences(self) -> int:
        return self._run.chains.divergences

    def _padded(self, kind: Kind) -> Array:
        model, draws = self._run.model, self._run.draws
        names = model.groups.names if model.groups else list(model.communities)
        rows = [names.index(name) for name in model.communities]
        width = model.occupancy.width + model.detection.width
        padded = np.full((*draws.shape, max(len(names), 1), width), np.nan)
        for key, place in places(model.terms).items():
            if (values := draws.arrays.get(Parameter(*key, kind))) is not None:
                padded[:, :, rows, place] = values.reshape(*draws.shape, len(rows), -1)
        return padded


@dataclass(frozen=True, eq=False)
class Posterior:
    _run: Run

    @cached_property
    def draws(self) -> DrawArrays:
        return DrawArrays(self._run)

    @property
    def effects(self) -> Array | None:
        """Chain x draw x species; with several contrasts, chain x draw x contrast x species."""
        effects = self._run.effects
        return {0: None, 1: effects.reshape(*effects.shape[:2], -1)}.get(effects.shape[2], effects)

    @property
    def sampler(self) -> Sampler:
        """As it was finally run."""
        return self._run.sampler
