import shutil
import sys
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.special import expit

from occstan.errors import InputError, OccstanError, SamplingError, SetupError
from occstan.inference import jags
from occstan.inference.sampler import Sampler
from occstan.inference.toolchain import conda
from occstan.model.dataset import Dataset
from occstan.model.model import MODELS, Model
from occstan.model.priors import Priors
from occstan.model.submodel import Submodel
from occstan.model.variables import Factor
from occstan.model.vectors import as_draws, as_vectors
from tests import by_hand
from tests.monte_carlo import allowed, assert_within_error, errors_apart

BRIEF = Sampler(engine="jags", chains=2, warmup=20, draws=20)
PRIORS = Priors(coefficient_sd=1.3, mean_sd=0.8, sd_scale=0.5, random_sd_scale=0.9)


def awkward_model(name, random=False):
    """Covariates in both processes, uneven and missing visits, and two columns with one sigma."""
    units = pd.DataFrame({"treated": [0, 1, 1, 0], "plot": [0, 1, 2, 2]})
    visits = pd.DataFrame({"wind": [*"abcacbba"], "observer": [1, 0, 0, 1, 0, 0, 1, 1]})
    wind = Factor(name="wind", levels=(*"abc",))
    model = Model(
        by_hand.submodel("occupancy", [by_hand.ARMS], ["plot"] * random),
        by_hand.submodel("detection", [wind], ["observer"] * random),
        species=2,
        treatment=by_hand.TREATMENT,
        priors=PRIORS,
    ).pooled_as(name)
    detections = np.int8([[1, 0, 0, 0, -1, 0, 1, 1], [0, 0, -1, 1, 0, 1, 0, 0]])
    visit_unit = np.array([0, 0, 1, 2, 2, 2, 3, 3])
    return model, Dataset.of_tables(model, units, visits, visit_unit, detections)


def coefficients(model, data, seed=1, cores=1):
    return as_vectors(model, jags.sample(model, data, BRIEF, seed, cores=cores).draws)


def importance_sample(model, data, count=60_000):
    """Draws from the prior, with weights from a likelihood that is written out in full."""
    rng, is_pooled = np.random.default_rng(0), model.name != "ssom"
    pooled = np.array([is_pooled, model.name == "msom", *[is_pooled] * 3])
    mean = rng.normal(0, PRIORS.mean_sd, (count, 1, 5))
    sd = np.abs(PRIORS.sd_scale * rng.standard_cauchy((count, 1, 4)))
    noise = rng.normal(size=(count, 2, 5))
    in_community = mean + sd[..., [0, 1, 2, 3, 3]] * noise
    values = {"coefficients": np.where(pooled, in_community, PRIORS.coefficient_sd * noise)}
    if is_pooled:
        values |= {"mu": mean[..., pooled], "sigma": sd[..., pooled[:4]]}
    if model.random:
        sizes = {"own_sd": 1, "shared_sd": 1} if is_pooled else {"lone_sd": 2}
        values["u"] = 0
        for name, size in sizes.items():
            values[name] = np.abs(rng.normal(0, PRIORS.random_sd_scale, (count, size, 2)))
            noise = rng.normal(size=(count, 1 if name == "shared_sd" else 2, 5))
            values["u"] = values["u"] + values[name][..., [0, 0, 0, 1, 1]] * noise
    psi, p = map(expit, by_hand.logits(model, data, values))
    weights = np.ones(count)
    for k, i in np.ndindex(2, 4):
        made = (data.visit_unit == i) & (data.detections[k] >= 0)
        y = data.detections[k, made]
        if_present = np.where(y, p[:, k, made], 1 - p[:, k, made]).prod(axis=1)
        weights *= psi[:, k, i] * if_present + (1 - psi[:, k, i]) * (not y.any())
    return as_draws(model, values, ("draw",)), weights / weights.sum()


def errors_from_importance_sampling(model, data, seed, priors=PRIORS):
    # JAGS lingers where an sd is near zero, and a shorter run then overrates its own ESS.
    sampler = Sampler(engine="jags", chains=2, warmup=500, draws=2000, thin=12)
    ours = jags.sample(replace(model, priors=priors), data, sampler, seed).draws
    theirs, weights = importance_sample(model, data)
    assert set(ours.arrays) == set(theirs.arrays) == set(model.parameters())

    def moments(draws):
        # Bounded, since the Cauchy prior leaves the coefficients with very long tails.
        parts = [np.tanh(draws[key]).reshape(*draws.shape, -1) for key in model.parameters()]
        return np.concatenate([*parts, *(part**2 for part in parts)], axis=-1)

    expected = moments(theirs)
    truth = weights @ expected
    return errors_apart(moments(ours), truth, weights**2 @ (expected - truth) ** 2)


