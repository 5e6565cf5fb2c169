"""Numbers, factors and baselines: how each becomes columns of a matrix, and reads in a table.

Each is learnt from the survey once and stored with the fit, so predictions reuse it.
"""

import ast
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from occstan.errors import InputError
from occstan.model.arrays import Array
from occstan.survey.expressions import Masked

MAX_LEVELS = 500
# The value that every row is given in some columns, as when all sites are taken to be treated.
Setting = Mapping[str, str | float]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Variable(Stored):
    """What a term is a product of.

    Each kind also has a `name`, its `scale` and `origin` in words, and `encode`, which gives its
    columns of the matrix.
    """

    @property
    def columns(self) -> list[str]:
        """Those of the survey that it is made from."""
        raise NotImplementedError

    @property
    def levels_shown(self) -> tuple[str, ...]:
        """The levels that each get a row in tables. With none, the variable gets one row."""
        return ()

    @property
    def weights(self) -> Array:
        """Rows of a table by fitted columns: what turns the one into the other."""
        return np.ones((1, 1))

    def under(self, rows: pd.DataFrame, setting: Setting) -> pd.DataFrame:
        """The rows as this variable sees them under a setting of the treatment."""
        return rows.assign(**setting) if setting else rows


class Number(Variable):
    """A numeric covariate, or a transform of some, standardised after the transform.

    Attributes:
        expression: with its columns in backticks, as in log(`area`).
    """

    kind: Literal["number"] = "number"
    expression: str
    mean: float = 0
    sd: float = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _is_plain_arithmetic(self) -> Self:
        masked = Masked(self.expression)
        masked.calculate(masked.parse(masked.text), lambda _: 1.0)
        return self

    def standardised(self, rows: pd.DataFrame) -> Self:
        values = self.encode(rows)
        # Rounding error alone must not pass for variation.
        if np.ptp(values) <= 1e-12 * np.abs(values).max():
            raise constant(self.name)
        return type(self)(expression=self.expression, mean=values.mean(), sd=values.std(ddof=1))

    @cached_property
    def columns(self) -> list[str]:
        return Masked(self.expression).columns

    @cached_property
    def name(self) -> str:
        masked = Masked(self.expression)
        is_arithmetic = not isinstance(masked.parse(masked.text), ast.Name | ast.Call)
        return masked.restore(f"I({masked.text})" if is_arithmetic else masked.text)

    @property
    def scale(self) -> str:
        mean = self.mean if abs(self.mean) > 1e-9 * self.sd else 0  # Not rounding error's 4e-18.
        return f"per SD of {self.name} (mean {mean:.6g}, SD {self.sd:.6g})"

    @property
    def origin(self) -> str:
        return f"at mean {self.name}"

    def values(self, rows: pd.DataFrame) -> Array:
        """Before standardising; NaN where there is no value, or one too large to square."""
        masked = Masked(self.expression)
        values = masked.calculate(masked.parse(masked.text), lambda c: rows[c].to_numpy(float))
        return np.broadcast_to(np.where(np.abs(values) < 1e150, values, np.nan), len(rows))

    def encode(self, rows: pd.DataFrame) -> Array:
        values = self.values(rows)
        unusable = np.isnan(values)
        if unusable.any():
            row = int(unusable.argmax())
            cells = ", ".join(f"{name} is {rows[name].iloc[row]:g}" for name in self.columns)
            raise InputError(
                f"{self.name} has no finite value at {place(rows, row)}, where {cells}. "
                "Correct the value, or use another transform, such as log1p for zeros."
            )
        return ((values - self.mean) / self.sd)[:, None]


