"""How well each model predicts one species' detections at one site, were they left out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from occstan.model.design import Array
from occstan.model.likelihood import site_terms
from occstan.model.model import Model
from occstan.posterior.psis import psis_loo, reliable_k
from occstan.posterior.thinning import thin

# Draws are thinned once terms x draws passes this.
BUDGET = 10_000_000
# Below this, the error of a difference is not to be trusted (Sivula and others, 2020).
SMALLEST_DIFFERENCE = 4


@dataclass(frozen=True, eq=False)
class Loo:
    """One model's terms, species by sites; NaN where a species was never looked for."""

    elpd: Array
    pareto_k: Array
    draws: int


def leave_one_out(model: Model, coefficients: Array) -> Loo:
    design, detections = model.design, model.detections
    cost = sum(len(t.occupancy) + len(t.detection) for t in site_terms(design, detections))
    draws = thin(coefficients, BUDGET // cost, at_least=1000)
    results = np.empty((2, len(detections), len(design.occupancy.matrix)))
    for species, terms in enumerate(site_terms(design, detections)):
        values = np.array(psis_loo(terms.log_likelihood(draws[:, species])))
        results[:, species] = np.where(terms.surveyed, values, np.nan)[:, terms.term]
    return Loo(results[0], results[1], len(draws))


def rank_models(terms: Mapping[str, Loo]) -> pd.DataFrame:
    """The models, best first. Species share sites, so errors are taken over sites' totals."""
    by_site = {name: np.nansum(loo.elpd, axis=0) for name, loo in terms.items()}
    order = sorted(by_site, key=lambda name: -by_site[name].sum())

    def error(values: Array) -> float:
        return np.sqrt(len(values) * values.var(ddof=1)) if len(values) > 1 else np.nan

    rows = []
    for name in order:
        loo, difference = terms[name], by_site[name] - by_site[order[0]]
        rows.append(
            {
                "model": name,
                "elpd": by_site[name].sum(),
                "se": error(by_site[name]),
                "difference": difference.sum(),
                "difference_se": error(difference),
                "worse": -difference.sum() > np.maximum(2 * error(difference), SMALLEST_DIFFERENCE),
                "terms": np.isfinite(loo.elpd).sum(),
                "max_pareto_k": np.nanmax(loo.pareto_k),
                "unreliable_terms": (loo.pareto_k > reliable_k(loo.draws)).sum(),
            }
        )
    return pd.DataFrame(rows)
