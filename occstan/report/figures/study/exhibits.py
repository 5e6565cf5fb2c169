"""The title and layout of each of a study's figures, numbered as in the published study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from occstan.report.figures.study.heatmaps import plot_heatmaps
from occstan.report.figures.study.lines import plot_lines
from occstan.report.figures.study.species import plot_harmed, plot_intercepts, plot_true_effects
from occstan.report.figures.style import save

SCENARIO = ["community", "effect_mean", "effect_sd", "wrong_labels"]
FOR_DRAWING = ["margin", "true_group"]
# Rows, and columns, of scenarios. A larger grid shows some, evenly spaced; tables hold them all.
MOST_PANELS = 6
# Each metric's name, and the height of its guide line.
METRICS = {
    "rmse": ("RMSE", None),
    "coverage": ("Coverage of 95% intervals", 0.95),
    "width": ("Width of 95% intervals", None),
    "type1": ("Type 1 error", 0.05),
    "type2": ("Type 2 error", None),
    "pcc": ("Probability of the true sign", 0.5),
}
BRACKETS = "Monte Carlo standard errors are in brackets."
BOLD = f"{BRACKETS} Bold: the 95% interval excludes zero."
BARS = "Bars are 95% Monte Carlo intervals. One replicate alone gives none."


@dataclass(frozen=True, eq=False)
class Exhibit:
    title: str
    note: str
    table: pd.DataFrame
    draw: Callable[[], Figure]

    def save(self, stem: Path) -> bytes:
        """Write it as PNG and PDF, and give the former."""
        save(self.draw(), image := stem.with_suffix(".png"), stem.with_suffix(".pdf"))
        return image.read_bytes()


@dataclass(frozen=True, eq=False)
class Gallery:
    """Figures of one community size show the smallest, but for S1 and 10.

    Attributes:
        summary: also has `margin`, half of each 95% interval, and a subset's `true_group`.
        pair: the models that the figures of harmed species show.
        grouped: the names of the communities that have groups.
        harmed: a sample of the `harmed_count` harmed species of `harmed_cell`.
    """

    summary: pd.DataFrame
    models: list[str]
    pair: list[str]
    grouped: list[str]
    intercepts: pd.DataFrame
    intercept_draws: int
    true_effects: pd.DataFrame
    harmed: pd.DataFrame
    harmed_count: int
    harmed_cell: dict[str, Any]

    @property
    def small(self) -> int:
        return self.summary["species"].min()

    def exhibits(self) -> dict[str, Exhibit]:
        """Every figure for which the study has the models."""
        found = {"2": self._intercepts(), "3": self._true_effects()}
        found["4"] = self._detected("Species detected", self.small, ["all"])
        found["5"] = self._detected("Rare species detected", self.small, ["rare"])
        if {"ssom", "msom"} <= set(self.models):
            found |= {"6": self._difference("all"), "7": self._difference("rare")}
        if "msom" in self.models:
            found["8"] = self._bias()
        found |= {"9": self._harmed_sign(), "10": self._harmed_species()}
        large = self.summary["species"].max()
        found["S1"] = self._detected("Species detected", large, ["all", "rare"])
        found |= {f"S{number}": self._metric(name) for number, name in enumerate(METRICS, 2)}
        if self.summary["community"].isin(self.grouped).any():
            found["groups"] = self._groups()
        return {
            name: replace(each, table=each.table.drop(columns=FOR_DRAWING, errors="ignore"))
            for name, each in found.items()
        }

    def _intercepts(self) -> Exhibit:
        frame = self.intercepts.melt(["group", "process"], var_name="scale")
        frame["row"] = frame["scale"].str.capitalize()
        frame["column"] = frame["process"].str.capitalize()
        title = f"Intercepts of {self.intercept_draws:,} simulated species"
        note = "Occupancy is at control sites, and detection is for one visit."
        return Exhibit(title, note, self.intercepts, partial(plot_intercepts, frame, title))

    def _true_effects(self) -> Exhibit:
        title = f"True effects in one community of {self.small} species for each scenario"
        note = "An effect is occupancy if treated minus occupancy if not."
        frame = self._panels(self.true_effects).astype({"group": "str"})
        return Exhibit(title, note, self.true_effects, partial(plot_true_effects, frame, title))

    def _detected(self, title: str, species: int, subsets: list[str]) -> Exhibit:
        table = self._select("species_detected", self.models[:1], subsets, species)
        title = f"{title} at least once, in a community of {species}"
        digits = 2 if "rare" in subsets else 1
        draw = partial(
            plot_heatmaps, self._panels(table), title, BRACKETS, "Mean number of species", digits
        )
        return Exhibit(title, BRACKETS, table.drop(columns="model"), draw)

    def _difference(self, subset: str) -> Exhibit:
        return self._signed(
            self._select("rmse", ["ssom-msom"], [subset], self.small),
            f"RMSE of SSOM minus RMSE of MSOM: {subset} species, in a community of {self.small}",
            "\N{LEFTWARDS ARROW} SSOM better     MSOM better \N{RIGHTWARDS ARROW}",
            digits=3,
        )

    def _bias(self) -> Exhibit:
        return self._signed(
            self._select("community_bias", ["msom"], ["all"], self.small),
            f"Bias of MSOM's mean treatment coefficient, in a community of {self.small}",
            "Median minus truth (logit)",
            digits=2,
        )

    def _signed(self, table: pd.DataFrame, title: str, scale: str, digits: int) -> Exhibit:
        frame = self._panels(table.assign(clear=table["value"].abs() > table["margin"]))
        draw = partial(plot_heatmaps, frame, title, BOLD, scale, digits, signed=True)
        return Exhibit(title, BOLD, table, draw)

    def _harmed_sign(self) -> Exhibit:
        table = self._select("pcc", self.pair, ["harmed"], self.small)
        frame = self._panels(table).rename(columns={"row": "column", "column": "row"})
        title = f"Getting the sign of harmed species right, in a community of {self.small}"
        draw = partial(
            plot_lines, _with_bars(frame).assign(variant=""), title, BARS, *METRICS["pcc"]
        )
        return Exhibit(title, BARS, table, draw)

    def _harmed_species(self) -> Exhibit:
        table, cell = self.harmed, self.harmed_cell
        where = self._panels(pd.DataFrame([cell])).iloc[0]
        title = (
            f"{table['rank'].nunique()} of the {self.harmed_count:,} harmed species that were "
            "fitted, at random\n"
            f"{cell['species']} species, {cell['sites']} sites, {cell['visits']} visits; "
            + ", ".join(filter(None, where[["row", "column"]]))
        )
        note = "Species come from any of the cell's replicates."
        return Exhibit(title, note, table, partial(plot_harmed, table, title))

    def _metric(self, metric: str) -> Exhibit:
        table = self._select(metric, self.models, ["all", "rare"])
        frame = _with_bars(self._panels(table))
        frame["variant"] = frame["species"].map("{} species".format)
        title = f"{METRICS[metric][0]}: all and rare species"
        # The long bars of rare species would flatten the other rows on one axis.
        draw = partial(plot_lines, frame, title, BARS, *METRICS[metric], by="row")
        return Exhibit(title, BARS, table, draw)

    def _groups(self) -> Exhibit:
        table = self.summary[
            self.summary["true_group"].notna()
            & self.summary["model"].isin(self.models)
            & self.summary["metric"].isin(["rmse", "coverage", "pcc"])
            & (self.summary["species"] == self.small)
        ]
        # Labels reach no other model, so theirs are shown once.
        fewest = table.groupby("community")["wrong_labels"].transform("min")
        frame = _with_bars(table[(table["model"] == "grouped") | (table["wrong_labels"] == fewest)])
        frame = frame.sort_values(["community", "wrong_labels"], kind="stable")
        frame["row"] = frame["community"] + "\n" + frame["true_group"]
        frame["column"] = frame["metric"].map(lambda name: METRICS[name][0])
        frame["variant"] = frame["wrong_labels"].map("{:.0%} of labels wrong".format)
        title = f"Accuracy of the effects in each group, in a community of {self.small}"
        return Exhibit(title, BARS, table, partial(plot_lines, frame, title, BARS, "", by="col"))

    def _select(
        self, metric: str, models: list[str], subsets: list[str], species: int | None = None
    ) -> pd.DataFrame:
        rows = self.summary[self.summary["metric"] == metric]
        rows = rows[rows["model"].isin(models) & rows["subset"].isin(subsets)]
        return rows if species is None else rows[rows["species"] == species]

    def _panels(self, table: pd.DataFrame) -> pd.DataFrame:
        """Label each row with its scenario's panel: the mean by row and the sd by column."""
        frame = table.astype({"community": "str"}).sort_values(SCENARIO, kind="stable")
        grouped = frame["community"].isin(self.grouped)
        mean = frame["community"] + frame["effect_mean"].map(" effect mean {:g}".format)
        frame["row"] = frame["community"].where(grouped, mean.str.strip())
        frame["column"] = np.where(
            grouped,
            frame["wrong_labels"].map("{:.0%} of labels wrong".format),
            frame["effect_sd"].map("effect sd {:g}".format),
        )
        for side in ("row", "column"):
            labels = frame[side].unique()
            shown = np.linspace(0, len(labels) - 1, min(len(labels), MOST_PANELS)).round()
            frame = frame[frame[side].isin(labels[shown.astype(int)])]
        if "subset" in frame and frame["subset"].nunique() > 1:
            frame["row"] = frame["subset"] + " species\n" + frame["row"]
            frame = frame.sort_values("subset", kind="stable")
        return frame


def _with_bars(frame: pd.DataFrame) -> pd.DataFrame:
    """No metric that is drawn with bars is below zero, and only RMSE and width can pass one."""
    most = np.where(frame["metric"].isin(["rmse", "width"]), np.inf, 1)
    return frame.assign(
        lower=np.maximum(frame["value"] - frame["margin"], 0),
        upper=np.minimum(frame["value"] + frame["margin"], most),
    )