class Factor(Variable):
    """A covariate with levels. Its columns are orthonormal and sum to zero.

    Equal priors on such columns give every level the same prior, whatever their order.
    """

    kind: Literal["factor"] = "factor"
    name: str
    levels: tuple[str, ...] = Field(min_length=2, max_length=MAX_LEVELS)

    @classmethod
    def learn(cls, name: str, rows: pd.DataFrame) -> Self:
        levels = levels_of(rows[name])
        if len(levels) < 2:
            raise constant(name)
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"The factor {name} has {len(levels):,} levels, and the limit is {MAX_LEVELS}. "
                "Merge some levels."
            )
        return cls(name=name, levels=levels)

    @property
    def columns(self) -> list[str]:
        return [self.name]

    @property
    def scale(self) -> str:
        return f"deviation from the mean of the levels of {self.name}"

    @property
    def origin(self) -> str:
        return f"averaged over {self.name}"

    @property
    def levels_shown(self) -> tuple[str, ...]:
        return self.levels

    @property
    def weights(self) -> Array:
        return orthonormal_codes(len(self.levels))

    def encode(self, rows: pd.DataFrame) -> Array:
        return self.weights[level_positions(rows, self.name, self.levels)]


class Baseline(Variable):
    """The mean of the treatment's columns over the units that share a site, say, or a season.

    It takes up what differed before the treatment, or changed everywhere. So it keeps its value
    under any setting of the treatment, and at a level that the fit has not seen it is average.
    """

    kind: Literal["baseline"] = "baseline"
    by: str
    levels: tuple[str, ...]
    values: tuple[tuple[float, ...], ...]

    @property
    def name(self) -> str:
        return f"baseline of {self.by}"

    @property
    def columns(self) -> list[str]:
        return [self.by]

    @property
    def scale(self) -> str:
        return f"per SD of the mean treatment of each {self.by}"

    @property
    def origin(self) -> str:
        return f"at mean {self.name}"

    @property
    def levels_shown(self) -> tuple[str, ...]:
        width = len(self.values[0])
        return tuple(str(number + 1) for number in range(width)) if width > 1 else ()

    @property
    def weights(self) -> Array:
        return np.eye(len(self.values[0]))

    def under(self, rows: pd.DataFrame, setting: Setting) -> pd.DataFrame:
        return rows

    def encode(self, rows: pd.DataFrame) -> Array:
        values = np.vstack([self.values, np.zeros(len(self.values[0]))])
        return values[pd.Index(self.levels).get_indexer(level_texts(rows[self.by]))]


def orthonormal_codes(levels: int) -> Array:
    """Levels by columns: Helmert's, scaled to unit length."""
    size, level = np.arange(1, levels), np.arange(levels)[:, None]
    return ((level == size) * size - (level < size)) / np.sqrt(size * (size + 1))


def level_text(value: object) -> str:
    """A level's name, the same whether a file held 1 or 1.0."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value + 0:.15g}" if isinstance(value, float) else str(value)


def levels_of(column: pd.Series) -> tuple[str, ...]:
    return tuple(dict.fromkeys(level_text(value) for value in sorted(column.unique())))


def level_texts(column: pd.Series) -> pd.Index:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return pd.Index([level_text(value) for value in values], dtype="str").take(codes)


def level_positions(rows: pd.DataFrame, name: str, levels: tuple[str, ...]) -> np.ndarray:
    codes, values = pd.factorize(rows[name], use_na_sentinel=False)
    known = {level: position for position, level in enumerate(levels)}
    positions = np.array([known.get(level_text(each), -1) for each in values], np.intp)[codes]
    if (positions < 0).any():
        row = int(positions.argmin())
        raise InputError(
            f"{name} is {level_text(rows[name].iloc[row])!r} at {place(rows, row)}, a level that "
            f"the fit has not seen. Its levels are: {', '.join(levels)}."
        )
    return positions


def place(rows: pd.DataFrame, row: int) -> str:
    """A row in words, from an index whose names say what it counts: "site A, visit 2"."""
    labels = rows.index.to_frame().iloc[row]
    return ", ".join(f"{name or 'row'} {label}" for name, label in labels.items())


def constant(name: str) -> InputError:
    return InputError(
        f"The term {name} is constant in this survey, so it can explain nothing. "
        "Drop it from the formula."
    )
