"""Changing how some species respond to the treatment, and nothing else about them."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws, Parameter
from occstan.model.effects import treatment_effects
from occstan.model.model import Model
from occstan.planning.species import TrueSpecies

OUTLIER_SHARE = 0.1
# An outlier's coefficient is this far past zero, or this many sds from the mean if that is further.
OUTLIER_LOGITS, OUTLIER_SDS = 1.5, 3
# A coefficient this large takes the treated arm as near to 0 or 1 as any real species is.
MOST_LOGITS = 10
INTERCEPT = Parameter("occupancy", "intercept")


class TreatmentTerm(NamedTuple):
    """The treatment's own term, its columns at the control, and each arm's step from there."""

    key: Parameter
    control: Array
    steps: Array

    @classmethod
    def of(cls, model: Model) -> Self:
        assert model.treatment
        term = next(filter(model.holds_treatment, model.occupancy.terms))
        row, column = pd.DataFrame(index=[0]), model.treatment.column
        codes = np.vstack([term.matrix(row, {column: each}) for each in model.treatment.settings])
        return cls(Parameter("occupancy", term.name), codes[0], codes[1:] - codes[0])

    def responding(self, truth: Draws, picked: Array | list[int], logits: ArrayLike) -> Draws:
        """With these responses to the arms, and an intercept that keeps the control as it was."""
        slopes, intercepts = (truth[each].astype(float) for each in (self.key, INTERCEPT))
        slopes[picked] = np.linalg.solve(self.steps, np.asarray(logits))
        intercepts[:, 0] -= (slopes - truth[self.key]) @ self.control
        return Draws({**truth.arrays, self.key: slopes, INTERCEPT: intercepts}, ())


def with_outliers(model: Model, species: TrueSpecies, rng: np.random.Generator) -> TrueSpecies:
    """A tenth of the species, picked at random, go against the community's mean in every arm."""
    term = TreatmentTerm.of(model)
    responses = species.truth[term.key] @ term.steps.T
    mean, sd = responses.mean(axis=0), responses.std(axis=0)
    reach = np.maximum(OUTLIER_LOGITS, OUTLIER_SDS * sd - np.abs(mean))
    picked = rng.permutation(len(responses))[: max(1, round(OUTLIER_SHARE * len(responses)))]
    return replace(species, truth=term.responding(species.truth, picked, -np.copysign(reach, mean)))


def with_effect(
    model: Model, data: Dataset, species: TrueSpecies, focal: int, effect: float
) -> TrueSpecies | None:
    """The focal species has exactly this effect. None if its occupancy leaves no room for it."""
    own, alone = species.truth.of_species(focal), replace(model, species=1)
    term = TreatmentTerm.of(model)

    def excess(response: float) -> float:
        return treatment_effects(alone, data, term.responding(own, [0], [response])).item() - effect

    if not excess(-MOST_LOGITS) < 0 < excess(MOST_LOGITS):
        return None
    response = brentq(excess, -MOST_LOGITS, MOST_LOGITS)
    return replace(species, truth=term.responding(species.truth, [focal], [response]), focal=focal)
