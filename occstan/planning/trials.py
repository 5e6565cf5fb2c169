"""Trying designs: the surveys that a brief calls for, and their scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from occstan.errors import InputError
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.effects import treatment_effects
from occstan.model.model import Model, ModelName
from occstan.planning.brief import Brief
from occstan.planning.calibration import THRESHOLDS
from occstan.planning.changes import with_effect, with_outliers
from occstan.planning.communities import SpeciesSource
from occstan.planning.goals import metric_of, score_goal
from occstan.planning.search import Option
from occstan.planning.species import TrueSpecies
from occstan.planning.surveys import Fitter, Task, generator, simulate
from occstan.spelling import option
from occstan.study.replicate import Replicate

# Communities that are looked at before any fit, and the least share that must suit the goal.
LOOKS, LOOK_SITES = 200, 20
LEAST_SUITABLE = {"harmed-sign": 0.02, "species-power": 0.1}
MOST_TRIES = 10_000


@dataclass(frozen=True, eq=False)
class Surveys:
    """Replicates of any design. Their species depend on the seed and their number alone."""

    community: SpeciesSource
    brief: Brief

    def draw(self, sites: int, visits: int, number: int) -> Replicate:
        own = generator(self.brief.seed, number, sites, visits)
        design = self.community.design(sites, visits, own)
        shared = generator(self.brief.seed, number)
        for _ in range(MOST_TRIES):
            if species := self._suitable(*design, shared, own):
                return simulate(*design, species, own)
        raise self._unsuitable()

    def check(self) -> list[str]:
        """Refuse a goal that the community hardly ever poses. Otherwise, give any notes on it."""
        if self.brief.goal not in LEAST_SUITABLE:
            return []
        rng = generator(self.brief.seed, 0)
        design = self.community.design(LOOK_SITES * self.community.plot_size, 2, rng)
        share = np.mean([self._suitable(*design, rng, rng) is not None for _ in range(LOOKS)])
        if share < LEAST_SUITABLE[self.brief.goal]:
            raise self._unsuitable()
        if self.brief.goal == "harmed-sign" or share > 0.9:
            return []
        return [
            f"The focal species' occupancy leaves room for that effect in about {share:.0%} of "
            "the communities drawn. Only those were used."
        ]

    def _suitable(
        self, model: Model, data: Dataset, rng: np.random.Generator, own: np.random.Generator
    ) -> TrueSpecies | None:
        """A community, or None if it could say nothing on the goal. Its plots come from `own`."""
        brief, species = self.brief, self.community.species(rng)
        model = replace(model, species=len(species.names))
        species = species.at_new_levels(model, own)
        if brief.outliers:
            species = with_outliers(model, species, rng)
        if brief.goal == "harmed-sign":
            effects = treatment_effects(model, data, species.truth)
            return species if effects.min() < -THRESHOLDS.negligible else None
        if brief.effect is None:
            return species
        named = np.flatnonzero((species.names == brief.focal) | (brief.focal is None))
        return (
            with_effect(model, data, species, rng.choice(named), brief.effect)
            if len(named)
            else None
        )

    def _unsuitable(self) -> InputError:
        if self.brief.goal == "harmed-sign":
            return InputError(
                "This community has hardly any harmed species, so there is no sign to get right. "
                f"Add {option('outliers', True)}, or give a harmed group in {option('community')}."
            )
        assert self.brief.effect is not None
        why = "rare to lose" if self.brief.effect < 0 else "common to gain"
        return InputError(
            f"At control sites {self.brief.focal or 'the focal species'} is almost surely too "
            f"{why} {abs(self.brief.effect):g} of occupancy. State a smaller {option('effect')}."
        )


@dataclass(eq=False)
class Trials:
    """Scores options for a search, and keeps count of the species that they never detect."""

    surveys: Surveys
    fit: Fitter
    fits: int = 0
    failures: int = 0
    undetected: dict[Option, Array] = field(
        default_factory=lambda: defaultdict(lambda: np.zeros(2))
    )

    def __call__(self, options: Sequence[Option], numbers: range) -> dict[Option, Array]:
        models: dict[tuple[int, int], tuple[ModelName, ...]] = defaultdict(tuple)
        for each in options:
            models[each.sites, each.visits] += (each.model,)
        sums = {}
        rows = self.fit(self._tasks(models, numbers), len(models) * len(numbers))
        self.fits += len(options) * len(numbers)
        failed = rows.loc[rows["status"] == "failed", ["sites", "visits", "model", "replicate"]]
        self.failures += len(failed.drop_duplicates())
        goal, parts = self.surveys.brief.goal, rows.groupby(["sites", "visits", "model"])
        for each in options:
            own = parts.get_group(each[1:]).sort_values("replicate", kind="stable")
            scores = score_goal(goal, own)
            both = np.stack([scores.totals[:, 0, 0], scores.counts[:, 0, 0]], axis=2).astype(float)
            sums[each] = both[:, scores.metrics.index(metric_of(goal))]
            self.undetected[each] += both[:, scores.metrics.index("undetected")].sum(axis=0)
        return sums

    def _tasks(
        self, models: dict[tuple[int, int], tuple[ModelName, ...]], numbers: range
    ) -> Iterator[Task]:
        for (sites, visits), names in models.items():
            for number in numbers:
                replicate = self.surveys.draw(sites, visits, number)
                yield Task({"sites": sites, "visits": visits}, number, replicate, names)
