"""Each species' estimate and interval, with the models side by side."""

import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from occstan.report.figures.style import (
    FAINT,
    GREY,
    INK,
    MODEL_COLOURS,
    MODEL_LABELS,
    MODEL_MARKERS,
    Picture,
    style,
)

MAX_SPECIES = 150
MAX_LETTERS = 40
PLOT_INCHES = 5.2


@style()
def plot_intervals(
    table: pd.DataFrame, axis: str, marked: Collection[str] = (), zero: bool = True
) -> Picture:
    """Draw `median` from `lower` to `upper` for each `model` and `species`, with `detections`.

    Species in `marked` are set in bold. A column `naive` is drawn as crosses, and a row that is
    not `converged` is hollow.
    """
    models = list(table["model"].unique())
    species = _in_order(table, marked)
    names = [_shorten(name) for name in species.index]
    row = pd.Series(np.arange(len(species)), index=species.index)

    # Margins are in inches and set by hand: a layout engine would draw everything twice.
    left, right = 0.3 + 0.078 * max(map(_width, names)), 0.9
    top, bottom = 0.65, 0.55
    rows_height = max(len(species) * (0.13 + 0.05 * len(models)), 0.6)
    width, height = left + PLOT_INCHES + right, bottom + rows_height + top
    figure = Picture(figsize=(width, height))
    axes = figure.add_axes(
        (left / width, bottom / height, PLOT_INCHES / width, rows_height / height)
    )

    for place, model in enumerate(models):
        rows = table[(table["model"] == model) & table["species"].isin(row.index)]
        y = row[rows["species"]].to_numpy() + (place - (len(models) - 1) / 2) * 0.75 / len(models)
        colour = MODEL_COLOURS[model]
        look: dict[str, Any] = {
            "color": colour,
            "marker": MODEL_MARKERS[model],
            "ms": 3.5,
            "ls": "none",
        }
        sound = np.asarray(rows.get("converged", np.ones(len(rows))), dtype=bool)
        axes.hlines(y, rows["lower"], rows["upper"], color=colour, linewidth=1.1)
        axes.plot(rows["median"][sound], y[sound], label=MODEL_LABELS[model], **look)
        if not sound.all():
            label = f"{MODEL_LABELS[model]}, not converged"
            axes.plot(rows["median"][~sound], y[~sound], mfc="white", label=label, **look)
    if "naive" in species:
        axes.plot(species["naive"], row, "x", color=INK, ms=4, label="Sites where detected")

    beside: dict[str, Any] = {
        "transform": axes.get_yaxis_transform(),
        "va": "center",
        "ha": "right",
    }
    counts_at = 1 + 0.75 / PLOT_INCHES
    for y, (name, shown, count) in enumerate(
        zip(species.index, names, species["detections"], strict=True)
    ):
        weight, colour = "bold" if name in marked else "normal", INK if count else GREY
        axes.text(-0.015, y, shown, weight=weight, color=colour, **beside)
        axes.text(counts_at, y, f"{count:,}", color=colour, **beside)
        if np.isnan(species["median"].iloc[y]):
            axes.text(0.98, y, "no estimate", color=GREY, style="italic", **beside)
    axes.text(counts_at, 1 + 0.05 / rows_height, "Detections", transform=axes.transAxes, ha="right")

    axes.hlines(row[1:] - 0.5, 0, 1, transform=beside["transform"], color=FAINT, linewidth=0.5)
    if zero:
        axes.axvline(0, color=INK, linewidth=0.8, zorder=1)
    else:
        axes.set_xlim(-0.02, 1.02)
    if (total := table["species"].nunique()) > len(species):
        axis += f"\n({len(species)} of {total:,} species: those in bold, then the most detected)"
    axes.set(ylim=(len(species) - 0.5, -0.5), yticks=[], xlabel=axis)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="x", top=len(species) > 20, labeltop=len(species) > 20)
    figure.legend(loc="upper center", ncols=4, borderaxespad=0.1, handletextpad=0.1)
    return figure


def _in_order(table: pd.DataFrame, marked: Collection[str]) -> pd.DataFrame:
    """The species to show: highest estimate first, and those never detected last."""
    columns = {"median": "mean", "detections": "first", "naive": "first"}
    species = table.groupby("species", sort=False).agg(
        {name: how for name, how in columns.items() if name in table}
    )
    species = species.assign(marked=species.index.isin(marked), seen=species["detections"] > 0)
    kept = species.sort_values(["marked", "detections"], ascending=False).head(MAX_SPECIES)
    return kept.sort_values(["seen", "median"], ascending=False)


def _shorten(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= MAX_LETTERS else name[: MAX_LETTERS - 1] + "…"


def _width(name: str) -> float:
    """Roughly, in lower-case letters."""
    return sum(
        1.7 if unicodedata.east_asian_width(letter) in "WF" else 1.3 if letter.isupper() else 1
        for letter in name
    )
