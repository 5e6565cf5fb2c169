"""A plain Stan program as a peer: built by CmdStan's own makefile, and run through CmdStanPy."""

import hashlib
import logging
import os
import shlex
import shutil
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import cmdstanpy

from occstan.inference.toolchain.cache import announce, cached
from occstan.inference.toolchain.cmdstan import EXE, find_toolchain
from occstan.model.arrays import Array
from occstan.model.model import Model

PROGRAM = Path(__file__).with_name("plain.stan")


@cache
def program() -> cmdstanpy.CmdStanModel:
    """The built program, from the same CmdStan and compiler as ours."""
    toolchain = find_toolchain()
    cmdstanpy.set_cmdstan_path(str(toolchain.cmdstan))
    # A handler of our own stops CmdStanPy from adding one that reports every chain.
    logging.getLogger("cmdstanpy").handlers = [logging.NullHandler()]

    def build(folder: Path) -> None:
        announce("Building the plain Stan program (once)")
        # conda-forge's `make` sits beside its compiler.
        path = os.pathsep.join([str(Path(toolchain.compiler[0]).parent), os.environ["PATH"]])
        with patch.dict(os.environ, CXX=shlex.join(toolchain.compiler), PATH=path):
            cmdstanpy.compile_stan_file(shutil.copy(PROGRAM, folder))

    key = hashlib.sha256(PROGRAM.read_bytes() + repr(toolchain).encode()).hexdigest()[:12]
    return cmdstanpy.CmdStanModel(exe_file=cached(f"plain-{key}", build) / f"plain{EXE}")


def sample(model: Model, chains: int, seed: int) -> tuple[Array, int]:
    """Chain x draw x species x coefficient, and the divergences, at CmdStan's default settings.

    The survey must be one of a study: a treatment, equal visits and nothing missing.
    """
    species, sites = len(model.detections), len(model.design.occupancy.matrix)
    detections = model.detections.reshape(species, sites, -1)
    data = {
        "n_species": species,
        "n_sites": sites,
        "n_visits": detections.shape[2],
        "treatment": model.design.occupancy.matrix[:, 1],
        "detections": detections.sum(axis=2),
        **model.priors.model_dump(),
    }
    with tempfile.TemporaryDirectory(prefix="occstan-") as folder:
        fit = program().sample(
            data,
            chains=chains,
            parallel_chains=1,
            seed=seed,
            output_dir=folder,
            show_progress=False,
        )
        coefficients = fit.stan_variable("coefficient").reshape(chains, -1, species, 3)
        return coefficients, int(fit.method_variables()["divergent__"].sum())
