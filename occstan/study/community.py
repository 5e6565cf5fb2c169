"""The communities that a study file describes, and the scenarios that they expand to."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from occstan.model.arrays import Array
from occstan.model.model import WHOLE_COMMUNITY

T = TypeVar("T")


def _distinct(values: list[Any]) -> list[Any]:
    if not values:
        raise ValueError("give at least one value")
    if len(set(map(repr, values))) < len(values):
        raise ValueError("a value is listed twice")
    return values


OneOrMore = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    AfterValidator(_distinct),
]
# Logits beyond this are probabilities of 0 or 1. Adding zero turns -0.0 into 0.0 for the seeds.
Mean = Annotated[float, Field(ge=-50, le=50), AfterValidator(lambda value: value + 0.0)]
Spread = Annotated[Mean, Field(ge=0)]
Share = Annotated[Spread, Field(le=1)]


class Section(BaseModel):
    """A table of a study file. An unknown key or a value of the wrong type is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)


class Normal(Section):
    mean: Mean
    sd: Spread


class Normals(Section):
    """Each mean is crossed with each standard deviation."""

    mean: OneOrMore[Mean]
    sd: OneOrMore[Spread]


class Group(Section):
    """Species whose coefficients, on the logit scale, come from the same distributions."""

    name: str = Field(min_length=1)
    share: float = Field(gt=0, le=1)
    occupancy: Normal
    detection: Normal
    effect: Normal

    @property
    def moments(self) -> Array:
        """Means, then standard deviations, in the order of the model's coefficients."""
        normals = (self.occupancy, self.effect, self.detection)
        return np.array([[normal.mean for normal in normals], [normal.sd for normal in normals]])


@dataclass(frozen=True)
class Scenario:
    """One community to simulate. A share of its species is labelled with the wrong group."""

    name: str
    groups: tuple[Group, ...]
    wrong_labels: float = 0.0

    def sizes(self, species: int) -> list[int]:
        """The number of species in each group: as near to its share as whole numbers allow."""
        exact = species * np.array([group.share for group in self.groups])
        sizes = exact.astype(int)
        sizes[np.argsort(sizes - exact, kind="stable")[: species - sizes.sum()]] += 1
        return sizes.tolist()


class CommunitySection(Section):
    """Either one set of distributions, with a grid of effects, or several groups."""

    name: str = ""
    occupancy: Normal | None = None
    detection: Normal | None = None
    effect: Normals | None = None
    groups: list[Group] = Field(default_factory=list)
    wrong_labels: OneOrMore[Share] = Field(default_factory=lambda: [0.0])

    @model_validator(mode="after")
    def _check(self) -> Self:
        distributions = (self.occupancy, self.detection, self.effect)
        if any(distributions) if self.groups else not all(distributions):
            raise ValueError("give either occupancy, detection and effect, or else groups")
        names = {group.name for group in self.groups} - {WHOLE_COMMUNITY}
        if len(names) < len(self.groups):
            raise ValueError(f"each group needs a name of its own, other than {WHOLE_COMMUNITY!r}")
        total = sum(group.share for group in self.groups)
        if self.groups and not math.isclose(total, 1, abs_tol=1e-6):
            raise ValueError(f"the groups' shares add up to {total:g}, not 1")
        if len(self.groups) < 2 and any(self.wrong_labels):
            raise ValueError("wrong_labels needs at least two groups")
        return self

    @property
    def scenarios(self) -> list[Scenario]:
        if self.groups:
            return [Scenario(self.name, tuple(self.groups), share) for share in self.wrong_labels]
        assert self.occupancy and self.detection and self.effect
        groups = [
            Group(
                name=WHOLE_COMMUNITY,
                share=1.0,
                occupancy=self.occupancy,
                detection=self.detection,
                effect=Normal(mean=mean, sd=sd),
            )
            for mean, sd in itertools.product(self.effect.mean, self.effect.sd)
        ]
        return [Scenario(self.name, (group,)) for group in groups]
