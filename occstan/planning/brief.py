"""What is asked of a design, and the designs that could answer it."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from occstan.errors import InputError
from occstan.model.model import ModelName
from occstan.planning.goals import GOALS
from occstan.planning.search import Option
from occstan.spelling import option
from occstan.words import amount

VISITS = (2, 3, 4, 6, 8)
MIN_SITES, DEFAULT_MAX_SITES, MAX_SITES = 4, 500, 100_000
MAX_VISITS, MAX_VISIT_CHOICES = 1000, 20
# In a search for a target, each design has about this many times the sites of the one before.
STEP = 1.1

Money = Annotated[float, Field(ge=0, le=1e15)]


class Brief(BaseModel):
    """The arguments of `design`, checked, and the sites in a plot. They are all saved."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    goal: str
    site_cost: Money
    visit_cost: Money
    plot_cost: Money | None = None
    plot_size: int = 1
    budget: Money | None
    target: float | None
    visits: tuple[Annotated[int, Field(ge=2, le=MAX_VISITS)], ...] = Field(
        min_length=1, max_length=MAX_VISIT_CHOICES
    )
    max_sites: int = Field(ge=MIN_SITES, le=MAX_SITES)
    models: tuple[ModelName, ...]
    focal: str | None
    effect: float | None
    outliers: bool
    replicates: int
    seed: int

    @classmethod
    def check(cls, **arguments: Any) -> Self:
        try:
            return cls(**arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            name = option(str(problem["loc"][0]))
            raise InputError(f"{name} cannot be {problem['input']!r}. {problem['msg']}.") from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.budget is None) == (self.target is None):
            raise InputError(
                f"Give either {option('budget')}, for the best design within it, or "
                f"{option('target')}, for the cheapest design that reaches it."
            )
        if (self.plot_cost is None) != (self.plot_size == 1):
            raise InputError(
                f"The pilot was treated in plots of {self.plot_size} sites, so a design adds whole "
                f"plots. Give what one costs beyond its sites as {option('plot_cost')}, or 0."
                if self.plot_cost is None
                else f"{option('plot_cost')} needs a pilot that was treated in plots. Leave it out."
            )
        if self.max_sites < self.fewest_sites:
            raise InputError(f"Four plots need {option('max_sites', self.fewest_sites)} or more.")
        if self.cost(1, 1) <= 0:
            raise InputError("Sites and visits cannot both be free. Give at least one a cost.")
        if self.target is not None and not 0 < self.target < 1:
            example = 0.8 if GOALS[self.goal].is_share else 0.1
            raise InputError(
                f"The target is the {GOALS[self.goal].measure}: a number between 0 and 1, such as "
                f"{example}, not {self.target:g}."
            )
        if self.budget is not None and not self.affordable(self.budget, self.models):
            least = amount(self.cost(self.fewest_sites, min(self.visits)))
            raise InputError(
                f"A budget of {amount(self.budget)} buys no design. The smallest, "
                f"{self.fewest_sites} sites with {min(self.visits)} visits each, costs {least}."
            )
        if self.goal != "species-power" and (self.focal, self.effect) != (None, None):
            raise InputError(
                f"{option('focal')} and {option('effect')} go with the goal species-power only."
            )
        if self.goal == "species-power" and not 0 < abs(self.effect or 0) < 1:
            raise InputError(
                f"The goal species-power needs {option('effect')}: the change in occupancy to "
                "detect, between -1 and 1 and not 0. A fall from 50% to 20% of sites is -0.3."
            )
        return self

    @property
    def fewest_sites(self) -> int:
        return MIN_SITES * self.plot_size

    def cost(self, sites: int, visits: int) -> float:
        plots = sites / self.plot_size * (self.plot_cost or 0)
        return float(f"{plots + sites * (self.site_cost + visits * self.visit_cost):.15g}")

    def affordable(self, budget: float, models: Sequence[ModelName]) -> list[Option]:
        """For each number of visits, the most sites, unless more visits allow just as many."""
        most, pair = {}, 2 * self.plot_size
        for visits in sorted(self.visits):
            # One pair too many at first, since the division can round either way.
            pairs = math.floor(min(budget / self.cost(pair, visits) + 1, self.max_sites / pair))
            while self.cost(pair * pairs, visits) > budget:
                pairs -= 1
            most[pair * pairs] = visits
        return [
            Option(self.cost(sites, visits), sites, visits, model)
            for sites, visits in most.items()
            for model in models
            if sites >= self.fewest_sites
        ]

    def lines(self) -> list[list[Option]]:
        """Rising numbers of sites for each model and number of visits, likely winners first."""
        pair = 2 * self.plot_size
        ladder, top = [self.fewest_sites], self.max_sites // pair * pair
        while ladder[-1] < top:
            ladder.append(min(top, max(ladder[-1] + pair, pair * round(STEP * ladder[-1] / pair))))
        return [
            [Option(self.cost(sites, visits), sites, visits, model) for sites in ladder]
            for model in sorted(self.models, key=lambda name: name != "msom")
            for visits in sorted(set(self.visits), key=lambda visits: (abs(visits - 4), visits))
        ]
