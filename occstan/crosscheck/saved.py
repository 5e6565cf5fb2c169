"""The effects in a jagsUI summary that a user saved, matched with the survey's species."""

import re
from collections import Counter
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Codes, Table, first
from occstan.readers.covariates import read_covariate
from occstan.readers.tables import read_table
from occstan.survey.names import listing
from occstan.survey.survey import Survey

# Our name for each of jagsUI's columns, and how R may spell it: data.frame() makes X2.5. of 2.5%.
COLUMNS = {
    "mean": ("mean",),
    "sd": ("sd",),
    "lower": ("2.5%", "X2.5."),
    "median": ("50%", "X50."),
    "upper": ("97.5%", "X97.5."),
    "gelman_rubin": ("Rhat",),
    "n_eff": ("n.eff",),
}
NEEDED = ("mean", "sd", "lower", "upper")
HOW_TO_SAVE = 'Save it in R with write.csv(fit$summary, "jags.csv").'


def read_species_order(order: Any, survey: Survey) -> list[str]:
    """The species that JAGS numbered 1, 2, 3..., from a list or a table's `species` column.

    Species that were never detected may be left out, as many analyses leave them.
    """
    if isinstance(order, str | PathLike | pd.DataFrame):
        table = read_table(order, "species order", keys=["species"])
    else:
        table = read_table(pd.DataFrame({"species": list(order)}), "species order")
    names = table.frame[table.need("species")].dropna().tolist()
    for name, count in Counter(names).items():
        if name not in survey.species.index:
            raise InputError(f"The species order has {name!r}, which is not in the survey.")
        if count > 1:
            raise InputError(f"The species order has {name!r} {count} times. List each once.")
    detected = survey.species.index[survey.detection_counts > 0]
    if absent := list(detected.difference(names)):
        raise InputError(
            f"The species order lists {len(names)} of the survey's {len(survey.species)} species, "
            f"and lacks {absent[0]!r}, which was detected. List every species that JAGS fitted, "
            "and give the same survey that JAGS had."
        )
    return names


def read_saved_effects(source: Any, parameter: str, species: list[str]) -> pd.DataFrame:
    """The rows `parameter[1]`, `parameter[2]`... of a summary, indexed by species."""
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_integer_dtype(source.index):
        source = source.reset_index()
    table = read_table(source, "jagsUI", keys=["mean"])
    found = {ours: name for ours, theirs in COLUMNS.items() if (name := table.find(*theirs))}
    if absent := [COLUMNS[name][0] for name in NEEDED if name not in found]:
        raise InputError(f"{table.name} has no column {absent[0]}. {HOW_TO_SAVE}")

    rows = table.take(_rows_of(table, parameter, len(species)))
    effects = pd.DataFrame()
    for ours, name in found.items():
        column = read_covariate(rows, name, "number")
        # The other columns may have gaps: one chain gives no Rhat.
        if ours in NEEDED and (gaps := column.values.isna().to_numpy()).any():
            raise InputError(f"{rows.where(first(gaps), name)} is not a number.")
        effects[ours] = column.values
    if (np.abs(effects[["mean", "lower", "upper"]]) > 1).any(axis=None):
        raise InputError(
            f"{parameter} in {table.name} goes beyond -1 to 1, so it is not a treatment effect. "
            "Name the parameter that is occupancy if treated minus occupancy if not."
        )
    return effects.reindex(columns=list(COLUMNS)).set_axis(pd.Index(species, name="species"))


def _rows_of(table: Table, parameter: str, count: int) -> Codes:
    """The row of each element, in the order of JAGS's index and not of the file."""
    # Row names come first, though a file saved twice over has row numbers before them.
    for _, cells in table.frame.items():
        index = cells.str.extract(rf"^{re.escape(parameter)}\[\s*(\d{{1,9}})\s*\]$")[0].dropna()
        if len(index):
            break
    else:
        vectors = table.frame.stack().str.extract(r"^(.+)\[\d+\]$")[0].dropna().unique()
        raise InputError(
            f"{table.name} has no rows {parameter}[1], {parameter}[2] and so on. "
            + (f"It has {listing(list(vectors))}." if len(vectors) else HOW_TO_SAVE)
        )
    index = index.astype(int).sort_values()
    if len(index) != count:
        raise InputError(
            f"{table.name} has {len(index)} rows of {parameter}, but the species order lists "
            f"{count} species. List just those that JAGS fitted."
        )
    if absent := set(range(1, count + 1)) - set(index):
        raise InputError(f"{table.name} has no row {parameter}[{min(absent)}]. {HOW_TO_SAVE}")
    return table.cells.index.get_indexer(index.index)
