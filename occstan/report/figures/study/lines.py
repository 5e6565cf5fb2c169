"""A metric of several models against effort: visits, nested within sites."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from occstan.report.figures.study.panels import (
    each_panel,
    make_grid,
    rule_heights,
    say_empty,
    settle,
)
from occstan.report.figures.style import (
    GREY,
    INK,
    MODEL_COLOURS,
    MODEL_LABELS,
    MODEL_MARKERS,
    style,
)

DASHES = ["", (2, 1.2), (1, 1), (4, 1, 1, 1)]
MOST_TICKS = 40


@style()
def plot_lines(
    frame: pd.DataFrame,
    title: str,
    note: str,
    scale: str,
    reference: float | None = None,
    by: str = "all",
) -> Figure:
    """Points with bars from `lower` to `upper`. A line breaks where a cell has no value.

    Args:
        frame: `row`, `column`, `sites`, `visits`, `model`, `variant`, `value`, `lower` and `upper`.
            Variants of a model, such as community sizes, differ in their dashes and fill.
        scale: the label of the vertical axis.
        reference: the height of a guide line.
        by: which panels share a vertical axis: "all", "row" or "col".
    """
    sites, visits = np.unique(frame["sites"]), np.unique(frame["visits"])
    models, variants = list(frame["model"].unique()), list(frame["variant"].unique())
    step = len(visits) + 0.5
    model, variant = (pd.factorize(frame[name])[0] for name in ("model", "variant"))
    series = len(models) * len(variants)
    frame = frame.assign(
        x=step * np.searchsorted(sites, frame["sites"])
        + np.searchsorted(visits, frame["visits"])
        + (model * len(variants) + variant - (series - 1) / 2) * min(0.55 / series, 0.12),
    ).sort_values(["row", "column", "model", "variant", "x"], key=_in_order, kind="stable")
    frame["stretch"] = (frame["value"].isna() | (frame["sites"].diff() != 0)).cumsum()
    dashes = {name: DASHES[index % len(DASHES)] for index, name in enumerate(variants)}
    width = float(np.clip(0.11 * step * len(sites), 2.8, 6))
    figure = make_grid(frame, title, (width, 1.75), sharey=by)
    for ax, panel in each_panel(figure, frame):
        _draw(ax, panel.dropna(subset="value"), dashes)
        if reference is not None and panel["value"].notna().any():
            ax.axhline(reference, color=GREY, linewidth=0.8, zorder=1)
        _label_effort(ax, sites, visits, step)
    rule_heights(figure)
    figure.supylabel(scale, fontsize=10)
    keys = [
        Line2D([], [], color=MODEL_COLOURS[name], marker=MODEL_MARKERS[name], markersize=4)
        for name in models
    ]
    labels = [MODEL_LABELS[name] for name in models]
    for index, name in enumerate(variants if len(variants) > 1 else []):
        keys.append(Line2D([], [], color=INK, marker="o", markersize=4, dashes=dashes[name] or []))
        keys[-1].set_markerfacecolor("white" if index else INK)
        labels.append(name)
    figure.legend(
        keys,
        labels,
        loc="outside lower center",
        ncols=min(len(keys), int(figure.get_figwidth() / 1.55)),
        title=note,
        title_fontsize=8,
    )
    return settle(figure)


def _in_order(column: pd.Series) -> pd.Series:
    """Sort labels as they first appear, and numbers by size."""
    return column if column.name == "x" else pd.Series(pd.factorize(column)[0], column.index)


def _draw(ax: Axes, panel: pd.DataFrame, dashes: dict) -> None:
    if panel.empty:
        say_empty(ax)
        return
    x, low, value, high, stretch = panel[["x", "lower", "value", "upper", "stretch"]].to_numpy().T
    colours = [MODEL_COLOURS[model] for model in panel["model"]]
    ax.vlines(x, low, high, colors=colours, linewidth=0.7, alpha=0.6)
    for (model, variant), rows in _lines(panel).items():
        breaks, colour = np.flatnonzero(np.diff(stretch[rows])) + 1, MODEL_COLOURS[model]
        ax.plot(
            *(np.insert(each[rows], breaks, np.nan) for each in (x, value)),
            color=colour,
            dashes=dashes[variant] or [],
            linewidth=0.9,
            marker=MODEL_MARKERS[model],
            markersize=3,
            markeredgewidth=0.7,
            markerfacecolor=colour if variant == next(iter(dashes)) else "white",
        )


def _lines(panel: pd.DataFrame) -> dict[tuple[str, str], list[int]]:
    """The positions of each model's and variant's rows. A `groupby` for each panel is slow."""
    lines: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(zip(panel["model"], panel["variant"], strict=True)):
        lines.setdefault(key, []).append(row)
    return lines


def _label_effort(ax: Axes, sites: np.ndarray, visits: np.ndarray, step: float) -> None:
    starts = step * np.arange(len(sites))
    ax.set(xlim=(-0.75, step * len(sites) - 0.75), xlabel="", ylabel="")
    for start in starts[1::2]:
        ax.axvspan(start - 0.75, start + step - 0.75, color="#F4F4F4", linewidth=0, zorder=0)
    ax.tick_params(axis="x", length=0, labelsize=7)
    spec = ax.get_subplotspec()
    if spec is None or not spec.is_last_row():
        # Hidden ticks are the slowest thing to draw.
        ax.xaxis.set_visible(False)
        return
    every = 1 + (len(sites) * len(visits) - 1) // MOST_TICKS
    places = (starts[:, None] + np.arange(len(visits))[::every]).ravel()
    ax.set_xticks(places, np.tile(visits[::every], len(sites)).astype(str))
    for start, count in zip(starts, sites, strict=True):
        ax.annotate(
            str(count),
            (start + (len(visits) - 1) / 2, 0),
            (0, -14),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset points",
            ha="center",
            va="top",
            weight="bold",
        )
    ax.set_xlabel("Visits, within sites (bold)", labelpad=17)
