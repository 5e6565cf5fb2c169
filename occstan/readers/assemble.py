"""Tables in long form, checked against each other and joined into a `Survey`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.cells import SEASON, Codes, Inputs, Mask, Table, matches, spread
from occstan.readers.choices import Choices
from occstan.readers.columns import spare_columns
from occstan.readers.covariates import Covariate
from occstan.readers.detections import (
    LEFT_OUT,
    Layout,
    Marks,
    Records,
    detection_matrix,
    has_standing,
    read_marks,
)
from occstan.readers.gaps import fill_or_offer, unusable_visits
from occstan.readers.gather import Gathered, checked, listed_rows
from occstan.readers.labels import check_names, names_in, positions
from occstan.readers.seasons import time_order
from occstan.readers.values import has_no_value
from occstan.spelling import option
from occstan.survey.names import fold, listing, natural_order
from occstan.survey.survey import DETECTED_ONLY, MISSING, Survey


def assemble(inputs: Inputs, layout: Layout, choices: Choices) -> Survey:
    records, scheduled_visit, notes = _records(inputs, layout, choices)
    matrix, sightings, absent_notes = detection_matrix(records, choices.absent, layout)
    notes, names = [*inputs.notes, *notes, *absent_notes], records.names
    if sightings and not inputs.species and len(names) > 1:
        notes.append(
            f"{DETECTED_ONLY} List every species looked for with {option('species')}. Failing "
            "that, the MSOM and the hybrid allow for the others, unless they have traits."
        )

    trusted = {fold(name) for name in choices.columns.expected("covariate")}

    def gather(made: Mask) -> Gathered:
        keys = records.visits[made].reset_index(drop=True)
        _check_informative(inputs.detections, matrix[:, made], keys)
        gathered = Gathered(keys, trusted)
        if table := inputs.sites:
            visits = Table("", keys.rename(columns={"season": SEASON}).astype("category"))
            gathered.add_sites(table, matches(table, visits, *{*table.keys} - {"visit"}))
        if inputs.visits:
            gathered.add_visits(inputs.visits, _among(made, scheduled_visit))
        gathered.add_records(inputs.detections, _among(made, records.visit))
        gathered.add_visit_dates()
        return gathered

    highest = matrix.max(axis=0, initial=MISSING)
    made = highest >= 0
    gathered = gather(made)
    unusable, gap_notes = unusable_visits(gathered, highest[made] == 1, choices)
    if unusable.any():
        made[made] = ~unusable
        gathered = gather(made)
    notes += gap_notes + fill_or_offer(gathered, choices)

    matrix = matrix[:, made]
    looked_for = matrix.max(axis=1, initial=MISSING) >= 0
    if not inputs.species and not looked_for.all():
        notes.append(f"Never surveyed, and left out: {listing(names[~looked_for])}.")
        matrix, names = matrix[looked_for], names[looked_for]
    if len(unvisited := records.sites.difference(pd.Index(gathered.keys["site"]), sort=False)):
        notes.append(
            f"Sites with no visit were left out: {listing(unvisited)}. If any was visited and "
            f"nothing was found, list its visits in {option('visits')}."
        )
    traits = _traits(inputs.species, names, trusted) if inputs.species else {}
    return _survey(np.ascontiguousarray(matrix), names, traits, gathered, notes)


def _records(inputs: Inputs, layout: Layout, choices: Choices) -> tuple[Records, Codes, list[str]]:
    """Each record's place, the visit of each row in the table of visits, and notes."""
    table = inputs.detections
    marks, notes = read_marks(table, choices.blank, layout)
    visits, visit, scheduled_visit = _all_visits(inputs)
    scheduled = np.isin(np.arange(len(visits)), scheduled_visit) if inputs.visits else None
    if scheduled is not None and choices.blank == "zero" and "detected" in table:
        # A blank is a zero only at a visit that was made.
        marks[~scheduled[visit] & has_no_value(table, "detected")] = MISSING
    rejected = has_standing(table, "rejected", "unscored")
    counted = table.take(~rejected) if rejected.any() else table
    check_names(table if (marks >= 0).all() else table.take(marks >= 0), "site", inputs.sites)
    if inputs.visits:
        check_names(inputs.visits, "site", inputs.sites)
    check_names(counted, "species", inputs.species, others=choices.only_listed)
    check_names(inputs.visits or table, "visit", None)
    names = names_in(inputs.species or counted, "species")
    if len(unlisted := names_in(counted, "species").difference(names)):
        notes.append(f"Left out as not in the list of species: {listing(unlisted, 20)}.")
    species = positions(table, "species", names)
    species[(species < 0) & (table.codes("species") >= 0)] = LEFT_OUT
    sites = names_in(inputs.sites or table, "site")
    records = Records(table, marks, species, visit, names, sites, visits, scheduled)
    return records, scheduled_visit, notes


