"""The data of the fast Stan programs: `stan/include/data.stan`, and that of the general one."""

from dataclasses import replace
from typing import Any

import numpy as np

from occstan.inference.approximation import FEW_SITES, Approximation, Pooling, approximate
from occstan.inference.by_unit import MOST_VISITS, ByUnit
from occstan.inference.levels import blurred, level_coordinates
from occstan.inference.ridge import Ridges, follow_ridges
from occstan.inference.statistics import Statistics, sufficient_statistics
from occstan.inference.walls import NO_WALLS
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.submodel import Rows
from occstan.model.unlisted import never_detected, with_extras
from occstan.model.vectors import level_positions, level_terms

# exp overflows just past 709, and each factor of a unit's product can add log(2) to its logit.
LARGEST_SUM = 700 - (MOST_VISITS + 1) * np.log(2)
# How much of that is left to random effects, if there are any.
RANDOM_SHARE = 0.3
# Roughly what each adds to a gradient, in nanoseconds for a species.
COSTS = {"class": 21, "slot": 14, "shared slot": 0.7, "unit": 12, "scheduled visit": 5}
# Ridges add a small part to a likelihood that costs this much for each pair of coefficients.
RIDGE_COST = 30


def stan_data(model: Model, data: Dataset, ridges: bool = True) -> dict[str, Any]:
    """`ridges` allows each species coordinates of its own, where they would repay their cost."""
    listed = statistics = sufficient_statistics(data)
    if model.extras:
        statistics = sufficient_statistics(data := with_extras(model, data))
    pooling, size = Pooling.of(model), statistics.linear.shape[1]
    largest = LARGEST_SUM * (1 - RANDOM_SHARE * bool(model.random))
    slots, values = _by_class(statistics, largest)
    cost = values["C"] * COSTS["class"] + values["V"] * COSTS["slot"]
    units = _quicker_by_unit(data, cost)
    values |= _by_unit(units, statistics, largest) | _priors(pooling)

    approximation, own = approximate(listed, pooling), Ridges.none(model.species, size)
    is_costly = not has_few_sites(data) and cost > RIDGE_COST * size**2
    if ridges and is_costly and not model.random:  # Random effects would move the ridges.
        approximation, own = follow_ridges(listed, approximation, pooling)
    if is_general(model):
        values |= {"traits": pooling.traits, "U": model.extras, "Z": never_detected(model, data)}
        values |= _random_effects(model, data, statistics.occupancy, slots, units)
        values |= level_coordinates(model, data, approximation)
        approximation = _padded(blurred(model, approximation), model.extras)
        own = own.with_extras(model.extras)
    return values | vars(approximation) | vars(own) | {"A": len(own.across)} | NO_WALLS


def has_few_sites(data: Dataset) -> bool:
    return len(data.occupancy) <= FEW_SITES


def is_general(model: Model) -> bool:
    """Whether it needs `stan/general.stan`."""
    shares = any(term.is_shared for _, term in model.terms)
    return bool(model.random or model.traits or model.extras or shares)


def _priors(pooling: Pooling) -> dict[str, Any]:
    columns = np.eye(len(pooling.pooled))
    return pooling.priors.model_dump() | {
        "M": len(pooling.moved),
        "S": len(pooling.shares),
        "pooled": columns[pooling.moved],
        "shares": pooling.shares @ columns[pooling.pooled],
        "unpooled_sd": pooling.priors.coefficient_sd * ~pooling.pooled,
    }


def _padded(own: Approximation, extras: int) -> Approximation:
    """With zeros for unlisted species and for the traits' coefficients."""
    rows, means = [(0, extras), (0, 0)], (0, len(own.mu_spread) - len(own.mu_centre))
    return replace(
        own,
        information=np.pad(own.information, rows),
        pull=np.pad(own.pull, rows),
        mu_centre=np.pad(own.mu_centre, means),
    )


