"""The checked survey that every reader and the simulator end in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MISSING = -1


@dataclass(frozen=True, eq=False)
class Survey:
    """Which species were detected at each visit to each site.

    Attributes:
        species: a row for each species, indexed by name, with any traits as columns.
        sites: a row for each site, indexed by name, with its covariates.
        visits: a row for each visit made, sorted by site: `site`, `visit`, then covariates.
        detections: species by visits; 1, 0, or `MISSING` where a species was not looked for.
        notes: plain sentences on how the files were read, for the report to pass on.
    """

    species: pd.DataFrame
    sites: pd.DataFrame
    visits: pd.DataFrame
    detections: NDArray[np.int8]
    notes: tuple[str, ...] = ()

    @property
    def visit_site(self) -> NDArray[np.intp]:
        """The position in `sites` of each visit's site."""
        return self.sites.index.get_indexer(pd.Index(self.visits["site"]))

    @property
    def detection_counts(self) -> NDArray[np.int64]:
        """The number of visits at which each species was detected."""
        return np.count_nonzero(self.detections == 1, axis=1)

    @property
    def detected_at_site(self) -> NDArray[np.bool_]:
        """Species by sites: whether the species was detected there at least once."""
        detected = np.zeros((len(self.species), len(self.sites)), dtype=bool)
        species, visit = np.nonzero(self.detections == 1)
        detected[species, self.visit_site[visit]] = True
        return detected

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The same survey with only the species that `keep` marks."""
        return replace(self, species=self.species.loc[keep], detections=self.detections[keep])
