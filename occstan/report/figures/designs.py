"""What money buys: the quality of designs against their cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from occstan.report.figures.style import (
    GREY,
    INK,
    MODEL_COLOURS,
    MODEL_LABELS,
    MODEL_MARKERS,
    Picture,
    style,
)

RING: dict[str, Any] = {
    "marker": "o",
    "s": 170,
    "facecolors": "none",
    "edgecolors": INK,
    "zorder": 4,
}
BELOW: dict[str, Any] = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, -0.13),
    "columnspacing": 1,
    "handletextpad": 0.4,
}
LIMIT: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}


@style()
def plot_designs(
    curve: pd.DataFrame,
    contenders: pd.DataFrame,
    goal: Mapping[str, Any],
    budget: float | None,
    target: float | None,
) -> Picture:
    """`curve` has one model's designs. Both have a `margin`, half of each 95% interval."""
    measure, label, is_share = goal["measure"], goal["label"], goal["is_share"]
    rows = len(contenders[["sites", "visits"]].drop_duplicates())
    figure = Picture(figsize=(9, max(4.8, 2 + 0.22 * rows)), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[5, 4])
    better = "higher" if is_share else "lower"
    figure.suptitle(f"{measure[0].upper()}{measure[1:]}: {better} is better")
    _against_cost(left, curve, budget, target)
    _contenders(right, contenders, target)
    left.set_ylabel(label)
    right.set_xlabel(f"{label}, with 95% Monte Carlo interval")
    for axis in (left.yaxis, right.xaxis) if is_share else ():
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _bars(rows: pd.DataFrame) -> list[pd.Series]:
    """No error or share is outside 0 to 1."""
    return [rows["margin"].clip(upper=rows["value"]), rows["margin"].clip(upper=1 - rows["value"])]


def _against_cost(
    axes: Axes, curve: pd.DataFrame, budget: float | None, target: float | None
) -> None:
    lines = curve.groupby("visits")
    colours = colormaps["viridis"](np.linspace(0, 0.85, lines.ngroups))
    for (visits, rows), colour in zip(lines, colours, strict=True):
        x, y = rows["cost"], rows["value"]
        axes.errorbar(x, y, _bars(rows), fmt="none", color=colour, elinewidth=0.8, alpha=0.4)
        axes.plot(x, y, "o-", color=colour, ms=4, lw=1.2, label=f"{visits} visits")
    if len(chosen := curve[curve["recommended"]]):
        axes.scatter(chosen["cost"], chosen["value"], label="Recommended", **RING)
    if budget is not None and budget < 2 * curve["cost"].max():
        axes.axvline(budget, label="Budget", **LIMIT)
    if target is not None:
        axes.axhline(target, label="Target", **LIMIT)
    if curve["cost"].max() > 8 * curve["cost"].min():
        axes.set_xscale("log")
        wide = curve["cost"].max() > 50 * curve["cost"].min()
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 3)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter("{x:,.12g}")
    axes.set(title=f"By cost, under the {MODEL_LABELS[curve['model'].iloc[0]]}", xlabel="Cost")
    axes.grid(axis="y")
    axes.legend(ncols=4, **BELOW)


def _contenders(axes: Axes, contenders: pd.DataFrame, target: float | None) -> None:
    rows = contenders.sort_values(["visits", "sites"])
    place, designs = pd.factorize(pd.MultiIndex.from_frame(rows[["sites", "visits"]]))
    models = [name for name in MODEL_LABELS if name in set(rows["model"])]
    shift = {name: 0.2 * (i - (len(models) - 1) / 2) for i, name in enumerate(models)}
    rows = rows.assign(y=place + rows["model"].map(shift))
    for name in models:
        own = rows[rows["model"] == name]
        look: dict[str, Any] = {
            "fmt": MODEL_MARKERS[name],
            "color": MODEL_COLOURS[name],
            "ms": 4,
            "lw": 1,
        }
        axes.errorbar(own["value"], own["y"], xerr=_bars(own), label=MODEL_LABELS[name], **look)
    for column, line, label in (("recommended", "-", None), ("tied", ":", "Tie")):
        if len(marked := rows[rows[column]]):
            axes.scatter(marked["value"], marked["y"], linestyle=line, label=label, **RING)
    if target is not None:
        axes.axvline(target, **LIMIT)
    axes.set_yticks(range(len(designs)), [f"{sites:,} x {visits}" for sites, visits in designs])
    axes.set(title="The contenders", ylabel="Sites x visits", ylim=(len(designs) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.legend(ncols=4, **BELOW)
