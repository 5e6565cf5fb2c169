"""Richness and occupancy through the seasons, with a line for each arm."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from occstan.report.figures.style import GREY, PALETTE, Picture, style

SHOWN_SPECIES, ACROSS = 12, 4


@style()
def plot_seasons(
    richness: pd.DataFrame, occupancy: pd.DataFrame, species: list[str], treatment: str
) -> Picture:
    """Richness above, and below it a small panel for each of the first `species`."""
    seasons, shown = list(richness["season"].unique()), species[:SHOWN_SPECIES]
    across = min(ACROSS, len(shown))
    down, top = math.ceil(len(shown) / across), int(len(species) > 1)
    figure = Picture(figsize=(8.5, 3 * top + 1.5 * down + 1.5 * (1 - top)), layout="constrained")
    grid = figure.add_gridspec(top + down, across, height_ratios=[2.2] * top + [1] * down)
    if top:
        axes = figure.add_subplot(grid[0, :])
        _draw(axes, richness, seasons, most_labels=12)
        axes.set(title="Species at the average site, with 95% intervals", ylabel="Listed species")
    for number, name in enumerate(shown):
        axes = figure.add_subplot(grid[top + number // across, number % across])
        _draw(axes, occupancy[occupancy["species"] == name], seasons, 12 // across)
        axes.set_title(textwrap.shorten(name, 26, placeholder="…"), fontsize=9)
        axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
        axes.tick_params(labelleft=number % across == 0, labelbottom=number >= len(shown) - across)
        axes.set_ylabel("Share of sites" * (number % across == 0))
    if richness["arm"].nunique() > 1:
        lines = [container.lines[0] for container in axes.containers]  # type: ignore[attr-defined]
        arms = list(richness["arm"].unique())
        figure.legend(lines, arms, title=treatment, loc="outside upper center", ncols=6)
    return figure


def _draw(axes: Axes, table: pd.DataFrame, seasons: list[str], most_labels: int) -> None:
    arms = table.groupby("arm", sort=False)
    colours = [GREY, *PALETTE] if arms.ngroups > 1 else PALETTE
    for number, (_, rows) in enumerate(arms):
        shift = (number - (arms.ngroups - 1) / 2) * min(0.3, len(seasons) / 20) / arms.ngroups
        x, y = pd.Index(seasons).get_indexer(pd.Index(rows["season"])) + shift, rows["median"]
        bars = [y - rows["lower"], rows["upper"] - y]
        colour = colours[number % len(colours)]
        axes.errorbar(x, y, bars, color=colour, marker="o", ms=2.5, lw=1.2, elinewidth=0.6)
    ticks = np.arange(0, len(seasons), math.ceil(len(seasons) / most_labels))
    axes.set_xticks(ticks, [seasons[tick] for tick in ticks])
