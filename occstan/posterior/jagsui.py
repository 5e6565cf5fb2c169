"""The table that the R package jagsUI prints, from the draws of any engine."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from occstan.inference.diagnostics import gelman_rubin
from occstan.inference.run import Run
from occstan.model.arrays import Array
from occstan.model.reported import reported
from occstan.posterior.tables import effect_labels, subject_names
from occstan.survey.survey import Survey

QUANTILES = {"2.5%": 0.025, "25%": 0.25, "50%": 0.5, "75%": 0.75, "97.5%": 0.975}
# jagsUI takes chains whose variance is no more than this to be stuck, and gives them n.eff 1.
STUCK_VARIANCE = 1e-8


def jagsui_summary(run: Run, survey: Survey) -> pd.DataFrame:
    """The effects, which the literature calls lambda, and then every coefficient."""
    parts = []
    if treatment := run.model.treatment:
        labels = effect_labels(run.model, survey)
        ending = ", " + labels["contrast"] if len(treatment.contrasts) > 1 else ""
        names = list("lambda[" + labels["species"] + ending + "]")
        parts.append(jagsui_table(run.effect_draws.astype(float), names))
    for quantities, draws in reported(run.model, run.draws):
        subject = subject_names(run.model, survey, pd.DataFrame(quantities[:1]))[0]
        parts.append(jagsui_table(draws, [f"{q.process}[{subject}, {q.term}]" for q in quantities]))
    return pd.concat(parts)


def jagsui_table(draws: Array, names: Sequence[str]) -> pd.DataFrame:
    """A row for each name, from draws that are chain x draw x name.

    `overlap0` says whether the 95% interval holds zero, and `f` is the share of draws with the
    mean's sign. `Rhat` is coda's. `n.eff` rests on the spread of the chains' means, so it is noisy.
    """
    pooled = draws.reshape(-1, draws.shape[-1])
    table = pd.DataFrame(
        {"mean": pooled.mean(axis=0), "sd": pooled.std(axis=0, ddof=1)},
        index=pd.Index(names, name="parameter"),
    )
    table[list(QUANTILES)] = np.quantile(pooled, list(QUANTILES.values()), axis=0).T
    table["overlap0"] = (table["2.5%"] <= 0) & (table["97.5%"] >= 0)
    not_negative = (pooled >= 0).mean(axis=0)
    table["f"] = np.where(table["mean"] >= 0, not_negative, 1 - not_negative)
    table["Rhat"] = gelman_rubin(draws)
    table["n.eff"] = _effective_size(draws)
    return table


def _effective_size(draws: Array) -> Array:
    chains, length = draws.shape[:2]
    within = draws.var(axis=1, ddof=1).mean(axis=0)
    between = length * draws.mean(axis=1).var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.minimum(((length - 1) * within + between) / (length * between), 1)
    return np.where(within > STUCK_VARIANCE, np.round(chains * length * share), 1).astype(int)
