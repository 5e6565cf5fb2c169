"""Choosing how many draws a costly summary can afford."""

import numpy as np

from occstan.model.design import Array


def thin(coefficients: Array, wanted: int, at_least: int) -> Array:
    """Evenly spaced draws of all chains together: draw x species x coefficient."""
    draws = coefficients.reshape(-1, *coefficients.shape[2:])
    count = max(wanted, at_least)
    if count >= len(draws):
        return draws
    return draws[np.linspace(0, len(draws) - 1, count).astype(int)]
