"""The normal approximation around a maximum-likelihood estimate, and where it fails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occstan.model.design import Array

Z_95 = 1.959963984540054
# The likelihood is flat along a direction with less information than this: a standard error of
# over 30 logits for each SD of a covariate. That is how it looks wherever a probability runs off
# to 0 or 1, and the optimiser then stops at an arbitrary place.
LEAST_INFORMATION = 1e-3


@dataclass(frozen=True, eq=False)
class Normal:
    """One species' coefficients.

    Attributes:
        axes: coefficients by principal directions, each one standard error long.
        flat: marks the directions along which the data do not bound the coefficients.
    """

    estimate: Array
    axes: Array
    flat: np.ndarray

    @classmethod
    def around(cls, estimate: Array, information: Array) -> Self:
        amounts, directions = np.linalg.eigh(information)
        axes = directions / np.sqrt(np.maximum(amounts, 1e-8))
        return cls(estimate, axes, amounts < LEAST_INFORMATION)

    def linear(self, weights: Array, columns: slice = slice(None)) -> tuple[Array, Array]:
        """The estimate and standard error of each row's weighted sum; NaN on the boundary."""
        variances = (weights @ self.axes[columns]) ** 2
        unbounded = variances[:, self.flat].sum(axis=1) > 1
        estimate, se = weights @ self.estimate[columns], np.sqrt(variances.sum(axis=1))
        return np.where(unbounded, np.nan, estimate), np.where(unbounded, np.nan, se)
