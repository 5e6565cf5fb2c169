"""Sampling until the draws are good enough to report."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from occstan.inference.chains import Chains
from occstan.inference.diagnostics import gelman_rubin
from occstan.inference.engines import next_seed, sample
from occstan.inference.run import Run
from occstan.inference.sampler import Sampler
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.reported import COMMUNITY_KINDS


@dataclass(frozen=True)
class Standard:
    """What Stan's draws must reach. JAGS runs as it is told to, as the published study did.

    Attributes:
        strict: judge every quantity and its tails, and after a divergence start again with
            smaller steps. Otherwise judge the bulk of the effects, and then of the community.
        community_ess: what the community's means and standard deviations need.
        retries: how many times the chains may go on or start again, for each judgement.
        longest: chains are not thinned past this many times the iterations asked for.
    """

    rhat: float
    ess: float
    community_ess: float
    strict: bool
    retries: int
    longest: int


FIT_STANDARD = Standard(rhat=1.01, ess=400, community_ess=400, strict=True, retries=3, longest=64)
STUDY_STANDARD = Standard(rhat=1.1, ess=400, community_ess=100, strict=False, retries=3, longest=32)
# Estimates of ESS are noisy, so a study's fit does not wait for its very last effects.
STRAGGLERS = 0.1
MOST_GROWTH = 4

# A judge says roughly how many times longer the chains need to be. Given that, and how many times
# longer they may get, a remedy gives the draws to keep and the settings to go on with, if any.
Judge = Callable[[Run, Standard], float]
Next = tuple[Chains | None, Sampler] | None
Remedy = Callable[[Run, float, int], Next]


def sample_to_standard(
    model: Model,
    data: Dataset,
    sampler: Sampler,
    seed: int,
    *,
    cores: int = 1,
    standard: Standard = FIT_STANDARD,
) -> Run:
    run = Run.of(model, data, sampler, sample(model, data, sampler, seed, cores=cores))
    stages: list[tuple[Judge, Remedy]] = [(_judge_effects, _lengthen), (_judge_community, _thin)]
    if standard.strict:
        stages = [(_judge_all, _restart_or_thin)]
    most_iterations = standard.longest * sampler.draws * sampler.thin
    for judge, remedy in stages if sampler.engine == "stan" else []:
        for retry in range(standard.retries):
            room = most_iterations // (run.sampler.draws * run.sampler.thin)
            if not (step := remedy(run, judge(run, standard), room)):
                break
            seed, (kept, sampler) = next_seed(seed, 1, retry), step
            rest = sampler.but(draws=sampler.draws - kept.draws.shape[1]) if kept else sampler
            more = sample(model, data, rest, seed, cores=cores, after=kept.ends if kept else ())
            run = Run.of(model, data, sampler, kept.followed_by(more) if kept else more)
    return run


def _judge_effects(run: Run, standard: Standard) -> float:
    ess = np.quantile(run.effect_summary["ess_bulk"], STRAGGLERS, method="lower")
    unmixed = not np.all(gelman_rubin(run.effect_draws) <= standard.rhat)
    return float(np.fmax(standard.ess / ess, 1.5 if unmixed else 0))


def _judge_community(run: Run, standard: Standard) -> float:
    """Effects mix well even while the chains are still climbing to a very wide community."""
    summary = run.community_summary[1]
    return standard.community_ess / summary["ess_bulk"].min() if summary else 0


def _judge_all(run: Run, standard: Standard) -> float:
    judged = pd.concat([run.summary, pd.DataFrame(run.effect_summary)])
    ess, rhat = judged[["ess_bulk", "ess_tail"]].min(axis=1), judged["rhat"].max()
    total = run.sampler.chains * run.sampler.draws
    # No amount of care gives a short run the effective draws of a long one.
    if total < 2 * standard.ess:
        return float(max(total / 4 / ess.min(), (rhat - 1) / 0.1))
    needed = np.where(judged["kind"].isin(COMMUNITY_KINDS), standard.community_ess, standard.ess)
    return float(max((needed / ess).max(), (rhat - 1) / (standard.rhat - 1)))


def _lengthen(run: Run, shortfall: float, room: int) -> Next:
    if shortfall <= 1:
        return None
    growth = min(1.15 * shortfall, MOST_GROWTH)
    return run.chains, run.sampler.but(draws=round(run.sampler.draws * growth))


def _thin(run: Run, shortfall: float, room: int) -> Next:
    """As many draws as before, from longer chains."""
    if shortfall <= 1 or (stride := _stride(shortfall, room)) < 2:
        return None
    return run.chains.thinned(stride), run.sampler.but(thin=run.sampler.thin * stride)


def _restart_or_thin(run: Run, shortfall: float, room: int) -> Next:
    if not run.chains.divergences:
        return _thin(run, shortfall, room)
    old = run.sampler
    thin, delta = old.thin * _stride(shortfall, room), 1 - (1 - old.adapt_delta) / 5
    return None, old.but(warmup=2 * old.warmup, thin=thin, adapt_delta=delta)


def _stride(shortfall: float, room: int) -> int:
    return min(math.ceil(1.3 * shortfall), MOST_GROWTH, room)
