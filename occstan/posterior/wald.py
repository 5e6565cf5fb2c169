"""The normal approximation around a maximum-likelihood estimate, and where it fails."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import expit

from occstan.model.arrays import Array
from occstan.model.dataset import ContrastRows, Dataset
from occstan.model.effects import treatment_effects
from occstan.model.model import Model
from occstan.model.vectors import as_draws, process_columns
from occstan.posterior.tables import effect_labels, to_the_end
from occstan.survey.survey import Survey

Z_95 = 1.959963984540054
# The likelihood is flat along a direction with less information than this: a standard error of
# over 30 logits for each SD of a covariate. That is how it looks wherever a probability runs off
# to 0 or 1, and the optimiser then stops at an arbitrary place.
LEAST_INFORMATION = 1e-3


@dataclass(frozen=True, eq=False)
class Wald:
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


def coefficient_table(model: Model, survey: Survey, walds: list[Wald]) -> pd.DataFrame:
    labels = [
        {"process": process, "term": label, "scale": model.submodel(process).scale(term)}
        for process, term in model.terms
        for label in term.labels
    ]
    weights = block_diag(*(term.weights for _, term in model.terms))
    species = pd.DataFrame({"model": "ssom", "species": survey.species.index})
    estimate, se = np.hstack([wald.linear(weights) for wald in walds])
    return _with_intervals(species.merge(pd.DataFrame(labels), how="cross"), estimate, se)


def effect_table(model: Model, survey: Survey, walds: list[Wald]) -> pd.DataFrame:
    data, columns = Dataset.of(model, survey), process_columns(model, "occupancy")
    maximum = as_draws(model, {"coefficients": np.array([wald.estimate for wald in walds])}, ())
    se = np.array([_effect_se(rows, wald, columns) for rows in data.contrasts for wald in walds])
    estimate = np.where(np.isnan(se), np.nan, treatment_effects(model, data, maximum).ravel())
    table = _with_intervals(effect_labels(model, survey), estimate, se)
    table.insert(0, "model", "ssom")
    # Wald's interval holds better on a scale without bounds: 1, or 2 for a difference of effects.
    bound = np.repeat([np.abs(rows.weights).sum().round() for rows in data.contrasts], len(walds))
    centre, margin = np.arctanh(estimate / bound), Z_95 * se * bound / (bound**2 - estimate**2)
    ends = {"lower": bound * np.tanh(centre - margin), "upper": bound * np.tanh(centre + margin)}
    return to_the_end(table.assign(**ends), "contrast")


def _with_intervals(rows: pd.DataFrame, estimate: Array, se: Array) -> pd.DataFrame:
    lower, upper = estimate - Z_95 * se, estimate + Z_95 * se
    return rows.assign(estimate=estimate, se=se, lower=lower, upper=upper, boundary=np.isnan(se))


def _effect_se(rows: ContrastRows, wald: Wald, columns: slice) -> float:
    """By the delta method; NaN if the data do not bound the difference of the two logits."""
    control, treated = rows.control.matrix, rows.treated.matrix
    if np.isnan(wald.linear(treated - control, columns)[1]).any():
        return np.nan
    gradient = np.zeros(control.shape[1])
    for sign, arm in ((-1, control), (1, treated)):
        occupancy = expit(arm @ wald.estimate[columns])
        gradient += sign * (rows.weights * occupancy * (1 - occupancy)) @ arm
    return wald.linear(gradient[None], columns)[1][0]
