"""Sampling with the Stan programs: a pilot, and then the rest in the light of what it showed."""

from dataclasses import replace

import numpy as np

from occstan import progress
from occstan.inference.chains import ChainEnds, Chains
from occstan.inference.launch import Launch
from occstan.inference.sampler import DIGITS, Sampler, learns_scales, next_seed
from occstan.inference.stan_data import has_few_sites, stan_data
from occstan.inference.walls import with_walls
from occstan.model.dataset import Dataset
from occstan.model.model import Model

# The first part of the draws shows what the coordinates missed, if it has enough of them.
PILOT_SHARE, FEWEST_PILOT_DRAWS = 0.1, 160
# With few sites, it must be long enough to come upon the tail of a very wide community.
SPARSE_PILOT_SHARE = 0.15
# Iterations that find the step size again, once the metric has changed or the pilot has diverged.
RETUNING = 30
# The acceptance rate to go on with, if the pilot diverged.
CAREFUL = 0.9
# A path of length pi goes half way round a standard normal, which would leave its square as it was.
# A learnt metric leaves correlations, and those make for longer ways round.
PATH, LEARNT_PATH = 2.5, 3.0
# A short run has no draws to spare for its spreads, which mix best at about a quarter turn.
SHORT_RUN, SHORT_RUN_SHARE = 4000, 0.72
# If NUTS took longer paths than this, the coordinates are too poor to do without it.
LONGEST_PILOT_PATH = 10
# A fixed path is kept or lost whole, so its steps are shorter than those of NUTS.
STEP_SHARE = 0.85
# A standard deviation that changes sign has a large variance, though its steps must stay short.
LARGEST_VARIANCE = 4
# The share of all the draws that shows a very wide community which the pilot did not reach.
MISSED_TAIL = 0.005
WIDENED = "The species may differ very widely, so the chains start again in other coordinates."


def sample(
    model: Model,
    data: Dataset,
    sampler: Sampler,
    seed: int,
    *,
    cores: int = 1,
    after: ChainEnds | None = None,
    digits: int = DIGITS,
) -> Chains:
    """Run new chains, or carry on those that ended at `after`."""
    if after:
        return Launch(model, data, after.data, sampler, seed, cores, digits, after).run()
    whole = Launch(model, data, stan_data(model, data), sampler, seed, cores, digits)
    first = round((SPARSE_PILOT_SHARE if has_few_sites(data) else PILOT_SHARE) * sampler.draws)
    if first * sampler.chains < FEWEST_PILOT_DRAWS:
        return whole.run()

    launch = replace(whole, sampler=sampler.but(draws=first), learns=learns_scales(model))
    chains = launch.run()
    if not (walls := with_walls(model, whole.values, chains)):
        chains = _after_pilot(whole, chains)
        walls = with_walls(model, whole.values, chains, MISSED_TAIL)
    if not walls:
        return chains
    progress.go_on(sampler.but(draws=chains.draws.shape[1]).iterations, WIDENED)
    return _after_pilot(whole, replace(launch, values=walls).run())


def _after_pilot(whole: Launch, pilot: Chains) -> Chains:
    (ends,), rest = pilot.ends, whole.sampler.but(draws=whole.sampler.draws - pilot.draws.shape[1])
    launch = replace(whole, values=ends.data, sampler=rest, seed=next_seed(whole.seed, 2))
    if ends.metric is not None:
        ends = replace(ends, metric=np.minimum(ends.metric, LARGEST_VARIANCE))
    if pilot.health.diverges:
        ends = _retuned(launch, ends, max(rest.adapt_delta, CAREFUL))
    elif learns_scales(whole.model):
        ends = _retuned(launch, ends, rest.adapt_delta)
    if _needs_no_nuts(whole, pilot):
        ends = _with_fixed_paths(ends, whole.sampler)
    return pilot.followed_by(replace(launch, after=ends).run())


def _retuned(launch: Launch, ends: ChainEnds, adapt_delta: float) -> ChainEnds:
    """Stan shows where a warm-up ended only in the draws that follow it."""
    sampler = launch.sampler.but(warmup=RETUNING, draws=2, thin=1, adapt_delta=adapt_delta)
    progress.advance(0, sampler.iterations)
    seed = next_seed(launch.seed, 0)
    return replace(launch, sampler=sampler, seed=seed, after=ends, retunes=True).run().ends[0]


def _needs_no_nuts(whole: Launch, pilot: Chains) -> bool:
    """Whether the posterior is near a standard normal, and no extra care was asked for."""
    health = pilot.health
    return (
        not has_few_sites(whole.data)
        and not (health.diverges or health.is_wide)
        and pilot.ends[0].step_size * health.gradients / health.draws < LONGEST_PILOT_PATH
        and whole.sampler.adapt_delta <= Sampler().adapt_delta
    )


def _with_fixed_paths(ends: ChainEnds, sampler: Sampler) -> ChainEnds:
    """NUTS follows a path both ways and ends half way along, so it takes twice the steps."""
    path, step = PATH if ends.metric is None else LEARNT_PATH, STEP_SHARE * ends.step_size
    if sampler.chains * sampler.draws < SHORT_RUN:
        path *= SHORT_RUN_SHARE
    steps = min(max(round(path / step), 2), 2**sampler.max_depth)
    return replace(ends, step_size=step, steps=steps)
