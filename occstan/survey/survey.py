"""The checked survey that every reader and the simulator end in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occstan.errors import InputError

MISSING = -1
DETECTED_ONLY = (
    "The records hold sightings alone and no list of species was given, so figures for the "
    "community cover detected species only. At low effort that biases them, since the species "
    "missed are the rare and elusive ones."
)


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """Which species were detected at each visit to each site.

    A *unit* is one site in one season in which it was visited.

    Attributes:
        species: a row for each species, indexed by name, with any traits as columns.
        sites: a row for each site, indexed by name, with the covariates that never change.
        visits: a row for each visit made, sorted by unit: `site`, `season` if there are
            seasons, `visit`, then covariates.
        detections: species by visits; 1, 0, or `MISSING` where a species was not looked for.
        notes: plain sentences on how the files were read, for the report to pass on.
        problems: for each column with a gap or a stray word, why no model can use it.
        kinds: how each covariate was read; see `kind`.
        seasons: the seasons' names in time order; empty for a survey of one season.
    """

    species: pd.DataFrame
    sites: pd.DataFrame
    visits: pd.DataFrame
    detections: NDArray[np.int8]
    notes: tuple[str, ...] = ()
    problems: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    seasons: tuple[str, ...] = ()

    @cached_property
    def visit_site(self) -> NDArray[np.intp]:
        """The position in `sites` of each visit's site."""
        return self.sites.index.get_indexer(pd.Index(self.visits["site"]))

    @cached_property
    def visit_unit(self) -> NDArray[np.intp]:
        """The position in `units` of each visit's unit."""
        if not self.seasons:
            return self.visit_site
        season = pd.Index(self.seasons).get_indexer(pd.Index(self.visits["season"]))
        unit = self.visit_site * len(self.seasons) + season
        return np.cumsum(np.diff(unit, prepend=-1) != 0) - 1

    @cached_property
    def unit_starts(self) -> NDArray[np.intp]:
        """The position in `visits` of each unit's first visit."""
        return np.flatnonzero(np.diff(self.visit_unit, prepend=-1))

    @cached_property
    def units(self) -> pd.DataFrame:
        """A row for each unit: its `site`, and its `season` if there are seasons."""
        keys = ["site", "season"] if self.seasons else ["site"]
        return self.visits[keys].iloc[self.unit_starts].reset_index(drop=True)

    @cached_property
    def detected_at_unit(self) -> NDArray[np.bool_]:
        """Species by units: whether the species was detected there at least once."""
        return np.logical_or.reduceat(self.detections == 1, self.unit_starts, axis=1)

    @cached_property
    def surveyed_at_unit(self) -> NDArray[np.bool_]:
        """Species by units: whether the species was looked for there at least once."""
        return np.logical_or.reduceat(self.detections != MISSING, self.unit_starts, axis=1)

    @cached_property
    def detection_counts(self) -> NDArray[np.int64]:
        """The number of visits at which each species was detected."""
        return np.count_nonzero(self.detections == 1, axis=1)

    @property
    def lacks_checklist(self) -> bool:
        """Whether its species are just those that happened to be detected."""
        return any(DETECTED_ONLY in note for note in self.notes)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The same survey with only the species that `keep` marks."""
        return replace(self, species=self.species.loc[keep], detections=self.detections[keep])

    def require(self, names: Iterable[str]) -> None:
        """Refuse, naming the cell, if any of these columns cannot be used in a model."""
        for name in names:
            if name in self.problems:
                raise InputError(self.problems[name])

    def trait_key(self, name: str) -> str:
        """A trait's name in `problems` and `kinds`: species and sites may both have a habitat."""
        return f"{name} of species" if name in self.sites or name in self.visits else name

    def kind(self, name: str) -> str:
        """How to read new values of a covariate: number, boolean, text, time or date.

        Times are held as hours after midnight and dates as days of the year. Further words say
        where the count starts if not there, as in "date from 2023" or "time from 12".
        """
        if name in self.kinds:
            return self.kinds[name]
        frames = (self.sites, self.visits, self.species)
        column = next(frame[name] for frame in frames if name in frame)
        if pd.api.types.is_bool_dtype(column):
            return "boolean"
        return "number" if pd.api.types.is_numeric_dtype(column) else "text"

    def naive_occupancy(self) -> pd.DataFrame:
        """By species: detections, units with one, and their share of the units surveyed for it."""
        sites = pd.Series(self.detected_at_unit.sum(axis=1), index=self.species.index)
        return pd.DataFrame(
            {
                "detections": self.detection_counts,
                "sites": sites,
                "naive_occupancy": sites / self.surveyed_at_unit.sum(axis=1),
                "not_surveyed": (self.detections == MISSING).sum(axis=1),
            }
        )

    def __repr__(self) -> str:
        return f"<Survey: {self.headline}>"

    @property
    def headline(self) -> str:
        seasons = f"{len(self.seasons):,} seasons, {len(self.units):,} site-seasons, "
        return (
            f"{len(self.species):,} species, {len(self.sites):,} sites, "
            f"{seasons if self.seasons else ''}"
            f"{len(self.visits):,} visits made, {self.detection_counts.sum():,} detections"
        )
