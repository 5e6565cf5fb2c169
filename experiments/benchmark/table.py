"""From the measurements to the table of ratios."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from experiments.benchmark.study_cost import estimate_total

Row = tuple[str, str, float, float, float, str, int, str]
COLUMNS = ["work", "quantity", "value", "low", "high", "spread", "n", "target"]
TARGETS = {
    ("sizes", "worst", "spOccupancy"): "20 or more",
    ("sizes", "worst", "plain Stan"): "5 or more",
    ("surveys", "worst", "spOccupancy"): "20 or more",
    ("surveys", "worst", "NumPyro"): "2 or more",
    ("surveys", "median", "NumPyro"): "2 or more",
}
COMMAND_TARGETS = {"occstan --help": "about 0.3", "compare on cabodevilla": "about 10"}
# An ESS below this is itself too poorly estimated to trust a ratio that rests on it.
ROUGH_ESS = 100


def ratio_table(measurements: pd.DataFrame) -> pd.DataFrame:
    rows: list[Row] = []
    for (part, case), runs in measurements.groupby(["part", "case"], sort=False):
        if part in ("sizes", "surveys"):
            rows += _efficiency(str(part), str(case), runs)
        elif part == "study":
            rows += _study(runs) if case == "sample" else _extrapolation(runs)
        else:
            target = COMMAND_TARGETS.get(str(case), "")
            rows.append(_typical(str(case), "seconds", runs["seconds"], target))
            rows.append(_typical(str(case), "CPU seconds", runs["cpu_seconds"]))
    return pd.DataFrame(rows, columns=COLUMNS)


def _typical(work: str, quantity: str, values: pd.Series, target: str = "") -> Row:
    """The geometric mean, which treats a ratio and its inverse alike, and the range."""
    mean = np.exp(np.log(values).mean())
    return work, quantity, mean, values.min(), values.max(), "range", len(values), target


def _estimated(work: str, quantity: str, value: float, error: float, n: int, target: str) -> Row:
    return work, quantity, value, value - 2 * error, value + 2 * error, "2 s.e.", n, target


def _counted(work: str, quantity: str, value: float, n: int, target: str) -> Row:
    return work, quantity, value, np.nan, np.nan, "", n, target


def _efficiency(part: str, case: str, runs: pd.DataFrame) -> Iterator[Row]:
    runs = runs.set_index(["sampler", "number"])
    own = [name for name in runs.index.unique("sampler") if name.startswith("occstan")]
    for which in ("worst", "median") if part == "surveys" else ("worst",):
        ess = runs[f"{which}_ess"]
        rates = (ess / runs["cpu_seconds"]).unstack("sampler")
        for sampler in runs.index.unique("sampler"):
            rough = f" (ESS under {ROUGH_ESS}: rough)" if ess[sampler].min() < ROUGH_ESS else ""
            yield _typical(case, f"{which} ESS/s, {sampler}{rough}", rates[sampler].dropna())
        if len(forms := rates.filter(like="NumPyro").columns):
            rates = rates.assign(NumPyro=rates[forms].max(axis=1)).drop(columns=forms)
        for ours, peer in product(own, rates.columns.drop(own)):
            ratios = (rates[ours] / rates[peer]).dropna()
            target = TARGETS.get((part, which, peer), "")
            yield _typical(case, f"{which} ESS/s, {ours} / {peer}", ratios, target)
    for ours in own:
        mine = runs.loc[ours]
        yield _typical(case, f"CPU seconds, {ours}", mine["cpu_seconds"])
        yield _counted(case, f"divergences, {ours}", mine["divergences"].sum(), len(mine), "")
        if part == "surveys":
            yield _counted(case, "converged", mine["converged"].sum(), len(mine), "all")


def _study(runs: pd.DataFrame) -> Iterator[Row]:
    work, totals = "whole study", {}
    for sampler, picks in runs.groupby("sampler", sort=False):
        hours, error = np.array(estimate_total(picks, "cpu_seconds")) / 3600
        totals[sampler] = hours, error
        yield _estimated(work, f"core-hours, {sampler}", hours, error, len(picks), "")
    ratio = totals["JAGS"][0] / totals["occstan"][0]
    # The two samples are independent, so their relative errors add in quadrature.
    error = ratio * np.hypot(*(error / hours for hours, error in totals.values()))
    yield _estimated(work, "CPU time, JAGS / occstan", ratio, error, len(runs), "500 or more")

    ours = runs.query("sampler == 'occstan'")
    for quantity, column, target in [
        ("% of effects with ESS 400", "enough_ess", "95 or more"),
        ("% lost to the R-hat filter", "filtered", "under 0.29"),
    ]:
        share = estimate_total(ours, column)[0] / estimate_total(ours, "effects")[0]
        yield _counted(work, quantity, 100 * share, int(ours["effects"].sum()), target)


def _extrapolation(runs: pd.DataFrame) -> Iterator[Row]:
    seconds = runs.pivot(index="number", columns="sampler", values="cpu_seconds")
    ratios = seconds["JAGS"] / seconds["JAGS in full"]
    yield _typical("whole study", "check: JAGS extrapolated / run in full", ratios, "near 1")
