"""Finding the groups of sites to which a treatment was applied, by their values alone.

Sites of one group share more than the treatment, so the groups are the replicates. A column shows
such groups if each of its values lies in one arm, more purely than chance would give.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.allocation import Allocation
from occstan.model.arrays import Index
from occstan.model.covariates import changes_between_visits, covariate_names, unit_table
from occstan.model.treatment import Plots, Treatment
from occstan.model.variables import level_text, level_texts
from occstan.spelling import option
from occstan.survey.names import fold
from occstan.survey.survey import Survey

# How seldom chance must sort the groups so purely. A few ties in a measurement need more than
# groups that hold most of the sites.
CHANCE, CHANCE_OF_TIES = 0.05, 0.001
SHUFFLES, MOST_SHUFFLED = 5000, 200
# A column with one of these at just the control sites describes the treatment, as an amount or a
# second label does. That is not assumed of a column whose name is that of a place.
UNTREATED = {"0", "false", "none", "control", "untreated", "reference"}
PLACE = re.compile("plot|block|stand|farm|field|transect|grid|area|region|group|site|unit")


def find_plots(
    survey: Survey, treatment: Treatment, named: Sequence[tuple[str, ...]], search: bool
) -> list[Plots]:
    """Each grouping whose groups lie in one arm, the one with the fewest groups last.

    Args:
        named: the columns of the formula's random terms, which need no proof against chance.
        search: look through the survey's other columns too.
    """
    allocation = Allocation.of(treatment, survey)
    used = {*treatment.variable.columns, *(name for columns in named for name in columns)}
    others = [name for name in covariate_names(survey) if search and name not in used]
    others = [
        name for name in others if not restates_treatment(survey, name, treatment, allocation)
    ]
    # Of columns that group alike, text is likelier to be the name, and a number a measurement.
    others.sort(key=lambda name: survey.kind(name) != "text")
    groupings = {columns: _groups(survey, columns) for columns in [*named, *zip(others)]}
    usable = {columns: groups for columns, groups in groupings.items() if groups is not None}

    found: dict[tuple[str, ...], Index] = {}
    for columns, groups in sorted(usable.items(), key=lambda item: -item[1].max()):
        finer = [each for each in found.values() if _lies_in(each, groups)]
        members = np.unique(finer[-1], return_index=True)[1] if finer else np.arange(len(groups))
        if groups.max() + 1 < len(members) and any(
            _lies_in(groups, arms)
            and (columns in named or _is_beyond_chance(groups[members], arms[members]))
            for arms in _arms(allocation)
        ):
            _require_complete(survey, columns)
            found[columns] = groups
    arms = allocation.site_arms
    return [
        Plots(columns=columns, counts=Counter(dict(zip(groups, arms, strict=True)).values()))
        for columns, groups in found.items()
    ]


def restates_treatment(
    survey: Survey, name: str, treatment: Treatment, allocation: Allocation
) -> bool:
    """Whether a column is a second label for the arms, or the amount of the treatment."""
    if name in survey.problems or PLACE.search(fold(name)) or changes_between_visits(survey, name):
        return False
    control = level_text(treatment.settings[0])
    values = level_texts(unit_table(survey, [name])[name]).str.casefold()
    return np.array_equal(values.isin({*UNTREATED, control.casefold()}), allocation.arm == control)


def _groups(survey: Survey, columns: tuple[str, ...]) -> Index | None:
    """Each site's group, from 0; None if it changes. A site with a blank is in none but its own."""
    if all(name in survey.sites for name in columns):
        table, site = survey.sites, np.arange(len(survey.sites))
    else:
        table = survey.visits.join(survey.sites.filter(columns), on="site")
        site = survey.visit_site
    codes = table.reset_index(drop=True).groupby(list(columns)).ngroup().to_numpy()
    groups = pd.factorize(np.where(np.isnan(codes), -1 - site, codes))[0]
    return groups[np.unique(site, return_index=True)[1]] if _lies_in(site, groups) else None


def _arms(allocation: Allocation) -> Iterator[Index]:
    """Each site's arm; then, for staggered treatments, its arm and the time that it began."""
    arms = pd.factorize(allocation.site_arms)[0]
    yield arms
    if allocation.over_time:
        yield arms + (arms.max() + 1) * allocation.starts


def _lies_in(inner: Index, outer: Index) -> bool:
    """Whether each group of the first lies within one group of the second."""
    example = np.empty(inner.max() + 1, dtype=np.intp)
    example[inner] = outer
    return bool((example[inner] == outer).all())


def _is_beyond_chance(groups: Index, arms: Index) -> bool:
    """Whether the same arms, dealt out at random, would seldom leave every group pure."""
    shared = np.bincount(groups)[groups] > 1
    together = np.sort(groups[shared])[:MOST_SHUFFLED]
    pairs = np.flatnonzero(np.diff(together) == 0)
    rng, needed = np.random.default_rng(0), CHANCE if shared.mean() >= 0.5 else CHANCE_OF_TIES
    deck = np.sort(arms)  # So that the order of the sites does not matter.
    dealt = np.array([rng.choice(deck, len(together), replace=False) for _ in range(SHUFFLES)])
    return bool((dealt[:, pairs] == dealt[:, pairs + 1]).all(axis=1).mean() < needed)


def _require_complete(survey: Survey, columns: tuple[str, ...]) -> None:
    for name in columns:
        if name in survey.problems:
            raise InputError(
                f"{name} shows that the treatment was applied to groups of sites, so the model "
                f"needs it. {survey.problems[name]} If the sites are independent, add "
                f"{option('independent_sites', True)}."
            )
