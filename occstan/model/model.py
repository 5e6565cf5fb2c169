"""A whole model. SSOM, MSOM, hybrid and grouped are four ways to pool the same terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter

from occstan.errors import InputError
from occstan.model.arrays import Array
from occstan.model.draws import PROCESSES, TOTAL, Draws, Parameter, Process
from occstan.model.groups import SMALLEST_GROUP, Groups
from occstan.model.priors import Priors
from occstan.model.submodel import Submodel
from occstan.model.term import RandomTerm, Term, Trait
from occstan.model.treatment import Treatment

ModelName = Literal["ssom", "msom", "hybrid", "grouped"]
MODELS: tuple[ModelName, ...] = ("ssom", "msom", "hybrid")
WHOLE_COMMUNITY = "all"


@dataclass(frozen=True)
class Model:
    """All that was learnt from a survey but its detections, and all that a saved fit keeps of it.

    Attributes:
        species: how many there are.
        kinds: how to read each column from a table of new rows.
        season_column: the survey's own name for the season, which new rows may use.
        unlisted: the most species that one community may hold beyond those.
        coordinates: the two columns that place the sites, if they were named.
    """

    occupancy: Submodel
    detection: Submodel
    species: int
    name: ModelName = "ssom"
    treatment: Treatment | None = None
    groups: Groups | None = None
    priors: Priors = field(default_factory=Priors)
    kinds: dict[str, str] = field(default_factory=dict)
    season_column: str | None = None
    unlisted: int = 0
    coordinates: tuple[str, ...] = ()

    def pooled_as(self, name: ModelName, groups: Groups | None = None) -> Self:
        """The same terms under another model. Only the grouped model has groups."""
        apart = replace(self, groups=groups).communities.values() if groups else ()

        def pool(submodel: Submodel) -> Submodel:
            def pooled(term: Term | RandomTerm) -> Any:
                is_own = name == "ssom" or (name == "hybrid" and self.holds_treatment(term))
                return term.model_copy(update={"pooled": not is_own})

            terms, random = tuple(map(pooled, submodel.terms)), tuple(map(pooled, submodel.random))
            traits = tuple(trait.within(apart) for trait in submodel.traits)
            return replace(submodel, terms=terms, random=random, traits=traits)

        submodels: dict[str, Any] = {each.process: pool(each) for each in self.submodels}
        return replace(self, name=name, groups=groups, **submodels)

    def of_species(self, members: Sequence[int] | Array) -> Self:
        """For only the species at these positions."""

        def cut(trait: Trait) -> Trait:
            return trait.model_copy(update={"values": tuple(trait.values[k] for k in members)})

        submodels: dict[str, Any] = {
            each.process: replace(each, traits=tuple(map(cut, each.traits)))
            for each in self.submodels
            if each.traits
        }
        return replace(self, species=len(members), **submodels)

    def of_group(self, name: str) -> Self:
        """The model of one group alone."""
        assert self.groups
        submodels: dict[str, Any] = {
            each.process: replace(each, traits=tuple(each.pooled_traits)) for each in self.submodels
        }
        alone = replace(self, unlisted=0, **submodels).of_species(self.groups.members[name])
        return alone.pooled_as("msom" if name in self.communities else "ssom")

    def holds_treatment(self, term: Term | RandomTerm) -> bool:
        """Whether a term is made from the treatment, as a baseline is too."""
        if not self.treatment or isinstance(term, RandomTerm):
            return False
        return term.is_baseline or self.treatment.column in term.columns

    def submodel(self, process: str) -> Submodel:
        if process not in PROCESSES:
            raise InputError(f"The process must be occupancy or detection, not {process!r}.")
        return getattr(self, process)

    @property
    def submodels(self) -> tuple[Submodel, ...]:
        return tuple(getattr(self, process) for process in PROCESSES)

    @cached_property
    def terms(self) -> list[tuple[Process, Term]]:
        return [(each.process, term) for each in self.submodels for term in each.terms]

    @cached_property
    def random(self) -> list[tuple[Process, RandomTerm]]:
        return [(each.process, term) for each in self.submodels for term in each.random]

    @cached_property
    def traits(self) -> list[tuple[Process, Trait]]:
        return [(each.process, trait) for each in self.submodels for trait in each.pooled_traits]

    @property
    def extras(self) -> int:
        """The unlisted species that are fitted. They need one community of all the species."""
        return self.unlisted if self.name in ("msom", "hybrid") else 0

    @cached_property
    def communities(self) -> dict[str, list[int]]:
        """The positions of the species that are pooled together, by their community's name."""
        if self.groups:
            members = self.groups.members.items()
            return {name: each for name, each in members if len(each) >= SMALLEST_GROUP}
        return {} if self.name == "ssom" else {WHOLE_COMMUNITY: list(range(self.species))}

    @cached_property
    def lone_species(self) -> list[int]:
        """The positions of those in no community."""
        return sorted(set(range(self.species)).difference(*self.communities.values()))

    @property
    def is_one_community(self) -> bool:
        """Whether every term is pooled over all the species, as in the MSOM."""
        return self.pools_responses and not self.groups

    @property
    def pools_responses(self) -> bool:
        """Whether a species' response to the treatment, or to a covariate, borrows from others."""
        return bool(self.communities) and all(term.pooled for _, term in self.terms)

    def parameters(self) -> Iterator[Parameter]:
        """The arrays that its draws have."""
        for process, term in ((s.process, t) for s in self.submodels for t in s.all_terms):
            yield Parameter(process, term.name)
            is_random = isinstance(term, RandomTerm)
            if is_random and self.lone_species:
                yield Parameter(process, term.name, "own sd")
            if term.pooled and self.communities:
                yield Parameter(process, term.name, "shared sd" if is_random else "mean")
                if isinstance(term, RandomTerm) or not term.shared:
                    yield Parameter(process, term.name, "sd")
        if self.communities:
            yield from (Parameter(process, t.term.name, "mean") for process, t in self.traits)
        if self.extras:
            yield TOTAL

    def for_each_species(self, draws: Draws, parameter: Parameter, lone: Array | float) -> Array:
        """A community's parameter at each of its species, and `lone` at the others.

        The species are on the first axis, before the leading dimensions of the draws.
        """
        pooled = parameter in draws.arrays
        columns = draws[parameter].shape[len(draws.leading) + 1 :] if pooled else ()
        values = np.empty((self.species, *draws.shape, *columns))
        values[self.lone_species if pooled else slice(None)] = lone
        for number, members in enumerate(self.communities.values() if pooled else ()):
            values[members] = draws[parameter].take(number, axis=len(draws.leading))
        return values

    def expected(self, draws: Draws, process: Process, term: Term) -> Array:
        """A term's mean at each species' traits: species, the leading dimensions, then column."""
        mean = self.for_each_species(draws, Parameter(process, term.name, "mean"), 0)
        mean = mean.reshape(self.species, *draws.shape, -1)
        for trait in self.submodel(process).pooled_traits if self.communities else ():
            if trait.moves.name == term.name:
                key = Parameter(process, trait.term.name, "mean")
                slopes = self.for_each_species(draws, key, 0).reshape(*mean.shape, trait.by.width)
                mean += np.einsum("k...t,kt->k...", slopes, np.array(trait.values))
        return mean

    def prior(self, draws: Draws, process: Process, term: Term) -> tuple[Array, Array]:
        """The mean and sd of a term's coefficients given the community: species, draws, column."""
        key = Parameter(process, term.name, "sd")
        sd = self.for_each_species(draws, key, self.priors.coefficient_sd)[..., None]
        sd = sd.repeat(term.width, axis=-1)
        return np.broadcast_to(self.expected(draws, process, term), sd.shape), sd

    def random_sds(self, draws: Draws, process: Process, term: RandomTerm) -> tuple[Array, Array]:
        """Of a random term's own part and of its shared part, as `for_each_species` gives them."""
        lone = draws.arrays.get(Parameter(process, term.name, "own sd"))
        own = 0.0 if lone is None else np.moveaxis(lone, -1, 0)
        return (
            self.for_each_species(draws, Parameter(process, term.name, "sd"), own),
            self.for_each_species(draws, Parameter(process, term.name, "shared sd"), 0),
        )

    def record(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        return _adapter().dump_python(self, mode="json")

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Model":
        return _adapter().validate_python(record)


@cache
def _adapter() -> TypeAdapter[Model]:
    return TypeAdapter(Model)
