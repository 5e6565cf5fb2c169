"""The conclusions of a fit or a comparison, in words for a reader who is not a statistician."""

from collections import defaultdict

import numpy as np
import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.report.allocation import (
    each_contrast,
    not_replicated,
    rows_of,
    what_it_cannot_be_told_from,
)
from occstan.report.headline import Headline
from occstan.report.phrases import models
from occstan.words import count, listed

EFFECT_AXIS = "Occupancy if treated minus occupancy if not, with 95% interval"


def on_effects(contrasts: pd.DataFrame, headline: Headline, *species: pd.DataFrame) -> list[str]:
    """Each contrast's headline, and then its species. `species` are the tables of `on_species`."""
    headlines, details = [], defaultdict[str, list[str]](list)
    for contrast, opening in each_contrast(contrasts):
        own = [rows_of(table, contrast) for table in species]
        if not contrast.replicated:
            sentences = [not_replicated(contrast)]
        elif pd.notna(contrast.beyond):
            sentences = headline.on_difference(contrast) + _on_difference(own[0], contrast.level)
            sentences = sentences or ["The treatment's effect does not clearly differ."]
        else:
            sentences = headline.on_community(contrast) + on_species(*own)
            sentences[0] += headline.rival_causes(contrast)
        headlines += [opening + sentence for sentence in sentences[:1]]
        for sentence in sentences[1:]:
            details[sentence].append(opening)
    if headlines:
        headlines[0] += what_it_cannot_be_told_from(contrasts)
    table = species[0].drop(columns="contrast")
    unseen = table.loc[(_verdicts(table) == "not detected").all(axis=1), "species"].unique()
    never = [f"Never detected, so given no conclusion: {listed(unseen)}."] * bool(len(unseen))
    # What holds for every contrast is said once.
    each = [
        opening + sentence
        for sentence, openings in details.items()
        for opening in (
            ["For every contrast: "] if 1 < len(openings) == len(contrasts) else openings
        )
    ]
    return headlines + each + never


def _on_difference(table: pd.DataFrame, level: str) -> list[str]:
    """How each species' effect at one level of a covariate differs from that at another."""
    sentences, verdicts = [], _verdicts(table)
    always = " under every model" if verdicts.shape[1] > 1 else ""
    for verdict, way in (("higher", "more positive"), ("lower", "more negative")):
        if len(names := table.loc[(verdicts == verdict).all(axis=1), "species"]):
            sentences.append(f"The effect is {way} at {level}{always} for {listed(names)}.")
    return sentences


def _verdicts(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["species", "detections"])


