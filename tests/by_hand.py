"""Small, awkward surveys, and their model written out the slow way.

Values are a dict of arrays, named as `occstan.model.vectors.as_draws` takes them.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import log_expit, logsumexp

from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.model.submodel import Submodel
from occstan.model.term import RandomTerm, Term
from occstan.model.treatment import Arms, Contrast, Treatment
from occstan.model.variables import Factor, Number

PRIORS = Priors(coefficient_sd=1.7, mean_sd=1.2, sd_scale=0.8, random_sd_scale=0.6)
ARMS = Arms(name="treated", levels=("0", "1"))
TREATMENT = Treatment(variable=ARMS, contrasts=(Contrast(control="0", treated="1"),))
# The random terms and their numbers of levels: two of occupancy, then two of detection.
LEVELS = {"plot": 3, "block": 2, "observer": 2, "recorder": 3}
OF_OCCUPANCY = ("plot", "block")


def submodel(process, variables, random=()):
    terms = (Term(), *(Term(variables=(each,)) for each in variables))
    levels = {name: tuple((str(level),) for level in range(LEVELS[name])) for name in random}
    groupings = tuple(RandomTerm(columns=(name,), levels=levels[name]) for name in random)
    return Submodel(process, terms=terms, random=groupings)


def awkward_survey(rng, *, species=None, most_visits=4, least_visits=0, days=None, random=()):
    """An SSOM and its data: ragged visits, gaps that differ by species, and six coefficients.

    Those are occupancy's intercept, treatment and two of a factor, and detection's intercept and
    slope. With `days`, that covariate has so few values that visits are alike.
    """
    species, sites = species or int(rng.integers(1, 4)), rng.integers(2, 7)
    counts = rng.integers(least_visits, most_visits + 1, sites)
    counts[rng.integers(sites)] = most_visits
    visit_unit = np.repeat(np.arange(sites), counts)
    units = pd.DataFrame({"treated": rng.integers(2, size=sites)})
    units["habitat"] = rng.choice([*"abc"], sites)
    visits = pd.DataFrame({"day": rng.choice(rng.normal(size=days or 10_000), len(visit_unit))})
    for name, levels in LEVELS.items():
        table = units if name in OF_OCCUPANCY else visits
        table[name] = rng.integers(levels, size=len(table))
    habitat, day = Factor(name="habitat", levels=(*"abc",)), Number(expression="`day`")
    model = Model(
        submodel("occupancy", [ARMS, habitat], [n for n in random if n in OF_OCCUPANCY]),
        submodel("detection", [day], [n for n in random if n not in OF_OCCUPANCY]),
        species,
        treatment=TREATMENT,
        priors=PRIORS,
    )
    present = rng.random((species, sites)) < 0.6
    detections = present[:, visit_unit] & (rng.random((species, len(visit_unit))) < 0.5)
    detections = np.where(rng.random(detections.shape) < 0.15, -1, detections).astype(np.int8)
    return model, Dataset.of_tables(model, units, visits, visit_unit, detections)


def with_the_same_gaps(data):
    """Every species looked for at the same visits."""
    detections = np.where(data.detections[0] < 0, -1, data.detections.clip(0))
    return replace(data, detections=detections.astype(np.int8))


def random_values(model, rng, scale=1):
    levels = sum(term.width for _, term in model.random)
    sizes = {"coefficients": 6, "u": levels}
    return {name: rng.normal(0, scale, (model.species, size)) for name, size in sizes.items()}


def logits(model, data, values):
    """Of occupancy by species and unit, and of detection by species and visit."""
    found, cut, start = [], model.occupancy.width, 0
    for part, rows, own in [
        (model.occupancy, data.occupancy, values["coefficients"][..., :cut]),
        (model.detection, data.detection, values["coefficients"][..., cut:]),
    ]:
        total = own @ rows.matrix.T
        for number, term in enumerate(part.random):
            total = total + values["u"][..., start + rows.levels[:, number]]
            start += term.width
        found.append(total)
    return found


def log_likelihood(model, data, values):
    """The joint probability, summed over every pattern of occupied units."""
    total = 0.0
    for eta, nu, y in zip(*logits(model, data, values), data.detections, strict=True):
        if_present = np.where(y == 1, log_expit(nu), log_expit(-nu))
        if_absent = np.where(y == 1, -np.inf, 0)
        total += logsumexp(
            [
                np.where(z, log_expit(eta), log_expit(-eta)).sum()
                + np.where(z[data.visit_unit], if_present, if_absent)[y >= 0].sum()
                for z in map(np.array, product([False, True], repeat=len(eta)))
            ]
        )
    return total
