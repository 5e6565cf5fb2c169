"""The CPU time of the whole published study, estimated from a stratified sample of its fits."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occstan.inference import engines
from occstan.inference.sampler import STUDY_SAMPLERS, Sampler
from occstan.model.arrays import Array
from occstan.model.model import ModelName
from occstan.study.clock import cpu_seconds
from occstan.study.jobs import Job, prepare_worker, run_job
from occstan.study.settings import Study, read_study
from occstan.study.simulate import Cell

PAPER = Path(__file__).parents[1] / "paper.toml"
# The shortest run that keeps the protocol's proportions: 50 iterations of burn-in and 20 draws.
SHORTEST_SHARE = 1 / 80


@dataclass(frozen=True)
class Pick:
    """A unit of a sample. Weighted by `weight`, the picks' values add up to the units' total."""

    unit: int
    stratum: int
    weight: float


@cache
def paper(seed: int) -> Study:
    """The published study, on fresh surveys."""
    return read_study(PAPER)[0].model_copy(update={"seed": seed})


def records(cell: Cell) -> int:
    return cell.species * cell.sites * cell.visits


def stratified_sample(
    sizes: Array, chances: Array, strata: int, each: int, copies: int, rng: np.random.Generator
) -> list[Pick]:
    """Cut units, in order of size, into strata of equal total chance, and pick `each` from each.

    Picks are independent and in proportion to `chances`, so the estimator of the total is
    Hansen and Hurwitz's. It is unbiased whatever the chances, and best if they follow the values.
    Each unit stands for `copies` replicates.
    """
    order = np.argsort(sizes, kind="stable")
    before = np.cumsum(chances[order]) - chances[order]
    labels = (strata * before / chances.sum()).astype(int)
    picks = []
    for stratum in np.unique(labels):
        units = order[labels == stratum]
        total = chances[units].sum()
        for unit in rng.choice(units, each, p=chances[units] / total):
            weight = copies * total / chances[unit] / each
            picks.append(Pick(int(unit), int(stratum), float(weight)))
    return picks


def estimate_total(picks: pd.DataFrame, column: str) -> tuple[float, float]:
    """The total over all units, and its standard error."""
    parts = (picks["weight"] * picks[column]).groupby(picks["stratum"])
    return parts.sum().sum(), np.sqrt((parts.size() * parts.var()).sum(skipna=False))


def shortened(share: float) -> Sampler:
    """The published JAGS protocol, with burn-in and sampling cut to this share."""
    full = STUDY_SAMPLERS["jags"]
    return full.but(warmup=round(share * full.warmup), draws=round(share * full.draws))


def stan_cost(cell: Cell, number: int) -> dict[str, Any]:
    """One replicate as the study runs it: simulation, three models, any reruns and the rows."""
    fitting = paper(cell.seed).fitting
    prepare_worker("stan", fitting.models)
    started = cpu_seconds()
    tables = run_job(Job(cell, [number], fitting))
    seconds = cpu_seconds() - started
    effects = pd.DataFrame(tables["effects"]).query("status != 'undetected'")
    settled = effects["gelman_rubin"] <= paper(cell.seed).thresholds.rhat
    return {
        "cpu_seconds": seconds,
        "effects": len(effects),
        "enough_ess": int((effects["ess_bulk"] >= 400).sum()),
        "filtered": int((~settled).groupby(effects["species_id"]).transform("any").sum()),
    }


def jags_cost(cell: Cell, number: int, name: ModelName, share: float) -> dict[str, Any]:
    """One fit under the published protocol, carried along a line from two shortened runs.

    Every iteration of a Gibbs sampler costs about the same, and the line's intercept holds the
    compiling and adapting. With a share of 1 the whole protocol is run instead.
    """
    replicate = cell.draw(number)
    detections = replicate.data.detections[(replicate.data.detections == 1).any(axis=1)]
    base = replace(replicate.model, species=len(detections), priors=paper(cell.seed).priors)
    model, data = base.pooled_as(name), replace(replicate.data, detections=detections)
    engines.prepare("jags", [name])

    def seconds(share: float) -> float:
        started = cpu_seconds()
        engines.sample(model, data, shortened(share), replicate.seed)
        return cpu_seconds() - started

    longer = seconds(share)
    slope = (longer - seconds(SHORTEST_SHARE)) / (share - SHORTEST_SHARE) if share < 1 else 0
    return {"cpu_seconds": longer + slope * (1 - share)}