def _by_direction(table: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """The species, by what the models that reach a conclusion say of them."""
    if table.empty:
        return []
    verdicts = _verdicts(table)
    helped, harmed = ((verdicts == verdict).any(axis=1) for verdict in ("helped", "harmed"))
    said = np.select([helped & harmed, helped], ["helped, or else harmed,", "helped"], "harmed")
    return [(str(verdict), names) for verdict, names in table["species"].groupby(said)]


def _some(species: pd.Series | list[str]) -> str:
    return listed(species) if len(species) <= 5 else f"{len(species):,} detected species"


def on_priors(conclusions: pd.DataFrame, is_pooled: bool) -> list[str]:
    """From one model's conclusions."""
    name, rows = conclusions["model"].iloc[:1], conclusions[conclusions["detections"] > 0]
    if not len(thin := rows.loc[rows["mostly_prior"], "species"].unique()):
        return []
    source = "the other species" if is_pooled else "the prior (what was assumed)"
    return [
        f"For {_some(list(thin))}, the estimate under {models(name)} rests more on {source} "
        "than on the species' own data."
    ]


def on_species(
    table: pd.DataFrame, differing: pd.DataFrame, close: pd.DataFrame, found: pd.DataFrame
) -> list[str]:
    """From each model's conclusion, in a column of its own.

    `found` has the species that one arm shows far less often, where the treatment may hide them.
    """
    verdicts = _verdicts(table)
    always = " under every model" if verdicts.shape[1] > 1 else ""

    def all_say(verdict: str) -> pd.Series:
        return table.loc[(verdicts == verdict).all(axis=1), "species"]

    sentences = []
    for verdict, meaning in (("harmed", "less"), ("helped", "more")):
        if len(names := all_say(verdict)):
            sentences.append(
                f"{verdict.capitalize()}{always} ({meaning} likely to occur at a treated site): "
                f"{listed(names)}."
            )
    if not sentences and len(table) > 1:
        sentences.append(f"No species is clearly helped or harmed{always}.")
    for verdict, names in _by_direction(differing):
        sentences.append(
            f"The conclusion depends on the model for {listed(names, 30)}: {verdict} under some "
            "models only."
        )
    for verdict, names in _by_direction(close):
        sentences.append(
            f"Too close to call: {listed(names)}, {verdict}{' under some models,' * bool(always)} "
            "with an interval that ends almost at zero."
        )
    if always and differing.empty and close.empty:
        sentences.append("No species' conclusion depends on the model.")
    unclear = all_say("unclear")
    if len(hidden := found[found["species"].isin(unclear)]):
        counts = listed(
            f"{row.species} (found at {row.treated} of {row.treated_of} treated sites, and "
            f"{row.control} of {row.control_of} controls)"
            for row in hidden.itertuples()
        )
        sentences.append(
            f"Absence cannot be told from being missed for {counts}: the treatment changes either "
            "where it lives or how easy it is to find."
        )
    if len(unclear := unclear[~unclear.isin(hidden["species"])]):
        sentences.append(
            f"The effect is unclear{always} for {_some(unclear)}. That is not evidence "
            "of no effect: the survey cannot say which way it goes."
        )
    return sentences


def on_occupancy(
    probabilities: pd.DataFrame, occupancy: pd.DataFrame, richness: pd.DataFrame, name: str
) -> list[str]:
    """From one model's tables. It quotes psi, since a share of a few sites is known too well."""
    rows = probabilities.query("process == 'occupancy' and detections > 0")
    if len(occupancy) == 1:
        row, sites = rows.iloc[0], count(richness["site"].nunique(), "site")
        return [
            f"Detected at {occupancy['naive'].iloc[0]:.0%} of the {sites}. Allowing for misses, it "
            f"occupies about {row['median']:.0%} of sites like these (95% interval: "
            f"{row['lower']:.0%} to {row['upper']:.0%})."
        ]
    shares = listed(
        f"{row.species} ({row.lower:.0%} to {row.upper:.0%})"
        for row in rows.nlargest(3, "lower").itertuples()
    )
    return [
        f"Under {MODEL_LABELS[name]}, the average site holds about {richness['mean'].mean():.1f} "
        f"of the listed species, of which {richness['detected'].mean():.1f} were detected.",
        f"Most surely widespread, with 95% intervals for their occupancy of sites like these: "
        f"{shares}.",
    ]


def on_prediction(loo: pd.DataFrame) -> str:
    good, worse = loo.loc[~loo["worse"], "model"], loo.loc[loo["worse"], "model"]
    if worse.empty:
        return "The data cannot tell the models apart: they predict about equally well."
    if len(good) == 1:
        text = f"{models(good)} predicts left-out detections better than {models(worse)}."
    else:
        text = f"The data cannot tell {models(good)} apart, and favour them over {models(worse)}."
    if loo["unreliable_terms"].sum() > 0.01 * loo["terms"].sum():
        text += " That is uncertain, as the method is unreliable for some species here."
    return f"{text} This ranks prediction, not the accuracy of effects."


def on_leaving_out(has_seasons: bool, has_random_effects: bool, groups: str) -> str:
    """What LOO leaves out, and over what its errors are taken."""
    unit = "at each site in each season" if has_seasons else "at each site"
    known = (
        " The rest includes what that site shares with others, so this measures prediction within "
        "the places surveyed, and not at new ones."
    )
    return (
        f"Each species' detections {unit} were left out in turn and predicted from the rest "
        f"(PSIS-LOO).{known * has_random_effects} Errors are taken over the totals of each "
        f"{groups}, since records that share one are not independent."
    )
