"""Values that are far more likely to be a code for "missing", or a slip, than a measurement."""

import re

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import Table, first, spread
from occstan.readers.questions import naming
from occstan.readers.values import Floats, numbers

NINES = re.compile("9{2,}")
# A covariate is judged only if it has this many distinct values.
MANY_VALUES = 8
NEARLY_ALL = 0.95
# Among this many ones, and no other count, a count of 9 or more stands alone.
MANY_ONES = 5


def check_counts(table: Table, column: str) -> None:
    """Refuse a lone 999 among zeros and ones, or among small counts."""
    texts, codes = table.distinct(column)
    counts = np.nan_to_num(np.fmax(numbers(texts, "."), numbers(texts, ",")))
    if not len(counts) or (top := counts.max()) < 9:
        return
    rest = counts[counts < top].max(initial=0)
    is_code = NINES.fullmatch(f"{top:.0f}") and top >= 20 * max(rest, 1)
    if is_code or (rest == 1 and spread(counts == 1, codes, False).sum() >= MANY_ONES):
        row = first(spread(counts == top, codes, False))
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)!r} stands alone, since no other "
            f"count is above {rest:g}. Write NA if it means not surveyed, or 1 if it is a count."
        )


def lone_value(table: Table, column: str, values: Floats) -> str | None:
    """A message if one value holds nearly all the variance, and skew does not explain it."""
    known = values[~np.isnan(values)]
    if len(np.unique(known)) < MANY_VALUES:
        return None
    far = known[np.abs(known - np.median(known)).argmax()]
    others = known != far
    if others.mean() < 0.6 or _share(known, others) < NEARLY_ALL:
        return None
    if known.min() >= 0 and far > 0 and not NINES.fullmatch(f"{far:.15g}"):
        logs = np.log(np.maximum(known, known[known > 0].min()))
        if _share(logs, others) < 0.6:
            return None
    row = first(values == far)
    return (
        f"{table.where(row, column)}: {table.text(row, column)!r} holds nearly all of the column's "
        f"variance, since the rest lie from {known[others].min():g} to {known[others].max():g}. "
        "If it is a code for a missing value, or a slip, correct it. If it is real, add "
        f"{naming('covariate', column)}, and transform the column in the formula."
    )


def _share(values: Floats, others: np.ndarray) -> float:
    """The share of the sum of squares that goes when only `others` are kept."""
    scaled = values / np.abs(values).max()
    return float(1 - others.mean() * scaled[others].var() / scaled.var())
