"""Refusing terms that a survey cannot tell apart."""

import numpy as np

from occstan.errors import InputError
from occstan.model.design import Process
from occstan.model.variables import constant


def require_full_rank(process: Process, name: str) -> None:
    """Name the first term that the terms before it already determine."""
    matrix, terms = process.matrix, np.array(process.terms)
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    # The diagonal is the part of each column that the earlier columns do not explain.
    unexplained = np.zeros(len(terms))
    unexplained[: len(triangle)] = np.abs(np.diag(triangle))
    determined = unexplained <= 1e-6 * np.sqrt(len(matrix))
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
    raise InputError(
        f"The {name} term {terms[at]} is collinear with {', '.join(partners)}: this survey "
        "cannot tell them apart. Drop one of them."
    )
