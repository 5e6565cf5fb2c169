"""One way to sample any model with any engine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from occstan.inference import jags, stan
from occstan.inference.chains import ChainEnds, Chains, Health
from occstan.inference.sampler import DIGITS, Engine, Sampler, next_seed
from occstan.inference.toolchain.build import build_programs, cmdstan_version
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.model import Model


def prepare(engine: Engine, programs: Iterable[str]) -> None:
    """Fetch and build these, or what the models of these names need, unless the cache has it."""
    if engine == "jags":
        jags.prepare()
        return
    needs = (("ssom", "msom") if name == "grouped" else (name,) for name in programs)
    build_programs(sorted({name for names in needs for name in names}))


def versions(engine: Engine) -> dict[str, str]:
    return {"jags": jags.version()} if engine == "jags" else {"cmdstan": cmdstan_version()}


def sample(
    model: Model,
    data: Dataset,
    sampler: Sampler,
    seed: int,
    *,
    cores: int = 1,
    after: Sequence[ChainEnds] = (),
    digits: int = DIGITS,
) -> Chains:
    """Run new chains or, given the `ends` of earlier ones, carry those on."""
    if model.groups:
        one = partial(sample, sampler=sampler, cores=cores, digits=digits)
        return _sample_groups(model, data, one, seed, after)
    if sampler.engine == "jags":
        return jags.sample(model, data, sampler, seed, cores=cores)
    ends = after[0] if after else None
    return stan.sample(model, data, sampler, seed, cores=cores, after=ends, digits=digits)


def _sample_groups(
    model: Model, data: Dataset, one: Callable[..., Chains], seed: int, after: Sequence[ChainEnds]
) -> Chains:
    """Groups share no parameter, so each is a model of its own."""
    assert model.groups
    groups, parts = model.groups.members, []
    for number, (name, members) in enumerate(groups.items()):
        part = model.of_group(name)
        own, last = replace(data, detections=data.detections[members]), after[number : number + 1]
        parts.append(one(part, own, seed=next_seed(seed, 0, number), after=last))
    arrays = {}
    for key in model.parameters():
        having = [
            (part.draws[key], members)
            for part, members in zip(parts, groups.values(), strict=True)
            if key in part.draws.arrays
        ]
        arrays[key] = np.concatenate([array for array, _ in having], axis=2)
        if "community" not in parts[0].draws.dimensions(key):
            order = np.argsort(np.concatenate([members for _, members in having]))
            arrays[key] = arrays[key].take(order, axis=2)
    ends = tuple(end for part in parts for end in part.ends)
    return Chains(Draws(arrays), Health.total([part.health for part in parts]), ends)
