"""`python -m experiments.sparse`: are fits of the sparsest surveys right, settled and quick?

With no covariate, a species enters the likelihood only through its counts. So given the community's
six parameters, its effect and the chance of its counts are integrals in three dimensions. Weighting
draws of the six by those gives the MSOM's posterior, with no Markov chain.
"""

import secrets
import warnings
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy import stats
from scipy.special import expit, ndtri, softmax

import occstan
from experiments.benchmark.study_cost import paper
from experiments.running import as_survey, run_command, run_in_parallel, show
from occstan.inference import engines
from occstan.model.model import MODELS
from occstan.study.clock import cpu_seconds

SPECIES, SITES, VISITS = 60, 6, 2
PROPOSALS, POINTS = 8000, 2048


def survey_of(seed: int, number: int, sites: int, visits: int) -> occstan.Survey:
    """From each of the published study's nine scenarios in turn."""
    cell = paper(seed).cells[number % 9]
    sized = replace(cell, species=SPECIES, sites=sites, visits=visits, coding="centred")
    return as_survey(sized.draw(number))


def exact_effects(fit: occstan.Fit, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """For each kind of species, the error of the fit's mean and the mass below its interval's ends.

    The weights' own ESS comes second. The fit's draws only shape the proposal,
    which is wider than they are.
    """
    draws, priors = fit.posterior.draws, fit.model.priors
    seen = np.dstack([draws.community_mean[:, :, 0], np.arcsinh(draws.community_sd[:, :, 0])])
    seen = seen.reshape(-1, 6)
    proposal = stats.multivariate_t(seen.mean(axis=0), 1.2 * np.cov(seen.T), 5, seed=rng)
    points = proposal.rvs(PROPOSALS)
    points = points[(points[:, 3:] > 0).all(axis=1)]
    mu, sigma = points[:, :3], np.sinh(points[:, 3:])
    log_weight = stats.norm.logpdf(mu, 0, priors.mean_sd).sum(axis=1) - proposal.logpdf(points)
    log_weight += (stats.cauchy.logpdf(sigma, 0, priors.sd_scale) + np.log1p(sigma**2) / 2).sum(1)

    counts = fit.survey.detections.reshape(SPECIES, SITES, VISITS).sum(axis=2)
    arms = fit.survey.sites["treated"].to_numpy() == np.array([[0], [1]])
    table = np.column_stack([np.sign(counts) @ arms.T, counts.sum(axis=1)])
    kinds, first, kind = np.unique(table, axis=0, return_index=True, return_inverse=True)
    ends = fit.effects[["lower", "upper"]].to_numpy()[first]
    found = kinds[:, :2].sum(axis=1)
    powers = np.column_stack(
        [kinds[:, :2], SITES // 2 - kinds[:, :2], kinds[:, 2], VISITS * found - kinds[:, 2]]
    )
    uniform, results = (
        stats.qmc.Sobol(3, seed=rng).random(POINTS),
        np.empty((len(mu), len(kinds), 3)),
    )
    for row, (centre, spread) in enumerate(zip(mu, sigma, strict=True)):
        deviates = ndtri((uniform + rng.random(3)) % 1)
        intercept, response, detection = (centre + spread * deviates).T
        psi, p = expit([intercept - response / 2, intercept + response / 2]), expit(detection)
        parts = np.vstack([psi, 1 - psi * (1 - (1 - p) ** VISITS), p, 1 - p])
        chance, effect = np.exp(powers @ np.log(parts + 1e-30)), psi[1] - psi[0]
        total = chance.sum(axis=1) + 1e-300
        log_weight[row] += np.bincount(kind) @ np.log(total)
        below = [(chance * (effect < end[:, None])).sum(axis=1) for end in ends.T]
        results[row] = np.column_stack([chance @ effect, *below]) / total[:, None]
    weight = softmax(log_weight)
    exact = np.tensordot(weight, results, 1)
    means = fit.effects["mean"].to_numpy()[first]
    return np.column_stack([exact[:, 0] - means, exact[:, 1:]]), 1 / (weight @ weight)


def timed_compare(
    seed: int, number: int, sites: int, visits: int
) -> tuple[occstan.Comparison, float]:
    survey, started = survey_of(seed, number, sites, visits), cpu_seconds()
    with warnings.catch_warnings(action="ignore"):
        result = occstan.compare(survey, treatment="treated", seed=seed, cores=1, progress=False)
    return result, cpu_seconds() - started


def score(seed: int, number: int) -> dict:
    result, seconds = timed_compare(seed, number, SITES, VISITS)
    fits = [*result.fits.values(), result.detection_fit]
    exact, ess = exact_effects(result.fits["msom"], np.random.default_rng([seed, number]))
    return {
        "converged": not any(fit.sampling_problem for fit in fits),
        "is_wide": result.fits["msom"].run.chains.health.is_wide,
        "seconds": seconds,
        # These vary little, so a few will do.
        "ordinary_seconds": timed_compare(seed, number, 24, 3)[1] if number % 5 == 0 else np.nan,
        "largest_error_of_a_mean": np.abs(exact[:, 0]).max(),
        "least_coverage": (exact[:, 2] - exact[:, 1]).min(),
        "most_coverage": (exact[:, 2] - exact[:, 1]).max(),
        "ess_of_weights": ess,
    }


def main(
    surveys: Annotated[int, typer.Option(min=1)] = 20,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: fresh]")] = None,
    workers: Annotated[int | None, typer.Option(help="[default: one for each core]")] = None,
) -> None:
    """Run `compare` on 60 species at 6 sites with two visits, and at 24 sites with three."""
    seed = secrets.randbelow(2**30) if seed is None else seed
    engines.prepare("stan", MODELS)
    jobs = [partial(score, seed, number) for number in range(surveys)]
    show(table := pd.DataFrame(run_in_parallel(jobs, workers, "Surveys")))
    ratio = table["seconds"] / table["ordinary_seconds"].mean()
    print(
        f"{table['converged'].sum()} of {surveys} converged. A sparse survey cost "
        f"{ratio.median():.1f} times an ordinary one, and at most {ratio.max():.1f}. Seed {seed}."
    )


if __name__ == "__main__":
    run_command(main)
