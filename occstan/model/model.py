"""One of the three models, applied to a survey's detections."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from occstan.model.design import Array, Design
from occstan.model.priors import Priors

ModelName = Literal["ssom", "msom", "hybrid", "grouped"]
MODELS: tuple[ModelName, ...] = ("ssom", "msom", "hybrid")
# Fewer species than this say almost nothing of their own spread, so they are fitted one by one.
SMALLEST_GROUP = 3


@dataclass(frozen=True, eq=False)
class Model:
    """All that an engine needs.

    Attributes:
        detections: species by visits, as in a survey.
        groups: each species' group, from 0. The grouped model is an MSOM within each group.
    """

    name: ModelName
    design: Design
    detections: NDArray[np.int8]
    priors: Priors
    groups: NDArray[np.intp] | None = None

    @cached_property
    def pooled(self) -> NDArray[np.bool_]:
        """Marks the coefficients that species draw from a community distribution."""
        treatment = np.array(
            self.design.occupancy.holds_treatment + self.design.detection.holds_treatment
        )
        if self.name == "hybrid":
            return ~treatment
        return np.full(len(treatment), self.name != "ssom")

    @cached_property
    def sigma_index(self) -> NDArray[np.intp]:
        """Which `sigma`, from 0, each pooled coefficient has. A term's columns share one."""
        terms = [("occupancy", term) for term in self.design.occupancy.terms]
        terms += [("detection", term) for term in self.design.detection.terms]
        terms = [term for term, pooled in zip(terms, self.pooled, strict=True) if pooled]
        distinct = list(dict.fromkeys(terms))
        return np.array([distinct.index(term) for term in terms], dtype=np.intp)

    @cached_property
    def sigma_shares(self) -> Array:
        """The same as a matrix of ones and zeros: sigma x pooled coefficient."""
        return np.eye(self.sigma_index.max(initial=-1) + 1)[:, self.sigma_index]
