"""One model fitted to one survey, and the tidy tables that follow from its draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.inference.draws import Draws
from occstan.inference.run import Posterior
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import FIT_STANDARD
from occstan.model.design import Array
from occstan.model.formulas import Formulas
from occstan.model.groups import Groups
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.posterior import tables
from occstan.posterior.checks import predictive_checks
from occstan.posterior.conclusions import conclude
from occstan.posterior.export import to_arviz
from occstan.posterior.jagsui import jagsui_table
from occstan.posterior.presence import Presence, infer_presence
from occstan.report import cautions
from occstan.results.bayesian import Sampled
from occstan.results.predicts import Predicts
from occstan.survey.survey import Survey

DRAW_ARRAYS = ("coefficients", "community_mean", "community_sd")
# An effect with a narrower interval is known, even if its coefficient is not: think of a species
# that is at every site.
NARROW_EFFECT = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Predicts, Sampled):
    """A posterior. Each table is a tidy frame, computed when it is first asked for.

    Attributes:
        versions: of the software that made the draws.
        groups: the species' groups, in the grouped model.
    """

    survey: Survey
    formulas: Formulas
    model: Model
    posterior: Posterior
    seed: int
    versions: dict[str, str]
    groups: Groups | None = None

    kind = "fit"

    @cached_property
    def effects(self) -> pd.DataFrame | None:
        """Each species' treatment effect; None with no treatment."""
        summary = self.posterior.effect_summary
        return (
            None if summary is None else self._summary_table(self._species, pd.DataFrame(summary))
        )

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Each species' coefficients, then the community's means and standard deviations."""
        table = self._summary_table(self._coefficient_labels, self.posterior.coefficient_summary)
        return table[[*table.columns.drop("scale"), "scale"]]

    @cached_property
    def conclusions(self) -> pd.DataFrame:
        """Helped, harmed or unclear. With no treatment, the sign of each occupancy term."""
        signs = ("helped", "harmed") if self.formulas.treatment else ("positive", "negative")
        table = conclude(self._responses, *signs)
        return table.assign(mostly_prior=table["species"].map(self._mostly_prior).astype(bool))

    @cached_property
    def community(self) -> pd.DataFrame | None:
        """What the treatment does to the listed species together; None with no treatment."""
        effects, design = self.posterior.effects, self.model.design
        if effects is None or design.arms is None:
            return None
        draws = {"mean effect": effects.mean(axis=2)}
        for number, name in enumerate(self.groups.names if self.groups else ()):
            draws[f"mean effect ({name})"] = effects[..., self.model.groups == number].mean(axis=2)
        draws["effect on richness"] = effects.sum(axis=2)
        treated = np.isclose(design.occupancy.matrix, design.arms[1]).all(axis=1)
        richness = self._presence.richness
        draws["richness difference"] = richness[treated].mean(0) - richness[~treated].mean(0)
        rows = [pd.DataFrame(tables.interval(x.reshape(1, -1))) for x in draws.values()]
        table = pd.concat(rows, ignore_index=True)
        return self._named(pd.DataFrame({"quantity": list(draws)}).join(table))

    @cached_property
    def presence(self) -> pd.DataFrame:
        """The probability that each species is at each site, given the data."""
        cells = pd.MultiIndex.from_product([self.survey.species.index, self.survey.sites.index])
        labels = {
            name: pd.Categorical.from_codes(codes, level.rename(None))
            for name, codes, level in zip(
                ("species", "site"), cells.codes, cells.levels, strict=True
            )
        }
        table = pd.DataFrame(labels).assign(
            detected=self.survey.detected_at_site.ravel(),
            probability=self._presence.probability.ravel(),
        )
        return self._named(table)

    @cached_property
    def richness(self) -> pd.DataFrame:
        """How many of the listed species are at each site, detected or not."""
        detected = self.survey.detected_at_site.sum(axis=0)
        table = pd.DataFrame({"site": self.survey.sites.index, "detected": detected})
        summary = tables.interval(self._presence.richness, counts=True)
        return self._named(table.assign(**summary | {"mean": self._presence.probability.sum(0)}))

    @cached_property
    def occupancy(self) -> pd.DataFrame:
        """The share of the surveyed sites that each species is at; `naive` counts detections."""
        naive = self.survey.naive_occupancy()["naive_occupancy"].to_numpy()
        summary = tables.interval(self._presence.occupied, counts=True)
        return self._named(self._species.assign(naive=naive, **summary))

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Posterior predictive checks."""
        rng = np.random.default_rng([self.seed, 2])
        return self._named(predictive_checks(self.model, self._coefficient_distribution, rng))

    @cached_property
    def sampling_problem(self) -> str | None:
        """What is wrong with the draws, if anything is."""
        judged = pd.concat([self.effects, self.coefficients])
        return cautions.sampling_problem(
            self.model.name, judged, self.posterior.sampler, FIT_STANDARD.rhat, FIT_STANDARD.ess
        )

    def summary(self, style: Literal["tidy", "jags"] = "tidy") -> pd.DataFrame:
        """Effects and coefficients in one table: tidy, or laid out as jagsUI prints it."""
        if style == "tidy":
            parts = [self.coefficients]
            if self.effects is not None:
                parts.insert(0, self.effects.assign(process="effect", term="", scale="probability"))
            return pd.concat(parts, ignore_index=True)[self.coefficients.columns]
        if style != "jags":
            raise InputError(f"The style must be tidy or jags, not {style!r}.")
        names = [
            f"{r.process}[{r.species}, {r.term}]" for r in self._coefficient_labels.itertuples()
        ]
        parts = [
            jagsui_table(draws, [names[place] for place in places])
            for places, draws in self.posterior.reported()
        ]
        if self.posterior.effects is not None:
            names = [f"lambda[{name}]" for name in self.survey.species.index]
            parts.insert(0, jagsui_table(self.posterior.effects, names))
        return pd.concat(parts)

    def to_arviz(self, log_likelihood: bool = False) -> Any:
        """The draws as an `xarray.DataTree`; on request, with each species-site term."""
        return to_arviz(
            self.survey, self.formulas, self.model, self.posterior, self.groups, log_likelihood
        )

    @property
    def _fits(self) -> dict[str, Self]:
        return {self.model.name: self}

    @property
    def _coefficient_distribution(self) -> Array:
        return self.posterior.draws.coefficients

    @property
    def _coefficient_labels(self) -> pd.DataFrame:
        return tables.coefficient_labels(self.formulas, self.survey.species.index, self.groups)

    @property
    def _responses(self) -> pd.DataFrame:
        """What conclusions are about: the effects, or else the occupancy covariates' terms."""
        if self.effects is not None:
            return self.effects
        slopes = self.coefficients.query("process == 'occupancy' and term != 'intercept'")
        return slopes.merge(self._species, on="species")

    @property
    def _mostly_prior(self) -> pd.Series:
        occupancy, treatment = self.model.design.occupancy, self.formulas.treatment
        columns = [
            column
            for column, term in enumerate(occupancy.terms)
            if not treatment or term == treatment.column
        ]
        mostly = tables.prior_share(self.model, self.posterior.draws, columns) > 0.5
        if self.effects is not None:
            mostly &= (self.effects["upper"] - self.effects["lower"]).to_numpy() > NARROW_EFFECT
        return pd.Series(mostly, index=self.survey.species.index)

    @cached_property
    def _presence(self) -> Presence:
        rng = np.random.default_rng([self.seed, 1])
        return infer_presence(self.model, self._coefficient_distribution, rng)

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(model=self.model.name)[["model", *table.columns]]

    def _summary_table(self, labels: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
        return self._named(tables.summary_table(labels, summary, self.posterior.draws))

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        draws = self.posterior.draws
        record = {
            "model": self.model.name,
            "seed": self.seed,
            "formulas": self.formulas.model_dump(mode="json"),
            "priors": self.model.priors.model_dump(),
            "sampler": self.posterior.sampler.model_dump(),
            "group": self.groups.column if self.groups else None,
            "divergences": int(draws.divergences),
            "versions": self.versions,
        }
        arrays = {name: getattr(draws, name) for name in DRAW_ARRAYS}
        if self.posterior.effects is not None:  # Slow to compute again if sites all differ.
            arrays["effects"] = self.posterior.effects
        return record, arrays

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        formulas = Formulas.model_validate(record["formulas"])
        groups = Groups.learn(survey, record["group"]) if record["group"] else None
        priors, design = Priors(**record["priors"]), formulas.design(survey)
        index = groups.index if groups else None
        model = Model(record["model"], design, survey.detections, priors, index)
        draws = Draws(**{n: arrays[n] for n in DRAW_ARRAYS}, divergences=record["divergences"])
        posterior = Posterior(draws, Sampler(**record["sampler"]), arrays.get("effects"), formulas)
        return cls(survey, formulas, model, posterior, record["seed"], record["versions"], groups)
