"""Long and wide tables of detections, brought to one long form.

The long form has `site` and `visit`, then `species` and `detected` if the file says them.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from occstan.errors import InputError
from occstan.readers.cells import Table, categorical, check_table_size, repeated
from occstan.readers.columns import (
    KEYS,
    USUAL_NAMES,
    Columns,
    as_role,
    option,
    with_site,
    with_species,
    with_visit,
)
from occstan.readers.counts import (
    listed_columns,
    looks_like_detections,
    may_be_species,
    species_columns,
)
from occstan.readers.dates import dates
from occstan.readers.gather import spare_columns
from occstan.readers.tables import is_unnamed
from occstan.survey.names import fold, listing

# Numbered columns such as y.1, date_2 or Visit 3, by stem and then by visit.
Families = dict[str, dict[str, str]]

NUMBERED = re.compile(r"(.*?)[._ -]?\[?0*([0-9]{1,6})\]?")
DAY_AND_MONTH = re.compile("[0-9]{1,2}[- ](?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
DETECTION_STEMS = (
    *USUAL_NAMES["detected"],
    "",
    "visit",
    "occasion",
    "occ",
    "v",
    "o",
    "det",
    "rep",
    "survey",
)


def long_form(table: Table, columns: Columns, listed: list[str] | None) -> tuple[Table, bool]:
    """The long form of any layout, and whether the file was wide. `listed` are known species."""
    for role in ("visit", "species", "covariate"):
        columns.check_used(role, table)
    table = with_site(table, columns)
    visit, species, detected = (columns.find(table, role) for role in KEYS[1:])
    if species:
        table = with_species(table, species)
    if (
        detected
        and fold(detected[0]) == "y"
        and table.find("x")
        and "detected" not in columns.given
    ):
        detected = []  # a coordinate
    if not visit:
        date = table.find("date")
        if stacked := _stack_visits(table, columns, detected, listed, has_date=bool(date)):
            return stacked, True
        if not date:
            table.need(
                "visit",
                "Name it with --column visit=NAME. If each visit has a column, number them "
                "(y.1, y.2) or list them: --column detected=May,June",
            )
        visit = [str(date)]
    columns.check_used("detected", table)
    table = with_visit(table, visit)
    if len(detected) == 1:
        return as_role(table, "detected", detected), False
    if species and detected:
        raise InputError(f"{table.name} has a species column, so --column detected takes one name.")
    ruled_out = not detected and [] in (columns.given.get("species"), columns.given.get("detected"))
    if not species and not ruled_out:
        if detected:
            names = {name: name for name in detected}
        elif listed:
            names = listed_columns(table, listed)
            rest = [
                n for n in spare_columns(table) if may_be_species(n) and n not in names.values()
            ]
            if names and (rest := [name for name in rest if looks_like_detections(table, name)]):
                table = table.noting(
                    f"Not listed as species, so read as covariates: {listing(rest)}."
                )
        else:
            others = [*visit, *columns.find(table, "site"), *columns.find(table, "covariate")]
            names = species_columns(table, others)
            note = f"These columns of {table.name} were read as species: {listing([*names], 100)}."
            table = table.noting(note) if names else table
        if names:
            return _stack(table, "species", {"detected": names}), True
    return table, False


def _families(table: Table) -> Families:
    families: Families = defaultdict(dict)
    stems: dict[str, str] = {}
    is_date = ~np.isnat(dates(pd.Series(table.columns, dtype="str"), "dmy"))
    is_date |= ~np.isnat(dates(pd.Series(table.columns, dtype="str"), "mdy"))
    for column, dated in zip(table.columns, is_date, strict=True):
        if dated or DAY_AND_MONTH.fullmatch(fold(column)):
            families[""][column] = column
        elif not is_unnamed(column) and (match := NUMBERED.fullmatch(column)):
            family = families[stems.setdefault(fold(match[1]), match[1])]
            if family.setdefault(match[2], column) != column:
                raise InputError(
                    f"{table.name}: columns {family[match[2]]!r} and {column!r} are the same "
                    "visit. Rename one."
                )
    return {stem: family for stem, family in families.items() if len(family) > 1}


def _stack_visits(
    table: Table, columns: Columns, detected: list[str], listed: list[str] | None, has_date: bool
) -> Table | None:
    """The long form of a table with a column for each visit, or None if it is not one."""
    if len(detected) == 1 and (has_date or columns.given.get("detected")):
        return None
    families = _families(table)
    if len(detected) > 1:
        stems = [stem for stem in families if set(families[stem].values()) == set(detected)]
        if not stems:
            families = {"detected": {name: name for name in detected}}
            stems = ["detected"]
    else:
        stems = _detection_stems(table, families, columns, listed, has_date or bool(detected))
    if not stems:
        return None
    visits = {visit for stem in stems for visit in families[stem]}
    # cover2010 and cover2020 are two covariates of the site, not one of the visits.
    stacks = {
        stem if stem in stems or fold(stem) not in KEYS else f"{stem} value": family
        for stem, family in families.items()
        if stem in stems or (stem and visits & set(family))
    }
    if len(stems) == 1:
        if fold(stems[0]) not in DETECTION_STEMS:
            names = listing([*families[stems[0]].values()])
            table = table.noting(f"These columns of {table.name} were read as visits: {names}.")
        stacks["detected"] = stacks.pop(stems[0])
    plain = [column for stem in stacks if (column := table.find(stem)) and column != "species"]
    table = _stack(table.drop(plain), "visit", stacks, visits)
    table = replace(with_visit(table, ["visit"]), by_visit=frozenset(stacks))
    if len(stems) > 1:
        table = _stack(table, "species", {"detected": {stem: stem for stem in stems}})
    return table


def _detection_stems(
    table: Table, families: Families, columns: Columns, listed: list[str] | None, strict: bool
) -> list[str]:
    """The family that holds the detections, or one family for each species.

    With `strict`, the table may well be long, so only the usual stems count.
    """
    spelt = {fold(stem): stem for stem in families}
    if "detected" in columns.given:
        return [spelt[fold(name)] for name in columns.given["detected"] if fold(name) in spelt]
    if "species" not in table and (
        own := [spelt[fold(n)] for n in listed or [] if fold(n) in spelt]
    ):
        return own
    usual = [spelt[stem] for stem in DETECTION_STEMS if stem in spelt]
    likely = [
        stem
        for stem in usual or ([] if strict else families)
        if any(looks_like_detections(table, column) for column in families[stem].values())
    ]
    if len(likely) > 1 and not usual:
        likely = [stem for stem in likely if may_be_species(stem)]
        if len(likely) > 1:
            raise InputError(
                f"{table.name} has several sets of numbered columns that could be detections: "
                f"{listing(likely)}. Name one with {option('detected', likely[0])}, or, if they "
                "are species, list them in a file and give it as --species."
            )
    return likely[:1]


def _stack(table: Table, key: str, stacks: Families, labels: set[str] | None = None) -> Table:
    """Make each family of columns one column, with each member's label in the column `key`."""
    order = sorted(labels or stacks["detected"])
    rows = len(table)
    check_table_size(table.name, rows, len(order))
    block = np.repeat(np.arange(len(order), dtype=np.int32), rows)
    members = [column for family in stacks.values() for column in family.values()]
    long = table.drop(members).take(np.tile(np.arange(rows, dtype=np.int32), len(order)))
    origins = {}
    for name, family in stacks.items():
        sources = [family.get(label) for label in order]
        cells = [
            table.cells[column].array if column else repeated(None, rows) for column in sources
        ]
        long = long.put(name, union_categoricals(cells))
        origins[name] = (
            union_categoricals([table.origins[str(column)] for column in sources])
            if all(column in table.origins for column in sources)
            else categorical(sources, block)
        )
    long = long.put(key, categorical(order, block))
    origins[key] = origins.get("detected", categorical(order, block))
    return replace(long, origins=long.origins | origins)
