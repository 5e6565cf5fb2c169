"""Occupancy, detection or richness at a user's new rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.arrays import Array, chunks
from occstan.model.covariates import table_for
from occstan.model.draws import Draws
from occstan.model.groups import Groups
from occstan.model.model import WHOLE_COMMUNITY, Model
from occstan.model.submodel import Rows, Submodel
from occstan.posterior.bands import Chances, Estimates, species_bands
from occstan.readers.cells import Table
from occstan.readers.covariates import read_covariate, read_covariates
from occstan.readers.tables import read_table
from occstan.spelling import option
from occstan.survey.expressions import find_column
from occstan.survey.survey import Survey

NewRows = str | Path | pd.DataFrame | Table
BAND = ["estimate", "lower", "upper"]
MAX_PREDICTIONS, MAX_DRAWN = 10_000_000, 250_000_000
BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class NewTable:
    """New rows, as they were `given` and as a submodel's `covariates`.

    Attributes:
        outside: marks those with a number beyond the range that was surveyed.
    """

    submodel: Submodel
    given: pd.DataFrame
    covariates: pd.DataFrame
    outside: Array

    @classmethod
    def read(cls, model: Model, survey: Survey, rows: NewRows, process: str) -> Self:
        """The cells of a `Table` stay text, so that writing them again loses no digit."""
        submodel = model.submodel(process)
        table = rows if isinstance(rows, Table) else read_table(rows)
        covariates = read_new_rows(model, submodel, table)
        if isinstance(rows, pd.DataFrame):
            given = rows.iloc[table.cells.index - 1]  # Reading leaves out empty rows.
        elif isinstance(rows, Table):
            given = table.cells
        else:
            numbers = [name for name in submodel.covariates if model.kinds[name] == "number"]
            given = table.cells.assign(**{table.need(name): covariates[name] for name in numbers})
        surveyed = table_for(survey, submodel.process, submodel.covariates).select_dtypes("number")
        new = covariates[surveyed.columns]
        outside = (new.lt(surveyed.min()) | new.gt(surveyed.max())).any(axis=1)
        return cls(submodel, given, covariates, outside.to_numpy())

    def __len__(self) -> int:
        return len(self.given)

    def table(self, bands: Callable[[Rows], Array], **labels: list[str]) -> pd.DataFrame:
        """The rows, once for each label, beside their bands."""
        # In blocks of rows, since a factor with hundreds of levels makes a wide matrix.
        blocks = chunks(len(self), self.submodel.width, BLOCK_CELLS)
        found = np.hstack([bands(self.submodel.encode(self.covariates.iloc[b])) for b in blocks])
        taken = ["species", "outside", *BAND, *["group"] * ("species" not in labels)]
        given = self.given.rename(columns={name: f"{name}_given" for name in taken})
        return beside(given, found, **labels).assign(outside=np.tile(self.outside, len(found)))


def predict(
    model: Model,
    estimates: Estimates,
    survey: Survey,
    places: NewTable,
    only: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """The new rows, once for each species, beside `species, estimate, lower, upper, outside`."""
    chosen = choose_species(list(survey.species.index), only)
    require_few_predictions(len(places) * len(chosen))
    bands = species_bands(model, places.submodel, estimates, chosen, len(places))
    return places.table(bands, species=list(survey.species.index[chosen]))


def predict_richness(
    model: Model, draws: Draws, survey: Survey, places: NewTable, group: str | None
) -> pd.DataFrame:
    """The listed species expected at each row: all of them, and then those of each group."""
    groups = Groups.learn(survey, group).members if group else {}
    require_few_predictions(len(places) * (1 + len(groups)))
    chances = Chances(model, places.submodel, draws, len(places) * model.species)
    sets = [range(model.species), *groups.values()]
    labels = {"group": [WHOLE_COMMUNITY, *groups]} if groups else {}
    return places.table(lambda rows: chances.bands(sets, rows), **labels)


def richness_draws(model: Model, draws: Draws, places: NewTable, members: list[int]) -> Array:
    """Row x draw."""
    chances = Chances(model, places.submodel, draws, len(places) * model.species)
    if len(places) * chances.draws > MAX_DRAWN:
        raise InputError(
            f"{len(places):,} rows x {chances.draws:,} draws is over the limit of {MAX_DRAWN:,} "
            "values at a time. Split the rows."
        )
    found = np.empty((len(places), chances.draws), np.float32)
    for block in chunks(len(places), chances.draws, BLOCK_CELLS):
        rows = places.submodel.encode(places.covariates.iloc[block])
        found[block] = chances.summed(members, rows)
    return found


def read_new_rows(model: Model, submodel: Submodel, table: Table) -> pd.DataFrame:
    """The covariates, and any columns that name the levels of random effects and baselines."""
    # The season may go by the survey's own name for it.
    spelt = {name: name for name in submodel.columns}
    if "season" in spelt and model.season_column and not table.find("season"):
        spelt["season"] = model.season_column
    covariates = pd.DataFrame(index=pd.RangeIndex(len(table)))
    for name in submodel.covariates:
        covariates[name] = read_covariates(table, {spelt[name]: model.kinds[name]})[spelt[name]]
    for name in submodel.columns:
        if name not in covariates and (column := table.find(spelt[name])):
            covariates[name] = read_covariate(table, column, model.kinds[name]).values
    return covariates.set_axis(table.cells.index)  # So that errors name the row as the file does.


def require_few_predictions(count: int) -> None:
    if count > MAX_PREDICTIONS:
        raise InputError(
            f"That makes {count:,} predictions, and the limit is {MAX_PREDICTIONS:,} at a time. "
            f"Choose some species with {option('species')}, or split the rows."
        )


def choose_species(species: Sequence[str], only: str | Sequence[str] | None) -> list[int]:
    """The positions of the species named, or of all."""
    if only is None or len(only) == 0:
        return list(range(len(species)))
    species, names = list(species), [only] if isinstance(only, str) else only
    return [species.index(find_column(name, species, "species")) for name in names]


def beside(rows: pd.DataFrame, bands: Array, **labels: list[str]) -> pd.DataFrame:
    """A tidy frame, from bands that are label x row x (estimate, lower, upper)."""
    frame = rows.iloc[np.tile(np.arange(len(rows)), len(bands))].reset_index(drop=True)
    for name, values in labels.items():
        frame[name] = pd.array(values, dtype="str").repeat(len(rows))
    frame[BAND] = bands.reshape(-1, 3)
    return frame
