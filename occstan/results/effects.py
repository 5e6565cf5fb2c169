"""The treatment effect: occupancy if treated minus occupancy if not, averaged over sites."""

import numpy as np
from scipy.special import expit

from occstan.model.design import Array, Design

CHUNK_CELLS = 250_000


def treatment_effects(design: Design, coefficients: Array) -> Array:
    """The effect of each vector of coefficients. Their axis, the last, is dropped."""
    assert design.arms is not None
    beta = design.split(coefficients)[0]
    pairs, sites = np.unique(np.hstack(design.arms), axis=0, return_counts=True)
    control, treated = np.hsplit(pairs, 2)
    rows = beta.reshape(-1, beta.shape[-1])
    # In chunks, so that nothing holds draws x species x sites.
    chunks = np.array_split(rows, 1 + len(rows) * len(sites) // CHUNK_CELLS)
    share = sites / sites.sum()
    effects = [share @ (expit(treated @ chunk.T) - expit(control @ chunk.T)) for chunk in chunks]
    return np.concatenate(effects).reshape(beta.shape[:-1])
