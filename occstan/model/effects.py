"""The treatment effect: occupancy if treated minus occupancy if not, averaged over sites."""

import numpy as np

from occstan.model.design import Array, Design
from occstan.model.likelihood import CHUNK_CELLS, inv_logit


def treatment_effects(design: Design, coefficients: Array) -> Array:
    """The effect of each vector of coefficients. Their axis, the last, is dropped."""
    assert design.arms is not None
    beta = design.split(coefficients)[0]
    pairs, sites = np.unique(np.hstack(design.arms), axis=0, return_counts=True)
    control, treated = np.hsplit(pairs, 2)
    rows = beta.reshape(-1, beta.shape[-1])
    # In chunks, so that nothing holds draws x species x sites.
    chunks = np.array_split(rows, min(len(rows), 1 + len(rows) * len(sites) // CHUNK_CELLS))
    share = sites / sites.sum()
    effects = [share @ (inv_logit(treated @ b.T) - inv_logit(control @ b.T)) for b in chunks]
    return np.concatenate(effects).reshape(beta.shape[:-1])
