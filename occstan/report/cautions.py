"""Reasons to doubt a result, each with what to try. None means that there is nothing to say."""

from collections.abc import Sequence

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.report.allocation import each_contrast, rows_of
from occstan.report.phrases import models
from occstan.spelling import option
from occstan.words import count, listed

FEW_SITES = 3
# How often any species may be named as easier or harder to detect when none is.
FALSE_ALARMS = 0.025


def sampling_problem(estimates: pd.DataFrame, draws: int, rhat: float, ess: float) -> str | None:
    failed, divergences = estimates[~estimates["converged"]], estimates["divergences"].max()
    problems = []
    if len(failed):
        problems.append(
            f"{len(failed):,} of {len(estimates):,} estimates did not converge (R-hat over {rhat} "
            f"or an effective sample size under {ess:g}), for "
            f"{listed(failed['species'].unique(), at_most=5)}"
        )
    if divergences:
        problems.append(
            f"{count(divergences, 'step')} of the sampler diverged, which can make intervals too "
            "narrow"
        )
    if not problems:
        return None
    advice = f"{option('draws', max(1000, 4 * draws))}, " if len(failed) else ""
    return (
        f"{models(estimates['model'][:1])}: {', and '.join(problems)}. The tables mark what is in "
        f"doubt. Try {advice}fewer terms or narrower priors."
    )


def small_groups(names: Sequence[str], least: int) -> str | None:
    if not names:
        return None
    return (
        f"Too small to pool (under {least} species): {listed(names)}. In the grouped "
        "model, their species are fitted one by one, as in the SSOM."
    )


def few_species(species: int, pooling: Sequence[str], least: int) -> str | None:
    if species >= least or not pooling:
        return None
    return (
        f"With {species} species, the spread of the community in {models(pooling)} comes from the "
        "prior, not from the data. Prefer the SSOM."
    )


def few_sites(contrasts: pd.DataFrame | None) -> str | None:
    if contrasts is None or contrasts[["is_dose", "lacks_controls"]].any(axis=None):
        return None
    fewest = contrasts[["compared_sites", "treated_sites"]].min()
    sites, arm = min(zip(fewest, ("control", "treated"), strict=True))
    if sites >= FEW_SITES:
        return None
    return (
        f"With only {count(sites, f'{arm} site')}, the treatment cannot be told from whatever "
        "else is particular to that ground. Survey more sites before acting on the effects."
    )


def failed_checks(checks: pd.DataFrame) -> str | None:
    failed = checks[~checks["passed"]].groupby("check", sort=False)["model"]
    if not len(failed):
        return None
    parts = listed(f"{check} ({models(names)})" for check, names in failed)
    return (
        f"The survey does not look quite as the model expects, so intervals may be too narrow. "
        f"It failed on {parts}; the report's checks say what to try."
    )


def on_detection(contrasts: pd.DataFrame, check: pd.DataFrame, lead: str) -> list[str]:
    """Only where the survey shows that detection differs, since allowing for it costs power."""
    return [
        opening + text
        for contrast, opening in each_contrast(contrasts[contrasts["replicated"]])
        if (text := _detection_changes(rows_of(check, contrast), lead))
    ]


def _detection_changes(check: pd.DataFrame, lead: str) -> str | None:
    means = check.query("kind == 'mean' and lower * upper > 0")["median"]
    own = check.query("kind == 'coefficient' and assumed != 'not detected'")
    names = own.loc[(1 - (2 * own["p_positive"] - 1).abs()) * len(own) < FALSE_ALARMS, "species"]
    changed = check.loc[check["changed"], "species"]
    if len(means):
        easier = "easier" if means.mean() > 0 else "harder"
        text = f"Species that are present are {easier} to detect at treated sites."
    elif len(names):
        text = f"Treated sites differ in how easy it is to detect {listed(names)}."
    else:
        return None
    outcome = (
        f"changes the {MODEL_LABELS[lead]}'s conclusion for {listed(changed)}"
        if len(changed)
        else "leaves the conclusions on species much as they are"
    )
    return (
        f"{text} The models would read that as an effect on occupancy. Allowing for it {outcome}. "
        "To allow for it in every model, add the treatment to the detection formula."
    )
