"""Small pieces of English, for messages and reports alike."""

import textwrap
from collections.abc import Iterable

ENGINE_LABELS = {"stan": "Stan", "jags": "JAGS"}


def listed(names: Iterable[str], at_most: int = 12) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    names = list(names)
    if len(names) > at_most:
        names = [*names[: at_most - 2], f"{len(names) - at_most + 2:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 or noun == 'species' else 's'}"


def amount(money: float) -> str:
    """In whatever unit the costs were given."""
    return f"{money:,.15g}"


def paragraphs(texts: Iterable[str]) -> str:
    """Wrapped for a terminal."""
    return "\n\n".join(textwrap.fill(text, 88, break_on_hyphens=False) for text in texts)
