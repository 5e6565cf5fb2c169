"""Columns as typed covariates, for surveys and for new rows to predict.

A kind is number, boolean, text, or one of the kinds of time and date in `clocks`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers import clocks, values
from occstan.readers.cells import Mask, Table, first, spread
from occstan.readers.dates import column_dates, hours
from occstan.readers.labels import misspelling
from occstan.spelling import option


@dataclass(frozen=True)
class Covariate:
    """A typed column, its kind, and the reason if a model cannot use it.

    Attributes:
        only_gaps: whether filling its empty cells would mend it.
    """

    values: pd.Series
    kind: str
    problem: str | None = None
    only_gaps: bool = False


def read_covariates(table: Table, kinds: Mapping[str, str]) -> pd.DataFrame:
    """The named columns, each read as the kind that `Survey.kind` gave it, with no gaps."""
    columns = {}
    for name, kind in kinds.items():
        covariate = read_covariate(table, table.need(name), kind)
        if covariate.problem:
            raise InputError(covariate.problem)
        columns[name] = covariate.values
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)))


def read_covariate(
    table: Table, column: str, kind: str | None = None, *, yearly: bool = True
) -> Covariate:
    """One column as `kind`, or as its type, or as the kind that most of its cells are.

    With `yearly`, dates are days of their year. Without, they keep their years.
    """
    texts, codes = table.distinct(column)
    gap = codes < 0 if table.kinds.get(column) == "text" else values.has_no_value(table, column)
    kind = kind or _likely_kind(table, column, gap, yearly)
    if kind == "text":
        typed = pd.Series(table.cells[column].array, dtype="str").mask(gap)
        problem = values.failed_formula(table, column) or misspelling(table.take(~gap), column)
    elif kind == "boolean":
        truth = values.booleans(texts.replace({"1": "true", "0": "false"}))
        typed = pd.Series(spread(truth, codes, np.nan))
        problem = _stray(table, column, typed.isna().to_numpy() & ~gap, "true or false")
        typed = typed if typed.isna().any() else typed.astype(bool)
    else:
        numbers, problem = _numbers(table, column, kind)
        typed = pd.Series(numbers)
        expected = f"a {kind.split()[0]}"
        problem = problem or _stray(table, column, np.isnan(numbers) & ~gap, expected)
    if problem or not gap.any():
        return Covariate(typed, kind, problem)
    more = f", nor have {gap.sum() - 1:,} more" if gap.sum() > 1 else ""
    problem = (
        f"{table.where(first(gap), column)} has no value{more}. "
        "Fill in every cell, or leave the column out of the model."
    )
    return Covariate(typed, kind, problem, only_gaps=True)


def _likely_kind(table: Table, column: str, gap: Mask, yearly: bool) -> str:
    texts, codes = table.distinct(column)
    if gap.all() or table.kinds.get(column) == "text":
        return "text"
    if found := column_dates(table, column):
        return clocks.kind_of_dates(found.times, yearly=yearly)
    if column in table.kinds:
        return table.kinds[column]

    def mostly(read: values.Floats) -> bool:
        return 2 * spread(~np.isnan(read), codes, False).sum() > (~gap).sum()

    if mostly(np.fmax(values.numbers(texts, "."), values.numbers(texts, ","))):
        return "number"
    if mostly(clock := hours(texts)):
        return clocks.kind_of_times(clock)
    return "boolean" if values.are_booleans(texts[~values.is_no_value(texts)]) else "text"


def _numbers(table: Table, column: str, kind: str) -> tuple[values.Floats, str | None]:
    """Numbers, dates or times as numbers. New rows may give the last two as plain numbers."""
    texts, codes = table.distinct(column)
    if kind.startswith("date") and (found := column_dates(table, column)):
        return clocks.days(found.times, kind), found.doubt
    if kind.startswith("time") and not np.isnan(clock := hours(texts)).all():
        return spread(clocks.running_hours(clock, kind), codes, np.nan), None
    numbers, unsure = values.column_numbers(table, column)
    doubt = None
    if unsure.any():
        row = first(spread(unsure, codes, False))
        doubt = (
            f"{table.where(row, column)}: {table.text(row, column)!r} could have a decimal mark "
            f"or a thousands mark. Name the decimal mark with {option('decimal', '.')} or "
            f"{option('decimal', ',')}"
        )
    return spread(numbers, codes, np.nan), doubt


def _stray(table: Table, column: str, stray: Mask, expected: str) -> str | None:
    if not stray.any():
        return None
    row = first(stray)
    return (
        f"{table.where(row, column)}: {table.text(row, column)!r} is not {expected}. "
        "Correct the cell, or leave the column out of the model."
    )
