"""`python -m experiments.sbc`: simulation-based calibration of all three models.

If the truth is drawn from the prior that is fitted, its rank among the posterior's draws is uniform
(Talts et al. 2018). The ranks' ECDFs are held to simultaneous bands (Säilynoja et al. 2022).
"""

import secrets
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.stats import binom

from experiments.benchmark.study_cost import paper
from experiments.running import run_command, run_in_parallel, show
from occstan.errors import SamplingError
from occstan.files import write_csv
from occstan.inference import engines
from occstan.inference.draws import Draws
from occstan.inference.sampler import STUDY_SAMPLERS
from occstan.inference.stopping import STUDY_STANDARD, sample_posterior
from occstan.model.arrays import Array
from occstan.model.effects import treatment_effects
from occstan.model.likelihood import site_terms
from occstan.model.model import MODELS, Model, ModelName
from occstan.model.priors import Priors
from occstan.model.simulate import simulate_detections
from occstan.report.figures.style import FAINT, MODEL_COLOURS, MODEL_LABELS, Picture, save, style
from occstan.study.simulate import balanced_design

TERMS = ("occupancy", "treatment", "detection")
# Draws are thinned to this many, so that they are nearly independent and there are 100 ranks.
KEPT = 99
# The chance that a right sampler fails the whole test, over all models and quantities.
FALSE_ALARM = 0.01
SIMULATIONS = 100_000


def draw_truth(model: Model, priors: Priors, rng: np.random.Generator) -> Draws:
    """One draw from the prior, in the shape of a posterior's draws."""
    shape = (1, 1, 1, len(model.pooled))
    mean = np.where(model.pooled, rng.normal(0, priors.mean_sd, shape), np.nan)
    sd = np.where(model.pooled, priors.sd_scale * np.abs(rng.standard_cauchy(shape)), np.nan)
    noise = rng.standard_normal((len(model.detections), len(model.pooled)))
    return Draws(np.where(model.pooled, mean + sd * noise, priors.coefficient_sd * noise), mean, sd)


def quantities(model: Model, draws: Draws, count: int) -> dict[str, Array]:
    """`count` evenly spaced draws of each quantity to rank.

    Species are exchangeable, so the first stands for all. The likelihood is there because a
    sampler that ignored the data would give uniform ranks for everything else.
    """

    def thinned(values: Array) -> Array:
        values = values.reshape(-1, *values.shape[2:])
        return values[np.linspace(0, len(values), count, endpoint=False).astype(int)]

    coefficients = thinned(draws.coefficients)
    effects = treatment_effects(model.design, coefficients)
    likelihood = sum(
        terms.log_likelihood(coefficients[:, species])[terms.term].sum(axis=0)
        for species, terms in enumerate(site_terms(model.design, model.detections))
    )
    named = {"effect": effects[:, 0], "mean effect": effects.mean(axis=1)}
    named |= dict(zip(TERMS, coefficients[:, 0].T, strict=True)) | {"log likelihood": likelihood}
    for label, values in [("mean", draws.community_mean), ("sd", draws.community_sd)]:
        for column in np.flatnonzero(model.pooled):
            named[f"community {label}, {TERMS[column]}"] = thinned(values)[:, 0, column]
    return named


def rank_replicate(name: ModelName, seed: int, number: int, scale: float) -> list[dict]:
    """Simulate from the prior, at one of the study's designs, then fit and rank the truth."""
    rng = np.random.default_rng([seed, MODELS.index(name), number])
    study = paper(seed)
    cell = study.cells[rng.integers(len(study.cells))]
    design = balanced_design(cell.sites, cell.visits, cell.coding)
    empty = Model(name, design, np.zeros((cell.species, 0), dtype=np.int8), study.priors)
    scaled = Priors(**{key: scale * value for key, value in study.priors.model_dump().items()})
    truth = draw_truth(empty, scaled, rng)
    detections = simulate_detections(design, truth.coefficients[0, 0], rng)
    model = Model(name, design, detections, study.priors)
    labels = {"model": name, "replicate": number}
    try:
        posterior = sample_posterior(
            model, STUDY_SAMPLERS["stan"], int(rng.integers(2**31)), standard=STUDY_STANDARD
        )
    except SamplingError as error:
        return [labels | {"failure": str(error)}]
    rows, true = [], quantities(model, truth, 1)
    for quantity, values in quantities(model, posterior.draws, KEPT).items():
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


def ecdf_table(ranks: pd.DataFrame) -> pd.DataFrame:
    """Each ECDF and its band, less the uniform's, and where it leaves the band."""
    groups = ranks.groupby(["model", "quantity"], sort=False)["rank"]
    bands = {n: simultaneous_band(n, FALSE_ALARM / groups.ngroups) for n in set(groups.size())}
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
        for model, line in lines.groupby("model", sort=False):
            axes.fill_between(line["level"], line["lower"], line["upper"], color=FAINT, lw=0)
            look = {"color": MODEL_COLOURS[str(model)], "label": MODEL_LABELS[str(model)], "lw": 1}
            axes.plot(line["level"], line["ecdf"], **look)
        axes.set_title(str(quantity) + " (outside)" * bool(lines["outside"].any()))
    for axes in grid[panels.ngroups :]:
        axes.set_visible(False)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Rank of the truth among the draws", fontsize=10)
    figure.supylabel("ECDF minus the uniform's, with its simultaneous band", fontsize=10)
    return figure


def main(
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
    seed = secrets.randbelow(2**30) if seed is None else seed
    engines.prepare("stan", MODELS)
    jobs = [
        partial(rank_replicate, name, seed, number, prior_scale)
        for name in MODELS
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
