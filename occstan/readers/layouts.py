"""Which layout a table of detections has, and the one long form that they are all brought to.

The long form has `site` and `visit`, then `species` and `detected` if the file says them.
"""

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import Table, categorical, repeated
from occstan.readers.columns import (
    Columns,
    as_role,
    hinted,
    is_key,
    spare_columns,
    with_site,
    with_species,
    with_visit,
)
from occstan.readers.detections import Layout
from occstan.readers.histories import holds_histories, split_histories, split_totals
from occstan.readers.questions import naming, offers, question
from occstan.readers.sightings import (
    check_dates_are_visits,
    check_not_pictures,
    check_nothing_overlooked,
    check_whole_names,
)
from occstan.readers.species_columns import stack_species
from occstan.readers.tables import is_unnamed
from occstan.readers.visit_columns import DETECTION_STEMS, families, stack_visits
from occstan.spelling import option
from occstan.survey.names import fold, listing

# Marks a table whose sites are only its row numbers.
ROW = " row"


def long_form(
    table: Table, columns: Columns, listed: list[str] | None, visits: Table | None
) -> tuple[Table, Layout]:
    """`listed` are the species known, and `visits` is the table of visits as it was given."""
    columns.named("visit", table)
    table = _with_site_or_rows(table, columns)
    table = with_species_named(table, columns)
    visit, detected = columns.find(table, "visit"), columns.find(table, "detected")
    if not visit:
        date = columns.find(table, "date")
        if wide := _visits_across(table, columns, detected, listed, visits, dated=bool(date)):
            return wide, "wide"
        if not date:
            raise _no_visit(table)
        check_dates_are_visits(table, date[0])
        visit = date
    if columns.named("out_of", table):
        raise InputError(f"{table.name} has a row for each visit. Leave out {naming('out_of')}.")
    columns.named("detected", table)
    table = with_visit(table, visit)
    ruled_out = [] in (columns.given.get("species"), columns.given.get("detected"))
    may_be_wide = "species" not in table and (detected or not ruled_out)
    if len(detected) == 1:
        table = as_role(table, "detected", detected)
    elif "species" in table and detected:
        raise InputError(f"{table.name} has a species column, so {naming('detected')} takes one.")
    elif may_be_wide and (wide := stack_species(table, columns, detected, listed)):
        return wide, "wide"
    if not visits:
        check_not_pictures(table, visit[0], columns)
    return check_nothing_overlooked(table, columns, visits), "long"


def with_species_named(table: Table, columns: Columns) -> Table:
    columns.named("species", table)
    check_whole_names(table, columns)
    if species := columns.find(table, "species"):
        return with_species(table, species)
    return table


def with_only_species(records: Table, species: Table | None) -> Table:
    """Records that name no species are all of the one that is listed."""
    if "species" in records:
        return records
    listed = species.distinct("species")[0].tolist() if species else ["species"]
    if len(listed) > 1:
        raise InputError(
            f"{records.name} has no species column, nor a column for any of {listing(listed)}. "
            f"Name the column with {naming('species', 'NAME')}."
        )
    return records.put("species", repeated(listed[0], len(records)))


def numbered_sites(table: Table) -> Table:
    rows = np.arange(len(table))
    numbers = categorical((rows + 1).astype(str), rows)
    return table.put("site", numbers).put(ROW, numbers)


def site_table(sites: Table, records: Table, columns: Columns) -> Table:
    """Beside detections whose rows are its sites, a table with no site column is in their order."""
    if ROW not in records or columns.find(sites, "site"):
        return with_site(sites, columns)
    if len(sites) != (rows := len(records.distinct("site")[0])):
        raise InputError(
            f"{sites.name} has {len(sites):,} rows and no site column, but {records.name} has "
            f"{rows:,} sites. Give a row for each, in the same order, or name the sites in both."
        )
    return numbered_sites(sites)


def _with_site_or_rows(table: Table, columns: Columns) -> Table:
    """With no site column, each row is a site, if the detections come first as in unmarked."""
    if columns.find(table, "site") or columns.given.get("site"):
        return with_site(table, columns)
    if "site" in columns.given:
        return numbered_sites(table.drop(filter(None, [table.find("site")])))
    sets = families(table, columns)
    across = {c for stem in sets if fold(stem) in DETECTION_STEMS for c in sets[stem].values()}
    across |= set(columns.find(table, "detected")) if "detected" in columns.given else set()
    if not across or any(columns.find(table, role) for role in ("visit", "species")):
        return with_site(table, columns)
    before = table.columns[: min(map(table.columns.index, across))]
    leading = [name for name in spare_columns(table) if name in before]
    naming_each = [name for name in leading if table.cells[name].is_unique]
    if likely := list(dict.fromkeys([*leading[:1], *naming_each, *hinted(table, "site")])):
        raise question(
            f"{table.name} has no column 'site'.",
            offers(table, "site", likely) | {naming("site"): "if each row is a site of its own"},
        )
    if names := [name for name in before if is_unnamed(name)]:  # R's row names
        return with_site(table, Columns({"site": names[-1:]}))
    return numbered_sites(table).noting(f"Each row of {table.name} was taken for a site.")


def _visits_across(
    table: Table,
    columns: Columns,
    detected: list[str],
    listed: list[str] | None,
    visits: Table | None,
    *,
    dated: bool,
) -> Table | None:
    """The long form of a table whose rows each hold several visits, or None."""
    if out_of := columns.named("out_of", table):
        if visits:
            raise InputError(
                f"Totals do not say which visits found a species, so leave out {option('visits')}."
            )
        return split_totals(table, columns.need(table, "detected")[0], table.need(out_of[0]))
    if len(detected) == 1 and not dated and holds_histories(table, detected[0]):
        return split_histories(table, detected[0])
    return stack_visits(table, columns, detected, listed, dated)


def _no_visit(table: Table) -> InputError:
    if histories := [name for name in spare_columns(table) if holds_histories(table, name)]:
        return question(
            f"{table.name} has no column 'visit', but may hold detection histories.",
            offers(table, "detected", histories),
        )
    likely = [name for name in hinted(table, "visit") if is_key(table, name)]
    totals = option("columns", {"detected": "NAME", "out_of": "NAME"})
    return question(
        f"{table.name} has no column 'visit'. Its columns are {listing(table.columns, 12)}.",
        (offers(table, "visit", likely) or {naming("visit", "NAME"): "if a column names the visit"})
        | {
            naming("detected", "May", "June"): "if such columns are the visits",
            totals: "for detections out of so many visits",
            option("visit_days", 7): "for records from cameras or recorders",
        },
    )
