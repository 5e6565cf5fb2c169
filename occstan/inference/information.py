"""The slope and curvature of each species' log-likelihood."""

import numpy as np
from scipy.special import expit

from occstan.inference.statistics import Statistics
from occstan.model.arrays import Array, chunks

CHUNK_CELLS = 2_000_000


def score_and_information(
    statistics: Statistics, coefficients: Array, *, observed: bool = False
) -> tuple[Array, Array]:
    """The gradient (species x coefficient) and the information (species x coefficient twice).

    The information is what knowing z would give, less what is lost by not knowing it. The
    expected form is never negative; the observed form gives standard errors.
    """
    species, size = coefficients.shape
    score, information = np.empty((species, size)), np.empty((species, size, size))
    for rows in chunks(species, len(statistics.detection) * size, CHUNK_CELLS):
        score[rows], information[rows] = _of_rows(statistics, rows, coefficients[rows], observed)
    return score, information


def _of_rows(
    statistics: Statistics, rows: slice, coefficients: Array, observed: bool
) -> tuple[Array, Array]:
    x, w, units = statistics.occupancy.matrix, statistics.detection.matrix, statistics.units
    detected, visits, cut = statistics.detected[rows], statistics.visits[rows], x.shape[1]
    eta, nu = coefficients[:, :cut] @ x.T, coefficients[:, cut:] @ w.T
    psi, p = expit(eta), expit(nu)
    # The chance that a unit is occupied although the species was never detected there.
    hidden = expit(eta - statistics.sum_by_class(visits * np.logaddexp(0, nu)))
    missed = (units - detected) * hidden
    occupied = detected + missed
    score = statistics.linear[rows] + np.hstack(
        [(missed - units * psi) @ x, -(occupied[:, statistics.slot_class] * visits * p) @ w]
    )

    if observed:
        doubt = missed * (1 - hidden)
    else:
        occupied, doubt = units * psi, units * (1 - psi) * hidden
    # How the logit of `hidden` moves with each coefficient: species x coefficient x class.
    slope = np.empty((*coefficients.shape, len(units)))
    slope[:, :cut] = x.T
    slope[:, cut:] = -statistics.sum_by_class((visits * p)[:, None] * w.T)
    information = -(doubt[:, None] * slope) @ slope.mT
    information[:, :cut, :cut] += ((units * psi * (1 - psi))[:, None] * x.T) @ x
    trials = occupied[:, statistics.slot_class] * visits
    information[:, cut:, cut:] += ((trials * p * (1 - p))[:, None] * w.T) @ w
    return score, information
