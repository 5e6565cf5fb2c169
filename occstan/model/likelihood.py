"""The likelihood site by site, with presence summed out, for what is computed from draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from occstan.model.design import Array, Design

# Arrays of this size stay in the CPU's cache, and reuse memory where larger ones would map more.
CHUNK_CELLS = 50_000


def inv_logit(values: NDArray[Any]) -> NDArray[Any]:
    """Twice as quick as SciPy's `expit`, since NumPy's exp is vectorised."""
    with np.errstate(over="ignore"):
        result = np.exp(-values)
    result += 1
    return np.reciprocal(result, out=result)


def softplus(values: Array) -> Array:
    """log(1 + exp(values)), without overflow. Several times quicker than `np.logaddexp`."""
    result = np.exp(-np.abs(values))
    np.log1p(result, out=result)
    result += np.maximum(values, 0)
    return result


@dataclass(frozen=True, eq=False)
class SiteTerms:
    """One species' likelihood. Sites with the same covariates, visits and detections share a term.

    The methods take draws x coefficient, and give terms x draws.

    Attributes:
        term: the term of each site.
        occupancy: each term's row of the occupancy matrix.
        detection: the distinct rows of the detection matrix.
        made: terms by those rows: how many such visits looked for the species.
        seen: each term's sum of the detection rows at which the species was detected.
    """

    design: Design
    term: NDArray[np.intp]
    occupancy: Array
    detection: Array
    made: sparse.csr_array
    seen: Array

    @property
    def detected(self) -> NDArray[np.bool_]:
        return self.seen[:, 0] > 0  # The first column is the intercept.

    @property
    def surveyed(self) -> NDArray[np.bool_]:
        return self.made.sum(axis=1) > 0

    def log_likelihood(self, coefficients: Array) -> Array:
        eta, missed = self._predictors(coefficients)
        alpha = self.design.split(coefficients)[1]
        present = eta - missed + self.seen @ alpha.T
        never = ~self.detected
        present[never] = softplus(present[never])
        return present - softplus(eta)

    def presence(self, coefficients: Array) -> Array:
        """The probability that the species is there, given its detections."""
        eta, missed = self._predictors(coefficients)
        return np.where(self.detected[:, None], 1.0, inv_logit(eta - missed))

    def _predictors(self, coefficients: Array) -> tuple[Array, Array]:
        """Logit occupancy, and minus the log chance of missing the species at every visit."""
        beta, alpha = self.design.split(coefficients)
        chunks = min(len(alpha), 1 + len(alpha) * len(self.detection) // CHUNK_CELLS)
        missed = [
            self.made @ softplus(self.detection @ chunk.T)
            for chunk in np.array_split(alpha, chunks)
        ]
        return self.occupancy @ beta.T, np.hstack(missed)


def site_terms(design: Design, detections: NDArray[np.int8]) -> Iterator[SiteTerms]:
    """Each species in turn, so that nothing holds draws x species x sites."""
    site_rows, site_kind = np.unique(design.occupancy.matrix, axis=0, return_inverse=True)
    visit_rows, visit_kind = np.unique(design.detection.matrix, axis=0, return_inverse=True)
    # Each kind of site, of visit made and of detection gets a random 64-bit tag. The sum of a
    # site's tags then names its term, whatever the order and number of its visits.
    rng = np.random.default_rng(0)
    site_tags = rng.integers(2**64, size=len(site_rows), dtype=np.uint64)[site_kind]
    visit_tags = rng.integers(2**64, size=(2, len(visit_rows)), dtype=np.uint64)

    def count(visits: NDArray[np.bool_]) -> sparse.csr_array:
        cells = (design.visit_site[visits], visit_kind[visits])
        ones = np.ones(len(cells[0]), dtype=np.uint64)
        return sparse.csr_array((ones, cells), shape=(len(site_kind), len(visit_rows)))

    for history in detections:
        made, seen = count(history >= 0), count(history == 1)
        names = site_tags + made @ visit_tags[0] + seen @ visit_tags[1]
        _, first, term = np.unique(names, return_index=True, return_inverse=True)
        yield SiteTerms(
            design,
            term,
            design.occupancy.matrix[first],
            visit_rows,
            made[first].astype(np.float64),
            seen[first] @ visit_rows,
        )
