"""Several models fitted to one survey, and where they part."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from occstan.model.formulas import Formulas
from occstan.posterior import conclusions
from occstan.posterior.loo import Loo, leave_one_out, rank_models
from occstan.report import cautions, findings
from occstan.results.bayesian import Sampled
from occstan.results.fit import Fit
from occstan.survey.survey import Survey

DETECTION_CHECK = "detection_check"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Sampled):
    """The tables are those of `Fit`, with rows for each model, and some that set them side by side.

    Attributes:
        fits: by model name.
        detection_fit: the MSOM again, with the treatment in the detection formula too. None with
            no treatment, or if the formula has it already.
    """

    survey: Survey
    formulas: Formulas
    fits: dict[str, Fit]
    detection_fit: Fit | None = None

    kind = "comparison"
    table_names = (*Sampled.table_names, "disagreements", "opposite_signs", "loo", DETECTION_CHECK)

    @property
    def seed(self) -> int:
        return self.fits["msom"].seed

    @property
    def effects(self) -> pd.DataFrame | None:
        return self._stack("effects")

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._stack("coefficients")

    @property
    def conclusions(self) -> pd.DataFrame:
        return self._stack("conclusions")

    @property
    def community(self) -> pd.DataFrame | None:
        return self._stack("community")

    @property
    def presence(self) -> pd.DataFrame:
        return self._stack("presence")

    @property
    def richness(self) -> pd.DataFrame:
        return self._stack("richness")

    @property
    def occupancy(self) -> pd.DataFrame:
        return self._stack("occupancy")

    @property
    def checks(self) -> pd.DataFrame:
        return self._stack("checks")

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
        return rank_models(self._loo_terms)

    @property
    def loo_terms(self) -> pd.DataFrame:
        """Each species-site term of `loo`, with its Pareto k."""
        parts = [
            self.fits[name]
            .presence[["model", "species", "site"]]
            .assign(elpd=terms.elpd.ravel(), pareto_k=terms.pareto_k.ravel())
            for name, terms in self._loo_terms.items()
        ]
        return pd.concat(parts, ignore_index=True).dropna(subset="elpd")

    @cached_property
    def detection_check(self) -> pd.DataFrame | None:
        """The treatment's coefficient on logit detection, and the MSOM's conclusions without
        (`assumed`) and with it (`allowed`). The last row is the community's mean.
        """
        if not (treatment := self.formulas.treatment):
            return None
        fit = self.detection_fit or self.fits["msom"]
        rows = fit.coefficients
        rows = rows[(rows["process"] == "detection") & (rows["term"] == treatment.column)]
        if rows.empty:  # Other terms of the detection formula already tell the arms apart.
            return None
        table = rows.iloc[:-1].drop(columns=["model", "process", "term", "scale"])
        table = table.reset_index(drop=True)
        if not self.detection_fit:
            return table
        both = [
            self.fits["msom"].conclusions.assign(model="assumed"),
            fit.conclusions.assign(model="allowed"),
        ]
        stacked = pd.concat(both, ignore_index=True)
        changed = table["species"].isin(conclusions.disagreements(stacked)["species"])
        assumed, allowed = (part["conclusion"] for part in both)
        return table.assign(assumed=assumed, allowed=allowed, changed=changed)

    @property
    def findings(self) -> list[str]:
        return [*super().findings, findings.on_prediction(self.loo)]

    @property
    def warnings(self) -> list[str]:
        sentences = [cautions.detection_changes(self.detection_check)]
        if check := self.detection_fit:
            assumed = self.fits["msom"].community
            assert assumed is not None and check.community is not None
            sentences.append(cautions.community_rests_on_detection(assumed, check.community))
            if check.sampling_problem:
                sentences.append(f"In the check on detection, {check.sampling_problem}")
        return [*super().warnings, *filter(None, sentences)]

    def summary(self, style: Any = "tidy") -> pd.DataFrame:
        """Each model's `Fit.summary`, one below another."""
        parts = {name: fit.summary(style) for name, fit in self.fits.items()}
        return pd.concat(parts.values(), ignore_index=True) if style == "tidy" else pd.concat(parts)

    def to_arviz(self, log_likelihood: bool = False) -> dict[str, Any]:
        """Each model's `Fit.to_arviz`, by name."""
        return {name: fit.to_arviz(log_likelihood) for name, fit in self.fits.items()}

    @property
    def _fits(self) -> dict[str, Fit]:
        return self.fits

    @cached_property
    def _loo_terms(self) -> dict[str, Loo]:
        return {
            name: leave_one_out(fit.model, fit.posterior.draws.coefficients)
            for name, fit in self.fits.items()
        }

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        fits = self.fits | ({DETECTION_CHECK: self.detection_fit} if self.detection_fit else {})
        records = {}
        arrays: dict[str, Any] = {}
        for name, fit in fits.items():
            records[name], own = fit._contents()
            arrays |= {f"{name}.{key}": array for key, array in own.items()}
        return {"seed": self.seed, "fits": records}, arrays

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        fits = {}
        for name, stored in record["fits"].items():
            own = {key.removeprefix(f"{name}."): array for key, array in arrays.items()}
            fits[name] = Fit._from_contents(survey, stored, own)
        detection_fit = fits.pop(DETECTION_CHECK, None)
        return cls(survey, fits["msom"].formulas, fits, detection_fit)
