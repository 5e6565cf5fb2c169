"""Response curves: predictions along one covariate, with the data and a naive fit beside them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan.errors import InputError
from occstan.model.expressions import find_column
from occstan.model.formulas import Formulas
from occstan.model.regression import logistic_regression
from occstan.model.variables import Number
from occstan.posterior import predictions
from occstan.posterior.predictions import Coefficients
from occstan.survey.survey import MISSING, Survey

POINTS = 101
Species = str | Sequence[str] | None


class Curves(NamedTuple):
    """Two tidy frames.

    Attributes:
        lines: process, covariate, arm, value, species, estimate, lower, upper, naive.
            `arm` is empty unless the formula holds the treatment.
        rugs: species, value, detected; a row for each site, or for detection each visit.
    """

    lines: pd.DataFrame
    rugs: pd.DataFrame


def curve_covariates(formulas: Formulas, process: str) -> list[str]:
    """The covariates that have a curve: the numeric ones."""
    formula = formulas.of(process)
    with_levels = [one.name for one in formula.variables if not isinstance(one, Number)]
    return [name for name in formula.covariates if name not in with_levels]


def curves(
    formulas: Formulas,
    coefficients: Coefficients,
    survey: Survey,
    process: str = "occupancy",
    covariate: str | None = None,
    only: Species = None,
) -> Curves:
    """Along one covariate's range, with other numbers at their means and factors averaged."""
    numeric = curve_covariates(formulas, process)
    if not numeric:
        raise InputError(f"The {process} formula has no numeric covariate to draw a curve along.")
    covariate = find_column(covariate or numeric[0], numeric, f"numeric {process} covariate")
    chosen = predictions.choose_species(list(survey.species.index), only)
    survey_rows, formula = formulas.rows(survey, process), formulas.of(process)
    values = survey_rows[covariate].to_numpy(float)
    grid = _grid(formulas, process, survey_rows, covariate)
    arms = formulas.treatment
    arm = grid[arms.column] if arms and arms.column in grid else ""
    places = {"process": process, "covariate": covariate, "arm": arm, "value": grid[covariate]}
    names = list(survey.species.index[chosen])
    bands = predictions.probabilities(formulas, coefficients, chosen, grid, process)
    lines = predictions.beside(pd.DataFrame(places), names, bands)

    matrix, grid_matrix = formula.matrix(survey_rows), formula.matrix(grid)
    naive, rugs = [], []
    for name, detections in zip(names, survey.detections[chosen], strict=True):
        at_site = np.full(len(survey.sites), MISSING, dtype=np.int8)
        np.maximum.at(at_site, survey.visit_site, detections)
        detected = at_site if process == "occupancy" else detections
        looked = detected != MISSING
        naive.append(expit(grid_matrix @ logistic_regression(matrix[looked], detected[looked])))
        if process == "detection":  # Only where it is known to be present can it be missed.
            looked &= at_site[survey.visit_site] == 1
        rug = {"species": name, "value": values[looked], "detected": detected[looked] == 1}
        rugs.append(pd.DataFrame(rug))
    return Curves(lines.assign(naive=np.concatenate(naive)), pd.concat(rugs, ignore_index=True))


def _grid(formulas: Formulas, process: str, rows: pd.DataFrame, covariate: str) -> pd.DataFrame:
    """The covariate's range, in each arm. `Term.matrix` holds what is left out at its mean."""
    formula = formulas.of(process)
    values = rows[covariate].astype(float)
    grid = pd.DataFrame({covariate: np.linspace(values.min(), values.max(), POINTS)})
    for variable in formula.variables:
        if isinstance(variable, Number) and covariate in variable.columns:
            # The other half of a ratio or sum has no variable of its own to leave out.
            others = [name for name in variable.columns if name != covariate]
            grid = grid.assign(**{name: rows[name].mean() for name in others})
            grid = grid[~np.isnan(variable.values(grid))]  # As 1 / x on its way through 0.
    arms = formulas.treatment
    if arms and arms in formula.variables:
        grid = pd.concat([grid.assign(**{arms.column: arm}) for arm in arms.levels])
    return grid.reset_index(drop=True)
