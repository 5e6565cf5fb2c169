"""Groups of species, within which the grouped model pools."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.errors import InputError
from occstan.model.expressions import find_column
from occstan.model.model import SMALLEST_GROUP
from occstan.model.variables import level_text
from occstan.survey.survey import Survey


@dataclass(frozen=True, eq=False)
class Groups:
    """A column of the species file. `index` is each species' position in `names`."""

    column: str
    names: tuple[str, ...]
    index: NDArray[np.intp]

    @classmethod
    def learn(cls, survey: Survey, column: str) -> Self:
        if survey.species.columns.empty:
            raise InputError(
                f"Groups come from a species file: give --species FILE, with the columns species "
                f"and {column}."
            )
        column = find_column(column, list(survey.species.columns), "column of the species file")
        survey.require([survey.trait_key(column)])
        # In order of first appearance, so that renaming a group changes no draw.
        index, names = pd.factorize(survey.species[column])
        return cls(
            column, tuple(level_text(n) if isinstance(n, float) else str(n) for n in names), index
        )

    @property
    def too_small(self) -> list[str]:
        """The groups whose species are fitted one by one."""
        sizes = np.bincount(self.index)
        return [name for name, size in zip(self.names, sizes, strict=True) if size < SMALLEST_GROUP]
