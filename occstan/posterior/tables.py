"""The tables of a run's effects and coefficients."""

from typing import Literal

import numpy as np
import pandas as pd

from occstan.inference.run import Run
from occstan.inference.stopping import FIT_STANDARD
from occstan.model.arrays import Array
from occstan.model.draws import Parameter
from occstan.model.model import Model
from occstan.model.reported import COMMUNITY_KINDS
from occstan.survey.survey import Survey


def species_table(survey: Survey) -> pd.DataFrame:
    return pd.DataFrame({"species": survey.species.index, "detections": survey.detection_counts})


def effect_labels(model: Model, survey: Survey) -> pd.DataFrame:
    """A row for each contrast and species, in the order of the effects."""
    assert model.treatment
    contrasts = pd.DataFrame({"contrast": [each.label for each in model.treatment.contrasts]})
    return contrasts.merge(species_table(survey), how="cross")


def effect_table(run: Run, survey: Survey) -> pd.DataFrame:
    table = effect_labels(run.model, survey).assign(**run.effect_summary)
    return to_the_end(_marked(table, run, FIT_STANDARD.rhat, FIT_STANDARD.ess), "contrast")


def coefficient_table(run: Run, survey: Survey) -> pd.DataFrame:
    """Each species' rows, then the communities'. `kind` says which a row is."""
    table = run.summary
    names = subject_names(run.model, survey, table)
    table = table.drop(columns="subject").assign(species=names)[
        ["species", *table.columns.drop("subject")]
    ]
    return to_the_end(_marked(table, run, *FIT_STANDARD.of_logits(run.chains.health)), "scale")


def total_table(run: Run) -> pd.DataFrame:
    """How well the community's size has settled. It has no row unless species are unlisted."""
    table = run.total_summary.assign(species="total richness")
    return _marked(table, run, *FIT_STANDARD.of_logits(run.chains.health))


def subject_names(model: Model, survey: Survey, quantities: pd.DataFrame) -> list[str]:
    """What stands in the column `species` of each quantity's row."""
    endings = [f" ({name})" if model.groups else "" for name in model.communities]
    species = list(survey.species.index)
    return [
        f"community {'mean' if kind == 'mean' else 'sd'}{endings[subject]}"
        if kind in COMMUNITY_KINDS
        else species[subject]
        for kind, subject in zip(quantities["kind"], quantities["subject"], strict=True)
    ]


def interval(draws: Array, counts: bool = False) -> dict[str, Array]:
    """The short summary of quantities by draws. Quantiles of counts are not interpolated."""
    method: Literal["nearest", "linear"] = "nearest" if counts else "linear"
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=1, method=method)
    return {"mean": draws.mean(axis=1), "lower": lower, "median": median, "upper": upper}


def prior_share(run: Run) -> Array:
    """For each species, the share of their prior's variance that its responses still have.

    The responses are the treatment's own coefficients or, with none, all of occupancy's. The prior
    of a pooled coefficient is its community's distribution.
    """
    model, draws, shares = run.model, run.draws, []
    for term in model.occupancy.terms:
        if model.treatment and (
            term.is_baseline or term.columns != model.treatment.variable.columns
        ):
            continue
        if term.is_shared and model.treatment is None and model.communities:
            continue
        mean, sd = model.prior(draws, "occupancy", term)
        deviates = (np.moveaxis(draws[Parameter("occupancy", term.name)], 2, 0) - mean) / sd
        shares.append(deviates.var(axis=(1, 2)))
    return np.hstack(shares).mean(axis=1)


def to_the_end(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table[[*table.columns.drop(column), column]] if column in table else table


def _marked(table: pd.DataFrame, run: Run, rhat: float, ess: float) -> pd.DataFrame:
    """With the marks of failed diagnostics."""
    converged = (table["rhat"] <= rhat) & (np.minimum(table["ess_bulk"], table["ess_tail"]) >= ess)
    return table.assign(converged=converged, divergences=run.chains.divergences)
