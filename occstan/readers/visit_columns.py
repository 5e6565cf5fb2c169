"""The layout with a column for each visit: y.1 and y.2, with wind.1 and wind.2 beside them."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Table
from occstan.readers.columns import KEYS, USUAL_NAMES, Columns, with_visit
from occstan.readers.dates import dates
from occstan.readers.questions import naming, question, sample
from occstan.readers.stack import Families, stack
from occstan.readers.tables import is_unnamed
from occstan.readers.values import detection_marks, looks_like_detections
from occstan.spelling import option
from occstan.survey.names import fold, listing

NUMBERED = re.compile(r"(.*?)[._ -]?\[?0*([0-9]{1,6})\]?")
SEASON_AND_VISIT = re.compile(r"(.*?)[._ -]?([0-9]{1,4}[._-][0-9]{1,3})")
DAY_AND_MONTH = re.compile("[0-9]{1,2}[- ](?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
VISIT_STEMS = ("", "x", "visit", "occasion", "occ", "v", "o", "rep", "survey")
DETECTION_STEMS = (*USUAL_NAMES["detected"], "det", *(stem for stem in VISIT_STEMS if stem != "x"))


def families(table: Table, columns: Columns) -> Families:
    """The numbered columns. Two numbers are a season and a visit if the detections have two."""
    headings = pd.Series(table.columns, dtype="str")
    is_date = ~np.isnat(dates(headings, "dmy")) | ~np.isnat(dates(headings, "mdy"))
    known = {fold(stem) for stem in (*DETECTION_STEMS, *columns.expected("detected"))}
    twice = [m for name in headings[~is_date] if (m := SEASON_AND_VISIT.fullmatch(name))]
    patterns = [SEASON_AND_VISIT] * any(fold(match[1]) in known for match in twice) + [NUMBERED]
    found: Families = defaultdict(dict)
    stems: dict[str, str] = {}
    for column, dated in zip(table.columns, is_date, strict=True):
        match = next(filter(None, (pattern.fullmatch(column) for pattern in patterns)), None)
        if dated or DAY_AND_MONTH.fullmatch(fold(column)):
            found[""][column] = column
        elif match and not is_unnamed(column):
            family = found[stems.setdefault(fold(match[1]), match[1])]
            if family.setdefault(match[2], column) != column:
                raise InputError(
                    f"{table.name}: columns {family[match[2]]!r} and {column!r} are the same "
                    "visit. Rename one."
                )
    return {stem: family for stem, family in found.items() if len(family) > 1}


def stack_visits(
    table: Table, columns: Columns, detected: list[str], listed: list[str] | None, dated: bool
) -> Table | None:
    """The long form of a table with a column for each visit, or None if it is not one."""
    if len(detected) == 1 and (dated or columns.given.get("detected")):
        return None
    found = families(table, columns)
    if len(detected) > 1:
        stems = [stem for stem in found if set(found[stem].values()) == set(detected)]
        if not stems:
            found, stems = {"detected": {name: name for name in detected}}, ["detected"]
    else:
        stems = _detection_stems(table, found, columns, listed, strict=dated or bool(detected))
    if not stems:
        return None
    visits = {visit for stem in stems for visit in found[stem]}
    stacks = covariate_families(table, found, stems, columns)
    if len(stems) > 1:
        table = by_visit(table, stacks | {stem: found[stem] for stem in stems}, visits)
        return stack(table, "species", {"detected": {stem: stem for stem in stems}}, stems)
    if fold(stems[0]) not in DETECTION_STEMS:
        names = listing([*found[stems[0]].values()])
        table = table.noting(f"These columns of {table.name} were read as visits: {names}.")
    return by_visit(table, stacks | {"detected": found[stems[0]]}, visits)


def covariate_families(
    table: Table, found: Families, stems: list[str], columns: Columns
) -> Families:
    """Those numbered as the visits are. cover2010 and cover2020 are two covariates of the site."""
    visits = {visit for stem in stems for visit in found[stem]}
    apart = {fold(name) for name in columns.expected("covariate")}
    stacks = {}
    for stem, family in found.items():
        if stem in stems or not stem or not visits & set(family):
            continue
        if set(family) == visits:
            stacks[stem if fold(stem) not in KEYS else f"{stem} value"] = family
        elif fold(stem) not in apart:
            raise InputError(
                f"{table.name} has {len(family)} columns like {next(iter(family.values()))!r}, "
                f"which do not match its {len(visits)} visits. If they describe the site, add "
                f"{naming('covariate', stem)}. If they describe visits, give one for each visit. "
                "If they describe seasons, number the visits by season, as in y.1.1 and y.2.1."
            )
    return stacks


def by_visit(table: Table, stacks: Families, visits: set[str]) -> Table:
    plain = [column for stem in stacks if (column := table.find(stem)) and column != "species"]
    table = stack(table.drop(plain), "visit", stacks, visits)
    return replace(with_visit(table, ["visit"]), by_visit=frozenset(stacks))


def _detection_stems(
    table: Table, found: Families, columns: Columns, listed: list[str] | None, *, strict: bool
) -> list[str]:
    """The family that holds the detections, or one family for each species.

    With `strict`, the table may well be long, so only the usual stems count.
    """
    spelt = {fold(stem): stem for stem in found}
    if "detected" in columns.given:
        return [spelt[fold(name)] for name in columns.given["detected"] if fold(name) in spelt]
    own = [spelt[fold(name)] for name in listed or [] if fold(name) in spelt]
    if own and "species" not in table:
        return own
    usual = [spelt[stem] for stem in DETECTION_STEMS if stem in spelt]
    marks = {
        stem: np.concatenate([detection_marks(table, column) for column in found[stem].values()])
        for stem in usual or ([] if strict else found)
        if any(looks_like_detections(table, column) for column in found[stem].values())
    }
    # Days and efforts are whole numbers too, but where there are detections there are zeros.
    likely = [stem for stem in marks if (marks[stem] < 1).any() and (marks[stem] == 0).any()]
    likely = likely or list(marks)
    if any(not np.array_equal(marks[stem], marks[likely[0]]) for stem in likely):
        readings = {
            naming("detected", *([stem] if stem else found[stem].values())): (
                f"({sample(table, next(iter(found[stem].values())))})"
            )
            for stem in likely
        }
        every = [column for stem in likely for column in found[stem].values()]
        if len(every) <= 12:
            readings[naming("detected", *every)] = "if they are all visits"
        raise question(
            f"{table.name} has several sets of numbered columns that could be detections.",
            readings | {option("species", "species.csv"): "if they are species, listed there"},
        )
    return likely[:1]
