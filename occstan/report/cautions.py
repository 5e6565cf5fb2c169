"""Reasons to doubt a result, each with what to try. None means that there is nothing to say."""

from collections.abc import Sequence

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.report.allocation import each_contrast, rows_of
from occstan.report.phrases import models, richness_effect
from occstan.spelling import option
from occstan.words import count, listed

FEW_SITES = 3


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


def on_detection(
    contrasts: pd.DataFrame,
    check: pd.DataFrame,
    assumed: pd.DataFrame,
    allowed: pd.DataFrame,
    lead: str,
) -> list[str]:
    """From the check, and the community's table without and with the treatment in detection."""
    sentences = []
    for contrast, opening in each_contrast(contrasts[contrasts["replicated"]]):
        if len(rows := rows_of(check, contrast)):
            whole = rows_of(assumed, contrast), rows_of(allowed, contrast)
            texts = _detection_changes(rows, lead), _community_rests_on_detection(*whole)
            sentences += [opening + text for text in texts if text]
    return sentences


def _detection_changes(check: pd.DataFrame, lead: str) -> str | None:
    clear = check[(check["lower"] > 0) | (check["upper"] < 0)]
    changed = check.loc[check["changed"], "species"]
    if len(means := clear.loc[clear["kind"] == "mean", "median"]):
        easier = "easier" if means.mean() > 0 else "harder"
        text = f"Species that are present are {easier} to detect at treated sites."
    elif len(names := clear.loc[clear["assumed"].ne("not detected"), "species"]):
        text = f"Treated sites differ in how easy it is to detect {listed(names)}."
    elif len(changed):
        text = "The survey cannot rule out that the treatment changes how easy species are to find."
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


def _community_rests_on_detection(assumed: pd.DataFrame, allowed: pd.DataFrame) -> str | None:
    def is_clear(community: pd.DataFrame) -> bool:
        rows = community[community["quantity"] == "effect on richness"]
        return bool((rows["lower"] * rows["upper"] > 0).all())

    if is_clear(allowed) or not is_clear(assumed):
        return None
    return (
        "The conclusion on the community assumes that species are as easy to find at treated "
        f"sites as at the others. If that may differ, it is unclear: {richness_effect(allowed)}."
    )
