"""The terms that keep a before-after design's effect apart from what it is not.

Without them, differences between sites that were there before, and trends that all sites share,
leak into the effect. With two periods they are the classical `impact` and `after` terms.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.model.collinearity import new_directions
from occstan.model.covariates import unit_table
from occstan.model.submodel import Submodel
from occstan.model.term import Term
from occstan.model.treatment import Treatment
from occstan.model.variables import Baseline, level_texts
from occstan.survey.survey import Survey


def with_baselines(occupancy: Submodel, treatment: Treatment, survey: Survey) -> Submodel:
    """Add those that are neither constant nor collinear with the terms before them."""
    after = treatment.arms.after if treatment.arms else None
    units = unit_table(survey, [*occupancy.columns, *survey.units.columns])
    groupings = {name: units[name].to_numpy() for name in survey.units.columns}
    if after:
        later, season = after.holds(units), groupings.get("season")
        groupings = {treatment.column: units[treatment.column].to_numpy(), after.column: later}
        if season is not None and pd.Series(later).groupby(season).nunique().max() > 1:
            groupings["season"] = season
    applied = pd.DataFrame(treatment.variable.encode(units))
    for by, groups in groupings.items():
        means = applied.groupby(groups).transform("mean").to_numpy()
        means = means - means.mean(axis=0)
        values = means @ new_directions(means, occupancy.encode(units).matrix)
        if values.size:
            # One scale for all columns, so that the order of the arms does not matter.
            values /= np.sqrt(values.var(axis=0, ddof=1).mean())
            levels, first = np.unique(level_texts(units[by]).to_numpy(), return_index=True)
            baseline = Baseline(by=by, levels=tuple(levels), values=values[first].tolist())
            occupancy = replace(occupancy, terms=(*occupancy.terms, Term(variables=(baseline,))))
    return occupancy
