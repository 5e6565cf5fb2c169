"""Single-species models fitted by maximum likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan import __version__
from occstan.inference.information import score_and_information
from occstan.inference.statistics import sufficient_statistics
from occstan.inference.steps import best_of_steps
from occstan.model.design import Array, Design
from occstan.model.effects import treatment_effects
from occstan.model.formulas import Formulas
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.posterior.wald import Z_95, Normal
from occstan.report import findings
from occstan.results.predicts import Predicts
from occstan.results.result import Result
from occstan.survey.survey import Survey
from occstan.words import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ARRAYS = ("estimate", "information", "log_likelihood")
NEVER_DETECTED = "never detected"
ON_BOUNDARY = "on the boundary"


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
    formulas: Formulas
    estimate: Array
    information: Array
    log_likelihood: Array

    kind = "mle"
    table_names = ("effects", "coefficients", "likelihood")

    @cached_property
    def _coefficient_distribution(self) -> list[Normal]:
        # With no detection any small occupancy or detection fits: there is no information.
        counts = self.survey.detection_counts
        return [
            Normal.around(estimate, information * (count > 0))
            for estimate, information, count in zip(
                self.estimate, self.information, counts, strict=True
            )
        ]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """A row for each species and term, with the species' log-likelihood and AIC."""
        labels, species = self.formulas.labels, self.survey.species.index
        weights = self.formulas.report(np.eye(self.estimate.shape[1])).T
        estimate, se = np.hstack([one.linear(weights) for one in self._coefficient_distribution])
        rows = pd.DataFrame({"model": "ssom", "species": species}).merge(labels, how="cross")
        return rows.assign(
            **_wald(estimate, se),
            log_likelihood=self.log_likelihood.repeat(len(labels)),
            aic=self._aic.repeat(len(labels)),
        )

    @cached_property
    def effects(self) -> pd.DataFrame | None:
        """Each species' treatment effect, with its standard error by the delta method."""
        if self.formulas.treatment is None:
            return None
        design = self.formulas.design(self.survey)
        se = np.array([_effect_se(design, one) for one in self._coefficient_distribution])
        estimate = np.where(np.isnan(se), np.nan, treatment_effects(design, self.estimate))
        effects = self._species.assign(**_wald(estimate, se))
        effects.insert(0, "model", "ssom")
        # Wald's interval holds better on a scale without the bounds of -1 and 1.
        centre, margin = np.arctanh(estimate), Z_95 * se / (1 - estimate**2)
        return effects.assign(lower=np.tanh(centre - margin), upper=np.tanh(centre + margin))

    @cached_property
    def likelihood(self) -> pd.DataFrame:
        """A row for each species: log-likelihood, AIC, and a note if estimates are missing."""
        boundary = self.coefficients["boundary"].to_numpy().reshape(len(self.estimate), -1)
        causes = [self.survey.detection_counts == 0, boundary.any(axis=1)]
        note = np.select(causes, [NEVER_DETECTED, ON_BOUNDARY], "")
        return self._species.assign(log_likelihood=self.log_likelihood, aic=self._aic, note=note)

    @property
    def warnings(self) -> list[str]:
        """Plain sentences on the species that lack estimates."""
        advice = {
            NEVER_DETECTED: "Never detected, so nothing can be estimated: {}.",
            ON_BOUNDARY: (
                "Some estimates lie on the boundary and are left blank for: {}. There a "
                "probability runs to 0 or 1, because detections are few or a covariate separates "
                "the sites with detections from the rest. Drop terms, or fit with priors, which "
                "is the default method."
            ),
        }
        notes = self.likelihood
        return [
            sentence.format(listed(notes.loc[notes["note"] == note, "species"]))
            for note, sentence in advice.items()
            if (notes["note"] == note).any()
        ]

    @property
    def findings(self) -> list[str]:
        return findings.on_estimates(self.effects, self.coefficients, self.likelihood)

    def plot(self) -> "Figure":
        from occstan.report.figures.intervals import plot_intervals

        if self.effects is not None:
            return plot_intervals(
                self.effects.assign(median=self.effects["estimate"]), findings.EFFECT_AXIS
            )
        rows = self.coefficients.query("process == 'occupancy' and term == 'intercept'")
        bands = expit(rows[["estimate", "lower", "upper"]].to_numpy())
        table = self._species.assign(model="ssom")
        table[["median", "lower", "upper"]] = bands
        return plot_intervals(
            table, "Occupancy at average covariates, with 95% interval", zero=False
        )

    def _overview(self) -> tuple[str, pd.DataFrame]:
        if self.effects is not None:
            columns = ["species", "detections", "estimate", "se", "lower", "upper"]
            return "Effect on occupancy, with 95% intervals", self.effects[columns]
        columns = ["species", "process", "term", "estimate", "se", "lower", "upper"]
        return "Coefficients on the logit scale, with 95% intervals", self.coefficients[columns]

    def _page_values(self) -> dict[str, Any]:
        return {}

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        record = {
            "formulas": self.formulas.model_dump(mode="json"),
            "versions": {"occstan": __version__},
        }
        return record, {name: getattr(self, name) for name in ARRAYS}

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        return cls(
            survey, Formulas.model_validate(record["formulas"]), *(arrays[n] for n in ARRAYS)
        )

    @property
    def _aic(self) -> Array:
        return 2 * self.estimate.shape[1] - 2 * self.log_likelihood


def fit_mle(survey: Survey, design: Design, formulas: Formulas) -> MleFit:
    from occstan.inference.mle import maximise  # Opening a saved fit needs no Stan.

    optimum = maximise(Model("ssom", design, survey.detections, Priors()))
    estimate, information, reached = (getattr(optimum, name).copy() for name in ARRAYS)
    for k, detections in enumerate(survey.detections):
        estimate[k], reached[k] = best_of_steps(design, detections, estimate[k], reached[k])
    if (stepped := reached > optimum.log_likelihood).any():
        statistics = sufficient_statistics(design, survey.detections[stepped])
        _, observed = score_and_information(statistics, estimate[stepped], observed=True)
        information[stepped] = observed
    return MleFit(survey, formulas, estimate, information, reached)


def _wald(estimate: Array, se: Array) -> dict[str, np.ndarray]:
    lower, upper = estimate - Z_95 * se, estimate + Z_95 * se
    return {
        "estimate": estimate,
        "se": se,
        "lower": lower,
        "upper": upper,
        "boundary": np.isnan(se),
    }


def _effect_se(design: Design, normal: Normal) -> float:
    """NaN if the data do not bound the difference between the arms' logits."""
    assert design.arms is not None
    control, treated = design.arms
    columns = slice(control.shape[1])
    if np.isnan(normal.linear(treated - control, columns)[1]).any():
        return np.nan
    gradient = np.zeros(control.shape[1])
    for sign, arm in ((-1, control), (1, treated)):
        occupancy = expit(arm @ normal.estimate[columns])
        gradient += sign * (occupancy * (1 - occupancy)) @ arm / len(arm)
    return normal.linear(gradient[None], columns)[1][0]
