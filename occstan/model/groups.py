"""Groups of species, within which the grouped model pools."""

from typing import Self

import pandas as pd

from occstan.errors import InputError
from occstan.model.variables import Stored, level_text
from occstan.spelling import option
from occstan.survey.expressions import find_column
from occstan.survey.survey import Survey

# Fewer species than this say almost nothing of their own spread, so they are fitted one by one.
SMALLEST_GROUP = 3


class Groups(Stored):
    """A column of the species table. `index` is each species' position in `names`."""

    column: str
    names: tuple[str, ...]
    index: tuple[int, ...]

    @classmethod
    def learn(cls, survey: Survey, column: str) -> Self:
        if survey.species.columns.empty:
            raise InputError(
                f"Groups come from a table of species: give {option('species')} one with the "
                f"columns species and {column}."
            )
        column = find_column(column, list(survey.species.columns), "column of the species file")
        survey.require([survey.trait_key(column)])
        # In order of first appearance, so that renaming a group changes no draw.
        index, found = pd.factorize(survey.species[column])
        names = tuple(level_text(name) if isinstance(name, float) else str(name) for name in found)
        return cls(column=column, names=names, index=tuple(index.tolist()))

    @property
    def members(self) -> dict[str, list[int]]:
        """The positions of each group's species."""
        members: dict[str, list[int]] = {name: [] for name in self.names}
        for position, group in enumerate(self.index):
            members[self.names[group]].append(position)
        return members

    @property
    def too_small(self) -> list[str]:
        return [name for name, members in self.members.items() if len(members) < SMALLEST_GROUP]
