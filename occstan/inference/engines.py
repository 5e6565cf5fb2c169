"""One way to sample any model with any engine."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from occstan.inference import jags, stan
from occstan.inference.draws import ChainEnds, Draws
from occstan.inference.sampler import Engine, Sampler
from occstan.inference.toolchain.build import build_programs
from occstan.inference.toolchain.cmdstan import find_toolchain
from occstan.model.model import SMALLEST_GROUP, Model, ModelName


def prepare(engine: Engine, names: Sequence[ModelName]) -> None:
    """Fetch and build what these models need, unless the cache has it."""
    if engine == "jags":
        jags.prepare()
        return
    programs = {*names, "ssom", "msom"} - {"grouped"} if "grouped" in names else set(names)
    build_programs(sorted(programs))


def versions(engine: Engine) -> dict[str, str]:
    return {"jags": jags.version()} if engine == "jags" else {"cmdstan": find_toolchain().version}


def sample(
    model: Model, sampler: Sampler, seed: int, *, cores: int = 1, after: Sequence[ChainEnds] = ()
) -> Draws:
    """Run new chains or, given the `ends` of earlier draws, carry those on."""
    if model.name == "grouped":
        return _sample_groups(model, sampler, seed, cores, after)
    if sampler.engine == "jags":
        return jags.sample(model, sampler, seed, cores=cores)
    return stan.sample(model, sampler, seed, cores=cores, after=after[0] if after else None)


def next_seed(seed: int, *purpose: int) -> int:
    """A seed for a further run, unrelated to `seed` and to those for other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1)[0])


def _sample_groups(
    model: Model, sampler: Sampler, seed: int, cores: int, after: Sequence[ChainEnds]
) -> Draws:
    """Groups share no parameter, so each is a model of its own."""
    assert model.groups is not None
    shape, size = (sampler.chains, sampler.draws), len(model.pooled)
    coefficients = np.empty((*shape, len(model.groups), size))
    mean, sd = np.full((2, *shape, model.groups.max() + 1, size), np.nan)
    divergences = 0
    ends: tuple[ChainEnds, ...] = ()
    for i, group in enumerate(np.unique(model.groups).tolist()):
        members = model.groups == group
        name: ModelName = "msom" if members.sum() >= SMALLEST_GROUP else "ssom"
        part = replace(model, name=name, detections=model.detections[members], groups=None)
        draws = sample(
            part, sampler, next_seed(seed, 0, group), cores=cores, after=after[i : i + 1]
        )
        coefficients[:, :, members] = draws.coefficients
        mean[:, :, [group]], sd[:, :, [group]] = draws.community_mean, draws.community_sd
        divergences += draws.divergences
        ends += draws.ends
    return Draws(coefficients, mean, sd, divergences, ends)
