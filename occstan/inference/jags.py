"""The three models in JAGS, through its command line, run as jagsUI would run them."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from occstan.errors import InputError, SamplingError, SetupError
from occstan.inference.draws import Draws
from occstan.inference.sampler import Sampler
from occstan.inference.stan import workspace
from occstan.inference.toolchain import conda
from occstan.inference.toolchain.process import run_all
from occstan.model.design import Array, Design
from occstan.model.model import Model
from occstan.survey.survey import MISSING

PACKAGE = ("jags-4.3", ["jags 4.3.*"])
INSTALL = "Install JAGS 4 (https://mcmc-jags.sourceforge.io) and put `jags` on the PATH."
MODEL_FILE = Path(__file__).with_name("occupancy.jags")
# Each chain holds nodes for every record: at this size 2 GB, and the default run takes many hours.
MOST_RECORDS = 1_000_000
# jagsUI loads the glm module, and adapts for at least 100 iterations and at most 10,000.
# by(0) hides the progress bar, but crashes `autoadapt`.
SCRIPT = """\
load glm
model in occupancy.jags
data in data.R
compile, nchains(1)
parameters in inits{chain}.R
initialize
adapt 100, by(0)
autoadapt 9900, by(100)
update {warmup}, by(0)
{monitors}
update {iterations}, by(0)
coda *, stem(draws{chain}-)
exit
"""


def prepare() -> None:
    """Fetch JAGS if need be, and check that it runs."""
    version()


@cache
def version() -> str:
    """The version of the JAGS in use."""
    program, environment = _find_jags()
    try:
        banner = subprocess.run(
            [program], input="exit\n", env=environment, capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"Cannot run {program}: {error}. {INSTALL}") from error
    found = re.search(r"Welcome to JAGS (\S+)", banner.stdout)
    if not found:
        raise SetupError(f"{program} did not start: {banner.stderr.strip()}\n{INSTALL}")
    return found[1]


def require_room(model: Model) -> None:
    """Refuse a survey that is too large for JAGS."""
    if (records := np.count_nonzero(model.detections != MISSING)) > MOST_RECORDS:
        raise InputError(
            f"This survey has {records:,} records of a species at a visit, and JAGS is limited "
            f"to {MOST_RECORDS:,}. Use the Stan engine."
        )


def sample(model: Model, sampler: Sampler, seed: int, *, cores: int = 1) -> Draws:
    """Sample an SSOM, MSOM or hybrid model, with a process for each chain."""
    require_room(model)
    prepare()
    program, environment = _find_jags()
    monitored = ["coefficient", "mu", "sigma"] if model.pooled.any() else ["coefficient"]
    with workspace({}) as folder:
        (folder / MODEL_FILE.name).write_text(_model_text(model.design))
        (folder / "data.R").write_text(_r_dump(_data(model)))
        for chain, rng in enumerate(np.random.default_rng(seed).spawn(sampler.chains)):
            (folder / f"inits{chain}.R").write_text(_initial_values(model, rng))
            script = SCRIPT.format(
                chain=chain,
                warmup=sampler.warmup,
                monitors="\n".join(f"monitor {node}, thin({sampler.thin})" for node in monitored),
                iterations=sampler.draws * sampler.thin,
            )
            (folder / f"chain{chain}.txt").write_text(script)
        commands = [[program, f"chain{chain}.txt"] for chain in range(sampler.chains)]
        run_all(commands, folder, cores=cores, timeout=sampler.timeout, env=environment)
        chains = [_read_coda(folder, chain, sampler.draws) for chain in range(sampler.chains)]

    nodes = {node: np.stack([chain[node] for chain in chains]) for node in monitored}
    shape = (sampler.chains, sampler.draws)
    mean, sd = np.full((2, *shape, 1, len(model.pooled)), np.nan)
    if model.pooled.any():
        mean[:, :, 0, model.pooled] = nodes["mu"]
        sd[:, :, 0, model.pooled] = nodes["sigma"][..., model.sigma_index]
    # JAGS runs through a matrix column by column.
    coefficients = nodes["coefficient"].reshape(*shape, len(model.pooled), -1).swapaxes(2, 3)
    return Draws(np.ascontiguousarray(coefficients), mean, sd)


@cache
def _find_jags() -> tuple[str, dict[str, str]]:
    """The program and the environment to run it in."""
    if program := shutil.which("jags"):
        return str(Path(program).absolute()), dict(os.environ)
    if sys.platform == "win32":
        raise SetupError(
            f"JAGS is not on the PATH, and conda-forge has none for Windows. {INSTALL}"
        )
    # The package's launcher script breaks on a path with spaces, so do its work here.
    prefix = conda.environment(*PACKAGE)
    modules = prefix / "lib" / "JAGS" / "modules-4"
    program = str(prefix / "libexec" / "jags-terminal")
    return program, {**os.environ, "LTDL_LIBRARY_PATH": str(modules)}


def _model_text(design: Design) -> str:
    def predictor(matrix: str, columns: int, before: int) -> str:
        slopes = [f"coefficient[k, {before + c}] * {matrix}[r, {c}]" for c in range(2, columns + 1)]
        return " + ".join([f"coefficient[k, {before + 1}]", *slopes])

    betas, alphas = len(design.occupancy.columns), len(design.detection.columns)
    return Template(MODEL_FILE.read_text()).substitute(
        occupancy=predictor("x", betas, 0), detection=predictor("w", alphas, betas)
    )


def _data(model: Model) -> dict[str, ArrayLike]:
    """The values that the model file names. JAGS counts from 1."""
    design = model.design
    species, visit = np.nonzero(model.detections != MISSING)
    x, x_row = np.unique(design.occupancy.matrix, axis=0, return_inverse=True)
    w, w_row = np.unique(design.detection.matrix, axis=0, return_inverse=True)
    return {
        **model.priors.model_dump(),
        "n_species": len(model.detections),
        "n_sites": len(x_row),
        "n_records": len(visit),
        "n_x": len(x),
        "n_w": len(w),
        "n_coefficients": len(model.pooled),
        "n_pooled": model.pooled.sum(),
        "n_sigmas": len(set(model.sigma_index)),
        "column": np.argsort(~model.pooled, kind="stable") + 1,
        "sigma_index": model.sigma_index + 1,
        "x": x,
        "w": w,
        "x_row": x_row + 1,
        "w_row": w_row[visit] + 1,
        "species": species + 1,
        "site": design.visit_site[visit] + 1,
        "y": model.detections[species, visit],
    }


def _initial_values(model: Model, rng: np.random.Generator) -> str:
    """A start that differs between chains, and under which the detections are possible."""
    design = model.design
    z = np.zeros((len(model.detections), len(design.occupancy.matrix)), dtype=int)
    species, visit = np.nonzero(model.detections == 1)
    z[species, design.visit_site[visit]] = 1
    # Small against each covariate's range, so that no probability starts at exactly 0 or 1.
    matrices = (design.occupancy.matrix, design.detection.matrix)
    reach = np.concatenate([np.abs(matrix).max(axis=0, initial=1) for matrix in matrices])
    values = {
        "z": z,
        "coefficient": rng.uniform(-1, 1, (len(z), len(reach))) / reach,
        "mu": rng.uniform(-1, 1, model.pooled.sum()),
        "sigma": rng.uniform(0.5, 2, len(set(model.sigma_index))),
        ".RNG.seed": rng.integers(1, 2**31 - 1),
    }
    return _r_dump(values) + '".RNG.name" <- "base::Mersenne-Twister"\n'


def _r_dump(values: dict[str, ArrayLike]) -> str:
    """R's dump format, as JAGS reads it. It has no way to write an empty array."""
    lines = []
    for name, value in values.items():
        array = np.atleast_1d(value)
        if array.size:
            cells = ",".join(map(repr, array.ravel(order="F").tolist()))
            shape = ",".join(map(str, array.shape))
            lines.append(f'"{name}" <- structure(c({cells}), .Dim = c({shape}))\n')
    return "".join(lines)


def _read_coda(folder: Path, chain: int, draws: int) -> dict[str, Array]:
    """Each monitored array of one chain, as draw x element."""
    try:
        index = (folder / f"draws{chain}-index.txt").read_text().splitlines()
        table = pd.read_csv(folder / f"draws{chain}-chain1.txt", sep=r"\s+", header=None)
        values = table[1].to_numpy(float).reshape(len(index), draws)
    except (OSError, ValueError) as error:
        raise SamplingError(
            f"JAGS did not write all of chain {chain + 1}. Check the free space in {folder.parent}."
        ) from error
    nodes = np.array([re.split(r"[\[ ]", line)[0] for line in index])
    return {node: values[nodes == node].T for node in set(nodes.tolist())}
