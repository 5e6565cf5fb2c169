"""The conclusions of a fit or a comparison, in words for a reader who is not a statistician."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from occstan.model.formulas import Formulas
from occstan.model.labels import MODEL_LABELS
from occstan.report.phrases import models, richness_effect
from occstan.survey.survey import Survey
from occstan.words import count, listed

EFFECT_AXIS = "Occupancy if treated minus occupancy if not, with 95% interval"
MAX_TERMS = 8
SQUARE = re.compile(r"I\(([^:]+)\*\*2\)")


def leading_model(names: Sequence[str]) -> str:
    """The one that speaks where there is room for only one: the MSOM models the community."""
    return "msom" if "msom" in names else names[0]


def arm_sizes(survey: Survey, formulas: Formulas) -> tuple[int, int]:
    """The numbers of control and of treated sites."""
    assert formulas.treatment
    treated = int((formulas.treatment.encode(formulas.rows(survey, "occupancy")) > 0).sum())
    return len(survey.sites) - treated, treated


def describe_survey(survey: Survey, formulas: Formulas) -> str:
    sizes = {"species": survey.species, "site": survey.sites, "visit": survey.visits}
    text = f"A survey of {listed(count(len(rows), noun) for noun, rows in sizes.items())}."
    if not (treatment := formulas.treatment):
        return text
    control, treated = arm_sizes(survey, formulas)
    return (
        f"{text} Treated means that {treatment.column} is {treatment.treated} "
        f"({count(treated, 'site')}); the control is {treatment.control} "
        f"({count(control, 'site')})."
    )


def on_community(community: pd.DataFrame) -> str:
    rows = community[community["quantity"] == "effect on richness"].set_index("model")
    name = leading_model(list(rows.index))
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


def _by_direction(table: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """The species, by what the models that reach a conclusion say of them."""
    if table.empty:
        return []
    verdicts = table.drop(columns=["species", "detections"])
    helped, harmed = ((verdicts == verdict).any(axis=1) for verdict in ("helped", "harmed"))
    said = np.select([helped & harmed, helped], ["helped, or else harmed,", "helped"], "harmed")
    return [(str(verdict), names) for verdict, names in table["species"].groupby(said)]


def _some(species: pd.Series | list[str]) -> str:
    return listed(species) if len(species) <= 5 else f"{len(species):,} detected species"


def on_priors(conclusions: pd.DataFrame) -> list[str]:
    """Under the model that assumes least of those fitted, which comes first."""
    name = conclusions["model"].iloc[:1]
    rows = conclusions[conclusions["model"].isin(name) & (conclusions["detections"] > 0)]
    thin = rows.loc[rows["mostly_prior"], "species"].unique()
    if not len(thin):
        return []
    source = (
        "the other species"
        if name.iloc[0] in ("msom", "grouped")
        else "the prior (what was assumed)"
    )
    return [
        f"For {_some(list(thin))}, the estimate under {models(name)} rests more on {source} "
        "than on the species' own data."
    ]


def on_species(table: pd.DataFrame, differing: pd.DataFrame, close: pd.DataFrame) -> list[str]:
    """From each model's conclusion, in a column of its own."""
    verdicts = table.drop(columns=["species", "detections"])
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
    if len(unseen := all_say("not detected")):
        sentences.append(f"Never detected, so given no conclusion: {listed(unseen)}.")
    return sentences


def on_occupancy(occupancy: pd.DataFrame, richness: pd.DataFrame) -> list[str]:
    name = leading_model(list(occupancy["model"].unique()))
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


