"""The one path from a user's files to a checked survey."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.arrays import array_table, load_array
from occstan.readers.assemble import assemble
from occstan.readers.camtrap import camtrap_table, is_package
from occstan.readers.cells import Inputs, Locale, Table, repeated
from occstan.readers.choices import Choices, check_choice
from occstan.readers.columns import Columns, as_role, check_filled, with_site
from occstan.readers.detections import Layout
from occstan.readers.layouts import long_form, numbered_sites
from occstan.readers.questions import naming
from occstan.readers.seasons import with_seasons
from occstan.readers.tables import TableSource, read_table
from occstan.readers.visit_table import visit_table, with_site_from
from occstan.survey.names import listing
from occstan.survey.survey import Survey

ONLY_SPECIES = "species"


def read_survey(
    detections: TableSource | np.ndarray,
    *,
    sites: TableSource | None = None,
    visits: TableSource | None = None,
    species: TableSource | Sequence[str] | None = None,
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
    check_choice("dates", dates, "dmy", "mdy")
    check_choice("decimal", decimal, ".", ",")
    locale, roles = Locale(encoding, decimal, dates), Columns.parse(columns)

    def read(source: TableSource, role: str, key: str = "site") -> Table:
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
            site_table = numbered_sites(site_table)
        site_table = with_site(site_table, roles)

    log = None if visits is None else read(visits, "visits")
    layout: Layout
    if path and is_package(path):
        records, layout = camtrap_table(path, visit_days, roles, listed, locale), "cameras"
    elif visit_days is not None:
        raise InputError("--visit-days is only for Camtrap DP packages. Leave it out.")
    elif isinstance(detections, np.ndarray):
        records, layout = array_table(detections, site_table, species_table), "wide"
        blank = blank or "missing"
    else:
        records = read(detections, "detections")
        records = with_site_from(records, log, roles) if log else records
        records, layout = long_form(records, roles, listed, log)
    if "species" not in records:
        records = records.put("species", repeated(_only_species(records, listed), len(records)))

    inputs = Inputs(records, site_table, log and visit_table(log, records, roles), species_table)
    inputs = with_seasons(inputs, roles, None if season is None else str(season))
    return assemble(inputs, layout, Choices(roles, blank, absent))


def _species_table(table: Table, roles: Columns) -> Table:
    table = as_role(table, "species", roles.need(table, "species"))
    check_filled(table, "species")
    return table


def _only_species(records: Table, listed: list[str] | None) -> str:
    if listed and len(listed) > 1:
        raise InputError(
            f"{records.name} has no species column, nor a column for any of {listing(listed)}. "
            f"Name the column with {naming('species', 'NAME')}."
        )
    return listed[0] if listed else ONLY_SPECIES
