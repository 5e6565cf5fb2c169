"""One metric by sites and visits, with a panel for each scenario."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from occstan.report.figures.study.panels import each_panel, hide_inner_axes, make_grid, settle
from occstan.report.figures.style import FAINT, INK, MODEL_COLOURS, style

# Above zero is MSOM's colour and below it SSOM's, as a difference in RMSE favours them.
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", [MODEL_COLOURS["ssom"], "#F5F5F5", MODEL_COLOURS["msom"]]
)
LUMINANCE = (0.21, 0.72, 0.07)  # of red, green and blue
CELL_INCHES = (0.54, 0.38)
# A larger panel has colours alone; its table has the numbers.
MOST_LABELLED = (12, 10)


@style()
def plot_heatmaps(
    frame: pd.DataFrame, title: str, note: str, scale: str, digits: int, signed: bool = False
) -> Figure:
    """Each cell gives `value`, with `mcse` in brackets. A cell with no value is left empty.

    Args:
        frame: `row`, `column`, `sites`, `visits`, `value` and `mcse`. A signed one also has
            `clear`, which marks the values to print in bold.
        scale: the label of the colour bar.
    """
    sites, visits = sorted(frame["sites"].unique()), sorted(frame["visits"].unique())[::-1]
    shape = (len(sites), len(visits))
    size = np.clip(shape, 3, MOST_LABELLED) * CELL_INCHES + 0.1
    figure = make_grid(frame, title, tuple(size))
    reach = frame["value"].abs().max()
    reach = reach if reach > 0 else 1
    norm = Normalize(-reach if signed else 0, reach)
    colours = ScalarMappable(norm, DIVERGING if signed else "YlGnBu")
    for ax, panel in each_panel(figure, frame):
        values = panel.pivot(index="visits", columns="sites", values="value")
        cells = values.reindex(index=visits, columns=sites).to_numpy(float)
        ax.pcolormesh(cells, cmap=colours.cmap, norm=norm, edgecolors="white", lw=0.8)
        axes = (ax.xaxis, sites), (ax.yaxis, visits)
        hide_inner_axes(ax)
        for (axis, labels), most in zip(axes, MOST_LABELLED, strict=True):
            shown = np.arange(0, len(labels) * axis.get_visible(), 1 + (len(labels) - 1) // most)
            axis.set_ticks(shown + 0.5, [str(labels[each]) for each in shown])
        ax.set_ylim(len(visits), 0)
        _name_axes(ax, len(str(visits[0])))
        ax.tick_params(length=0, labelrotation=0)
        ax.spines[:].set(visible=True, color=FAINT)
        if np.less_equal(shape, MOST_LABELLED).all():
            for cell in panel.dropna(subset="value").to_dict("records"):
                place = (sites.index(cell["sites"]) + 0.5, visits.index(cell["visits"]) + 0.5)
                _label(ax, place, cell, colours, digits)
    bar = figure.colorbar(
        colours, ax=figure.axes, label=scale, fraction=0.03, aspect=30, pad=0.02, shrink=0.9
    )
    bar.ax.spines[:].set_visible(False)
    figure.supxlabel(note, fontsize=8)
    return settle(figure)


def _name_axes(ax: Axes, digits: int) -> None:
    """At set distances, in points: Matplotlib would measure the ticks again at each drawing."""
    ax.set(xlabel="Sites", ylabel="Visits")
    away = partial(offset_copy, ax.transAxes, ax.get_figure(root=True), units="points")
    ax.xaxis.set_label_coords(0.5, 0, away(y=-17))
    ax.yaxis.set_label_coords(0, 0.5, away(x=-8 - 6 * digits))


def _label(
    ax: Axes, place: tuple[float, float], cell: dict, colours: ScalarMappable, digits: int
) -> None:
    dark = np.dot(LUMINANCE, np.power(colours.to_rgba(cell["value"])[:3], 2.2)) < 0.25
    x, y = place
    shared: dict = {"color": "white" if dark else INK, "ha": "center", "in_layout": False}
    value = f"{cell['value']:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
    ax.text(x, y + 0.02, value, size=7.5, weight="bold" if cell.get("clear") else None, **shared)
    if pd.notna(cell["mcse"]):
        ax.text(x, y + 0.34, f"({cell['mcse']:.{digits}f})", size=6, **shared)
