"""How each model does on simulated surveys like the user's own."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import Model
from occstan.planning.changes import with_outliers
from occstan.planning.communities import Pilot
from occstan.planning.surveys import Task, choose_replicates, generator, is_species, simulate
from occstan.spelling import option
from occstan.study.metrics import estimate, margin, passes_filter, score
from occstan.study.settings import Thresholds

REPLICATES = 100
COMMUNITIES = ("fitted", "outliers")
THRESHOLDS = Thresholds()
COLUMNS = ("community", "subset", "metric", "model", "value", "mcse", "n", "best")
RISKS = ("rmse", "coverage", "wrong_sign", "wrong_conclusion")
# A smaller lead is a tie, however sure it is. For the RMSE it is a share of the larger one.
WORTH_HAVING = {"rmse": 0.05, "coverage": 0.03, "wrong_sign": 0.02, "wrong_conclusion": 0.01}
NOMINAL = 0.95
# Keeps these random numbers apart from the others that a comparison's seed gives.
PURPOSE = 2


def check_calibration(model: Model, replicates: int | None) -> int:
    """Refuse what cannot be calibrated, and give the number of replicates."""
    if not model.treatment:
        raise InputError(
            f"{option('calibrate', True)} measures errors in treatment effects. "
            f"Give {option('treatment')} too."
        )
    rows = (
        len(COMMUNITIES) * len(MODEL_LABELS) * (model.species + 1) * len(model.treatment.contrasts)
    )
    return choose_replicates(replicates, REPLICATES, rows)


def surveys_like(pilot: Pilot, replicates: int) -> Iterator[Task]:
    """At the pilot's own sites and visits. A replicate's two surveys differ only in outliers."""
    model, data, seed = pilot.model, pilot.fit.run.data, pilot.fit.seed
    for number in range(1, replicates + 1):
        rng = generator(seed, PURPOSE, number, 0)
        fitted = pilot.species(rng).at_new_levels(model, rng)
        both = (fitted, with_outliers(model, fitted, rng))
        for name, species in zip(COMMUNITIES, both, strict=True):
            drawn = simulate(model, data, species, generator(seed, PURPOSE, number, 1))
            yield Task({"community": name}, number, drawn, pilot.models)


def measure_risks(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each community, subset, metric and model, from rows of effects."""
    # Jobs end in any order, and sums depend on it.
    rows = rows.sort_values(["community", "replicate"], kind="stable", ignore_index=True)
    truth = rows["truth"].to_numpy()
    signed = passes_filter(rows, ["community"], THRESHOLDS.rhat)
    signed &= np.abs(truth) > THRESHOLDS.negligible
    nearer_end = np.where(truth > 0, rows["upper"], rows["lower"])
    signs = {
        "wrong_sign": (rows["median"].to_numpy() * truth <= 0, signed),
        "wrong_conclusion": (nearer_end * truth < 0, signed),
    }
    table = estimate(score(rows, ["community"], _subsets(rows), THRESHOLDS, signs))
    table = table[table["metric"].isin(RISKS)]
    parts = [_mark_best(part) for _, part in table.groupby(list(COLUMNS[:3]), sort=False)]
    return pd.concat(parts, ignore_index=True)[list(COLUMNS)]


def share_left_out(rows: pd.DataFrame) -> float:
    return float(1 - passes_filter(rows, ["community"], THRESHOLDS.rhat)[is_species(rows)].mean())


def _subsets(rows: pd.DataFrame) -> dict[str, pd.Series]:
    species, detections, truth = is_species(rows), rows["detections"], rows["truth"]
    detected = species & (detections > 0)
    trend = (
        truth.mask(species)
        .groupby([rows[name] for name in ("community", "replicate", "contrast")])
        .transform("first")
    )
    return {
        "detected": detected,
        "never": species & ~detected,
        "1-2": species & detections.between(1, 2),
        "3-9": species & detections.between(3, 9),
        "10+": species & (detections >= 10),
        "harmed": detected & (truth < -THRESHOLDS.negligible),
        "contrary": detected & (truth * np.sign(trend) < -THRESHOLDS.negligible),
        "mean": ~species,
    }


def _mark_best(rows: pd.DataFrame) -> pd.DataFrame:
    """One metric's rows. A model is among the best unless another, paired, is clearly ahead."""
    metric, rows = rows["metric"].iloc[0], rows.set_index("model")
    own = rows[~rows.index.str.contains("-")]
    loss = (NOMINAL - own["value"]).clip(lower=0) if metric == "coverage" else own["value"]
    clear = rows["value"].abs() > margin(rows)
    best = own["n"] > 0
    for first, second in itertools.combinations(own.index, 2):
        better, worse = sorted((first, second), key=loss.__getitem__)
        enough = WORTH_HAVING[metric] * (loss[worse] if metric == "rmse" else 1)
        if clear[f"{first}-{second}"] and loss[worse] - loss[better] > enough:
            best[worse] = False
    return own.assign(best=best).reset_index()
