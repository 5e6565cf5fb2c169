"""What a posterior and a maximum-likelihood fit both offer: predictions, curves and Stan files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from occstan.inference.plain import STAN_FILES, write_stan_files
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.posterior import predictions
from occstan.posterior.curves import Curves, SpeciesNames, curve_covariates, curves
from occstan.posterior.predictions import Estimates, NewRows
from occstan.results.folder import writing
from occstan.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTTED_SPECIES = 12


class Predicts:
    survey: Survey
    model: Model

    @property
    def _estimates(self) -> Estimates:
        raise NotImplementedError

    def predict(
        self, rows: NewRows, process: str = "occupancy", *, species: SpeciesNames = None
    ) -> pd.DataFrame:
        """Occupancy or detection at new rows (a file or frame), with 95% intervals.

        A row that names no fitted level of a random effect is averaged over new levels.
        """
        names = list(self.survey.species.index)
        return predictions.predict(self.model, self._estimates, names, rows, process, species)

    def curves(
        self,
        covariate: str | None = None,
        process: str | None = None,
        *,
        species: SpeciesNames = None,
    ) -> Curves:
        """The frames behind `plot_curves`."""
        if process is None:
            along = curve_covariates(self.model.occupancy)
            only_detection = set(curve_covariates(self.model.detection)) - set(along)
            to_detection = covariate in only_detection or (only_detection and not along)
            process = "detection" if to_detection else "occupancy"
        return curves(self.model, self._estimates, self.survey, process, covariate, species)

    def plot_curves(
        self,
        covariate: str | None = None,
        process: str | None = None,
        *,
        species: SpeciesNames = None,
    ) -> "Figure":
        """A panel for each species named, or for the twelve most often detected."""
        from occstan.report.figures.curves import plot_curves

        if species is None:
            order = np.argsort(-self.survey.detection_counts, kind="stable")
            species = list(self.survey.species.index[order[:PLOTTED_SPECIES]])
        return plot_curves(*self.curves(covariate, process, species=species))

    def to_stan(self, folder: str | os.PathLike[str]) -> None:
        """Write this model and survey for plain CmdStanPy, as `model.stan` and `data.json`.

        The faster program that occstan ran is there too, as `fast.stan` and `fast.json`, but for
        the grouped model, which is one such run for each group.
        """
        with writing(Path(folder).expanduser(), STAN_FILES, {"kind": "stan"}) as new:
            write_stan_files(new, self.model, Dataset.of(self.model, self.survey))
