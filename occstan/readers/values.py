"""What a cell's text means: a number, yes or no, a detection, or nothing."""

import functools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.readers.cells import Mask, Table, first, spread
from occstan.survey.names import YES_NO
from occstan.survey.survey import MISSING

Floats = NDArray[np.float64]

NO_VALUE = ("na", "n/a", "#n/a", "<na>", "nan", "null", ".", "-", "--", "\u2013", "\u2014")
FAILED_FORMULA = r"#(?:n/a|name\?|(?:div/0|null|num|ref|value|spill|calc)!)|err:[0-9]{3}"
DETECTED = ("x", "+", "\u00d7", "\u2713", "\u2714", "present", "detected")
NOT_DETECTED = ("absent", "not detected")
# What a detection cell holds, besides 1, 0 and MISSING (which was written out, as NA or -).
EMPTY, UNREADABLE = -2, -3


def plain(texts: pd.Series) -> pd.Series:
    """Lower case, with full-width letters and the typographic minus in their ASCII forms."""
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFKC").str.replace("\u2212", "-")
    return texts.str.lower()


def is_no_value(texts: pd.Series) -> Mask:
    return plain(texts).isin(NO_VALUE).to_numpy()


def has_no_value(table: Table, column: str) -> Mask:
    texts, codes = table.distinct(column)
    return spread(is_no_value(texts), codes, True)


def failed_formula(table: Table, column: str) -> str | None:
    """A message if a cell holds a spreadsheet's error, which must not pass for a name."""
    texts, codes = table.distinct(column)
    failed = plain(texts).str.fullmatch(FAILED_FORMULA).to_numpy(dtype=bool)
    if not failed.any():
        return None
    row = first(spread(failed, codes, False))
    return (
        f"{table.where(row, column)}: {table.text(row, column)!r} is a spreadsheet's error. "
        "Correct the formula, or type the value."
    )


def numbers(texts: pd.Series, decimal: str) -> Floats:
    """Finite numbers written with this decimal mark, and NaN for any other text."""
    group = "[, '\u2019]" if decimal == "." else "[. '\u2019]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    pattern = rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)? ?%?"
    texts = plain(texts)
    shaped = texts.str.fullmatch(pattern).to_numpy(dtype=bool)
    digits = texts[shaped].str.replace(f"{group}|%", "", regex=True).str.replace(",", ".")
    values = np.full(len(texts), np.nan)
    values[shaped] = digits.astype("float64[pyarrow]")
    return np.where(np.isfinite(values), values, np.nan)


def column_numbers(table: Table, column: str) -> tuple[Floats, Mask]:
    """The column's distinct texts as numbers, and which of them could be read in two ways."""
    texts = table.distinct(column)[0]
    sure = np.zeros(len(texts), dtype=bool)
    if table.kinds.get(column) == "number":
        return numbers(texts, "."), sure
    if table.locale.decimal:
        return numbers(texts, table.locale.decimal), sure
    point, comma = numbers(texts, "."), numbers(texts, ",")
    if np.array_equal(point, comma, equal_nan=True):
        return point, sure
    if lead := _lead_of_points(texts):
        return (point if lead > 0 else comma), sure
    # Only texts like 1.234 or 1,234 are left. Their mark is decimal if the rest of the file agrees.
    has_comma = bool(texts.str.contains(",").any())
    if has_comma != table.point_is_decimal:
        return (comma if has_comma else point), sure
    lead = sum(_lead_of_points(table.distinct(name)[0]) for name in table.columns if name != "site")
    if lead and has_comma == (lead < 0):
        return (comma if has_comma else point), sure
    return point, np.abs(point - comma) > 0


def _lead_of_points(texts: pd.Series) -> int:
    """How many more texts need a decimal point than need a decimal comma."""
    return int(np.isnan(numbers(texts, ",")).sum() - np.isnan(numbers(texts, ".")).sum())


def booleans(texts: pd.Series) -> Floats:
    meaning = {word: float(word == pair[0]) for pair in YES_NO for word in pair}
    return np.asarray(plain(texts).map(meaning), dtype=np.float64)


def are_booleans(texts: pd.Series) -> bool:
    """Letters count only in their pairs: F and N may well be forest and non-forest."""
    words = set(plain(texts))
    return any(words == set(pair) or (words < set(pair) and len(pair[0]) > 1) for pair in YES_NO)


def detection_marks(table: Table, column: str) -> NDArray[np.int8]:
    """For each row 1, 0, MISSING, EMPTY or UNREADABLE."""
    texts, codes = table.distinct(column)
    # Hundreds of species' columns hold the same few texts, which need reading only once.
    marks = _few_marks(tuple(texts)) if len(texts) <= 20 else _marks(texts)
    return spread(marks, codes, EMPTY)


def looks_like_detections(table: Table, column: str) -> bool:
    marks = detection_marks(table, column)
    return bool((marks >= 0).sum() > (marks == UNREADABLE).sum())


@functools.lru_cache(maxsize=256)
def _few_marks(texts: tuple[str, ...]) -> NDArray[np.int8]:
    return _marks(pd.Series(texts, dtype="str"))


def _marks(texts: pd.Series) -> NDArray[np.int8]:
    words = plain(texts)
    counts = booleans(texts)
    for decimal in ",.":  # either way of reading 1,000 is a detection
        read = numbers(texts, decimal)
        counts = np.where((read >= 0) & (read == np.round(read)), read, counts)
    cases = [
        (counts > 0) | words.isin(DETECTED),
        (counts == 0) | words.isin(NOT_DETECTED),
        words.isin(NO_VALUE),
    ]
    return np.select(cases, [1, 0, MISSING], UNREADABLE).astype(np.int8)
