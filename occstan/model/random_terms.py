"""Learning a submodel's random terms: those that were typed, and those that the survey needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.collinearity import new_directions
from occstan.model.covariates import table_for
from occstan.model.submodel import Submodel
from occstan.model.term import RandomTerm
from occstan.survey.survey import Survey

MAX_RANDOM_LEVELS = 20_000


def with_random_terms(
    submodel: Submodel, survey: Survey, groupings: Sequence[tuple[str, ...]], *, typed: bool
) -> Submodel:
    """Add a term for each grouping. One that can say nothing is left out or, if typed, refused."""
    for columns in groupings:
        table = table_for(survey, submodel.process, [*submodel.columns, *columns])
        term = RandomTerm.learn(columns, table)
        if not (reason := _why_needless(term, submodel, table)):
            submodel = replace(submodel, random=(*submodel.random, term))
        elif typed:
            raise InputError(f"{term.name} {reason}. Drop it from the {submodel.process} formula.")
    if (levels := sum(term.width for term in submodel.random)) > MAX_RANDOM_LEVELS:
        raise InputError(
            f"The random effects of {submodel.process} have {levels:,} levels, and the limit is "
            f"{MAX_RANDOM_LEVELS:,}. Fit one season or one region at a time."
        )
    return submodel


def _why_needless(term: RandomTerm, submodel: Submodel, table: pd.DataFrame) -> str | None:
    if term.width == 1:
        return "has only one level in this survey, so it can explain nothing"
    if term.width == len(table):
        row = "site" if submodel.process == "occupancy" else "visit"
        return f"gives every {row} a level of its own, so it cannot be told from chance"
    # Terms that group alike have one index.
    index = term.index(table)
    for other in submodel.random:
        if np.array_equal(other.index(table), index):
            return f"groups the survey just as {other.name} does"
    for fixed in submodel.terms:
        if fixed.width == term.width - 1 and fixed.columns == list(term.columns):
            matrix = np.column_stack([np.ones(len(table)), fixed.matrix(table, {})])
            if not (fixed.is_baseline or new_directions(np.eye(term.width)[index], matrix).size):
                return f"repeats the term {fixed.name}"
    return None
