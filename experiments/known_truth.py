"""Surveys whose truth is known, simulated with no help from the package: for `verdicts`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

# A design gives a row for each unit, and what is added to the logit of its occupancy.
Design = Callable[[np.random.Generator, int], tuple[pd.DataFrame, np.ndarray | float]]


def arms(treated: int, control: int) -> Design:
    """With a recorded `height`, which does nothing."""

    def design(rng, species):
        site = np.arange(treated + control)
        height = rng.normal(size=len(site)).round(2)
        return pd.DataFrame({"site": site, "treated": 1 * (site < treated), "height": height}), 0

    return design


def confounded(rng, species):
    """Treated sites lie two sds higher, and occupancy rises by half a logit with each."""
    units, _ = arms(15, 15)(rng, species)
    units["height"] += 2 * units["treated"] - 1
    return units, 0.5 * units["height"].to_numpy()


def on_a_slope(rng, species):
    """Occupancy rises by one logit with each sd of height."""
    units, _ = arms(15, 15)(rng, species)
    return units, units["height"].to_numpy()


def in_plots(rng, species):
    """8 plots of 6 points, half of them treated; plots have an sd of 0.5 shared and 1 own."""
    plot = np.arange(48) // 6
    units = pd.DataFrame({"site": range(48), "plot": [f"p{n}" for n in plot], "treated": plot % 2})
    return units, (rng.normal(0, 0.5, 8) + rng.normal(0, 1, (species, 8)))[:, plot]


def before_and_after(rng, species):
    """16 sites in 4 years. Those to be treated are 1 logit poorer, and all then fall by 0.8."""
    site, year = np.divmod(np.arange(64), 4)
    impact, after = site % 2, year >= 2
    units = pd.DataFrame({"site": site, "year": 2021 + year, "treated": impact * after})
    sites = rng.normal(0, 0.3, 16) + rng.normal(0, 0.7, (species, 16))
    return units, sites[:, site] + rng.normal(0, 0.3, (species, 4))[:, year] - impact - 0.8 * after


@dataclass(frozen=True)
class Scenario:
    """All on the logit scale.

    Attributes:
        effect: the mean response. Responses have an sd of 0.5, unless there is no effect.
        occupancy: the mean and sd of the species' intercepts.
        hiding, wind: what the treatment, and each sd of a visit's wind, take from detection.
        patchiness: the sd of each species' detection between sites.
    """

    design: Design = arms(15, 15)  # noqa: RUF009
    species: int = 12
    visits: int = 3
    effect: float = 0
    occupancy: tuple[float, float] = (0, 1)
    hiding: float = 0
    wind: float = 0
    patchiness: float = 0

    def simulate(self, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
        """The tables of detections, sites and visits."""
        species = self.species
        units, offsets = self.design(rng, species)
        treated = units["treated"].to_numpy()
        response = rng.normal(self.effect, 0.5 * bool(self.effect), (species, 1))
        psi = expit(rng.normal(*self.occupancy, (species, 1)) + offsets + response * treated)
        wind = rng.normal(size=(len(units), self.visits)).round(2)
        logits = rng.normal(-0.3, 0.5, (species, 1)) + rng.normal(0, self.patchiness, psi.shape)
        p = expit((logits - self.hiding * treated)[..., None] - self.wind * wind)
        detected = (rng.random(psi.shape) < psi)[..., None] & (rng.random(p.shape) < p)
        numbers = pd.DataFrame({"visit": range(1, self.visits + 1)})
        visits = units.filter(["site", "year"]).merge(numbers, how="cross")
        names = pd.DataFrame({"species": [f"sp{n}" for n in range(species)]})
        return {
            "detections": names.merge(visits, how="cross").assign(detected=detected.ravel() * 1),
            "sites": units,
            "visits": visits.assign(wind=wind.ravel()),
        }
