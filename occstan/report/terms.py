"""How occupancy responds to each term of its formula, in words."""

from typing import Any

import pandas as pd

from occstan.posterior.conclusions import CLOSE_CALL
from occstan.words import count, listed

MAX_TERMS = 8


def on_terms(terms: pd.DataFrame, table: pd.DataFrame, differing: pd.DataFrame) -> list[str]:
    """From the form of each term, and each model's conclusion on each species and term."""
    verdicts = table.drop(columns=["species", "term", "detections"])
    always = " under every model" if verdicts.shape[1] > 1 else ""
    several, plain = table["species"].nunique() > 1, {t.term: _plain(t) for t in terms.itertuples()}
    nobody = "No species responds clearly" if several else "Occupancy does not respond clearly"
    sentences = []
    for term in terms.head(MAX_TERMS).itertuples():
        own = table["term"] == term.term
        if (verdicts[own] == "no estimate").all(axis=None):
            sentences.append(f"The response to {plain[term.term]} could not be estimated.")
            continue
        opening, *phrases = _phrases(term)
        parts = []
        for verdict, phrase in zip(("positive", "negative"), phrases, strict=True):
            if (agreed := (verdicts == verdict).all(axis=1) & own).any():
                whom = f"{phrase} for {listed(table.loc[agreed, 'species'])}"
                parts.append(whom if several else phrase.rstrip(","))
        sentences.append(
            f"{opening} {'; it '.join(parts)}{always and f' ({always.strip()})'}."
            if parts
            else f"{nobody} to {plain[term.term]}{always}."
        )
    if len(terms) > MAX_TERMS:
        sentences.append(f"The tables have {count(len(terms) - MAX_TERMS, 'more term')}.")
    if len(close := table[(verdicts == CLOSE_CALL).any(axis=1)]):
        sentences.append(
            f"Too close to call, with an interval that ends almost at zero: {_each(close, plain)}."
        )
    if len(differing):
        sentences.append(f"The conclusion depends on the model: {_each(differing, plain)}.")
    elif always and len(terms):
        sentences.append("No conclusion firmly depends on the model.")
    return sentences


def _each(table: pd.DataFrame, plain: dict[Any, str]) -> str:
    by_term = table.groupby("term", sort=False)["species"]
    return "; ".join(f"on {plain[term]} for {listed(names)}" for term, names in by_term)


def _phrases(term: Any) -> tuple[str, str, str]:
    """How a sentence opens, and what a positive and a negative coefficient do to occupancy."""
    if term.form == "interaction":
        return f"The interaction {term.term}", "is positive", "is negative"
    if term.form == "square":
        bends = "bends upward, as in a dip,", "bends downward, as in a hump,"
        return f"The response to {term.variable}", *bends
    if term.form == "level":
        return f"In {term.term}, occupancy", "is above average", "is below average"
    # A curve's slope changes along it, so its sign holds only where the covariate is centred.
    opening = f"Around the average {term.term}, occupancy" if term.curved else "Occupancy"
    # Nor need it hold anywhere if a transform of the covariate, such as a hinge, is a term too.
    if term.beside:
        opening = f"Leaving aside {listed(term.beside)}, {opening[0].lower()}{opening[1:]}"
    return opening, f"rises with {term.term}", f"falls with {term.term}"


def _plain(term: Any) -> str:
    return f"the square of {term.variable}" if term.form == "square" else term.term
