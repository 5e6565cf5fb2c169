"""`python -m experiments.sbc`: simulation-based calibration of the models, and of random effects.

If the truth is drawn from the prior that is fitted, its rank among the posterior's draws is uniform
(Talts et al. 2018). The ranks' ECDFs are held to simultaneous bands (Säilynoja et al. 2022).
"""

import secrets
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.stats import binom

from experiments.benchmark.study_cost import paper
from experiments.running import run_command, run_in_parallel, show
from occstan.errors import InputError, SamplingError
from occstan.files import write_csv
from occstan.inference import engines
from occstan.inference.launch import PROGRAMS
from occstan.inference.sampler import STUDY_SAMPLERS
from occstan.inference.stopping import STUDY_STANDARD, sample_to_standard
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws, Parameter
from occstan.model.effects import treatment_effects
from occstan.model.labels import MODEL_LABELS
from occstan.model.likelihood import histories
from occstan.model.model import MODELS, Model, ModelName
from occstan.model.priors import Priors
from occstan.model.simulate import simulate_detections, with_fresh_levels
from occstan.model.term import RandomTerm
from occstan.report.figures.style import FAINT, MODEL_COLOURS, Picture, save, style
from occstan.study.simulate import balanced

# Each case's model, and whether its sites are points in plots.
CASES: dict[str, tuple[ModelName, bool]] = {
    **{name: (name, False) for name in MODELS},
    **{f"{name} in plots": (name, True) for name in ("ssom", "msom")},
}
SPECIES, PLOTS, POINTS, VISITS = 6, 6, 3, 3
# So few species cannot rein in the default prior's widest communities, whose fits take a minute.
PLOT_PRIORS = Priors(sd_scale=0.5)
# Draws are thinned to this many, so that they are nearly independent and there are 100 ranks.
KEPT = 99
# The chance that a right sampler fails the whole test, over all models and quantities.
FALSE_ALARM = 0.01
SIMULATIONS = 100_000


def points_in_plots() -> tuple[Model, Dataset]:
    """Half of the plots treated, with `(1 | plot)` in occupancy."""
    model, data = balanced(SPECIES, PLOTS * POINTS, VISITS, "centred")
    plot = np.repeat(np.arange(PLOTS), POINTS)
    units = pd.DataFrame({"plot": plot, "treatment": plot % 2})
    occupancy = replace(model.occupancy, random=(RandomTerm.learn(("plot",), units),))
    model = replace(model, occupancy=occupancy, priors=PLOT_PRIORS)
    return model, Dataset.of_tables(model, units, units.iloc[data.visit_unit], data.visit_unit)


def draw_truth(model: Model, rng: np.random.Generator) -> Draws:
    """One draw from the priors of an SSOM, MSOM or hybrid."""
    priors, arrays = model.priors, {}
    for process, term in model.terms:
        key = Parameter(process, term.name)
        mean, sd = np.zeros((1, term.width)), np.array([priors.coefficient_sd])
        if term.pooled:
            mean = arrays[key._replace(kind="mean")] = rng.normal(0, priors.mean_sd, mean.shape)
            sd = arrays[key._replace(kind="sd")] = priors.sd_scale * abs(rng.standard_cauchy(1))
        arrays[key] = rng.normal(mean, sd, (model.species, term.width))
    # What is left are the sds of the random effects, and the effects themselves.
    for key in model.parameters():
        if key not in arrays and key.kind != "coefficient":
            count = model.species if key.kind == "own sd" else 1
            arrays[key] = abs(rng.normal(0, priors.random_sd_scale, count))
    return with_fresh_levels(model, Draws(arrays, ()), rng)


def quantities(model: Model, data: Dataset, draws: Draws) -> dict[str, Array]:
    """Up to `KEPT` evenly spaced draws of each quantity to rank.

    Species are exchangeable, so the first stands for all, as does the first plot. The likelihood
    is there because a sampler that ignored the data would give uniform ranks for everything else.
    """
    draws = draws.flat(KEPT)
    effects = treatment_effects(model, data, draws)[:, 0]
    likelihood = sum(
        each.log_likelihood(draws)[each.of_unit].sum(axis=0) for each in histories(model, data)
    )
    named = {"effect": effects[:, 0], "mean effect": effects.mean(axis=1)}
    for key in model.parameters():
        term = key.process if key.term == "intercept" else key.term
        name = term if key.kind == "coefficient" else f"{key.kind} of {term}"
        named[name] = draws[key].reshape(len(effects), -1)[:, 0]
    return named | {"log likelihood": likelihood}


def rank_replicate(case: str, seed: int, number: int, scale: float) -> list[dict]:
    """Simulate from the prior, then fit and rank the truth.

    With no plots, the design is one of the study's.
    """
    rng = np.random.default_rng([seed, list(CASES).index(case), number])
    (name, in_plots), study, sampler = CASES[case], paper(seed), STUDY_SAMPLERS["stan"]
    if in_plots:
        model, data = points_in_plots()
    else:
        cell = study.cells[rng.integers(len(study.cells))]
        model, data = balanced(cell.species, cell.sites, cell.visits, cell.coding)
        model = replace(model, priors=study.priors)
    model = model.pooled_as(name)
    scaled = Priors(**{key: scale * value for key, value in model.priors.model_dump().items()})
    truth = draw_truth(replace(model, priors=scaled), rng)
    data = replace(data, detections=simulate_detections(model, data, truth, rng))
    labels = {"model": case, "replicate": number}
    try:
        run = sample_to_standard(
            model, data, sampler.for_model(model), int(rng.integers(2**31)), standard=STUDY_STANDARD
        )
    except SamplingError as error:
        return [labels | {"failure": str(error)}]
    rows, true = [], quantities(model, data, truth)
    for quantity, values in quantities(model, data, run.draws).items():
        # An effect can round to exactly 0 or 1, so ties are broken at random.
        ties = np.count_nonzero(values == true[quantity])
        rank = np.count_nonzero(values < true[quantity]) + rng.integers(ties + 1)
        rows.append(labels | {"quantity": quantity, "rank": rank})
    return rows


