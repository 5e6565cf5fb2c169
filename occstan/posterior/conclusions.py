"""From effects to conclusions, and the species on which the models part.

Each table has a row for each model and species, and for each contrast or else each term.
"""

import numpy as np
import pandas as pd

from occstan.posterior.tables import to_the_end

TAIL = 0.025
NOT_DETECTED, NOT_REPLICATED, CLOSE_CALL = "not detected", "not replicated", "close call"
# The columns that say what a row is about.
SUBJECT = ("species", "term", "detections", "contrast")


def conclude(effects: pd.DataFrame, contrasts: pd.DataFrame | None = None) -> pd.DataFrame:
    """Helped or harmed where the 95% interval excludes zero, else unclear.

    A difference between two effects is higher or lower, and with no `contrasts` a term is positive
    or negative. A close call is a conclusion that another seed could change.
    """
    above, below, replicated = "positive", "negative", np.ones(len(effects), dtype=bool)
    if contrasts is not None:
        facts = effects[["contrast"]].merge(contrasts)
        above, below = np.where(
            facts["beyond"].isna(), [["helped"], ["harmed"]], [["higher"], ["lower"]]
        )
        replicated = facts["replicated"].to_numpy()
    seen = effects["detections"] > 0
    conclusion = np.select(
        [~seen, ~replicated, effects["lower"] > 0, effects["upper"] < 0],
        [NOT_DETECTED, NOT_REPLICATED, above, below],
        "unclear",
    )
    return effects[["model", *_subject(effects)]].assign(
        conclusion=conclusion,
        close_call=seen & replicated & is_close_call(effects),
    )


def is_close_call(summary: pd.DataFrame) -> pd.Series:
    """Whether another seed could put the end of an interval on the other side of zero."""
    return within_noise(0.5 - (summary["p_positive"] - 0.5).abs(), TAIL, summary["ess_tail"])


def within_noise(share: pd.Series, threshold: float, ess: pd.Series) -> pd.Series:
    """Whether a share of the draws is within two Monte Carlo errors of a threshold."""
    # On this scale, twice the error is 1 / sqrt(ESS) whatever the share, even if it is 0.
    distance = np.abs(np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(threshold)))
    return ~(distance > 1 / np.sqrt(ess))


def disagreements(conclusions: pd.DataFrame) -> pd.DataFrame:
    """Species to which two models firmly give different conclusions; a column for each model."""
    firm = conclusions["conclusion"].mask(conclusions["close_call"])
    return _rows_with(conclusions, _differs(conclusions, firm), "conclusion")


def close_calls(conclusions: pd.DataFrame) -> pd.DataFrame:
    """Species with a conclusion, or a difference between models, that may be Monte Carlo noise."""
    firm = conclusions["conclusion"].mask(conclusions["close_call"])
    in_doubt = _differs(conclusions, conclusions["conclusion"]) | _is_close_claim(conclusions)
    return _rows_with(conclusions, in_doubt & ~_differs(conclusions, firm), "conclusion")


def firm_conclusions(conclusions: pd.DataFrame) -> pd.DataFrame:
    """A column for each model, in which a claim that another seed could drop is a close call."""
    said = conclusions["conclusion"].mask(_is_close_claim(conclusions), CLOSE_CALL)
    return by_model(conclusions.assign(conclusion=said), "conclusion")


def opposite_signs(effects: pd.DataFrame) -> pd.DataFrame:
    """Detected species whose median is firmly above zero in one model and below in another."""
    noise = within_noise(effects["p_positive"], 0.5, effects["ess_bulk"])
    sign = (effects["median"] > 0).mask(noise | (effects["detections"] == 0))
    return _rows_with(effects, _differs(effects, sign), "median")


def by_model(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each species, in the same order, with each model's value of `column`."""
    subject = _subject(frame)
    wide = frame.pivot(index=subject, columns="model", values=column)
    rows = frame[subject].drop_duplicates()
    table = rows.join(wide[frame["model"].unique()], on=subject).reset_index(drop=True)
    return to_the_end(table, "contrast")


def _subject(frame: pd.DataFrame) -> list[str]:
    return [name for name in SUBJECT if name in frame]


def _differs(frame: pd.DataFrame, verdict: pd.Series) -> pd.Series:
    return verdict.groupby([frame[name] for name in _subject(frame)]).transform("nunique") > 1


def _is_close_claim(conclusions: pd.DataFrame) -> pd.Series:
    return conclusions["close_call"] & (conclusions["conclusion"] != "unclear")


def _rows_with(frame: pd.DataFrame, marked: pd.Series, column: str) -> pd.DataFrame:
    wide = by_model(frame.assign(marked=marked), "marked")
    return by_model(frame, column)[wide[frame["model"].unique()].any(axis=1)].reset_index(drop=True)


def with_clear_traits(rows: pd.DataFrame) -> pd.DataFrame:
    """Mark the traits' coefficients that are clearly not zero, allowing for their number."""
    levels = rows.groupby(["species", "process", "moves", "trait"])["level"]
    # Two levels are one difference.
    chances = levels.transform("size") / np.where(levels.transform("nunique") == 2, 2, 1)
    return rows.assign(is_clear=(0.5 - (rows["p_positive"] - 0.5).abs()) * chances < TAIL)
