"""Why a predictive check failed: in which species, and for want of which term.

Each is a score test. What the check is made from is summed by species, or projected on a term that
the model lacks, and set beside the same of surveys that are simulated from the model.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from occstan.errors import InputError
from occstan.inference.run import Run
from occstan.model.arrays import Array
from occstan.model.collinearity import new_directions
from occstan.model.covariates import changes_between_visits, covariate_names, visit_table
from occstan.model.submodel import Submodel
from occstan.posterior.checks import CheckStatistics, simulated_surveys
from occstan.survey.expressions import quote
from occstan.survey.survey import Survey

PROCESS_OF = {
    "spread among sites": "occupancy",
    "spread among visits": "detection",
    "uneven detection": "detection",
}
COLUMNS = ["check", "misfit", "species", "process", "term"]
# In standard deviations of the simulations. A term's statistic is a square, with a long tail.
SPECIES_STANDS_OUT, TERM_STANDS_OUT = 3.5, 5
MOST_NAMED, SURVEYS = 5, 100
# Text with more levels than the first is offered as a random effect.
MOST_FIXED_LEVELS, MOST_LEVELS = 6, 2000


class MissingTerm(NamedTuple):
    """A term as it would be typed, and orthonormal columns that span it: place x column."""

    term: str
    basis: Array | sparse.csr_array


def misfit_table(
    run: Run, survey: Survey, checks: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each failed check. `species`, `process` and `term` are blank if none stands out."""
    statistics = CheckStatistics(run.data.detections >= 0, run.data.visit_unit)
    rows = []
    for check, misfit in checks.loc[~checks["passed"], ["check", "misfit"]].to_numpy():
        process = PROCESS_OF.get(check) if misfit > 0 else None
        terms = list(_missing_terms(survey, run, check)) if process else []
        simulated = simulated_surveys(run.model, run.data, run.draws, rng)
        surveys = chain([run.data.detections], islice(simulated, SURVEYS))
        by_species, *by_term = zip(
            *(_scores(check, statistics.departures(check, each), terms) for each in surveys),
            strict=True,
        )
        species = standing_out(np.sign(misfit) * np.array(by_species), survey)
        gains = [_beyond(_squares(np.array(each))) for each in by_term]
        best = terms[np.argmax(gains)].term if max(gains, default=0) > TERM_STANDS_OUT else ""
        rows.append([check, misfit, species, process if best else "", best])
    return pd.DataFrame(rows, columns=COLUMNS)


def standing_out(values: Array, survey: Survey) -> str:
    """The species in which the first of these surveys lies furthest above the others."""
    species = pd.Series(_beyond(values), survey.species.index)
    return ", ".join(species[species > SPECIES_STANDS_OUT].nlargest(MOST_NAMED).index)


def _scores(check: str, departures: Array, terms: list[MissingTerm]) -> list[Array]:
    """Each species' part in the check, and then the projection on each term."""
    if check == "naive occupancy":
        return [departures.sum(axis=1)]
    if check == "uneven detection":
        parts = np.square(departures).sum(axis=1)
    else:  # These spreads are of the total, so they grow as the species move together.
        total = departures.sum(axis=0, keepdims=True)
        parts, departures = departures @ (total[0] - total.mean()), total - total.mean()
    return [parts, *((departures @ each.basis).astype(np.float32) for each in terms)]


def _squares(projections: Array) -> Array:
    return np.square(projections - projections[1:].mean(axis=0)).sum(axis=(1, 2))


def _beyond(values: Array) -> Array:
    """How far the first lies above the others, in their standard deviations."""
    spread = values[1:].std(axis=0)
    return (values[0] - values[1:].mean(axis=0)) / np.where(spread > 0, spread, np.inf)


def _missing_terms(survey: Survey, run: Run, check: str) -> Iterator[MissingTerm]:
    submodel: Submodel = run.model.submodel(PROCESS_OF[check])
    by_visit = check == "spread among visits"
    keys = list(survey.units.columns) if survey.seasons or check == "uneven detection" else []
    for name in ["visit"] * by_visit + covariate_names(survey) + keys * (not by_visit):
        try:
            values = visit_table(survey, [name])[name]
        except InputError:  # It has gaps.
            continue
        if changes_between_visits(survey, name) != by_visit or name == run.model.season_column:
            continue
        values = values if by_visit else values.iloc[survey.unit_starts]
        typed = name if name.isidentifier() else quote(name)
        if name not in (*keys, "visit") and survey.kind(name) not in ("text", "boolean"):
            # A square is offered once there is a slope, and nothing once there is more.
            if (uses := sum(name in term.columns for term in submodel.all_terms)) < 2:
                yield from _of_number(typed, values.to_numpy(float), bool(uses))
        elif name not in submodel.columns:
            yield from _of_levels(typed, pd.factorize(values)[0], name in (*keys, "visit"), check)


def _of_number(typed: str, values: Array, is_used: bool) -> Iterator[MissingTerm]:
    """A slope, or a square for one that the formula has."""
    scores = (values - values.mean()) / (values.std() or 1)
    powers = np.vander(scores, 2 + is_used, increasing=True)
    if new_directions(powers[:, -1:], powers[:, :-1]).size:
        yield MissingTerm(f"I({typed}**2)" if is_used else typed, np.linalg.qr(powers)[0][:, -1:])


def _of_levels(typed: str, level: Array, is_key: bool, check: str) -> Iterator[MissingTerm]:
    sizes = np.bincount(level)
    # One level for each site can only explain detection, which has several visits there.
    if 1 < len(sizes) <= MOST_LEVELS and (len(sizes) < len(level) or check == "uneven detection"):
        basis = sparse.csr_array((sizes[level] ** -0.5, (np.arange(len(level)), level)))
        yield MissingTerm(
            f"(1 | {typed})" if is_key or len(sizes) > MOST_FIXED_LEVELS else typed, basis
        )
