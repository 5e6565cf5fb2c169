"""How the arms differ in what was recorded about their sites, and in what was found there."""

import numpy as np
import pandas as pd

from occstan.model.allocation import Allocation
from occstan.model.arrays import Array
from occstan.model.covariates import changes_between_visits, covariate_names, unit_table
from occstan.model.model import Model
from occstan.model.plots import restates_treatment
from occstan.model.treatment import Contrast
from occstan.model.variables import level_text, level_texts
from occstan.survey.survey import Survey

# A covariate differs if it goes with the arm this closely, and a random allotment of the arms
# would this seldom go as closely with any covariate.
CORRELATION, CHANCE, SHUFFLES = 0.3, 0.05, 999
# A text column with more levels names places or holds notes.
MOST_LEVELS = 12
COLUMNS = ["covariate", "level", "control", "treated", "correlation", "differs", "in_model"]


def balance_table(model: Model, survey: Survey) -> pd.DataFrame | None:
    """Each covariate's mean, or each level's share, among the replicates of two arms.

    None unless arms are compared across sites: a change within a site owes nothing to its ground.
    """
    if not (treatment := model.treatment) or not treatment.arms:
        return None
    allocation = Allocation.of(treatment, survey)
    if allocation.over_time:
        return None
    design = {*treatment.variable.columns, *(n for t in model.occupancy.random for n in t.columns)}
    names = [
        name
        for name in covariate_names(survey)
        if name not in (*design, *survey.problems, model.season_column)
        and not changes_between_visits(survey, name)
        and not restates_treatment(survey, name, treatment, allocation)
    ]
    if not (columns := _as_numbers(survey, names)):
        return None
    replicate: Array = allocation.site
    if treatment.plots:
        plots = unit_table(survey, treatment.plots.columns).reset_index(drop=True)
        replicate = plots.groupby(list(plots)).ngroup().to_numpy()
    means = pd.DataFrame(columns).groupby(replicate).mean()
    arm = pd.Series(allocation.arm).groupby(replicate).first().to_numpy()
    control, tables = treatment.arms.levels[0], []
    for treated in treatment.arms.levels[1:]:
        both = np.isin(arm, [control, treated])
        table = _compare(means[both], arm[both] == treated).rename_axis(COLUMNS[:2]).reset_index()
        table["in_model"] = table["covariate"].isin(model.occupancy.columns)
        tables.append(
            table[COLUMNS].assign(contrast=Contrast(control=control, treated=treated).label)
        )
    return pd.concat(tables, ignore_index=True)


def found_by_arm(model: Model, survey: Survey) -> pd.DataFrame:
    """For each contrast and species, the units of each arm at which it was found.

    `differs` marks a gap beyond chance (Fisher's test), allowing for the number of species.
    """
    from scipy.stats import hypergeom  # Half a second to import, and few fits need it.

    assert model.treatment
    allocation, tables = Allocation.of(model.treatment, survey), []
    for contrast in model.treatment.contrasts:
        table = pd.DataFrame({"species": survey.species.index, "contrast": contrast.label})
        for name, setting in (("control", contrast.control), ("treated", contrast.treated)):
            # Counts over all of an arm's units say nothing of a change, or of a part of them.
            units = (allocation.applied == level_text(setting)) & (
                not (allocation.over_time or contrast.within)
            )
            table[name] = survey.detected_at_unit[:, units].sum(axis=1)
            table[f"{name}_of"] = survey.surveyed_at_unit[:, units].sum(axis=1)
        found, total = (
            table["control"] + table["treated"],
            table["control_of"] + table["treated_of"],
        )
        chance = hypergeom(total, found, table["treated_of"])
        tail = np.minimum(chance.cdf(table["treated"]), chance.sf(table["treated"] - 1))
        tables.append(table.assign(differs=2 * tail * len(table) < CHANCE))
    return pd.concat(tables, ignore_index=True)


def _as_numbers(survey: Survey, names: list[str]) -> dict[tuple[str, str], Array]:
    """By covariate and level. A number has no level, and a factor a 0/1 column for each."""
    columns = {}
    for name, values in unit_table(survey, names).items():
        if survey.kind(str(name)) not in ("text", "boolean"):
            columns[str(name), ""] = values.to_numpy(dtype=float)
        elif len(levels := np.unique(texts := level_texts(values).to_numpy())) <= MOST_LEVELS:
            columns |= {(str(name), level): 1.0 * (texts == level) for level in levels}
    return columns


def _compare(values: pd.DataFrame, is_treated: Array) -> pd.DataFrame:
    scores = ((values - values.mean()) / values.std(ddof=0)).fillna(0).to_numpy()
    arm = (is_treated - is_treated.mean()) / is_treated.std() / len(is_treated)
    rng, deck, correlation = np.random.default_rng(0), np.sort(arm), arm @ scores
    largest = np.array([np.abs(rng.permutation(deck) @ scores).max() for _ in range(SHUFFLES)])
    is_rare = (largest[:, None] >= np.abs(correlation) - 1e-9).mean(axis=0) < CHANCE
    return pd.DataFrame(
        {
            "control": values[~is_treated].mean(),
            "treated": values[is_treated].mean(),
            "correlation": correlation,
            "differs": is_rare & (np.abs(correlation) >= CORRELATION),
        }
    )
