"""The species together: what the treatment does to them, and how many they are."""

import numpy as np
import pandas as pd

from occstan.inference.run import Run
from occstan.inference.summary import summarise
from occstan.model.allocation import Allocation
from occstan.model.arrays import Array
from occstan.model.covariates import unit_table
from occstan.model.draws import TOTAL
from occstan.model.variables import level_text
from occstan.posterior.conclusions import is_close_call
from occstan.posterior.tables import interval
from occstan.survey.survey import Survey


def community_table(run: Run, survey: Survey, richness: Array) -> pd.DataFrame:
    """A row for each contrast and quantity. `richness` is unit x draw."""
    model = run.model
    assert model.treatment
    allocation = Allocation.of(model.treatment, survey)
    units, rows = unit_table(survey, model.occupancy.columns), []
    for number, contrast in enumerate(model.treatment.contrasts):
        effects = run.effects[:, :, number].astype(float)
        draws = {"mean effect": effects.mean(axis=2)}
        for name, members in model.groups.members.items() if model.groups else ():
            draws[f"mean effect ({name})"] = effects[..., members].mean(axis=2)
        draws["effect on richness"] = effects.sum(axis=2)
        control, treated = (
            (allocation.applied == level_text(setting)) & (contrast.weights(units) > 0)
            for setting in (contrast.control, contrast.treated)
        )
        # Against the years before, a trend that all sites share would pass for a difference.
        control &= np.isin(allocation.period, allocation.period[treated])
        if control.any() and treated.any() and contrast.beyond is None:
            draws["richness difference"] = richness[treated].mean(0) - richness[control].mean(0)
        for quantity, values in draws.items():
            summary = {name: x[0] for name, x in interval(np.reshape(values, (1, -1))).items()}
            rows.append({"quantity": quantity, **summary, "contrast": contrast.label})
    return pd.DataFrame(rows)


def total_richness(run: Run) -> pd.DataFrame:
    """The community's size. Its mean and upper end are blank if the survey cannot bound it."""
    totals = run.draws[TOTAL].reshape(1, -1).astype(float)
    table = pd.DataFrame({"quantity": "total richness", **interval(totals, counts=True)})
    # A tail that reaches the upper half of the room would go on if there were more.
    if table["upper"].item() > run.model.species + run.model.extras / 2:
        table[["mean", "upper"]] = np.nan
    return table.assign(contrast="")


def verdict_table(run: Run, contrasts: pd.DataFrame) -> pd.DataFrame:
    """More, fewer or unclear for each contrast. The figures are blank where none can be claimed.

    Unless the model pools the responses, the sum takes each rare species' prior at face value,
    and with unequal arms those priors all lean one way.
    """
    sums = pd.DataFrame(summarise(run.effects.sum(axis=3, dtype=float)))
    figures = sums[["median", "lower", "upper"]].where(
        contrasts["replicated"] & run.model.pools_responses
    )
    conclusion = np.select(
        [figures["lower"] > 0, figures["upper"] < 0], ["more", "fewer"], "unclear"
    )
    table = contrasts[["contrast"]].assign(conclusion=conclusion).join(figures)
    return table.assign(close_call=is_close_call(sums))
