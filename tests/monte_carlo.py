"""Tolerances that come from Monte Carlo error, so that they hold for any seed on any CPU."""

import numpy as np
import pandas as pd
from scipy import special, stats

from occstan.inference.diagnostics import ess

# The chance that a right sampler fails one assertion, however many comparisons that makes.
FALSE_ALARM = 1e-4
TAIL = 0.025
# The reference tables have four decimals.
ROUNDING = 0.00005


def allowed(comparisons):
    """How many standard errors the largest of so many differences may be."""
    return stats.norm.isf(FALSE_ALARM / comparisons / 2)


def assert_within_error(errors):
    """`errors` are differences in standard errors. One that is NaN fails."""
    worst, limit = np.abs(np.asarray(errors)).max(), allowed(np.size(errors))
    assert worst < limit, f"{worst:.1f} standard errors apart, where {limit:.1f} are allowed"


def mean_and_variance(draws):
    """Of draws that are chain x draw x quantity: each mean, and its Monte Carlo variance."""
    draws = np.asarray(draws, dtype=float)
    return draws.mean(axis=(0, 1)), draws.var(axis=(0, 1), ddof=1) / ess(draws)


def errors_apart(draws, mean, variance):
    """From another estimate of the same means, which has this variance."""
    own_mean, own_variance = mean_and_variance(draws)
    return (own_mean - mean) / np.sqrt(own_variance + variance)


def errors_from_jags(fit, table):
    """For each effect, how many standard errors its mean and its interval's ends are out."""
    keys = ["species", "contrast"] if "contrast" in table else ["species"]
    if "model" in table:
        table = table[table["model"] == fit.model.name]
    jags = fit.effects[keys].merge(table, on=keys, validate="one_to_one")
    assert len(jags) == len(fit.effects) == len(table), "The two have different effects"
    draws = fit.run.effect_draws
    mean, sd, lower, upper, size = jags[["mean", "sd", "lower", "upper", "ess"]].to_numpy().T
    errors = {
        "mean": errors_apart(draws, mean, sd**2 / size + ROUNDING**2 / 3),
        "lower": _errors_of_lower_end(draws, lower, size),
        "upper": _errors_of_lower_end(-draws, -upper, size),
    }
    return pd.DataFrame(errors).set_index([jags[key] for key in keys])


def assert_agrees_with_jags(fit, table):
    """`table` is a reference's effects. If it has a column `model`, the fit's rows are taken."""
    assert_within_error(errors_from_jags(fit, table))


def _errors_of_lower_end(draws, end, reference_ess):
    """An end can lie in a flat tail, so it is judged by the share of the draws beyond it."""
    least, most = ((draws < end + step).mean(axis=(0, 1)) for step in (-ROUNDING, ROUNDING))
    share = np.clip(TAIL, least, most)
    # A run that happened to stay out of a slow tail would overrate its effective draws there.
    own = np.fmin(ess(draws < end), ess(draws))
    size = 1 / (1 / own + 1 / reference_ess)
    # So few draws are in a tail that their count is binomial, and not yet normal.
    count = share * size
    too_few = special.betainc(size - count, count + 1, 1 - TAIL)
    too_many = special.betainc(count, size - count + 1, TAIL)
    return np.sign(share - TAIL) * stats.norm.isf(np.minimum(too_few, too_many).clip(max=0.5))
