"""The Stan programs' log density against sums over z and SciPy's distributions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from cmdstanpy import CmdStanModel
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_expit, logsumexp

from occstan.inference.information import score_and_information
from occstan.inference.mle import log_likelihood
from occstan.inference.stan import workspace
from occstan.inference.stan_data import stan_data
from occstan.inference.statistics import sufficient_statistics
from occstan.inference.toolchain.build import program
from occstan.inference.toolchain.process import run_all
from occstan.model.design import Design, Process
from occstan.model.model import MODELS, Model
from occstan.model.priors import Priors

PRIORS = Priors(coefficient_sd=1.7, mean_sd=1.2, sd_scale=0.8)


def random_model(rng, name="ssom", most_visits=4, discrete=False):
    """Ragged visits, gaps that differ by species, a two-column term and a treatment."""
    species, sites = rng.integers(1, 4), rng.integers(2, 7)
    visits = rng.integers(0, most_visits + 1, sites)
    visits[rng.integers(sites)] = most_visits
    visit_site = np.repeat(np.arange(sites), visits)

    def matrix(rows, columns):
        values = rng.normal(size=(rows, columns))
        return np.column_stack([np.ones(rows), np.sign(values) if discrete else values])

    occupancy = Process(
        matrix(sites, 3), ("1", "t", "a", "b"), ("1", "t", "f", "f"), (False, True, False, False)
    )
    detection = Process(matrix(len(visit_site), 1), ("1", "w"), ("1", "w"), (False, False))
    present = rng.random((species, sites)) < 0.6
    detections = present[:, visit_site] & (rng.random((species, len(visit_site))) < 0.5)
    detections = np.where(rng.random(detections.shape) < 0.15, -1, detections).astype(np.int8)
    return Model(name, Design(occupancy, detection, visit_site), detections, PRIORS)


def brute_force(model, coefficients):
    """Sum the joint probability over every pattern of occupied sites."""
    design, total = model.design, 0.0
    for row, y in zip(coefficients, model.detections, strict=True):
        eta, nu = design.occupancy.matrix @ row[:4], design.detection.matrix @ row[4:]
        if_present = np.where(y == 1, log_expit(nu), log_expit(-nu))
        if_absent = np.where(y == 1, -np.inf, 0)
        total += logsumexp(
            [
                np.where(z, log_expit(eta), log_expit(-eta)).sum()
                + np.where(z[design.visit_site], if_present, if_absent)[y >= 0].sum()
                for z in map(np.array, product([False, True], repeat=len(eta)))
            ]
        )
    return total


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    scale=st.sampled_from([1, 10, 60, 1000]),
    most_visits=st.sampled_from([1, 4, 400]),
    discrete=st.booleans(),
)
def test_likelihood_is_the_sum_over_z(seed, scale, most_visits, discrete):
    rng = np.random.default_rng(seed)
    model = random_model(rng, most_visits=most_visits, discrete=discrete)
    coefficients = scale * rng.normal(size=(len(model.detections), 6))
    expected = brute_force(model, coefficients)
    assert log_likelihood(model, coefficients) == pytest.approx(expected, rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("seed", range(2))
def test_density_is_the_stated_priors_times_the_likelihood(name, seed):
    """With the Jacobian taken by finite differences of what Stan itself writes."""
    rng = np.random.default_rng(seed)
    model = random_model(rng, name)
    data, stan = stan_data(model), CmdStanModel(exe_file=program(name))
    species, means, sigmas = len(model.detections), data["M"], data["S"]

    def parameters(point):
        mu, sigma, raw = np.split(point, [means, means + sigmas])
        community = {"mu_raw": mu, "sigma_raw": sigma} if means else {}
        return {**community, "raw": raw.reshape(species, 6)}

    def natural(points):
        """mu, sigma and the coefficients, from a chain that stays where it starts."""
        rows = []
        for point in points:
            with workspace({"data.json": data, "init.json": parameters(point)}) as folder:
                arguments = (
                    "sample num_samples=1 algorithm=fixed_param data file=data.json "
                    "init=init.json output sig_figs=17"
                )
                run_all([[program(name), *arguments.split()]], folder)
                row = pd.read_csv(folder / "output.csv", comment="#").iloc[0]
            coefficients = row.filter(regex="^coefficients").to_numpy().reshape(6, species).T
            rows.append([*row.filter(regex=r"^(mu|sigma)\."), *coefficients.ravel()])
        return np.array(rows)

    def gap(point):
        values = natural(point + np.vstack([np.zeros(len(point)), 1e-7 * np.eye(len(point))]))
        mu, sigma, coefficients = np.split(values[0], [means, means + sigmas])
        coefficients = coefficients.reshape(species, 6)
        location, scale = {
            "ssom": lambda: (0, 1.7),
            "msom": lambda: (mu, sigma[[0, 1, 2, 2, 3, 4]]),
            "hybrid": lambda: (np.insert(mu, 1, 0), np.insert(sigma[[0, 1, 1, 2, 3]], 1, 1.7)),
        }[name]()
        expected = (
            brute_force(model, coefficients)
            + stats.norm.logpdf(coefficients, location, np.abs(scale)).sum()
            + stats.norm.logpdf(mu, 0, 1.2).sum()
            + stats.halfcauchy.logpdf(np.abs(sigma), scale=0.8).sum()
            + np.linalg.slogdet((values[1:] - values[0]) / 1e-7)[1]
        )
        return stan.log_prob(parameters(point), data, sig_figs=17)["lp__"].iloc[0] - expected

    first, second = rng.normal(size=(2, means + sigmas + 6 * species))
    assert gap(first) == pytest.approx(gap(second), abs=1e-3)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), discrete=st.booleans())
def test_score_and_information_are_the_derivatives(seed, discrete):
    rng = np.random.default_rng(seed)
    model = random_model(rng, discrete=discrete)
    statistics = sufficient_statistics(model.design, model.detections)
    at, way = rng.normal(size=(2, len(model.detections), 6))
    score, information = score_and_information(statistics, at, observed=True)
    below, here, above = (brute_force(model, at + step * way) for step in (-1e-4, 0, 1e-4))
    assert (score * way).sum() == pytest.approx((above - below) / 2e-4, abs=1e-4)
    curvature = np.einsum("kp,kpq,kq", way, information, way)
    assert curvature == pytest.approx((2 * here - above - below) / 1e-8, abs=1e-3)


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), scale=st.sampled_from([1, 30, 1000]))
def test_classes_that_share_their_slots_have_the_same_likelihood(seed, scale):
    rng = np.random.default_rng(seed)
    model = random_model(rng, most_visits=300)
    design = model.design
    days = design.detection.matrix.copy()
    days[:, 1] = rng.integers(-10, 10, len(days)) / 5
    design = replace(design, detection=replace(design.detection, matrix=days))
    skipped = model.detections[0] < 0
    detections = np.where(skipped, -1, model.detections.clip(0)).astype(np.int8)
    model = replace(model, design=design, detections=detections)
    assume(stan_data(model)["R"] == 0)
    coefficients = scale * rng.normal(size=(len(detections), 6))
    expected = brute_force(model, coefficients)
    assert log_likelihood(model, coefficients) == pytest.approx(expected, rel=1e-9, abs=1e-8)
