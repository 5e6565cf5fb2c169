"""Effective draws for each CPU-second: occstan and its peers, on the study's designs."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from experiments.benchmark import plain, spoccupancy
from experiments.benchmark.study_cost import paper, shortened
from occstan.inference import engines
from occstan.inference.sampler import FIT_SAMPLERS, Sampler
from occstan.inference.stopping import sample_to_standard
from occstan.inference.summary import summarise
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.effects import treatment_effects
from occstan.model.model import Model
from occstan.model.vectors import as_draws, as_vectors
from occstan.study.clock import cpu_seconds
from occstan.study.simulate import Cell

# Peers' runs are cut by having fewer chains, which changes neither their cost nor their ESS per
# chain, so leaves the rate alone.
PEER_CHAINS = 2
JAGS_SHARE = 0.1
# Every sampler is timed over one run. This one adds what a user's fit does next: it checks the
# draws and, if any quantity falls short, carries on and thins.
CHECKED = "occstan with checks"


class Size(NamedTuple):
    """A cell of the study, with a run of spOccupancy that is long enough to measure its ESS."""

    species: int
    sites: int
    visits: int
    effect_mean: float
    effect_sd: float
    iterations: int
    thin: int


# spOccupancy stores every site's state with each draw, so thinning it raises its rate.
SIZES = {
    "25 species, 6 x 2": Size(25, 6, 2, 0, 1, iterations=20_000, thin=10),
    "25 species, 20 x 4": Size(25, 20, 4, 2, 1, iterations=7_500, thin=5),
    "50 species, 40 x 8": Size(50, 40, 8, 1, 0.5, iterations=2_000, thin=2),
}


def size_cell(size: Size, seed: int) -> Cell:
    """With the treatment centred, as in a user's fit."""
    cells = {tuple(cell.key.values())[:5]: cell for cell in paper(seed).cells}
    return replace(cells[size[:5]], coding="centred")


def on_simulated(case: str, sampler: str, number: int, seed: int, length: float) -> dict[str, Any]:
    size = SIZES[case]
    replicate = size_cell(size, seed).draw(number)
    model = replicate.model.pooled_as("msom")
    return _measure(
        model, replicate.data, sampler, replicate.seed >> 1, size.iterations * length, size.thin
    )


def _measure(
    model: Model, data: Dataset, sampler: str, seed: int, iterations: float, thin: int
) -> dict[str, Any]:
    """Time one run, and give the bulk ESS of its effects."""
    divergences = 0
    if sampler == "plain Stan":
        plain.program()
    elif sampler != "spOccupancy":
        engines.prepare("jags" if sampler == "JAGS" else "stan", ["msom"])
    started = cpu_seconds()
    if sampler in ("occstan", CHECKED):
        own = FIT_SAMPLERS["stan"]
        if sampler == CHECKED:
            chains = sample_to_standard(model, data, own, seed).chains
        else:
            chains = engines.sample(model, data, own, seed)
        coefficients, divergences = as_vectors(model, chains.draws), chains.divergences
    elif sampler == "plain Stan":
        coefficients, divergences = plain.sample(model, data, PEER_CHAINS, seed)
    elif sampler == "JAGS":
        settings = shortened(JAGS_SHARE).but(chains=PEER_CHAINS)
        coefficients = as_vectors(model, engines.sample(model, data, settings, seed).draws)
    seconds = cpu_seconds() - started
    if sampler == "spOccupancy":
        # Its default burn-in is a tenth of the run.
        warmup, kept = max(int(0.1 * iterations), 20), max(int(0.9 * iterations / thin), 20)
        settings = Sampler(chains=PEER_CHAINS, warmup=warmup, draws=kept, thin=thin)
        coefficients, seconds = spoccupancy.sample(model, data, settings, seed)

    effects = treatment_effects(model, data, as_draws(model, {"coefficients": coefficients}))
    return rates(effects, seconds, divergences)


def rates(quantities: Array, seconds: float, divergences: int = 0) -> dict[str, Any]:
    """From draws with the chain and the draw first."""
    ess = summarise(quantities.reshape(*quantities.shape[:2], -1))["ess_bulk"]
    return {
        "cpu_seconds": seconds,
        "worst_ess": float(ess.min()),
        "median_ess": float(np.median(ess)),
        "divergences": int(divergences),
    }
