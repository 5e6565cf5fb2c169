"""Changing how some species respond to the treatment, and nothing else about them."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from occstan.model.design import Array, Design
from occstan.model.effects import treatment_effects
from occstan.planning.communities import Species

OUTLIER_SHARE = 0.1
# An outlier's coefficient is this far past zero, or this many sds from the mean if that is further.
OUTLIER_LOGITS, OUTLIER_SDS = 1.5, 3
# A coefficient this large takes the treated arm as near to 0 or 1 as any real species is.
MOST_LOGITS = 10


def with_outliers(design: Design, species: Species, rng: np.random.Generator) -> Species:
    """A tenth of the species, picked at random, go against the community's mean response."""
    responses = species.coefficients[:, _treatment(design)]
    reach = max(OUTLIER_LOGITS, OUTLIER_SDS * responses.std() - abs(responses.mean()))
    picked = rng.permutation(len(responses))[: max(1, round(OUTLIER_SHARE * len(responses)))]
    coefficients = species.coefficients.copy()
    response = -np.copysign(reach, responses.mean())
    coefficients[picked] = _responding(design, coefficients[picked], response)
    return replace(species, coefficients=coefficients)


def with_effect(design: Design, species: Species, focal: int, effect: float) -> Species | None:
    """The focal species has exactly this effect. None if its occupancy leaves no room for it."""
    own = species.coefficients[[focal]]

    def excess(response: float) -> float:
        return treatment_effects(design, _responding(design, own, response))[0] - effect

    if not excess(-MOST_LOGITS) < 0 < excess(MOST_LOGITS):
        return None
    coefficients = species.coefficients.copy()
    coefficients[[focal]] = _responding(design, own, brentq(excess, -MOST_LOGITS, MOST_LOGITS))
    return replace(species, coefficients=coefficients, focal=focal)


def _treatment(design: Design) -> int:
    """The column of the treatment itself, which comes before its interactions."""
    return design.occupancy.holds_treatment.index(True)


def _responding(design: Design, coefficients: Array, response: ArrayLike) -> Array:
    """With this treatment coefficient, and an intercept that keeps the control arm as it was."""
    assert design.arms is not None
    column, changed = _treatment(design), coefficients.copy()
    changed[:, column] = response
    changed[:, 0] -= design.arms[0][0, column] * (changed[:, column] - coefficients[:, column])
    return changed
