"""Coordinates for a community whose spread the survey cannot bound: `stan/include/walls.stan`.

As in `approximation`, they decide only speed.
"""

from typing import Any

import numpy as np

from occstan.inference.chains import Chains
from occstan.model.draws import Parameter
from occstan.model.model import Model

# A first run that reaches this spread of occupancy, in logits, is on its way up a long tail.
WIDE = 9
# With less information than this, a species' intercept is known by little but its sign.
WEAK = 1
WIDENING = 2
NO_WALLS = {"W": 0, "walled": np.zeros(0)}


def with_walls(
    model: Model, values: dict[str, Any], first: Chains, share: float = 0
) -> dict[str, Any] | None:
    """The data again with the weakly known intercepts non-centred, if over this `share` of the
    draws of `first` call for that.
    """
    key = Parameter("occupancy", model.occupancy.terms[0].name, "sd")
    walled = 1 * (values["information"][:, 0] < WEAK)
    if values["A"] or values["W"] or not model.communities or not walled.any():
        return None
    if np.mean(first.draws[key] > WIDE) <= share:
        return None
    changed = {name: values[name].copy() for name in ("information", "pull", "sigma_spread")}
    changed["sigma_spread"][0] *= WIDENING
    for name in ("information", "pull"):
        changed[name][:, 0] *= 1 - walled
    return values | changed | {"W": 1, "walled": walled}
