"""The one place where parameters are known by position: as samplers and optimisers hold them.

A species' coefficients are one vector, term after term, occupancy first. So are its random
effects, a community's means, and its standard deviations.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from occstan.model.arrays import Array, Index
from occstan.model.draws import Draws, Kind, Parameter, Process
from occstan.model.model import Model
from occstan.model.term import RandomTerm, Term


def pooled_columns(model: Model) -> NDArray[np.bool_]:
    """Marks the coefficients that have a community mean."""
    return np.array([term.pooled for _, term in model.terms for _ in range(term.width)])


def sigma_index(model: Model) -> Index:
    """Which `sigma`, from 0, each pooled coefficient has, or -1. A term's columns share one."""
    terms = [term for _, term in model.terms if term.pooled]
    varies = np.array([not term.shared for term in terms], dtype=bool)
    return np.where(varies, varies.cumsum() - 1, -1)[_owners(terms)]


def mean_design(model: Model) -> tuple[Index, Array]:
    """The coefficient that each `mu` belongs to, and species x `mu`: what multiplies it.

    The plain means come first, and then the traits'.
    """
    moved, place = [np.flatnonzero(pooled_columns(model))], places(model.terms)
    values = [np.ones((model.species + model.extras, len(moved[0])))]
    for process, trait in model.traits:
        columns = place[process, trait.moves.name]
        moved.append(np.arange(columns.start, columns.stop).repeat(trait.by.width))
        values.append(np.tile(trait.values, trait.moves.width))
    return np.concatenate(moved), np.hstack(values)


def level_terms(model: Model) -> Index:
    """Which random term, from 0, each level belongs to."""
    return _owners(term for _, term in model.random)


def level_positions(model: Model, process: Process, levels: Index) -> Index:
    """From `Rows.levels` of one process to positions among the levels of all the random terms."""
    starts = [place.start for (own, _), place in places(model.random).items() if own == process]
    return levels + np.array(starts, dtype=np.intp)


def places(terms: Iterable[tuple[Process, Term | RandomTerm]]) -> dict[tuple[Process, str], slice]:
    """Where each term's columns lie in a vector of them all."""
    found, start = {}, 0
    for process, term in terms:
        found[process, term.name] = slice(start, start := start + term.width)
    return found


def process_columns(model: Model, process: Process) -> slice:
    cut = model.occupancy.width
    return slice(cut) if process == "occupancy" else slice(cut, None)


def as_vectors(model: Model, draws: Draws) -> Array:
    """The leading dimensions, then species x coefficient."""
    return np.concatenate([draws[Parameter(p, term.name)] for p, term in model.terms], axis=-1)


def as_draws(
    model: Model, vectors: Mapping[str, Array], leading: tuple[str, ...] = ("chain", "draw")
) -> Draws:
    """Name the parts of the vectors that are given.

    After the leading dimensions, `coefficients` and `u` are by species; `mu`, `sigma`, `own_sd`,
    `shared_sd` and `total` by community; and `lone_sd` by lone species.
    """
    pooled = [(process, term) for process, term in model.terms if term.pooled]
    arrays: dict[Parameter, Array] = {}

    def name(vector: str, kind: Kind, terms: list, by_column: bool) -> None:
        for number, (key, place) in enumerate(places(terms).items() if vector in vectors else ()):
            part = vectors[vector][..., place if by_column else number]
            arrays[Parameter(*key, kind)] = np.ascontiguousarray(part)

    name("coefficients", "coefficient", model.terms, True)
    name("u", "coefficient", model.random, True)
    name("lone_sd", "own sd", model.random, False)
    name("mu", "mean", pooled + [(process, trait.term) for process, trait in model.traits], True)
    name("sigma", "sd", [each for each in pooled if not each[1].shared], False)
    name("total", "total", model.terms[:1], False)
    name("own_sd", "sd", model.random, False)
    name("shared_sd", "shared sd", model.random, False)
    return Draws(arrays, leading)


def _owners(terms: Iterable[Term | RandomTerm]) -> Index:
    widths = [term.width for term in terms]
    return np.repeat(np.arange(len(widths)), widths)
