"""The Stan programs' log density against sums over z, SciPy's distributions and plain.stan.

Nothing here knows the sampler's coordinates: values are read from what Stan itself writes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import null_space

from occstan.inference import stan_data as stan_data_module
from occstan.inference.information import score_and_information
from occstan.inference.launch import program_name, write_json
from occstan.inference.plain import plain_data
from occstan.inference.stan_data import stan_data
from occstan.inference.statistics import sufficient_statistics
from occstan.inference.toolchain.build import SOURCES, build_file, program
from occstan.inference.toolchain.process import run_all, workspace
from occstan.model.groups import Groups
from occstan.model.likelihood import histories
from occstan.model.model import MODELS
from occstan.model.vectors import as_draws
from tests import by_hand
from tests.by_hand import PRIORS, awkward_survey

RANDOM = [(), ("plot",), ("observer",), tuple(by_hand.LEVELS)]
# With these at zero, a fast program's density is that of its priors alone.
OBSERVED = ("weights", "undetected", "linear", "level_linear", "product_bound")
PLAIN_PARAMETERS = (
    *("mu", "sigma", "deviate", "shared_sd", "own_sd", "lone_sd"),
    *("shared_deviate", "own_deviate"),
)
# Which mu and which sigma each of the six coefficients has, if any.
POOLING = {
    "msom": ([0, 1, 2, 3, 4, 5], [0, 1, 2, 2, 3, 4]),
    "hybrid": ([0, None, 1, 2, 3, 4], [0, None, 1, 1, 2, 3]),
}
SDS = ("sigma", "shared_sd", "own_sd", "lone_sd")
STEP = 1e-6


@dataclass
class Program:
    """A point is a vector of all its parameters, in Stan's order and on their own scales."""

    executable: Path
    data: dict

    def run(self, arguments, files, outputs=("output.csv",)):
        """The names of the output's columns, and its rows."""
        with workspace() as folder:
            for name, values in {"data.json": self.data, **files}.items():
                write_json(folder / name, values)
            rest = f"data file=data.json output file={','.join(outputs)} sig_figs=17"
            run_all([[self.executable, *arguments.split(), *rest.split()]], folder)
            texts = [(folder / name).read_text().splitlines() for name in outputs]
        tables = [[line.split(",") for line in text if line[:1] != "#"] for text in texts]
        return tables[0][0], np.array([row for table in tables for row in table[1:]], dtype=float)

    def variables(self, points):
        """All that Stan writes at each point, from chains that stay where they start."""
        files = {f"init{n}.json": self.named(point) for n, point in enumerate(points)}
        arguments = f"sample num_chains={len(files)} num_samples=1 algorithm=fixed_param"
        outputs = [f"output{n}.csv" for n in range(len(files))]
        rows = self.run(f"{arguments} init={','.join(files)}", files, outputs)[1]
        return [{name: row[columns] for name, columns in self.columns.items()} for row in rows]

    def log_density(self, point):
        files = {"point.json": self.named(point)}
        # `jacobian` also turns on the terms that the fast programs add themselves.
        jacobian = int("raw" in self.columns)
        return self.run(f"log_prob constrained_params=point.json jacobian={jacobian}", files)[1][
            0, 0
        ]

    @cached_property
    def columns(self):
        """Where each variable is in a row of output, in the variable's shape."""
        header = self.run("sample num_samples=1 algorithm=fixed_param init=0.1", {})[0]
        cells = {}
        for position, (name, *indices) in enumerate(column.split(".") for column in header):
            cells.setdefault(name, []).append((position, [int(index) for index in indices]))
        return {
            name: np.reshape([position for position, _ in own], own[-1][1], order="F")
            for name, own in cells.items()
        }

    @cached_property
    def shapes(self):
        is_fast = "raw" in self.columns
        return {
            name: columns.shape
            for name, columns in self.columns.items()
            if (name.endswith("raw") if is_fast else name in PLAIN_PARAMETERS)
        }

    def named(self, point):
        parts = np.split(point, np.cumsum([np.prod(shape) for shape in self.shapes.values()]))
        return {
            n: part.reshape(self.shapes[n]) for n, part in zip(self.shapes, parts, strict=False)
        }

    def point(self, values):
        return np.concatenate([np.ravel(values[name]) for name in self.shapes])

    def random_point(self, rng):
        values = {name: rng.normal(size=shape) for name, shape in self.shapes.items()}
        sds = [name for name in values if name in SDS]
        return self.point(values | {name: np.exp(values[name] / 2) for name in sds})

    def natural(self, points):
        """The model's own parameters at each point, named as `by_hand` takes them."""
        found = []
        for written in self.variables(points):
            if "beta" in written:
                written["coefficients"] = np.hstack([written["beta"], written["alpha"]])
            if "own_sd" in written and "mu" not in written:
                written["lone_sd"] = written.pop("own_sd")
            names = ("mu", "sigma", "shared_sd", "own_sd", "lone_sd", "coefficients", "u")
            values = {name: np.atleast_2d(written[name]) for name in names if name in written}
            found.append(values | {name: abs(values[name]) for name in SDS if name in values})
        return found

    def natural_density(self, point):
        """The model's own parameters, and their log density, with the Jacobian by differences.

        The shared part of a random effect is not written, so it is integrated out. Moving it alone
        is a straight line along which the density is normal, so Laplace's method is exact.
        """
        steps = STEP * np.eye(len(point))
        values, *moved = self.natural([point, *(point + steps), *(point - steps)])
        flat = np.array([np.concatenate([*map(np.ravel, each.values())]) for each in moved])
        jacobian = np.subtract(*np.split(flat, 2)).T / (2 * STEP)
        density = self.log_density(point) - np.log(np.linalg.svd(jacobian)[1]).sum()
        if (unseen := null_space(jacobian, rcond=1e-12).T).size:
            here, *along = (self.gradient(point + way) @ unseen.T for way in [0, *unseen])
            precision = here - np.array(along)
            density += here @ np.linalg.solve(precision, here) / 2
            density -= np.linalg.slogdet(precision)[1] / 2
        return values, density

    def gradient(self, point):
        """In a point's order. It is on the log scale for a parameter that has a bound."""
        files, jacobian = {"point.json": self.named(point)}, int("raw" in self.columns)
        row = self.run(f"log_prob constrained_params=point.json jacobian={jacobian}", files)[1][0]
        first = min(self.columns[name].min() for name in self.shapes)
        return self.point({name: row[1 + self.columns[name] - first] for name in self.shapes})


