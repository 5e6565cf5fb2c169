"""A survey unit by unit, for the likelihood that takes one log for each: `include/by_unit.stan`.

It is quicker than sufficient statistics where covariates leave few units alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occstan.model.arrays import Array, Index
from occstan.model.dataset import Dataset
from occstan.model.submodel import Rows
from occstan.survey.survey import MISSING

# Longer products would too often come near overflowing.
MOST_VISITS = 60


@dataclass(frozen=True, eq=False)
class ByUnit:
    """Units whose visits have the same covariates and levels share a *schedule*.

    Attributes:
        occupancy: a row for each unit.
        schedule: that of each unit.
        w: visit x schedule x column; zeros at a visit that was not made.
        levels: visit x schedule x random term of detection.
        made: visit x schedule.
        found: species x unit.
    """

    occupancy: Rows
    schedule: Index
    w: Array
    levels: Index
    made: Array
    found: Array

    @classmethod
    def of(cls, data: Dataset) -> Self | None:
        """None if species were looked for at different visits, or a unit has too many."""
        looked = data.detections != MISSING
        visits = np.flatnonzero(looked[0])
        units, starts, unit = np.unique(
            data.visit_unit[visits], return_index=True, return_inverse=True
        )
        turn = np.arange(len(visits)) - starts[unit]
        if not (looked == looked[0]).all() or not len(visits) or turn.max() >= MOST_VISITS:
            return None
        kinds, kind = data.detection[visits].distinct()
        table = np.full((len(units), turn.max() + 1), -1)
        table[unit, turn] = kind
        schedules, schedule = np.unique(np.sort(table), axis=0, return_inverse=True)
        if len(schedules) == len(units):  # Stan then needs no index.
            schedules, schedule = table, np.arange(len(units))
        made = schedules.T >= 0
        return cls(
            occupancy=data.occupancy[units],
            schedule=schedule,
            w=kinds.matrix[schedules.T] * made[..., None],
            levels=kinds.levels[schedules.T],
            made=made,
            found=np.logical_or.reduceat(data.detections[:, visits] == 1, starts, axis=1),
        )

    @classmethod
    def none(cls, data: Dataset) -> Self:
        """With no units, which tells Stan to use the sufficient statistics."""
        rows, index = data.detection[:0], np.empty(0, dtype=np.intp)
        w, levels, made = rows.matrix[None][:0], rows.levels[None][:0], np.empty((0, 0), dtype=bool)
        return cls(data.occupancy[:0], index, w, levels, made, data.detections[:, :0] == 1)

    @property
    def not_made(self) -> Array:
        """How many of each unit's visits are padding."""
        return (~self.made).sum(axis=0)[self.schedule]

    @property
    def reach(self) -> float:
        """The most that a unit's logits can add up to, whatever their signs, if the vector of a
        species' coefficients has a length of 1."""
        visits = np.linalg.norm(self.w, axis=2).sum(axis=0)[self.schedule]
        return np.hypot(np.linalg.norm(self.occupancy.matrix, axis=1), visits).max(initial=1)
