"""A model's parameters as tables report them: a factor by its levels, and not by its columns."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from occstan.model.arrays import Array
from occstan.model.draws import Draws, Kind, Parameter, Process
from occstan.model.model import Model
from occstan.model.submodel import Submodel

COMMUNITY_KINDS: tuple[Kind, ...] = ("mean", "sd", "shared sd")
REPORTED_KINDS: tuple[Kind, ...] = ("coefficient", "own sd", *COMMUNITY_KINDS)
RANDOM_SCALES: dict[Kind, str] = {
    "own sd": "logit, sd of the species' random effects",
    "sd": "logit, sd of each species' own part of the random effects",
    "shared sd": "logit, sd of the part of the random effects that the species share",
}


class Quantity(NamedTuple):
    """One row of a table. `subject` is the position of its species, or of its community."""

    kind: Kind
    subject: int
    process: Process
    term: str
    scale: str


class TermPart(NamedTuple):
    """A term's `array`, by subject and column, and the `weights` that give each label's value."""

    labels: list[str]
    scale: str
    array: Array
    weights: Array


def reported(
    model: Model, draws: Draws, kinds: Collection[Kind] = REPORTED_KINDS
) -> Iterator[tuple[list[Quantity], Array]]:
    """Quantities and their draws, with the quantity last. Random effects appear by their sds.

    They come a species or community at a time, since a copy of them all can be very large.
    """
    for kind in kinds:
        parts = [
            (submodel.process, part)
            for submodel in model.submodels
            for part in (*term_parts(submodel, draws, kind), *_random_parts(submodel, draws, kind))
        ]
        rows = [(process, label, part.scale) for process, part in parts for label in part.labels]
        subjects = {"coefficient": range(model.species), "own sd": model.lone_species}.get(
            kind, range(len(model.communities))
        )
        for number, subject in enumerate(subjects if parts else ()):
            values = [part.array[..., number, :] @ part.weights.T for _, part in parts]
            yield [Quantity(kind, subject, *row) for row in rows], np.concatenate(values, axis=-1)


def term_parts(submodel: Submodel, draws: Draws, kind: Kind) -> Iterator[TermPart]:
    for term in (*submodel.terms, *(trait.term for trait in submodel.traits)):
        if (key := Parameter(submodel.process, term.name, kind)) in draws.arrays:
            array, weights = draws[key], term.weights
            if kind == "sd":
                array, weights = array[..., None], np.linalg.norm(weights, axis=1, keepdims=True)
            yield TermPart(term.labels, submodel.scale(term), array, weights)


def _random_parts(submodel: Submodel, draws: Draws, kind: Kind) -> Iterator[TermPart]:
    for term in submodel.random if kind in RANDOM_SCALES else ():
        if (key := Parameter(submodel.process, term.name, kind)) in draws.arrays:
            label = term.name + " shared" * (kind == "shared sd")
            yield TermPart([label], RANDOM_SCALES[kind], draws[key][..., None], np.ones((1, 1)))
