"""How well each model predicts one species' detections at one unit, were they left out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from occstan.model.arrays import Array, Index
from occstan.model.covariates import unit_table
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.likelihood import histories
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
    results = np.empty((2, model.species, len(data.occupancy)))
    for species, own in enumerate(histories(model, data)):
        values = np.array(psis_loo(own.log_likelihood(draws)))
        results[:, species] = np.where(own.surveyed, values, np.nan)[:, own.of_unit]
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


def is_worse(difference: Any, error: Any) -> Any:
    return -difference > np.maximum(2 * error, SMALLEST_DIFFERENCE)


def rank_models(terms: Mapping[str, Loo], groups: Index) -> pd.DataFrame:
    """The models, best first. Errors are taken over the totals of the units' independent groups."""
    totals = {name: np.bincount(groups, np.nansum(loo.elpd, axis=0)) for name, loo in terms.items()}
    order = sorted(totals, key=lambda name: -totals[name].sum())

    rows = []
    for name in order:
        loo, difference = terms[name], totals[name] - totals[order[0]]
        rows.append(
            {
                "model": name,
                "elpd": totals[name].sum(),
                "se": error_of_sum(totals[name]),
                "difference": difference.sum(),
                "difference_se": error_of_sum(difference),
                "worse": is_worse(difference.sum(), error_of_sum(difference)),
                "terms": np.isfinite(loo.elpd).sum(),
                "max_pareto_k": np.nanmax(loo.pareto_k),
                "unreliable_terms": (loo.pareto_k > reliable_k(loo.draws)).sum(),
            }
        )
    return pd.DataFrame(rows)
