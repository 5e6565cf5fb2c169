"""From draws to the rows of the tidy tables."""

from typing import Literal

import numpy as np
import pandas as pd

from occstan.inference.draws import Draws
from occstan.inference.stopping import FIT_STANDARD
from occstan.model.design import Array
from occstan.model.formulas import Formulas
from occstan.model.groups import Groups
from occstan.model.model import Model


def summary_table(labels: pd.DataFrame, summary: pd.DataFrame, draws: Draws) -> pd.DataFrame:
    """The labels that have summaries, those summaries, and then the marks of failed diagnostics."""
    ess = np.minimum(summary["ess_bulk"], summary["ess_tail"])
    converged = (summary["rhat"] <= FIT_STANDARD.rhat) & (ess >= FIT_STANDARD.ess)
    table = labels.join(summary, how="inner").assign(converged=converged)
    return table.assign(divergences=draws.divergences).reset_index(drop=True)


def coefficient_labels(
    formulas: Formulas, species: pd.Index, groups: Groups | None
) -> pd.DataFrame:
    """A row for each place of `Posterior.reported`."""
    endings = [f" ({name})" for name in groups.names] if groups else [""]
    community = [f"community {what}{end}" for what in ("mean", "sd") for end in endings]
    return pd.DataFrame({"species": [*species, *community]}).merge(formulas.labels, how="cross")


def interval(draws: Array, counts: bool = False) -> dict[str, Array]:
    """The short summary of quantities by draws. Quantiles of counts are not interpolated."""
    method: Literal["nearest", "linear"] = "nearest" if counts else "linear"
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=1, method=method)
    return {"mean": draws.mean(axis=1), "lower": lower, "median": median, "upper": upper}


def prior_share(model: Model, draws: Draws, columns: list[int]) -> Array:
    """For each species, the share of their prior's variance that these coefficients still have.

    The prior of a pooled coefficient is its community's distribution.
    """
    group = np.zeros(len(model.detections), dtype=int) if model.groups is None else model.groups
    shares = []
    for column in columns:
        mean = np.nan_to_num(draws.community_mean[..., column])[..., group]
        sd = np.nan_to_num(draws.community_sd[..., column], nan=model.priors.coefficient_sd)
        shares.append(((draws.coefficients[..., column] - mean) / sd[..., group]).var(axis=(0, 1)))
    return np.mean(shares, axis=0)
