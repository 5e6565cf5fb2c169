"""What was understood of a survey, in plain text."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from occstan.survey.names import listing, natural_order
from occstan.survey.survey import MISSING, Survey

UNITS = {
    "number": "",
    "date": "as day of the year",
    "date from day .*": "as day of the year, going on past 365",
    "date from (.*)": r"as days from 1 January \1",
    "date since (.*)": r"as days after \1",
    "time": "as hours after midnight",
    "time from .*": "as hours after midnight, going on past 24",
}


def describe(survey: Survey) -> str:
    of_visits = survey.visits.drop(columns=[*survey.units.columns, "visit"])
    seasonal = [name for name in of_visits.columns if survey.seasons and _of_units(survey, name)]
    sections = {
        survey.headline: _effort(survey),
        "Seasons": _seasons(survey),
        "Species": _species(survey),
        "Site covariates": _covariates(survey, survey.sites),
        "Covariates that change between seasons": _covariates(
            survey, of_visits[seasonal].iloc[survey.unit_starts]
        ),
        "Visit covariates": _covariates(survey, of_visits.drop(columns=seasonal)),
        "Species traits": _covariates(survey, survey.species, survey.trait_key),
        "Columns that no model can use as they are": list(survey.problems.values()),
        "Notes": list(survey.notes),
    }
    return "\n\n".join(
        "\n  ".join([title, *map(_printable, lines)]) for title, lines in sections.items() if lines
    )


def _of_units(survey: Survey, name: str) -> bool:
    """Whether a covariate changes between a site's seasons, and never within one."""
    column = survey.visits[name]
    within = column.groupby(survey.visit_unit).nunique().max()
    return bool(within == 1 < column.groupby(survey.visit_site).nunique().max())


def _effort(survey: Survey) -> list[str]:
    unit = "site-season" if survey.seasons else "site"
    made = np.bincount(survey.visit_unit)
    counts, units = np.unique(made, return_counts=True)
    spread = ", ".join(f"{n:,} with {c:,}" for c, n in zip(counts[::-1], units[::-1], strict=True))
    if len(counts) > 5:
        spread = f"from {made.min():,} to {made.max():,}, median {np.median(made):g}"
    empty = np.count_nonzero(~survey.detected_at_unit.any(axis=0))
    return [
        f"Sites: {listing(survey.sites.index)}",
        f"Visits: {listing(natural_order(survey.visits['visit'].astype('str').unique()))}",
        f"{unit.capitalize()}s by number of visits: {spread}",
        f"Missing visits: {(made.max() - made).sum():,} (against {made.max():,} at every {unit})",
        f"Species not surveyed at a visit made: {(survey.detections == MISSING).sum():,}",
        f"{unit.capitalize()}s where nothing was detected: {empty:,}",
    ]


def _seasons(survey: Survey) -> list[str]:
    if not survey.seasons:
        return []
    rows = [["season", "sites", "visits", "detections", "sites with one", "species"]]
    for season in survey.seasons:
        detected = survey.detected_at_unit[:, survey.units["season"] == season]
        detections = survey.detections[:, survey.visits["season"] == season] == 1
        counts = [detected.shape[1], detections.shape[1], detections.sum()]
        counts += [detected.any(axis=0).sum(), detected.any(axis=1).sum()]
        rows.append([season, *(f"{count:,}" for count in counts)])
    return _aligned(rows, str.rjust)


def _species(survey: Survey) -> list[str]:
    rows = [
        ["species", "detections", "site-seasons" if survey.seasons else "sites", "naive occupancy"]
    ]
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
            unit = next(m.expand(UNITS[form]) for form in UNITS if (m := re.fullmatch(form, kind)))
            summary = f"{values.min():g} to {values.max():g}, mean {values.mean():g} {unit}"
        rows.append([name, kind.split()[0], summary])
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
