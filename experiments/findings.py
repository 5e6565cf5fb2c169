"""`python -m experiments.findings`: the figures behind docs/reproduction.md.

It reads the folders that `make experiments STUDY=...` leaves in runs/, prints each finding's
figures, and copies the summaries and figures that are kept in experiments/results/.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from experiments.running import run_command
from occstan import StudyResults
from occstan.files import write_csv

RESULTS = Path(__file__).parent / "results"
SMALLER_STUDIES = ("narrow_prior", "wide_prior", "centred", "undetected_kept", "unlisted")
LOW = "sites <= 10 and visits <= 3"
HIGH = "sites >= 30 and visits >= 6"


def mean(cells: pd.DataFrame, value: str = "value", error: str = "mcse") -> str:
    """The mean over cells, which are independent, and its standard error."""
    cells = cells.dropna(subset=[value, error])
    return f"{cells[value].mean():.4f} ({np.linalg.norm(cells[error]) / max(len(cells), 1):.4f})"


def signs(cells: pd.DataFrame) -> str:
    """How many cells lie over two standard errors from zero, on each side."""
    z = cells["value"] / cells["mcse"]
    return f"{(z > 2).sum()} above zero and {(z < -2).sum()} below, of {z.notna().sum()} cells"


def findings(results: StudyResults) -> Iterator[tuple[str, object]]:
    def cells(metric: str, model: str, subset: str = "all", species: int = 25) -> pd.DataFrame:
        wanted = {"metric": metric, "model": model, "subset": subset, "species": species}
        return results.summary.merge(pd.DataFrame([wanted]))

    for number, subset in [(1, "all"), (2, "rare")]:
        lead = cells("rmse", "ssom-msom", subset)
        yield f"{number}. RMSE, SSOM - MSOM, {subset}", f"{mean(lead)}; {signs(lead)}"
        yield "by scenario", lead.groupby(["effect_mean", "effect_sd"]).apply(mean).unstack()
        for where in (LOW, HIGH, "sites == 40 and visits >= 4", "sites >= 20 and effect_sd == 1"):
            yield where, f"{mean(lead.query(where))}; {signs(lead.query(where))}"
    for model in ("ssom", "msom", "hybrid"):
        for subset in ("all", "rare"):
            coverage = cells("coverage", model, subset)
            both = f"low {mean(coverage.query(LOW))}, high {mean(coverage.query(HIGH))}"
            yield f"3. coverage, {model}, {subset}", f"{mean(coverage)}; {both}"
        rare = cells("coverage", model, "rare").query(LOW)
        yield "rare at low effort", rare.groupby("effect_mean").apply(mean)
        yield f"4. type 1, {model}", cells("type1", model).groupby("effect_mean").apply(mean)
        yield f"4. type 2, {model}", mean(cells("type2", model))
        harmed = cells("pcc", model, "harmed")
        yield f"6. pcc of harmed, {model}", harmed.groupby("effect_mean").apply(mean)
        yield (
            "cells at most 0.125",
            f"{(harmed['value'] <= 0.125).sum()} of {harmed['value'].count()}",
        )
        for species in results.summary["species"].unique():
            yield f"7. RMSE, {model}, {species}", mean(cells("rmse", model, species=species))
    for species in results.summary["species"].unique():
        for subset in ("all", "rare"):
            lead = cells("rmse", "ssom-msom", subset, species)
            yield f"7. RMSE, SSOM - MSOM, {subset}, {species}", f"{mean(lead)}; {signs(lead)}"
        rare = cells("coverage", "msom", "rare", species).query(f"{LOW} and effect_mean == 2")
        type1 = cells("type1", "msom", species=species).query("effect_mean == 2")
        yield "MSOM, mean 2", f"type 1 {mean(type1)}; rare coverage at low effort {mean(rare)}"
    yield "7. RMSE, SSOM - hybrid", mean(cells("rmse", "ssom-hybrid"))
    bias = cells("community_bias", "msom")
    for where in ("sites < 20 and visits < 4", "sites >= 20 and visits >= 4"):
        yield f"5. bias, {where}", f"{mean(bias.query(where))}; {signs(bias.query(where))}"

    found = cells("species_detected", "msom").query("effect_mean == 0 and effect_sd == 0.25")
    for where in ("sites == 6 and visits == 2", "sites == 40 and visits == 8"):
        yield f"8. of 25 species detected, {where}", mean(found.query(where))
    rare = results.read("effects", model="msom", species=25).query("occupancy_quantile < 0.1")
    shares = (rare["detections"] > 0).groupby([rare[c] for c in ("effect_mean", "sites", "visits")])
    yield "8. share of rare species detected", shares.mean().unstack().round(2)

    tenth = results.read("effects", species=50, sites=40, visits=8, effect_mean=2, effect_sd=1)
    if len(tenth):
        yield from figure_10(tenth)
    totals = results.convergence.drop(columns=["sites", "visits"])
    yield "9. convergence", totals.groupby(["species", "model"]).sum()


def figure_10(rows: pd.DataFrame) -> Iterator[tuple[str, object]]:
    rows = rows.assign(width=rows["upper"] - rows["lower"])
    wide = rows.pivot(index=["replicate", "species_id"], columns="model")
    detected = wide[wide["detections", "msom"] > 0]
    harmed = detected[detected["truth", "msom"] < -0.01]
    yield (
        "8. Figure 10's cell",
        f"{len(wide)} species, {len(detected)} detected, {len(harmed)} harmed",
    )
    yield "6. narrower under MSOM", (harmed["width", "msom"] < harmed["width", "ssom"]).sum()
    yield "6. negative medians", (harmed["median"] < 0).sum()


def paired(table: pd.DataFrame) -> pd.DataFrame:
    """The smaller study, the main one and their difference, by effort."""
    lead = table.query("model == 'ssom-msom' and metric in ('rmse', 'pcc')")
    rows = pd.concat([lead, table.query("metric == 'community_bias'")])
    errors = {"baseline": "baseline_mcse", "value": "mcse", "difference": "difference_mcse"}
    return rows.groupby(["metric", "subset", "sites"]).apply(
        lambda cells: pd.Series({name: mean(cells, name, error) for name, error in errors.items()})
    )


def keep(results: StudyResults, name: str, figures: str) -> None:
    results.summarise()
    write_csv(results.summary.round(4), RESULTS / name / "summary.csv.gz")
    for path in [results.path / "convergence.csv", *results.path.glob(f"figures/{figures}.pdf")]:
        shutil.copy(path, RESULTS / name)


def main(
    runs: Annotated[Path, typer.Option(help="Holds a folder for each study.")] = Path("runs"),
    save: Annotated[bool, typer.Option(help="Also write experiments/results/.")] = False,
) -> None:
    """Print the figures that are set beside the published findings."""
    paper = StudyResults.open(runs / "paper")
    for label, value in findings(paper):
        print(f"{label}: {value}" if np.ndim(value) == 0 else f"{label}:\n{value.to_string()}")
    for name in SMALLER_STUDIES:
        if (runs / name).exists():
            table = StudyResults.open(runs / name).against(paper)
            print(f"{name}:\n{paired(table).to_string()}")
            if save:
                write_csv(table.round(4), RESULTS / f"{name}.csv")
    if save:
        keep(paper, "paper", "*")
        keep(StudyResults.open(runs / "groups"), "groups", "*groups*")


if __name__ == "__main__":
    run_command(main)
