"""What was understood of a survey, in plain text."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from occstan.survey.names import listing, natural_order
from occstan.survey.survey import MISSING, Survey

UNITS = {"date": "as day of the year", "time": "as hours after midnight"}


def describe(survey: Survey) -> str:
    sections = {
        survey.headline: _effort(survey),
        "Species": _species(survey),
        "Site covariates": _covariates(survey, survey.sites),
        "Visit covariates": _covariates(survey, survey.visits.drop(columns=["site", "visit"])),
        "Species traits": _covariates(survey, survey.species, survey.trait_key),
        "Columns that no model can use as they are": list(survey.problems.values()),
        "Notes": list(survey.notes),
    }
    return "\n\n".join(
        "\n  ".join([title, *map(_printable, lines)]) for title, lines in sections.items() if lines
    )


def _effort(survey: Survey) -> list[str]:
    made = np.bincount(survey.visit_site, minlength=len(survey.sites))
    counts, sites = np.unique(made, return_counts=True)
    spread = ", ".join(f"{n:,} with {c:,}" for c, n in zip(counts[::-1], sites[::-1], strict=True))
    if len(counts) > 5:
        spread = f"from {made.min():,} to {made.max():,}, median {np.median(made):g}"
    empty = np.count_nonzero(~survey.detected_at_site.any(axis=0))
    return [
        f"Sites: {listing(survey.sites.index)}",
        f"Visits: {listing(natural_order(survey.visits['visit'].astype('str').unique()))}",
        f"Sites by number of visits: {spread}",
        f"Missing visits: {(made.max() - made).sum():,} (against {made.max():,} at every site)",
        f"Species not surveyed at a visit made: {(survey.detections == MISSING).sum():,}",
        f"Sites where nothing was detected: {empty:,}",
    ]


def _species(survey: Survey) -> list[str]:
    rows = [["species", "detections", "sites", "naive occupancy"]]
    for name, found, sites, share, _ in survey.naive_occupancy().itertuples():
        naive = "not surveyed" if np.isnan(share) else f"{share:.2f}"
        rows.append([str(name), f"{found:,}", f"{sites:,}", naive])
    return _aligned(rows, str.rjust)


def _covariates(survey: Survey, frame: pd.DataFrame, key: Callable[[str], str] = str) -> list[str]:
    rows = []
    for name in frame.columns:
        kind = survey.kind(key(name))
        values = frame[name].dropna()
        if key(name) in survey.problems:
            summary = "cannot be used: see below"
        elif kind in ("text", "boolean"):
            counts = values.astype("str").value_counts()
            levels = natural_order(counts.index)
            summary = ", ".join(f"{level} ({counts[level]:,})" for level in levels[:8])
            summary += f" and {len(levels) - 8:,} more" if len(levels) > 8 else ""
        else:
            unit = UNITS.get(kind, "" if kind == "number" else "as days from 1 January that year")
            summary = f"{values.min():g} to {values.max():g}, mean {values.mean():g} {unit}"
        rows.append([name, kind, summary])
    return _aligned(rows, str.ljust)


def _aligned(rows: list[list[str]], justify: Callable[[str, int], str]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(justify, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def _printable(line: str) -> str:
    """Control codes in a user's names must not reach the terminal."""
    return re.sub("[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], line)
