"""The outcome of a search for a design, in plain sentences."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.spelling import option
from occstan.words import amount, listed

# Under this, a power or a share of right signs is too low to plan on.
WEAK = 0.8
MOST_TIES = 6


@dataclass(frozen=True, eq=False)
class Recommendation:
    """`trials` has a `margin`, `brief` holds the arguments of `design`, and `goal` its words."""

    trials: pd.DataFrame
    brief: Mapping[str, Any]
    goal: Mapping[str, Any]
    designs_within_budget: int

    def findings(self) -> list[str]:
        goal, budget, target = self.goal, self.brief["budget"], self.brief["target"]
        rows = self.trials.sort_values("value", ascending=not goal["is_share"])
        ties = listed(map(self._briefly, rows[rows["tied"]].itertuples()), MOST_TIES)
        if not rows["recommended"].any():
            return self._none_reaches(next(rows.itertuples()), ties)
        best: Any = next(rows[rows["recommended"]].itertuples())
        lower, upper = max(best.value - best.margin, 0), min(best.value + best.margin, 1)
        size = self.brief["plot_size"]
        plots = f" in {best.sites // size:,} plots of {size}" * (size > 1)
        sentences = [
            f"Survey {best.sites:,} sites{plots}, half of them treated, with {best.visits} visits "
            f"to each, and fit the {MODEL_LABELS[best.model]}. That costs {amount(best.cost)}"
            + ("." if budget is None else f" of the budget of {amount(budget)}."),
            f"On {best.n:,} fresh simulated surveys, the {goal['measure']} was "
            f"{self.shown(best.value)} (95% Monte Carlo interval: {self.shown(lower)} to "
            f"{self.shown(upper)}).",
        ]
        if target is None:
            sentences += self._within_budget(rows, best, ties)
        else:
            clear = abs(best.value - target) > best.margin
            sentences.append(
                f"It is the cheapest design found to reach the target of {self._target}"
                + ("." if clear else ", but only within Monte Carlo error: add sites for a margin.")
            )
            if ties:
                sentences.append(
                    "It is a tie with these, which cost no more and are within Monte Carlo error "
                    f"of the target: {ties}."
                )
        if best.undetected > 0.005:
            sentences.append(
                f"Expect {best.undetected:.0%} of the species never to be detected; "
                f"{goal['undetected']}."
            )
        return sentences + _cautions(best, bool(ties), self.brief)

    def method(self, about: str, fits: int) -> str:
        brief = self.brief
        text = f"Simulated from {about}{', with a tenth made outliers' * brief['outliers']}."
        if (effect := brief["effect"]) is not None:
            text += (
                f" The focal species ({brief['focal'] or 'any one'}) has an effect of {effect:g}."
            )
        plots = f"plots x {amount(brief['plot_cost'])} + " if brief["plot_cost"] else ""
        return (
            f"{text} A design costs {plots}sites x ({amount(brief['site_cost'])} + visits x "
            f"{amount(brief['visit_cost'])}). The search took {fits:,} fits, with the seed "
            f"{brief['seed']}."
        )

    def shown(self, value: float) -> str:
        return f"{value:.0%}" if self.goal["is_share"] else f"{value:.3f}"

    def _within_budget(self, rows: pd.DataFrame, best: Any, ties: str) -> list[str]:
        sentences = []
        if ties:
            sentences.append(
                f"It is a tie with {ties}: the simulations cannot tell them apart, so choose on "
                "other grounds."
            )
        elif self.designs_within_budget > 1:
            sentences.append("No other design within the budget came close enough for a tie.")
        cheap = rows[rows["fresh"] & (rows["cost"] <= self.brief["budget"] / 2)]
        for half in cheap.head(1).itertuples():
            if half.cost < best.cost:
                sentences.append(f"The best seen for half the budget was {self._briefly(half)}.")
        if self.goal["is_share"] and best.value < WEAK:
            target = option("target", WEAK)
            sentences.append(
                f"That is weak for this goal. {target} finds what {WEAK:.0%} would cost."
            )
        return sentences

    def _none_reaches(self, best: Any, ties: str) -> list[str]:
        sentences = [
            f"No design of up to {self.brief['max_sites']:,} sites and {max(self.brief['visits'])} "
            f"visits was found to reach the target: a {self.goal['measure']} of {self._target}.",
            f"The best seen was {self._briefly(best)}. Ease the target, or allow more with "
            f"{option('max_sites')} or {option('visits')}.",
        ]
        if ties:
            sentences.append(
                f"These are within Monte Carlo error of it: {ties}. More {option('replicates')} "
                "may settle that."
            )
        return sentences

    @property
    def _target(self) -> str:
        target = self.brief["target"]
        return f"{100 * target:g}%" if self.goal["is_share"] else f"{target:g}"

    def _briefly(self, row: Any) -> str:
        return (
            f"{row.sites:,} sites x {row.visits} visits under {MODEL_LABELS[row.model]} "
            f"({self.shown(row.value)}, for {amount(row.cost)})"
        )


def _cautions(best: Any, tied: bool, brief: Mapping[str, Any]) -> list[str]:
    sentences = []
    if best.visits == max(brief["visits"]) > min(brief["visits"]) and not tied:
        sentences.append(
            f"More visits than were tried may do better still: see {option('visits')}."
        )
    if brief["budget"] is not None and best.sites + 2 * brief["plot_size"] > brief["max_sites"]:
        sentences.append(f"The number of sites is held back by {option('max_sites')}.")
    if best.model in ("msom", "grouped") and brief["goal"] == "species-power":
        sentences.append(
            "A pooled model borrows some of this power from the other species, and can find an "
            "effect where the focal species has none. To rest on its own data, use "
            f"{option('models', 'ssom')}."
        )
    elif best.model in ("msom", "grouped") and not brief["outliers"]:
        sentences.append(
            "Pooling does this well only if the species are as alike as they were simulated. "
            f"{option('outliers', True)} plans for a few that go against the rest."
        )
    return sentences
