"""What a posterior and a maximum-likelihood fit both offer: predictions, curves and Stan files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.inference.plain import STAN_FILES, write_stan_files
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.posterior import predictions
from occstan.posterior.bands import Estimates
from occstan.posterior.curves import Curves, SpeciesNames, curve_covariates, curves, summed_curve
from occstan.posterior.predictions import BAND, NewRows, NewTable, choose_species
from occstan.results.folder import writing
from occstan.spelling import option
from occstan.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = 12


class Predicts:
    survey: Survey
    model: Model

    @property
    def _estimates(self) -> Estimates:
        raise NotImplementedError

    @property
    def _joint_draws(self) -> Draws:
        if not isinstance(draws := self._estimates, Draws):
            raise InputError(
                "Richness adds up every species, and maximum likelihood gives rare ones no "
                f"estimate. Fit again without {option('method', 'mle')}."
            )
        return draws

    def predict(
        self,
        rows: NewRows,
        process: str = "occupancy",
        *,
        species: SpeciesNames = None,
        richness: bool = False,
        group: str | None = None,
    ) -> pd.DataFrame:
        """Occupancy or detection at new rows (a file or frame), with 95% intervals.

        A row that names no fitted level of a random effect is averaged over new levels.

        Args:
            richness: give the number of the listed species that each row is expected to hold.
            group: a column of the species table, for the richness of each of its groups too.
        """
        if richness and (species or process != "occupancy"):
            raise InputError(
                "Richness adds up the occupancy of all the species. Leave out "
                f"{option('species' if species else 'process')}, or use {option('group')}."
            )
        if group and not richness:
            raise InputError(f"{option('group')} goes with {option('richness', True)}.")
        places = NewTable.read(self.model, self.survey, rows, process)
        if richness:
            draws = self._joint_draws
            return predictions.predict_richness(self.model, draws, self.survey, places, group)
        return predictions.predict(self.model, self._estimates, self.survey, places, species)

    def richness_draws(self, rows: NewRows, *, species: SpeciesNames = None) -> Array:
        """New row x draw: the expected number of the species named, or of all that are listed."""
        places = NewTable.read(self.model, self.survey, rows, "occupancy")
        members = choose_species(list(self.survey.species.index), species)
        return predictions.richness_draws(self.model, self._joint_draws, places, members)

    def richness_curves(self) -> pd.DataFrame:
        """Expected richness along each numeric covariate of occupancy."""
        fit, along = (self.model, self._joint_draws, self.survey), self.model.occupancy
        parts = [summed_curve(*fit, "occupancy", name) for name in curve_covariates(along) or [""]]
        return pd.concat(parts, ignore_index=True).drop(columns="process")

    def plot_richness(self) -> "Figure":
        from occstan.report.figures.curves import plot_richness

        return plot_richness(self.richness_curves())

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
        """A panel for each species named, or for the community and those most often detected."""
        from occstan.report.figures.curves import plot_curves

        has_mean = species is None and self.model.is_one_community
        if species is None:
            order = np.argsort(-self.survey.detection_counts, kind="stable")
            species = list(self.survey.species.index[order[: PANELS - has_mean]])
        lines, rugs = self.curves(covariate, process, species=species)
        if not has_mean:
            return plot_curves(lines, rugs)
        along = lines["process"].iloc[0], lines["covariate"].iloc[0]
        mean = summed_curve(self.model, self._joint_draws, self.survey, *along)
        mean[BAND] /= self.model.species
        return plot_curves(lines, rugs, mean)

    def to_stan(self, folder: str | os.PathLike[str]) -> None:
        """Write this model and survey for plain CmdStanPy, as `model.stan` and `data.json`.

        The faster program that occstan ran is there too, as `fast.stan` and `fast.json`, but for
        the grouped model, which is one such run for each group.
        """
        with writing(Path(folder).expanduser(), STAN_FILES, {"kind": "stan"}) as new:
            write_stan_files(new, self.model, Dataset.of(self.model, self.survey))
