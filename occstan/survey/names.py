"""The names of sites, visits, species and levels: comparing, ordering and quoting them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

DIGITS = re.compile("([0-9]{1,30})")
YES_NO = (("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"))


def fold(name: str) -> str:
    """What is left of a name once letter case and spacing are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def natural_order(names: Iterable[str]) -> pd.Index:
    """Sorted with numbers by value, so that site 2 comes before site 10."""

    def key(name: str) -> tuple[list[str | int], str]:
        parts = DIGITS.split(name.casefold())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], name

    return pd.Index(sorted(set(names), key=key), dtype="str")


def listing(names: Sequence[str] | pd.Index, most: int = 6) -> str:
    """Some names for a message, quoted so that stray spaces and control codes show."""
    shown = ", ".join(repr(str(name)[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
