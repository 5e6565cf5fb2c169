"""`python -m experiments.benchmark`: measure, keep each result as it comes, and print ratios."""

import json
import os
import platform
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from experiments.benchmark import (
    commands,
    default_fit,
    efficiency,
    numpyro_peer,
    plain,
    spoccupancy,
    study_cost,
)
from experiments.benchmark.surveys import CASES
from experiments.benchmark.table import ratio_table
from experiments.running import run_command, run_in_parallel, show
from occstan.errors import InputError
from occstan.files import atomic, write_csv
from occstan.inference import engines
from occstan.inference.launch import PROGRAMS

PARTS = ("surveys", "sizes", "study", "commands", "build")
STAN_STRATA, JAGS_STRATA = 20, 5


@dataclass(frozen=True)
class Plan:
    """All that decides what is measured. A folder is resumed only under the same plan."""

    seed: int
    surveys: int
    length: float
    stan_picks: int
    jags_picks: int
    jags_share: float


@dataclass(frozen=True)
class Measurement:
    part: str
    case: str
    sampler: str
    number: int
    work: Callable[[], dict[str, Any]]
    pick: study_cost.Pick | None = None

    def file(self, out: Path) -> Path:
        return out / "measurements" / f"{self.part} {self.case} {self.sampler} {self.number}.json"

    def make(self, out: Path) -> None:
        labels = {name: getattr(self, name) for name in ("part", "case", "sampler", "number")}
        row = labels | (asdict(self.pick) if self.pick else {}) | self.work()
        with atomic(self.file(out)) as unfinished:
            unfinished.write_text(json.dumps(row))


