"""Maximum-likelihood fits in words. An estimate on the boundary is blank, and never a finding."""

import numpy as np
import pandas as pd

from occstan.report import findings
from occstan.report.headline import Headline
from occstan.report.terms import on_terms
from occstan.words import listed

MISSING_ESTIMATES = {
    "never detected": "Never detected, so nothing can be estimated: {}.",
    "on the boundary": (
        "Some estimates lie on the boundary and are left blank for: {}. There a probability runs "
        "to 0 or 1, because detections are few or a covariate separates the sites with detections "
        "from the rest. Drop terms, or fit with priors, which is the default method."
    ),
}


def on_effects(
    contrasts: pd.DataFrame, effects: pd.DataFrame, balance: pd.DataFrame | None
) -> list[str]:
    differences = effects["contrast"].isin(contrasts.dropna(subset="beyond")["contrast"])
    words = np.where(differences, [["higher"], ["lower"]], [["helped"], ["harmed"]])
    table = _verdicts(effects, *words)
    return findings.on_effects(
        contrasts, Headline("ssom", balance=balance), table, *[table[:0]] * 3
    )


def on_slopes(terms: pd.DataFrame, coefficients: pd.DataFrame) -> list[str]:
    table = _verdicts(coefficients, "positive", "negative")
    return on_terms(terms, table, table[:0])


def on_likelihood(likelihood: pd.DataFrame) -> str:
    total = likelihood[["log_likelihood", "aic"]].sum()
    return (
        f"Fitted by maximum likelihood: log-likelihood {total['log_likelihood']:.3f}, "
        f"AIC {total['aic']:.3f}{', summed over species' if len(likelihood) > 1 else ''}."
    )


def on_missing(likelihood: pd.DataFrame) -> list[str]:
    return [
        sentence.format(listed(names))
        for note, sentence in MISSING_ESTIMATES.items()
        if len(names := likelihood.loc[likelihood["note"] == note, "species"])
    ]


def _verdicts(rows: pd.DataFrame, above: np.ndarray | str, below: np.ndarray | str) -> pd.DataFrame:
    cases = [rows["estimate"].isna(), rows["lower"] > 0, rows["upper"] < 0]
    verdict = np.select(cases, ["no estimate", above, below], "unclear")
    return rows.filter(["species", "term", "detections", "contrast"]).assign(ssom=verdict)


def on_misfit(failed: pd.DataFrame) -> list[str]:
    if failed.empty:
        return []
    names = listed(f"{row.species} (c-hat {row.c_hat:.1f})" for row in failed.itertuples())
    return [
        f"The detection histories do not fit the model for {names}. Standard errors are then too "
        "small, by about the square root of c-hat. Look for a covariate of detection."
    ]
