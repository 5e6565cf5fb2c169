"""Which species are at each surveyed unit, given what was and was not detected there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from occstan.inference.run import Run
from occstan.model.allocation import Allocation
from occstan.model.arrays import Array, Index
from occstan.model.likelihood import histories
from occstan.model.model import Model
from occstan.posterior.tables import interval, species_table
from occstan.survey.survey import Survey

# Draws are thinned once species x units x draws passes this.
BUDGET = 5_000_000
# More arms than this, counting each time at which one began, would crowd a figure.
MOST_STAGES = 6


@dataclass(frozen=True, eq=False)
class Presence:
    """Presence at the surveyed units, and the tables that follow from it.

    Attributes:
        probability: species by units; exactly 1 where the species was detected.
        richness: units by draws: how many of the listed species are there.
        occupied: species by draws: the share of the units that it is at.
        cells: a row for each season and arm, if there are seasons, with its number of `sites`.
        occupied_by_cell: species x cell x draw.
    """

    survey: Survey
    probability: Array
    richness: Array
    occupied: Array
    cells: pd.DataFrame
    occupied_by_cell: Array

    @classmethod
    def infer(cls, run: Run, survey: Survey, rng: np.random.Generator) -> Self:
        species, units = run.model.species, len(run.data.occupancy)
        draws = run.draws.flat(max(BUDGET // (species * units), 500))
        cells, cell = _cells(run.model, survey)
        shares = 1 / cells["sites"].to_numpy()[cell]
        means = sparse.csr_array((shares, (cell, np.arange(len(cell)))), (len(cells), units))
        probability, richness = np.empty((species, units)), np.zeros((units, *draws.shape))
        occupied = np.empty((species, *draws.shape))
        by_cell = np.empty((species, len(cells), *draws.shape))
        for row, own in enumerate(histories(run.model, run.data)):
            chance = own.presence(draws)
            probability[row] = chance.mean(axis=1)[own.of_unit]
            present = (
                rng.random(richness.shape, np.float32) < chance.astype(np.float32)[own.of_unit]
            )
            richness += present
            occupied[row] = present.mean(axis=0)
            if len(cells):
                by_cell[row] = means @ present
        return cls(survey, probability, richness, occupied, cells, by_cell)

    def table(self) -> pd.DataFrame:
        """The labels are categories, since there can be millions of rows."""
        survey, (species, units) = self.survey, self.probability.shape
        names = survey.species.index.rename(None)
        labels = {"species": pd.Categorical.from_codes(np.arange(species).repeat(units), names)}
        for name, column in survey.units.items():
            codes, levels = pd.factorize(column.astype("str"))
            labels[str(name)] = pd.Categorical.from_codes(np.tile(codes, species), levels)
        return pd.DataFrame(labels).assign(
            detected=survey.detected_at_unit.ravel(), probability=self.probability.ravel()
        )

    def richness_table(self) -> pd.DataFrame:
        summary = interval(self.richness, counts=True) | {"mean": self.probability.sum(axis=0)}
        detected = self.survey.detected_at_unit.sum(axis=0)
        return self.survey.units.astype("str").assign(detected=detected, **summary)

    def occupancy_table(self) -> pd.DataFrame:
        naive = self.survey.naive_occupancy()["naive_occupancy"].to_numpy()
        return species_table(self.survey).assign(
            naive=naive, **interval(self.occupied, counts=True)
        )

    def occupancy_by_season(self) -> pd.DataFrame:
        labels = species_table(self.survey)[["species"]].merge(self.cells, how="cross")
        return labels.assign(
            **interval(self.occupied_by_cell.reshape(len(labels), -1), counts=True)
        )

    def richness_by_season(self) -> pd.DataFrame:
        return self.cells.assign(**interval(self.occupied_by_cell.sum(axis=0)))


def _cells(model: Model, survey: Survey) -> tuple[pd.DataFrame, Index]:
    """The seasons and arms that have units, and the cell of each unit; none without seasons."""
    if not survey.seasons:
        return pd.DataFrame({"sites": []}), np.empty(0, dtype=np.intp)
    arm, order = np.full(len(survey.units), "all", dtype=object), ["all"]
    if model.treatment and (arms := model.treatment.arms):
        allocation = Allocation.of(model.treatment, survey)
        arm, order = allocation.arm, list(arms.levels)
        starts = allocation.starts[allocation.site]
        began = np.array(survey.seasons, dtype=object)[starts]
        stages = np.where(arm == order[0], arm, arm + " from " + began)
        is_staged = not arms.after and (allocation.applied != arm).any()
        if is_staged and len(set(stages)) <= MOST_STAGES:
            by_arm_and_start = np.lexsort([starts, pd.Index(order).get_indexer(pd.Index(arm))])
            arm, order = stages, list(dict.fromkeys(stages[by_arm_and_start]))
    units = pd.DataFrame(
        {
            "season": pd.Categorical(survey.units["season"], survey.seasons),
            "arm": pd.Categorical(arm, order),
        }
    )
    cells = units.groupby(["season", "arm"])
    table = cells.size().rename("sites").reset_index().astype({"season": "str", "arm": "str"})
    return table, cells.ngroup().to_numpy().astype(np.intp)
