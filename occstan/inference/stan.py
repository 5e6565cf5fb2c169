"""Sampling with the Stan programs.

The executable is run directly: CmdStanPy's extra process and its three passes over each CSV
would take longer than a study's fits do.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occstan.errors import SamplingError
from occstan.inference.draws import ChainEnds, Draws
from occstan.inference.sampler import Sampler
from occstan.inference.stan_data import stan_data
from occstan.inference.toolchain.build import program
from occstan.inference.toolchain.process import run_all
from occstan.model.design import Array
from occstan.model.model import Model


def sample(
    model: Model, sampler: Sampler, seed: int, *, cores: int = 1, after: ChainEnds | None = None
) -> Draws:
    """Run new chains, or carry on those that ended at `after`."""
    chains = np.arange(sampler.chains) + 1
    # A chain's random numbers depend on its number, not on which process runs it.
    batches = np.array_split(chains, min(cores, sampler.chains))
    commands = [_command(model, sampler, seed, batch.tolist(), after) for batch in batches]
    # CmdStan would read a name that starts with a digit as a radius for random starts.
    inits = {f"chain{i}.json": end for i, end in enumerate(after.positions if after else [], 1)}
    data = after.data if after else stan_data(model)
    with workspace({"data.json": data, **inits}) as folder:
        for log in run_all(commands, folder, cores=cores, timeout=sampler.timeout):
            # CmdStan gives up at this point with no error code.
            if failure := log.partition("Exception initializing step size.")[2].strip():
                raise SamplingError(f"Stan found no step size: {failure}")
        output, positions = _read([folder / f"chain{chain}.csv" for chain in chains], sampler.draws)

    shape = (sampler.chains, sampler.draws, len(model.pooled))
    mean, sd = np.full((2, *shape), np.nan)
    if model.pooled.any():
        mean[..., model.pooled] = output["mu"]
        sd[..., model.pooled] = np.abs(output["sigma"])[..., model.sigma_index]
    # Stan writes a matrix column by column.
    for position in positions:
        position["raw"] = position["raw"].reshape(shape[2], -1).T
    return Draws(
        coefficients=output["coefficients"].reshape(*shape, -1).swapaxes(2, 3),
        community_mean=mean[:, :, None],
        community_sd=sd[:, :, None],
        divergences=int(output["divergent__"].sum()),
        ends=(ChainEnds(data, positions, float(np.median(output["stepsize__"][:, -1]))),),
    )


@contextmanager
def workspace(files: dict[str, dict[str, Any]]) -> Iterator[Path]:
    """A folder of its own for one run, holding these JSON files."""
    try:
        with TemporaryDirectory(prefix="occstan-") as folder:
            for name, values in files.items():
                text = json.dumps(values, default=lambda array: array.tolist())
                Path(folder, name).write_text(text, encoding="ascii")
            yield Path(folder)
    except OSError as error:
        raise SamplingError(
            f"Cannot use the temporary folder: {error.strerror or error}. "
            "Free some space there, or set TMPDIR to another."
        ) from error


def _command(
    model: Model, sampler: Sampler, seed: int, chains: list[int], after: ChainEnds | None
) -> list[str]:
    def files(suffix: str) -> str:
        return ",".join(f"chain{chain}{suffix}" for chain in chains)

    # Warm-up tunes the step size alone. The programs' coordinates are already scaled, and a learnt
    # metric did worse. A larger t0 damps the first steps of tuning, which are most of them.
    warmup = f"num_warmup={sampler.warmup} adapt delta={sampler.adapt_delta} t0=40"
    step, init = 0.3, "1"
    if after:
        warmup, step, init = "num_warmup=0 adapt engaged=0", after.step_size, files(".json")
    arguments = f"""
        sample num_chains={len(chains)} num_samples={sampler.draws * sampler.thin}
            thin={sampler.thin} {warmup}
            algorithm=hmc engine=nuts max_depth={sampler.max_depth} metric=unit_e stepsize={step}
        id={chains[0]} data file=data.json init={init} random seed={seed}
        output file={files(".csv")} refresh=0 sig_figs=5
    """
    return [str(program(model.name)), *arguments.split()]


def _read(paths: list[Path], draws: int) -> tuple[dict[str, Array], list[dict[str, Array]]]:
    """The results by name, as chain x draw x element, and each chain's last raw parameters."""
    positions = []
    for chain, path in enumerate(paths):
        lines = [line for line in path.read_bytes().splitlines() if line[:1] != b"#"]
        header, *rows = lines or [b""]
        if len(rows) != draws or rows[-1].count(b",") != header.count(b","):
            raise SamplingError(
                "Stan's output was cut short. Free some space in the temporary folder, "
                "or set TMPDIR to another."
            )
        if chain == 0:
            names = np.array([name.partition(".")[0] for name in header.decode().split(",")])
            is_raw = np.strings.endswith(names, "raw")
            values = np.empty((len(paths), draws, np.count_nonzero(~is_raw)))
        values[chain] = np.loadtxt(rows, delimiter=",", usecols=np.flatnonzero(~is_raw).tolist())
        positions.append(_by_name(names[is_raw], np.loadtxt(rows[-1:], delimiter=",")[is_raw]))
    return _by_name(names[~is_raw], values), positions


def _by_name(names: NDArray[np.str_], values: Array) -> dict[str, Array]:
    """Cut the last axis into variables, without copying."""
    distinct, starts, sizes = np.unique(names, return_index=True, return_counts=True)
    return {
        str(name): values[..., start : start + size]
        for name, start, size in zip(distinct, starts, sizes, strict=True)
    }
