"""The formula of one process, with all that was learnt from the survey."""

import itertools
from collections import Counter
from functools import cached_property
from math import prod
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from occstan.model.design import Array, Process
from occstan.model.terms import MAX_DEGREE, MAX_TERMS
from occstan.model.treatment import Treatment
from occstan.model.variables import Factor, Number, Stored

Variable = Annotated[Number | Factor | Treatment, Field(discriminator="kind")]


class Term(Stored):
    """A product of variables, in which a power repeats its variable. The intercept has none."""

    variables: tuple[Variable, ...] = Field((), max_length=MAX_DEGREE)

    @property
    def factors(self) -> list[Factor]:
        return [variable for variable in self.variables if isinstance(variable, Factor)]

    @property
    def holds_treatment(self) -> bool:
        return any(isinstance(variable, Treatment) for variable in self.variables)

    @property
    def width(self) -> int:
        return prod(len(factor.levels) - 1 for factor in self.factors)

    @property
    def name(self) -> str:
        return self._name({})

    @property
    def columns(self) -> list[str]:
        """The name of each column of the design matrix."""
        if not self.factors:
            return [self.name]
        return [f"{self.name}[contrast {number + 1}]" for number in range(self.width)]

    @property
    def labels(self) -> list[str]:
        """The name of each coefficient in tables, which give a factor's levels, not contrasts."""
        names = [factor.name for factor in self.factors]
        cells = itertools.product(*(factor.levels for factor in self.factors))
        return [self._name(dict(zip(names, cell, strict=True))) for cell in cells]

    @property
    def weights(self) -> Array:
        """Labels by columns: what turns the fitted coefficients into those of the tables."""
        weights: np.ndarray = np.ones((1, 1))
        for factor in self.factors:
            weights = np.kron(weights, factor.contrasts)
        return weights

    def scale(self) -> str:
        powers = Counter(variable.scale for variable in self.variables)
        return ", times ".join(
            scale + {1: "", 2: ", squared"}.get(power, f", to the power {power}")
            for scale, power in powers.items()
        )

    def matrix(self, rows: pd.DataFrame) -> Array:
        """A variable that `rows` lacks is 0: a number's mean, or the mean of a factor's levels."""
        matrix = np.ones((len(rows), 1))
        for variable in self.variables:
            if not set(variable.columns) <= set(rows.columns):
                return np.zeros((len(rows), self.width))
            matrix = (matrix[:, :, None] * variable.encode(rows)[:, None]).reshape(len(rows), -1)
        return matrix

    def _name(self, levels: dict[str, str]) -> str:
        parts = []
        for variable, power in Counter(self.variables).items():
            name = variable.name
            if isinstance(variable, Factor) and levels:
                name = f"{name}[{levels[name]}]"
            parts.append(name if power == 1 else f"I({name}**{power})")
        return ":".join(parts) or "intercept"


class Formula(Stored):
    """The text as it was typed, and its terms, of which the intercept is the first."""

    text: str
    terms: tuple[Term, ...] = Field(min_length=1, max_length=MAX_TERMS + 1)

    @cached_property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term.variables))

    @property
    def covariates(self) -> list[str]:
        """The survey's columns that the terms use, the treatment among them."""
        return list(dict.fromkeys(name for one in self.variables for name in one.columns))

    @property
    def scales(self) -> list[str]:
        """In words, the scale of each term's coefficients."""
        at = []
        for variable in self.variables:
            if isinstance(variable, Treatment):
                dummy = variable.coding == "dummy"
                at.append("in the control arm" if dummy else "midway between the arms")
            elif isinstance(variable, Factor):
                at.append(f"averaged over {variable.name}")
            else:
                at.append(f"at mean {variable.name}")
        return [", ".join(["logit", *at])] + [f"logit, {term.scale()}" for term in self.terms[1:]]

    def matrix(self, rows: pd.DataFrame) -> Array:
        return np.hstack([term.matrix(rows) for term in self.terms])

    def process(self, rows: pd.DataFrame) -> Process:
        of_column = [term for term in self.terms for _ in range(term.width)]
        return Process(
            matrix=self.matrix(rows),
            columns=tuple(column for term in self.terms for column in term.columns),
            terms=tuple(term.name for term in of_column),
            holds_treatment=tuple(term.holds_treatment for term in of_column),
        )
