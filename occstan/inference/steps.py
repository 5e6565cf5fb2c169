"""Maxima of the likelihood that an optimiser cannot climb to: steps in occupancy.

With few sites, it can be likeliest that a species is at every site on one side of a line, however
often it was missed there, and at none on the other. The coefficients are then infinite.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from occstan.model.design import Array, Design
from occstan.model.likelihood import softplus
from occstan.model.regression import logistic_regression
from occstan.survey.survey import MISSING

# A logit at which occupancy is 0 or 1 for all purposes.
CERTAIN = 40
# A smaller gain in log-likelihood is the optimiser's own rounding.
LEAST_GAIN = 1e-4


def best_of_steps(
    design: Design, detections: NDArray[np.int8], estimate: Array, log_likelihood: float
) -> tuple[Array, float]:
    """One species' estimate and log-likelihood, or those of a step that is likelier."""
    found = design.visit_site[detections == 1]
    if not len(found):
        return estimate, log_likelihood
    tried = set()
    for beta in _steps(design, found, design.split(estimate)[0]):
        visits = (design.occupancy.matrix @ beta > 0)[design.visit_site] & (detections != MISSING)
        if visits.tobytes() in tried:
            continue
        tried.add(visits.tobytes())
        # Where presence is certain, only detection is left to fit.
        matrix, seen = design.detection.matrix[visits], detections[visits]
        alpha = logistic_regression(matrix, seen)
        logits = matrix @ alpha
        reached = float(seen @ logits - softplus(logits).sum())
        if reached > log_likelihood + LEAST_GAIN:
            estimate, log_likelihood = np.concatenate([beta, alpha]), reached
    return estimate, log_likelihood


def _steps(design: Design, found: NDArray[np.intp], fitted: Array) -> Iterator[Array]:
    """Along each number and the fitted logit, either way: a step just past the last detection."""
    process = design.occupancy
    axes = np.eye(len(fitted))
    is_number = np.equal(process.columns, process.terms)
    for direction in (fitted, *axes[is_number]):
        for way in (direction, -direction):
            position = process.matrix @ way
            edge = position[found].min()
            beyond = position[position < edge - 1e-9 * np.abs(position).max()]
            if len(beyond):
                middle = (edge + beyond.max()) / 2
                yield CERTAIN * (way - middle * axes[0]) / (edge - middle)
            else:
                yield CERTAIN * axes[0]
