"""Single-species models fitted by maximum likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan import __version__
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.posterior import wald
from occstan.posterior.goodness import failures, goodness_of_fit
from occstan.posterior.ranking import aicc
from occstan.posterior.structure import not_pooled, term_table
from occstan.posterior.tables import species_table
from occstan.posterior.wald import Wald
from occstan.report import community, estimates, findings
from occstan.results import storage
from occstan.results.predicts import Predicts
from occstan.results.result import Result
from occstan.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ARRAYS = ("estimate", "information", "log_likelihood")


@dataclass(frozen=True, eq=False, repr=False)
class MleFit(Predicts, Result):
    """Each species' own maximum-likelihood fit, with Wald intervals.

    The tables and predictions leave blank whatever lies on the boundary.

    Attributes:
        estimate: species x coefficient, where the optimiser stopped, even on the boundary.
        information: the observed information, species x coefficient x coefficient.
        log_likelihood: of each species.
    """

    survey: Survey
    model: Model
    estimate: Array
    information: Array
    log_likelihood: Array

    kind = "mle"
    table_names = ("effects", "coefficients", "likelihood", "balance", "checks")

    @cached_property
    def _estimates(self) -> list[Wald]:
        # With no detection any small occupancy or detection fits: there is no information.
        counts = self.survey.detection_counts
        return [
            Wald.around(estimate, information * (count > 0))
            for estimate, information, count in zip(
                self.estimate, self.information, counts, strict=True
            )
        ]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """A row for each species and term, with the species' log-likelihood and AIC."""
        table = wald.coefficient_table(self.model, self.survey, self._estimates)
        each = len(table) // self.model.species
        return table.assign(
            log_likelihood=self.log_likelihood.repeat(each), aic=self._aic.repeat(each)
        )

    @cached_property
    def effects(self) -> pd.DataFrame | None:
        """Each species' treatment effect, with its standard error by the delta method."""
        if not self.model.treatment:
            return None
        return wald.effect_table(self.model, self.survey, self._estimates)

    @cached_property
    def likelihood(self) -> pd.DataFrame:
        """A row for each species: log-likelihood, AIC, and a note if estimates are missing."""
        boundary = self.coefficients["boundary"].to_numpy().reshape(len(self.estimate), -1)
        causes = [self.survey.detection_counts == 0, boundary.any(axis=1)]
        note = np.select(causes, list(estimates.MISSING_ESTIMATES), "")
        table = species_table(self.survey)
        return table.assign(log_likelihood=self.log_likelihood, aic=self._aic, note=note)

    @cached_property
    def checks(self) -> pd.DataFrame:
        """MacKenzie and Bailey's test of fit, for each species that has all its estimates."""
        data, tested = Dataset.of(self.model, self.survey), self.likelihood["note"] == ""
        table = goodness_of_fit(self.model, data, self.estimate, tested.to_numpy())
        return species_table(self.survey).join(table)

    @property
    def warnings(self) -> list[str]:
        """Plain sentences on the species that lack estimates, or do not fit."""
        return estimates.on_missing(self.likelihood) + estimates.on_misfit(failures(self.checks))

    @property
    def findings(self) -> list[str]:
        if self.effects is not None:
            sentences = estimates.on_effects(self._contrasts, self.effects, self.balance)
        else:
            slopes = self.coefficients.query("process == 'occupancy'").merge(
                species_table(self.survey)
            )
            sentences = estimates.on_slopes(term_table(self.model.occupancy), slopes)
        sentences += community.on_not_pooled("Maximum likelihood", *not_pooled(self.model))
        return [*sentences, estimates.on_likelihood(self.likelihood)]

    def plot(self) -> "Figure":
        from occstan.report.figures.intervals import plot_intervals

        if self.effects is not None:
            return plot_intervals(
                self.effects.assign(median=self.effects["estimate"]), findings.EFFECT_AXIS
            )
        rows = self.coefficients.query("process == 'occupancy' and term == 'intercept'")
        bands = expit(rows[["estimate", "lower", "upper"]].to_numpy())
        table = species_table(self.survey).assign(model="ssom")
        table[["median", "lower", "upper"]] = bands
        return plot_intervals(
            table, "Occupancy at average covariates, with 95% interval", zero=False
        )

    def _overview(self) -> tuple[str, pd.DataFrame]:
        if self.effects is not None:
            columns = ["species", "detections", "estimate", "se", "lower", "upper", "contrast"]
            return "Effect on occupancy, with 95% intervals", self.effects[columns]
        columns = ["species", "process", "term", "estimate", "se", "lower", "upper"]
        return "Coefficients on the logit scale, with 95% intervals", self.coefficients[columns]

    def _contents(self) -> storage.Contents:
        record = {"model": self.model.record(), "versions": {"occstan": __version__}}
        return record, {name: getattr(self, name) for name in ARRAYS}

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        return cls(survey, Model.from_record(record["model"]), *(arrays[n] for n in ARRAYS))

    @property
    def _aic(self) -> Array:
        return 2 * self.estimate.shape[1] - 2 * self.log_likelihood

    @property
    def _aicc(self) -> Array:
        units = self.survey.surveyed_at_unit.sum(axis=1)
        return aicc(self.log_likelihood, self.estimate.shape[1], units)


def fit_mle(survey: Survey, model: Model, cores: int = 1) -> MleFit:
    from occstan.inference.mle import maximise  # Opening a saved fit needs no Stan.

    return MleFit(survey, model, *maximise(model, Dataset.of(model, survey), cores))