def simultaneous_band(count: int, false_alarm: float) -> tuple[Array, Array]:
    """Limits on how many of `count` uniform ranks are at most 0, 1, ..., `KEPT`.

    The whole ECDF stays within them but for a share `false_alarm` of the time.
    """
    levels, counts = np.arange(1, KEPT + 2) / (KEPT + 1), np.arange(count + 1)[:, None]
    tail = np.minimum(binom.cdf(counts, count, levels), binom.sf(counts - 1, count, levels))
    uniform = np.full(KEPT + 1, 1 / (KEPT + 1))
    simulated = np.random.default_rng(0).multinomial(count, uniform, SIMULATIONS).cumsum(axis=1)
    extremes = tail[simulated, np.arange(KEPT + 1)].min(axis=1)
    allowed = tail >= np.quantile(extremes, false_alarm, method="lower")
    return allowed.argmax(axis=0), count - allowed[::-1].argmax(axis=0)


def ecdf_table(ranks: pd.DataFrame, false_alarm: float = FALSE_ALARM) -> pd.DataFrame:
    """Each ECDF and its band, less the uniform's, and where it leaves the band."""
    groups = ranks.groupby(["model", "quantity"], sort=False)["rank"]
    bands = {n: simultaneous_band(n, false_alarm / groups.ngroups) for n in set(groups.size())}
    levels, parts = np.arange(1, KEPT + 2) / (KEPT + 1), []
    for (model, quantity), values in groups:
        counts = np.bincount(values.astype(int), minlength=KEPT + 1).cumsum()
        lower, upper = bands[len(values)]
        lines = {"ecdf": counts, "lower": lower, "upper": upper}
        part = {name: line / len(values) - levels for name, line in lines.items()}
        part["outside"] = (counts < lower) | (counts > upper)
        parts.append(pd.DataFrame({"model": model, "quantity": quantity, "level": levels, **part}))
    return pd.concat(parts, ignore_index=True)


@style()
def plot_ecdfs(table: pd.DataFrame) -> Picture:
    panels = table.groupby("quantity", sort=False)
    rows = -(-panels.ngroups // 3)
    figure = Picture(figsize=(9, 0.6 + 1.9 * rows), layout="constrained")
    grid = figure.subplots(rows, 3, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (quantity, lines) in zip(grid, panels, strict=False):
        for case, line in lines.groupby("model", sort=False):
            name, in_plots = CASES[str(case)]
            axes.fill_between(line["level"], line["lower"], line["upper"], color=FAINT, lw=0)
            look = {"color": MODEL_COLOURS[name], "ls": "--" if in_plots else "-", "lw": 1}
            label = MODEL_LABELS[name] + " in plots" * in_plots
            axes.plot(line["level"], line["ecdf"], label=label, **look)
        axes.set_title(str(quantity) + " (outside)" * bool(lines["outside"].any()))
    for axes in grid[panels.ngroups :]:
        axes.set_visible(False)
    figure.legend(
        *grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(CASES)
    )
    figure.supxlabel("Rank of the truth among the draws", fontsize=10)
    figure.supylabel("ECDF minus the uniform's, with its simultaneous band", fontsize=10)
    return figure


def main(
    model: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(CASES)}. [default: all]")
    ] = None,
    replicates: Annotated[int, typer.Option(min=10, help="For each model.")] = 200,
    prior_scale: Annotated[
        float,
        typer.Option(min=0.01, help="Draw the truth from a prior this much wider: it should fail."),
    ] = 1,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: fresh]")] = None,
    workers: Annotated[int | None, typer.Option(help="[default: one for each core]")] = None,
    out: Path = Path("runs/sbc"),
) -> None:
    """Check that the study's sampler settings give calibrated posteriors. Exits 1 if not."""
    if unknown := set(model or ()) - set(CASES):
        raise InputError(f"There is no model {min(unknown)}. Choose from {', '.join(CASES)}.")
    seed = secrets.randbelow(2**30) if seed is None else seed
    engines.prepare("stan", PROGRAMS)
    jobs = [
        partial(rank_replicate, case, seed, number, prior_scale)
        for case in dict.fromkeys(model or CASES)
        for number in range(replicates)
    ]
    rows = [row for each in run_in_parallel(jobs, workers, "Fitting") for row in each]
    ranks = pd.DataFrame(rows, columns=["model", "replicate", "quantity", "rank", "failure"])
    write_csv(ranks, out / "ranks.csv")
    if (failures := int(ranks["failure"].count())) == len(jobs):
        raise SamplingError(f"Every fit failed. The first: {ranks['failure'].iloc[0]}")
    write_csv(table := ecdf_table(ranks), out / "ecdf.csv")
    save(plot_ecdfs(table), out / "sbc.png")

    outside = table.groupby(["quantity", "model"], sort=False)["outside"].any()
    show(outside.map({True: "OUTSIDE", False: "inside"}).unstack(sort=False).reset_index())
    passed = not outside.any() and not failures
    print(
        f"{'PASS' if passed else 'FAIL'}: {outside.sum()} of {len(outside)} ECDFs leave their "
        f"bands, and {failures} of {len(jobs)} fits failed. A right sampler fails at most "
        f"{FALSE_ALARM:.0%} of the time. Seed {seed}; see {out / 'sbc.png'}."
    )
    raise typer.Exit(0 if passed else 1)


if __name__ == "__main__":
    run_command(main)
