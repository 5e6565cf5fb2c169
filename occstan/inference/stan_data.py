"""The data block of the Stan programs, `stan/include/data.stan`."""

from typing import Any

import numpy as np

from occstan.inference.approximation import approximate
from occstan.inference.statistics import Statistics, sufficient_statistics
from occstan.model.design import Array
from occstan.model.model import Model

# exp overflows just past 709.
LARGEST_LOGIT = 700
# Roughly how many steps of a matrix product cost as much as one logit and its softplus.
LOGIT_COST = 20


def stan_data(model: Model) -> dict[str, Any]:
    statistics = sufficient_statistics(model.design, model.detections)
    species, size = statistics.linear.shape
    pooled = np.eye(size)[model.pooled]
    classes, cut = statistics.occupancy.shape
    detection, visits, rounds, made = _slots(statistics)
    covariates = np.zeros((size, classes + len(detection)))
    covariates[:cut, :classes] = statistics.occupancy.T
    covariates[cut:, classes:] = detection.T
    # No logit exceeds the length of its covariates times that of its species' coefficients.
    reach = np.linalg.norm(covariates, axis=0).max()
    return {
        "K": species,
        "P": size,
        "C": classes,
        "V": len(detection),
        "R": len(rounds),
        "rounds": rounds,
        "made": made,
        "covariates": covariates,
        "counts": np.hstack([np.tile(statistics.sites, (species, 1)), visits]),
        "detected": statistics.detected,
        "undetected": statistics.sites - statistics.detected,
        "linear": statistics.linear,
        "overflow_bound": (LARGEST_LOGIT / reach) ** 4,
        **model.priors.model_dump(),
        "M": len(pooled),
        "S": len(model.sigma_shares),
        "pooled": pooled,
        "shares": model.sigma_shares @ pooled,
        **vars(approximate(model, statistics)),
    }


def _slots(statistics: Statistics) -> tuple[Array, Array, list[int], Array]:
    """The slots' covariates and counts, then `rounds` and `made`, one of which is empty.

    Visits of few kinds, such as the days of one season, are quicker as slots that all classes
    share. That needs every species to have been looked for at the same visits.
    """
    detection, visits, classes = statistics.detection, statistics.visits, len(statistics.sites)
    if len(detection) > LOGIT_COST and (visits == visits[0]).all():
        kinds, kind = np.unique(detection, axis=0, return_inverse=True)
        if len(kinds) * (1 + classes / LOGIT_COST) < len(detection):
            made = np.zeros((len(kinds), classes))
            np.add.at(made, (kind, statistics.slot_class), visits[0])
            return kinds, np.ones((len(visits), len(kinds))), [], made
    return detection, visits, statistics.rounds.tolist(), np.zeros((0, classes))
