"""Response curves: predictions along one covariate, with the data and a naive fit beside them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan.errors import InputError
from occstan.model.covariates import table_for
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.model.regression import logistic_regression
from occstan.model.submodel import Rows, Submodel
from occstan.model.treatment import Arms
from occstan.model.variables import Baseline, Number
from occstan.posterior.bands import Chances, Estimates, species_bands
from occstan.posterior.predictions import beside, choose_species
from occstan.survey.expressions import find_column
from occstan.survey.survey import MISSING, Survey

POINTS = 101
SpeciesNames = str | Sequence[str] | None


class Curves(NamedTuple):
    """Two tidy frames.

    Attributes:
        lines: process, covariate, arm, value, species, estimate, lower, upper, naive.
            `arm` is empty unless the formula holds the treatment.
        rugs: species, value, detected; a row for each unit, or for detection each visit.
    """

    lines: pd.DataFrame
    rugs: pd.DataFrame


def curve_covariates(submodel: Submodel) -> list[str]:
    """The covariates that have a curve: the numeric ones."""
    with_levels = [each for each in submodel.variables if not isinstance(each, Number | Baseline)]
    return [name for name in submodel.covariates if all(name not in v.columns for v in with_levels)]


def curves(
    model: Model,
    estimates: Estimates,
    survey: Survey,
    process: str = "occupancy",
    covariate: str | None = None,
    only: SpeciesNames = None,
) -> Curves:
    """Along one covariate's range, with other numbers at their means and all levels averaged."""
    submodel, chosen = model.submodel(process), choose_species(list(survey.species.index), only)
    places, rows = _along(submodel, survey, covariate)
    names = list(survey.species.index[chosen])
    bands = species_bands(model, submodel, estimates, chosen, len(rows))(rows)
    lines = beside(places, bands, species=names)

    surveyed = table_for(survey, submodel.process, submodel.columns)
    values = surveyed[places["covariate"].iloc[0]].to_numpy(float)
    matrix = submodel.encode(surveyed).matrix
    naive, rugs = [], []
    for name, detections in zip(names, survey.detections[chosen], strict=True):
        at_unit = np.maximum.reduceat(detections, survey.unit_starts)
        detected = at_unit if process == "occupancy" else detections
        looked = detected != MISSING
        naive.append(expit(rows.matrix @ logistic_regression(matrix[looked], detected[looked])))
        if process == "detection":  # Only where it is known to be present can it be missed.
            looked &= at_unit[survey.visit_unit] == 1
        rug = {"species": name, "value": values[looked], "detected": detected[looked] == 1}
        rugs.append(pd.DataFrame(rug))
    return Curves(lines.assign(naive=np.concatenate(naive)), pd.concat(rugs, ignore_index=True))


def summed_curve(
    model: Model, draws: Draws, survey: Survey, process: str, covariate: str | None
) -> pd.DataFrame:
    """The sum of all the species' curves, which for occupancy is richness."""
    submodel = model.submodel(process)
    places, rows = _along(submodel, survey, covariate)
    chances = Chances(model, submodel, draws, len(rows) * model.species)
    return beside(places, chances.bands([range(model.species)], rows))


def _along(submodel: Submodel, survey: Survey, covariate: str | None) -> tuple[pd.DataFrame, Rows]:
    """The points of a curve in each arm: their labels, and their rows."""
    process = submodel.process
    if not (numeric := curve_covariates(submodel)):
        raise InputError(f"The {process} formula has no numeric covariate to draw a curve along.")
    covariate = find_column(covariate or numeric[0], numeric, f"numeric {process} covariate")
    grid = _grid(submodel, table_for(survey, process, submodel.columns), covariate)
    arms = [each for each in submodel.variables if isinstance(each, Arms)]
    settings = {arm: {each.name: arm} for each in arms for arm in each.levels} or {"": {}}
    parts = [submodel.encode(grid, setting) for setting in settings.values()]
    rows = Rows(
        np.vstack([each.matrix for each in parts]), np.vstack([each.levels for each in parts])
    )
    places = pd.DataFrame({"process": process, "covariate": covariate, "arm": list(settings)})
    return places.merge(grid[covariate].rename("value"), how="cross"), rows


def _grid(submodel: Submodel, rows: pd.DataFrame, covariate: str) -> pd.DataFrame:
    """The covariate's range. `Term.matrix` holds what is left out at its mean."""
    values = rows[covariate].astype(float)
    grid = pd.DataFrame({covariate: np.linspace(values.min(), values.max(), POINTS)})
    for variable in submodel.variables:
        if isinstance(variable, Number) and covariate in variable.columns:
            # The other half of a ratio or sum has no variable of its own to leave out.
            others = [name for name in variable.columns if name != covariate]
            grid = grid.assign(**{name: rows[name].mean() for name in others})
            grid = grid[~np.isnan(variable.values(grid))]  # As 1 / x on its way through 0.
    return grid
