"""The three models in JAGS, through its command line, run as jagsUI would run them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from occstan import progress
from occstan.errors import InputError, SamplingError, SetupError
from occstan.inference.chains import Chains
from occstan.inference.sampler import Sampler
from occstan.inference.toolchain import conda
from occstan.inference.toolchain.process import run_all, workspace
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.submodel import Submodel
from occstan.model.unlisted import members_prior, with_extras
from occstan.model.vectors import (
    as_draws,
    level_positions,
    level_terms,
    mean_design,
    pooled_columns,
    sigma_index,
)
from occstan.survey.survey import MISSING

PACKAGE = ("jags-4.3", ["jags 4.3.*"])
INSTALL = "Install JAGS 4 (https://mcmc-jags.sourceforge.io) and put `jags` on the PATH."
MODEL_FILE = Path(__file__).with_name("occupancy.jags")
# Each chain holds nodes for every record: at this size 2 GB, and the default run takes many hours.
MOST_RECORDS = 1_000_000
UPDATES = 50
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
{warmup}
{monitors}
{iterations}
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


def require_room(data: Dataset) -> None:
    """Refuse a survey that is too large for JAGS."""
    if (records := np.count_nonzero(data.detections != MISSING)) > MOST_RECORDS:
        raise InputError(
            f"This survey has {records:,} records of a species at a visit, and JAGS is limited "
            f"to {MOST_RECORDS:,}. Use the Stan engine."
        )


def sample(model: Model, data: Dataset, sampler: Sampler, seed: int, *, cores: int = 1) -> Chains:
    """Sample an SSOM, MSOM or hybrid model, with a process for each chain."""
    require_room(data := with_extras(model, data))
    prepare()
    program, environment = _find_jags()
    # Each node, and the number of its rows.
    species = model.species + model.extras
    monitored = {"coefficients": species} | ({"mu": 1, "sigma": 1} if model.communities else {})
    monitored |= {"total": 1} if model.extras else {}
    if model.random:
        sds = {"own_sd": 1, "shared_sd": 1} if model.communities else {"lone_sd": model.species}
        monitored |= {"u": species, **sds}
    with workspace() as folder:
        (folder / MODEL_FILE.name).write_text(_model_text(model))
        (folder / "data.R").write_text(_r_dump(_data(model, data)))
        for chain, rng in enumerate(np.random.default_rng(seed).spawn(sampler.chains)):
            (folder / f"inits{chain}.R").write_text(_initial_values(model, data, rng))
            script = SCRIPT.format(
                chain=chain,
                warmup=_updates(sampler.warmup),
                monitors="\n".join(f"monitor {node}, thin({sampler.thin})" for node in monitored),
                iterations=_updates(sampler.draws * sampler.thin),
            )
            (folder / f"chain{chain}.txt").write_text(script)
        commands = [[program, f"chain{chain}.txt"] for chain in range(sampler.chains)]
        run_all(
            commands, folder, cores=cores, timeout=sampler.timeout, env=environment, follow=_count
        )
        chains = [_read_coda(folder, chain, sampler.draws) for chain in range(sampler.chains)]

    # JAGS runs through a matrix column by column.
    shape = (sampler.chains, sampler.draws, -1)
    nodes = {
        node: np.array([chain[node] for chain in chains], np.float32).reshape(*shape, rows).mT
        for node, rows in monitored.items()
    }
    return Chains(as_draws(model, nodes).take("species", slice(model.species)))


def _updates(iterations: int) -> str:
    """In parts, since JAGS answers each with a line, and its own bar has no line ends."""
    sizes = np.diff([*range(0, iterations, iterations // UPDATES + 1), iterations])
    return "\n".join(f"update {size}, by({size})" for size in sizes)


def _count(lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        if found := re.search(rb"Updating (\d+)", line):
            progress.advance(int(found[1]))
        elif not line.startswith((b"*", b"-")):
            yield line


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


def _model_text(model: Model) -> str:
    def predictor(submodel: Submodel, rows: str, before: int) -> str:
        columns, terms = range(2, submodel.width + 1), range(1, len(submodel.random) + 1)
        slopes = [f"coefficients[k, {before + c}] * {rows}[r, {c}]" for c in columns]
        random = [f"u[k, {rows}_level[r, {t}]]" for t in terms]
        return " + ".join([f"coefficients[k, {before + 1}]", *slopes, *random])

    # Without traits or unlisted species, these are the published model's own nodes.
    by_traits = "inprod(traits[k, first[c]:last[c]], sorted_mu[first[c]:last[c]])"
    return Template(MODEL_FILE.read_text()).substitute(
        mean=by_traits if model.traits else "mu[mu_place[first[c]]]",
        presence="psi[k, x_row[i]]" + " * member[k]" * bool(model.extras),
        occupancy=predictor(model.occupancy, "x", 0),
        detection=predictor(model.detection, "w", model.occupancy.width),
    )


def _data(model: Model, data: Dataset) -> dict[str, ArrayLike]:
    """The values that the model file names. JAGS counts from 1."""
    species, visit = np.nonzero(data.detections != MISSING)
    (x, x_row), (w, w_row) = data.occupancy.distinct(), data.detection.distinct()
    pooled, terms = pooled_columns(model), level_terms(model)
    sigmas, (moved, traits) = sigma_index(model), mean_design(model)
    varies = np.isin(np.arange(len(pooled)), np.flatnonzero(pooled)[sigmas >= 0])
    column, place = np.lexsort([~pooled, ~varies]), np.argsort(moved, kind="stable")
    penalty = -members_prior(model, data)
    unlisted = {
        "member": [1] * model.species + [np.nan] * model.extras,
        "members_penalty": penalty - penalty.min() + 1,
        "zero": 0,
    }
    return (unlisted if model.extras else {}) | {
        **model.priors.model_dump(),
        "n_species": model.species + model.extras,
        "n_listed": model.species,
        "has_unlisted": int(model.extras > 0),
        "n_communities": len(model.communities),
        "n_lone": len(model.lone_species),
        "n_units": len(x_row),
        "n_records": len(visit),
        "n_x": len(x),
        "n_w": len(w),
        "n_coefficients": len(pooled),
        "n_pooled": pooled.sum(),
        "n_varying": varies.sum(),
        "n_mu": len(moved),
        "n_sigmas": sigmas.max(initial=-1) + 1,
        "n_terms": len(model.random),
        "n_levels": len(terms),
        "column": column + 1,
        "sigma_index": sigmas[sigmas >= 0] + 1,
        "mu_place": place + 1,
        "first": np.searchsorted(moved[place], column) + 1,
        "last": np.searchsorted(moved[place], column, "right"),
        "traits": traits[:, place],
        "term": terms + 1,
        "x": x.matrix,
        "w": w.matrix,
        "x_level": level_positions(model, "occupancy", x.levels) + 1,
        "w_level": level_positions(model, "detection", w.levels) + 1,
        "x_row": x_row + 1,
        "w_row": w_row[visit] + 1,
        "species": species + 1,
        "unit": data.visit_unit[visit] + 1,
        "y": data.detections[species, visit],
    }


def _initial_values(model: Model, data: Dataset, rng: np.random.Generator) -> str:
    """A start that differs between chains, and under which the detections are possible."""
    z = np.zeros((len(data.detections), len(data.occupancy)), dtype=int)
    species, visit = np.nonzero(data.detections == 1)
    z[species, data.visit_unit[visit]] = 1
    # Small against each covariate's range, so that no probability starts at exactly 0 or 1.
    matrices = (data.occupancy.matrix, data.detection.matrix)
    reach = np.concatenate([np.abs(matrix).max(axis=0, initial=1) for matrix in matrices])
    coefficients, sigmas = rng.uniform(-1, 1, (len(z), len(reach))) / reach, sigma_index(model)
    coefficients[:, np.flatnonzero(pooled_columns(model))[sigmas < 0]] = np.nan  # They are mu.
    values = {
        "z": z,
        "coefficients": coefficients,
        "mu": rng.uniform(-1, 1, len(moved := mean_design(model)[0])) / reach[moved],
        "sigma": rng.uniform(0.5, 2, sigmas.max(initial=-1) + 1),
        ".RNG.seed": rng.integers(1, 2**31 - 1),
    }
    return _r_dump(values) + '".RNG.name" <- "base::Mersenne-Twister"\n'


def _r_dump(values: dict[str, ArrayLike]) -> str:
    """R's dump format, as JAGS reads it. It has no way to write an empty array."""
    lines = []
    for name, value in values.items():
        array = np.atleast_1d(value)
        if array.size:
            cells = ",".join(map(repr, array.ravel(order="F").tolist())).replace("nan", "NA")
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
        raise SamplingError(f"JAGS did not write all of chain {chain + 1}.") from error
    nodes = np.array([re.split(r"[\[ ]", line)[0] for line in index])
    return {node: values[nodes == node].T for node in set(nodes.tolist())}
