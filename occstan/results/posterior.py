"""Sampling until the draws are good enough to report."""

from dataclasses import dataclass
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
        strict: judge every quantity, its tails and any divergence, and start again with more care
            if one fails. Otherwise judge the bulk of the effects, and lengthen the chains.
        retries: how many times to do so.
    """

    rhat: float
    ess: float
    strict: bool
    retries: int


FIT_STANDARD = Standard(rhat=1.01, ess=400, strict=True, retries=2)
STUDY_STANDARD = Standard(rhat=1.1, ess=400, strict=False, retries=3)
# Estimates of ESS are noisy, so a study's fit does not wait for its very last effects.
STRAGGLERS = 0.1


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
    for retry in range(standard.retries if sampler.engine == "stan" else 0):
        if standard.strict:
            shortfall = _shortfall_of_all(posterior, standard)
        else:
            shortfall = _shortfall_of_effects(posterior, standard)
        if shortfall <= 1 and not (standard.strict and posterior.draws.divergences):
            break
        seed, sampler = next_seed(seed, 1, retry), posterior.sampler
        if standard.strict:
            sampler = sampler.more_careful(shortfall, diverged=posterior.draws.divergences > 0)
            draws = sample(model, sampler, seed, cores=cores)
        else:
            total = round(sampler.draws * min(1.15 * shortfall, 4))
            extra = sampler.model_copy(update={"draws": total - sampler.draws})
            more = sample(model, extra, seed, cores=cores, after=posterior.draws.ends)
            draws = posterior.draws.followed_by(more)
            sampler = sampler.model_copy(update={"draws": total})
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
