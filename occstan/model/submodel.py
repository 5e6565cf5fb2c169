"""One process of a model, and the one place where its linear predictor is worked out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from pydantic import Field

from occstan.model.arrays import Array, Index
from occstan.model.draws import Draws, Parameter, Process
from occstan.model.formula import MAX_TERMS
from occstan.model.term import NEW_LEVEL, AnyVariable, RandomTerm, Term, Trait
from occstan.model.variables import Setting


@dataclass(frozen=True, eq=False)
class Rows:
    """Units, visits or new rows, as one submodel sees them.

    Attributes:
        matrix: row x column of the terms.
        levels: row x random term: the position of the row's level.
    """

    matrix: Array
    levels: Index

    @classmethod
    def of(cls, matrix: Array) -> "Rows":
        """For a submodel with no random term."""
        return cls(matrix, np.empty((len(matrix), 0), dtype=np.intp))

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, index: slice | Array) -> "Rows":
        return Rows(self.matrix[index], self.levels[index])

    @property
    def values(self) -> Array:
        """Rows that are equal in these have the same linear predictor."""
        return np.hstack([self.matrix, self.levels])

    def astype(self, kind: DTypeLike) -> "Rows":
        return Rows(self.matrix.astype(kind), self.levels)

    def distinct(self) -> tuple["Rows", Index]:
        """One row of each kind, and the kind of each row."""
        _, first, kind = np.unique(self.values, axis=0, return_index=True, return_inverse=True)
        return self[first], kind


@dataclass(frozen=True)
class Submodel:
    """Occupancy or detection. The first term is the intercept, and `text` is the formula typed."""

    process: Process
    text: str = "~ 1"
    terms: Annotated[tuple[Term, ...], Field(min_length=1, max_length=2 * MAX_TERMS)] = (Term(),)
    random: tuple[RandomTerm, ...] = ()
    traits: tuple[Trait, ...] = ()

    @property
    def all_terms(self) -> list[Term | RandomTerm]:
        return [*self.terms, *self.random]

    @cached_property
    def pooled_traits(self) -> list[Trait]:
        """Those that are fitted. A term that is not pooled has no mean to move."""
        pooled = {term.name for term in self.terms if term.pooled}
        return [trait for trait in self.traits if trait.moves.name in pooled and not trait.left_out]

    @cached_property
    def variables(self) -> list[AnyVariable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term.variables))

    @cached_property
    def covariates(self) -> list[str]:
        """The survey's columns that a prediction needs, the treatment among them."""
        terms = [term for term in self.terms if not term.is_baseline]
        return list(dict.fromkeys(name for term in terms for name in term.columns))

    @cached_property
    def columns(self) -> list[str]:
        """Those, and the ones that name the levels of baselines and random terms."""
        return list(dict.fromkeys(name for term in self.all_terms for name in term.columns))

    @property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    @property
    def formula(self) -> str:
        """As it was fitted, with all that was added to what was typed."""
        names = [f"shared({t.name})" if t.is_shared else t.name for t in self.terms[1:]]
        names += [trait.term.name for trait in self.pooled_traits]
        return "~ " + (" + ".join([*names, *(term.name for term in self.random)]) or "1")

    def scale(self, term: Term) -> str:
        """In words, that of a term's coefficients."""
        words = [term.scale] if term.variables else [each.origin for each in self.variables]
        return ", ".join(["logit", *words])

    def encode(self, table: pd.DataFrame, setting: Setting | None = None) -> Rows:
        matrix = np.hstack([term.matrix(table, setting or {}) for term in self.terms])
        if not self.random:
            return Rows.of(matrix)
        return Rows(matrix, np.column_stack([term.index(table) for term in self.random]))

    def coefficients(self, draws: Draws) -> Array:
        """Those of the columns of `Rows.matrix`, in its order."""
        return draws.joined(self._parameters)

    def linear_predictor(self, draws: Draws, rows: Rows) -> Array:
        """The logit of each row, draw and species, in that order. A new level adds nothing."""
        coefficients = self.coefficients(draws)
        logits = rows.matrix @ coefficients.reshape(-1, coefficients.shape[-1]).T
        for term, level in zip(self.random, rows.levels.T, strict=True):
            intercepts = draws[Parameter(self.process, term.name)][..., level]
            logits += (intercepts * (level != NEW_LEVEL)).reshape(-1, len(rows)).T
        return logits.reshape(len(rows), *coefficients.shape[:-1])

    @cached_property
    def _parameters(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(self.process, term.name) for term in self.terms)
