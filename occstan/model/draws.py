"""Values of a model's parameters, as named arrays with named dimensions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Literal, NamedTuple, get_args

import numpy as np

from occstan.model.arrays import Array

Process = Literal["occupancy", "detection"]
PROCESSES: tuple[Process, ...] = get_args(Process)
Kind = Literal["coefficient", "own sd", "mean", "sd", "shared sd", "total"]
# A random term has a column for each level. A lone species is in no community.
DIMENSIONS: dict[Kind, tuple[str, ...]] = {
    "coefficient": ("species", "column"),
    "own sd": ("lone species",),
    "mean": ("community", "column"),
    "sd": ("community",),
    "shared sd": ("community",),
    "total": ("community",),
}


class Parameter(NamedTuple):
    """One array of a term: the species' coefficients, or a part of their distribution."""

    process: Process
    term: str
    kind: Kind = "coefficient"


# How many species the community holds, listed or not.
TOTAL = Parameter("occupancy", "intercept", "total")


@dataclass(frozen=True, eq=False)
class Draws:
    """Each array has the `leading` dimensions, and then the `DIMENSIONS` of its kind.

    One set of values, such as the truth of a simulation, has no leading dimension.
    """

    arrays: Mapping[Parameter, Array]
    leading: tuple[str, ...] = ("chain", "draw")
    _joined: dict[tuple[Parameter, ...], Array] = field(default_factory=dict, init=False)

    def __getitem__(self, parameter: Parameter) -> Array:
        return self.arrays[parameter]

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each leading dimension."""
        return next(iter(self.arrays.values())).shape[: len(self.leading)]

    def dimensions(self, parameter: Parameter) -> tuple[str, ...]:
        return (*self.leading, *DIMENSIONS[parameter.kind])

    def take(self, dimension: str, index: slice | Array | list[int]) -> "Draws":
        """Part of one dimension, in every array that has it."""
        arrays = dict(self.arrays)
        for parameter, array in arrays.items():
            if dimension in (dimensions := self.dimensions(parameter)):
                arrays[parameter] = array[(*[slice(None)] * dimensions.index(dimension), index)]
        return Draws(arrays, self.leading)

    def of_species(self, position: int) -> "Draws":
        return self.take("species", slice(position, position + 1))

    def flat(self, at_most: int | None = None) -> "Draws":
        """The draws of all chains in one dimension, or so many of them, evenly spaced."""
        size, cut = prod(self.shape), len(self.leading)
        flat = self._map(lambda array: array.reshape(size, *array.shape[cut:]), ("draw",))
        if at_most is None or at_most >= size:
            return flat
        return flat.take("draw", np.linspace(0, size - 1, at_most).astype(int))

    def one(self, *position: int) -> "Draws":
        """The single draw at this place in the leading dimensions."""
        return self._map(lambda array: array[position], ())

    def followed_by(self, more: "Draws") -> "Draws":
        axis = self.leading.index("draw")
        arrays = {key: np.concatenate([old, more[key]], axis) for key, old in self.arrays.items()}
        return Draws(arrays, self.leading)

    def joined(self, parameters: tuple[Parameter, ...]) -> Array:
        """These arrays' columns side by side. It is kept, since rows are predicted in chunks."""
        if parameters not in self._joined:
            self._joined[parameters] = np.concatenate([self[key] for key in parameters], axis=-1)
        return self._joined[parameters]

    def _map(self, change: Callable[[Array], Array], leading: tuple[str, ...]) -> "Draws":
        return Draws({key: change(array) for key, array in self.arrays.items()}, leading)
