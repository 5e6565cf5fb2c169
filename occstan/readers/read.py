"""The one path from a user's files to a checked survey."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.arrays import array_table, load_array, with_numbered_sites
from occstan.readers.assemble import Tables, assemble
from occstan.readers.camtrap import camtrap_table, is_package
from occstan.readers.cells import Locale, Table, repeated
from occstan.readers.columns import Columns, as_role, check_filled, with_site, with_visit
from occstan.readers.counts import check_nothing_overlooked
from occstan.readers.detections import Layout
from occstan.readers.layouts import long_form
from occstan.readers.seasons import one_season
from occstan.readers.tables import Source, read_table
from occstan.survey.names import listing
from occstan.survey.survey import Survey

ONLY_SPECIES = "species"


def read_survey(
    detections: Source | np.ndarray,
    *,
    sites: Source | None = None,
    visits: Source | None = None,
    species: Source | Sequence[str] | None = None,
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    blank: Literal["zero", "missing"] | None = None,
    absent: Literal["zero", "missing"] | None = None,
    season: str | int | None = None,
    visit_days: float | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
) -> Survey:
    """Read and check a survey. Tables are DataFrames, or CSV, xlsx or Parquet files.

    Args:
        detections: a long or wide table, a species x site x visit array, or a Camtrap DP folder.
        sites: `site` and covariates.
        visits: `site`, `visit` and covariates, for every visit made.
        species: the species looked for, as names or a table with `species` and any traits.
        columns: other names for site, visit, species, detected or season: `{"site": "Plot"}`.
            Under `covariate`, columns that could be taken for species.
        blank: what an empty detection cell means, in a table that has no zeros.
        absent: what a species with no row at a visit means, in a table that has zeros.
        season: the year, season or period (`"2024-05-01..2024-07-31"`) to keep, or `"all"`.
        visit_days: the length of a visit, for Camtrap DP.
        dates: the order of day and month, where the files do not show it.
        decimal: the decimal mark, where the files do not show it.
        encoding: that of text files, if not UTF-8.

    Raises:
        InputError: naming the file, row and column at fault, and what to do.
    """
    _check_choice("blank", blank, "zero", "missing")
    _check_choice("absent", absent, "zero", "missing")
    _check_choice("dates", dates, "dmy", "mdy")
    _check_choice("decimal", decimal, ".", ",")
    locale, roles = Locale(encoding, decimal, dates), Columns.parse(columns)

    def read(source: Source, role: str, key: str = "site") -> Table:
        return read_table(source, role, keys=roles.expected(key), locale=locale)

    if isinstance(species, list | tuple | np.ndarray | pd.Index | pd.Series):
        species = pd.DataFrame({"species": list(species)})
    species_table = None
    if species is not None:
        species_table = _species_table(read(species, "species", "species"), roles)  # type: ignore[arg-type]
    listed = species_table.distinct("species")[0].tolist() if species_table else None

    path = Path(detections) if isinstance(detections, str | os.PathLike) else None
    if path and path.suffix.lower() == ".npy":
        detections = load_array(path)
    site_table = None if sites is None else read(sites, "sites")
    if site_table:
        by_position = isinstance(detections, np.ndarray) and "site" not in roles.given
        if by_position and not roles.find(site_table, "site"):
            site_table = with_numbered_sites(site_table)
        site_table = with_site(site_table, roles)

    layout: Layout
    if path and is_package(path):
        records, layout = camtrap_table(path, visit_days, roles, listed, locale), "cameras"
    elif visit_days is not None:
        raise InputError("--visit-days is only for Camtrap DP packages. Leave it out.")
    elif isinstance(detections, np.ndarray):
        records, layout = array_table(detections, site_table, species_table), "wide"
        blank = blank or "missing"
    else:
        records, wide = long_form(read(detections, "detections"), roles, listed)
        layout = "wide" if wide else "long"
        if not wide:
            check_nothing_overlooked(records, roles)
    if "species" not in records:
        records = records.put("species", repeated(_only_species(records, listed), len(records)))

    visit_table = None if visits is None else _visit_table(read(visits, "visits"), records, roles)
    roles.check_used("season", records, visit_table, site_table)
    tables = Tables(records, site_table, visit_table, species_table)
    tables = one_season(tables, roles, None if season is None else str(season))
    return assemble(tables, layout=layout, blank=blank, absent=absent)


def _check_choice(option: str, value: str | None, *choices: str) -> None:
    if value is not None and value not in choices:
        raise InputError(f"--{option} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")


def _species_table(table: Table, roles: Columns) -> Table:
    table = as_role(table, "species", roles.need(table, "species"))
    check_filled(table, "species")
    return table


def _visit_table(table: Table, records: Table, roles: Columns) -> Table:
    """Visits go by their dates if the detections' do, or if the table has no other name."""
    table = with_site(table, roles)
    date, own = table.find("date"), records.find("date")
    dated = own and own in set(records.origins.get("visit", pd.Categorical([])).categories)
    by_date = date and (dated or not roles.find(table, "visit"))
    return with_visit(table, [str(date)] if by_date else roles.need(table, "visit"))


def _only_species(records: Table, listed: list[str] | None) -> str:
    if listed and len(listed) > 1:
        raise InputError(
            f"{records.name} has no species column, nor a column for any of {listing(listed)}. "
            "Name the column with --column species=NAME."
        )
    return listed[0] if listed else ONLY_SPECIES
