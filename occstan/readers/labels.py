"""The names of sites, visits and species: their order, and telling typos from new names."""

import difflib
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Codes, Table, categorical, first, spread
from occstan.readers.dates import column_dates
from occstan.readers.values import numbers, plain
from occstan.spelling import option
from occstan.survey.names import fold, natural_order


def names_in(table: Table, column: str) -> pd.Index:
    return natural_order(table.distinct(column)[0].tolist())


def positions(table: Table, column: str, names: pd.Index) -> Codes:
    """Each row's position in `names`, or -1."""
    texts, codes = table.distinct(column)
    return spread(names.get_indexer(pd.Index(texts)).astype(np.int32), codes, -1)


def check_listed(table: Table, column: str, listed: Table, *, others: bool = False) -> None:
    """Refuse a name that its own table does not have. With `others`, only one that it misspells."""
    names = names_in(listed, column)
    unknown = (positions(table, column, names) < 0) & (table.codes(column) >= 0)
    if others:
        texts, codes = table.distinct(column)
        unknown &= spread(texts.map(_loose).isin(names.map(_loose)), codes, False)
    if not unknown.any():
        return
    row = first(unknown)
    name = table.text(row, column)
    near = nearest(name, names)
    hint = f" Is it {near!r}?" if near else ""
    keep = f" To keep only the species listed, add {option('only_listed', True)}."
    raise InputError(
        f"{table.where(row, column)}: the {column} {name!r} is not in {listed.name}.{hint} "
        f"Correct the name, or add it there.{keep if column == 'species' and not others else ''}"
    )


def check_names(table: Table, column: str, listed: Table | None, *, others: bool = False) -> None:
    """Names must be in their own table. With no such table, look for slips of spelling."""
    if listed:
        check_listed(table, column, listed, others=others)
    elif problem := misspelling(table, column):
        raise InputError(problem)


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The name that `name` may be a slip for."""
    spelt = {_loose(known): known for known in names}
    near = difflib.get_close_matches(_loose(name), spelt, n=1, cutoff=0.85)
    return spelt[near[0]] if near else None


def misspelling(table: Table, column: str) -> str | None:
    """A message if two names differ only in letter case, spacing or a full stop."""
    texts, codes = table.distinct(column)
    loose = plain(texts).str.replace(r"\.$|[ _]", "", regex=True)
    again = loose.duplicated().to_numpy()
    if not again.any():
        return None
    alike = np.flatnonzero(loose == loose.iloc[first(again)])
    rare, *_, usual = sorted(alike, key=lambda code: np.count_nonzero(codes == code))
    return (
        f"{table.where(first(codes == rare), column)}: {texts[rare]!r} is written "
        f"{texts[usual]!r} in other rows. Spell them alike, or give them clearly different names."
    )


def _loose(name: str) -> str:
    return re.sub(r"(?<![0-9])0+(?=[0-9])|\.0*$", "", fold(name))


def visit_labels(table: Table, column: str) -> pd.Categorical:
    """Visits under one spelling: 01 and 1.0 are visit 1, and dates are written 2024-01-31."""
    texts, codes = table.distinct(column)
    found = column_dates(table, column)
    if found is None:
        number = np.fmin(numbers(texts, "."), numbers(texts, ","))
        whole = (number == np.round(number)) & (np.abs(number) < 1e15)
        return categorical(
            texts.mask(whole, np.where(whole, number, 0).astype(np.int64).astype(str)), codes
        )
    if found.doubt:
        raise InputError(found.doubt)
    unread = np.isnat(found.times) & (codes >= 0)
    if unread.any():
        row = first(unread)
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)!r} is not a date like the "
            "other visits. Correct the cell."
        )
    codes, times = pd.factorize(found.times)
    written = pd.Series(np.datetime_as_string(times), dtype="str")
    return categorical(written.str.replace("T", " ").str.removesuffix(" 00:00:00"), codes)
