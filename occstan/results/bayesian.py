"""What one posterior and a comparison of several have in common: findings, figures and report."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from occstan.errors import InputError
from occstan.model.groups import SMALLEST_GROUP
from occstan.posterior.balance import found_by_arm
from occstan.posterior.conclusions import (
    by_model,
    close_calls,
    disagreements,
    firm_conclusions,
    opposite_signs,
)
from occstan.posterior.curves import curve_covariates
from occstan.posterior.structure import not_pooled, term_table
from occstan.report import cautions, community, findings, terms
from occstan.report.headline import Headline
from occstan.report.phrases import with_interval
from occstan.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Bayesian(Result):
    table_names: ClassVar[tuple[str, ...]] = (
        *("verdict", "effects", "coefficients", "conclusions", "community", "probabilities"),
        *("presence", "richness", "occupancy", "occupancy_by_season", "richness_by_season"),
        *("balance", "checks", "misfit"),
    )

    @property
    @abstractmethod
    def _fits(self) -> Mapping[str, Any]:
        """Each `Fit`, by its label."""

    @property
    def _lead(self) -> str:
        """The fit that speaks where there is room for only one: that of the whole community."""
        models = {label: fit.model for label, fit in self._fits.items()}
        return max(models, key=lambda n: (models[n].is_one_community, models[n].pools_responses))

    @property
    def _verdict_allowing_detection(self) -> pd.DataFrame | None:
        """The verdict if the treatment may change detection, where that was fitted beside."""
        return None

    @cached_property
    def _terms(self) -> pd.DataFrame:
        """The occupancy terms that every fit has."""
        first, *others = (term_table(fit.model.occupancy) for fit in self._fits.values())
        return first.loc[[all(t in set(x["term"]) for x in others) for t in first["term"]]]

    def _stack(self, name: str) -> Any:
        """The fits' tables of this name, one below another; None if they have none."""
        parts = {label: getattr(fit, name) for label, fit in self._fits.items()}
        if not (parts := {label: x for label, x in parts.items() if x is not None}):
            return None
        table = pd.concat([x.assign(model=label) for label, x in parts.items()], ignore_index=True)
        if name in ("conclusions", "_responses") and "term" in table:
            return table[table["term"].isin(self._terms["term"])].reset_index(drop=True)
        return table

    @property
    def findings(self) -> list[str]:
        conclusions = self._stack("conclusions")
        table, differing = firm_conclusions(conclusions), disagreements(conclusions)
        lead = self._fits[self._lead]
        if self._contrasts is None:
            tables = lead.probabilities, lead.occupancy, lead.richness
            sentences = findings.on_occupancy(*tables, self._lead)
            sentences += terms.on_terms(self._terms, table, differing)
        else:
            verdict = lead._verdict if len(self.survey.species) > 1 else None
            headline = Headline(self._lead, verdict, self._verdict_allowing_detection, self.balance)
            may_hide = any(map(self.model.holds_treatment, self.model.detection.terms))
            found = (
                found_by_arm(self.model, self.survey).query("differs") if may_hide else table[:0]
            )
            species = table, differing, close_calls(conclusions), found
            sentences = findings.on_effects(self._contrasts, headline, *species)
        treatment = lead.model.treatment
        sentences += community.on_traits(
            lead._traits, treatment.variable.name if treatment else None
        )
        if lead._total is not None:
            detected = int((self.survey.detection_counts > 0).sum())
            sentences.append(community.on_total(lead._total, detected, self._lead))
        for label, fit in self._fits.items():
            sentences += community.on_not_pooled(label, *not_pooled(fit.model))
        # Under the fit that assumes least of those compared, which comes first.
        label, first = next(iter(self._fits.items()))
        rows = conclusions[conclusions["model"] == label]
        return sentences + findings.on_priors(rows, first.model.pools_responses)

    @property
    def warnings(self) -> list[str]:
        models = {label: fit.model for label, fit in self._fits.items()}
        pooling = [label for label, each in models.items() if each.communities and not each.groups]
        small = [name for each in models.values() if each.groups for name in each.groups.too_small]
        sentences = [fit._sampling_problem(label) for label, fit in self._fits.items()]
        sentences += [
            cautions.small_groups(small, SMALLEST_GROUP),
            cautions.few_species(len(self.survey.species), pooling, SMALLEST_GROUP),
            cautions.few_sites(self._contrasts),
            *cautions.failed_checks(self._fits[self._lead].misfit),
        ]
        return [sentence for sentence in sentences if sentence]

    def plot(self) -> "Figure":
        from occstan.report.figures.intervals import plot_intervals

        if not self.model.treatment:
            axis = "Share of sites occupied, with 95% interval"
            return plot_intervals(self._stack("occupancy"), axis, zero=False)
        marked = disagreements(self._stack("conclusions"))["species"]
        return plot_intervals(self._stack("effects"), findings.EFFECT_AXIS, set(marked))

    def plot_seasons(self) -> "Figure":
        """Richness, and the occupancy of the species detected most, by season and arm."""
        from occstan.report.figures.seasons import plot_seasons

        if not self.survey.seasons:
            raise InputError("This survey has one season, so there is no change to draw.")
        lead = self._fits[self._lead]
        most = lead.occupancy.sort_values("detections", ascending=False, kind="stable")["species"]
        arms = self.model.treatment.column if self.model.treatment else ""
        return plot_seasons(lead.richness_by_season, lead.occupancy_by_season, list(most), arms)

    def _figures(self) -> dict[str, "Figure"]:
        figures, lead = super()._figures(), self._fits[self._lead]
        if self.survey.seasons:
            figures["seasons"] = self.plot_seasons()
        if lead.model.pools_responses and curve_covariates(lead.model.occupancy):
            figures["richness"] = lead.plot_richness()
        return figures

    def _overview(self) -> tuple[str, pd.DataFrame]:
        table = self._stack("effects" if self.model.treatment else "occupancy")
        title = "Effect on occupancy" if self.model.treatment else "Share of these sites occupied"
        wide = by_model(table.assign(text=with_interval(table)), "text")
        return f"{title}: median (95% interval)", wide

    def _page_values(self) -> dict[str, Any]:
        conclusions, responses = self._stack("conclusions"), self._stack("_responses")
        verdicts = conclusions.assign(estimate=with_interval(responses))
        verdicts["text"] = verdicts["conclusion"] + "\n" + verdicts["estimate"]
        detailed = by_model(verdicts, "text")

        def in_detail(rows: pd.DataFrame) -> pd.DataFrame:
            return detailed.merge(rows.filter(["species", "term", "contrast"]))

        coefficients = self._fits[self._lead]._coefficients
        random = [term.name for _, term in self.model.random]
        is_random = coefficients["term"].isin([*random, *(f"{name} shared" for name in random)])
        return {
            "fits": self._fits,
            "lead": self._lead,
            "verdicts": detailed,
            "disagreements": in_detail(disagreements(conclusions)),
            "close_calls": in_detail(close_calls(conclusions)),
            "opposite_signs": in_detail(opposite_signs(responses)),
            "mostly_prior": conclusions[conclusions["mostly_prior"]],
            "traits": self._fits[self._lead]._traits,
            "shared": self._shared_terms(),
            "random_sds": coefficients[is_random],
            **{name: self._stack(name) for name in ("richness", "checks")},
            "community": self._shown_community(),
        }

    def _shared_terms(self) -> pd.DataFrame:
        lead = self._fits[self._lead]
        names = [(p, label) for p, t in lead.model.terms if t.is_shared for label in t.labels]
        means = lead._coefficients.query("kind == 'mean'")
        return pd.DataFrame(names, columns=["process", "term"]).merge(means)

    def _shown_community(self) -> pd.DataFrame | None:
        """Without the sums of effects that are not pooled, which support no claim."""
        if (table := self._stack("community")) is None:
            return None
        pooling = [label for label, fit in self._fits.items() if fit.model.pools_responses]
        is_count = table["quantity"].isin(["richness difference", "total richness"])
        return pd.concat([table[table["model"].isin(pooling) & ~is_count], table[is_count]])

    @property
    def _curves_from(self) -> Any:
        return self._fits[self._lead]
