"""Are neighbouring sites more alike than the model expects?

The statistic is Moran's I over each site's nearest neighbours, of whether a species was found
there less how often the model would find it.
"""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from occstan.inference.run import Run
from occstan.model.coordinates import on_the_ground
from occstan.model.covariates import unit_table
from occstan.posterior.checks import beside_simulations, simulated_surveys
from occstan.posterior.misfit import standing_out
from occstan.survey.survey import Survey

CHECK, NEIGHBOURS = "spatial correlation", 6


class SpatialCheck(NamedTuple):
    """Its row among the checks, and the species that stand out."""

    row: dict[Any, Any]
    species: str


def spatial_check(run: Run, survey: Survey, rng: np.random.Generator) -> SpatialCheck:
    sites = np.flatnonzero(np.diff(survey.visit_site[survey.unit_starts], prepend=-1))
    places = unit_table(survey, run.model.coordinates).to_numpy(float)[sites]
    near = _neighbours(np.multiply(*on_the_ground(run.model.coordinates, places)))
    surveys = chain([run.data.detections], simulated_surveys(run.model, run.data, run.draws, rng))
    found = (np.logical_or.reduceat(each == 1, survey.unit_starts, axis=1) for each in surveys)
    counts = np.array([np.add.reduceat(each, sites, axis=1, dtype=np.int16) for each in found])
    expected, (products, squares) = counts[1:].mean(axis=0), np.empty((2, *counts.shape[:2]))
    for number, residuals in enumerate(each - expected for each in counts):
        products[number] = (residuals * (residuals @ near)).sum(axis=1)
        squares[number] = np.square(residuals).sum(axis=1) + 1e-9
    moran = products.sum(axis=1, keepdims=True) / squares.sum(axis=1, keepdims=True)
    row = beside_simulations(moran[0], moran[1:], is_share=False).iloc[0].to_dict()
    # Neighbours that differ do not make intervals too narrow.
    row["passed"] |= row["misfit"] < 0
    return SpatialCheck({"check": CHECK} | row, standing_out(products / squares, survey))


def _neighbours(places: np.ndarray) -> sparse.csr_array:
    """Neighbour x site: the weights that average each site's nearest others."""
    from scipy.spatial import KDTree  # Slow to import, and seldom needed.

    count, sites = min(NEIGHBOURS, len(places) - 1), np.arange(len(places))
    nearest = KDTree(places).query(places, np.arange(count + 1) + 1)[1]
    is_other = nearest != sites[:, None]
    weights = is_other / np.maximum(is_other.sum(axis=1, keepdims=True), 1)
    cells = np.ravel(nearest), sites.repeat(count + 1)
    return sparse.csr_array((weights.ravel().astype(np.float32), cells), (len(sites),) * 2)
