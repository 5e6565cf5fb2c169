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

from occstan.engines.build import program
from occstan.engines.draws import Draws
from occstan.engines.process import run_all
from occstan.engines.sampler import Sampler
from occstan.engines.stan_data import stan_data
from occstan.errors import SamplingError
from occstan.model.design import Array
from occstan.model.model import Model

EXTRA = []


@contextmanager
def workspace(data: dict[str, Any]) -> Iterator[Path]:
    """A folder of its own for one run, holding `data.json`."""
    try:
        with TemporaryDirectory(prefix="occstan-") as name:
            text = json.dumps(data, default=lambda array: array.tolist())
            Path(name, "data.json").write_text(text, encoding="ascii")
            yield Path(name)
    except OSError as error:
        raise SamplingError(
            f"Cannot use the temporary folder: {error.strerror or error}. "
            "Free some space there, or set TMPDIR to another."
        ) from error


def sample(model: Model, sampler: Sampler, seed: int, *, cores: int = 1) -> Draws:
    # A chain's random numbers depend on its number, not on which process runs it.
    batches = np.array_split(np.arange(sampler.chains) + 1, min(cores, sampler.chains))
    commands = [[program(model.name), *_arguments(sampler, seed, ids)] for ids in batches]
    with workspace(stan_data(model)) as folder:
        run_all(commands, folder, cores=cores, timeout=sampler.timeout)
        chains = [_read(folder / f"{chain + 1}.csv", sampler.draws) for chain in range(sampler.chains)]
    columns = {name: np.stack([chain.pop(name) for chain in chains]) for name in list(chains[0])}

    shape = (sampler.chains, sampler.draws, len(model.pooled))
    mean, sd = np.full((2, *shape), np.nan)
    if model.pooled.any():
        mean[..., model.pooled] = columns["mu"]
        sd[..., model.pooled] = np.abs(columns["sigma"])[..., model.sigma_index]
    return Draws(
        # Stan writes a matrix column by column.
        coefficients=columns["coefficients"].reshape(*shape, -1).swapaxes(2, 3),
        community_mean=mean[:, :, None],
        community_sd=sd[:, :, None],
        divergences=int(columns["divergent__"].sum()),
    )


def _arguments(sampler: Sampler, seed: int, chains: Any) -> list[str]:
    return f"""
        sample num_chains={len(chains)} num_warmup={sampler.warmup}
            num_samples={sampler.draws * sampler.thin} thin={sampler.thin}
            adapt delta={sampler.adapt_delta}
            algorithm=hmc engine=nuts metric=unit_e stepsize=0.3
        id={chains[0]} data file=data.json init=1 random seed={seed}
        output file={",".join(f"{chain}.csv" for chain in chains)} refresh=0 sig_figs=6
    """.split()


def _read(path: Path, draws: int) -> dict[str, Array]:
    """Each variable that is kept, as draw x element."""
    with path.open(encoding="ascii", errors="replace") as file:
        lines = (line for line in file if not line.startswith("#"))
        names = [name.partition(".")[0] for name in next(lines, "").strip().split(",")]
        wanted = [i for i, name in enumerate(names) if not name.endswith("raw")]
        values = np.loadtxt(lines, delimiter=",", usecols=wanted, ndmin=2)
    kept = np.array(names)[wanted]
    return {name: values[:, kept == name] for name in dict.fromkeys(kept)}
