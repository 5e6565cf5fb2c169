"""Small pieces of text that both kinds of advice use."""

import textwrap
from collections.abc import Iterable


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(textwrap.fill(text, 88, break_on_hyphens=False) for text in texts)


def amount(money: float) -> str:
    """In whatever unit the costs were given."""
    return f"{money:,.15g}"
