"""The data of the fast Stan programs: `stan/include/data.stan`, and that of random effects."""

from typing import Any

import numpy as np

from occstan.inference.approximation import approximate
from occstan.inference.levels import level_coordinates
from occstan.inference.statistics import Statistics, sufficient_statistics
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.submodel import Rows
from occstan.model.vectors import level_positions, level_terms, pooled_columns, sigma_index

# exp overflows just past 709. The coefficients may make half of that, and the random effects half.
LARGEST_PART = 350
# Roughly how many steps of a matrix product cost as much as one logit and its softplus.
LOGIT_COST = 20


def stan_data(model: Model, data: Dataset) -> dict[str, Any]:
    statistics = sufficient_statistics(data)
    species, size = statistics.linear.shape
    pooled, sigmas = np.eye(size)[pooled_columns(model)], sigma_index(model)
    shares = np.eye(sigmas.max(initial=-1) + 1)[:, sigmas]
    classes, cut = statistics.occupancy.matrix.shape
    slots, visits, rounds, made = _slots(statistics)
    covariates = np.zeros((size, classes + len(slots)))
    covariates[:cut, :classes] = statistics.occupancy.matrix.T
    covariates[cut:, classes:] = slots.matrix.T
    # No logit exceeds the length of its covariates times that of its species' coefficients.
    reach = np.linalg.norm(covariates, axis=0).max()
    approximation = approximate(statistics, model.priors, pooled_columns(model), shares)
    values = {
        "K": species,
        "P": size,
        "C": classes,
        "V": len(slots),
        "R": len(rounds),
        "rounds": rounds,
        "made": made,
        "covariates": covariates,
        "counts": np.hstack([np.tile(statistics.units, (species, 1)), visits]),
        "detected": statistics.detected,
        "undetected": statistics.units - statistics.detected,
        "linear": statistics.linear,
        "overflow_bound": (LARGEST_PART / reach) ** 4,
        **model.priors.model_dump(),
        "M": len(pooled),
        "S": len(shares),
        "pooled": pooled,
        "shares": shares @ pooled,
        **vars(approximation),
    }
    if model.random:
        values |= _random_effects(model, data, statistics.occupancy, slots)
        values |= level_coordinates(model, data, approximation)
    return values


def _random_effects(model: Model, data: Dataset, classes: Rows, slots: Rows) -> dict[str, Any]:
    terms, hits = level_terms(model), data.detections == 1
    found = np.zeros((model.species, len(data.occupancy)), dtype=bool)
    np.logical_or.at(found.T, data.visit_unit, hits.T)
    linear = np.zeros((model.species, len(terms)))
    for submodel, counted in zip(model.submodels, (found, hits), strict=True):
        levels = getattr(data, submodel.process).levels
        for level in level_positions(model, submodel.process, levels).T:
            np.add.at(linear.T, level, counted.T)
    return {
        "T": len(model.random),
        "T_psi": len(model.occupancy.random),
        "G": len(terms),
        "term_of": np.eye(len(model.random))[:, terms],
        "class_level": level_positions(model, "occupancy", classes.levels).T + 1,
        "slot_level": level_positions(model, "detection", slots.levels).T + 1,
        "level_linear": linear,
        "level_bound": (LARGEST_PART**2 / len(model.random)) ** 2,
    }


def _slots(statistics: Statistics) -> tuple[Rows, Array, list[int], Array]:
    """The slots' rows and counts, then `rounds` and `made`, one of which is empty.

    Visits of few kinds, such as the days of one season, are quicker as slots that all classes
    share. That needs every species to have been looked for at the same visits.
    """
    detection, visits, classes = statistics.detection, statistics.visits, len(statistics.units)
    if len(detection) > LOGIT_COST and (visits == visits[0]).all():
        kinds, kind = detection.distinct()
        if len(kinds) * (1 + classes / LOGIT_COST) < len(detection):
            made = np.zeros((len(kinds), classes))
            np.add.at(made, (kind, statistics.slot_class), visits[0])
            return kinds, np.ones((len(visits), len(kinds))), [], made
    return detection, visits, statistics.rounds.tolist(), np.zeros((0, classes))