def _by_class(statistics: Statistics, largest: float) -> tuple[Rows, dict[str, Any]]:
    species, size = statistics.linear.shape
    classes, cut = statistics.occupancy.matrix.shape
    slots, made = _shared_slots(statistics) or (statistics.detection, None)
    if made is None:
        made, visits, rounds = np.zeros((0, classes)), statistics.visits, statistics.rounds
        sure = statistics.detected[:, statistics.slot_class] * visits
    else:
        visits, rounds, sure = (
            np.zeros((species, 0)),
            statistics.rounds[:0],
            statistics.detected @ made.T,
        )
    covariates = np.zeros((size, classes + len(slots)))
    covariates[:cut, :classes] = statistics.occupancy.matrix.T
    covariates[cut:, classes:] = slots.matrix.T
    return slots, {
        "K": species,
        "P": size,
        "C": classes,
        "V": len(slots),
        "R": len(rounds),
        "rounds": rounds,
        "made": made,
        "visits": visits,
        "covariates": covariates,
        "weights": -np.hstack([np.tile(statistics.units, (species, 1)), sure]),
        "undetected": statistics.units - statistics.detected,
        "linear": statistics.linear,
        # No logit exceeds the length of its covariates times that of its species' coefficients.
        "overflow_bound": (largest / np.linalg.norm(covariates, axis=0).max()) ** 2,
    }


def _shared_slots(statistics: Statistics) -> tuple[Rows, Array] | None:
    """Visits of few kinds, such as the days of one season, are quicker as slots that all classes
    share. That needs every species to have been looked for at the same visits.
    """
    detection, visits, classes = statistics.detection, statistics.visits, len(statistics.units)
    kinds, kind = detection.distinct()
    cost = len(kinds) * (COSTS["slot"] + classes * COSTS["shared slot"])
    if cost > len(detection) * COSTS["slot"] or not (visits == visits[0]).all():
        return None
    made = np.zeros((len(kinds), classes))
    np.add.at(made, (kind, statistics.slot_class), visits[0])
    return kinds, made


def _quicker_by_unit(data: Dataset, cost_by_class: float) -> ByUnit:
    spare = cost_by_class - len(data.occupancy) * COSTS["unit"]
    units = ByUnit.of(data) if spare > 0 else None
    is_quicker = units and units.made.size * COSTS["scheduled visit"] < spare
    return units if units and is_quicker else ByUnit.none(data)


def _by_unit(units: ByUnit, statistics: Statistics, largest: float) -> dict[str, Any]:
    """A visit that was not made has a logit of 0, so it doubles its unit's product."""
    count, cut = units.occupancy.matrix.shape
    return {
        "N": count,
        "J": units.made.shape[0],
        "Q": units.made.shape[1],
        "P_psi": cut,
        "x": units.occupancy.matrix.T,
        "w": units.w.mT,
        "schedule": units.schedule + 1,
        "unseen": ~units.found * 0.5**units.not_made,
        "padding": len(units.found) * units.not_made.sum() * np.log(2),
        "detections": statistics.linear * (np.arange(statistics.linear.shape[1]) >= cut),
        "product_bound": (largest / units.reach) ** 16,
    }


def _random_effects(
    model: Model, data: Dataset, classes: Rows, slots: Rows, units: ByUnit
) -> dict[str, Any]:
    terms, hits = level_terms(model), data.detections == 1
    found = np.zeros((len(hits), len(data.occupancy)), dtype=bool)
    np.logical_or.at(found.T, data.visit_unit, hits.T)
    linear = np.zeros((2, len(hits), len(terms)))
    for submodel, counted, total in zip(model.submodels, (found, hits), linear, strict=True):
        levels = getattr(data, submodel.process).levels
        for level in level_positions(model, submodel.process, levels).T:
            np.add.at(total.T, level, counted.T)
    summed = len(model.occupancy.random) + max(len(units.made), 1) * len(model.detection.random)
    return {
        "T": len(model.random),
        "T_psi": len(model.occupancy.random),
        "G": len(terms),
        "term_of": np.eye(len(model.random))[:, terms],
        "class_level": level_positions(model, "occupancy", classes.levels).T + 1,
        "slot_level": level_positions(model, "detection", slots.levels).T + 1,
        "unit_level": level_positions(model, "occupancy", units.occupancy.levels).T + 1,
        "visit_level": level_positions(model, "detection", units.levels).mT + 1,
        "is_made": 1 * units.made,
        "level_linear": linear.sum(axis=0),
        "level_detections": linear[1],
        "level_bound": (RANDOM_SHARE * LARGEST_SUM / max(summed, 1)) ** 4,
    }
