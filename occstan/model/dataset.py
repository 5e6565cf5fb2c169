"""A survey as one model sees it: plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.model.arrays import Array, Index
from occstan.model.covariates import unit_table, visit_table
from occstan.model.model import Model
from occstan.model.submodel import Rows
from occstan.survey.survey import Survey


class ContrastRows(NamedTuple):
    """The distinct units under a contrast's two settings, and the weight of each in its effect."""

    control: Rows
    treated: Rows
    weights: Array


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of both submodels, and what was detected.

    Attributes:
        occupancy: a row for each unit.
        detection: a row for each visit.
        visit_unit: the unit of each visit, in rising order.
        detections: species by visits, as in a survey.
        contrasts: the rows of each contrast of the model's treatment.
    """

    occupancy: Rows
    detection: Rows
    visit_unit: Index
    detections: NDArray[np.int8]
    contrasts: tuple[ContrastRows, ...] = ()

    @classmethod
    def of(cls, model: Model, survey: Survey) -> Self:
        units = unit_table(survey, model.occupancy.columns)
        visits = visit_table(survey, model.detection.columns)
        return cls.of_tables(model, units, visits, survey.visit_unit, survey.detections)

    @classmethod
    def of_tables(
        cls,
        model: Model,
        units: pd.DataFrame,
        visits: pd.DataFrame,
        visit_unit: Index,
        detections: NDArray[np.int8] | None = None,
    ) -> Self:
        """With no detections, it is a survey that is yet to be simulated."""
        if detections is None:
            detections = np.zeros((model.species, len(visits)), dtype=np.int8)
        rows = model.occupancy.encode(units), model.detection.encode(visits)
        return cls(*rows, visit_unit, detections, _contrast_rows(model, units))


def _contrast_rows(model: Model, units: pd.DataFrame) -> tuple[ContrastRows, ...]:
    if not (treatment := model.treatment):
        return ()
    under = {
        setting: model.occupancy.encode(units, {treatment.column: setting})
        for setting in treatment.settings
    }
    found = []
    for contrast in treatment.contrasts:
        weights = contrast.weights(units)
        used = np.flatnonzero(weights)
        control, treated = under[contrast.control][used], under[contrast.treated][used]
        pairs = np.hstack([control.values, treated.matrix])
        _, first, kind = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        found.append(ContrastRows(control[first], treated[first], np.bincount(kind, weights[used])))
    return tuple(found)
