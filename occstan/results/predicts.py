"""Predictions and response curves, for a posterior and a maximum-likelihood fit alike."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from occstan.model.formulas import Formulas
from occstan.posterior import predictions
from occstan.posterior.curves import Curves, Species, curve_covariates, curves
from occstan.posterior.predictions import Coefficients, Rows
from occstan.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTTED_SPECIES = 12


class Predicts:
    """The predictions and curves that posterior and maximum-likelihood fits have in common."""

    survey: Survey
    formulas: Formulas

    @property
    def _coefficient_distribution(self) -> Coefficients:
        raise NotImplementedError

    def predict(
        self, rows: Rows, process: str = "occupancy", *, species: Species = None
    ) -> pd.DataFrame:
        """Occupancy or detection at new rows (a file or frame), with 95% intervals."""
        names = list(self.survey.species.index)
        coefficients = self._coefficient_distribution
        return predictions.predict(self.formulas, coefficients, names, rows, process, species)

    def curves(
        self, covariate: str | None = None, process: str | None = None, *, species: Species = None
    ) -> Curves:
        """The frames behind `plot_curves`."""
        if process is None:
            along = curve_covariates(self.formulas, "occupancy")
            only_detection = set(curve_covariates(self.formulas, "detection")) - set(along)
            to_detection = covariate in only_detection or (only_detection and not along)
            process = "detection" if to_detection else "occupancy"
        coefficients = self._coefficient_distribution
        return curves(self.formulas, coefficients, self.survey, process, covariate, species)

    def plot_curves(
        self, covariate: str | None = None, process: str | None = None, *, species: Species = None
    ) -> "Figure":
        """A panel for each species named, or for the twelve most often detected."""
        from occstan.report.figures.curves import plot_curves

        if species is None:
            order = np.argsort(-self.survey.detection_counts, kind="stable")
            species = list(self.survey.species.index[order[:PLOTTED_SPECIES]])
        return plot_curves(*self.curves(covariate, process, species=species))
