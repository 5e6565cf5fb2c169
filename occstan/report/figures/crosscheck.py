"""Stan beside JAGS: the same effects, and what each took to get them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from occstan.report.figures.style import FAINT, GREY, INK, PALETTE, Picture, style

DIAGNOSTICS = {
    "gelman_rubin": "R-hat (Gelman-Rubin)",
    "ess_bulk": "Bulk ESS",
    "ess_per_second": "Bulk ESS per CPU-second",
}


@style()
def plot_samplers(effects: pd.DataFrame, agreement: pd.DataFrame) -> Picture:
    """A point for each species. `effects` has Stan's rows, then JAGS's in the same order."""
    runs = {str(engine): rows for engine, rows in effects.groupby("engine", sort=False)}
    both_timed = effects["cpu_seconds"].notna().all()
    figure = Picture(figsize=(9, 6.6 if both_timed else 4.2), layout="constrained")
    layout = [["effects"] * 3 + ["differences"] * 3]
    if both_timed:
        layout.append([column for column in DIAGNOSTICS for _ in range(2)])
    panels = figure.subplot_mosaic(layout, height_ratios=[2, 1][: len(layout)])  # type: ignore
    _against_each_other(panels["effects"], *runs.values())
    _differences(panels["differences"], agreement)
    for column in DIAGNOSTICS if both_timed else ():
        _diagnostic(panels[column], runs, column)
    return figure


def _against_each_other(axes: Axes, stan: pd.DataFrame, jags: pd.DataFrame) -> None:
    ends = ["lower", "upper"]
    axes.plot(jags["mean"], stan["mean"], "o", color=INK, ms=3.5, label="Mean", zorder=3)
    x, y = (run[ends].to_numpy().ravel() for run in (jags, stan))
    axes.plot(x, y, "+", color=GREY, ms=5, label="Ends of the 95% interval")
    axes.axline((x.mean(), x.mean()), slope=1, color=FAINT, zorder=0)
    axes.set(title="Treatment effects", xlabel="JAGS", ylabel="Stan")
    axes.legend(loc="upper left", handletextpad=0.1)


def _differences(axes: Axes, agreement: pd.DataFrame) -> None:
    table = agreement.sort_values("detections", kind="stable")
    in_errors = table["z"].notna().all()
    shown = table["z" if in_errors else "difference_in_sd"]
    limit = table["tolerance"] / table["mcse" if in_errors else "sd"]
    place = np.arange(1, len(table) + 1)
    axes.bar(place, 2 * limit, width=1, bottom=-limit, color=FAINT, lw=0, label="Agreement")
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.scatter(place, shown, s=14, zorder=3, c=np.where(table["agrees"], INK, PALETTE[1]))
    reach = 1.3 * max(limit.max(), shown.abs().max())
    axes.set(
        title="Stan's mean minus JAGS's",
        xlabel="Species, from least to most detected",
        ylabel="Monte Carlo errors" if in_errors else "Posterior standard deviations",
        ylim=(-reach, reach),
        xticks=[],
    )
    axes.legend(loc="upper right", borderaxespad=0.1)


def _diagnostic(axes: Axes, runs: dict[str, pd.DataFrame], column: str) -> None:
    for row, run in enumerate(runs.values()):
        jitter = np.linspace(-0.2, 0.2, len(run))
        axes.plot(run[column], row + jitter, "o", color=PALETTE[row], ms=3, alpha=0.7)
    labels = [f"{name}\n{run['cpu_seconds'].iloc[0]:,.1f} s" for name, run in runs.items()]
    axes.set_yticks(range(len(runs)), labels if column == "gelman_rubin" else [""] * len(runs))
    axes.set(xlabel=DIAGNOSTICS[column], ylim=(len(runs) - 0.5, -0.5))
    if column == "ess_bulk":
        axes.set_xlim(left=0)
    if column == "ess_per_second":
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator())
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
