"""Predictions on a map: the estimate, and how uncertain it is."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from occstan.report.figures.style import Picture, style

OUTSIDE, PANEL_INCHES = "#FF3B1F", 4.2
# Places that fill less of their lattice than this are drawn as dots.
LEAST_FILLED = 0.05
LONGEST = 6


@style()
def plot_maps(frame: pd.DataFrame, scale: str, axes: tuple[str, str], aspect: float) -> Figure:
    """A row of two panels for each `title`, from `x`, `y`, `outside` and the band's columns.

    Args:
        scale: what is estimated.
        aspect: the length on the ground of a unit of `y`, in those of `x`.
    """
    maps, extent = frame.groupby("title", sort=False), np.ptp(frame[["x", "y"]].to_numpy(), axis=0)
    shape = aspect * extent[1] / (extent[0] or 1)
    # To scale, a transect would be a hairline.
    scaled = aspect if 1 / LONGEST < shape < LONGEST else "auto"
    height = PANEL_INCHES * np.clip(shape, 0.35, 1.3)
    size = (2 * PANEL_INCHES + 2.2, maps.ngroups * (height + 0.4) + 0.9)
    figure = Picture(figsize=size, layout="compressed")
    panels = figure.subplots(maps.ngroups, 2, sharex=True, sharey=True, squeeze=False)
    for pair, (title, rows) in zip(panels, maps, strict=True):
        layers = [
            (f"{title}", scale, rows["estimate"], "viridis"),
            ("Uncertainty", "Width of the 95% interval", rows["upper"] - rows["lower"], "cividis"),
        ]
        for panel, (heading, label, values, colours) in zip(pair, layers, strict=True):
            drawn = _draw(panel, rows, values, cmap=colours)
            figure.colorbar(drawn, ax=panel, label=label)
            panel.set(title=heading, xlabel=axes[0], ylabel=axes[1], aspect=scaled)
            panel.ticklabel_format(style="plain", useOffset=False)
            panel.locator_params(nbins=4)
            panel.label_outer()
    if frame["outside"].any():
        key = Line2D([], [], color=OUTSIDE, marker="o", markersize=3, linestyle="")
        label = "A covariate is outside the range that was surveyed"
        figure.legend([key], [label], loc="outside lower center")
    return figure


def _draw(panel: Axes, rows: pd.DataFrame, values: pd.Series, **look: Any) -> Any:
    (across, column), (down, row) = _lattice(rows["x"]), _lattice(rows["y"])
    look["rasterized"] = True
    if 0 < LEAST_FILLED * len(across) * len(down) < len(rows):
        cells = np.full((len(down), len(across)), np.nan)
        cells[row, column] = values
        drawn: Any = panel.pcolormesh(across, down, cells, **look)
        points = 72 * PANEL_INCHES / max(len(across), len(down))
    else:
        points = np.clip(50 * PANEL_INCHES / np.sqrt(len(rows)), 1, 9)
        drawn = panel.scatter(rows["x"], rows["y"], points**2, values, lw=0, **look)
    outside = rows[rows["outside"]]
    area = np.clip(0.4 * points, 0.8, 4) ** 2
    panel.scatter(outside["x"], outside["y"], area, OUTSIDE, lw=0, rasterized=True)
    return drawn


def _lattice(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced places that hold all the values, and each one's position; or none."""
    distinct = np.unique(values)
    if len(distinct) > 1:
        steps = round(np.ptp(distinct) / np.diff(distinct).min())
        position = (values.to_numpy() - distinct[0]) / np.ptp(distinct) * steps
        if steps < 20 * len(distinct) and np.abs(position - position.round()).max() < 0.02:
            return np.linspace(distinct[0], distinct[-1], steps + 1), position.round().astype(int)
    return np.empty(0), np.empty(0, dtype=int)
