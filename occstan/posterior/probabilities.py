"""Each species' occupancy and detection as probabilities, averaged over the survey."""

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan.inference.run import Run
from occstan.model.submodel import Rows
from occstan.posterior.tables import interval, species_table
from occstan.survey.survey import Survey

# Draws are thinned once species x distinct rows x draws passes the first, and the logits are
# worked out in blocks of the second.
BUDGET, BLOCK = 20_000_000, 2_000_000


def probability_table(run: Run, survey: Survey) -> pd.DataFrame:
    """A row for each process and species: psi over the units, and p over the visits."""
    tables, species = [], run.model.species
    for submodel in run.model.submodels:
        rows: Rows = getattr(run.data, submodel.process)
        _, first, counts = np.unique(rows.values, axis=0, return_index=True, return_counts=True)
        draws = run.draws.flat(max(BUDGET // (species * len(first)), 500))
        total, step = np.zeros((*draws.shape, species)), max(BLOCK // (species * draws.shape[0]), 1)
        for start in range(0, len(first), step):
            block = slice(start, start + step)
            chances = expit(submodel.linear_predictor(draws, rows[first[block]]))
            total += np.tensordot(counts[block], chances, axes=1)
        summary = interval(total.T / len(rows))
        tables.append(species_table(survey).assign(process=submodel.process, **summary))
    return pd.concat(tables, ignore_index=True)
