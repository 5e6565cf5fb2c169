"""A study's report."""

from typing import Any

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.report.render import render

MOST_REASONS = 10


def study_page(convergence: pd.DataFrame, fits: pd.DataFrame, **values: Any) -> str:
    """`values` are the study's `record`, `replicates`, `wins` and `images`."""
    named = convergence.assign(model=convergence["model"].map(MODEL_LABELS))
    by_design = named.set_index(["species", "sites", "visits", "model"])
    by_model = by_design.groupby("model", sort=False).sum()
    reasons = fits.loc[fits["status"] == "failed", "reason"].astype("str").value_counts()
    return render(
        "study.html",
        totals=by_model.sum(),
        by_model=_shares(by_model),
        by_design=_shares(by_design),
        reasons=reasons.head(MOST_REASONS).rename("fits").reset_index(),
        **values,
    )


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