@pytest.mark.sampling
@pytest.mark.parametrize("random", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_the_posterior_agrees_with_importance_sampling(name, random, seed):
    assert_within_error(errors_from_importance_sampling(*awkward_model(name, random), seed))


@pytest.mark.sampling
def test_another_prior_on_the_random_effects_does_not(seed):
    wider = PRIORS.model_copy(update={"random_sd_scale": 1.5})
    errors = errors_from_importance_sampling(*awkward_model("ssom", True), seed, wider)
    assert abs(errors).max() > allowed(len(errors))


def test_the_seed_alone_decides_the_draws():
    model, data = awkward_model("hybrid")
    first = coefficients(model, data, 2**32 - 1)
    assert np.array_equal(first, coefficients(model, data, 2**32 - 1, cores=2))
    assert not np.array_equal(first, coefficients(model, data, 0))
    assert not np.array_equal(first[0], first[1])


@pytest.mark.parametrize("name", ["ssom", "msom"])
@pytest.mark.parametrize("value", [0, 1])
def test_one_species_at_one_site_with_intercepts_only(name, value):
    model = Model(Submodel("occupancy"), Submodel("detection"), species=1).pooled_as(name)
    units, visits = (pd.DataFrame(index=range(rows)) for rows in (1, 2))
    data = Dataset.of_tables(model, units, visits, np.array([0, 0]), np.int8([[value] * 2]))
    found = coefficients(model, data)
    assert found.shape == (2, 20, 1, 2)
    assert np.isfinite(found).all()


def test_extreme_covariates_still_give_a_possible_start():
    model, data = awkward_model("ssom")
    data.detection.matrix[:, 1:] *= [1e4, 1e-9]
    assert np.isfinite(coefficients(model, data)).all()


def test_a_timeout_leaves_no_file_or_process(tmp_path, monkeypatch):
    jags.prepare()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(psutil.Process().children(recursive=True))
    endless = BRIEF.model_copy(update={"warmup": 10**9, "timeout": 0.3})
    with pytest.raises(SamplingError, match="timed out"):
        jags.sample(*awkward_model("msom"), endless, 1, cores=2)
    assert not list(tmp_path.iterdir())
    assert set(psutil.Process().children(recursive=True)) <= before


def test_an_unusable_temporary_folder_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(OccstanError, match="set TMPDIR") as caught:
        jags.sample(*awkward_model("msom"), BRIEF, 1)
    assert not isinstance(caught.value, SamplingError)


def test_too_many_records_are_refused():
    model, data = awkward_model("msom")
    crowd = np.zeros((jags.MOST_RECORDS // 8 + 1, 8), dtype=np.int8)
    with pytest.raises(InputError, match="Use the Stan engine"):
        jags.sample(replace(model, species=len(crowd)), replace(data, detections=crowd), BRIEF, 1)


@pytest.fixture
def on_the_path(monkeypatch):
    """Say what the PATH has under the name `jags`."""

    def forget():
        jags.version.cache_clear()
        jags._find_jags.cache_clear()

    forget()
    yield lambda program: monkeypatch.setattr(shutil, "which", lambda name: program)
    forget()


def test_conda_forges_jags_runs_from_a_path_with_spaces(on_the_path, tmp_path, monkeypatch):
    moved = tmp_path / "a cache"
    moved.symlink_to(conda.environment(*jags.PACKAGE), target_is_directory=True)
    monkeypatch.setattr(conda, "environment", lambda name, specs: moved)
    on_the_path(None)
    assert jags.version().startswith("4.3.")
    assert np.isfinite(coefficients(*awkward_model("msom"))).all()


def test_windows_is_told_to_install_jags(on_the_path, monkeypatch):
    on_the_path(None)
    monkeypatch.setattr(conda, "environment", lambda *_: pytest.fail("A download was started"))
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SetupError, match=r"none for Windows\. Install JAGS"):
        jags.prepare()


def test_a_broken_jags_says_what_to_do(on_the_path, tmp_path):
    on_the_path(str(tmp_path / "jags"))
    with pytest.raises(SetupError, match="Install JAGS"):
        jags.prepare()
