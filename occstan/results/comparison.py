"""Several fits of one survey, and where they part."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from occstan.errors import InputError
from occstan.model.arrays import Index
from occstan.model.model import Model
from occstan.posterior import conclusions
from occstan.posterior.detection import detection_table
from occstan.posterior.loo import independent_groups, rank_models
from occstan.posterior.predictions import NewRows, require_few_predictions
from occstan.report import cautions, findings
from occstan.results import storage
from occstan.results.bayesian import Bayesian
from occstan.results.fit import Fit
from occstan.survey.survey import Survey
from occstan.words import listed


def _stacked(name: str) -> Any:
    return property(lambda self: self._stack(name), doc=f"Each fit's `{name}`, one below another.")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Bayesian):
    """The tables are those of `Fit`, with rows for each label, and some that set them side by side.

    Attributes:
        fits: by label, which is their `model` in the tables. Their formulas may differ.
        detection_fit: the leading fit again, with the treatment in the detection formula too.
    """

    fits: dict[str, Fit]
    detection_fit: Fit | None = None

    kind = "comparison"
    table_names = (
        *Bayesian.table_names,
        "disagreements",
        "opposite_signs",
        "loo",
        "detection_check",
    )

    effects = _stacked("effects")
    coefficients = _stacked("coefficients")
    conclusions = _stacked("conclusions")
    community = _stacked("community")
    probabilities = _stacked("probabilities")
    presence = _stacked("presence")
    richness = _stacked("richness")
    occupancy = _stacked("occupancy")
    occupancy_by_season = _stacked("occupancy_by_season")
    richness_by_season = _stacked("richness_by_season")
    checks = _stacked("checks")

    def __post_init__(self) -> None:
        fits = self.fits if isinstance(self.fits, Mapping) else {}
        if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits.values()):
            raise InputError(
                "A comparison needs two or more Bayesian fits by label, as in "
                "Comparison({'plain': fit, 'with elevation': other})."
            )
        for label, fit in fits.items():
            if not isinstance(label, str) or label in ("", *conclusions.SUBJECT):
                raise InputError(
                    f"{label!r} cannot be a label. Labels head columns, so use text other than "
                    f"{listed(conclusions.SUBJECT)}."
                )
            if not storage.is_the_same(fit.survey, self.survey):
                raise InputError(
                    f"The fits {label!r} and {self._lead!r} are of different surveys. Read one "
                    "survey with all the covariates, and give that to each fit."
                )
            if _question(fit.model) != _question(self.model):
                raise InputError(
                    f"The fits {label!r} and {self._lead!r} differ in their treatment or its "
                    "contrasts, so their effects cannot be set side by side. Give each the same "
                    "treatment, and the same factors in interaction with it."
                )

    @cached_property
    def survey(self) -> Survey:  # type: ignore[override]
        return self.fits[self._lead].survey

    @cached_property
    def model(self) -> Model:  # type: ignore[override]
        """That of the leading fit: the first that pools all species in every term, if any does."""
        return self.fits[self._lead].model

    @property
    def seed(self) -> int:
        return self.fits[self._lead].seed

    @property
    def verdict(self) -> pd.DataFrame | None:
        """That of the leading fit."""
        return self.fits[self._lead].verdict

    @property
    def misfit(self) -> pd.DataFrame:
        """That of the leading fit, which the others can fail for no fault but their priors."""
        return self.fits[self._lead].misfit.assign(model=self._lead)

    @property
    def disagreements(self) -> pd.DataFrame:
        """Species whose conclusion depends on the model, beyond Monte Carlo noise."""
        return conclusions.disagreements(self.conclusions)

    @property
    def opposite_signs(self) -> pd.DataFrame:
        """Species whose median is on opposite sides of zero, beyond Monte Carlo noise."""
        return conclusions.opposite_signs(self._stack("_responses"))

    @cached_property
    def loo(self) -> pd.DataFrame:
        """PSIS-LOO, best model first. It ranks prediction, not the accuracy of effects."""
        return rank_models({name: fit._loo for name, fit in self.fits.items()}, self._groups[1])

    @property
    def loo_terms(self) -> pd.DataFrame:
        """Each term of `loo`, which is one species at one unit, with its Pareto k."""
        parts = [
            fit.presence[["model", "species", *self.survey.units]].assign(
                model=label, elpd=fit._loo.elpd.ravel(), pareto_k=fit._loo.pareto_k.ravel()
            )
            for label, fit in self.fits.items()
        ]
        return pd.concat(parts, ignore_index=True).dropna(subset="elpd")

    @property
    def detection_check(self) -> pd.DataFrame | None:
        """The treatment's coefficient on logit detection, and the leading fit's conclusions without
        (`assumed`) and with it (`allowed`). Each contrast's last row is the community's mean.
        """
        return None if self._detection is None else self._detection.drop(columns="kind")

    @property
    def findings(self) -> list[str]:
        return [*super().findings, findings.on_prediction(self.loo)]

    @property
    def warnings(self) -> list[str]:
        sentences = []
        if (check := self.detection_fit) and self._detection is not None:
            sentences += cautions.on_detection(self._contrasts, self._detection, self._lead)
            if check.sampling_problem:
                sentences.append(f"In the check on detection, {check.sampling_problem}")
        return [*super().warnings, *sentences]

    def summary(self, style: Any = "tidy") -> pd.DataFrame:
        """Each model's `Fit.summary`, one below another."""
        parts = {label: fit.summary(style) for label, fit in self.fits.items()}
        if style != "tidy":
            return pd.concat(parts)
        return pd.concat(
            [each.assign(model=name) for name, each in parts.items()], ignore_index=True
        )

    def predict(self, rows: NewRows, process: str = "occupancy", **options: Any) -> pd.DataFrame:
        """Each model's `Fit.predict`, one below another."""
        parts = []
        for label, fit in self.fits.items():
            table = fit.predict(rows, process, **options).rename(columns={"model": "model_given"})
            require_few_predictions(len(table) * len(self.fits))
            labels = bool(options.get("group")) or not options.get("richness")
            table.insert(list(table.columns).index("estimate") - labels, "model", label)
            parts.append(table)
        return pd.concat(parts, ignore_index=True)

    def to_arviz(self, log_likelihood: bool = False) -> dict[str, Any]:
        """Each model's `Fit.to_arviz`, by label."""
        return {label: fit.to_arviz(log_likelihood) for label, fit in self.fits.items()}

    @property
    def _fits(self) -> dict[str, Fit]:
        return self.fits

    @property
    def _verdict_allowing_detection(self) -> pd.DataFrame | None:
        return self.detection_fit.verdict if self.detection_fit else None

    @cached_property
    def _groups(self) -> tuple[str, Index]:
        return independent_groups((fit.model for fit in self.fits.values()), self.survey)

    @cached_property
    def _detection(self) -> pd.DataFrame | None:
        lead, check = self.fits[self._lead], self.detection_fit
        both = {"assumed": lead.conclusions, "allowed": check.conclusions} if check else {}
        return detection_table((check or lead).model, (check or lead)._coefficients, both)

    def _page_values(self) -> dict[str, Any]:
        left_out = findings.on_leaving_out(
            bool(self.survey.seasons), bool(self.model.random), self._groups[0]
        )
        return super()._page_values() | {"detection": self._detection, "left_out": left_out}

    def _contents(self) -> storage.Contents:
        fits = [*self.fits.values(), *filter(None, [self.detection_fit])]
        records, arrays = storage.numbered([fit._contents() for fit in fits])
        record = {
            "seed": self.seed,
            "fits": dict(zip(self.fits, records, strict=False)),
            "detection_fit": records[-1] if self.detection_fit else None,
        }
        return record, arrays

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        records = [*record["fits"].values(), *filter(None, [record["detection_fit"]])]
        fits = [
            Fit._from_contents(survey, own, storage.within(arrays, number))
            for number, own in enumerate(records)
        ]
        check = fits.pop() if record["detection_fit"] else None
        return cls(dict(zip(record["fits"], fits, strict=True)), check)


def _question(model: Model) -> object:
    if not (treatment := model.treatment):
        return None
    return treatment.column, treatment.contrasts, treatment.arms and treatment.arms.after
