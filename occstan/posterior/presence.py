"""Which species are at each surveyed site, given what was and was not detected there."""

from dataclasses import dataclass

import numpy as np

from occstan.model.design import Array
from occstan.model.likelihood import site_terms
from occstan.model.model import Model
from occstan.posterior.thinning import thin

# Draws are thinned once species x sites x draws passes this.
BUDGET = 5_000_000


@dataclass(frozen=True, eq=False)
class Presence:
    """Presence at the surveyed sites.

    Attributes:
        probability: species by sites; exactly 1 where the species was detected.
        richness: sites by draws: how many of the listed species are there.
        occupied: species by draws: the share of the sites that it is at.
    """

    probability: Array
    richness: Array
    occupied: Array


def infer_presence(model: Model, coefficients: Array, rng: np.random.Generator) -> Presence:
    species, sites = len(model.detections), len(model.design.occupancy.matrix)
    draws = thin(coefficients, BUDGET // (species * sites), at_least=500)
    probability = np.empty((species, sites))
    richness, occupied = np.zeros((sites, len(draws))), np.empty((species, len(draws)))
    for row, terms in enumerate(site_terms(model.design, model.detections)):
        chance = terms.presence(draws[:, row])
        probability[row] = chance.mean(axis=1)[terms.term]
        present = rng.random(richness.shape, np.float32) < chance.astype(np.float32)[terms.term]
        richness += present
        occupied[row] = present.mean(axis=0)
    return Presence(probability, richness, occupied)
