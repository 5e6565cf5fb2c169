"""Each species' estimate and interval, with the models side by side."""

import textwrap
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from occstan.report.figures.style import (
    FAINT,
    GREY,
    INK,
    MODEL_LABELS,
    Picture,
    model_looks,
    style,
)

MAX_SPECIES = 150
MAX_LETTERS = 40
PLOT_INCHES, PANEL_INCHES, GAP_INCHES = 5.2, 2.2, 0.25


@style()
def plot_intervals(
    table: pd.DataFrame, axis: str, marked: Collection[str] = (), zero: bool = True
) -> Picture:
    """Draw `median` from `lower` to `upper` for each `model` and `species`, with `detections`.

    Species in `marked` are set in bold. A column `naive` is drawn as crosses, and a row that is
    not `converged` is hollow. Each `contrast` has a panel.
    """
    models = list(table["model"].unique())
    species = _in_order(table, marked)
    names = [_shorten(name) for name in species.index]
    row = pd.Series(np.arange(len(species)), index=species.index)

    panels = list(table.groupby(table.get("contrast", np.zeros(len(table))), sort=False))
    several = len(panels) > 1

    # Margins are in inches and set by hand: a layout engine would draw everything twice.
    left, right = 0.3 + 0.078 * max(map(_width, names)), 0.9
    top, bottom = 0.65 + 0.45 * several, 0.55
    each = max(PANEL_INCHES, PLOT_INCHES / len(panels))
    rows_height = max(len(species) * (0.13 + 0.05 * len(models)), 0.6)
    across = len(panels) * (each + GAP_INCHES) - GAP_INCHES
    width, height = left + across + right, bottom + rows_height + top
    figure = Picture(figsize=(width, height))
    for number, (contrast, rows) in enumerate(panels):
        start = left + number * (each + GAP_INCHES)
        box = start / width, bottom / height, each / width, rows_height / height
        axes = figure.add_axes(box, sharex=figure.axes[0] if number else None)
        _draw(axes, rows[rows["species"].isin(row.index)], row, model_looks(models), zero)
        if several:
            axes.set_title(textwrap.fill(str(contrast), 30, max_lines=2), fontsize=9)
    first, last = figure.axes[0], figure.axes[-1]
    if "naive" in species:
        first.plot(species["naive"], row, "x", color=INK, ms=4, label="Sites where detected")

    counts_at = 1 + 0.75 / each
    for y, (name, shown, count) in enumerate(
        zip(species.index, names, species["detections"], strict=True)
    ):
        weight, colour = "bold" if name in marked else "normal", INK if count else GREY
        first.text(-0.08 / each, y, shown, weight=weight, color=colour, **_beside(first))
        last.text(counts_at, y, f"{count:,}", color=colour, **_beside(last))
    last.text(counts_at, 1 + 0.05 / rows_height, "Detections", transform=last.transAxes, ha="right")

    if (total := table["species"].nunique()) > len(species):
        axis += f"\n({len(species)} of {total:,} species: those in bold, then the most detected)"
    first.set_xlabel(axis, x=across / each / 2)
    keys: dict[str, Any] = {}
    for axes in figure.axes:
        keys |= {label: key for key, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(
        list(keys.values()),
        list(keys),
        loc="upper center",
        ncols=4,
        borderaxespad=0.1,
        handletextpad=0.1,
    )
    return figure


def _draw(
    axes: Axes, table: pd.DataFrame, row: pd.Series, looks: dict[str, tuple[str, str]], zero: bool
) -> None:
    for place, (model, (colour, marker)) in enumerate(looks.items()):
        rows = table[table["model"] == model]
        y = row[rows["species"]].to_numpy() + (place - (len(looks) - 1) / 2) * 0.75 / len(looks)
        look: dict[str, Any] = {"color": colour, "marker": marker, "ms": 3.5, "ls": "none"}
        sound = np.asarray(rows.get("converged", np.ones(len(rows))), dtype=bool)
        axes.hlines(y, rows["lower"], rows["upper"], color=colour, linewidth=1.1)
        axes.plot(rows["median"][sound], y[sound], label=MODEL_LABELS[model], **look)
        if not sound.all():
            label = f"{MODEL_LABELS[model]}, not converged"
            axes.plot(rows["median"][~sound], y[~sound], mfc="white", label=label, **look)
    for y in row.drop(table.dropna(subset="median")["species"].unique()):
        axes.text(0.98, y, "no estimate", color=GREY, style="italic", **_beside(axes))
    axes.hlines(row[1:] - 0.5, 0, 1, transform=axes.get_yaxis_transform(), color=FAINT, lw=0.5)
    if zero:
        axes.axvline(0, color=INK, linewidth=0.8, zorder=1)
    else:
        axes.set_xlim(-0.02, 1.02)
    axes.set(ylim=(len(row) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="x", top=len(row) > 20, labeltop=len(row) > 20)


def _beside(axes: Axes) -> dict[str, Any]:
    return {"transform": axes.get_yaxis_transform(), "va": "center", "ha": "right"}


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
