"""How well each model predicts one species' detections at one unit, were they left out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from occstan.model.arrays import Array, Index, in_threads
from occstan.model.covariates import unit_table
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.likelihood import Histories, histories
from occstan.model.model import Model
from occstan.posterior.psis import psis_loo, reliable_k
from occstan.survey.survey import Survey

# Draws are thinned once terms x draws passes this.
BUDGET = 10_000_000
# Below this, the error of a difference is not to be trusted (Sivula and others, 2020).
SMALLEST_DIFFERENCE = 4


@dataclass(frozen=True, eq=False)
class Loo:
    """One model's terms, species by units; NaN where a species was never looked for."""

    elpd: Array
    pareto_k: Array
    draws: int


def leave_one_out(model: Model, data: Dataset, draws: Draws) -> Loo:
    cost = sum(len(own.occupancy) + len(own.detection) for own in histories(model, data))
    draws = draws.flat(max(BUDGET // cost, 1000))

    def terms(own: Histories) -> Array:
        values = np.array(psis_loo(own.log_likelihood(draws)))
        return np.where(own.surveyed, values, np.nan)[:, own.of_unit]

    results = np.stack(in_threads(terms, histories(model, data), cost * draws.shape[0]), axis=1)
    return Loo(results[0], results[1], draws.shape[0])


def independent_groups(models: Iterable[Model], survey: Survey) -> tuple[str, Index]:
    """The largest groups of whole sites that any model gives an effect, and each unit's group."""
    name, groups = "site", survey.visit_site[survey.unit_starts]
    sites = groups
    for term in (term for model in models for term in model.occupancy.random):
        index = term.index(unit_table(survey, term.columns))
        if index.max() < groups.max() and pd.Series(index).groupby(sites).nunique().max() == 1:
            name, groups = ":".join(term.columns), index
    return name, groups


def error_of_sum(values: Array) -> float:
    return np.sqrt(len(values) * values.var(ddof=1)) if len(values) > 1 else np.nan


def group_totals(elpd: Iterable[Array], groups: Index) -> tuple[Array, Array]:
    """Model x group, from each model's species x unit: the totals, and those less the best's."""
    totals = np.array([np.bincount(groups, np.nansum(each, axis=0)) for each in elpd])
    return totals, totals - totals[totals.sum(axis=1).argmax()]


def is_worse(difference: Any, error: Any) -> Any:
    return -difference > np.maximum(2 * error, SMALLEST_DIFFERENCE)


def rank_models(terms: Mapping[str, Loo], groups: Index) -> pd.DataFrame:
    """The models, best first. Errors are taken over the totals of the units' independent groups."""
    totals, behind = group_totals((loo.elpd for loo in terms.values()), groups)

    rows = []
    for (name, loo), total, difference in zip(terms.items(), totals, behind, strict=True):
        error = error_of_sum(difference)
        rows.append(
            {
                "model": name,
                "elpd": total.sum(),
                "se": error_of_sum(total),
                "difference": difference.sum(),
                "difference_se": error,
                "worse": is_worse(difference.sum(), error),
                "terms": np.isfinite(loo.elpd).sum(),
                "max_pareto_k": np.nanmax(loo.pareto_k),
                "unreliable_terms": (loo.pareto_k > reliable_k(loo.draws)).sum(),
            }
        )
    return pd.DataFrame(sorted(rows, key=lambda row: -row["elpd"]))
