"""The sufficient statistics through which a survey enters the likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.submodel import Rows
from occstan.survey.survey import MISSING


@dataclass(frozen=True, eq=False)
class Statistics:
    """Units with the same covariates and visits form a *class*, and a class's visits with the
    same covariates form a *slot*. Classes run from most slots to fewest. Slots run in rounds:
    every class's first, then the second of those that have one, and so on.

    Attributes:
        occupancy: a row for each class.
        detection: a row for each slot.
        rounds: the number of slots in each round.
        units: the number of units in each class.
        detected: species x class; the units at which it was detected.
        visits: species x slot; the visits at which it was looked for, at any one unit.
        linear: species x coefficient; the terms of the log-likelihood that are linear in these.
    """

    occupancy: Rows
    detection: Rows
    rounds: NDArray[np.intp]
    units: NDArray[np.intp]
    detected: Array
    visits: Array
    linear: Array

    @cached_property
    def slot_class(self) -> NDArray[np.intp]:
        return np.concatenate([np.arange(slots) for slots in self.rounds])

    def sum_by_class(self, values: Array) -> Array:
        """Add up the last axis, of slots, within each class."""
        total, done = values[..., : self.rounds[0]].copy(), self.rounds[0]
        for slots in self.rounds[1:]:
            total[..., :slots] += values[..., done : done + slots]
            done += slots
        return total


def sufficient_statistics(data: Dataset) -> Statistics:
    """Units that were never visited say nothing, and are left out."""
    x, w, detections = data.occupancy.values, data.detection.values, data.detections
    hits = detections == 1
    visited, first_visit = np.unique(data.visit_unit, return_index=True)
    found = np.logical_or.reduceat(hits, first_visit, axis=1)

    kinds: dict[bytes, int] = {}
    kind = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in w])
    order = np.lexsort((kind, data.visit_unit))
    starts = np.flatnonzero(np.diff((data.visit_unit * len(kinds) + kind)[order], prepend=-1))
    slot_visit = order[starts]
    made = np.add.reduceat((detections != MISSING).T[order], starts, dtype=np.int32)
    bounds = np.append(np.searchsorted(data.visit_unit[slot_visit], visited), len(starts))

    slot_kind = kind[slot_visit]
    classes: dict[tuple[bytes, ...], list[int]] = {}
    for unit, (start, end) in enumerate(
        zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
    ):
        key = (x[visited[unit]], slot_kind[start:end], made[start:end])
        classes.setdefault(tuple(part.tobytes() for part in key), []).append(unit)
    slots = np.diff(bounds)
    members = sorted(classes.values(), key=lambda units: -slots[units[0]])
    example = np.array([units[0] for units in members])
    sizes = np.array([len(units) for units in members])
    turn, slot_class = np.nonzero(np.arange(slots.max())[:, None] < slots[example])
    slot = bounds[example[slot_class]] + turn

    return Statistics(
        occupancy=data.occupancy[visited[example]],
        detection=data.detection[slot_visit[slot]],
        rounds=np.bincount(turn),
        units=sizes,
        detected=np.add.reduceat(
            found[:, np.concatenate(members)], np.cumsum(sizes) - sizes, axis=1, dtype=float
        ),
        visits=made[slot].T.astype(float),
        linear=np.hstack([found @ data.occupancy.matrix[visited], hits @ data.detection.matrix]),
    )
