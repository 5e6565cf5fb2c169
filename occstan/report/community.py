"""Traits, shared terms and unlisted species, in words."""

from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.words import listed


def on_traits(rows: pd.DataFrame, treatment: str | None) -> list[str]:
    """From the traits' terms, beside the summaries of their coefficients."""
    sentences = []
    key: Any
    for key, own in rows.groupby(["species", "process", "moves", "trait"], sort=False):
        community, process, moves, trait = key
        subject = f"The response of {process} to {moves}"
        if moves == "intercept":
            others = set(rows.query("process == @process and trait == @trait")["moves"]) - {moves}
            if treatment in others:  # It holds midway between the arms, which is nowhere.
                continue
            subject = f"At the average {listed(sorted(others))}, {process}" if others else process
            subject = subject[0].upper() + subject[1:]
        subject += community.removeprefix("community mean")
        levels, clear = own["level"].nunique(), own[own["is_clear"]]
        if clear.empty:
            sentences.append(f"{subject} does not clearly depend on {trait}.")
            continue
        ways = listed(_way(row, len(own) > levels) for row in clear.itertuples())
        sentences.append(f"{subject} depends on {trait}: on the logit scale, it {ways}.")
    return sentences


def _way(row: Any, has_arms: bool) -> str:
    size = f"{row.median:z.2f}; 95% interval {row.lower:z.2f} to {row.upper:z.2f}"
    if row.level:
        side = "above" if row.median > 0 else "below"
        return f"is {side} average for {row.term if has_arms else row.level} ({size})"
    way = "rises" if row.median > 0 else "falls"
    return f"{way} with {row.term if has_arms else row.trait} (for each SD, {size})"


def on_total(total: pd.DataFrame, detected: int, label: str) -> str:
    row, model = total.iloc[0], MODEL_LABELS[label]
    if pd.isna(row["upper"]):
        return (
            f"The survey cannot bound the community's total. It detected {detected:,} species. "
            f"Under {model} there are at least {row['lower']:,.0f}, and perhaps many more."
        )
    return (
        f"The survey detected {detected:,} species. Under {model}, the community holds about "
        f"{row['median']:,.0f} in all (95% interval: {row['lower']:,.0f} to {row['upper']:,.0f})."
    )


def on_not_pooled(label: str, traits: list[str], shared: list[str]) -> list[str]:
    """What a model does with the terms that only pooling can give a meaning."""
    why = "since a trait needs species that are pooled in that term and differ in it"
    parts = [f"leaves out {listed(traits)}, {why}"] * bool(traits)
    parts += [f"gives each species its own {listed(shared)}, and not a shared one"] * bool(shared)
    return [f"{MODEL_LABELS[label]} {', and '.join(parts)}."] if parts else []