# Costs that force each form of the likelihood and of the coordinates, where it is possible.
BY_CLASS = {"COSTS": stan_data_module.COSTS | {"unit": np.inf}}
BY_UNIT = {"COSTS": stan_data_module.COSTS | {"unit": 0, "scheduled visit": 0}}
RIDGES = {"RIDGE_COST": 0, "FEW_SITES": 0}


def fast(model, data, forced=BY_CLASS):
    with patch.multiple(stan_data_module, **forced):
        return Program(program(program_name(model)), stan_data(model, data))


def in_coordinates(form, model, data, rng):
    stan = fast(model, data, BY_UNIT | RIDGES if form == "ridges" else BY_CLASS)
    assert bool(stan.data["A"]) == (form == "ridges" and not model.random)
    if form == "walls":
        stan.data |= {"W": 1, "walled": rng.integers(0, 2, stan.data["K"])}
    return stan


@pytest.fixture(scope="module")
def plain():
    executable = build_file(SOURCES / "plain.stan")
    return lambda model, data: Program(executable, plain_data(model, data))


def log_prior(model, values, communities):
    """`communities` lists the species of each. The others are alone."""
    means, sigmas = POOLING.get(model.name, POOLING["msom"])
    location = np.zeros((model.species, 6))
    scale = np.full((model.species, 6), PRIORS.coefficient_sd)
    term = np.repeat(range(len(model.random)), [each.width for _, each in model.random])
    total = 0.0
    for h, members in enumerate(communities):
        total += stats.norm.logpdf(values["mu"][h], 0, PRIORS.mean_sd).sum()
        total += stats.halfcauchy.logpdf(values["sigma"][h], scale=PRIORS.sd_scale).sum()
        for column, (mean, sigma) in enumerate(zip(means, sigmas, strict=True)):
            if mean is not None:
                location[members, column] = values["mu"][h, mean]
                scale[members, column] = values["sigma"][h, sigma]
        for level, t in enumerate(term):
            own, shared = values["own_sd"][h, t], values["shared_sd"][h, t]
            covariance = own**2 * np.eye(len(members)) + shared**2
            total += stats.multivariate_normal.logpdf(values["u"][members, level], cov=covariance)
    lone = sorted(set(range(model.species)).difference(*communities))
    if lone and model.random:
        total += stats.norm.logpdf(values["u"][lone], 0, values["lone_sd"][:, term]).sum()
    for name in values.keys() & {"shared_sd", "own_sd", "lone_sd"}:
        total += stats.halfnorm.logpdf(values[name], scale=PRIORS.random_sd_scale).sum()
    return total + stats.norm.logpdf(values["coefficients"], location, scale).sum()


