"""Simulate the survey that `occstan example` ships: python -m experiments.example"""

from pathlib import Path

import numpy as np
import pandas as pd

from occstan.files import write_csv
from occstan.model.design import Design, Process
from occstan.model.effects import treatment_effects
from occstan.model.simulate import simulate_detections

FOLDER = Path(__file__).parents[1] / "occstan" / "example"
SITES, VISITS = 30, 4
BEES = [f"bee {number}" for number in range(1, 16)]
BUTTERFLIES = [f"butterfly {number}" for number in range(1, 6)]


def process(**columns):
    matrix = np.column_stack([np.ones(len(next(iter(columns.values())))), *columns.values()])
    names = ("intercept", *columns)
    return Process(matrix, names, names, tuple(name == "treated" for name in names))


def main():
    """The treatment helps the bees and harms the butterflies, which pooling can hide."""
    rng = np.random.default_rng(1)
    sites = pd.DataFrame(
        {
            "site": [f"s{number:02}" for number in range(1, SITES + 1)],
            "treated": np.arange(SITES) % 2,
            "elevation": rng.integers(200, 800, SITES),
        }
    )
    visit_site, visit = np.divmod(np.arange(SITES * VISITS), VISITS)
    day = 120 + 15 * visit + rng.integers(0, 10, len(visit))
    visits = pd.DataFrame({"site": sites["site"].to_numpy()[visit_site], "visit": visit + 1})
    species = pd.DataFrame({"species": BEES + BUTTERFLIES})
    species["group"] = species["species"].str.split().str[0]

    height = (sites["elevation"] - 500) / 170
    control, treated = (process(treated=np.full(SITES, arm), height=height) for arm in (0, 1))
    design = Design(
        process(treated=sites["treated"], height=height),
        process(day=(day - 147) / 17),
        visit_site,
        arms=(control.matrix, treated.matrix),
    )
    is_bee = (species["group"] == "bee").to_numpy()[:, None]
    mean = np.where(is_bee, [-1, 2, 0.3, -0.3, 0.3], [0.3, -1.5, 0.3, -0.3, 0.3])
    coefficients = rng.normal(mean, [1, 0.5, 0.4, 0.5, 0.2])
    detections = species[["species"]].merge(visits, how="cross")
    detections["detected"] = simulate_detections(design, coefficients, rng).ravel()

    tables = {
        "detections": detections[["site", "visit", "species", "detected"]],
        "sites": sites,
        "visits": visits.assign(day=day),
        "species": species,
        "truth": species[["species"]].assign(
            effect=treatment_effects(design, coefficients).round(3)
        ),
    }
    for name, table in tables.items():
        write_csv(table, FOLDER / f"{name}.csv")


if __name__ == "__main__":
    main()
