"""The MSOM in NumPyro as a peer, when the extra `benchmark` is installed.

It has our priors, z summed out, the terms that are linear in the logits summed beforehand, and
JAX's single precision. Compiling is not timed.
"""

import importlib.metadata
import importlib.util
import os
from functools import partial

import numpy as np

from occstan.inference.sampler import Sampler
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.vectors import level_positions, level_terms
from occstan.study.clock import cpu_seconds

FORMS = ("centred", "non-centred")


def version() -> str | None:
    return importlib.util.find_spec("numpyro") and importlib.metadata.version("numpyro")


def sample(
    model: Model, data: Dataset, sampler: Sampler, seed: int, form: str
) -> tuple[Array, int, float]:
    """Chain x draw x species x coefficient, the divergences, and the CPU seconds of sampling."""
    # XLA's threads would add to the CPU time by waiting for each other.
    os.environ["PJRT_NPROC"] = "1"
    import jax
    from numpyro import handlers
    from numpyro.infer import NUTS

    program = partial(_msom, model, data, form == "centred")
    kernel = NUTS(program)

    def step(state, _):
        state = kernel.sample(state, (), {})
        values = kernel.postprocess_fn((), {})(state.z)
        return state, (values["coefficients"], state.diverging)

    def chain(state):
        return jax.lax.scan(step, state, length=sampler.warmup + sampler.draws)[1]

    keys = jax.random.split(jax.random.PRNGKey(seed), sampler.chains)
    with handlers.seed(rng_seed=seed):
        starts = [kernel.init(key, sampler.warmup, None, (), {}) for key in keys]
    compiled = jax.jit(chain).lower(starts[0]).compile()
    started = cpu_seconds()
    chains = [jax.device_get(compiled(start)) for start in starts]
    seconds = cpu_seconds() - started
    draws, diverged = (np.array(part)[:, sampler.warmup :] for part in zip(*chains, strict=True))
    return draws, int(diverged.sum()), seconds


def _msom(model: Model, data: Dataset, centred: bool) -> None:
    import jax.numpy as jnp
    import numpyro
    from jax.nn import softplus
    from numpyro.distributions import HalfCauchy, HalfNormal, Normal

    def normal(name, mean, sd, shape):
        if centred:
            return numpyro.sample(name, Normal(mean, sd).expand(shape))
        deviates = numpyro.sample(f"{name}_raw", Normal().expand(shape))
        return numpyro.deterministic(name, mean + sd * deviates)

    x, w, looked, found, linear = _arrays(data)
    priors, (species, size), cut = model.priors, linear.shape, x.shape[1]
    mu = numpyro.sample("mu", Normal(0, priors.mean_sd).expand([size]))
    sigma = numpyro.sample("sigma", HalfCauchy(priors.sd_scale).expand([size]))
    coefficients = normal("coefficients", mu, sigma, (species, size))
    eta = coefficients[:, :cut] @ x.T
    if model.random:
        terms = level_terms(model)
        sds = numpyro.sample("sds", HalfNormal(priors.random_sd_scale).expand([2, terms[-1] + 1]))
        shared = normal("shared", 0, sds[0, terms], terms.shape)
        u = shared + normal("own", 0, sds[1, terms], (species, len(terms)))
        levels = level_positions(model, "occupancy", data.occupancy.levels)
        eta += u @ np.eye(len(terms))[levels].sum(axis=1).T
    # An array for each round of visits is quicker than one with a short last axis.
    missed = sum(
        made * softplus(coefficients[:, cut:] @ rows.T)
        for rows, made in zip(w, looked, strict=True)
    )
    odds = eta - missed
    units = jnp.where(found, odds, softplus(odds)) - softplus(eta)
    numpyro.factor("likelihood", units.sum() + (linear * coefficients).sum())


def _arrays(data: Dataset) -> tuple[Array, ...]:
    """Visits are round x unit x column, or round x species x unit. Those not made are zeros."""
    (species, visits), units = data.detections.shape, len(data.occupancy)
    turn = np.arange(visits) - np.searchsorted(data.visit_unit, data.visit_unit)
    w = np.zeros((turn.max() + 1, units, data.detection.matrix.shape[1]))
    y = np.full((turn.max() + 1, species, units), -1)
    w[turn, data.visit_unit] = data.detection.matrix
    y[turn, :, data.visit_unit] = data.detections.T
    x, hits = data.occupancy.matrix, data.detections == 1
    linear = np.hstack([np.zeros((species, x.shape[1])), hits @ data.detection.matrix])
    return x, w, y >= 0, (y == 1).any(axis=0), linear
