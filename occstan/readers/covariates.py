"""Columns of text as typed covariates, for surveys and for new rows to predict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers import values
from occstan.readers.cells import Mask, Table, first, spread
from occstan.readers.dates import column_dates, day_numbers, hours, years
from occstan.readers.labels import misspelling

# One of number, boolean, text, time, date, or DATE_FROM and a year.
Kind = str
# The kind of a date column that runs over New Year, followed by the year its days count from.
DATE_FROM = "date from "


@dataclass(frozen=True)
class Covariate:
    """A typed column, its kind, and the reason if a model cannot use it."""

    values: pd.Series
    kind: str
    problem: str | None = None


def read_covariates(table: Table, kinds: Mapping[str, str]) -> pd.DataFrame:
    """The named columns, each read as the kind that `Survey.kind` gave it, with no gaps."""
    columns = {}
    for name, kind in kinds.items():
        covariate = read_covariate(table, table.need(name), kind)
        if covariate.problem:
            raise InputError(covariate.problem)
        columns[name] = covariate.values
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)))


def read_covariate(table: Table, column: str, kind: str | None = None) -> Covariate:
    """One column as `kind`, or as the kind that most of its cells are."""
    texts, codes = table.distinct(column)
    gap = values.has_no_value(table, column)
    kind = kind or _likely_kind(table, column, gap)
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
    if gap.any() and not problem:
        more = f", nor have {gap.sum() - 1:,} more" if gap.sum() > 1 else ""
        problem = (
            f"{table.where(first(gap), column)} has no value{more}. "
            "Fill in every cell, or leave the column out of the model."
        )
    return Covariate(typed, kind, problem)


def _likely_kind(table: Table, column: str, gap: Mask) -> str:
    texts, codes = table.distinct(column)
    if gap.all():
        return "text"
    if found := column_dates(table, column):
        year = years(found.times[~np.isnat(found.times)])
        days = day_numbers(found.times, int(year.min()))
        over_new_year = year.max() > year.min() and np.nanmax(days) - np.nanmin(days) < 300
        return f"{DATE_FROM}{year.min()}" if over_new_year else "date"

    def mostly(read: values.Floats) -> bool:
        return 2 * spread(~np.isnan(read), codes, False).sum() > (~gap).sum()

    if mostly(np.fmax(values.numbers(texts, "."), values.numbers(texts, ","))):
        return "number"
    if mostly(hours(texts)):
        return "time"
    return "boolean" if values.are_booleans(texts[~values.is_no_value(texts)]) else "text"


def _numbers(table: Table, column: str, kind: str) -> tuple[values.Floats, str | None]:
    """Numbers, dates or times as numbers. New rows may give the last two as plain numbers."""
    texts, codes = table.distinct(column)
    if kind.startswith("date") and (found := column_dates(table, column)):
        year = int(kind.removeprefix(DATE_FROM)) if kind != "date" else None
        return day_numbers(found.times, year), found.doubt
    if kind == "time" and not np.isnan(clock := hours(texts)).all():
        return spread(clock, codes, np.nan), None
    numbers, unsure = values.table_numbers(table, texts)
    doubt = None
    if unsure.any():
        row = first(spread(unsure, codes, False))
        doubt = (
            f"{table.where(row, column)}: {table.text(row, column)!r} could have a decimal mark "
            "or a thousands mark. Name the decimal mark with --decimal . or --decimal ,"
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
