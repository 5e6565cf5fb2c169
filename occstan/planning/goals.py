"""What a design is for, and how one simulated survey scores on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from occstan.planning.calibration import THRESHOLDS
from occstan.planning.surveys import is_species
from occstan.study.metrics import Scores, score

OPTION = ["sites", "visits"]


@dataclass(frozen=True)
class Goal:
    """A measure of quality.

    Attributes:
        measure: its name in a sentence.
        label: its name on an axis.
        is_share: a share of successes, so more is better. Otherwise an error.
        replicates: by default, for the confirmation. Power learns one fact from each survey.
        undetected: what becomes of a species that is never detected.
    """

    measure: str
    label: str
    is_share: bool
    replicates: int
    undetected: str


GOALS = {
    "species-error": Goal(
        "typical error (RMSE) of the species' effects",
        "RMSE",
        False,
        60,
        "each is charged at least its whole effect as error",
    ),
    "community-power": Goal(
        "power to detect the community's mean effect", "Power", True, 200, "they stay in that mean"
    ),
    "species-power": Goal(
        "power to detect the focal species' effect",
        "Power",
        True,
        200,
        "for the focal one that is a miss",
    ),
    "harmed-sign": Goal(
        "share of harmed species given the right sign",
        "Right signs",
        True,
        100,
        "for a harmed one that is a wrong sign",
    ),
}


def score_goal(goal: str, rows: pd.DataFrame) -> Scores:
    """Each replicate's sums for the goal's metric and for "undetected".

    Nothing is left out: a species with no detection, or a failed fit, counts against the design.
    """
    truth, median, lower, upper = rows[["truth", "median", "lower", "upper"]].to_numpy().T
    species, undetected = is_species(rows).to_numpy(), rows["detections"].to_numpy() == 0
    answered = ~undetected & (rows["status"] == "fitted").to_numpy()
    found = answered & np.where(truth > 0, lower > 0, upper < 0)
    error = np.fmax(np.abs(median - truth), np.where(answered, 0, np.abs(truth)))
    terms = {
        "species-error": (error**2, species),
        "community-power": (found, ~species),
        "species-power": (found, rows["focal"].eq(True).to_numpy()),
        "harmed-sign": (answered & (median < 0), species & (truth < -THRESHOLDS.negligible)),
    }
    own = {metric_of(goal): terms[goal], "undetected": (undetected, species)}
    return score(rows, OPTION, {"all": True}, THRESHOLDS, own)


def metric_of(goal: str) -> str:
    """The study takes a root within each replicate for the metric that is called rmse."""
    return "success" if GOALS[goal].is_share else "rmse"
