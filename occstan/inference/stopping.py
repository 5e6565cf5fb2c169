"""Sampling until the draws are good enough to report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from occstan import progress
from occstan.inference.chains import Chains, Health
from occstan.inference.diagnostics import gelman_rubin
from occstan.inference.engines import sample
from occstan.inference.refresh import refreshed
from occstan.inference.run import Run
from occstan.inference.sampler import DIGITS, Sampler, learns_scales, next_seed
from occstan.model.dataset import Dataset
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import Model
from occstan.words import count


@dataclass(frozen=True)
class Standard:
    """What Stan's draws must reach. JAGS runs as it is told to, as the published study did.

    Attributes:
        strict: judge every quantity and its tails, and after divergences start again with
            smaller steps. Otherwise judge the bulk of the effects, and then of the community.
        community_ess: what the community's means and standard deviations need, if not `strict`.
        retries: how many times the chains may go on or start again, for each judgement.
        longest: chains do not go on past this many times the iterations asked for.
    """

    rhat: float
    ess: float
    strict: bool
    retries: int
    longest: int
    community_ess: float = 0

    def of_logits(self, health: Health) -> tuple[float, float]:
        """The R-hat and ESS that coefficients and the community's parameters need."""
        return (max(self.rhat, WIDE_RHAT), WIDE_ESS) if health.is_wide else (self.rhat, self.ess)


FIT_STANDARD = Standard(rhat=1.01, ess=400, strict=True, retries=4, longest=64)
STUDY_STANDARD = Standard(rhat=1.1, ess=400, community_ess=100, strict=False, retries=3, longest=32)
# In a very wide community the logits wander in a tail so far out that no probability moves with
# them. `experiments/sparse.py` shows that effects are right with these, and rare divergences.
WIDE_RHAT, WIDE_ESS = 1.05, 100
# Estimates of ESS are noisy, so a study's fit does not wait for its very last effects.
STRAGGLERS = 0.1
# A fit has few retries, so none is spent on a trifle, and the last leaves a margin.
LEAST_SHORTFALL, LAST_MARGIN, MOST_GROWTH = 1.2, 2, 4
BRISK_DEPTH, BOLDNESS = 4, 1.5
# Printing draws is a quarter of a study's time, and it keeps only their summaries.
STUDY_DIGITS = 4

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
    most_draws: int = 0,
) -> Run:
    """A fit that goes on keeps up to `most_draws` from each chain, and past that is thinned."""

    def paced(settings: Sampler) -> Sampler:
        if standard.strict or learns_scales(model) or settings.thin > 1:
            return settings
        return briskly(settings)

    def judged(chains: Chains) -> Run:
        if standard.strict and _can_refresh(model, chains):
            chains = replace(chains, draws=refreshed(model, data, chains.draws, next_seed(seed, 3)))
        return Run.of(model, data, sampler, chains)

    digits = DIGITS if standard.strict else STUDY_DIGITS
    draw = partial(sample, model, data, cores=cores, digits=digits)
    run = judged(draw(paced(sampler), seed))
    stages: list[tuple[Judge, Remedy]] = [
        (_judge_effects, _lengthen),
        (_judge_community, _thin),
        (_judge_thinned_effects, _lengthen),
    ]
    if standard.strict:
        stages = [(_judge_all, partial(_restart_or_go_on, most_draws))]
    most_iterations = standard.longest * sampler.draws * sampler.thin
    for judge, remedy in stages if sampler.engine == "stan" else []:
        for retry in range(standard.retries):
            room = most_iterations // (run.sampler.draws * run.sampler.thin)
            shortfall = judge(run, standard)
            if standard.strict and shortfall > 1 and retry == standard.retries - 1:
                shortfall *= LAST_MARGIN
            if not (step := remedy(run, shortfall, room)):
                break
            seed, (kept, sampler) = next_seed(seed, 1, retry), step
            rest = sampler.but(draws=sampler.draws - kept.draws.shape[1]) if kept else sampler
            _announce(run, rest, kept)
            more = draw(paced(rest), seed, after=kept.ends if kept else ())
            run = judged(kept.followed_by(more) if kept else more)
    return run


