"""The table of visits: a row for each visit, or a row for each site and a column for each visit."""

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Table, first, matches
from occstan.readers.columns import Columns, with_site, with_visit
from occstan.readers.dates import column_dates
from occstan.readers.questions import naming
from occstan.readers.values import has_no_value
from occstan.readers.visit_columns import VISIT_STEMS, by_visit, covariate_families, families
from occstan.survey.names import fold, listing

# The covariate from columns such as visit1 and visit2, unless they hold dates.
UNNAMED_VALUE = "value"


def visit_table(table: Table, records: Table, columns: Columns) -> Table:
    """Visits go by their dates if the detections' do, or if the table has no other name."""
    table = with_site(table, columns)
    visit, date = columns.find(table, "visit"), columns.find(table, "date")
    named_by = set(records.origins.get("visit", pd.Categorical([])).categories)
    if date and (not visit or named_by.intersection(columns.find(records, "date"))):
        return with_visit(table, date)
    if not visit and (wide := _from_wide(table, columns)):
        return wide
    return with_visit(table, columns.need(table, "visit"))


def _from_wide(table: Table, columns: Columns) -> Table | None:
    """A visit was made where any of its cells has a value."""
    found = families(table, columns)
    if not found:
        return None
    stem = max(found, key=lambda stem: (fold(stem) in VISIT_STEMS, len(found[stem])))
    name = stem
    if fold(stem) in VISIT_STEMS:
        dated = any(column_dates(table, column) for column in found[stem].values())
        name = "date" if dated else UNNAMED_VALUE
    stacks = covariate_families(table, found, [stem], columns) | {name: found[stem]}
    table = by_visit(table, stacks, set(found[stem]))
    return table.take(~np.all([has_no_value(table, name) for name in stacks], axis=0))


def with_site_from(records: Table, table: Table, columns: Columns) -> Table:
    """Records that name only their visit or deployment take its site from `table`."""
    if columns.find(records, "site"):
        return records
    site = columns.need(table, "site")
    shared = [name for name in table.columns if records.find(name) and name not in site]
    keys = [
        name for name in shared if table.cells[name].is_unique and not column_dates(table, name)
    ]
    keys = [name for name in keys if name in columns.find(table, "visit")] or keys
    if not keys:
        return records
    joins = [
        matches(records.put(key, pd.Categorical(records.cells[records.need(key)])), table, key)
        for key in keys
    ]
    if any(not np.array_equal(rows, joins[0]) for rows in joins):
        raise InputError(
            f"{records.name} has no site, and could take it from {table.name} by any of "
            f"{listing(keys)}. Name the right one, as in {naming('visit', keys[0])}."
        )
    if (joins[0] < 0).any():
        row, key = first(joins[0] < 0), records.need(keys[0])
        raise InputError(
            f"{records.where(row, key)}: {records.text(row, key)!r} is not in {table.name}, so its "
            "site is not known. Correct the cell, or add it there."
        )
    for column in site:
        records = records.put_from(column, table, joins[0])
    return records
