"""A study's summary tables. They depend on its rows and thresholds, and on nothing else."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from occstan.errors import InputError
from occstan.study.metrics import (
    ACCURACY,
    ESS_FLOOR,
    Scores,
    estimate,
    margin,
    passes_filter,
    ratio,
    score,
)
from occstan.study.settings import Thresholds
from occstan.study.store import CELL

DESIGN = ["species", "sites", "visits"]
GROUP_SUBSET = "group "
# Each community's name, with the names of its groups if it has any.
GroupNames = Mapping[str, Sequence[str]]


def summary_table(
    effects: Iterable[pd.DataFrame], bias: pd.DataFrame, thresholds: Thresholds, groups: GroupNames
) -> pd.DataFrame:
    """Every metric. `effects` comes in parts, so that memory need never hold them all."""
    scores = Scores.join([_score(rows, thresholds, groups) for rows in effects])
    return _estimate(scores, bias, groups)


def _score(rows: pd.DataFrame, thresholds: Thresholds, groups: GroupNames) -> Scores:
    subsets: dict[str, ArrayLike] = {
        "all": np.ones(len(rows), dtype=bool),
        "rare": rows["occupancy_quantile"] < thresholds.rare,
        "harmed": rows["truth"] < -thresholds.negligible,
    }
    for names in groups.values():
        subsets |= {GROUP_SUBSET + name: rows["group"] == name for name in names}
    return score(rows, CELL, subsets, thresholds)


def _estimate(scores: Scores, bias: pd.DataFrame, groups: GroupNames) -> pd.DataFrame:
    table = estimate(scores)
    for community, names in groups.items():
        foreign = ~table["subset"].isin([GROUP_SUBSET + name for name in names])
        foreign &= table["subset"].str.startswith(GROUP_SUBSET)
        table = table[~(foreign & (table["community"] == community))]
    if "msom" in scores.models:
        fitted = scores.replicates.merge(bias, how="left").sort_values([*CELL, "replicate"])
        rows = []
        for cell, errors in fitted.groupby(CELL)["error"]:
            value, mcse, n = ratio(
                errors.fillna(0).to_numpy(float), np.array(errors.notna(), float)
            )
            rows.append((*cell, "msom", "all", "community_bias", float(value), float(mcse), int(n)))
        table = pd.concat([table, pd.DataFrame(rows, columns=table.columns)])
    table = table.astype({"community": "str"})
    return table.sort_values(CELL, kind="stable", ignore_index=True)


def community_errors(communities: pd.DataFrame) -> pd.DataFrame:
    """By replicate: MSOM's median for the mean treatment coefficient, less the truth."""
    rows = communities.query("model == 'msom' and term == 'treatment' and parameter == 'mean'")
    return rows[[*CELL, "replicate"]].assign(error=rows["median"].astype(float) - rows["truth"])


def paired_table(
    effects: tuple[pd.DataFrame, pd.DataFrame],
    bias: tuple[pd.DataFrame, pd.DataFrame],
    thresholds: Thresholds,
    groups: GroupNames,
) -> pd.DataFrame:
    """Every metric of a study and of its baseline, over the species that both could score."""
    key = [*CELL, "replicate", "model", "species_id"]
    shared = effects[0][key].merge(effects[1][key])
    ours, theirs = (shared.merge(rows, on=key) for rows in effects)
    if shared.empty or not np.allclose(ours["truth"], theirs["truth"], atol=1e-6):
        raise InputError(
            "The two studies share no surveys. They need the same seed and community, "
            "and some cells and models in common."
        )
    # NaN fails the filter, so what one side left out is left out of both.
    usable = passes_filter(ours, CELL, thresholds.rhat) & passes_filter(
        theirs, CELL, thresholds.rhat
    )
    first, second = (
        _score(rows.assign(gelman_rubin=rows["gelman_rubin"].where(usable)), thresholds, groups)
        for rows in (ours, theirs)
    )
    change = replace(first, totals=first.totals - second.totals)
    errors = bias[0].merge(bias[1].rename(columns={"error": "baseline"}))
    value, baseline, difference = (
        _estimate(scores, errors[[*CELL, "replicate"]].assign(error=error), groups)
        for scores, error in [
            (first, errors["error"]),
            (second, errors["baseline"]),
            (change, errors["error"] - errors["baseline"]),
        ]
    )
    table = value.assign(
        baseline=baseline["value"],
        baseline_mcse=baseline["mcse"],
        difference=difference["value"],
        difference_mcse=difference["mcse"],
    )
    return table[table["metric"].isin([*ACCURACY, "community_bias"])].reset_index(drop=True)


def wins(summary: pd.DataFrame) -> dict[str, dict[str, int]]:
    """For each subset, the cells that compare the RMSE of SSOM and MSOM, and their clear wins."""
    rows = summary.query("model == 'ssom-msom' and metric == 'rmse' and n > 1")
    lead = rows["value"].where(rows["value"].abs() > margin(rows))
    return {
        subset: {"cells": len(each), "msom": (each > 0).sum(), "ssom": (each < 0).sum()}
        for subset in ("all", "rare", "harmed")
        if len(each := lead[rows["subset"] == subset])
    }


def convergence_table(
    parts: Iterable[Mapping[str, pd.DataFrame]], thresholds: Thresholds
) -> pd.DataFrame:
    """Counts for each design and model, which can be added up to any coarser grouping."""
    by, counts = [*DESIGN, "model"], []
    for part in parts:
        fits, rows = part["fits"], part["effects"]
        fitted = rows["status"] == "fitted"
        filtered = fitted & ~passes_filter(rows, CELL, thresholds.rhat)
        of_fits = fits[by].assign(
            fits=1,
            failed=fits["status"] == "failed",
            rerun=fits["rerun"],
            divergent=fits["divergences"] > 0,
            cpu_seconds=fits["cpu_seconds"].astype(float),
        )
        of_effects = rows[by].assign(
            effects=fitted,
            ess_400=rows["ess_bulk"] >= ESS_FLOOR,
            unconverged=fitted & ~(rows["gelman_rubin"] <= thresholds.rhat),
            filtered=filtered,
            filtered_under_3_detections=filtered & (rows["detections"] < 3),
        )
        counts.append(of_fits.groupby(by).sum().join(of_effects.groupby(by).sum()).reset_index())
    table = pd.concat(counts).groupby(by).sum().reset_index()
    return table.astype({"model": "str"})
