"""Each species' occupancy and detection as probabilities, averaged over the survey."""

import numpy as np
import pandas as pd

from occstan.inference.run import Run
from occstan.model.arrays import chunks, inv_logit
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
        distinct, kind = rows.distinct()
        draws = run.draws.flat(max(BUDGET // (species * len(distinct)), 500))
        total, counts = np.zeros((*draws.shape, species)), np.bincount(kind)
        for chunk in chunks(len(distinct), total.size, BLOCK):
            chances = inv_logit(submodel.linear_predictor(draws, distinct[chunk]))
            total += np.tensordot(counts[chunk], chances, axes=1)
        summary = interval(total.T / len(rows))
        tables.append(species_table(survey).assign(process=submodel.process, **summary))
    return pd.concat(tables, ignore_index=True)
