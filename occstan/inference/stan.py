"""Sampling with the Stan programs.

The executable is run directly: CmdStanPy's extra process and its three passes over each CSV
would take longer than a study's fits do.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from occstan.errors import SamplingError
from occstan.inference.chains import ChainEnds, Chains
from occstan.inference.sampler import Sampler
from occstan.inference.stan_data import stan_data
from occstan.inference.toolchain.build import program
from occstan.inference.toolchain.process import run_all, workspace
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.vectors import as_draws

PROGRAMS = ("ssom", "msom", "hybrid", "random")


def program_name(model: Model) -> str:
    return "random" if model.random else model.name


def sample(
    model: Model,
    data: Dataset,
    sampler: Sampler,
    seed: int,
    *,
    cores: int = 1,
    after: ChainEnds | None = None,
) -> Chains:
    """Run new chains, or carry on those that ended at `after`."""
    chains = np.arange(sampler.chains) + 1
    # A chain's random numbers depend on its number, not on which process runs it.
    batches = np.array_split(chains, min(cores, sampler.chains))
    commands = [_command(model, sampler, seed, batch.tolist(), after) for batch in batches]
    values = after.data if after else stan_data(model, data)
    metric = after.metric if after else None
    with workspace() as folder:
        write_json(folder / "data.json", values)
        # CmdStan would read a name that starts with a digit as a radius for random starts.
        for chain, position in enumerate(after.positions if after else [], 1):
            write_json(folder / f"chain{chain}.json", position)
        if metric is not None:
            write_json(folder / "metric.json", {"inv_metric": metric})
        for log in run_all(commands, folder, cores=cores, timeout=sampler.timeout):
            # CmdStan gives up at this point with no error code.
            if failure := log.partition("Exception initializing step size.")[2].strip():
                raise SamplingError(f"Stan found no step size: {failure}")
        output, positions = _read([folder / f"chain{chain}.csv" for chain in chains], sampler.draws)
        if learnt := sorted(folder.glob("chain*_metric.json")):
            metric = np.mean([json.loads(path.read_bytes())["inv_metric"] for path in learnt], 0)

    if model.communities:
        output |= {"mu": output["mu"][:, :, None], "sigma": np.abs(output["sigma"])[:, :, None]}
    elif model.random:
        output["lone_sd"] = output.pop("own_sd")
    ends = ChainEnds(values, positions, float(np.median(output["stepsize__"][:, -1])), metric)
    divergences = int(output["divergent__"].sum())
    gradients = int(output["n_leapfrog__"].sum(dtype=float))
    return Chains(as_draws(model, output), divergences, (ends,), gradients)


def write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, default=lambda array: array.tolist()), encoding="ascii")


def _command(
    model: Model, sampler: Sampler, seed: int, chains: list[int], after: ChainEnds | None
) -> list[str]:
    def files(suffix: str) -> str:
        return ",".join(f"chain{chain}{suffix}" for chain in chains)

    # The coefficients' coordinates are already scaled, and a learnt metric did worse, so without
    # random effects warm-up tunes the step size alone. A larger t0 damps its first steps.
    warmup = f"num_warmup={sampler.warmup} adapt delta={sampler.adapt_delta} t0=40"
    metric, step, init = "diag_e" if model.random else "unit_e", 0.3, "1"
    if after:
        warmup, step, init = "num_warmup=0 adapt engaged=0", after.step_size, files(".json")
        metric += " metric_file=metric.json" * (after.metric is not None)
    elif model.random:
        warmup += " save_metric=1"
    arguments = f"""
        sample num_chains={len(chains)} num_samples={sampler.draws * sampler.thin}
            thin={sampler.thin} {warmup}
            algorithm=hmc engine=nuts max_depth={sampler.max_depth}
            metric={metric} stepsize={step:.5g}
        id={chains[0]} data file=data.json init={init} random seed={seed}
        output file={files(".csv")} refresh=0 sig_figs=5
    """
    return [str(program(program_name(model))), *arguments.split()]


def _read(paths: list[Path], draws: int) -> tuple[dict[str, Array], list[dict[str, Array]]]:
    """The results by name, with chain and draw first, and each chain's last raw parameters."""
    positions = []
    for chain, path in enumerate(paths):
        with path.open("rb") as file:
            header, *rows = [line for line in file if line[:1] != b"#"] or [b""]
        if len(rows) != draws or rows[-1].count(b",") != header.count(b","):
            raise OSError("Stan's output was cut short")
        if chain == 0:
            columns = np.array(header.decode().strip().split(","))
            is_raw = np.strings.find(columns, "raw.") >= 0
            kept = np.flatnonzero(~is_raw).tolist()
            values = np.empty((len(paths), draws, len(kept)), dtype=np.float32)
        values[chain] = np.loadtxt(rows, np.float32, delimiter=",", usecols=kept)
        positions.append(_by_name(columns[is_raw], np.loadtxt(rows[-1:], delimiter=",")[is_raw]))
    return _by_name(columns[~is_raw], values), positions


def _by_name(columns: Array, values: Array) -> dict[str, Array]:
    """Cut the last axis into variables, without copying. Stan writes a matrix column by column."""
    found, end = {}, len(columns)
    while end:
        name, *indices = columns[end - 1].split(".")
        shape = [int(index) for index in reversed(indices)]
        start = end - int(np.prod(shape))
        array = values[..., start:end].reshape(*values.shape[:-1], *shape)
        found[name], end = array.mT if len(shape) == 2 else array, start
    return found
