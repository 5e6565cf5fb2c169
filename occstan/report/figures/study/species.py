"""What the simulated species are like, and how single ones were estimated."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from occstan.report.figures.study.panels import each_panel, make_grid, say_empty, settle
from occstan.report.figures.style import (
    GREY,
    INK,
    MODEL_COLOURS,
    MODEL_LABELS,
    MODEL_MARKERS,
    PALETTE,
    Picture,
    style,
)


@style()
def plot_intercepts(frame: pd.DataFrame, title: str) -> Figure:
    """Histograms of `value`, by `row`, `column` and `group`."""
    figure = make_grid(frame, title, (3.0, 2.0), sharex="row")
    colours = _group_colours(frame)
    for ax, panel in each_panel(figure, frame):
        whole_row = frame.loc[frame["row"] == panel["row"].iloc[0], "value"]
        edges = np.histogram_bin_edges(whole_row, 40)
        for group, rows in panel.groupby("group", sort=False):
            colour = colours[str(group)]
            look: dict = {"fc": to_rgba(colour, 0.6 / len(colours)), "ec": colour, "lw": 1}
            ax.stairs(np.histogram(rows["value"], edges)[0], edges, fill=True, **look)
        ax.set(xlabel=panel["row"].iloc[0], ylabel="Species")
    for label in [text for ax in figure.axes for text in ax.texts]:
        label.remove()  # The axes' own labels name the rows.
    _name_groups(figure, colours)
    return settle(figure)


@style()
def plot_true_effects(frame: pd.DataFrame, title: str) -> Figure:
    """Each species' `truth` against its `occupancy` where untreated, by `group`."""
    figure = make_grid(frame, title, (2.6, 1.9), sharex=True, sharey=True)
    colours = _group_colours(frame)
    for ax, panel in each_panel(figure, frame):
        ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
        if panel.empty:
            say_empty(ax)
            continue
        dots = list(panel["group"].map(colours))
        ax.scatter(panel["occupancy"], panel["truth"], 24, dots, edgecolors="white", lw=0.4)
        ax.set(xlabel="Occupancy at control sites", ylabel="", xlim=(-0.04, 1.04))
        ax.label_outer()
        ax.grid()
    figure.supylabel("True treatment effect", fontsize=10)
    _name_groups(figure, colours)
    return settle(figure)


@style()
def plot_harmed(frame: pd.DataFrame, title: str) -> Figure:
    """By `rank`: `truth`, `detections`, and each model's `median`, `lower` and `upper`."""
    species = frame.drop_duplicates("rank")
    figure = Picture(figsize=(7.5, 2.2 + 0.3 * len(species)), layout="constrained")
    figure.suptitle(title, fontsize=11, fontweight="bold")
    ax = figure.subplots()
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.set(xlabel="Treatment effect: median and 95% interval", ylabel="Detections of the species")
    ax.set_yticks(species["rank"], species["detections"].astype(str))
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    if frame.empty:
        ax.set_xlim(-1, 1)
        say_empty(ax, "no harmed species was fitted in this cell")
        return settle(figure)
    models = frame["model"].unique()
    for offset, model in zip(np.linspace(0.2, -0.2, len(models)), models, strict=True):
        rows = frame[frame["model"] == model]
        height, colour = rows["rank"] + offset, MODEL_COLOURS[model]
        ax.hlines(height, rows["lower"], rows["upper"], color=colour, linewidth=1.4)
        marker, label = MODEL_MARKERS[model], MODEL_LABELS[model]
        ax.scatter(rows["median"], height, 28, colour, marker=marker, label=label, zorder=3)
    ax.scatter(species["truth"], species["rank"], 200, INK, marker="|", label="Truth", zorder=4)
    ax.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=len(models) + 1)
    return settle(figure)


def _group_colours(frame: pd.DataFrame) -> dict[str, str]:
    return {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(frame["group"].unique())}


def _name_groups(figure: Figure, colours: dict[str, str]) -> None:
    if len(colours) > 1:
        keys = [Patch(color=colour) for colour in colours.values()]
        figure.legend(keys, list(colours), loc="outside lower center", ncols=2)
