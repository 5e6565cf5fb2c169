"""Small pieces of English."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from occstan.model.labels import MODEL_LABELS


def listed(names: Iterable[str], at_most: int = 12) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    names = list(names)
    if len(names) > at_most:
        names = [*names[: at_most - 2], f"{len(names) - at_most + 2:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def paragraphs(texts: Iterable[str]) -> str:
    """Wrapped for a terminal."""
    return "\n\n".join(textwrap.fill(text, 88, break_on_hyphens=False) for text in texts)


def models(names: Iterable[str]) -> str:
    return listed(MODEL_LABELS[name] for name in names)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 or noun == 'species' else 's'}"


def with_interval(table: pd.DataFrame) -> pd.Series:
    """Each row as "median (lower to upper)"."""
    rows = table[["median", "lower", "upper"]].itertuples(index=False)
    text = ["{:z.2f} ({:z.2f} to {:z.2f})".format(*row) for row in rows]
    return pd.Series(text, index=table.index, dtype="str")


def richness_effect(community: pd.DataFrame) -> str:
    """One model's effect on richness, as in "2.0 fewer species (95% interval: ...)"."""
    row = community.set_index("quantity").loc[["effect on richness"]].iloc[0]
    median, lower, upper = (
        f"{abs(row[name]):.1f} {'more' if row[name] > 0 else 'fewer'}"
        for name in ("median", "lower", "upper")
    )
    return f"{median} species (95% interval: {lower} to {upper})"
