"""An effect: occupancy under one setting of the treatment minus that under another."""

import numpy as np

from occstan.model.arrays import Array, chunks, inv_logit
from occstan.model.dataset import ContrastRows, Dataset
from occstan.model.draws import Draws
from occstan.model.model import Model


def treatment_effects(model: Model, data: Dataset, draws: Draws) -> Array:
    """The leading dimensions of the draws, then contrast x species.

    Each unit keeps its own covariates, baselines and random effects.
    """
    flat, logits = draws.flat(), model.occupancy.linear_predictor
    effects = np.empty((*flat.shape, len(data.contrasts), model.species))
    units = max((len(contrast.weights) for contrast in data.contrasts), default=0)
    # Draws in single precision are no better for being multiplied in double, and twice as slow.
    kind = model.occupancy.coefficients(flat).dtype
    contrasts = [
        ContrastRows(
            each.control.astype(kind), each.treated.astype(kind), each.weights.astype(kind)
        )
        for each in data.contrasts
    ]
    # In chunks, so that nothing holds draws x species x units.
    for chunk in chunks(len(effects), units * model.species):
        some = flat.take("draw", chunk)
        for number, (control, treated, weights) in enumerate(contrasts):
            change = inv_logit(logits(some, treated)) - inv_logit(logits(some, control))
            effects[chunk, number] = np.tensordot(weights, change, 1)
    return effects.reshape(*draws.shape, *effects.shape[1:])
