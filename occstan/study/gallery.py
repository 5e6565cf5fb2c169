"""The rows behind a study's figures: margins of error, and samples of its species."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from occstan.results.folder import Record
from occstan.study.metrics import margin, passes_filter
from occstan.study.store import CELL
from occstan.study.summary import DESIGN, GROUP_SUBSET

INTERCEPT_DRAWS = 1000
HARMED_SPECIES = 15
Read = Callable[..., pd.DataFrame]


def figure_data(summary: pd.DataFrame, record: Record, read: Read) -> dict[str, Any]:
    """The frames and plain values that the figures are drawn from."""
    settings, subset = record["settings"], summary["subset"]
    models = settings["models"]
    pair = [name for name in models if name in ("ssom", "msom")] or models
    cells = summary[CELL].drop_duplicates()
    cell = cells[cells["wrong_labels"] == cells["wrong_labels"].min()].to_dict("records")[-1]
    harmed, harmed_count = _harmed(read("effects", **cell), pair, record)
    group = subset.str.removeprefix(GROUP_SUBSET).where(subset.str.startswith(GROUP_SUBSET))
    return {
        "summary": summary.assign(margin=margin, true_group=group),
        "models": models,
        "pair": pair,
        "grouped": [name for name, each in settings["community"].items() if each["groups"]],
        "intercepts": _intercepts(settings),
        "intercept_draws": INTERCEPT_DRAWS,
        "true_effects": _true_effects(read, species=summary["species"].min(), model=models[0]),
        "harmed": harmed,
        "harmed_count": harmed_count,
        "harmed_cell": cell,
    }


def _intercepts(settings: Record) -> pd.DataFrame:
    rng, parts = np.random.default_rng(settings["seed"]), []
    for name, community in sorted(settings["community"].items()):
        for group in community["groups"] or [community | {"name": "", "share": 1}]:
            size = max(1, round(INTERCEPT_DRAWS * group["share"]))
            for process in ("occupancy", "detection"):
                logit = rng.normal(group[process]["mean"], group[process]["sd"], size)
                label = ": ".join(filter(None, (name, group["name"]))) or "all"
                columns = {"group": label, "process": process, "logit": logit}
                parts.append(pd.DataFrame(columns | {"probability": expit(logit)}))
    return pd.concat(parts, ignore_index=True)


def _true_effects(read: Read, **survey: object) -> pd.DataFrame:
    """The species of the first survey of each scenario."""
    scenario = [name for name in CELL if name not in DESIGN]
    first = read("fits", **survey).drop_duplicates(scenario)[[*CELL, "replicate"]]
    rows = read("effects", **survey, replicate=first["replicate"].tolist()).merge(first)
    table = rows[[*CELL, "replicate", "species_id", "group", "truth"]]
    return table.assign(occupancy=expit(rows["true_occupancy"]))


def _harmed(rows: pd.DataFrame, models: list[str], record: Record) -> tuple[pd.DataFrame, int]:
    """Some of one cell's harmed species, ranked by detections, and how many it has."""
    thresholds, key = record["thresholds"], ["replicate", "species_id"]
    rows = rows[passes_filter(rows, CELL, thresholds["rhat"])]
    rows = rows[rows["model"].isin(models) & (rows["truth"] < -thresholds["negligible"])]
    species = rows.drop_duplicates(key)
    rng = np.random.default_rng(record["settings"]["seed"])
    chosen = species.iloc[rng.permutation(len(species))[:HARMED_SPECIES]]
    ranks = chosen.sort_values(["detections", *key])[key].assign(rank=range(len(chosen), 0, -1))
    shown = ["rank", "model", "detections", "truth", "lower", "median", "upper"]
    return ranks.merge(rows, on=key)[[*CELL, *key, *shown]], len(species)
