"""`python -m experiments.verdicts`: how often a default fit says that the community changed.

Surveys are simulated here with no help from the package, and go through `read_survey` and `fit` as
a user's would. Each finished survey is added to `surveys.csv`, so a stopped run resumes.
"""

import warnings
from concurrent.futures import as_completed
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.special import expit

import occstan
from experiments.running import run_command, show
from occstan.files import write_csv
from occstan.inference import engines
from occstan.study.clock import cpu_seconds
from occstan.study.dispatch import progress_bar
from occstan.study.workers import open_workers

SPECIES, VISITS = 12, 3
MOST_FALSE_CLAIMS = 0.08


def in_plots(rng):
    """8 plots of 6 points, half of them treated; plots have an sd of 0.5 shared and 1 own."""
    plot = np.arange(48) // 6
    units = pd.DataFrame({"site": range(48), "plot": [f"p{n}" for n in plot], "treated": plot % 2})
    return units, (rng.normal(0, 0.5, 8) + rng.normal(0, 1, (SPECIES, 8)))[:, plot]


def before_and_after(rng):
    """16 sites in 4 years. Those to be treated are 1 logit poorer, and all then fall by 0.8."""
    site, year = np.divmod(np.arange(64), 4)
    impact, after = site % 2, year >= 2
    units = pd.DataFrame({"site": site, "year": 2021 + year, "treated": impact * after})
    sites = rng.normal(0, 0.3, 16) + rng.normal(0, 0.7, (SPECIES, 16))
    return units, sites[:, site] + rng.normal(0, 0.3, (SPECIES, 4))[:, year] - impact - 0.8 * after


DESIGNS = {"plots": in_plots, "before-after": before_and_after}


def simulate(design, effect, rng):
    """Detections and sites. Species' responses have an sd of 0.5, unless there is no effect."""
    units, offsets = DESIGNS[design](rng)
    response = rng.normal(effect, 0.5 * bool(effect), (SPECIES, 1))
    psi = expit(rng.normal(0, 1, (SPECIES, 1)) + offsets + response * units["treated"].to_numpy())
    p = expit(rng.normal(-0.3, 0.5, (SPECIES, 1, 1)))
    detected = (rng.random(psi.shape) < psi)[..., None] & (rng.random((*psi.shape, VISITS)) < p)
    records = (
        pd.DataFrame({"species": [f"sp{n}" for n in range(SPECIES)]})
        .merge(units.filter(["site", "year"]), how="cross")
        .merge(pd.DataFrame({"visit": range(1, VISITS + 1)}), how="cross")
    )
    return records.assign(detected=detected.ravel() * 1), units


def score(design, effect, number, seed):
    rng = np.random.default_rng([seed, list(DESIGNS).index(design), effect, number])
    detections, sites = simulate(design, effect, rng)
    survey, started = occstan.read_survey(detections, sites=sites), cpu_seconds()
    with warnings.catch_warnings(action="ignore"):
        fit = occstan.fit(survey, treatment="treated", seed=int(rng.integers(2**31)), cores=1)
    verdict = fit.verdict["conclusion"].item()
    return {"design": design, "effect": effect, "number": number, "seed": seed} | {
        "more": verdict == "more",
        "fewer": verdict == "fewer",
        "species_claims": fit.conclusions["conclusion"].isin(["helped", "harmed"]).mean(),
        "converged": not fit.sampling_problem,
        "cpu_seconds": cpu_seconds() - started,
    }


def main(
    surveys: Annotated[int, typer.Option(min=1, help="Of each design, with no effect.")] = 200,
    power_surveys: Annotated[int, typer.Option(min=0, help="With an effect of one logit.")] = 100,
    seed: Annotated[int, typer.Option(min=0)] = 1,
    workers: Annotated[int | None, typer.Option(help="[default: one for each core]")] = None,
    out: Path = Path("runs/verdicts"),
) -> None:
    """Score default fits of surveys whose truth is known. Exits 1 if too many claims are false."""
    engines.prepare("stan", ["random"])
    path, key = out / "surveys.csv", ["design", "effect", "number", "seed"]
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    wanted = [
        (design, effect, number, seed)
        for effect, count in ((0, surveys), (1, power_surveys))
        for number in range(count)
        for design in DESIGNS
    ]
    done = {tuple(row[name] for name in key) for row in rows}
    left = [case for case in wanted if case not in done]
    with open_workers(workers) as pool, progress_bar("Surveys", len(left)) as advance:
        for future in as_completed([pool.submit(score, *case) for case in left]):
            rows.append(future.result())
            write_csv(pd.DataFrame(rows), path)
            advance(1)
    scored = pd.DataFrame(rows).merge(pd.DataFrame(wanted, columns=key))
    cases = scored.drop(columns=["number", "seed"]).groupby(["design", "effect"], sort=False)
    table = cases.mean().assign(surveys=cases.size()).reset_index()
    show(table)
    false_claims = table.loc[table["effect"] == 0, ["more", "fewer"]].sum(axis=1)
    raise typer.Exit(int((false_claims > MOST_FALSE_CLAIMS).any()))


if __name__ == "__main__":
    run_command(main)
