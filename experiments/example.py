"""Simulate the surveys that `occstan example` ships: python -m experiments.example"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from experiments.known_truth import Scenario, before_and_after, in_plots
from occstan.files import write_csv

FOLDER = Path(__file__).parents[1] / "occstan" / "example"
BEES = [f"bee {number}" for number in range(1, 16)]
BUTTERFLIES = [f"butterfly {number}" for number in range(1, 6)]
# The main survey is there to show a point, so it is one of those in which the models part.
SEED = 22


def pollinators(rng: np.random.Generator, count: int = 30) -> dict[str, pd.DataFrame]:
    """The treatment helps every species but one scarce butterfly, which it harms."""
    sites = pd.DataFrame({"site": [f"s{number + 1:02}" for number in range(count)]})
    sites = sites.assign(treated=sites.index % 2, elevation=rng.integers(200, 800, count))
    visits = _visits(sites, 4)
    visits["day"] = 105 + 15 * visits["visit"] + rng.integers(0, 10, len(visits))
    species = pd.DataFrame({"species": BEES + BUTTERFLIES})
    species["group"] = species["species"].str.split().str[0]

    means, sds = [-0.8, 1.8, 0, 0, 0], [0.8, 0.2, 0.2, 0.4, 0.2]
    coefficients = rng.normal(means, sds, (len(species), 5))
    coefficients[-1, :2] = -0.9, -2
    control, response, slope, detection, timing = coefficients.T[..., None]
    untreated = control + slope * _scaled(sites["elevation"])
    psi = expit(untreated + response * sites["treated"].to_numpy())
    found = _detect(psi, expit(detection + timing * _scaled(visits["day"])), rng)
    records = species.merge(visits, how="cross").assign(detected=found.ravel())
    effect = (expit(untreated + response) - expit(untreated)).mean(axis=1)
    return {
        "detections": records[["site", "visit", "species", "detected"]],
        "sites": sites,
        "visits": visits,
        "species": species,
        "truth": species[["species"]].assign(effect=effect.round(3)),
    }


def atlas(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Birds on a mountain. Heavier ones live higher, and longer walks find more of them all."""
    y, x = np.mgrid[:30, :40].reshape(2, -1)
    elev = 400 + 2200 * np.exp(-((x - 26) ** 2 + (y - 12) ** 2) / 130) + rng.normal(0, 40, len(x))
    forest = 100 * expit(2 * np.sin(x / 4) * np.cos(y / 5) - ((elev - 1000) / 700) ** 2)
    grid = pd.DataFrame({"x": x, "y": y, "elev": elev, "forest": forest}).round().astype(int)
    # Nobody climbs to the summit.
    sites = grid.query("elev < 2350").sample(100, random_state=rng, ignore_index=True)
    sites.insert(0, "site", [f"q{number + 1:03}" for number in sites.index])
    observer = rng.integers(10, size=len(sites))
    sites["observer"] = [f"o{number + 1}" for number in observer]
    visits = _visits(sites, 3)
    visits["dur"] = rng.integers(60, 240, len(visits))
    species = pd.DataFrame({"species": [f"bird {number}" for number in range(1, 21)]})
    species["mass"] = rng.lognormal(3.5, 1, len(species)).round()

    beta = rng.normal([0, -0.5, -0.4, 0.5], [1.2, 0.5, 0.2, 0.5], (len(species), 4))
    beta[:, 1] += 0.7 * _scaled(np.log(species["mass"]))
    height = _scaled(sites["elev"])
    psi = expit(beta @ [height**0, height, height**2, _scaled(sites["forest"])])
    skill = rng.normal(0, 0.3, 10) + rng.normal(0, 0.2, (len(species), 10))
    logits = rng.normal(0, 0.7, (len(species), 1)) + skill[:, observer.repeat(3)]
    found = _detect(psi, expit(logits + 0.5 * _scaled(visits["dur"])), rng)
    counts = visits[["site", "visit"]].join(pd.DataFrame(found.T, columns=species["species"]))
    return {"counts": counts, "sites": sites, "visits": visits, "species": species, "grid": grid}


def _visits(sites: pd.DataFrame, each: int) -> pd.DataFrame:
    return sites[["site"]].merge(pd.Series(range(1, each + 1), name="visit"), how="cross")


def _scaled(column: pd.Series) -> np.ndarray:
    return ((column - column.mean()) / column.std()).to_numpy()


def _detect(psi: np.ndarray, p: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    present = (rng.random(psi.shape) < psi).repeat(p.shape[1] // psi.shape[1], axis=1)
    return present * (rng.random(p.shape) < p) * 1


def main() -> None:
    rng = np.random.default_rng(1)
    folders = {"": pollinators(np.random.default_rng(SEED)), "atlas": atlas(rng)}
    for name, design in {"plots": in_plots, "years": before_and_after}.items():
        folders[name] = Scenario(design, effect=1).simulate(rng)
        del folders[name]["visits"]
    for folder, tables in folders.items():
        for name, table in tables.items():
            write_csv(table, FOLDER / folder / f"{name}.csv")


if __name__ == "__main__":
    main()
