"""The likelihood unit by unit, with presence summed out, for what is computed from draws."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from occstan.model.arrays import Array, Index, chunks, inv_logit, softplus
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.submodel import Rows


@dataclass(frozen=True, eq=False)
class Histories:
    """One species' distinct detection histories: units alike in rows and detections share one.

    The methods take the draws of all species, flat, and give history x draw.

    Attributes:
        of_unit: the history of each unit.
        occupancy: each history's row.
        detection: the distinct rows of the visits.
        made: histories by those rows: how many such visits looked for the species.
        seen: the same, of those that detected it.
    """

    model: Model
    species: int
    of_unit: Index
    occupancy: Rows
    detection: Rows
    made: sparse.csr_array
    seen: sparse.csr_array

    @property
    def detected(self) -> NDArray[np.bool_]:
        return self.seen.sum(axis=1) > 0

    @property
    def surveyed(self) -> NDArray[np.bool_]:
        return self.made.sum(axis=1) > 0

    def log_likelihood(self, draws: Draws) -> Array:
        eta, log_odds = self._logits(draws)
        never = ~self.detected
        log_odds[never] = softplus(log_odds[never])
        log_odds -= softplus(eta)
        return log_odds

    def total(self, draws: Draws) -> Array:
        """The log-likelihood of all the species' units, for each draw."""
        return np.bincount(self.of_unit) @ self.log_likelihood(draws)

    def presence(self, draws: Draws) -> Array:
        """The probability that the species is there, given its detections."""
        return np.where(self.detected[:, None], 1.0, inv_logit(self._logits(draws)[1]))

    def _logits(self, draws: Draws) -> tuple[Array, Array]:
        """Logit occupancy, and that plus the log chance of the history if the species is there."""
        own = draws.of_species(self.species)
        eta = self.model.occupancy.linear_predictor(own, self.occupancy)[..., 0]
        log_odds = eta.copy()
        for chunk in chunks(eta.shape[1], len(self.detection)):
            some = own.take("draw", chunk)
            nu = self.model.detection.linear_predictor(some, self.detection)[..., 0]
            log_odds[:, chunk] += self.seen @ nu - self.made @ softplus(nu)
        return eta, log_odds


def histories(model: Model, data: Dataset) -> Iterator[Histories]:
    """Each species in turn, so that nothing holds draws x species x units."""
    unit_rows, unit_kind = data.occupancy.distinct()
    visit_rows, visit_kind = data.detection.distinct()
    # Each kind of unit, of visit made and of detection gets a random 64-bit tag. The sum of a
    # unit's tags then names its history, whatever the order and number of its visits.
    rng = np.random.default_rng(0)
    unit_tags = rng.integers(2**64, size=len(unit_rows), dtype=np.uint64)[unit_kind]
    visit_tags = rng.integers(2**64, size=(2, len(visit_rows)), dtype=np.uint64)

    def count(visits: NDArray[np.bool_]) -> sparse.csr_array:
        cells = (data.visit_unit[visits], visit_kind[visits])
        ones = np.ones(len(cells[0]), dtype=np.uint64)
        return sparse.csr_array((ones, cells), shape=(len(unit_kind), len(visit_rows)))

    for species, detections in enumerate(data.detections):
        made, seen = count(detections >= 0), count(detections == 1)
        names = unit_tags + made @ visit_tags[0] + seen @ visit_tags[1]
        _, first, of_unit = np.unique(names, return_index=True, return_inverse=True)
        counts = (each[first].astype(np.float64) for each in (made, seen))
        yield Histories(model, species, of_unit, data.occupancy[first], visit_rows, *counts)
