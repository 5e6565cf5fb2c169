"""Stan beside JAGS, in plain sentences."""

import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.words import ENGINE_LABELS

MOST_NAMED = 10


def findings(
    agreement: pd.DataFrame,
    apart: list[str],
    speeds: list[float] | None,
    most_errors: int,
    assumed_ess: int,
) -> list[str]:
    """`apart` names the effects that differ. `speeds` are Stan's and JAGS's, if JAGS was run."""
    agree = f"Stan and JAGS agree on {len(agreement) - len(apart)} of {len(agreement)} effects"
    if speeds is None:
        sentences = [
            f"{agree}. The largest difference between their means is "
            f"{agreement['difference_in_sd'].abs().max():.2f} posterior standard deviations. A "
            "saved summary gives no Monte Carlo error, so JAGS is allowed that of "
            f"{assumed_ess} effective draws, and the means may be {most_errors} errors apart."
        ]
        advice = "Check the species order, and that JAGS had the model and priors below."
    else:
        stan, jags = speeds
        second = "second" if sys.platform == "win32" else "CPU-second"
        sentences = [
            f"{agree}, to within {most_errors} Monte Carlo errors. The largest difference "
            f"between their means is {agreement['z'].abs().max():.1f} errors.",
            f"For its worst effect, Stan gave {stan:,.0f} effective draws a {second} and JAGS "
            f"{jags:,.1f}: a ratio of {stan / jags:,.1f}.",
        ]
        advice = (
            "JAGS explores long tails slowly and then understates its own error: run it longer."
        )
    if apart:
        more = f" and {len(apart) - MOST_NAMED} more" * (len(apart) > MOST_NAMED)
        sentences.append(f"They differ on {', '.join(apart[:MOST_NAMED])}{more}. {advice}")
    return sentences


def warnings(unconverged: list[str], divergences: int) -> list[str]:
    sentences = [
        f"{ENGINE_LABELS[engine]} has not converged on every effect, so agreement with it says "
        "little. Run it for longer."
        for engine in unconverged
    ]
    return sentences + [f"{divergences} of Stan's transitions diverged."] * bool(divergences)


def method(
    *,
    model: str,
    occupancy: str,
    detection: str,
    treatment: str,
    arms: tuple[str, ...],
    coding: str,
    priors: Mapping[str, float],
    samplers: Mapping[str, Mapping[str, Any]],
    seed: int,
) -> str:
    """`arms` has the control first, and `samplers` the settings of each engine that was run."""
    codes = "0 and 1" if coding == "dummy" else "-1/2 and +1/2"
    own = f"unpooled coefficients Normal(0, sd {priors['coefficient_sd']:g})"
    pooled = (
        f"community means Normal(0, sd {priors['mean_sd']:g}); "
        f"community sds half-Cauchy(0, {priors['sd_scale']:g})"
    )
    stated = {"ssom": own, "msom": pooled}.get(model, f"{own}; {pooled}")
    if scale := priors.get("random_sd_scale"):
        stated += f"; sds of random effects half-Normal(0, {scale:g})"
    coded = f", so {treatment} {arms[0]} and {arms[1]} are {codes}" if len(arms) == 2 else ""
    runs = [
        f"{ENGINE_LABELS[engine]} ran {run['chains']} chains of {run['warmup']:,} + "
        f"{run['draws'] * run['thin']:,} iterations and kept {run['draws']:,} draws from each."
        for engine, run in samplers.items()
    ]
    return (
        f"{'Both' if len(runs) == 2 else 'Stan'} fitted the {MODEL_LABELS[model]}, with occupancy "
        f"{occupancy}, detection {detection}, and numeric covariates "
        f"standardised. Coding: {coding}{coded}. "
        f"Priors: {stated}. {' '.join(runs)} Seed {seed}."
    )
