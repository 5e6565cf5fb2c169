"""The layouts with all of a site's visits in one row and no column for each: 01.10, or 2 of 5."""

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Codes, Table, categorical, check_table_size, first, spread
from occstan.readers.values import is_no_value, numbers

HISTORY = "[01.-]{2,}"


def holds_histories(table: Table, column: str) -> bool:
    texts = table.distinct(column)[0]
    texts = texts[~is_no_value(texts)]
    return bool(2 * texts.str.fullmatch(HISTORY).sum() > len(texts))


def split_histories(table: Table, column: str) -> Table:
    """A history has a character for each visit: 1, 0, or a dot or a dash for one not made."""
    texts, codes = table.distinct(column)
    length = int(texts.str.len().max())
    texts = texts.mask(is_no_value(texts), "." * length)
    wrong = ~texts.str.fullmatch(HISTORY) | (texts.str.len() != length)
    if wrong.any():
        row = first(spread(wrong, codes, False))
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)!r} is not a history of {length} "
            "visits, such as 01.10. Spreadsheets and read_csv drop its first zeros unless the "
            "column is text."
        )
    check_table_size(table.name, len(table), length)
    characters = np.array(texts, dtype=f"U{length}").view("U1").reshape(-1, length)
    marks = np.select([characters == "1", characters == "0"], [1, 0], 2)
    return _long(table, column, np.vstack([marks, np.full(length, 2)])[codes])


def split_totals(table: Table, column: str, out_of: str) -> Table:
    """Detections out of so many visits. With no visit covariate, their order cannot matter."""
    found, made = _whole(table, column), _whole(table, out_of)
    if (wrong := (found > made) | (np.isnan(made) & ~np.isnan(found))).any():
        row = first(wrong)
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)} detections cannot come from "
            f"{table.text(row, out_of) or 'no'} visits, as {out_of!r} has it. Correct the row."
        )
    made = np.where(np.isnan(found), 0, made)
    check_table_size(table.name, len(table) * int(made.max()))
    visit = np.arange(max(int(made.max()), 1))
    # Each row starts its detections at its own visit, or checks of fit would find the first best.
    start = pd.util.hash_pandas_object(table.cells[sorted(table.columns)], index=False) % 2**31
    turn = (visit + start.to_numpy(dtype=np.int64)[:, None]) % np.maximum(made, 1)[:, None]
    marks = np.where(visit < made[:, None], turn < found[:, None], 2)
    return _long(table.drop([out_of]), column, marks).noting(
        f"{column!r} was read as the number of visits with a detection, out of {out_of!r}. Which "
        "visits they were is not known, and does not change the estimates."
    )


def _whole(table: Table, column: str) -> np.ndarray:
    texts, codes = table.distinct(column)
    values = numbers(texts, ".")
    wrong = ~((values >= 0) & (values == np.round(values)) | is_no_value(texts))
    if wrong.any():
        row = first(spread(wrong, codes, False))
        raise InputError(
            f"{table.where(row, column)}: {table.text(row, column)!r} is not a number of visits. "
            "Write a whole number, or NA."
        )
    return spread(values, codes, np.nan)


def _long(table: Table, column: str, marks: Codes) -> Table:
    """From rows by visits, with 2 for a visit not made."""
    rows, visits = np.indices(marks.shape).reshape(2, -1)
    table = table.drop([column]).take(rows)
    table = table.put("visit", categorical(np.arange(1, marks.shape[1] + 1).astype(str), visits))
    return table.put("detected", categorical(["0", "1", "NA"], marks.ravel()), heading=column)
