"""The treatment: its arms or its dose, and the contrasts whose effects are reported."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from occstan.model.arrays import Array
from occstan.model.variables import (
    Number,
    Setting,
    Stored,
    Variable,
    level_positions,
    level_text,
    level_texts,
    orthonormal_codes,
)

Coding = Literal["centred", "dummy"]
MAX_ARMS = 20


def arm_codes(arms: int, coding: Coding) -> Array:
    """Arms by columns, the control first. Two centred arms are -1/2 and +1/2.

    Centred, every difference between two arms has the same prior, whichever is the control.
    """
    if coding == "dummy":
        return np.eye(arms)[:, 1:]
    return (orthonormal_codes(arms) / np.sqrt(2)).round(15)


class After(Stored):
    """The units that came after the treatment: those whose `column` is at a `later` level."""

    column: str
    levels: tuple[str, ...]
    later: tuple[str, ...] = Field(min_length=1)

    def holds(self, rows: pd.DataFrame) -> Array:
        return np.isin(self.levels, self.later)[level_positions(rows, self.column, self.levels)]


class Arms(Variable):
    """A column whose first level is the control. Until `after`, every arm is as the control."""

    kind: Literal["arms"] = "arms"
    name: str
    levels: tuple[str, ...] = Field(min_length=2, max_length=MAX_ARMS)
    coding: Coding = "centred"
    after: After | None = None

    @property
    def columns(self) -> list[str]:
        return [self.name, self.after.column] if self.after else [self.name]

    @property
    def scale(self) -> str:
        arm = "that arm" if self.levels_shown else f"{self.name} {self.levels[1]}"
        return f"{arm} minus {self.levels[0]}"

    @property
    def origin(self) -> str:
        centre = "averaged over the arms" if self.levels_shown else "midway between the arms"
        return "in the control arm" if self.coding == "dummy" else centre

    @property
    def levels_shown(self) -> tuple[str, ...]:
        return self.levels[1:] if len(self.levels) > 2 else ()

    @property
    def codes(self) -> Array:
        return arm_codes(len(self.levels), self.coding)

    @property
    def weights(self) -> Array:
        return self.codes[1:] - self.codes[0]

    def under(self, rows: pd.DataFrame, setting: Setting) -> pd.DataFrame:
        if setting and self.after:
            setting = {**setting, self.after.column: self.after.later[0]}
        return super().under(rows, setting)

    def applied(self, rows: pd.DataFrame) -> Array:
        """The position in `levels` of what each row has had done to it so far."""
        arm = level_positions(rows, self.name, self.levels)
        return arm * self.after.holds(rows) if self.after else arm

    def encode(self, rows: pd.DataFrame) -> Array:
        return self.codes[self.applied(rows)]


class Contrast(Stored):
    """Two settings of the treatment, and the units over which their difference is averaged.

    Attributes:
        within: a column that the treatment interacts with. Only its units at `level` count.
        beyond: another level of it, whose effect is subtracted.
    """

    control: str | float
    treated: str | float
    within: str | None = None
    level: str | None = None
    beyond: str | None = None

    @property
    def label(self) -> str:
        text = f"{level_text(self.treated)} - {level_text(self.control)}"
        if self.within:
            text += f" | {self.within} {self.level}"
        return text if self.beyond is None else f"{text} minus {self.within} {self.beyond}"

    def weights(self, units: pd.DataFrame) -> Array:
        if not self.within:
            return np.full(len(units), 1 / len(units))
        levels = level_texts(units[self.within])
        at, beyond = (levels == level for level in (self.level, self.beyond))
        return at / at.sum() - beyond / max(beyond.sum(), 1)


class Plots(Stored):
    """The groups of sites to which the treatment was applied, whatever the survey calls them.

    Attributes:
        columns: which together name a site's group.
        counts: the number of groups in each arm.
    """

    columns: tuple[str, ...]
    counts: dict[str, int]


class Treatment(Stored):
    """A column of the survey, as arms or as a dose."""

    variable: Arms | Number = Field(discriminator="kind")
    contrasts: tuple[Contrast, ...] = Field(min_length=1)
    plots: Plots | None = None

    @property
    def column(self) -> str:
        return self.variable.columns[0]

    @property
    def arms(self) -> Arms | None:
        return self.variable if isinstance(self.variable, Arms) else None

    @property
    def settings(self) -> list[str | float]:
        """The control's, then the others that a contrast compares with it."""
        return [self.contrasts[0].control, *dict.fromkeys(each.treated for each in self.contrasts)]

    def is_replicated(self, contrast: Contrast) -> bool:
        """One plot in an arm cannot tell the treatment from whatever else is special there."""
        if not self.plots:
            return True
        counts = self.plots.counts
        if not self.arms:
            return sum(counts.values()) > 2
        return all(counts.get(str(arm)) != 1 for arm in (contrast.control, contrast.treated))
