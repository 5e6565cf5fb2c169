"""Species that nobody detected or listed (Dorazio and Royle 2005).

The model gets extra species with no detections, each of which may or may not be in the community.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from occstan.model.arrays import Array, inv_logit
from occstan.model.dataset import Dataset
from occstan.model.draws import TOTAL, Draws
from occstan.model.likelihood import histories
from occstan.model.model import Model

# Species that were found at one unit alone show roughly how many were found at none.
LEAST_ROOM, ROOM_FOR_EACH_SINGLE = 30, 8


def with_room(model: Model, data: Dataset) -> Model:
    """With room for many more unlisted species than the survey suggests."""
    starts = np.unique(data.visit_unit, return_index=True)[1]
    units = np.logical_or.reduceat(data.detections == 1, starts, axis=1).sum(axis=1)
    return replace(model, unlisted=LEAST_ROOM + ROOM_FOR_EACH_SINGLE * int((units == 1).sum()))


def with_extras(model: Model, data: Dataset) -> Dataset:
    """They were looked for at every visit at which any species was."""
    nothing = data.detections.max(axis=0, keepdims=True).clip(max=0)
    return replace(data, detections=np.vstack([data.detections, nothing.repeat(model.extras, 0)]))


def never_detected(model: Model, data: Dataset) -> int:
    """How many of the listed species were."""
    return int((data.detections[: model.species] != 1).all(axis=1).sum())


def members_prior(model: Model, data: Dataset) -> Array:
    """The log weight of any one set of 0, 1, ... extra species being the members.

    The total has a prior of 1 / total, and any of its species could have been those detected.
    """
    count, room = np.arange(model.extras + 1), model.extras
    total, undetected = model.species + count, never_detected(model, data) + count
    one_of_the_sets = gammaln(count + 1) + gammaln(room - count + 1)
    return gammaln(total) - gammaln(undetected + 1) + one_of_the_sets


def counted(model: Model, data: Dataset, draws: Draws, member_logit: Array, seed: int) -> Draws:
    """With the extra species that are members counted, and their own draws left out.

    `member_logit` is the log odds that one is a member, before it is known to have been missed.
    """
    (own,) = histories(model, replace(data, detections=with_extras(model, data).detections[-1:]))
    flat, extras = draws.flat(), range(model.species, model.species + model.extras)
    missed = np.array([replace(own, species=k).total(flat) for k in extras])
    chance = inv_logit(missed + member_logit.ravel())
    members = (np.random.default_rng(seed).random(chance.shape) < chance).sum(axis=0)
    total = (model.species + members).reshape(*draws.shape, 1).astype(np.float32)
    return Draws({**draws.take("species", np.arange(model.species)).arrays, TOTAL: total})
