"""Which sites are treated, and the numbers that stand for the two arms."""

from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.design import Array
from occstan.model.variables import Stored, level_positions, levels_of
from occstan.survey.names import YES_NO

Coding = Literal["centred", "dummy"]
# Centred coding gives both arms the same prior, so swapping them negates every effect.
ARM_VALUES = {"centred": (-0.5, 0.5), "dummy": (0.0, 1.0)}


class Treatment(Stored):
    """A site covariate with two levels, of which `control` is the baseline."""

    kind: Literal["treatment"] = "treatment"
    column: str
    control: str
    treated: str
    coding: Coding = "centred"

    @classmethod
    def learn(cls, column: str, sites: pd.DataFrame, control: object, coding: Coding) -> Self:
        if coding not in get_args(Coding):
            raise InputError(f"The coding must be centred or dummy, not {coding!r}.")
        levels = levels_of(sites[column])
        if len(levels) != 2:
            found = "only one level" if len(levels) == 1 else f"{len(levels):,} levels"
            listed = ", ".join(levels[:8]) + (", ..." if len(levels) > 8 else "")
            raise InputError(
                f"The treatment {column} has {found} ({listed}) at the sites visited. It needs "
                "two: control and treated."
                + (" Enter it in the occupancy formula instead." if len(levels) > 2 else "")
            )
        first = _control_position(column, levels, control)
        return cls(column=column, control=levels[first], treated=levels[1 - first], coding=coding)

    @property
    def name(self) -> str:
        return self.column

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def levels(self) -> tuple[str, str]:
        return self.control, self.treated

    @property
    def scale(self) -> str:
        return f"{self.column} {self.treated} minus {self.control}"

    def encode(self, rows: pd.DataFrame) -> Array:
        arm = level_positions(rows, self.column, self.levels)
        return np.array(ARM_VALUES[self.coding])[arm, None]


def _control_position(column: str, levels: tuple[str, ...], control: object) -> int:
    """Never guessed from the levels' order, on which the sign of every effect would then rest."""
    folded = [level.casefold() for level in levels]
    if control is not None:
        named = levels_of(pd.Series([control]))[0].strip()
        if named in levels:
            return levels.index(named)
        if folded.count(named.casefold()) == 1:
            return folded.index(named.casefold())
        # A column of yes and no was read as true and false.
        for words in YES_NO if folded == ["false", "true"] else ():
            if named.casefold() in words:
                return 1 - words.index(named.casefold())
        raise InputError(
            f"The treatment {column} has no level {named!r}. "
            f"The control must be {levels[0]!r} or {levels[1]!r}."
        )
    if folded.count("control") == 1:
        return folded.index("control")
    for pair in (["0", "1"], ["false", "true"]):
        if sorted(folded) == pair:
            return folded.index(pair[0])
    raise InputError(
        f"The treatment {column} has the levels {levels[0]!r} and {levels[1]!r}. "
        "Say which is the control with --control LEVEL (control= in Python)."
    )
