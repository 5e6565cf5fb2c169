"""Detections drawn from the model, for studies and for predictive checks."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from occstan.model.design import Array, Design


def simulate_detections(
    design: Design, coefficients: Array, rng: np.random.Generator
) -> NDArray[np.int8]:
    """Species by visits, from coefficients that are species by coefficient."""
    beta, alpha = design.split(coefficients)
    occupancy = expit(beta @ design.occupancy.matrix.T)
    detection = expit(alpha @ design.detection.matrix.T)
    present = rng.random(occupancy.shape) < occupancy
    noticed = rng.random(detection.shape) < detection
    return (present[..., design.visit_site] & noticed).astype(np.int8)
