"""The surveys with covariates on which a user's default fit is timed: real, and simulated."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan.readers.read import read_survey
from occstan.survey.survey import Survey


class Case(NamedTuple):
    """The options of `fit`, and for a simulated survey its species, sites and visits.

    Where peers take minutes they run one chain, which changes neither its cost nor its ESS.
    """

    options: dict[str, str]
    size: tuple[int, int, int] | None = None
    peer_chains: int = 2


CASES = {
    "hbef2015": Case(
        {"occupancy": "~ elevation + I(elevation**2)", "detection": "~ day + I(day**2) + tod"}
    ),
    "mhb2014": Case(
        {"occupancy": "~ elev + I(elev**2) + forest", "detection": "~ date + I(date**2) + dur"},
        peer_chains=1,
    ),
    "cabodevilla-years": Case(
        {
            "treatment": "irrigated",
            "occupancy": "~ arable",
            "detection": "~ hour + day + I(day**2)",
        }
    ),
    "30 species, 200 x 3": Case(
        {"occupancy": "~ height + I(height**2)", "detection": "~ day + I(day**2)"}, (30, 200, 3)
    ),
    "20 species, 80 x 5": Case({"occupancy": "~ height + wet", "detection": "~ day"}, (20, 80, 5)),
}


def survey_of(case: str, data: Path | None, seed: int) -> Survey:
    """A real one is read from its folder in `data`. A simulated one is fresh for each seed."""
    if size := CASES[case].size:
        return simulated(*size, np.random.default_rng([seed, *size]))
    files = {path.stem: path for path in (data / case).glob("*.csv")}
    detections = files.get("detections") or files["counts"]
    return read_survey(detections, sites=files["sites"], visits=files["visits"])


def simulated(species: int, sites: int, visits: int, rng: np.random.Generator) -> Survey:
    """Each species has a best height and a best day, and many are rare."""
    height, wet = rng.normal(size=(2, sites))
    day = rng.uniform(-1.7, 1.7, (sites, visits))
    beta = rng.normal([-0.5, 0.3, -0.3, 0], [1.5, 0.8, 0.3, 0.3], (species, 4))
    alpha = rng.normal([-0.5, 0.2, -0.2], [1, 0.4, 0.2], (species, 3))
    psi = expit(beta @ [height**0, height, height**2, wet])
    p = expit(np.tensordot(alpha, [day**0, day, day**2], 1))
    detected = (rng.random(psi.shape) < psi)[..., None] & (rng.random(p.shape) < p)
    made = pd.DataFrame({"site": range(sites)}).merge(
        pd.Series(range(visits), name="visit"), "cross"
    )
    records = pd.Series([f"sp{n}" for n in range(species)], name="species").to_frame()
    return read_survey(
        records.merge(made, "cross").assign(detected=detected.ravel() * 1),
        sites=pd.DataFrame({"site": range(sites), "height": height, "wet": wet}),
        visits=made.assign(day=day.ravel()),
    )
