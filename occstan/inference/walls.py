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


def no_walls(size: int) -> dict[str, Any]:
    return {"W": 0, "walled": np.zeros((0, size))}


def with_walls(
    model: Model, values: dict[str, Any], first: Chains, share: float = 0
) -> dict[str, Any] | None:
    """The data again with the weakly known intercepts non-centred, if over this `share` of the
    draws of `first` call for that.
    """
    key = Parameter("occupancy", model.occupancy.terms[0].name, "sd")
    walled = np.zeros_like(values["information"])
    walled[:, 0] = values["information"][:, 0] < WEAK
    if values["A"] or values["W"] or not model.communities or not walled.any():
        return None
    if np.mean(first.draws[key] > WIDE) <= share:
        return None
    spread = values["sigma_spread"].copy()
    spread[0] *= WIDENING
    kept = {name: values[name] * (1 - walled) for name in ("information", "pull")}
    return values | kept | {"W": 1, "walled": walled, "sigma_spread": spread}
