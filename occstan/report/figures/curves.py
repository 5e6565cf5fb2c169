"""Response curves with their bands, the detections as rugs, and the naive regression."""

import math
import textwrap
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from occstan.report.figures.style import GREY, INK, PALETTE, Picture, style

RUG_LABELS = {
    "occupancy": "Sites: detected (top), not detected (bottom)",
    "detection": "Visits where known present: detected (top), missed (bottom)",
}
NAIVE_LABELS = {
    "occupancy": "Logistic regression, ignoring missed detections",
    "detection": "Logistic regression, ignoring absence",
}


@style()
def plot_curves(
    lines: pd.DataFrame, rugs: pd.DataFrame, mean: pd.DataFrame | None = None
) -> Figure:
    """A panel for each species, from the frames of `Curves`, after one for their `mean`."""
    species = list(lines["species"].unique())
    process, covariate = lines["process"].iloc[0], lines["covariate"].iloc[0]
    colours = dict(zip(lines["arm"].unique(), cycle(PALETTE)))
    first = int(mean is not None)
    across = min(4, math.ceil(math.sqrt(count := first + len(species))))
    down = math.ceil(count / across)
    size = (max(6, 2.3 * across), max(4.4, 1.9 * down + 1))
    figure = Picture(figsize=size, layout="constrained")
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    if mean is not None:
        _draw_bands(panels[0], mean, colours)
        panels[0].set_title("Mean of all species", weight="bold")
    for panel, name in zip(panels[first:], species, strict=False):
        _draw(panel, lines[lines["species"] == name], rugs[rugs["species"] == name], colours)
        panel.set_title(textwrap.fill(name, 28, max_lines=2, placeholder="…"))
    for panel in panels[count:]:
        panel.remove()
    for panel in panels[:count][-across:]:
        panel.tick_params(labelbottom=True)
        panel.set_xlabel(covariate)
    for panel in panels[:count:across]:
        panel.set_ylabel(f"{process.capitalize()} probability")

    keys = _band_keys(colours)
    keys[NAIVE_LABELS[process]] = _key(color=GREY, linestyle="--", linewidth=1)
    keys[RUG_LABELS[process]] = _key(color=INK, marker="|", linestyle="")
    figure.legend(
        list(keys.values()), list(keys), loc="outside lower center", ncols=1 if across < 4 else 2
    )
    return figure


@style()
def plot_richness(lines: pd.DataFrame) -> Figure:
    """A panel for each covariate."""
    curves = lines.groupby("covariate", sort=False)
    colours, across = dict(zip(lines["arm"].unique(), cycle(PALETTE))), min(3, curves.ngroups)
    down = math.ceil(curves.ngroups / across)
    figure = Picture(figsize=(max(5, 3 * across), 2.6 * down + 0.8), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for panel, (covariate, curve) in zip(panels, curves, strict=False):
        _draw_bands(panel, curve, colours)
        panel.set_xlabel(str(covariate))
    for panel in panels[::across]:
        panel.set(ylabel="Species at a site", ylim=(0, 1.05 * lines["upper"].max()))
    for panel in panels[curves.ngroups :]:
        panel.remove()
    keys = _band_keys(colours)
    figure.legend(list(keys.values()), list(keys), loc="outside lower center", ncols=across)
    return figure


def _band_keys(colours: dict[str, str]) -> dict[str, Any]:
    treated = ["Treated ({})"] * (len(colours) - 1)
    names = ["Control ({})", *treated] if treated else ["Estimate"]
    return {
        f"{name.format(arm)}, with 95% interval": (Patch(color=c, alpha=0.2, lw=0), _key(color=c))
        for name, (arm, c) in zip(names, colours.items(), strict=True)
    }


def _draw_bands(panel: Axes, lines: pd.DataFrame, colours: dict[str, str]) -> None:
    for arm, colour in colours.items():
        line = lines[lines["arm"] == arm]
        panel.fill_between(line["value"], line["lower"], line["upper"], fc=colour, alpha=0.2)
        panel.plot(line["value"], line["estimate"], color=colour)


def _key(**look: Any) -> Line2D:
    return Line2D([], [], **look)


def _draw(panel: Axes, lines: pd.DataFrame, rugs: pd.DataFrame, colours: dict[str, str]) -> None:
    _draw_bands(panel, lines, colours)
    for arm, colour in colours.items():
        line = lines[lines["arm"] == arm]
        naive_colour = colour if len(colours) > 1 else GREY
        panel.plot(line["value"], line["naive"], color=naive_colour, linestyle="--", linewidth=1)
    for detected, height in ((True, 1.05), (False, -0.05)):
        # Ticks closer than the eye can part are drawn once, which keeps large surveys' files small.
        values = rugs.loc[rugs["detected"] == detected, "value"]
        step = (lines["value"].max() - lines["value"].min()) / 500
        values = values[~(values / step).round().duplicated()]
        # One broken line is far quicker to write as SVG than a marker for each.
        heights = [height - 0.03, height + 0.03, math.nan] * len(values)
        panel.plot(values.repeat(3), heights, color=INK, alpha=0.5, linewidth=0.7)
    if lines["estimate"].isna().all():
        note = "No estimate:\non the boundary"
        box = {"facecolor": "white", "edgecolor": "none"}
        panel.text(0.5, 0.5, note, transform=panel.transAxes, ha="center", color=GREY, bbox=box)
    panel.set(ylim=(-0.1, 1.1), yticks=[0, 0.25, 0.5, 0.75, 1])
