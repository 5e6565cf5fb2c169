"""Reasons to doubt a result, each with what to try. None means that there is nothing to say."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from occstan.inference.chains import Health
from occstan.inference.sampler import Sampler
from occstan.model.labels import MODEL_LABELS
from occstan.report.allocation import each_contrast, rows_of
from occstan.report.phrases import models
from occstan.spelling import option
from occstan.words import count, listed

FEW_SITES = 3
# How often the community, or any species, may be called easier or harder to detect when none is.
FALSE_ALARMS = 0.025
LOW_ENERGY, MOSTLY_DEEPEST = 0.2, 0.1
UNRECORDED = "No unused column explains that, so"
# What each check measures, the words for too much and too little, and what too much means.
MISFITS = {
    "naive occupancy": (
        *("Species were found at", "more sites", "fewer sites"),
        "Check the species list and the priors.",
    ),
    "spread among sites": (
        *("The number of species found differs between sites by", "more", "less"),
        f"{UNRECORDED} intervals on the community may be too narrow.",
    ),
    "spread among visits": (
        *("The number of species found differs between a site's visits by", "more", "less"),
        f"{UNRECORDED} something that was not recorded made some visits better than others.",
    ),
    "uneven detection": (
        *("How often a species is found differs between its sites by", "more", "less"),
        f"{UNRECORDED} animals may have come and gone, and occupancy may be higher than estimated.",
    ),
}
NOT_INDEPENDENT = (
    "Sites are not independent: what the model leaves unexplained has a correlation of {:.2f} "
    "between neighbours, {}. So intervals are too narrow. Add a covariate that follows the "
    "pattern, or a random effect for blocks of nearby sites."
)


def sampling_problem(estimates: pd.DataFrame, sampler: Sampler, health: Health) -> str | None:
    failed, problems = estimates[~estimates["converged"]], []
    if len(failed):
        problems.append(
            f"{len(failed):,} of {len(estimates):,} estimates did not converge (R-hat up to "
            f"{failed['rhat'].max():.3f}, and an effective sample size down to "
            f"{failed[['ess_bulk', 'ess_tail']].min().min():,.0f}), for "
            f"{listed(failed['species'].unique(), at_most=5)}"
        )
    if health.diverges:
        problems.append(
            f"{count(health.divergences, 'step')} of the sampler diverged, which can make "
            "intervals too narrow"
        )
    if health.energy is not None and health.energy < LOW_ENERGY:
        problems.append(
            f"a chain changed its energy too slowly (E-BFMI {health.energy:.2f}), so it may have "
            "missed the tails"
        )
    if not problems:
        return None
    advice = f"{option('draws', max(1000, 4 * sampler.draws))}, " if len(failed) else ""
    # Paths that are cut short only slow the chains, so they matter only if those fell short.
    if len(failed) and health.deepest > MOSTLY_DEEPEST * health.draws:
        problems.append(f"{health.deepest / health.draws:.0%} of its paths reached the tree depth")
        advice = f"a {option('sampler.max_depth')} over {sampler.max_depth}, {advice}"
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


def failed_checks(misfit: pd.DataFrame) -> list[str]:
    sentences = []
    row: Any
    for row in misfit.itertuples():
        who = f"most of all for {row.species}" if row.species else "with no species standing out"
        if row.check not in MISFITS:
            sentences.append(NOT_INDEPENDENT.format(row.misfit, who))
            continue
        subject, more, less, otherwise = MISFITS[row.check]
        if row.term:
            advice = f"Adding {row.term} to the {row.process} formula would explain part of that."
        elif row.misfit > 0:
            advice = otherwise
        else:
            advice = "Check the species list, and whether a visit can affect the next."
        size = f"{abs(row.misfit):.0%} {more if row.misfit > 0 else less}"
        sentences.append(f"{subject} {size} than the model expects, {who}. {advice}")
    return sentences


def on_detection(contrasts: pd.DataFrame, check: pd.DataFrame, lead: str) -> list[str]:
    """Only where the survey shows that detection differs, since allowing for it costs power."""
    return [
        opening + text
        for contrast, opening in each_contrast(contrasts[contrasts["replicated"]])
        if (text := _detection_changes(rows_of(check, contrast), lead))
    ]


def _detection_changes(check: pd.DataFrame, lead: str) -> str | None:
    check = check.assign(chance=1 - (2 * check["p_positive"] - 1).abs())
    means = check.loc[(check["kind"] == "mean") & (check["chance"] < FALSE_ALARMS), "median"]
    own = check.query("kind == 'coefficient' and assumed != 'not detected'")
    names = own.loc[own["chance"] * len(own) < FALSE_ALARMS, "species"]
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
