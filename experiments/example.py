"""Simulate the survey that `occstan example` ships: python -m experiments.example"""

from pathlib import Path

import numpy as np
import pandas as pd

from experiments import verdicts
from occstan.files import write_csv
from occstan.model.dataset import Dataset
from occstan.model.effects import treatment_effects
from occstan.model.model import Model
from occstan.model.simulate import simulate_detections
from occstan.model.submodel import Submodel
from occstan.model.term import Term
from occstan.model.treatment import Arms, Contrast, Treatment
from occstan.model.variables import Number
from occstan.model.vectors import as_draws

FOLDER = Path(__file__).parents[1] / "occstan" / "example"
SITES, VISITS = 30, 4
BEES = [f"bee {number}" for number in range(1, 16)]
BUTTERFLIES = [f"butterfly {number}" for number in range(1, 6)]


def true_model() -> Model:
    arms = Arms(name="treated", levels=("0", "1"), coding="dummy")
    elevation = Number(expression="`elevation`", mean=500, sd=170)
    day = Number(expression="`day`", mean=147, sd=17)
    occupancy = (Term(), Term(variables=(arms,)), Term(variables=(elevation,)))
    return Model(
        Submodel("occupancy", terms=occupancy),
        Submodel("detection", terms=(Term(), Term(variables=(day,)))),
        len(BEES + BUTTERFLIES),
        treatment=Treatment(variable=arms, contrasts=(Contrast(control="0", treated="1"),)),
    )


def main() -> None:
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

    model = true_model()
    data = Dataset.of_tables(model, sites, visits.assign(day=day), visit_site)
    is_bee = (species["group"] == "bee").to_numpy()[:, None]
    mean = np.where(is_bee, [-1, 2, 0.3, -0.3, 0.3], [0.3, -1.5, 0.3, -0.3, 0.3])
    coefficients = rng.normal(mean, [1, 0.5, 0.4, 0.5, 0.2])
    truth = as_draws(model, {"coefficients": coefficients}, ())
    detections = species[["species"]].merge(visits, how="cross")
    detections["detected"] = simulate_detections(model, data, truth, rng).ravel()

    tables = {
        "detections": detections[["site", "visit", "species", "detected"]],
        "sites": sites,
        "visits": visits.assign(day=day),
        "species": species,
        "truth": species[["species"]].assign(
            effect=treatment_effects(model, data, truth)[0].round(3)
        ),
    }
    for folder, design in {"plots": "plots", "years": "before-after"}.items():
        tables[f"{folder}/detections"], tables[f"{folder}/sites"] = verdicts.simulate(
            design, 1, rng
        )
    for name, table in tables.items():
        write_csv(table, FOLDER / f"{name}.csv")


if __name__ == "__main__":
    main()
