"""Sampling until the draws are good enough to report."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from occstan.engines.draws import Draws
from occstan.engines.run import next_seed, sample
from occstan.engines.sampler import Sampler
from occstan.model.design import Array
from occstan.model.model import Model
from occstan.results.diagnostics import gelman_rubin
from occstan.results.effects import treatment_effects
from occstan.results.summary import summarise


@dataclass(frozen=True)
class Standard:
    """What Stan's draws must reach. JAGS runs as it is told to, as the published study did.

    Attributes:
        strict: judge every quantity and its tails, and after a divergence start again with
            smaller steps. Otherwise judge only the bulk of the effects.
        retries: how many times the chains may be lengthened or started again.
    """

    rhat: float
    ess: float
    strict: bool
    retries: int


FIT_STANDARD = Standard(rhat=1.01, ess=400, strict=True, retries=3)
STUDY_STANDARD = Standard(rhat=1.1, ess=400, strict=False, retries=3)
# Estimates of ESS are noisy, so a study's fit does not wait for its very last effects.
STRAGGLERS = 0.1
MOST_GROWTH = 4


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws, the sampler that made them and, given a treatment, each species' effect.

    Attributes:
        effects: chain x draw x species.
    """

    draws: Draws
    sampler: Sampler
    effects: Array | None
    effect_summary: dict[str, Array] | None

    @classmethod
    def of(cls, model: Model, draws: Draws, sampler: Sampler) -> Self:
        if model.design.arms is None:
            return cls(draws, sampler, None, None)
        effects = treatment_effects(model.design, draws.coefficients)
        return cls(draws, sampler, effects, summarise(effects))


def sample_posterior(
    model: Model, sampler: Sampler, seed: int, *, cores: int = 1, standard: Standard = FIT_STANDARD
) -> Posterior:
    posterior = Posterior.of(model, sample(model, sampler, seed, cores=cores), sampler)
    judge = _shortfall_of_all if standard.strict else _shortfall_of_effects
    for retry in range(standard.retries if sampler.engine == "stan" else 0):
        draws, shortfall = posterior.draws, judge(posterior, standard)
        seed = next_seed(seed, 1, retry)
        run = partial(sample, model, seed=seed, cores=cores)
        stride = min(math.ceil(1.3 * shortfall), MOST_GROWTH)
        if standard.strict and draws.divergences:
            sampler = sampler.but(
                warmup=2 * sampler.warmup,
                thin=sampler.thin * stride,
                adapt_delta=1 - (1 - sampler.adapt_delta) / 5,
            )
            draws = run(sampler)
        elif shortfall <= 1:
            break
        elif standard.strict:  # A user gets the number of draws asked for, from longer chains.
            sampler, kept = sampler.but(thin=sampler.thin * stride), draws.thinned(stride)
            extra = sampler.draws - kept.coefficients.shape[1]
            draws = kept.followed_by(run(sampler.but(draws=extra), after=draws.ends))
        else:
            extra = round(sampler.draws * min(1.15 * shortfall, MOST_GROWTH)) - sampler.draws
            draws = draws.followed_by(run(sampler.but(draws=extra), after=draws.ends))
            sampler = sampler.but(draws=sampler.draws + extra)
        posterior = Posterior.of(model, draws, sampler)
    return posterior


def _shortfall_of_effects(posterior: Posterior, standard: Standard) -> float:
    """Roughly how many times longer the chains need to be."""
    assert posterior.effects is not None and posterior.effect_summary is not None
    ess = np.quantile(posterior.effect_summary["ess_bulk"], STRAGGLERS, method="lower")
    unmixed = not np.all(gelman_rubin(posterior.effects) <= standard.rhat)
    return float(np.fmax(standard.ess / ess, 1.5 if unmixed else 0))


def _shortfall_of_all(posterior: Posterior, standard: Standard) -> float:
    draws = posterior.draws
    chains, length = draws.coefficients.shape[:2]
    community = np.concatenate([draws.community_mean, draws.community_sd], axis=2)
    community = community.reshape(chains, length, -1)
    quantities = [
        community[..., ~np.isnan(community[0, 0])],
        *np.unstack(draws.coefficients, axis=3),
    ]
    summaries = [summarise(values) for values in quantities if values.size]
    summaries += [posterior.effect_summary] if posterior.effect_summary else []
    ess = np.nanmin([np.fmin(s["ess_bulk"], s["ess_tail"]).min() for s in summaries])
    rhat = np.nanmax([s["rhat"].max() for s in summaries])
    # No amount of care gives a short run the effective draws of a long one.
    if chains * length < 2 * standard.ess:
        return float(max(chains * length / 4 / ess, (rhat - 1) / 0.1))
    return float(max(standard.ess / ess, (rhat - 1) / (standard.rhat - 1)))