def main(
    part: Annotated[
        list[str] | None,
        typer.Option(help=f"One of {', '.join(PARTS)}; repeat for more. [default: all but build]"),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="Holds a folder for each real survey.", exists=True)
    ] = None,
    case: Annotated[
        list[str] | None, typer.Option(help=f"Of the surveys: {'; '.join(CASES)}. [default: all]")
    ] = None,
    surveys: Annotated[int, typer.Option(min=1, help="Surveys, or runs, for each row.")] = 3,
    length: Annotated[float, typer.Option(min=0, help="Scales spOccupancy's runs.")] = 1,
    stan_picks: Annotated[int, typer.Option(min=2, help="Surveys from each of 20 strata.")] = 6,
    jags_picks: Annotated[int, typer.Option(min=2, help="Fits from each of 5 strata.")] = 4,
    jags_share: Annotated[
        float, typer.Option(min=0.025, max=1, help="How much of the JAGS protocol is run.")
    ] = 0.0625,
    seed: Annotated[int | None, typer.Option(min=0, max=2**30, help="[default: fresh]")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Measurements made at once.")] = 2,
    out: Annotated[
        Path | None, typer.Option(help="Name an earlier run's folder to resume it.")
    ] = None,
) -> None:
    """Measure occstan beside NumPyro, JAGS, a plain Stan program and, if R has it, spOccupancy."""
    parts = part or PARTS[:-1]
    if unknown := set(parts) - set(PARTS):
        raise InputError(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    if unknown := set(case or ()) - set(CASES):
        raise InputError(f"There is no case {min(unknown)}. Choose from {'; '.join(CASES)}.")
    out = out or Path("runs", time.strftime("benchmark-%Y%m%d-%H%M%S"))
    engines.prepare("stan", PROGRAMS)
    engines.prepare("jags", PROGRAMS)
    if "sizes" in parts:
        plain.program()
    plan = _plan(out, seed, surveys, length, stan_picks, jags_picks, jags_share)
    print(f"Seed {plan.seed}. Results go to {out}; to resume, add --out {out}")
    for missing, what in [
        (not spoccupancy.version(), "spOccupancy, which R does not find (R_LIBS names folders)"),
        (not numpyro_peer.version(), "NumPyro, which is in the extra `benchmark`"),
        (not data, "the real surveys, for want of --data FOLDER"),
    ]:
        if missing:
            print(f"Left out: {what}.")

    # CPU time can be measured with the other cores busy, as in a study. Wall time cannot.
    by_cpu = [*_surveys(plan, data, case or list(CASES)), *_sizes(plan), *_study(plan)]
    by_clock = list(_commands(plan, data and data / "cabodevilla"))
    for measurements, count in [(by_cpu, workers), (by_clock, 1)]:
        waiting = [m for m in measurements if m.part in parts and not m.file(out).exists()]
        run_in_parallel([partial(m.make, out) for m in waiting], count, "Measuring")

    files = [m.file(out) for m in by_cpu + by_clock if m.part in parts]
    if files:
        measured = pd.DataFrame([json.loads(file.read_text()) for file in files])
        write_csv(measured, out / "measurements.csv")
        write_csv(table := ratio_table(measured), out / "ratios.csv")
        show(table)


def _plan(out: Path, seed: int | None, *settings: Any) -> Plan:
    file = out / "benchmark.json"
    earlier = json.loads(file.read_text()) if file.exists() else None
    if seed is None:
        seed = earlier["plan"]["seed"] if earlier else secrets.randbelow(2**30)
    plan = Plan(seed, *settings)
    record = {
        "plan": asdict(plan),
        "versions": engines.versions("stan") | engines.versions("jags"),
        "spOccupancy": spoccupancy.version(),
        "NumPyro": numpyro_peer.version(),
        "machine": {"platform": platform.platform(), "cores": os.cpu_count()},
    }
    if earlier and earlier != record:
        changed = {key: value for key, value in earlier.items() if value != record.get(key)}
        raise InputError(f"{out} was measured with {changed}. Match that, or use another folder.")
    with atomic(file) as unfinished:
        unfinished.write_text(json.dumps(record, indent=1))
    return plan


def _surveys(plan: Plan, data: Path | None, cases: list[str]) -> Iterator[Measurement]:
    for case in (each for each in cases if data or CASES[each].size):
        for number in range(plan.surveys if CASES[case].peer_chains > 1 else 1):
            for sampler in default_fit.samplers():
                settings = (case, data, sampler, plan.seed + number, plan.length)
                work = partial(default_fit.measure, *settings)
                yield Measurement("surveys", case, sampler, number, work)


def _sizes(plan: Plan) -> Iterator[Measurement]:
    in_r = ["spOccupancy"] if spoccupancy.version() else []
    for number in range(plan.surveys):
        settings = (number, plan.seed, plan.length)
        for case in efficiency.SIZES:
            for sampler in ["occstan", efficiency.CHECKED, *in_r, "plain Stan", "JAGS"]:
                work = partial(efficiency.on_simulated, case, sampler, *settings)
                yield Measurement("sizes", case, sampler, number, work)


def _study(plan: Plan) -> Iterator[Measurement]:
    study, rng = study_cost.paper(plan.seed), np.random.default_rng(plan.seed)
    cells = study.cells
    sizes = np.array([study_cost.records(cell) for cell in cells], dtype=float)
    sample = partial(study_cost.stratified_sample, rng=rng, copies=study.replicates)
    jobs = []
    # occstan's cost hardly depends on a survey's size, and JAGS's is nearly in proportion to it.
    for number, pick in enumerate(sample(sizes, sizes**0, STAN_STRATA, plan.stan_picks)):
        work = partial(study_cost.stan_cost, cells[pick.unit], number)
        jobs.append(Measurement("study", "sample", "occstan", number, work, pick))
    sizes = np.repeat(sizes, len(study.models))
    for number, pick in enumerate(sample(sizes, sizes, JAGS_STRATA, plan.jags_picks)):
        cell, model = divmod(pick.unit, len(study.models))
        work = partial(
            study_cost.jags_cost, cells[cell], number, study.models[model], plan.jags_share
        )
        jobs.append(Measurement("study", "sample", "JAGS", number, work, pick))
    # Shuffled, so that a change in the machine's speed falls on both engines alike.
    yield from (jobs[index] for index in rng.permutation(len(jobs)))

    middling = cells[np.argsort([study_cost.records(cell) for cell in cells])[len(cells) // 2]]
    for sampler, share in [("JAGS in full", 1), ("JAGS", plan.jags_share)]:
        work = partial(study_cost.jags_cost, middling, 0, "msom", share)
        yield Measurement("study", "check", sampler, 0, work)


def _commands(plan: Plan, cabodevilla: Path | None) -> Iterator[Measurement]:
    for number in range(plan.surveys):
        yield Measurement("commands", "occstan --help", "occstan", number, commands.help_time)
        if cabodevilla:
            work = partial(commands.compare_time, cabodevilla, plan.seed + number)
            yield Measurement("commands", "compare on cabodevilla", "occstan", number, work)
    yield Measurement("build", "one-off build", "occstan", 0, commands.build_time)


if __name__ == "__main__":
    run_command(main)
