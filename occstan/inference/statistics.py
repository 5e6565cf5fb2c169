"""The sufficient statistics through which a survey enters the likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from occstan.model.design import Array, Design
from occstan.survey.survey import MISSING


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sites with the same covariates and visits form a *class*, and a class's visits with the
    same covariates form a *slot*. Classes run from most slots to fewest. Slots run in rounds:
    every class's first, then the second of those that have one, and so on.

    Attributes:
        occupancy: class x occupancy coefficient.
        detection: slot x detection coefficient.
        rounds: the number of slots in each round.
        sites: the number of sites in each class.
        detected: species x class; the sites at which it was detected.
        visits: species x slot; the visits at which it was looked for, at any one site.
        linear: species x coefficient; the terms of the log-likelihood that are linear in these.
    """

    occupancy: Array
    detection: Array
    rounds: NDArray[np.intp]
    sites: NDArray[np.intp]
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


def sufficient_statistics(design: Design, detections: NDArray[np.int8]) -> Statistics:
    """Sites that were never visited say nothing, and are left out."""
    x, w = design.occupancy.matrix, design.detection.matrix
    hits = detections == 1
    visited, first_visit = np.unique(design.visit_site, return_index=True)
    found = np.logical_or.reduceat(hits, first_visit, axis=1)

    kinds: dict[bytes, int] = {}
    kind = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in w])
    order = np.lexsort((kind, design.visit_site))
    starts = np.flatnonzero(np.diff((design.visit_site * len(kinds) + kind)[order], prepend=-1))
    slot_visit = order[starts]
    made = np.add.reduceat((detections != MISSING).T[order], starts, dtype=np.int32)
    bounds = np.append(np.searchsorted(design.visit_site[slot_visit], visited), len(starts))

    slot_kind = kind[slot_visit]
    classes: dict[tuple[bytes, ...], list[int]] = {}
    for site, (start, end) in enumerate(
        zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
    ):
        key = (x[visited[site]], slot_kind[start:end], made[start:end])
        classes.setdefault(tuple(part.tobytes() for part in key), []).append(site)
    slots = np.diff(bounds)
    members = sorted(classes.values(), key=lambda sites: -slots[sites[0]])
    example = np.array([sites[0] for sites in members])
    sizes = np.array([len(sites) for sites in members])
    turn, slot_class = np.nonzero(np.arange(slots.max())[:, None] < slots[example])
    slot = bounds[example[slot_class]] + turn

    return Statistics(
        occupancy=x[visited[example]],
        detection=w[slot_visit[slot]],
        rounds=np.bincount(turn),
        sites=sizes,
        detected=np.add.reduceat(
            found[:, np.concatenate(members)], np.cumsum(sizes) - sizes, axis=1, dtype=float
        ),
        visits=made[slot].T.astype(float),
        linear=np.hstack([found @ x[visited], hits @ w]),
    )
