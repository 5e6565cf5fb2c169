"""Small pieces of English."""

from collections.abc import Iterable

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.words import listed


def models(names: Iterable[str]) -> str:
    return listed(MODEL_LABELS[name] for name in names)


def as_they_come(column: pd.Series) -> pd.Series:
    """A key that sorts values by their first appearance."""
    return pd.Series(pd.factorize(column)[0], index=column.index)


def with_interval(table: pd.DataFrame) -> pd.Series:
    """Each row as "median (lower to upper)"."""
    rows = table[["median", "lower", "upper"]].itertuples(index=False)
    text = ["{:z.2f} ({:z.2f} to {:z.2f})".format(*row) for row in rows]
    return pd.Series(text, index=table.index, dtype="str")


def richness_effect(verdict: pd.DataFrame) -> str:
    """One contrast's effect on richness, as in "2.0 fewer species (95% interval: ...)"."""
    row = verdict.iloc[0]
    median, lower, upper = (
        f"{abs(row[name]):.1f} {'more' if row[name] > 0 else 'fewer'}"
        for name in ("median", "lower", "upper")
    )
    return f"{median} species (95% interval: {lower} to {upper})"
