import shutil
import sys
import tempfile

import numpy as np
import psutil
import pytest
from scipy.special import expit

from occstan.errors import InputError, SamplingError, SetupError
from occstan.inference import jags
from occstan.inference.diagnostics import ess
from occstan.inference.sampler import Sampler
from occstan.inference.toolchain import conda
from occstan.model.design import Design, Process
from occstan.model.model import Model
from occstan.model.priors import Priors

BRIEF = Sampler(engine="jags", chains=2, warmup=20, draws=20)
PRIORS = Priors(coefficient_sd=1.3, mean_sd=0.8, sd_scale=0.5)


def awkward_model(name):
    """Covariates in both processes, uneven and missing visits, and two columns with one sigma."""
    rng = np.random.default_rng(4)
    visit_site = np.array([0, 0, 1, 2, 2, 2, 3, 3])
    x = np.column_stack([np.ones(4), [-0.5, 0.5, 0.5, -0.5]])
    w = np.column_stack([np.ones(8), rng.normal(size=(8, 2))])
    design = Design(
        Process(x, ("intercept", "t"), ("intercept", "t"), (False, True)),
        Process(w, ("intercept", "a", "b"), ("intercept", "f", "f"), (False,) * 3),
        visit_site,
    )
    detections = np.array([[1, 0, 0, 0, -1, 0, 1, 1], [0, 0, -1, 1, 0, 1, 0, 0]], dtype=np.int8)
    return Model(name, design, detections, PRIORS)


def importance_sample(model, count=400_000):
    """Draws from the prior, with weights from a likelihood that is written out in full."""
    rng = np.random.default_rng(0)
    mean = rng.normal(0, PRIORS.mean_sd, (count, 1, 5))
    sd = np.abs(PRIORS.sd_scale * rng.standard_cauchy((count, 1, 4)))[..., [0, 1, 2, 3, 3]]
    noise = rng.normal(size=(count, 2, 5))
    coefficients = np.where(model.pooled, mean + sd * noise, PRIORS.coefficient_sd * noise)
    psi = expit(coefficients[..., :2] @ model.design.occupancy.matrix.T)
    p = expit(coefficients[..., 2:] @ model.design.detection.matrix.T)
    weights = np.ones(count)
    for k, i in np.ndindex(2, 4):
        made = (model.design.visit_site == i) & (model.detections[k] >= 0)
        y = model.detections[k, made]
        if_present = np.where(y, p[:, k, made], 1 - p[:, k, made]).prod(axis=1)
        weights *= psi[:, k, i] * if_present + (1 - psi[:, k, i]) * (not y.any())
    return coefficients, mean, sd, weights / weights.sum()


@pytest.mark.parametrize("name", ["ssom", "msom", "hybrid"])
def test_the_posterior_agrees_with_importance_sampling(name):
    model = awkward_model(name)
    sampler = Sampler(engine="jags", chains=2, warmup=500, draws=3000, thin=3)
    draws = jags.sample(model, sampler, 1)
    *expected, weights = importance_sample(model)
    found = draws.coefficients, draws.community_mean, draws.community_sd
    for ours, theirs, kept in zip(found, expected, [[True] * 5, *[model.pooled] * 2], strict=True):
        assert np.array_equal(~np.isnan(ours[0, 0, 0]), kept)
        # Bounded, since the Cauchy prior leaves the coefficients with very long tails.
        ours = np.tanh(ours[..., kept]).reshape(2, 3000, ours.shape[2] * sum(kept))
        theirs = np.tanh(theirs[..., kept]).reshape(len(weights), ours.shape[2])
        truth = weights @ theirs
        variance = weights**2 @ (theirs - truth) ** 2 + ours.var(axis=(0, 1)) / ess(ours)
        assert np.all(np.abs(ours.mean(axis=(0, 1)) - truth) < 4 * np.sqrt(variance))


def test_the_seed_alone_decides_the_draws():
    model = awkward_model("hybrid")
    first = jags.sample(model, BRIEF, 2**32 - 1).coefficients
    assert np.array_equal(first, jags.sample(model, BRIEF, 2**32 - 1, cores=2).coefficients)
    assert not np.array_equal(first, jags.sample(model, BRIEF, 0).coefficients)
    assert not np.array_equal(first[0], first[1])


@pytest.mark.parametrize("name", ["ssom", "msom"])
@pytest.mark.parametrize("value", [0, 1])
def test_one_species_at_one_site_with_intercepts_only(name, value):
    def intercept(rows):
        return Process(np.ones((rows, 1)), ("intercept",), ("intercept",), (False,))

    design = Design(intercept(1), intercept(2), np.array([0, 0]))
    model = Model(name, design, np.full((1, 2), value, dtype=np.int8), Priors())
    coefficients = jags.sample(model, BRIEF, 1).coefficients
    assert coefficients.shape == (2, 20, 1, 2)
    assert np.isfinite(coefficients).all()


def test_extreme_covariates_still_give_a_possible_start():
    model = awkward_model("ssom")
    model.design.detection.matrix[:, 1:] *= [1e4, 1e-9]
    assert np.isfinite(jags.sample(model, BRIEF, 1).coefficients).all()


def test_a_timeout_leaves_no_file_or_process(tmp_path, monkeypatch):
    jags.prepare()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(psutil.Process().children(recursive=True))
    endless = BRIEF.model_copy(update={"warmup": 10**9, "timeout": 0.3})
    with pytest.raises(SamplingError, match="timed out"):
        jags.sample(awkward_model("msom"), endless, 1, cores=2)
    assert not list(tmp_path.iterdir())
    assert set(psutil.Process().children(recursive=True)) <= before


def test_an_unusable_temporary_folder_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(SamplingError, match="set TMPDIR"):
        jags.sample(awkward_model("msom"), BRIEF, 1)


def test_too_many_records_are_refused():
    model = awkward_model("msom")
    crowd = np.zeros((jags.MOST_RECORDS // 8 + 1, 8), dtype=np.int8)
    with pytest.raises(InputError, match="Use the Stan engine"):
        jags.sample(Model("msom", model.design, crowd, PRIORS), BRIEF, 1)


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
    assert np.isfinite(jags.sample(awkward_model("msom"), BRIEF, 1).coefficients).all()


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
