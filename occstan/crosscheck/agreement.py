"""Each sampler's effects in one tidy frame, and how far apart they are."""

import numpy as np
import pandas as pd

from occstan.inference.diagnostics import ess, gelman_rubin
from occstan.inference.run import Run

# Chance alone takes one difference in 16,000 past this many Monte Carlo errors.
MOST_ERRORS = 4
# A saved summary has no usable Monte Carlo error: with three chains, n.eff is too noisy to give
# one. It is allowed that of a run with this many effective draws.
ASSUMED_ESS = 400


def sampled_effects(run: Run) -> pd.DataFrame:
    """The effects' summaries, with the Monte Carlo error of each mean."""
    table, draws = pd.DataFrame(run.effect_summary), run.effect_draws
    return table.assign(gelman_rubin=gelman_rubin(draws), mcse=table["sd"] / np.sqrt(ess(draws)))


def agreement(effects: pd.DataFrame) -> pd.DataFrame:
    """Stan's mean minus JAGS's, in Monte Carlo errors (`z`) and in posterior sds."""
    stan, jags = (
        effects[effects["engine"] == engine].reset_index(drop=True) for engine in ("stan", "jags")
    )
    difference = stan["mean"] - jags["mean"]
    error = np.hypot(stan["mcse"], jags["mcse"])
    allowed = np.hypot(stan["mcse"], jags["mcse"].fillna(jags["sd"] / np.sqrt(ASSUMED_ESS)))
    return stan[["species", "model", "detections"]].assign(
        stan=stan["mean"],
        jags=jags["mean"],
        difference=difference,
        mcse=error,
        z=difference / error,
        sd=stan["sd"],
        difference_in_sd=difference / stan["sd"],
        sd_ratio=stan["sd"] / jags["sd"],
        tolerance=MOST_ERRORS * allowed,
        agrees=difference.abs() <= MOST_ERRORS * allowed,
        contrast=stan["contrast"],
    )
