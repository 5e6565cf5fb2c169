"""Ordinary logistic regression, which takes every zero at face value."""

import numpy as np
from scipy.special import expit

from occstan.model.arrays import Array


def logistic_regression(matrix: Array, detected: np.ndarray) -> Array:
    """Coefficients by Newton's method; NaN where there are none, as under separation."""
    coefficients = np.zeros(matrix.shape[1])
    for _ in range(25):
        chance = expit(matrix @ coefficients)
        information = (matrix.T * (chance * (1 - chance))) @ matrix
        try:
            step = np.linalg.solve(information, matrix.T @ (detected - chance))
        except np.linalg.LinAlgError:
            break
        coefficients += step
        if np.abs(step).max() < 1e-8:
            return coefficients
    return np.full_like(coefficients, np.nan)
