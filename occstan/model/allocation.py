"""How the treatment was allotted to the survey's sites and seasons."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from occstan.model.arrays import Array, Index
from occstan.model.covariates import unit_table
from occstan.model.treatment import Treatment
from occstan.model.variables import level_texts
from occstan.survey.survey import Survey


@dataclass(frozen=True, eq=False)
class Allocation:
    """Each array has a value for each unit.

    Attributes:
        applied: the arm or dose that it has had by then, as text.
        arm: that which its site was given, at any time.
        site, period: the positions of its site and of its season, or of before and after.
        over_time: whether the effect is a change within sites, as in a before-after design.
    """

    applied: Array
    arm: Array
    site: Index
    period: Index
    over_time: bool

    @classmethod
    def of(cls, treatment: Treatment, survey: Survey) -> Self:
        within = [each.within for each in treatment.contrasts if each.within]
        units = unit_table(survey, [*treatment.variable.columns, *within])
        site, arms = survey.visit_site[survey.unit_starts], treatment.arms
        period = np.zeros(len(units), dtype=np.intp)
        if survey.seasons:
            period = pd.Index(survey.seasons).get_indexer(pd.Index(survey.units["season"]))
        applied = given = level_texts(units[treatment.column]).to_numpy()
        amount = units[treatment.column]
        if arms:
            applied = np.array(arms.levels, dtype=object)[arms.applied(units)]
            amount = pd.Series(given != arms.levels[0])
            if arms.after and not survey.seasons:
                period = arms.after.holds(units).astype(np.intp)
        arm = given[pd.Series(amount.to_numpy()).groupby(site).transform("idxmax")]
        changes = (applied != arm).any() or any(_changes(units[name], site) for name in within)
        return cls(applied, arm, site, period, bool(changes))

    @property
    def site_arms(self) -> Array:
        """The arm of each site."""
        return self.arm[np.unique(self.site, return_index=True)[1]]

    @property
    def starts(self) -> Index:
        """For each site, the first period in which it had its arm's treatment."""
        period = np.where(self.applied == self.arm, self.period, self.period.max() + 1)
        return pd.Series(period).groupby(self.site).min().to_numpy().astype(np.intp)

    @property
    def has_controls(self) -> bool:
        """Whether any period has units that were treated differently."""
        return _changes(pd.Series(self.applied), self.period)


def _changes(values: pd.Series, within: Index) -> bool:
    return bool(values.groupby(within).nunique().max() > 1)
