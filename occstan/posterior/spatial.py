"""Are neighbouring sites more alike than the model expects?

The statistic is Moran's I over each site's nearest neighbours, of whether a species was found
there less how often the model would find it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from occstan.inference.run import Run
from occstan.model.coordinates import stretch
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
    near = _neighbours(places * stretch(run.model.coordinates, places))
    surveys = [run.data.detections, *simulated_surveys(run.model, run.data, run.draws, rng)]
    found = np.logical_or.reduceat(np.array(surveys) == 1, survey.unit_starts, axis=2)
    residuals = np.add.reduceat(found, sites, axis=2, dtype=np.float32)
    residuals -= residuals[1:].mean(axis=0)
    products = np.array([(each * (each @ near)).sum(axis=1) for each in residuals])
    squares = np.square(residuals).sum(axis=2) + 1e-9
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
