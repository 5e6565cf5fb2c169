"""One model fitted to one survey, and the tidy tables that follow from its draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.inference.run import Run
from occstan.model.draws import Draws
from occstan.model.model import Model
from occstan.posterior import tables
from occstan.posterior.checks import predictive_checks
from occstan.posterior.community import community_table, total_richness, verdict_table
from occstan.posterior.conclusions import conclude, with_clear_traits
from occstan.posterior.export import to_arviz
from occstan.posterior.jagsui import jagsui_summary
from occstan.posterior.loo import Loo, independent_groups, leave_one_out, rank_models
from occstan.posterior.misfit import misfit_table
from occstan.posterior.presence import Presence
from occstan.posterior.probabilities import probability_table
from occstan.posterior.spatial import CHECK, SpatialCheck, spatial_check
from occstan.posterior.structure import trait_terms
from occstan.report import cautions
from occstan.results import storage
from occstan.results.arrays import Posterior
from occstan.results.bayesian import Bayesian
from occstan.results.predicts import Predicts
from occstan.survey.survey import Survey

# An effect with a narrower interval is known, even if its coefficient is not: think of a species
# that is at every site.
NARROW_EFFECT = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Predicts, Bayesian):
    """A posterior. Each table is a tidy frame, computed when it is first asked for.

    Attributes:
        versions: of the software that made the draws.
    """

    survey: Survey
    run: Run
    seed: int
    versions: dict[str, str]

    kind = "fit"

    @cached_property
    def model(self) -> Model:  # type: ignore[override]
        """The terms, pooling, priors and contrasts, as they were fitted."""
        return self.run.model

    @cached_property
    def posterior(self) -> Posterior:
        """The draws, as arrays."""
        return Posterior(self.run)

    @cached_property
    def effects(self) -> pd.DataFrame | None:
        """Each species' treatment effect under each contrast; None with no treatment."""
        if not self.model.treatment:
            return None
        return self._named(tables.effect_table(self.run, self.survey))

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Each species' coefficients, then the community's means and standard deviations."""
        return self._named(self._coefficients.drop(columns="kind"))

    @cached_property
    def conclusions(self) -> pd.DataFrame:
        """Helped, harmed or unclear. With no treatment, the sign of each occupancy term."""
        responses = self._responses
        shares = pd.Series(tables.prior_share(self.run), index=self.survey.species.index)
        mostly = responses["species"].map(shares) > 0.5
        if self.model.treatment:
            mostly &= responses["upper"] - responses["lower"] > NARROW_EFFECT
        table = conclude(responses, self._contrasts).assign(mostly_prior=mostly)
        return tables.to_the_end(table, "contrast")

    @cached_property
    def community(self) -> pd.DataFrame | None:
        """What the treatment does to the species together, and with unlisted ones their total."""
        parts = [] if self._total is None else [self._total]
        if self.model.treatment:
            parts.insert(0, community_table(self.run, self.survey, self._presence.richness))
        return self._named(pd.concat(parts, ignore_index=True)) if parts else None

    @cached_property
    def verdict(self) -> pd.DataFrame | None:
        """Whether a treated site holds more or fewer species; None with no treatment."""
        return None if self._verdict is None else self._verdict.drop(columns="close_call")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Each species' chance of being at an average site, and of being found on a visit."""
        return self._named(probability_table(self.run, self.survey))

    @cached_property
    def presence(self) -> pd.DataFrame:
        """The probability that each species is at each site in each season, given the data."""
        return self._named(self._presence.table())

    @cached_property
    def richness(self) -> pd.DataFrame:
        """How many of the listed species are at each site in each season, detected or not."""
        return self._named(self._presence.richness_table())

    @cached_property
    def occupancy(self) -> pd.DataFrame:
        """The share of the surveyed units that each species is at; `naive` counts detections."""
        return self._named(self._presence.occupancy_table())

    @cached_property
    def occupancy_by_season(self) -> pd.DataFrame | None:
        """The share of an arm's sites that each species is at; None with one season."""
        return self._named(self._presence.occupancy_by_season()) if self.survey.seasons else None

    @cached_property
    def richness_by_season(self) -> pd.DataFrame | None:
        """The listed species at an arm's average site; None with one season."""
        return self._named(self._presence.richness_by_season()) if self.survey.seasons else None

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Posterior predictive checks."""
        rng = np.random.default_rng([self.seed, 2])
        table = predictive_checks(self.model, self.run.data, self.run.draws, rng)
        if self._spatial:
            table = pd.concat([table, pd.DataFrame([self._spatial.row])], ignore_index=True)
        return self._named(table)

    @cached_property
    def misfit(self) -> pd.DataFrame:
        """For each failed check: its size, the species that stand out, and the term to add."""
        rng = np.random.default_rng([self.seed, 3])
        table = misfit_table(self.run, self.survey, self.checks[self.checks["check"] != CHECK], rng)
        if (spatial := self._spatial) and not spatial.row["passed"]:
            table.loc[len(table)] = [CHECK, spatial.row["misfit"], spatial.species, "", ""]
        return self._named(table)

    @cached_property
    def loo(self) -> pd.DataFrame:
        """PSIS-LOO: how well it predicts a species at a unit that is left out. See `rank`."""
        groups = independent_groups([self.model], self.survey)[1]
        table = rank_models({self.model.name: self._loo}, groups)
        return table.drop(columns=["difference", "difference_se", "worse"])

    @cached_property
    def sampling_problem(self) -> str | None:
        """What is wrong with the draws, if anything is."""
        return self._sampling_problem(self.model.name)

    def summary(self, style: Literal["tidy", "jags"] = "tidy") -> pd.DataFrame:
        """Effects and coefficients in one table: tidy, or laid out as jagsUI prints it."""
        if style == "jags":
            return jagsui_summary(self.run, self.survey)
        if style != "tidy":
            raise InputError(f"The style must be tidy or jags, not {style!r}.")
        parts = [self.coefficients]
        if (effects := self.effects) is not None:
            term = effects["contrast"] if effects["contrast"].nunique() > 1 else ""
            parts.insert(0, effects.assign(process="effect", term=term, scale="probability"))
        return pd.concat(parts, ignore_index=True)[self.coefficients.columns]

    def to_arviz(self, log_likelihood: bool = False) -> Any:
        """The draws as an `xarray.DataTree`; on request, with each species' term at each unit."""
        return to_arviz(self.run, self.survey, log_likelihood)

    @property
    def _fits(self) -> dict[str, Self]:
        return {self.model.name: self}

    @property
    def _estimates(self) -> Draws:
        return self.run.draws

    @cached_property
    def _verdict(self) -> pd.DataFrame | None:
        return verdict_table(self.run, self._contrasts) if self.model.treatment else None

    @cached_property
    def _total(self) -> pd.DataFrame | None:
        return total_richness(self.run) if self.model.extras else None

    @cached_property
    def _traits(self) -> pd.DataFrame:
        means = self._coefficients.query("kind == 'mean'")
        return with_clear_traits(trait_terms(self.model).merge(means))

    @cached_property
    def _spatial(self) -> SpatialCheck | None:
        rng = np.random.default_rng([self.seed, 4])
        return spatial_check(self.run, self.survey, rng) if self.model.coordinates else None

    @cached_property
    def _coefficients(self) -> pd.DataFrame:
        return tables.coefficient_table(self.run, self.survey)

    @property
    def _responses(self) -> pd.DataFrame:
        """What conclusions are about: the effects, or else the occupancy covariates' terms."""
        if self.effects is not None:
            return self.effects
        rows = self._coefficients.query("kind == 'coefficient' and process == 'occupancy'")
        slopes = rows[rows["term"].isin(self._terms["term"])]
        return self._named(slopes.merge(tables.species_table(self.survey)))

    @cached_property
    def _presence(self) -> Presence:
        return Presence.infer(self.run, self.survey, np.random.default_rng([self.seed, 1]))

    @cached_property
    def _loo(self) -> Loo:
        return leave_one_out(self.model, self.run.data, self.run.draws)

    def _sampling_problem(self, label: str) -> str | None:
        parts = [self.effects, self.coefficients, tables.total_table(self.run)]
        judged = pd.concat(parts).assign(model=label)
        return cautions.sampling_problem(judged, self.run.sampler, self.run.chains.health)

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(model=self.model.name)[["model", *table.columns]]

    def _contents(self) -> storage.Contents:
        record, arrays = storage.run_contents(self.run)
        return record | {"seed": self.seed, "versions": self.versions}, arrays

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        run = storage.restore_run(survey, record, arrays)
        return cls(survey, run, record["seed"], record["versions"])