def plain_point(stan, model, values):
    """Where plain.stan has these values of an SSOM, MSOM or hybrid."""
    deviate = values["coefficients"] / PRIORS.coefficient_sd
    for column, (mean, sigma) in enumerate(zip(*POOLING.get(model.name, ()), strict=True)):
        if mean is not None:
            own = values["coefficients"][:, column] - values["mu"][0, mean]
            deviate[:, column] = own / values["sigma"][0, sigma]
    if model.random:
        sd = values.get("own_sd", values.get("lone_sd"))[:, stan.data["term_of"] - 1]
        values = values | {"own_deviate": values["u"] / sd, "shared_deviate": 0 * sd}
    return stan.point(values | {"deviate": deviate})


def assert_likelihood_is_the_sum_over_z(model, data, rng, scale, forced=BY_CLASS):
    stan = fast(model, data, forced)
    assert bool(stan.data["N"]) == (forced is BY_UNIT)
    unobserved = {name: 0 * stan.data[name] for name in OBSERVED if name in stan.data}
    raw = stan.named(stan.random_point(rng))
    # One part may be huge while the other is not, as each has its own guard against overflow.
    huge = rng.choice([name for name in ("raw", "d_raw") if name in raw])
    if huge == "d_raw":
        stan.data["mimicry"] *= 0  # Or the coefficients would grow with the random effects.
    point = stan.point(raw | {huge: scale * raw[huge]})
    (values,) = stan.natural([point])
    prior = replace(stan, data=stan.data | unobserved)
    prior.columns = stan.columns
    expected, before = by_hand.log_likelihood(model, data, values), prior.log_density(point)
    close = pytest.approx(expected, rel=1e-9, abs=1e-8 + 1e-14 * abs(before))
    assert stan.log_density(point) - before == close
    # So Python's own terms, which LOO and the checks use, add up to Stan's total.
    draws = as_draws(model, {name: each[None] for name, each in values.items()}, ("draw",))
    assert sum(h.log_likelihood(draws)[h.of_unit].sum() for h in histories(model, data)) == close


@pytest.mark.parametrize("random", RANDOM, ids=str)
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("scale", [1, 10, 60, 1000, 100_000])
def test_likelihood_is_the_sum_over_z(name, random, scale):
    rng = np.random.default_rng([MODELS.index(name), RANDOM.index(random), scale])
    for most_visits in (1, 4, 400):
        days = rng.choice([None, 2])
        model, data = awkward_survey(rng, most_visits=most_visits, days=days, random=random)
        assert_likelihood_is_the_sum_over_z(model.pooled_as(name), data, rng, scale)


@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    scale=st.sampled_from([1, 30, 1000]),
    random=st.sampled_from(RANDOM),
)
def test_classes_that_share_their_slots_have_the_same_likelihood(seed, scale, random):
    rng = np.random.default_rng(seed)
    model, data = awkward_survey(rng, most_visits=300, days=20, random=random)
    data = by_hand.with_the_same_gaps(data)
    assume(stan_data(model, data)["R"] == 0)
    assert_likelihood_is_the_sum_over_z(model, data, rng, scale)