def _all_visits(inputs: Inputs) -> tuple[pd.DataFrame, Codes, Codes]:
    """Every visit named, in order, and the position there of each table's rows."""
    both = [table for table in (inputs.detections, inputs.visits) if table is not None]
    orders = {
        column: order([name for table in both for name in table.distinct(column)[0].tolist()])
        for column, order in {
            "site": natural_order,
            SEASON: time_order,
            "visit": natural_order,
        }.items()
        if column in inputs.detections
    }
    shape = [max(len(names), 1) for names in orders.values()]
    keys = [
        np.ravel_multi_index([positions(table, *order) for order in orders.items()], shape)
        for table in both
    ]
    codes, distinct = pd.factorize(np.concatenate(keys), sort=True)
    places = zip(orders.items(), np.unravel_index(distinct, shape), strict=True)
    visits = pd.DataFrame({column.strip(): names[at] for (column, names), at in places})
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
    if not visits.iloc[:, :-1].duplicated().any():
        each = " in each season" if "season" in visits else ""
        raise InputError(
            f"{table.name} has only one visit at every site{each}. Without repeat visits, a "
            "species that was missed cannot be told from one that is absent. Check the site and "
            "visit columns, or split each visit into parts, by time, observer or subplot."
        )


def _traits(table: Table, names: pd.Index, trusted: set[str]) -> dict[str, Covariate]:
    species = positions(table, "species", names)
    return {
        name: checked(
            table.take(listed_rows(table, name, species, "species")), name, trusted, yearly=False
        )
        for name in spare_columns(table)
    }


def _survey(
    matrix: Marks,
    names: pd.Index,
    traits: dict[str, Covariate],
    gathered: Gathered,
    notes: list[str],
) -> Survey:
    keys = gathered.keys
    sites = pd.Index(keys["site"].unique(), name="site")
    seasons = tuple(time_order(keys["season"].unique().tolist())) if "season" in keys else ()
    if len(seasons) == 1:  # the others had no visit that counts
        keys, seasons = keys.drop(columns="season"), ()
    survey = Survey(
        species=_frame(traits, len(names)).set_axis(names.rename("species")),
        sites=_frame(gathered.sites, len(sites)).set_axis(sites),
        visits=pd.concat([keys, _frame(gathered.visits, len(keys))], axis=1),
        detections=matrix,
        notes=tuple(dict.fromkeys(notes)),
        seasons=seasons,
    )
    covariates = gathered.sites | gathered.visits
    covariates |= {survey.trait_key(name): trait for name, trait in traits.items()}
    return replace(
        survey,
        problems={name: c.problem for name, c in covariates.items() if c.problem},
        kinds={name: covariate.kind for name, covariate in covariates.items()},
    )


def _frame(covariates: dict[str, Covariate], rows: int) -> pd.DataFrame:
    columns: dict[str, Any] = {name: c.values.array for name, c in covariates.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))
