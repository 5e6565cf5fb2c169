"""Filling in a page. Every value is escaped, so users' text stays text."""

from base64 import b64encode
from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from occstan import __version__, words
from occstan.report import allocation, phrases
from occstan.report.figures.style import MODEL_LABELS, to_svg
from occstan.spelling import option


def render(template: str, /, **values: Any) -> str:
    """One self-contained page, from a file in `templates/`."""
    return _environment().get_template(template).render(values)


def cell(value: Any, digits: int = 2) -> str:
    """A value as a table shows it."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")
    return str(value)


def image_address(image: Figure | bytes) -> str:
    """A figure, or the bytes of a PNG file, as an address that holds the image itself."""
    if isinstance(image, bytes):
        return f"data:image/png;base64,{b64encode(image).decode()}"
    return f"data:image/svg+xml;base64,{b64encode(to_svg(image).encode()).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("occstan.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(cell=cell, image_address=image_address)
    environment.globals.update(
        version=__version__,
        model_labels=MODEL_LABELS,
        words=words,
        phrases=phrases,
        option=option,
        allocation=allocation,
    )
    return environment
