"""Terms that a survey cannot tell apart."""

import numpy as np

from occstan.errors import InputError
from occstan.model.arrays import Array
from occstan.model.submodel import Submodel
from occstan.model.variables import Factor, constant

# The least root mean square of what is left of a column, for it to say something new.
LEAST = 1e-6


def require_full_rank(submodel: Submodel, matrix: Array) -> None:
    """Name the first term that the terms before it already determine."""
    name = submodel.process
    terms = np.repeat([term.name for term in submodel.terms], [t.width for t in submodel.terms])
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    # The diagonal is the part of each column that the earlier columns do not explain.
    unexplained = np.zeros(len(terms))
    unexplained[: len(triangle)] = np.abs(np.diag(triangle))
    determined = unexplained <= LEAST * np.sqrt(len(matrix))
    if not determined.any():
        return
    at = int(determined.argmax())
    weights = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
    others = dict.fromkeys(terms[:at][np.abs(weights) > 1e-5])
    partners = [term for term in others if term not in ("intercept", terms[at])]
    if at >= len(matrix):
        rows = "sites" if name == "occupancy" else "visits"
        raise InputError(
            f"The {name} formula has {len(terms)} coefficients for only {len(matrix)} {rows}. "
            f"Drop {terms[at]} or another term."
        )
    if not partners:
        raise constant(terms[at])
    term = next(each for each in submodel.terms if each.name == terms[at])
    factors = [each.name for each in term.variables if isinstance(each, Factor)]
    merge = ""
    if factors and len(term.variables) > 1:
        merge = f" Or merge any level of {factors[0]} that has too few sites, or none in some arm."
    raise InputError(
        f"The {name} term {terms[at]} is collinear with {', '.join(partners)}: this survey "
        f"cannot tell them apart. Drop one of them.{merge}"
    )


def new_directions(columns: Array, matrix: Array) -> Array:
    """Orthonormal mixtures of `columns`, one for each thing they say that `matrix` does not."""
    left = columns - matrix @ np.linalg.lstsq(matrix, columns)[0]
    _, sizes, directions = np.linalg.svd(left, full_matrices=False)
    directions = directions[sizes > LEAST * np.sqrt(len(matrix))]
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=1)[:, None], axis=1)
    return (directions * np.sign(largest)).T
