"""The outcome of a search for a design, in plain sentences."""

from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.planning.brief import Brief
from occstan.planning.goals import GOALS
from occstan.study.metrics import margin
from occstan.words import amount, listed

# Under this, a power or a share of right signs is too low to plan on.
WEAK = 0.8
MOST_TIES = 6


def recommend(trials: pd.DataFrame, brief: Brief) -> list[str]:
    goal = GOALS[brief.goal]
    rows = trials.assign(margin=margin(trials)).sort_values("value", ascending=not goal.is_share)
    ties = [_briefly(row, brief) for row in rows[rows["tied"]].itertuples()]
    if not rows["recommended"].any():
        return _none_reaches(rows, ties, brief)
    best: Any = next(rows[rows["recommended"]].itertuples())
    sentences = [
        f"Survey {best.sites:,} sites, half of them treated, with {best.visits} visits to each, "
        f"and fit the {MODEL_LABELS[best.model]}. That costs {amount(best.cost)}"
        + ("." if brief.budget is None else f" of the budget of {amount(brief.budget)}."),
        f"On {best.n:,} fresh simulated surveys, the {goal.measure} was {_measured(best, brief)}.",
    ]
    if brief.target is None:
        sentences += _within_budget(rows, best, ties, brief)
    else:
        clear = abs(best.value - brief.target) > best.margin
        sentences.append(
            f"It is the cheapest design found to reach the target of {_target(brief)}"
            + ("." if clear else ", but only within Monte Carlo error: add sites for a margin.")
        )
        if ties:
            sentences.append(
                "It is a tie with these, which cost no more and are within Monte Carlo error of "
                f"the target: {listed(ties, MOST_TIES)}."
            )
    if best.undetected > 0.005:
        sentences.append(
            f"Expect {best.undetected:.0%} of the species never to be detected; {goal.undetected}."
        )
    return sentences + _cautions(best, bool(ties), brief)


def method(brief: Brief, about: str, fits: int) -> str:
    text = f"Simulated from {about}{', with a tenth made outliers' * brief.outliers}."
    if brief.effect is not None:
        text += (
            f" The focal species ({brief.focal or 'any one'}) has an effect of {brief.effect:g}."
        )
    return (
        f"{text} A design costs sites x ({amount(brief.site_cost)} + visits x "
        f"{amount(brief.visit_cost)}). The search took {fits:,} fits, with the seed {brief.seed}."
    )


def _within_budget(rows: pd.DataFrame, best: Any, ties: list[str], brief: Brief) -> list[str]:
    assert brief.budget is not None
    goal, sentences = GOALS[brief.goal], []
    if ties:
        sentences.append(
            f"It is a tie with {listed(ties, MOST_TIES)}: the simulations cannot tell them apart, "
            "so choose on other grounds."
        )
    elif len(brief.affordable(brief.budget, brief.models)) > 1:
        sentences.append("No other design within the budget came close enough for a tie.")
    for half in rows[rows["fresh"] & (rows["cost"] <= brief.budget / 2)].head(1).itertuples():
        if half.cost < best.cost:
            sentences.append(f"The best seen for half the budget was {_briefly(half, brief)}.")
    if goal.is_share and best.value < WEAK:
        sentences.append(
            f"That is weak for this goal. --target {WEAK} finds what {WEAK:.0%} would cost."
        )
    return sentences


def _none_reaches(rows: pd.DataFrame, ties: list[str], brief: Brief) -> list[str]:
    best = next(rows.itertuples())
    sentences = [
        f"No design of up to {brief.max_sites:,} sites and {max(brief.visits)} visits was found to "
        f"reach the target: a {GOALS[brief.goal].measure} of {_target(brief)}.",
        f"The best seen was {_briefly(best, brief)}. Ease the target, or allow more with "
        "--max-sites or --visits.",
    ]
    if ties:
        sentences.append(
            f"These are within Monte Carlo error of it: {listed(ties, MOST_TIES)}. More "
            "--replicates may settle that."
        )
    return sentences


def _cautions(best: Any, tied: bool, brief: Brief) -> list[str]:
    sentences = []
    if best.visits == max(brief.visits) > min(brief.visits) and not tied:
        sentences.append("More visits than were tried may do better still: see --visits.")
    if brief.budget is not None and best.sites >= brief.max_sites - 1:
        sentences.append("The number of sites is held back by --max-sites.")
    if best.model in ("msom", "grouped") and brief.goal == "species-power":
        sentences.append(
            "A pooled model borrows some of this power from the other species, and can find an "
            "effect where the focal species has none. To rest on its own data, use --model ssom."
        )
    elif best.model in ("msom", "grouped") and not brief.outliers:
        sentences.append(
            "Pooling does this well only if the species are as alike as they were simulated. "
            "--outliers plans for a few that go against the rest."
        )
    return sentences


def _target(brief: Brief) -> str:
    assert brief.target is not None
    return f"{100 * brief.target:g}%" if GOALS[brief.goal].is_share else f"{brief.target:g}"


def _measured(row: Any, brief: Brief) -> str:
    shown = GOALS[brief.goal].shown
    lower, upper = max(row.value - row.margin, 0), min(row.value + row.margin, 1)
    return f"{shown(row.value)} (95% Monte Carlo interval: {shown(lower)} to {shown(upper)})"


def _briefly(row: Any, brief: Brief) -> str:
    return (
        f"{row.sites:,} sites x {row.visits} visits under {MODEL_LABELS[row.model]} "
        f"({GOALS[brief.goal].shown(row.value)}, for {amount(row.cost)})"
    )
