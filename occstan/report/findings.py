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
from occstan.report.phrases import models, richness_effect
from occstan.words import listed

EFFECT_AXIS = "Occupancy if treated minus occupancy if not, with 95% interval"


def on_effects(
    contrasts: pd.DataFrame, community: pd.DataFrame | None, lead: str, *species: pd.DataFrame
) -> list[str]:
    """Each contrast's headline, and then its species. `species` are the tables of `on_species`."""
    headlines, details = [], defaultdict[str, list[str]](list)
    for contrast, opening in each_contrast(contrasts):
        own = [rows_of(table, contrast) for table in species]
        whole = None if community is None else rows_of(community, contrast)
        if not contrast.replicated:
            sentences = [not_replicated(contrast)]
        elif pd.notna(contrast.beyond):
            sentences = _on_difference(whole, lead, own[0], contrast.level)
        else:
            sentences = ([] if whole is None else [on_community(whole, lead)]) + on_species(*own)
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


def on_community(community: pd.DataFrame, name: str) -> str:
    """`name` is the model whose estimate is quoted."""
    rows = community[community["quantity"] == "effect on richness"].set_index("model")
    clear = rows.index[(rows["lower"] > 0) | (rows["upper"] < 0)]
    more = rows["median"] > 0
    way = "more" if more[name] else "fewer"
    if clear.empty:
        opening = "Treated sites do not clearly hold more or fewer species."
    elif more.nunique() > 1:
        opening = (
            f"The models disagree on the community: treated sites hold more species under "
            f"{models(rows.index[more])}, and fewer under {models(rows.index[~more])}."
        )
    elif len(clear) < len(rows):
        opening = (
            f"Treated sites seem to hold {way} species: every model leans that way, but it is "
            f"clear only under {models(clear)}."
        )
    else:
        opening = f"Treated sites hold {way} species{', under every model' * (len(rows) > 1)}."
    estimate = richness_effect(community[community["model"] == name])
    return f"{opening} Under {MODEL_LABELS[name]}, a treated site holds {estimate}."


def _on_difference(
    community: pd.DataFrame | None, lead: str, table: pd.DataFrame, level: str
) -> list[str]:
    """How the effect at one level of a covariate differs from that at another."""
    sentences, verdicts = [], _verdicts(table)
    if community is not None:
        rows = community[community["quantity"] == "effect on richness"]
        clear = rows.loc[rows["lower"] * rows["upper"] > 0, "model"]
        opening = "The treatment's effect on the community "
        if clear.empty:
            opening += "does not clearly differ."
        else:
            opening += f"differs{f', under {models(clear)} only' * (len(clear) < len(rows))}."
        estimate = richness_effect(community[community["model"] == lead])
        sentences.append(f"{opening} Under {MODEL_LABELS[lead]}, at {level} it brings {estimate}.")
    always = " under every model" if verdicts.shape[1] > 1 else ""
    for verdict, way in (("higher", "more positive"), ("lower", "more negative")):
        if len(names := table.loc[(verdicts == verdict).all(axis=1), "species"]):
            sentences.append(f"The effect is {way} at {level}{always} for {listed(names)}.")
    return sentences or ["The treatment's effect does not clearly differ."]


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


def on_species(table: pd.DataFrame, differing: pd.DataFrame, close: pd.DataFrame) -> list[str]:
    """From each model's conclusion, in a column of its own."""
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
            f"Too close to call: {listed(names)}, {verdict} under some models, with an interval "
            "that ends almost at zero."
        )
    if always and differing.empty and close.empty:
        sentences.append("No species' conclusion depends on the model.")
    if len(unclear := all_say("unclear")):
        sentences.append(
            f"The effect is unclear{always} for {_some(unclear)}. That is not evidence "
            "of no effect: the survey cannot say which way it goes."
        )
    return sentences


def on_occupancy(occupancy: pd.DataFrame, richness: pd.DataFrame, name: str) -> list[str]:
    rows = occupancy[(occupancy["model"] == name) & (occupancy["detections"] > 0)]
    shares = listed(
        f"{row.species} ({row.lower:.0%} to {row.upper:.0%} of sites)"
        for row in rows.nlargest(3, "lower").itertuples()
    )
    if occupancy["species"].nunique() == 1:
        row = rows.iloc[0]
        return [
            f"Detected at {row['naive']:.0%} of the sites. Allowing for misses, it occupies about "
            f"{row['median']:.0%} (95% interval: {row['lower']:.0%} to {row['upper']:.0%})."
        ]
    sites = richness[richness["model"] == name]
    return [
        f"Under {MODEL_LABELS[name]}, the average site holds about {sites['mean'].mean():.1f} of "
        f"the listed species, of which {sites['detected'].mean():.1f} were detected.",
        f"Most surely widespread, with 95% intervals: {shares}.",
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
