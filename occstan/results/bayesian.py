"""What one posterior and a comparison of several have in common: findings, figure and report."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from occstan.posterior.conclusions import by_model, close_calls, disagreements, opposite_signs
from occstan.report import cautions, findings
from occstan.report.phrases import with_interval
from occstan.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sampled(Result):
    table_names: ClassVar[tuple[str, ...]] = (
        *("effects", "coefficients", "conclusions", "community"),
        *("presence", "richness", "occupancy", "checks"),
    )

    @property
    @abstractmethod
    def _fits(self) -> Mapping[str, Any]:
        """Each `Fit`, by its model's name."""

    def _stack(self, name: str) -> Any:
        """The fits' tables of this name, one below another; None if they have none."""
        parts = [getattr(fit, name) for fit in self._fits.values()]
        return None if parts[0] is None else pd.concat(parts, ignore_index=True)

    @property
    def findings(self) -> list[str]:
        conclusions = self._stack("conclusions")
        table, differing = by_model(conclusions, "conclusion"), disagreements(conclusions)
        if not self.formulas.treatment:
            overall = findings.on_occupancy(self._stack("occupancy"), self._stack("richness"))
            each = findings.on_terms(table, differing)
        else:
            overall = [findings.on_community(self._stack("community"))] if len(table) > 1 else []
            each = findings.on_species(table, differing, close_calls(conclusions))
        return [*overall, *each, *findings.on_priors(conclusions)]

    @property
    def warnings(self) -> list[str]:
        fits = self._fits.values()
        sentences = [fit.sampling_problem for fit in fits]
        sentences += [cautions.small_groups(fit.groups.too_small) for fit in fits if fit.groups]
        sentences += [
            cautions.few_species(len(self.survey.species), list(self._fits)),
            cautions.few_sites(self.survey, self.formulas),
            cautions.failed_checks(self._stack("checks")),
        ]
        return [sentence for sentence in sentences if sentence]

    def plot(self) -> "Figure":
        from occstan.report.figures.intervals import plot_intervals

        if not self.formulas.treatment:
            axis = "Share of sites occupied, with 95% interval"
            return plot_intervals(self._stack("occupancy"), axis, zero=False)
        marked = disagreements(self._stack("conclusions"))["species"]
        return plot_intervals(self._stack("effects"), findings.EFFECT_AXIS, set(marked))

    def _overview(self) -> tuple[str, pd.DataFrame]:
        table = self._stack("effects" if self.formulas.treatment else "occupancy")
        title = "Effect on occupancy" if self.formulas.treatment else "Share of sites occupied"
        return f"{title}: median (95% interval)", by_model(
            table.assign(text=with_interval(table)), "text"
        )

    def _page_values(self) -> dict[str, Any]:
        conclusions, responses = self._stack("conclusions"), self._stack("_responses")
        verdicts = conclusions.assign(estimate=with_interval(responses))
        verdicts["text"] = verdicts["conclusion"] + "\n" + verdicts["estimate"]
        detailed = by_model(verdicts, "text")

        def in_detail(rows: pd.DataFrame) -> pd.DataFrame:
            return detailed.merge(rows.filter(["species", "term"]))

        return {
            "fits": self._fits,
            "verdicts": detailed,
            "disagreements": in_detail(disagreements(conclusions)),
            "close_calls": in_detail(close_calls(conclusions)),
            "opposite_signs": in_detail(opposite_signs(responses)),
            "mostly_prior": conclusions[conclusions["mostly_prior"]],
            "community": self._stack("community"),
            "richness": self._stack("richness"),
            "checks": self._stack("checks"),
        }

    @property
    def _curves_from(self) -> Any:
        return self._fits[findings.leading_model(list(self._fits))]
