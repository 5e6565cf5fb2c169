"""Reasons to doubt a result, each with what to try. None means that there is nothing to say."""

from collections.abc import Sequence

import pandas as pd

from occstan.inference.sampler import Sampler
from occstan.model.formulas import Formulas
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import SMALLEST_GROUP
from occstan.report.findings import arm_sizes
from occstan.report.phrases import models, richness_effect
from occstan.survey.survey import Survey
from occstan.words import count, listed

FEW_SITES = 3


def sampling_problem(
    name: str, estimates: pd.DataFrame, sampler: Sampler, rhat: float, ess: float
) -> str | None:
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
    advice = f"--draws {max(1000, 4 * sampler.draws)}, " if len(failed) else ""
    return (
        f"{MODEL_LABELS[name]}: {', and '.join(problems)}. The tables mark what is in "
        f"doubt. Try {advice}fewer terms or narrower priors."
    )


def small_groups(names: Sequence[str]) -> str | None:
    if not names:
        return None
    return (
        f"Too small to pool (under {SMALLEST_GROUP} species): {listed(names)}. In the grouped "
        "model, their species are fitted one by one, as in the SSOM."
    )


def few_species(species: int, names: Sequence[str]) -> str | None:
    pooling = [name for name in names if name in ("msom", "hybrid")]
    if species >= SMALLEST_GROUP or not pooling:
        return None
    return (
        f"With {species} species, the spread of the community in {models(pooling)} comes from the "
        "prior, not from the data. Prefer the SSOM."
    )


def few_sites(survey: Survey, formulas: Formulas) -> str | None:
    if not formulas.treatment:
        return None
    sites, arm = min(zip(arm_sizes(survey, formulas), ("control", "treated"), strict=True))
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


def detection_changes(check: pd.DataFrame | None) -> str | None:
    """Only where the fitted models assume that it does not."""
    if check is None or "changed" not in check:
        return None
    clear = (check["lower"] > 0) | (check["upper"] < 0)
    species, changed = check.iloc[:-1], check.loc[check["changed"], "species"]
    if clear.iloc[-1]:
        easier = "easier" if check["median"].iloc[-1] > 0 else "harder"
        text = f"Species that are present are {easier} to detect at treated sites."
    elif len(names := species.loc[clear & species["assumed"].ne("not detected"), "species"]):
        text = f"Treated sites differ in how easy it is to detect {listed(names)}."
    elif len(changed):
        text = "The survey cannot rule out that the treatment changes how easy species are to find."
    else:
        return None
    outcome = (
        f"changes the MSOM's conclusion for {listed(changed)}"
        if len(changed)
        else "leaves the conclusions on species much as they are"
    )
    return (
        f"{text} The models would read that as an effect on occupancy. Allowing for it {outcome}. "
        "To allow for it in every model, add the treatment to the detection formula."
    )


def community_rests_on_detection(assumed: pd.DataFrame, allowed: pd.DataFrame) -> str | None:
    """From the MSOM's community tables without and with the treatment in detection."""

    def is_clear(community: pd.DataFrame) -> bool:
        rows = community[community["quantity"] == "effect on richness"]
        return bool((rows["lower"] * rows["upper"] > 0).all())

    if is_clear(allowed) or not is_clear(assumed):
        return None
    return (
        "The conclusion on the community assumes that species are as easy to find at treated "
        f"sites as at the others. If that may differ, it is unclear: {richness_effect(allowed)}."
    )
