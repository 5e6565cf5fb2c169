"""The data block of the Stan programs, `stan/include/data.stan`."""

from functools import lru_cache
from typing import Any

import numpy as np

from occstan.model.approximation import approximate
from occstan.model.model import Model
from occstan.model.statistics import sufficient_statistics

# exp overflows just past 709.
LARGEST_LOGIT = 700


@lru_cache(maxsize=1)
def stan_data(model: Model) -> dict[str, Any]:
    """The last result is kept for a run that carries on, so callers must not change it."""
    statistics = sufficient_statistics(model.design, model.detections)
    species, size = statistics.linear.shape
    pooled = np.eye(size)[model.pooled]
    classes, cut = statistics.occupancy.shape
    covariates = np.zeros((size, classes + len(statistics.detection)))
    covariates[:cut, :classes] = statistics.occupancy.T
    covariates[cut:, classes:] = statistics.detection.T
    # No logit exceeds the length of its covariates times that of its species' coefficients.
    reach = np.linalg.norm(covariates, axis=0).max()
    return {
        "K": species,
        "P": size,
        "C": classes,
        "V": len(statistics.detection),
        "R": len(statistics.rounds),
        "rounds": statistics.rounds,
        "covariates": covariates,
        "counts": np.hstack([np.tile(statistics.sites, (species, 1)), statistics.visits]),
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
