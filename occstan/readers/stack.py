"""Turning sets of columns into rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from pandas.api.types import union_categoricals

from occstan.readers.cells import Table, categorical, check_table_size, repeated

# Sets of columns, such as y.1, y.2 and wind.1, wind.2: by stem, and then by label.
Families = dict[str, dict[str, str]]


def stack(
    table: Table, key: str, families: Mapping[str, Mapping[str, str]], labels: Collection[str]
) -> Table:
    """Make each family one column, with a row for each of `labels`, which go in `key`."""
    order, rows = sorted(labels), len(table)
    check_table_size(table.name, rows, len(order))
    block = np.repeat(np.arange(len(order), dtype=np.int32), rows)
    members = [column for family in families.values() for column in family.values()]
    long = table.drop(members).take(np.tile(np.arange(rows, dtype=np.int32), len(order)))
    origins, kinds = {}, {}
    for name, family in families.items():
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
        typed = {table.kinds.get(column) for column in family.values()}
        if len(typed) == 1 and (kind := typed.pop()):
            kinds[name] = kind
    long = long.put(key, categorical(order, block))
    origins[key] = origins.get("detected", categorical(order, block))
    return replace(long, origins=long.origins | origins, kinds=long.kinds | kinds)
