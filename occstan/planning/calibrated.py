"""A comparison that also knows how far each model can be trusted at its design."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from occstan.planning.calibration import COLUMNS, measure_risks, share_left_out, surveys_like
from occstan.planning.communities import Pilot
from occstan.planning.surveys import open_fitter
from occstan.report import trust
from occstan.results import storage
from occstan.results.comparison import Comparison
from occstan.survey.survey import Survey
from occstan.words import paragraphs


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CalibratedComparison(Comparison):
    """What `compare` gives with `calibrate=True`.

    Attributes:
        risks: a row for each community, subset of species, metric and model. `n` counts the
            replicates behind a value, and `best` marks the models that no other clearly beat.
        replicates: of each community.
        left_out: the share of simulated effects that some model failed on or did not converge on.
    """

    risks: pd.DataFrame
    replicates: int
    left_out: float

    table_names = (*Comparison.table_names, "risks")

    @classmethod
    def calibrate(cls, comparison: Comparison, replicates: int, cores: int) -> Self:
        pilot = Pilot.of(comparison)
        with open_fitter(pilot.model, pilot.models, cores) as fit:
            rows = fit(surveys_like(pilot, replicates), replicates * len(trust.COMMUNITIES))
        return cls._of(comparison, measure_risks(rows), replicates, share_left_out(rows))

    @property
    def advice(self) -> list[str]:
        """Which model suits which question, in plain sentences."""
        return trust.advice(self.risks)

    @property
    def findings(self) -> list[str]:
        return [*super().findings, trust.headline(self.risks)]

    def __repr__(self) -> str:
        opening = f"Which model should I trust here? {self._method} A * marks the best, or a tie."
        tables = [
            f"{trust.COMMUNITIES[str(name)]}\n{trust.as_text(rows)}"
            for name, rows in self.risks.groupby("community", sort=False)
        ]
        parts = [super().__repr__(), paragraphs([opening]), *tables, paragraphs(self.advice)]
        return "\n\n".join(parts)

    @property
    def _method(self) -> str:
        return trust.method(Pilot.of(self).fit.model.name, self.replicates, self.left_out)

    def _page_values(self) -> dict[str, Any]:
        return super()._page_values() | {"trust": trust, "calibration_method": self._method}

    def _contents(self) -> storage.Contents:
        record, arrays = super()._contents()
        record["calibration"] = {"replicates": self.replicates, "left_out": self.left_out}
        arrays |= {f"risks.{name}": np.array(self.risks[name].tolist()) for name in COLUMNS}
        return record, arrays

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        risks = pd.DataFrame({name: arrays[f"risks.{name}"] for name in COLUMNS})
        comparison = Comparison._from_contents(survey, record, arrays)
        return cls._of(comparison, risks, **record["calibration"])

    @classmethod
    def _of(cls, plain: Comparison, risks: pd.DataFrame, replicates: int, left_out: float) -> Self:
        fields = (plain.fits, plain.detection_fit)
        return cls(*fields, risks=risks, replicates=replicates, left_out=left_out)
