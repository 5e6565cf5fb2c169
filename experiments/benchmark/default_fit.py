"""The call that users make, with its warm-up, checks and retries, beside its peers."""

import warnings
from pathlib import Path
from typing import Any

import occstan
from experiments.benchmark import numpyro_peer, spoccupancy
from experiments.benchmark.efficiency import rates
from experiments.benchmark.surveys import CASES, survey_of
from occstan.inference.sampler import Sampler
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.study.clock import cpu_seconds

NUMPYRO = [f"NumPyro, {form}" for form in numpyro_peer.FORMS]
# Half of NumPyro's default warm-up is enough, and raises its rate.
NUMPYRO_CHAIN = Sampler(warmup=500, draws=1000)
# spOccupancy stores every site's state with each draw, so thinning it raises its rate.
SPOCCUPANCY_CHAIN = Sampler(warmup=750, draws=1350, thin=5)


def samplers() -> list[str]:
    peers = NUMPYRO * bool(numpyro_peer.version()) + ["spOccupancy"] * bool(spoccupancy.version())
    return ["occstan", *peers]


def measure(
    case: str, folder: Path | None, sampler: str, seed: int, length: float
) -> dict[str, Any]:
    """The bulk ESS of the MSOM's coefficients, and the CPU time that they took."""
    survey, options = survey_of(case, folder, seed), CASES[case].options
    if sampler == "occstan":
        started = cpu_seconds()
        with warnings.catch_warnings(action="ignore"):
            fit = occstan.fit(survey, seed=seed, progress=False, **options)
        seconds, draws = cpu_seconds() - started, fit.posterior.draws
        settled = {"converged": not fit.sampling_problem}
        return rates(draws.coefficients, seconds, draws.divergences) | settled

    model = build_model(survey, **options).pooled_as("msom")
    data, chains = Dataset.of(model, survey), CASES[case].peer_chains
    if sampler in NUMPYRO:
        form, settings = sampler.removeprefix("NumPyro, "), NUMPYRO_CHAIN.but(chains=chains)
        draws, divergences, seconds = numpyro_peer.sample(model, data, settings, seed, form)
        return rates(draws, seconds, divergences)
    warmup, kept = (
        max(round(length * each), 20)
        for each in (SPOCCUPANCY_CHAIN.warmup, SPOCCUPANCY_CHAIN.draws)
    )
    settings = SPOCCUPANCY_CHAIN.but(chains=chains, warmup=warmup, draws=kept)
    return rates(*spoccupancy.sample(model, data, settings, seed))
