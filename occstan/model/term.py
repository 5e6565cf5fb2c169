"""The terms of a linear predictor: columns of a matrix, or an index of levels."""

import itertools
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from occstan.model.arrays import Array, Index
from occstan.model.formula import MAX_DEGREE
from occstan.model.treatment import Arms
from occstan.model.variables import Baseline, Factor, Number, Setting, Stored, level_texts

AnyVariable = Annotated[Number | Factor | Arms | Baseline, Field(discriminator="kind")]
NEW_LEVEL = -1


class Term(Stored):
    """A product of variables, in which a power repeats its variable. The intercept has none.

    Attributes:
        pooled: the species of a community draw its coefficients from one normal distribution.
        shared: where it is pooled, that distribution has no spread.
    """

    variables: tuple[AnyVariable, ...] = Field(default=(), max_length=MAX_DEGREE)
    pooled: bool = False
    shared: bool = False

    @cached_property
    def name(self) -> str:
        powers = Counter(self.variables).items()
        return ":".join(_raised(each.name, power) for each, power in powers) or "intercept"

    @cached_property
    def labels(self) -> list[str]:
        """The name of each coefficient in tables, which give levels and not fitted columns."""
        choices = [
            [f"{each.name}[{level}]" for level in each.levels_shown] or [_raised(each.name, power)]
            for each, power in Counter(self.variables).items()
        ]
        return [":".join(parts) or "intercept" for parts in itertools.product(*choices)]

    @cached_property
    def columns(self) -> list[str]:
        """Those of the survey that it is made from."""
        return list(dict.fromkeys(name for each in self.variables for name in each.columns))

    @cached_property
    def width(self) -> int:
        return int(np.prod([each.weights.shape[1] for each in self.variables], dtype=object))

    @property
    def is_shared(self) -> bool:
        return self.pooled and self.shared

    @property
    def is_baseline(self) -> bool:
        return any(isinstance(each, Baseline) for each in self.variables)

    @property
    def weights(self) -> Array:
        """Labels by columns: what turns the fitted coefficients into those of the tables."""
        return reduce(np.kron, [each.weights for each in self.variables] or [np.ones((1, 1))])

    @property
    def scale(self) -> str:
        powers = Counter(variable.scale for variable in self.variables)
        return ", times ".join(
            scale + {1: "", 2: ", squared"}.get(power, f", to the power {power}")
            for scale, power in powers.items()
        )

    def matrix(self, rows: pd.DataFrame, setting: Setting) -> Array:
        """A variable that `rows` lacks is 0: a number's mean, or the mean of a factor's levels."""
        matrix = np.ones((len(rows), 1))
        for variable in self.variables:
            seen = variable.under(rows, setting)
            if not set(variable.columns) <= set(seen.columns):
                return np.zeros((len(rows), self.width))
            matrix = (matrix[:, :, None] * variable.encode(seen)[:, None]).reshape(len(rows), -1)
        return matrix


class Trait(Stored):
    """Columns of the species table that move the community's mean of one term.

    Attributes:
        values: species x column of `by`.
        left_out: the species of some group differ too little in it for their model to learn it.
    """

    moves: Term
    by: Term
    values: tuple[tuple[float, ...], ...]
    left_out: bool = False

    def within(self, communities: Iterable[list[int]]) -> Self:
        matrix = np.insert(self.values, 0, 1, axis=1)
        is_flat = any(np.linalg.matrix_rank(matrix[each]) <= self.by.width for each in communities)
        return self.model_copy(update={"left_out": is_flat})

    @cached_property
    def term(self) -> Term:
        """As a formula and the tables have it, such as elevation:mass."""
        return Term(variables=self.moves.variables + self.by.variables)


class RandomTerm(Stored):
    """`(1 | plot)`: an intercept for each species and level.

    Attributes:
        columns: which together name a row's level.
        pooled: the species of a community share a part of each level's intercept, and the
            standard deviation of the rest. Otherwise each has its own standard deviation.
    """

    columns: tuple[str, ...] = Field(min_length=1)
    levels: tuple[tuple[str, ...], ...]
    pooled: bool = False

    @classmethod
    def learn(cls, columns: tuple[str, ...], rows: pd.DataFrame) -> Self:
        """With its levels in the order in which they first appear."""
        named = zip(*(level_texts(rows[name]) for name in columns), strict=True)
        return cls(columns=columns, levels=tuple(dict.fromkeys(named)))

    @property
    def name(self) -> str:
        return f"(1 | {':'.join(self.columns)})"

    @property
    def width(self) -> int:
        return len(self.levels)

    def index(self, rows: pd.DataFrame) -> Index:
        """Each row's position in `levels`, or `NEW_LEVEL` if it names none of them."""
        if not set(self.columns) <= set(rows.columns):
            return np.full(len(rows), NEW_LEVEL)
        named = pd.MultiIndex.from_arrays([level_texts(rows[name]) for name in self.columns])
        return pd.MultiIndex.from_tuples(self.levels).get_indexer(named)


def _raised(name: str, power: int) -> str:
    return name if power == 1 else f"I({name}**{power})"
