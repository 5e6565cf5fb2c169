"""The sentence that people quote: what the treatment did to the community, and what else could."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.report.allocation import rows_of
from occstan.report.phrases import richness_effect
from occstan.spelling import option
from occstan.words import listed


@dataclass(frozen=True, eq=False)
class Headline:
    """The tables that it is made from. Each is None where there is no such table.

    Attributes:
        lead: the label of the fit whose `verdict` it is.
        allowed: the verdict if the treatment may change detection too.
        balance: how the arms differ in each covariate.
    """

    lead: str
    verdict: pd.DataFrame | None = None
    allowed: pd.DataFrame | None = None
    balance: pd.DataFrame | None = None

    def on_community(self, contrast: Any) -> list[str]:
        if self.verdict is None:
            return []
        row, model = rows_of(self.verdict, contrast), MODEL_LABELS[self.lead]
        if row["median"].isna().all():
            return [
                f"Under {model}, each species' response stands alone, so there is no conclusion "
                f"on the community. For one, use {option('model', 'msom')}."
            ]
        opening = (
            "Treated sites do not clearly hold more or fewer species."
            if (conclusion := row["conclusion"].item()) == "unclear"
            else f"Treated sites hold {conclusion} species."
        )
        if conclusion != "unclear" and row["close_call"].item():
            opening = f"Whether treated sites hold {conclusion} species is too close to call."
        return [f"{opening} Under {model}, a treated site holds {richness_effect(row)}."]

    def on_difference(self, contrast: Any) -> list[str]:
        """How the effect at one level of a covariate differs from that at another."""
        if self.verdict is None or (row := rows_of(self.verdict, contrast))["median"].isna().all():
            return []
        differs = "does not clearly differ" if row["conclusion"].item() == "unclear" else "differs"
        if differs == "differs" and row["close_call"].item():
            differs = "may differ, but that is too close to call"
        return [
            f"The treatment's effect on the community {differs}. Under {MODEL_LABELS[self.lead]}, "
            f"at {contrast.level} it brings {richness_effect(row)}."
        ]

    def rival_causes(self, contrast: Any) -> str:
        """What the survey itself shows could pass for the effect, to follow the first sentence."""
        return self._other_ground(contrast) + self._detection(contrast)

    def _other_ground(self, contrast: Any) -> str:
        if self.balance is None:
            return ""
        rows = self.balance[self.balance["contrast"] == f"{contrast.treated} - {contrast.control}"]
        if not len(names := rows.query("differs and not in_model")["covariate"].unique()):
            return ""
        return (
            f" But the arms also differ in {listed(names)}, which could cause a difference or hide "
            f"one. To allow for that, add {'it' if len(names) == 1 else 'them'} to the occupancy "
            "formula."
        )

    def _detection(self, contrast: Any) -> str:
        if self.verdict is None or self.allowed is None:
            return ""
        assumed, allowed = (rows_of(each, contrast) for each in (self.verdict, self.allowed))
        if assumed["conclusion"].item() in ("unclear", allowed["conclusion"].item()):
            return ""
        return (
            " That assumes that the treatment does not change detection. If it may, the estimate "
            f"is {richness_effect(allowed)}."
        )
