"""The one path from a user's files to a checked survey."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers import rfiles
from occstan.readers.arrays import load_array, named_array
from occstan.readers.assemble import assemble
from occstan.readers.camtrap import camtrap_table, is_package
from occstan.readers.cells import Inputs, Locale, Table
from occstan.readers.choices import Choices, check_choice
from occstan.readers.columns import Columns, as_role, check_filled, spare_columns, with_site
from occstan.readers.deployments import deployed_table
from occstan.readers.detections import Layout
from occstan.readers.layouts import long_form, numbered_sites, site_table, with_only_species
from occstan.readers.recordings import with_recordings
from occstan.readers.seasons import with_seasons
from occstan.readers.sightings import unused_scores
from occstan.readers.spoccupancy import data_list
from occstan.readers.tables import TableSource, file_and_part, read_table
from occstan.readers.visit_table import visit_table, with_site_from
from occstan.readers.where import judged, without_rejected_visits
from occstan.spelling import option
from occstan.survey.survey import Survey


def read_survey(
    detections: TableSource | np.ndarray,
    *,
    sites: TableSource | None = None,
    visits: TableSource | None = None,
    species: TableSource | Sequence[str] | None = None,
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    where: str | Sequence[str] = (),
    only_listed: bool = False,
    blank: Literal["zero", "missing"] | None = None,
    absent: Literal["zero", "missing"] | None = None,
    season: str | int | None = None,
    visit_days: float | None = None,
    drop_gaps: str | Sequence[str] = (),
    fill_gaps: str | Sequence[str] = (),
    dates: Literal["dmy", "mdy"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
) -> Survey:
    """Read and check a survey. Tables are frames, or CSV, xlsx, Parquet or R files.

    Args:
        detections: a long or wide table, a species x site x visit array, spOccupancy's data list
            in an R file, or a Camtrap DP package.
        sites: `site`, any season, and covariates; with `visit_days`, the deployments.
        visits: `site`, any season, `visit` and covariates, for every visit made.
        species: the species looked for, as names or a table with `species` and any traits.
        columns: the columns for site, visit, species, detected, season, date, effort, out_of,
            start, end or down, as in `{"site": "Plot"}`. An empty name says that there is none.
            Under `covariate`, columns to take for covariates as they stand.
        where: conditions that a record must meet to be a detection, as in `"confidence >= 0.7"`.
            One on columns of `visits` leaves out the visits that fail it.
        only_listed: leave out the species that `species` lacks, rather than refuse them.
        blank: what an empty detection cell means, in a table that has no zeros.
        absent: what a species with no row at a visit means, in a table that has zeros.
        season: the seasons or the period (`"2024-05-01..2024-07-31"`) to keep, or `"all"` to pool.
        visit_days: the length of a visit, for records from cameras or recorders.
        drop_gaps: covariates whose gaps leave a visit out.
        fill_gaps: covariates whose gaps are filled with the mean.
        dates: the order of day and month, where the files do not show it.
        decimal: the decimal mark, where the files do not show it.
        encoding: that of text files, if not UTF-8.

    Raises:
        InputError: naming the file, row and column at fault, and what to do.
    """
    check_choice("dates", dates, "dmy", "mdy")
    check_choice("decimal", decimal, ".", ",")
    if only_listed and species is None:
        raise InputError(f"{option('only_listed', True)} needs the list: give {option('species')}.")
    choices = Choices(
        Columns.parse(columns),
        Locale(encoding, decimal, dates),
        where=_several(where),
        only_listed=only_listed,
        blank=blank,
        absent=absent,
        visit_days=visit_days,
        drop_gaps=_several(drop_gaps),
        fill_gaps=_several(fill_gaps),
    )
    inputs, layout = _long_inputs(
        _loaded(detections),
        None if sites is None else _read(sites, "sites", choices),
        None if visits is None else _read(visits, "visits", choices),
        None if species is None else _species_table(species, choices),
        choices,
    )
    inputs = with_seasons(inputs, choices.columns, None if season is None else str(season))
    return assemble(without_rejected_visits(inputs), layout, choices)


def _several(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _read(source: TableSource, role: str, choices: Choices) -> Table:
    keys = choices.columns.expected("species" if role == "species" else "site")
    return read_table(source, role, keys=keys, locale=choices.locale)


def _species_table(species: Any, choices: Choices) -> Table:
    if isinstance(species, list | tuple | np.ndarray | pd.Index | pd.Series):
        species = pd.DataFrame({"species": list(species)})
    table = _read(species, "species", choices)
    table = as_role(table, "species", choices.columns.need(table, "species"))
    check_filled(table, "species")
    return table


def _loaded(detections: Any) -> Any:
    """What a NumPy or an R file holds, since that decides the layout. Anything else as it is."""
    if not isinstance(detections, str | os.PathLike):
        return detections
    file, part = file_and_part(detections)
    path = Path(str(file))
    if path.suffix.lower() in rfiles.R_FILES:
        found = rfiles.read_object(path, part, "detections")
        if isinstance(found, pd.DataFrame):
            return replace(read_table(rfiles.as_frame(found, str(path))), name=str(path))
        return found if isinstance(found, Mapping) else {"y": found}
    if path.suffix.lower() == ".npy":
        return load_array(path)
    return path if is_package(path) else detections


def _long_inputs(
    source: Any, sites: Table | None, visits: Table | None, species: Table | None, choices: Choices
) -> tuple[Inputs, Layout]:
    """Each table in its long form, by the module for the layout of the detections."""
    if isinstance(source, np.ndarray | Mapping):
        return _array_inputs(source, sites, visits, species, choices), "array"
    columns = choices.columns
    listed = species.distinct("species")[0].tolist() if species else None
    layout: Layout = "cameras"
    if isinstance(source, Path) and is_package(source):
        records = camtrap_table(source, listed, choices)
    elif choices.visit_days is None:
        records, visits = judged(_records(source, choices), visits, choices.where)
        records = with_site_from(records, visits, columns) if visits else records
        records, layout = long_form(records, columns, listed, visits)
        records = with_only_species(records, species)
    elif deployments := visits or sites:
        records = deployed_table(_records(source, choices), deployments, species, choices)
        sites, visits = sites if visits else None, None
    else:
        raise InputError(
            f"{option('visit_days')} needs to know when each camera or recorder ran. Give a "
            f"table of the deployments, with their site, start and end, as {option('sites')}."
        )
    visits = visits and visit_table(visits, records, columns)
    return Inputs(records, sites and site_table(sites, records, columns), visits, species), layout


def _records(source: Table | TableSource, choices: Choices) -> Table:
    table = source if isinstance(source, Table) else _read(source, "detections", choices)
    table = replace(table, locale=choices.locale)
    table = table if choices.columns.find(table, "date") else with_recordings(table)
    return table if choices.where else unused_scores(table)


def _array_inputs(
    source: Any, sites: Table | None, visits: Table | None, species: Table | None, choices: Choices
) -> Inputs:
    columns = choices.columns
    for name in ("where", "visit_days"):
        if getattr(choices, name):
            raise InputError(f"{option(name)} is for tables of records, not arrays. Leave it out.")
    if sites:  # its rows need no names, being in the array's order
        named = columns.given.get("site") or columns.find(sites, "site")
        sites = with_site(sites, columns) if named else numbered_sites(sites)
    if isinstance(source, np.ndarray):
        records, own = named_array(source, sites, species), None
    else:
        records, own = data_list(source, "the R data", sites, species)
    if visits and own and spare_columns(own):
        raise InputError(f"The R data has its own covariates, so leave out {option('visits')}.")
    visits = visit_table(visits, records, columns) if visits else own
    return Inputs(with_only_species(records, species), sites, visits, species)
