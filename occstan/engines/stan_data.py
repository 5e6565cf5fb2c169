"""The data block of the Stan programs, `stan/include/data.stan`."""

from typing import Any

import numpy as np

from occstan.model.approximation import Approximation, approximate
from occstan.model.model import Model
from occstan.model.statistics import sufficient_statistics

# exp overflows just past 709.
LARGEST_LOGIT = 700


def stan_data(model: Model, guide: Approximation | None = None) -> dict[str, Any]:
    """`guide` sets the sampler's coordinates; by default they are fitted to the survey."""
    statistics = sufficient_statistics(model.design, model.detections)
    species, size = statistics.linear.shape
    pooled = np.eye(size)[model.pooled]
    # No logit exceeds the length of its covariates times that of its species' coefficients.
    reach = max(
        np.linalg.norm(covariates, axis=1).max()
        for covariates in (statistics.occupancy, statistics.detection)
    )
    return {
        "K": species,
        "P": size,
        "B": statistics.occupancy.shape[1],
        "C": len(statistics.sites),
        "V": len(statistics.detection),
        "R": len(statistics.rounds),
        "rounds": statistics.rounds,
        "X": statistics.occupancy.T,
        "W": statistics.detection.T,
        "sites": np.broadcast_to(statistics.sites, statistics.detected.shape),
        "detected": statistics.detected,
        "undetected": statistics.sites - statistics.detected,
        "visits": statistics.visits,
        "linear": statistics.linear,
        "overflow_bound": (LARGEST_LOGIT / reach) ** 4,
        **model.priors.model_dump(),
        "M": len(pooled),
        "S": len(model.sigma_shares),
        "pooled": pooled,
        "shares": model.sigma_shares @ pooled,
        **vars(guide or approximate(model, statistics)),
    }
