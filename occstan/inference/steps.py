"""Maxima of the likelihood that an optimiser cannot climb to: steps in occupancy.

With few sites, it can be likeliest that a species is at every site on one side of a line, however
often it was missed there, and at none on the other. The coefficients are then infinite.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from occstan.model.arrays import Array, softplus
from occstan.model.dataset import Dataset
from occstan.model.regression import logistic_regression
from occstan.model.submodel import Submodel
from occstan.model.variables import Factor
from occstan.survey.survey import MISSING

# A logit at which occupancy is 0 or 1 for all purposes.
CERTAIN = 40
# A smaller gain in log-likelihood is the optimiser's own rounding.
LEAST_GAIN = 1e-4


def best_of_steps(
    occupancy: Submodel, data: Dataset, estimate: Array, log_likelihood: float
) -> tuple[Array, float]:
    """One species' estimate and log-likelihood, or those of a step that is likelier."""
    (detections,), units = data.detections, data.occupancy.matrix
    found = data.visit_unit[detections == 1]
    if not len(found):
        return estimate, log_likelihood
    tried = set()
    for beta in _steps(occupancy, units, found, estimate[: occupancy.width]):
        visits = (units @ beta > 0)[data.visit_unit] & (detections != MISSING)
        if visits.tobytes() in tried:
            continue
        tried.add(visits.tobytes())
        # Where presence is certain, only detection is left to fit.
        matrix, seen = data.detection.matrix[visits], detections[visits]
        alpha = logistic_regression(matrix, seen)
        logits = matrix @ alpha
        reached = float(seen @ logits - softplus(logits).sum())
        if reached > log_likelihood + LEAST_GAIN:
            estimate, log_likelihood = np.concatenate([beta, alpha]), reached
    return estimate, log_likelihood


def _steps(
    occupancy: Submodel, units: Array, found: NDArray[np.intp], fitted: Array
) -> Iterator[Array]:
    """Along each number and the fitted logit, either way: a step just past the last detection."""
    axes = np.eye(len(fitted))
    is_number = [
        not any(isinstance(each, Factor) for each in term.variables)
        for term in occupancy.terms
        for _ in range(term.width)
    ]
    for direction in (fitted, *axes[is_number]):
        for way in (direction, -direction):
            position = units @ way
            edge = position[found].min()
            beyond = position[position < edge - 1e-9 * np.abs(position).max()]
            if len(beyond):
                middle = (edge + beyond.max()) / 2
                yield CERTAIN * (way - middle * axes[0]) / (edge - middle)
            else:
                yield CERTAIN * axes[0]
