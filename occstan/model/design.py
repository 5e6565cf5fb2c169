"""What the samplers need to know of a survey's sites and visits: plain matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Process:
    """The design matrix of occupancy (a row for each site) or detection (for each visit).

    Attributes:
        columns: the name of each coefficient; the first is "intercept".
        terms: the formula term of each column. A factor's columns share a term and a `sigma`.
        holds_treatment: marks the columns that the hybrid model does not pool.
    """

    matrix: Array
    columns: tuple[str, ...]
    terms: tuple[str, ...]
    holds_treatment: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class Design:
    """Both processes. Coefficients always run in this order: occupancy, then detection.

    Attributes:
        visit_site: the occupancy row of each detection row, in rising order.
        arms: the occupancy matrix with no site treated and with all treated, given a treatment.
    """

    occupancy: Process
    detection: Process
    visit_site: NDArray[np.intp]
    arms: tuple[Array, Array] | None = None

    @cached_property
    def coefficients(self) -> list[tuple[str, str]]:
        """The process and name of each coefficient."""
        return [("occupancy", name) for name in self.occupancy.columns] + [
            ("detection", name) for name in self.detection.columns
        ]

    def split(self, coefficients: Array) -> tuple[Array, Array]:
        """Cut the last axis into occupancy (beta) and detection (alpha) coefficients."""
        cut = len(self.occupancy.columns)
        return coefficients[..., :cut], coefficients[..., cut:]
