"""The one style of every figure, and saving.

Draw on a `matplotlib.figure.Figure` inside `with style():`, never through pyplot, so that a
user's own settings, backend and open figures are left alone.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.figure import Figure

from occstan.files import atomic
from occstan.model.labels import MODEL_LABELS as MODEL_LABELS

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
MODEL_COLOURS = dict(zip(MODEL_LABELS, PALETTE, strict=False))
MODEL_MARKERS = dict(zip(MODEL_LABELS, "osD^", strict=True))
INK, GREY, FAINT = "#222222", "#777777", "#E6E6E6"
# Tried in turn for letters that Matplotlib's own font lacks: Linux, macOS, then Windows.
WIDE_FONTS = [
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Hiragino Sans"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
]


def model_looks(labels: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each label's colour and marker. Our own models keep theirs in every figure."""
    if set(labels) <= set(MODEL_COLOURS):
        return {label: (MODEL_COLOURS[label], MODEL_MARKERS[label]) for label in labels}
    return dict(zip(labels, zip(cycle(PALETTE), cycle("osD^v"), strict=False), strict=False))


class Picture(Figure):
    """A figure that keeps the style whenever it is saved, and shows itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        # Matplotlib makes tick labels only as it draws. Journals ask for TrueType fonts in a PDF.
        with style(), matplotlib.rc_context({"pdf.fonttype": 42}):
            super().savefig(*args, **kwargs)

    def _repr_svg_(self) -> str:
        return to_svg(self)


@cache
def _settings() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed)],
        "font.size": 9,
        # A species called $x$ is not mathematics.
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
        "axes.edgecolor": GREY,
        "axes.labelcolor": INK,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": FAINT,
        "xtick.color": GREY,
        "ytick.color": GREY,
        "xtick.labelcolor": INK,
        "ytick.labelcolor": INK,
        "legend.frameon": False,
        "savefig.dpi": 150,
        "svg.fonttype": "none",
        "svg.hashsalt": "occstan",
    }


@contextmanager
def style() -> Iterator[None]:
    """Apply the style to what is drawn within. Also works as a decorator: `@style()`."""
    with matplotlib.rc_context(_settings()), warnings.catch_warnings():
        # Such letters are boxes in an image, but pages set their text in the reader's own fonts.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        yield


@style()
def save(figure: Figure, *paths: Path) -> None:
    """Write the figure to each path, whole or not at all, in the format that its suffix names."""
    for path in paths:
        # With no date inside, the same figure gives the same file.
        undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(path.suffix)
        with atomic(path) as partial:
            # Not a Picture's own: embedding TrueType would take longer than drawing does.
            Figure.savefig(figure, partial, metadata=undated)


@style()
def to_svg(figure: Figure) -> str:
    """The figure for a web page. Its text stays text, set in the reader's own fonts."""
    page = io.StringIO()
    figure.savefig(page, format="svg", metadata={"Date": None, "Creator": None})
    return page.getvalue().replace("'DejaVu Sans'", "'DejaVu Sans', Verdana, sans-serif")
