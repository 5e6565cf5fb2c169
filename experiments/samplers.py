"""`python -m experiments.samplers`: Stan beside JAGS on a small, a medium and a large survey."""

import secrets
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import occstan
from experiments.benchmark.efficiency import SIZES, size_cell
from experiments.running import as_survey, run_command, show
from occstan.errors import InputError
from occstan.files import write_csv

NAMED_SIZES = dict(zip(("small", "medium", "large"), SIZES.values(), strict=True))


def main(
    size: Annotated[
        list[str] | None, typer.Option(help="small, medium or large. [default: all]")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="Repeatable. [default: msom]")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: fresh]")] = None,
    out: Path = Path("runs/samplers"),
) -> None:
    """Simulate surveys, and fit each in Stan and in JAGS under the published protocol."""
    if unknown := set(size or ()) - set(NAMED_SIZES):
        raise InputError(f"There is no size {min(unknown)}. Choose from {', '.join(NAMED_SIZES)}.")
    seed = secrets.randbelow(2**30) if seed is None else seed
    tables = []
    for name in size or NAMED_SIZES:
        replicate = size_cell(NAMED_SIZES[name], seed).draw(0)
        for each in model or ["msom"]:
            print(f"\n=== {name}, {each} ===\n", flush=True)
            result = occstan.compare_samplers(
                as_survey(replicate),
                treatment="treated",
                model=each,
                seed=seed,
                out=out / f"{name}-{each}",
            )
            print(result)
            z = result.agreement["z"]
            tables.append(result.samplers.assign(largest_z=z.abs().max(), size=name))
    table = pd.concat(tables).set_index("size").reset_index()
    write_csv(table, out / "samplers.csv")
    print(f"\nAll of them, saved in {out}:")
    show(table)


if __name__ == "__main__":
    run_command(main)
