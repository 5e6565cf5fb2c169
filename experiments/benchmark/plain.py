"""A plain Stan program as a peer: built by CmdStan's own makefile, and run through CmdStanPy."""

import hashlib
import logging
import shutil
import tempfile
from functools import cache
from pathlib import Path

import cmdstanpy

from occstan.inference.toolchain.build import use_cmdstan
from occstan.inference.toolchain.cache import announce, cached
from occstan.inference.toolchain.cmdstan import EXE, find_toolchain
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model

PROGRAM = Path(__file__).with_name("plain.stan")


@cache
def program() -> cmdstanpy.CmdStanModel:
    """The built program, from the same CmdStan and compiler as ours, at its default flags."""
    use_cmdstan()
    # A handler of our own stops CmdStanPy from adding one that reports every chain.
    logging.getLogger("cmdstanpy").handlers = [logging.NullHandler()]

    def build(folder: Path) -> None:
        announce("Building the plain Stan program (once)")
        cmdstanpy.compile_stan_file(shutil.copy(PROGRAM, folder))

    key = hashlib.sha256(PROGRAM.read_bytes() + repr(find_toolchain()).encode()).hexdigest()[:12]
    return cmdstanpy.CmdStanModel(exe_file=cached(f"plain-{key}", build) / f"plain{EXE}")


def sample(model: Model, data: Dataset, chains: int, seed: int) -> tuple[Array, int]:
    """Chain x draw x species x coefficient, and the divergences, at CmdStan's default settings.

    The survey must be one of a study: a treatment, equal visits and nothing missing.
    """
    species, sites = model.species, len(data.occupancy)
    detections = data.detections.reshape(species, sites, -1)
    values = {
        "n_species": species,
        "n_sites": sites,
        "n_visits": detections.shape[2],
        "treatment": data.occupancy.matrix[:, 1],
        "detections": detections.sum(axis=2),
        **model.priors.model_dump(),
    }
    with tempfile.TemporaryDirectory(prefix="occstan-") as folder:
        fit = program().sample(
            values,
            chains=chains,
            parallel_chains=1,
            seed=seed,
            output_dir=folder,
            show_progress=False,
        )
        coefficients = fit.stan_variable("coefficient").reshape(chains, -1, species, 3)
        return coefficients, int(fit.method_variables()["divergent__"].sum())
