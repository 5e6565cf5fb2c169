"""A fit for plain CmdStanPy: `stan/plain.stan`, which states any model, and its data."""

from pathlib import Path
from typing import Any

import numpy as np

from occstan.inference.launch import program_name, write_json
from occstan.inference.stan_data import stan_data
from occstan.inference.toolchain.build import SOURCES, whole_program
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.unlisted import members_prior, with_extras
from occstan.model.vectors import (
    level_positions,
    level_terms,
    mean_design,
    pooled_columns,
    sigma_index,
)

STAN_FILES = ("model.stan", "data.json", "fast.stan", "fast.json")


def plain_data(model: Model, data: Dataset) -> dict[str, Any]:
    """Positions count from 1, and 0 stands for none."""
    pooled, sigmas = pooled_columns(model), sigma_index(model)
    data, (moved, traits) = with_extras(model, data), mean_design(model)
    sigma_of = np.zeros(len(pooled), dtype=int)
    community = np.repeat([0, 1], [model.species, model.extras])
    sigma_of[pooled] = sigmas + 1
    for number, members in enumerate(model.communities.values(), 1):
        community[members] = number
    bounds = np.searchsorted(data.visit_unit, np.arange(len(data.occupancy) + 1))
    return {
        "n_species": len(community),
        "n_units": len(data.occupancy),
        "n_visits": len(data.detection),
        "first_visit": bounds[:-1] + 1,
        "last_visit": bounds[1:],
        "y": data.detections,
        "n_beta": model.occupancy.width,
        "n_alpha": model.detection.width,
        "x": data.occupancy.matrix,
        "w": data.detection.matrix,
        "n_communities": len(model.communities),
        "n_lone": len(model.lone_species),
        "community": community,
        "n_mu": len(moved),
        "n_sigma": sigma_of.max(),
        "traits": traits,
        "moves": np.eye(len(pooled))[moved],
        "sigma_of": sigma_of,
        "n_unlisted": model.extras,
        "members_prior": members_prior(model, data),
        "n_psi_terms": len(model.occupancy.random),
        "n_p_terms": len(model.detection.random),
        "n_levels": len(level_terms(model)),
        "term_of": level_terms(model) + 1,
        "unit_level": level_positions(model, "occupancy", data.occupancy.levels).T + 1,
        "visit_level": level_positions(model, "detection", data.detection.levels).T + 1,
        **model.priors.model_dump(),
    }


def write_stan_files(folder: Path, model: Model, data: Dataset) -> None:
    """The plain program with its data and, if one program fits the model, the fast one."""
    files = [("plain", plain_data(model, data))]
    if not model.groups:
        files.append((program_name(model), stan_data(model, data)))
    for (name, values), text, json in zip(files, STAN_FILES[::2], STAN_FILES[1::2], strict=False):
        (folder / text).write_text(whole_program(SOURCES / f"{name}.stan"), encoding="utf-8")
        write_json(folder / json, values)