def on_terms(table: pd.DataFrame, differing: pd.DataFrame) -> list[str]:
    """From each model's conclusion on each species and occupancy term."""
    verdicts = table.drop(columns=["species", "term", "detections"])
    always = " under every model" if verdicts.shape[1] > 1 else ""
    terms, several = list(table["term"].unique()), table["species"].nunique() > 1
    nobody = "No species responds clearly" if several else "Occupancy does not respond clearly"
    sentences = []
    for term in terms[:MAX_TERMS]:
        if (verdicts[table["term"] == term] == "no estimate").all(axis=None):
            sentences.append(f"The response to {_plain(term)} could not be estimated.")
            continue
        opening, *phrases = _phrases(term, terms)
        parts = []
        for verdict, phrase in zip(("positive", "negative"), phrases, strict=True):
            agreed = (verdicts == verdict).all(axis=1) & (table["term"] == term)
            if agreed.any():
                whom = f"{phrase} for {listed(table.loc[agreed, 'species'])}"
                parts.append(whom if several else phrase.rstrip(","))
        sentences.append(
            f"{opening} {'; it '.join(parts)}{always and f' ({always.strip()})'}."
            if parts
            else f"{nobody} to {_plain(term)}{always}."
        )
    if len(terms) > MAX_TERMS:
        sentences.append(f"The tables have {count(len(terms) - MAX_TERMS, 'more term')}.")
    if len(differing):
        parts = [
            f"{_plain(str(term))} for {listed(names)}"
            for term, names in differing.groupby("term", sort=False)["species"]
        ]
        sentences.append(f"The conclusion depends on the model: on {'; on '.join(parts)}.")
    elif always and terms:
        sentences.append("No conclusion firmly depends on the model.")
    return sentences


def _phrases(term: str, terms: list[str]) -> tuple[str, str, str]:
    """How a sentence opens, and what a positive and a negative coefficient do to occupancy."""
    if ":" in term:
        return f"The interaction {term}", "is positive", "is negative"
    if square := SQUARE.fullmatch(term):
        return (
            f"The response to {square[1]}",
            "bends upward, as in a dip,",
            "bends downward, as in a hump,",
        )
    if term.endswith("]"):
        return f"In {term}, occupancy", "is above average", "is below average"
    # A curve's slope changes along it, so its sign holds only where the covariate is centred.
    curved = any(other.startswith(f"I({term}**") for other in terms)
    opening = f"Around the average {term}, occupancy" if curved else "Occupancy"
    # Nor need it hold anywhere if a transform of the covariate, such as a hinge, is a term too.
    within = re.compile(rf"\((.*\W)?{re.escape(term)}(?!\w|\*\*)")
    if others := [other for other in terms if ":" not in other and within.search(other)]:
        opening = f"Leaving aside {listed(others)}, {opening[0].lower()}{opening[1:]}"
    return opening, f"rises with {term}", f"falls with {term}"


def _plain(term: str) -> str:
    return SQUARE.sub(r"the square of \1", term)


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


def on_estimates(
    effects: pd.DataFrame | None, coefficients: pd.DataFrame, likelihood: pd.DataFrame
) -> list[str]:
    """For maximum likelihood, whose estimates on the boundary are blank, and so never a finding."""

    def verdicts(rows: pd.DataFrame, above: str, below: str) -> pd.DataFrame:
        cases = [rows["estimate"].isna(), rows["lower"] > 0, rows["upper"] < 0]
        verdict = np.select(cases, ["no estimate", above, below], "unclear")
        return rows.filter(["species", "term", "detections"]).assign(ssom=verdict)

    nothing = pd.DataFrame()
    if effects is not None:
        sentences = on_species(verdicts(effects, "helped", "harmed"), nothing, nothing)
    else:
        slopes = coefficients.query("process == 'occupancy' and term != 'intercept'")
        rows = slopes.merge(likelihood[["species", "detections"]])
        sentences = on_terms(verdicts(rows, "positive", "negative"), nothing)
    total = likelihood[["log_likelihood", "aic"]].sum()
    return [
        *sentences,
        f"Fitted by maximum likelihood: log-likelihood {total['log_likelihood']:.3f}, "
        f"AIC {total['aic']:.3f}{', summed over species' if len(likelihood) > 1 else ''}.",
    ]
