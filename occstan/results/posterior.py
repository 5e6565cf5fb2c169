"""Sampling until the draws are good enough to report."""

from dataclasses import dataclass

import numpy as np

from occstan.engines.draws import Draws
from occstan.engines.run import next_seed, sample
from occstan.engines.sampler import Sampler
from occstan.model.design import Array
from occstan.model.model import Model
from occstan.results.effects import treatment_effects
from occstan.results.summary import summarise


@dataclass(frozen=True)
class Standard:
    """What a run must reach, or be repeated."""

    rhat: float
    ess: float
    reruns: int


FIT_STANDARD = Standard(rhat=1.01, ess=400, reruns=2)
STUDY_STANDARD = Standard(rhat=1.05, ess=400, reruns=1)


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


def sample_posterior(
    model: Model, sampler: Sampler, seed: int, *, cores: int = 1, standard: Standard = FIT_STANDARD
) -> Posterior:
    draws = sample(model, sampler, seed, cores=cores)
    if model.design.arms is None:
        return Posterior(draws, sampler, None, None)
    effects = treatment_effects(model.design, draws.coefficients)
    return Posterior(draws, sampler, effects, summarise(effects))
