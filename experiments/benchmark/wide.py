"""`python -m experiments.benchmark.wide`: every feature, at a usual size and at ten times it."""

import multiprocessing
import secrets
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import psutil
import typer
from scipy.special import expit

import occstan
from experiments.benchmark.commands import OCCSTAN, timed
from experiments.benchmark.study_cost import PAPER
from experiments.running import run_command, show
from occstan.errors import InputError
from occstan.files import write_csv
from occstan.inference import engines
from occstan.inference.launch import PROGRAMS
from occstan.spelling import as_flags, option
from occstan.study.clock import cpu_seconds

Steps = Iterator[tuple[str, Callable[[], Any]]]


@dataclass(frozen=True)
class Case:
    """A usual size. The field named by `grows` is multiplied by the scale."""

    grows: str
    species: int = 10
    sites: int = 40
    visits: int = 4
    rows: int = 0
    replicates: int = 0
    occupancy: str = "~ 1"
    detection: str = "~ 1"
    fitted: bool = True
    seasons: int = 1
    plot_size: int = 1
    community: bool = False


CASES = {
    "records": Case("sites", species=50, sites=500, fitted=False),
    "species": Case("species", species=50),
    "sites": Case("sites", sites=500, visits=3, occupancy="~ elevation"),
    "visits": Case("visits", visits=20, detection="~ day"),
    "plots": Case("sites", sites=48, plot_size=6),
    "seasons": Case("seasons", sites=20, visits=3, seasons=3),
    "community": Case("sites", species=20, sites=60, visits=3, rows=4000, community=True),
    "prediction": Case("rows", rows=10_000, occupancy="~ elevation"),
    "study": Case("replicates", replicates=2),
}
COMMUNITY_FITS: dict[str, dict[str, Any]] = {
    "traits": {
        "occupancy": "~ elevation * mass",
        "detection": "~ shared(day)",
        "coordinates": "x,y",
    },
    "unlisted": {"occupancy": "~ elevation", "unlisted": True},
}
CHOICES = {"occupancy": ["~ 1", "~ elevation"], "detection": ["~ 1", "~ day"]}
# A corner of the published grid: nine scenarios at one design.
STUDY_DESIGN = "[design]\nspecies = 25\nsites = 20\nvisits = 4\n\n"


def write_inputs(case: Case, seed: int) -> None:
    rng = np.random.default_rng(seed)

    def covariates(rows: int) -> pd.DataFrame:
        return pd.DataFrame({"treated": np.arange(rows) % 2, "elevation": rng.normal(size=rows)})

    # Each site in each season is simulated as a site of its own.
    units = case.sites * case.seasons
    sites, place = covariates(units).rename_axis("site"), np.arange(units) // case.seasons
    sites["treated"] = (plot := place // case.plot_size) % 2
    axes = [range(units), range(case.visits), [f"sp{k}" for k in range(case.species)]]
    # Whole days, as in the field, so that some visits share a value.
    day = rng.integers(120, 180, (units, case.visits, 1))
    beta = rng.normal([[-0.5], [0.5], [0.0]], 1, (3, case.species))
    alpha = rng.normal([[-0.75], [0.0]], 0.5, (2, case.species))
    logits = beta[0] + sites.to_numpy() @ beta[1:]
    if case.plot_size > 1 or case.seasons > 1:
        logits += rng.normal(0, 0.7, (plot.max() + 1, case.species))[plot]
    present = rng.random(logits.shape) < expit(logits)
    detection = present[:, None] * expit(alpha[0] + alpha[1] * (day - 150) / 20)
    columns = {"detected": rng.binomial(1, detection), "day": day.repeat(case.species, axis=2)}
    index = pd.MultiIndex.from_product(axes, names=["site", "visit", "species"])
    records = pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index).reset_index()
    sites = sites.assign(plot=[f"p{n}" for n in plot]) if case.plot_size > 1 else sites
    sites = sites.reset_index().assign(x=rng.random(units), y=rng.random(units))
    for name, table in {"detections": records, "sites": sites}.items():
        if case.seasons > 1:
            table["site"], table["year"] = np.divmod(table["site"], case.seasons)
            table["year"] += 1990
        table.to_csv(f"{name}.csv", index=False)
    masses = {"species": axes[2], "mass": rng.normal(size=case.species)}
    pd.DataFrame(masses).to_csv("species.csv", index=False)
    rows = case.rows * case.sites // 60 if case.community else case.rows
    y, x = np.divmod(np.arange(rows), 200)
    covariates(rows).assign(x=x, y=y).to_csv("new.csv", index=False)
    head, _, rest = PAPER.read_text().partition("[design]")
    Path("study.toml").write_text(head + STUDY_DESIGN + rest[rest.index("[community]") :])


