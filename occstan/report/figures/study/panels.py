"""A grid of panels, laid out by a frame's `row` and `column` labels."""

import textwrap
from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from occstan.report.figures.style import FAINT, GREY, Picture

LEAST_WIDTH, LEAST_HEIGHT = 6.5, 3.4


def make_grid(
    frame: pd.DataFrame, title: str, size: tuple[float, float], **share: object
) -> Figure:
    """An empty figure with a panel of `size` inches for each pair of labels, in their order."""
    rows, columns = frame["row"].unique(), frame["column"].unique()
    width = max(size[0] * len(columns) + 1.2, LEAST_WIDTH)
    figure = Picture(
        figsize=(width, max(size[1] * len(rows) + 1.3, LEAST_HEIGHT)), layout="constrained"
    )
    axes = figure.subplots(len(rows), len(columns), squeeze=False, **share)  # type: ignore[call-overload]
    figure.suptitle(textwrap.fill(title, int(11 * width)), fontsize=11, fontweight="bold")
    # Matplotlib works out an axis's ticks again for each spine that it measures, and for each title
    # that it places itself.
    for ax in axes.flat:
        ax.spines[:].set_in_layout(False)
        ax.set_title("", y=1)
    for ax, label in zip(axes[0], columns, strict=True):
        ax.set_title(label, y=1)
    for ax, label in zip(axes[:, -1], rows, strict=True):
        ax.annotate(
            "\n".join(textwrap.fill(line, int(13 * size[1])) for line in label.splitlines()),
            (1, 0.5),
            (6, 0),
            xycoords="axes fraction",
            textcoords="offset points",
            rotation=-90,
            va="center",
            multialignment="center",
            fontsize=10,
        )
    return figure


def each_panel(figure: Figure, frame: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Each panel of `make_grid`, with its part of the frame."""
    labels = [(row, column) for row in frame["row"].unique() for column in frame["column"].unique()]
    for ax, (row, column) in zip(list(figure.axes), labels, strict=True):
        yield ax, frame[(frame["row"] == row) & (frame["column"] == column)]


def hide_inner_axes(ax: Axes) -> None:
    """As `label_outer`, but hidden ticks are the slowest thing to draw, and these are not drawn."""
    if spec := ax.get_subplotspec():
        ax.xaxis.set_visible(spec.is_last_row())
        ax.yaxis.set_visible(spec.is_first_col())


def rule_heights(figure: Figure) -> None:
    """Add grid lines, once the data are in. A panel beside a labelled one then needs no ticks."""
    for ax in figure.axes:
        if ax.yaxis.get_tick_params()["labelleft"]:
            low, high = ax.get_ylim()
            heights = [each for each in ax.get_yticks() if low <= each <= high]
            ax.set_yticks(heights)
            ax.yaxis.set_label_coords(0, 0.5)  # or it would measure the ticks to place no label
        else:
            ax.yaxis.set_visible(False)
        rules = [[(0, each), (1, each)] for each in heights]
        look: dict = {"transform": ax.get_yaxis_transform(), "linewidths": 0.8, "zorder": 0.5}
        ax.add_collection(LineCollection(rules, colors=FAINT, **look), autolim=False)


def say_empty(ax: Axes, text: str = "no data") -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)


def settle(figure: Figure) -> Figure:
    """Lay the figure out once, and not again for each format that it is saved in."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    return figure
