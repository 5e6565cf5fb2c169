"""Conditions on rows, such as `confidence >= 0.7 and verified == TRUE`.

Numbers go through the formulas' arithmetic, so a condition cannot run Python either.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import STANDING, Inputs, Mask, Table, categorical, first, matches
from occstan.readers.covariates import read_covariate
from occstan.readers.detections import has_standing
from occstan.readers.values import Floats, booleans, detection_marks, has_no_value
from occstan.spelling import option
from occstan.survey.expressions import Masked, find_column
from occstan.survey.names import fold, listing
from occstan.words import count

QUOTED = r""""[^"]*"|'[^']*'"""
WORD = rf"(?:{QUOTED}|true|false|na)"
TEXT_TEST = re.compile(
    rf"(.+?)(?:\s*(==|!=)\s*({WORD})|\s+(in|not in)\s*[(\[]\s*({WORD}(?:\s*,\s*{WORD})*)\s*[)\]])",
    re.IGNORECASE,
)


def judged(
    records: Table, visits: Table | None, conditions: Sequence[str]
) -> tuple[Table, Table | None]:
    """Both tables, with the rows that fail marked. A condition is on the visits if it can be."""
    for condition in conditions:
        choices = [_split(part, r"\sand\s|&+") for part in _split(condition, r"\sor\s|\|+")]
        known = list(dict.fromkeys([*records.columns, *(visits.columns if visits else [])]))
        try:
            names = [name for tests in choices for test in tests for name in _names(test, known)]
            if visits and all(map(visits.find, names)):
                visits = _judged(visits, condition, choices, names, "Those visits were left out.")
            else:
                outcome = "They count as no detection, and their visits stay."
                records = _judged(records, condition, choices, names, outcome)
        except InputError as error:
            raise InputError(f"In {option('where', condition)}: {error}") from error
    return records, visits


def _split(text: str, joiner: str) -> list[str]:
    parts = [""]
    for i, piece in enumerate(re.split(f"({QUOTED}|`[^`]*`)", text)):
        same, *others = [piece] if i % 2 else re.split(joiner, piece)
        parts[-1:] = [parts[-1] + same, *others]
    return [part.strip() for part in parts]


def _names(test: str, known: list[str]) -> list[str]:
    if match := TEXT_TEST.fullmatch(test):
        return [find_column(match[1].strip("`"), known, "column")]
    if re.search(QUOTED, re.sub("`[^`]*`", "", test)) or not re.search("[<>]|[=!]=", test):
        raise InputError(
            f"{test!r} is not a comparison such as score >= 0.7, kind == 'song' or "
            "kind in ('song', 'call'). Join several with `and` or `or`, without brackets."
        )
    return Masked(test, known).columns


def _judged(
    table: Table, condition: str, choices: list[list[str]], names: list[str], outcome: str
) -> Table:
    met = np.any([np.all([_met(table, t) for t in tests], axis=0) for tests in choices], axis=0)
    if not met.any():
        raise InputError(f"no row of {table.name} meets it. Check the names and the values.")
    gaps = {name: ~met & has_no_value(table, table.need(name)) for name in names}
    unscored = np.any([np.zeros(len(table), dtype=bool), *gaps.values()], axis=0)
    standing = np.select([unscored, ~met], [1, 0], -1)
    if STANDING in table:
        standing = np.where(met, table.codes(STANDING), standing)
    note = f"In {table.name}, {count((~met).sum(), 'row')} of {len(table):,} failed {condition!r}."
    if empty := [name for name in gaps if gaps[name].any()]:
        outcome += (
            f" That includes {unscored.sum():,} with no {listing(empty)}; to keep such rows, add "
            f"'or {empty[0]} == NA' to the condition."
        )
    table = table.put(STANDING, categorical(["rejected", "unscored"], standing))
    return table.noting(note if met.all() else f"{note} {outcome}")


def _met(table: Table, test: str) -> Mask:
    if match := TEXT_TEST.fullmatch(test):
        column = table.need(match[1].strip("`"))
        literals = re.findall(WORD, match[3] or match[5], re.IGNORECASE)
        equal = np.any([_equal(table, column, literal) for literal in literals], axis=0)
        return equal if (match[2] or match[4]).lower() in ("==", "in") else ~equal
    masked = Masked(test, table.columns)
    tree = masked.parse(masked.text)
    if not isinstance(tree, ast.Compare):
        raise InputError(f"{test!r} is not a comparison, such as score >= 0.7.")
    values = {name: _numbers(table, name) for name in masked.columns}
    met = np.broadcast_to(masked.calculate(tree, values.__getitem__) == 1, len(table))
    return np.all([met, *(~np.isnan(column) for column in values.values())], axis=0)


def _equal(table: Table, column: str, literal: str) -> Mask:
    if literal.lower() == "na":
        return has_no_value(table, column)
    texts, codes = table.distinct(column)
    if literal[0] in "\"'":
        same = (texts.map(fold) == fold(literal[1:-1])).to_numpy()
    else:
        same = booleans(texts.replace({"1": "true", "0": "false"})) == (literal.lower() == "true")
    return np.append(same, False)[codes]


def _numbers(table: Table, column: str) -> Floats:
    read = read_covariate(table, column, "number")
    if read.problem and not read.only_gaps:
        raise InputError(read.problem.split(" Correct the cell")[0])
    return read.values.to_numpy()


def without_rejected_visits(inputs: Inputs) -> Inputs:
    """Visits that failed a condition go with all their records, since they are no zeros."""
    records, visits = inputs.detections, inputs.visits
    if has_standing(records, "rejected").any():
        _check_on_records(records)
    if not visits or STANDING not in visits:
        return inputs
    rejected = visits.take(visits.codes(STANDING) >= 0)
    records = records.take(matches(records, rejected, *visits.keys) < 0)
    visits = visits.take(matches(visits, rejected, *visits.keys) < 0)
    return replace(inputs, detections=records, visits=visits)


def _check_on_records(table: Table) -> None:
    """A condition on the weather would turn a windy visit's detections into false zeros."""
    nothing = table.codes("species") < 0
    if "detected" in table:
        nothing |= detection_marks(table, "detected") == 0
    rejected = has_standing(table, "rejected")
    whole = table.put(STANDING, categorical(["no", "yes"], rejected.astype(np.int8)))
    if 0 < (rejected & nothing).sum() < nothing.sum() and not whole.varies(STANDING, *table.keys):
        raise InputError(
            f"{option('where')} turns down whole visits, as at "
            f"{table.row(first(rejected & nothing))}, and would make zeros of their detections. To "
            f"leave those visits out, put the condition's columns in {option('visits')}."
        )
