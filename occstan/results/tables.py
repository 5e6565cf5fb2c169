"""From draws to the rows of the tidy tables."""

from typing import Literal

import numpy as np
import pandas as pd

from occstan.engines.draws import Draws
from occstan.model.design import Array
from occstan.model.formulas import Formulas
from occstan.model.groups import Groups
from occstan.model.model import Model
from occstan.results.posterior import FIT_STANDARD


def summary_table(labels: pd.DataFrame, summary: dict[str, Array], draws: Draws) -> pd.DataFrame:
    """The labels, their summaries, and then the marks of failed diagnostics."""
    ess = np.minimum(summary["ess_bulk"], summary["ess_tail"])
    converged = (summary["rhat"] <= FIT_STANDARD.rhat) & (ess >= FIT_STANDARD.ess)
    table = labels.reset_index(drop=True).assign(**summary)
    return table.assign(converged=converged, divergences=draws.divergences)


def coefficient_draws(
    draws: Draws, formulas: Formulas, species: pd.Index, groups: Groups | None
) -> list[tuple[pd.DataFrame, Array]]:
    """The labels and draws (chain x draw x label) of species, community means and their sds."""
    endings = [f" ({name})" for name in groups.names] if groups else [""]
    parts = []
    for names, values in [
        (list(species), formulas.report(draws.coefficients)),
        ([f"community mean{end}" for end in endings], formulas.report(draws.community_mean)),
        ([f"community sd{end}" for end in endings], formulas.report_sd(draws.community_sd)),
    ]:
        labels = pd.DataFrame({"species": names}).merge(formulas.labels, how="cross")
        values = values.reshape(*values.shape[:2], -1)
        fitted = ~np.isnan(values[0, 0])
        if fitted.any():
            parts.append((labels[fitted], values if fitted.all() else values[..., fitted]))
    return parts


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
