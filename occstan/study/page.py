"""The tables and plain values on a study's report."""

from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.results.folder import Record
from occstan.study.metrics import margin
from occstan.study.store import CELL
from occstan.study.summary import DESIGN

MOST_REASONS = 10


def page_values(
    record: Record, summary: pd.DataFrame, convergence: pd.DataFrame, fits: pd.DataFrame
) -> dict[str, Any]:
    named = convergence.assign(model=convergence["model"].map(MODEL_LABELS))
    by_model = named.drop(columns=DESIGN).groupby("model", sort=False).sum()
    reasons = fits.loc[fits["status"] == "failed", "reason"].astype("str").value_counts()
    differences = summary.query("model == 'ssom-msom' and metric == 'rmse' and n > 1")
    return {
        "record": record,
        "replicates": fits.groupby(CELL)["replicate"].nunique(),
        "wins": {
            subset: {
                "cells": len(rows),
                "msom": (rows["value"] > margin(rows)).sum(),
                "ssom": (rows["value"] < -margin(rows)).sum(),
            }
            for subset in ("all", "rare", "harmed")
            if len(rows := differences[differences["subset"] == subset])
        },
        "totals": by_model.sum(),
        "by_model": _shares(by_model),
        "by_design": _shares(named.set_index([*DESIGN, "model"])),
        "reasons": reasons.head(MOST_REASONS).rename("fits").reset_index(),
    }


def _shares(counts: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "fits": counts["fits"],
        "failed": counts["failed"],
        "rerun, %": 100 * counts["rerun"] / counts["fits"],
        "divergent, %": 100 * counts["divergent"] / counts["fits"],
        "effects": counts["effects"],
        "ESS of 400, %": 100 * counts["ess_400"] / counts["effects"],
        "high R-hat, %": 100 * counts["unconverged"] / counts["effects"],
        "filtered, %": 100 * counts["filtered"] / counts["effects"],
        "CPU ms a fit": 1000 * counts["cpu_seconds"] / counts["fits"],
    }
    return pd.DataFrame(columns).reset_index()
