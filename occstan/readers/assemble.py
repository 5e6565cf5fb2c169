"""Tables in long form, checked against each other and joined into a `Survey`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import Codes, Mask, Table, spread
from occstan.readers.covariates import Covariate
from occstan.readers.detections import Layout, Marks, Records, detection_matrix, read_marks
from occstan.readers.gather import Gathered, listed_covariates
from occstan.readers.labels import check_listed, misspelling, names_in, positions
from occstan.readers.values import has_no_value
from occstan.survey.names import listing, natural_order
from occstan.survey.survey import MISSING, Survey

DETECTED_ONLY = (
    "The records hold sightings alone and no list of species was given, so figures for the "
    "community cover detected species only. At low effort that biases them, since the species "
    "missed are the rare and elusive ones. List every species looked for with --species."
)


@dataclass(frozen=True)
class Tables:
    """What the user gave, with the key columns under their standard names."""

    detections: Table
    sites: Table | None
    visits: Table | None
    species: Table | None

    @property
    def notes(self) -> list[str]:
        return [note for table in vars(self).values() if table for note in table.notes]


def assemble(tables: Tables, *, layout: Layout, blank: str | None, absent: str | None) -> Survey:
    marks, blank_notes = read_marks(tables.detections, blank, layout)
    visits, visit, scheduled_visit = _all_visits(tables)
    scheduled = np.isin(np.arange(len(visits)), scheduled_visit) if tables.visits else None
    if scheduled is not None and blank == "zero" and "detected" in tables.detections:
        # A blank is a zero only at a visit that was made.
        marks[~scheduled[visit] & has_no_value(tables.detections, "detected")] = MISSING
    _check_names(tables, marks)
    names = names_in(tables.species or tables.detections, "species")
    species = positions(tables.detections, "species", names)
    every_site = names_in(tables.sites or tables.detections, "site")
    records = Records(
        tables.detections, marks, species, visit, names, every_site, visits, scheduled
    )
    matrix, sightings, absent_notes = detection_matrix(records, absent, layout)
    notes = [*tables.notes, *blank_notes, *absent_notes]
    if sightings and not tables.species and len(names) > 1:
        notes.append(DETECTED_ONLY)

    made = matrix.max(axis=0, initial=MISSING) >= 0
    looked_for = matrix.max(axis=1, initial=MISSING) >= 0
    if not tables.species and not looked_for.all():
        notes.append(f"Never surveyed, and left out: {listing(names[~looked_for])}.")
        matrix, names = matrix[looked_for], names[looked_for]
    matrix, visits = np.ascontiguousarray(matrix[:, made]), visits[made].reset_index(drop=True)
    _check_informative(tables.detections, matrix, visits)
    visit_site, sites = pd.factorize(visits["site"])
    if len(unvisited := every_site[~every_site.isin(sites)]):
        notes.append(
            f"Sites with no visit were left out: {listing(unvisited)}. "
            "If any was visited and nothing was found, list its visits in --visits."
        )

    gathered = Gathered(visit_site)
    if table := tables.sites:
        found = listed_covariates(table, positions(table, "site", sites), len(sites), "site")
        for name, covariate in found.items():
            gathered.add(table, name, covariate, of_sites=True)
    if table := tables.visits:
        found = listed_covariates(table, _among(made, scheduled_visit), len(visits), "visit")
        for name, covariate in found.items():
            gathered.add(table, name, covariate, of_sites=False)
    gathered.add_records(tables.detections, _among(made, visit), visits)
    gathered.add_visit_dates(Table("the visits", visits[["visit"]].astype("category")))
    traits = {}
    if table := tables.species:
        traits = listed_covariates(table, positions(table, "species", names), len(names), "species")

    survey = Survey(
        species=_frame(traits, len(names)).set_axis(names.rename("species")),
        sites=_frame(gathered.sites, len(sites)).set_axis(sites.rename("site")),
        visits=pd.concat([visits, _frame(gathered.visits, len(visits))], axis=1),
        detections=matrix,
        notes=tuple(dict.fromkeys(notes)),
    )
    covariates = gathered.sites | gathered.visits
    covariates |= {survey.trait_key(name): trait for name, trait in traits.items()}
    return replace(
        survey,
        problems={name: c.problem for name, c in covariates.items() if c.problem},
        kinds={name: covariate.kind for name, covariate in covariates.items()},
    )


def _check_names(tables: Tables, marks: Marks) -> None:
    """Names must be in their own table. With no such table, look for slips of spelling."""
    detections = tables.detections
    surveyed = detections if (marks >= 0).all() else detections.take(marks >= 0)
    checks = [
        (surveyed, "site", tables.sites),
        (tables.visits, "site", tables.sites),
        (detections, "species", tables.species),
        (tables.visits or detections, "visit", None),
    ]
    for table, column, listed in checks:
        if table and listed:
            check_listed(table, column, listed)
        elif table and (problem := misspelling(table, column)):
            raise InputError(problem)


def _all_visits(tables: Tables) -> tuple[pd.DataFrame, Codes, Codes]:
    """Every site and visit named, in order, and the position there of each table's rows."""
    both = [table for table in (tables.detections, tables.visits) if table is not None]
    sites, labels = (
        natural_order(name for table in both for name in table.distinct(column)[0].tolist())
        for column in ("site", "visit")
    )
    keys = [
        positions(table, "site", sites).astype(np.int64) * len(labels)
        + positions(table, "visit", labels)
        for table in both
    ]
    codes, pairs = pd.factorize(np.concatenate(keys), sort=True)
    site, label = np.divmod(pairs, len(labels))
    visits = pd.DataFrame({"site": sites[site], "visit": labels[label]})
    return visits, codes[: len(keys[0])], codes[len(keys[0]) :]


def _among(kept: Mask, codes: Codes) -> Codes:
    """Positions once only the `kept` remain, and -1 for the others."""
    return spread(np.where(kept, np.cumsum(kept) - 1, -1), codes, -1)


def _check_informative(table: Table, matrix: Marks, visits: pd.DataFrame) -> None:
    if matrix.max(initial=MISSING) < 1:
        raise InputError(
            f"{table.name} has no detection of any species, so nothing can be learned about "
            "occupancy or detection. Check that it is the right file, column and season."
        )
    if visits["site"].is_unique:
        raise InputError(
            f"{table.name} has only one visit at every site. Without repeat visits, a species "
            "that was missed cannot be told from one that is absent. Check the site and visit "
            "columns, or split each visit into parts, by time, observer or subplot."
        )


def _frame(covariates: dict[str, Covariate], rows: int) -> pd.DataFrame:
    columns: dict[str, Any] = {name: c.values.array for name, c in covariates.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))
