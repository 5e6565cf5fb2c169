"""Stan beside JAGS: the tables, and printing, drawing and saving them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from occstan.crosscheck.agreement import ASSUMED_ESS, MOST_ERRORS, agreement
from occstan.files import write_csv
from occstan.inference.sampler import Sampler
from occstan.model.model import Model
from occstan.report import crosscheck
from occstan.results.folder import Record
from occstan.results.saveable import Saveable
from occstan.words import ENGINE_LABELS, paragraphs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Past this R-hat, or short of this ESS, a run's own Monte Carlo error cannot be trusted.
POOR_RHAT, POOR_ESS = 1.1, 100


@dataclass(frozen=True, eq=False, repr=False)
class SamplerComparison(Saveable):
    """One model's treatment effects from Stan and from JAGS.

    Attributes:
        effects: a row for each engine, contrast and species.
        settings: of each engine that was run. JAGS has none if its results were saved ones.
        divergences: of Stan's run.
        notes: plain sentences on what was compared.
    """

    effects: pd.DataFrame
    model: Model
    settings: dict[str, Sampler]
    divergences: int
    seed: int
    versions: dict[str, str]
    notes: tuple[str, ...] = ()

    kind = "samplers"

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """A row for each effect: the difference of the two means, and whether they agree."""
        return agreement(self.effects)

    @cached_property
    def samplers(self) -> pd.DataFrame:
        """A row for each engine: its CPU time, and the diagnostics of its worst effect."""
        worst = {"cpu_seconds": "max", "rhat": "max", "gelman_rubin": "max", "ess_bulk": "min"}
        worst |= {"ess_tail": "min", "ess_per_second": "min"}
        return self.effects.groupby(["model", "engine"], sort=False).agg(worst).reset_index()

    @property
    def findings(self) -> list[str]:
        """The verdict, in plain sentences."""
        table = self.agreement
        names = table["species"]
        if table["contrast"].nunique() > 1:
            names = names + " (" + table["contrast"] + ")"
        apart = names[~table["agrees"]].tolist()
        speeds = self.samplers["ess_per_second"].tolist() if "jags" in self.settings else None
        return crosscheck.findings(table, apart, speeds, MOST_ERRORS, ASSUMED_ESS)

    @property
    def warnings(self) -> list[str]:
        """What should make a reader doubt the verdict."""
        runs = self.samplers
        rhat = runs[["rhat", "gelman_rubin"]].max(axis=1)
        poor = (rhat > POOR_RHAT) | (runs["ess_bulk"] < POOR_ESS)
        return crosscheck.warnings(runs.loc[poor, "engine"].tolist(), self.divergences)

    @property
    def method(self) -> str:
        """The model, priors, coding and runs."""
        treatment = self.model.treatment
        assert treatment
        return crosscheck.method(
            model=self.effects["model"].iloc[0],
            occupancy=self.model.occupancy.formula,
            detection=self.model.detection.formula,
            treatment=treatment.column,
            arms=treatment.arms.levels if treatment.arms else (),
            coding=treatment.arms.coding if treatment.arms else "standardised",
            priors=self.model.priors.model_dump(
                exclude=set() if self.model.random else {"random_sd_scale"}
            ),
            samplers={engine: run.model_dump() for engine, run in self.settings.items()},
            seed=self.seed,
        )

    def plot(self) -> "Figure":
        """The effects against each other, their differences, and each engine's diagnostics."""
        from occstan.report.figures.crosscheck import plot_samplers

        labelled = self.effects.assign(engine=self.effects["engine"].map(ENGINE_LABELS))
        return plot_samplers(labelled, self.agreement)

    @classmethod
    def _file_names(cls) -> list[str]:
        return ["effects.csv", "agreement.csv", "samplers.csv", "samplers.png", "summary.txt"]

    def _record(self) -> Record:
        return {
            "seed": self.seed,
            "model": self.model.record(),
            "samplers": {engine: run.model_dump() for engine, run in self.settings.items()},
            "versions": self.versions,
        }

    def _write(self, folder: Path) -> None:
        from occstan.report.figures.style import save

        for name in ("effects", "agreement", "samplers"):
            write_csv(getattr(self, name), folder / f"{name}.csv")
        save(self.plot(), folder / "samplers.png")
        (folder / "summary.txt").write_text(f"{self}\n", encoding="utf-8")

    def __repr__(self) -> str:
        texts = [
            *self.findings,
            *(f"Warning: {text}" for text in self.warnings),
            self.method,
            *(f"Note: {text}" for text in self.notes),
        ]
        table = self.samplers.dropna(thresh=3).to_string(
            index=False, float_format="{:,.2f}".format, na_rep=""
        )
        return f"{paragraphs(texts)}\n\n{table}"
