"""Effective draws for each gradient: a count, so the same on a slow machine as on a fast one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import occstan
from occstan.inference import stan
from occstan.inference.chains import Health
from occstan.inference.engines import sample
from occstan.inference.run import Run
from occstan.inference.sampler import Sampler
from occstan.inference.stan_data import stan_data
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.groups import Groups

# The median effect's, in 1,000 gradients: about midway, as a ratio, between what our coordinates
# give (42, 60 and 95) and what none do (21, 17 and 22).
FLOORS = {"sparse": 28, "middling": 32, "covariates": 46}


def without_coordinates(model, data):
    """All zeros, with scales of one: the plain non-centred model."""
    values = stan_data(model, data, ridges=False)
    zeros = {
        name: 0 * values[name] for name in ("information", "pull", "mu_centre", "sigma_centre")
    }
    ones = {name: np.eye(len(values[name])) for name in ("mixing", "mu_spread")}
    return values | zeros | ones | {"sigma_spread": np.ones(values["S"])}


def msom_of(case, reference):
    folder = reference / ("small" if case == "sparse" else "medium")
    tables, formulas = ["sites"], {}
    if case == "covariates":
        folder, tables = Path(occstan.__file__).with_name("example"), ["sites", "visits"]
        formulas = {"occupancy": "~ elevation", "detection": "~ day"}
    files = {name: folder / f"{name}.csv" for name in tables}
    survey = occstan.read_survey(folder / "detections.csv", **files)
    model = build_model(survey, treatment="treated", **formulas).pooled_as("msom")
    return model, Dataset.of(model, survey)


@pytest.mark.sampling
@pytest.mark.parametrize("case", FLOORS)
def test_the_coordinates_keep_sampling_above_a_floor(case, reference, seed, monkeypatch):
    model, data = msom_of(case, reference)
    # The sparse survey's two figures are the closest, so they need the most draws.
    sampler = Sampler(draws=400) if case == "sparse" else Sampler(chains=2, draws=200)

    def efficiency():
        run = Run.of(model, data, sampler, stan.sample(model, data, sampler, seed))
        return 1000 * np.median(run.effect_summary["ess_bulk"]) / run.chains.health.gradients

    ours = efficiency()
    monkeypatch.setattr(stan, "stan_data", without_coordinates)
    assert ours > FLOORS[case] > efficiency()


def test_gradients_are_counted_over_chains_groups_and_further_runs(reference):
    model, data = msom_of("middling", reference)
    groups = Groups(column="guild", names=[*"ab"], index=[0] * 12 + [1] * 13)
    model, sampler = model.pooled_as("grouped", groups), Sampler(draws=20, max_depth=3)
    first = sample(model, data, sampler, 1)
    # Steps so short never turn back, so each draw takes the seven that its depth allows.
    crawling = [replace(end, step_size=1e-7) for end in first.ends]
    more = sample(model, data, sampler, 2, after=crawling)
    assert more.health.gradients == 2 * 4 * 20 * 7
    assert (
        first.thinned(2).followed_by(more).health.gradients
        == first.health.gradients + more.health.gradients
    )


@pytest.mark.sampling
def test_a_pilot_that_diverges_is_followed_by_smaller_steps(reference, seed, monkeypatch):
    def step():
        chains = stan.sample(*msom_of("middling", reference), Sampler(draws=500), seed)
        return chains.ends[0].step_size

    monkeypatch.setattr(Health, "diverges", False)
    usual = step()
    monkeypatch.setattr(Health, "diverges", True)
    assert step() < usual
