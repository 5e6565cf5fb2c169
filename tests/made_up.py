"""Surveys and draws whose answers are known, for tests that need no sampler."""

import numpy as np
import pandas as pd

from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.submodel import Submodel
from occstan.model.vectors import as_draws
from occstan.survey.survey import Survey


def covariate_survey(**columns):
    """One species at 48 sites, visited three times, with a covariate of each kind."""
    rng = np.random.default_rng(1)
    names = pd.Index([f"s{number}" for number in range(48)], name="site")
    sites = {
        "treated": np.arange(48) % 2.0,
        "elevation": rng.normal(600, 150, 48),
        "area": rng.lognormal(2, 1, 48),
        "habitat": np.repeat(["bog", "forest", "heath"], 16),
    }
    visits = {"site": names.repeat(3), "visit": list("123") * 48, "day": rng.uniform(120, 180, 144)}
    return Survey(
        species=pd.DataFrame(index=pd.Index(["wren"], name="species")),
        sites=pd.DataFrame(sites | columns, index=names),
        visits=pd.DataFrame(visits),
        detections=rng.integers(0, 2, (1, 144), dtype=np.int8),
    )


def constant_model(detections):
    """The SSOM with no covariates and its data, from species x site x visit."""
    species, sites, visits = detections.shape
    model = Model(Submodel("occupancy"), Submodel("detection"), species)
    rows = (pd.DataFrame(index=range(n)) for n in (sites, sites * visits))
    flat = detections.reshape(species, -1).astype(np.int8)
    return model, Dataset.of_tables(model, *rows, np.arange(sites).repeat(visits), flat)


def draws_of(model, coefficients):
    """From chain x draw x species x coefficient."""
    return as_draws(model, {"coefficients": coefficients})