def briskly(sampler: Sampler) -> Sampler:
    """For a study, whose effects gain little from long paths, small steps or a long warm-up."""
    bolder = max(1 - BOLDNESS * (1 - sampler.adapt_delta), 0.1)
    depth = min(sampler.max_depth, BRISK_DEPTH)
    return sampler.but(warmup=sampler.warmup // 2, max_depth=depth, adapt_delta=bolder)


def _can_refresh(model: Model, chains: Chains) -> bool:
    """Where a gradient is costly, and there are enough draws to fit a proposal to."""
    is_costly = any(end.data["A"] or (model.random and end.data["N"]) for end in chains.ends)
    return is_costly and math.prod(chains.draws.shape) >= 2 * FIT_STANDARD.ess


def _announce(run: Run, rest: Sampler, kept: Chains | None) -> None:
    label, parts = MODEL_LABELS[run.model.name], len(run.chains.ends)
    if kept:
        more = parts * rest.but(warmup=0).iterations
        why = f"Some estimates have not settled, so the chains go on for {more:,} more iterations."
    else:
        more, diverged = parts * rest.iterations, count(run.chains.divergences, "step")
        why = f"{diverged} diverged, so the chains start again with smaller steps."
    progress.go_on(more, f"{label}: {why}")


def _judge_effects(run: Run, standard: Standard) -> float:
    ess = np.quantile(run.effect_summary["ess_bulk"], STRAGGLERS, method="lower")
    unmixed = not np.all(gelman_rubin(run.effect_draws) <= standard.rhat)
    return float(np.fmax(standard.ess / ess, 1.5 if unmixed else 0))


def _judge_community(run: Run, standard: Standard) -> float:
    """Effects mix well even while the chains are still climbing to a very wide community."""
    summary = run.community_summary[1]
    return standard.community_ess / summary["ess_bulk"].min() if summary else 0


def _judge_thinned_effects(run: Run, standard: Standard) -> float:
    """Draws that swing from side to side are worth less once every other one is dropped."""
    return _judge_effects(run, standard) if run.sampler.thin > 1 else 0


def _judge_all(run: Run, standard: Standard) -> float:
    def shortfall(table: pd.DataFrame, rhat: float, ess: float) -> float:
        fewest = table[["ess_bulk", "ess_tail"]].min().min()
        return float(np.fmax(ess / fewest, (table["rhat"].max() - 1) / (rhat - 1)))

    needs = [(standard.rhat, standard.ess), standard.of_logits(run.chains.health)]
    # No amount of care gives a short run the effective draws of a long one.
    if (total := run.sampler.chains * run.sampler.draws) < 2 * standard.ess:
        needs = [(1.1, total / 4)] * 2
    tables = pd.DataFrame(run.effect_summary), pd.concat([run.summary, run.total_summary])
    return max(shortfall(x, *need) for x, need in zip(tables, needs, strict=True) if len(x))


def _lengthen(run: Run, shortfall: float, room: int) -> Next:
    if shortfall <= 1 or room < 2:
        return None
    growth = min(1.15 * shortfall, MOST_GROWTH, room)
    return run.chains, run.sampler.but(draws=round(run.sampler.draws * growth))


def _thin(run: Run, shortfall: float, room: int) -> Next:
    """As many draws as before, from longer chains."""
    if shortfall <= 1 or (stride := _stride(shortfall, room)) < 2:
        return None
    return run.chains.thinned(stride), run.sampler.but(thin=run.sampler.thin * stride)


def _restart_or_go_on(most_draws: int, run: Run, shortfall: float, room: int) -> Next:
    if not run.chains.health.diverges:
        longer = _lengthen(run, max(shortfall, LEAST_SHORTFALL), room) if shortfall > 1 else None
        return longer if longer and longer[1].draws <= most_draws else _thin(run, shortfall, room)
    old = run.sampler
    return None, old.but(warmup=2 * old.warmup, adapt_delta=1 - (1 - old.adapt_delta) / 3)


def _stride(shortfall: float, room: int) -> int:
    return min(math.ceil(1.2 * shortfall), MOST_GROWTH, room)