@pytest.mark.parametrize("random", RANDOM, ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_one_log_for_a_unit_is_the_same_likelihood_on_both_sides_of_its_bound(name, random):
    rng = np.random.default_rng([MODELS.index(name), RANDOM.index(random)])
    for most_visits, days in ((1, None), (4, None), (3, 1), (50, 2)):
        model, data = awkward_survey(rng, most_visits=most_visits, days=days, random=random)
        data.detections[0, 0] = 1
        model, data = model.pooled_as(name), by_hand.with_the_same_gaps(data)
        for scale in (1, 5, 20, 80, 1000):
            assert_likelihood_is_the_sum_over_z(model, data, rng, scale, BY_UNIT)


@pytest.mark.parametrize("most_visits", [1, 3, 50])
def test_the_product_is_finite_at_the_longest_coefficients_that_its_bound_allows(most_visits):
    rng = np.random.default_rng(most_visits)
    model, data = awkward_survey(rng, species=1, least_visits=most_visits, most_visits=most_visits)
    data.detections[0, 0] = 1
    stan = fast(model, by_hand.with_the_same_gaps(data), BY_UNIT)
    # With these, `raw` is the coefficients.
    stan.data |= {"mixing": np.eye(6), "information": np.zeros((1, 6)), "pull": np.zeros((1, 6))}
    stan.data["coefficient_sd"] = 1
    rows = np.vstack([stan.data["x"], stan.data["w"].sum(axis=0)[:, stan.data["schedule"] - 1]])
    for worst in (*rows.T, *-rows.T):
        point = 0.999 * stan.data["product_bound"] ** (1 / 16) * worst / np.linalg.norm(worst)
        assert np.isfinite([stan.log_density(point), *stan.gradient(point)]).all()


@pytest.mark.parametrize("name", MODELS)
def test_rounding_error_far_out_cannot_pass_for_a_peak(name):
    rng = np.random.default_rng(1)
    model, data = awkward_survey(rng)
    stan = fast(model.pooled_as(name), data)
    raw = stan.named(stan.random_point(rng))
    assert stan.log_density(stan.point(raw | {"raw": 1e15 * raw["raw"]})) == -np.inf


@pytest.mark.parametrize("form", ["plain", "ridges", "walls"])
@pytest.mark.parametrize("random", [RANDOM[0], RANDOM[-1]], ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_gradients_are_those_of_the_density(name, random, form):
    rng = np.random.default_rng(MODELS.index(name))
    model, data = awkward_survey(rng, species=3, least_visits=1, random=random)
    stan = in_coordinates(form, model.pooled_as(name), by_hand.with_the_same_gaps(data), rng)
    point = stan.random_point(rng)
    way = rng.normal(size=point.shape)
    above, below = (stan.log_density(point + step * way) for step in (STEP, -STEP))
    assert stan.gradient(point) @ way == pytest.approx((above - below) / (2 * STEP), rel=1e-5)


@pytest.mark.parametrize(
    ("random", "form"),
    [*((each, "plain") for each in RANDOM), ((), "ridges"), ((), "walls"), (RANDOM[-1], "walls")],
    ids=str,
)
@pytest.mark.parametrize("name", MODELS)
def test_density_is_the_stated_priors_times_the_likelihood_and_plain_stans(
    name, random, form, plain
):
    rng = np.random.default_rng([MODELS.index(name), RANDOM.index(random)])
    model, data = awkward_survey(rng, species=3, least_visits=1, random=random)
    model = model.pooled_as(name)
    stan, oracle, gaps = in_coordinates(form, model, data, rng), plain(model, data), []
    for _ in range(3):
        values, density = stan.natural_density(stan.random_point(rng))
        prior = log_prior(model, values, [[0, 1, 2]] * (name != "ssom"))
        same, in_plain = oracle.natural_density(plain_point(oracle, model, values))
        assert all(np.allclose(same[key], values[key]) for key in values)
        gaps.append(
            [density - prior - by_hand.log_likelihood(model, data, values), density - in_plain]
        )
    # Stan drops constants.
    assert np.ptp(gaps, axis=0) == pytest.approx([0, 0], abs=1e-4)


@pytest.mark.parametrize("random", [RANDOM[0], RANDOM[-1]], ids=str)
def test_plain_stan_states_the_grouped_model_with_a_lone_species(random, plain):
    rng = np.random.default_rng(len(random))
    model, data = awkward_survey(rng, species=7, least_visits=1, random=random)
    groups = Groups(column="guild", names=("a", "lone", "b"), index=(0, 2, 1, 0, 2, 2, 0))
    model = model.pooled_as("grouped", groups)
    stan, gaps = plain(model, data), []
    for _ in range(3):
        point = stan.random_point(rng)
        values, density = stan.natural_density(point)
        likelihood = by_hand.log_likelihood(model, data, values)
        assert stan.variables([point])[0]["log_lik"].sum() == pytest.approx(likelihood)
        gaps.append(density - likelihood - log_prior(model, values, [[0, 3, 6], [1, 4, 5]]))
    assert np.ptp(gaps) < 1e-4


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), days=st.sampled_from([None, 2]))
def test_score_and_information_are_the_derivatives(seed, days):
    rng = np.random.default_rng(seed)
    model, data = awkward_survey(rng, days=days)
    at, way = rng.normal(size=(2, model.species, 6))
    score, information = score_and_information(sufficient_statistics(data), at, observed=True)
    below, here, above = (
        by_hand.log_likelihood(model, data, {"coefficients": at + step * way})
        for step in (-1e-4, 0, 1e-4)
    )
    assert (score * way).sum() == pytest.approx((above - below) / 2e-4, abs=1e-4)
    curvature = np.einsum("kp,kpq,kq", way, information, way)
    assert curvature == pytest.approx((2 * here - above - below) / 1e-8, abs=1e-3)
