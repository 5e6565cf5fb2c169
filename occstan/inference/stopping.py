"""Sampling until the draws are good enough to report."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from occstan.inference.diagnostics import gelman_rubin
from occstan.inference.draws import Draws
from occstan.inference.engines import next_seed, sample
from occstan.inference.run import Posterior
from occstan.inference.sampler import Sampler
from occstan.model.formulas import Formulas
from occstan.model.model import Model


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


def sample_posterior(
    model: Model,
    sampler: Sampler,
    seed: int,
    *,
    cores: int = 1,
    standard: Standard = FIT_STANDARD,
    formulas: Formulas | None = None,
) -> Posterior:
    posterior = Posterior.of(model, sample(model, sampler, seed, cores=cores), sampler, formulas)
    judges = [_judge_all] if standard.strict else [_judge_effects, _judge_community]
    most_iterations = standard.longest * sampler.draws * sampler.thin
    for judge in judges if sampler.engine == "stan" else []:
        for retry in range(standard.retries):
            draws, sampler = posterior.draws, posterior.sampler
            shortfall = judge(posterior, standard)
            room = most_iterations // (sampler.draws * sampler.thin)
            stride = min(math.ceil(1.3 * shortfall), MOST_GROWTH, room)
            kept: Draws | None
            if standard.strict and draws.divergences:
                kept, sampler = None, _more_careful(sampler, stride)
            elif shortfall <= 1:
                break
            elif judge is _judge_effects:
                growth = min(1.15 * shortfall, MOST_GROWTH)
                kept, sampler = draws, sampler.but(draws=round(sampler.draws * growth))
            elif stride < 2:
                break
            else:  # As many draws as before, from longer chains.
                kept, sampler = draws.thinned(stride), sampler.but(thin=sampler.thin * stride)
            seed = next_seed(seed, 1, retry)
            draws = _complete(kept, model, sampler, seed, cores)
            posterior = Posterior.of(model, draws, sampler, formulas)
    return posterior


def _more_careful(sampler: Sampler, stride: int) -> Sampler:
    delta = 1 - (1 - sampler.adapt_delta) / 5
    return sampler.but(warmup=2 * sampler.warmup, thin=sampler.thin * stride, adapt_delta=delta)


def _complete(kept: Draws | None, model: Model, sampler: Sampler, seed: int, cores: int) -> Draws:
    """The sampler's number of draws: those kept, and more from where their chains stopped."""
    if kept is None:
        return sample(model, sampler, seed, cores=cores)
    rest = sampler.but(draws=sampler.draws - kept.coefficients.shape[1])
    return kept.followed_by(sample(model, rest, seed, cores=cores, after=kept.ends))


# A judge says roughly how many times longer the chains need to be.


def _judge_effects(posterior: Posterior, standard: Standard) -> float:
    assert posterior.effects is not None and posterior.effect_summary is not None
    ess = np.quantile(posterior.effect_summary["ess_bulk"], STRAGGLERS, method="lower")
    unmixed = not np.all(gelman_rubin(posterior.effects) <= standard.rhat)
    return float(np.fmax(standard.ess / ess, 1.5 if unmixed else 0))


def _judge_community(posterior: Posterior, standard: Standard) -> float:
    """Effects mix well even while the chains are still climbing to a very wide community."""
    summary = posterior.community_summary
    return standard.community_ess / summary["ess_bulk"].min() if summary else 0


def _judge_all(posterior: Posterior, standard: Standard) -> float:
    judged = pd.concat([posterior.coefficient_summary, pd.DataFrame(posterior.effect_summary)])
    ess, rhat = judged[["ess_bulk", "ess_tail"]].min().min(), judged["rhat"].max()
    total = posterior.sampler.chains * posterior.sampler.draws
    # No amount of care gives a short run the effective draws of a long one.
    if total < 2 * standard.ess:
        return float(max(total / 4 / ess, (rhat - 1) / 0.1))
    return float(max(standard.ess / ess, (rhat - 1) / (standard.rhat - 1)))
