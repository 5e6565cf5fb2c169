"""Drawing from the model, for studies, planning and predictive checks."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from occstan.model.dataset import Dataset
from occstan.model.draws import Draws, Parameter
from occstan.model.model import Model
from occstan.survey.survey import MISSING


def simulate_detections(
    model: Model, data: Dataset, truth: Draws, rng: np.random.Generator
) -> NDArray[np.int8]:
    """Species by visits, from one draw. What was not looked for in `data` stays missing."""
    psi = expit(model.occupancy.linear_predictor(truth, data.occupancy).T)
    p = expit(model.detection.linear_predictor(truth, data.detection).T)
    z = rng.random(psi.shape) < psi
    y = z[:, data.visit_unit] & (rng.random(p.shape) < p)
    return np.where(data.detections == MISSING, np.int8(MISSING), y)


def with_fresh_levels(model: Model, truth: Draws, rng: np.random.Generator) -> Draws:
    """One draw, with new random effects at each of the model's levels, from the draw's sds."""
    arrays = dict(truth.arrays)
    for process, term in model.random:
        own, shared = model.random_sds(truth, process, term)
        intercepts = own[:, None] * rng.standard_normal((model.species, term.width))
        for members in model.communities.values():
            intercepts[members] += shared[members, None] * rng.standard_normal(term.width)
        arrays[Parameter(process, term.name)] = intercepts
    return Draws(arrays, truth.leading)
