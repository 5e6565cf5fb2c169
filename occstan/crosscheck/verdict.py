"""Stan beside JAGS: the tables, the verdict in words, the figure and saving."""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from occstan.crosscheck.agreement import ASSUMED_ESS, MOST_ERRORS, agreement
from occstan.files import write_csv
from occstan.inference.sampler import Sampler
from occstan.model.formulas import Formulas
from occstan.model.labels import MODEL_LABELS
from occstan.model.priors import Priors
from occstan.results.folder import Record
from occstan.results.saveable import Saveable
from occstan.words import paragraphs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ENGINE_LABELS = {"stan": "Stan", "jags": "JAGS"}
# Past this R-hat, or short of this ESS, a run's own Monte Carlo error cannot be trusted.
POOR_RHAT, POOR_ESS = 1.1, 100
MOST_NAMED = 10


@dataclass(frozen=True, eq=False, repr=False)
class SamplerComparison(Saveable):
    """One model's treatment effects from Stan and from JAGS.

    Attributes:
        effects: a row for each engine and species.
        settings: of each engine that was run. JAGS has none if its results were saved ones.
        divergences: of Stan's run.
        notes: plain sentences on what was compared.
    """

    effects: pd.DataFrame
    formulas: Formulas
    priors: Priors
    settings: dict[str, Sampler]
    divergences: int
    seed: int
    versions: dict[str, str]
    notes: tuple[str, ...] = ()

    kind = "samplers"

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """A row for each species: the difference of the two means, and whether they agree."""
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
        table, ran = self.agreement, "jags" in self.settings
        apart = table.loc[~table["agrees"], "species"].tolist()
        sentence = f"Stan and JAGS agree on {len(table) - len(apart)} of {len(table)} effects"
        if not ran:
            sentences = [
                f"{sentence}. The largest difference between their means is "
                f"{table['difference_in_sd'].abs().max():.2f} posterior standard deviations. A "
                "saved summary gives no Monte Carlo error, so JAGS is allowed that of "
                f"{ASSUMED_ESS} effective draws, and the means may be {MOST_ERRORS} errors apart."
            ]
        else:
            stan, jags = self.samplers["ess_per_second"]
            second = "second" if sys.platform == "win32" else "CPU-second"
            sentences = [
                f"{sentence}, to within {MOST_ERRORS} Monte Carlo errors. The largest difference "
                f"between their means is {table['z'].abs().max():.1f} errors.",
                f"For its worst effect, Stan gave {stan:,.0f} effective draws a {second} and JAGS "
                f"{jags:,.1f}: a ratio of {stan / jags:,.1f}.",
            ]
        if apart:
            more = f" and {len(apart) - MOST_NAMED} more" * (len(apart) > MOST_NAMED)
            advice = (
                "JAGS explores long tails slowly and then understates its own error: run it longer."
                if ran
                else "Check the species order, and that JAGS had the model and priors below."
            )
            sentences.append(f"They differ on {', '.join(apart[:MOST_NAMED])}{more}. {advice}")
        return sentences

    @property
    def warnings(self) -> list[str]:
        """What should make a reader doubt the verdict."""
        sentences = [
            f"{ENGINE_LABELS[run['engine']]} has not converged on every effect, so agreement with "
            "it says little. Run it for longer."
            for run in self.samplers.to_dict("records")
            if np.fmax(run["rhat"], run["gelman_rubin"]) > POOR_RHAT or run["ess_bulk"] < POOR_ESS
        ]
        if self.divergences:
            sentences.append(f"{self.divergences} of Stan's transitions diverged.")
        return sentences

    @property
    def method(self) -> str:
        """The model, priors, coding and runs."""
        treatment, priors = self.formulas.treatment, self.priors
        assert treatment
        codes = "0 and 1" if treatment.coding == "dummy" else "-1/2 and +1/2"
        model = self.effects["model"].iloc[0]
        stated = [f"unpooled coefficients Normal(0, sd {priors.coefficient_sd:g})"] * (
            model != "msom"
        ) + [
            f"community means Normal(0, sd {priors.mean_sd:g})",
            f"community sds half-Cauchy(0, {priors.sd_scale:g})",
        ] * (model != "ssom")
        runs = [
            f"{ENGINE_LABELS[engine]} ran {run.chains} chains of {run.warmup:,} + "
            f"{run.draws * run.thin:,} iterations and kept {run.draws:,} draws from each."
            for engine, run in self.settings.items()
        ]
        return (
            f"{'Both' if len(runs) == 2 else 'Stan'} fitted the {MODEL_LABELS[model]}, with "
            f"occupancy {self.formulas.occupancy.text} plus the treatment, detection "
            f"{self.formulas.detection.text}, and numeric covariates standardised. Coding: "
            f"{treatment.coding}, so {treatment.column} {treatment.control} and "
            f"{treatment.treated} are {codes}. Priors: {'; '.join(stated)}. {' '.join(runs)} "
            f"Seed {self.seed}."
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
            "formulas": self.formulas.model_dump(mode="json"),
            "priors": self.priors.model_dump(),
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
