"""The files that a fit writes for plain CmdStanPy."""

import cmdstanpy
import numpy as np
import pandas as pd
import pytest

import occstan
from occstan.inference.toolchain.build import build_file
from occstan.model.draws import Parameter
from tests.monte_carlo import allowed, assert_within_error, errors_apart, mean_and_variance

pytestmark = pytest.mark.sampling
CHAINS, DRAWS = 2, 500
PRIORS = {"coefficient_sd": 1, "mean_sd": 1, "sd_scale": 0.3, "random_sd_scale": 0.5}


@pytest.fixture(scope="module")
def fit(seed):
    detections = np.random.default_rng(1).random((3, 12, 3)) < [[[0.1]], [[0.3]], [[0.6]]]
    sites = pd.DataFrame({"site": range(12), "treated": np.arange(12) % 2, "block": [*"abc"] * 4})
    survey = occstan.read_survey(detections.astype(int), sites=sites)
    options = {"treatment": "treated", "occupancy": "~ (1 | block)", "priors": PRIORS}
    return occstan.fit(survey, model="hybrid", **options, seed=seed, cores=1)


def errors_from_fit(fit, folder, program, data, seed):
    # Under the name that it has in stan/, the same text needs no second build.
    name = {"model.stan": "plain.stan", "fast.stan": "general.stan"}[program]
    executable = build_file((folder / program).rename(folder / name))
    with cmdstanpy.disable_logging():
        sampled = cmdstanpy.CmdStanModel(exe_file=executable).sample(
            str(folder / data),
            chains=CHAINS,
            parallel_chains=1,
            iter_warmup=200,
            iter_sampling=DRAWS,
            seed=seed,
            output_dir=folder,
            show_progress=False,
        )
    found = sampled.stan_variables()
    if "beta" in found:
        found["coefficients"] = np.dstack([found["beta"], found["alpha"]])
    draws, block = fit.run.draws, Parameter("occupancy", "(1 | block)")
    ours = {
        "coefficients": fit.posterior.draws.coefficients,
        "u": draws[block],
        "own_sd": draws[block._replace(kind="sd")],
        "shared_sd": draws[block._replace(kind="shared sd")],
    }
    found |= {name: np.abs(found[name]) for name in ("own_sd", "shared_sd")}
    theirs = np.dstack([found[key].reshape(CHAINS, DRAWS, -1) for key in ours])
    expected = np.dstack([each.reshape(*draws.shape, -1) for each in ours.values()])
    return errors_apart(np.tanh(theirs), *mean_and_variance(np.tanh(expected)))


@pytest.mark.parametrize(
    "files", [("model.stan", "data.json"), ("fast.stan", "fast.json")], ids=str
)
def test_the_files_sample_the_fits_own_posterior(fit, files, seed, tmp_path):
    fit.to_stan(tmp_path / "stan")
    assert_within_error(errors_from_fit(fit, tmp_path / "stan", *files, seed + 1))


def test_a_change_to_the_files_changes_the_posterior(fit, seed, tmp_path):
    fit.to_stan(folder := tmp_path / "stan")
    text = (folder / "fast.json").read_text()
    (folder / "mine.json").write_text(
        text.replace('"random_sd_scale": 0.5', '"random_sd_scale": 1')
    )
    errors = errors_from_fit(fit, folder, "fast.stan", "mine.json", seed + 1)
    assert abs(errors).max() > allowed(len(errors))