def api_steps(case: Case, seed: int) -> Steps:
    """In one session, so each step's memory includes what the earlier ones left."""
    made: dict[str, Any] = {}

    def step(name: str, work: Callable[[], Any]) -> tuple[str, Callable[[], Any]]:
        return name, lambda: made.update({name: work()})

    if case.replicates:
        yield step(
            "study", lambda: occstan.run_study("study.toml", "out", replicates=case.replicates)
        )
        yield step("summarise", lambda: occstan.StudyResults.open("out").summarise())
        return
    files = {"sites": "sites.csv", "species": "species.csv"}
    yield step("read", lambda: occstan.read_survey("detections.csv", **files))
    if case.community:
        for name, extra in COMMUNITY_FITS.items():
            yield step(name, partial(occstan.fit, made["read"], seed=seed, **extra))
        yield step("spatial check", lambda: made["traits"].checks)
        yield step("richness", lambda: made["traits"].predict("new.csv", richness=True))
        yield step("map", lambda: occstan.plot_map(made["richness"], "x,y").savefig("map.png"))
        for method in ("bayes", "mle"):
            asked = {"method": method, "seed": seed, **CHOICES}
            yield step(f"select, {method}", partial(occstan.select, made["read"], **asked))
        yield step("test of fit", lambda: made["select, mle"].checks)
        return
    if not case.fitted:
        return
    options: dict[str, Any] = {
        "treatment": "treated",
        "occupancy": case.occupancy,
        "detection": case.detection,
    }
    if case.plot_size == case.seasons == 1:
        yield step("mle", lambda: occstan.fit(made["read"], method="mle", **options))
    yield step("fit", lambda: occstan.fit(made["read"], seed=seed, **options))
    if case.rows:
        yield step("predict", lambda: made["fit"].predict("new.csv"))
        yield step("predict, mle", lambda: made["mle"].predict("new.csv"))
        return
    yield step("compare", lambda: occstan.compare(made["read"], seed=seed, **options))
    for table in ("loo", "checks", "richness"):
        yield step(table, partial(getattr, made["compare"], table))
    yield step("report", made["compare"].report)
    yield step("save", partial(made["compare"].save, "out"))
    yield step("load", lambda: occstan.load("out").effects)


def command_steps(case: Case, seed: int) -> Steps:
    survey = ["detections.csv", "--sites", "sites.csv"]
    model = [*survey, "--treatment", "treated", "--occupancy", case.occupancy]
    model += ["--detection", case.detection]
    lines = {"check": ["check", *survey]}
    if case.community:
        survey += ["--species", "species.csv", "--seed", str(seed)]
        for name, extra in COMMUNITY_FITS.items():
            lines[name] = ["fit", *survey, *_flags(extra), "--out", name]
        lines["map"] = ["predict", "traits", "new.csv", "--richness", "--coordinates", "x,y"]
        lines["map"] += ["--out", "richness.csv"]
        lines["select"] = ["select", *survey, *_flags(CHOICES), "--out", "select"]
    elif case.fitted:
        if case.plot_size == case.seasons == 1:
            lines["mle"] = ["fit", *model, "--method", "mle", "--out", "mle"]
        lines["fit"] = ["fit", *model, "--seed", str(seed), "--out", "fit"]
        if case.rows:
            lines["predict"] = ["predict", "fit", "new.csv", "--out", "predictions.csv"]
        else:
            lines["compare"] = ["compare", *model, "--seed", str(seed), "--out", "compare"]
    if case.replicates:
        study = ["study", "study.toml", "--out", "out", "--replicates", str(case.replicates)]
        lines = {"study": study, "summarise": ["summarise", "out"]}
    for name, line in lines.items():
        yield name, partial(timed, [*OCCSTAN, *line])


def _flags(options: dict[str, Any]) -> list[str]:
    with as_flags():
        return shlex.split(" ".join(option(name, value) for name, value in options.items()))


def measure(work: Callable[[], Any], own_memory: bool) -> dict[str, float]:
    """Time, and the most memory that the processes held together, looked at 20 times a second."""
    this, done, peaks = psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while True:
            with suppress(psutil.Error):  # A child may end while it is being looked at.
                processes = this.children(recursive=True) + [this] * own_memory
                peaks.append(sum(process.memory_info().rss for process in processes))
            if done.wait(0.05):
                return

    watcher = threading.Thread(target=watch)
    started, cpu_started = time.perf_counter(), cpu_seconds()
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu_started
    return {"seconds": seconds, "cpu_seconds": cpu, "peak_mb": max(peaks) / 1e6}


def run_case(case: Case, interface: str, seed: int, folder: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    with chdir(folder):
        for feature, work in {"api": api_steps, "command": command_steps}[interface](case, seed):
            try:
                rows.append({"feature": feature} | measure(work, own_memory=interface == "api"))
            except (occstan.OccstanError, RuntimeError) as error:
                return [*rows, {"feature": feature, "failure": str(error)}]
    return rows


def main(
    case: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(CASES)}. [default: all]")
    ] = None,
    interface: Annotated[list[str] | None, typer.Option(help="api or command.")] = None,
    scale: Annotated[list[float] | None, typer.Option(help="[default: 1 and 10]")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: fresh]")] = None,
    out: Annotated[Path, typer.Option(help="Written again as each case ends.")] = Path(
        "runs/wide.csv"
    ),
) -> None:
    """Time each feature and note its peak memory. Options can be repeated."""
    if unknown := {*(case or ())} - {*CASES} | {*(interface or ())} - {"api", "command"}:
        raise InputError(f"There is no case or interface called {min(unknown)}.")
    seed = secrets.randbelow(2**30) if seed is None else seed
    engines.prepare("stan", PROGRAMS)
    rows = []
    for times in scale or (1, 10):
        for name in case or CASES:
            usual = CASES[name]
            size: Any = max(round(times * getattr(usual, usual.grows)), 2)
            sized = replace(usual, **{usual.grows: size})
            for way in interface or ("api", "command"):
                print(f"{name}, {size:,} {usual.grows}, {way}", flush=True)
                # A new process, so that no case inherits another's memory or imports.
                spawn = multiprocessing.get_context("spawn")
                with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
                    with chdir(folder):
                        write_inputs(sized, seed)
                    measured = pool.submit(run_case, sized, way, seed, folder).result()
                labels = {"case": name, "size": f"{size:,} {usual.grows}", "interface": way}
                rows += [labels | row for row in measured]
                write_csv(pd.DataFrame(rows), out)
    show(pd.DataFrame(rows))
    print(f"Seed {seed}. Saved in {out}.")


if __name__ == "__main__":
    run_command(main)
