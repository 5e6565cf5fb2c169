"""One run of a Stan program's sampler.

The executable is run directly: CmdStanPy's extra process and its three passes over each CSV
would take longer than a study's fits do.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from occstan import progress
from occstan.errors import SamplingError
from occstan.inference.chains import ChainEnds, Chains, Health
from occstan.inference.sampler import Sampler, learns_scales
from occstan.inference.stan_data import is_general
from occstan.inference.stan_output import read_output
from occstan.inference.toolchain.build import program
from occstan.inference.toolchain.process import run_all, workspace
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.unlisted import counted
from occstan.model.vectors import as_draws

PROGRAMS = ("ssom", "msom", "hybrid", "general")
# Stan's own are 150 iterations in all, for chains that start with no idea of the scales.
WINDOWS = "init_buffer=25 window=45 term_buffer=30"
# Stan draws the step size towards ten times its first one, and `gamma` says how firmly. A warm-up
# that is shorter than this has no time to search, so it is held near the step that usually suits.
SEARCHING_WARMUP, USUAL_STEP = 20, 0.35
# Paths of a fixed number of steps vary this much in length, so that none always comes full circle.
JITTER = 0.3
# Standard deviations that the programs let take either sign.
SIGNED = ("sigma", "own_sd", "shared_sd")
ITERATION, REFRESH = re.compile(rb"Iteration: +(\d+)"), 50


def program_name(model: Model) -> str:
    return "general" if is_general(model) else model.name


def write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, default=lambda array: array.tolist()), encoding="ascii")


@dataclass(frozen=True, eq=False)
class Launch:
    """One run of the executable for each core or, with fixed paths, for each chain.

    Attributes:
        learns: leave the draws' own variances as the metric to go on with.
        retunes: find a new step size before going on from `after`.
    """

    model: Model
    data: Dataset
    values: dict[str, Any]
    sampler: Sampler
    seed: int
    cores: int
    digits: int
    after: ChainEnds | None = None
    learns: bool = False
    retunes: bool = False

    def run(self) -> Chains:
        model, sampler, after = self.model, self.sampler, self.after
        chains = np.arange(sampler.chains) + 1
        steps = after.steps if after else None
        # A chain's random numbers depend on its number, not on which process runs it. CmdStan
        # runs several chains in one process only with NUTS.
        batches = np.array_split(chains, len(chains) if steps else min(self.cores, len(chains)))
        commands = [self._command(batch.tolist()) for batch in batches]
        metric = after.metric if after else None
        with workspace() as folder:
            write_json(folder / "data.json", self.values)
            # CmdStan would read a name that starts with a digit as a radius for random starts.
            for chain, position in enumerate(after.positions if after else [], 1):
                write_json(folder / f"chain{chain}.json", position)
            if metric is not None:
                write_json(folder / "metric.json", {"inv_metric": metric})
            logs = run_all(
                commands,
                folder,
                cores=self.cores,
                timeout=sampler.timeout,
                follow=_count_iterations,
            )
            for log in logs:
                # CmdStan gives up at this point with no error code.
                if failure := log.partition("Exception initializing step size.")[2].strip():
                    raise SamplingError(f"Stan found no step size: {failure}")
            paths = [folder / f"chain{chain}.csv" for chain in chains]
            output, positions, raw = read_output(paths, sampler.draws, self.learns)
            learnt = [json.loads(path.read_bytes()) for path in folder.glob("chain*_metric.json")]

        if self.learns:
            # Within chains, since they may differ in the sign of a standard deviation.
            metric = np.mean([each.var(axis=0) for each in raw], axis=0)
        elif learnt:
            metric = np.sort([each["inv_metric"] for each in learnt], axis=0).mean(axis=0)
        output |= {name: np.abs(output[name]) for name in SIGNED if name in output}
        if model.communities:
            output |= {name: output[name][:, :, None] for name in ("mu", "sigma")}
        elif model.random:
            output["lone_sd"] = output.pop("own_sd")
        step_size = float(np.median(output["stepsize__"][:, -1]))
        if after and steps:
            step_size, output = after.step_size, output | _as_nuts(output["accept_stat__"], steps)
        health = Health.of(output, sampler.max_depth, bool(self.values["W"]))
        ends = ChainEnds(self.values, positions, step_size, metric, steps)
        draws = as_draws(model, output)
        if model.extras:
            draws = counted(model, self.data, draws, output["member_logit"], self.seed)
        return Chains(draws, health, (ends,))

    def _command(self, chains: list[int]) -> list[str]:
        def files(suffix: str) -> str:
            return ",".join(f"chain{chain}{suffix}" for chain in chains)

        # The coefficients' coordinates are already scaled, and a metric learnt in so short a
        # warm-up is worse than none. A larger t0 damps the first changes of the step size.
        sampler, after = self.sampler, self.after
        warmup = f"num_warmup={sampler.warmup} adapt delta={sampler.adapt_delta} t0=40"
        metric, step, init = "unit_e", 0.3, "1"
        engine = f"nuts max_depth={sampler.max_depth}"
        if after:
            # With the whole of warm-up as its last stage, Stan leaves the metric as it is.
            again = f"{warmup} init_buffer=0 window=0 term_buffer={sampler.warmup}"
            warmup = again if self.retunes else "num_warmup=0 adapt engaged=0"
            metric = metric if after.metric is None else "diag_e metric_file=metric.json"
            step, init = after.step_size, files(".json")
            if after.steps:  # Stan rounds the number of steps down.
                engine = f"static int_time={(after.steps + 0.5) * step} stepsize_jitter={JITTER}"
        elif learns_scales(self.model):
            metric, warmup = "diag_e", f"{warmup} {WINDOWS} save_metric=1"
        elif sampler.warmup < SEARCHING_WARMUP:
            step, warmup = USUAL_STEP / 10, f"{warmup} gamma=0.15"
        arguments = f"""
            sample num_chains={len(chains)} num_samples={sampler.draws * sampler.thin}
                thin={sampler.thin} {warmup}
                algorithm=hmc engine={engine}
                metric={metric} stepsize={step:.5g}
            id={chains[0]} data file=data.json init={init} random seed={self.seed}
            output file={files(".csv")} sig_figs={self.digits}
                refresh={REFRESH * progress.is_watched()}
        """
        return [str(program(program_name(self.model))), *arguments.split()]


def _as_nuts(acceptance: Array, steps: int) -> dict[str, Array]:
    """The columns that Stan writes only for NUTS.

    A chance of acceptance is 0 in single precision once the energy has gone wrong by about 100,
    so this finds divergences sooner than NUTS does, at 1,000.
    """
    zeros = np.zeros_like(acceptance)
    return {"divergent__": acceptance == 0, "treedepth__": zeros, "n_leapfrog__": zeros + steps}


def _count_iterations(lines: Iterable[bytes]) -> Iterator[bytes]:
    """A process runs its chains in turn, and counts each from 1."""
    last = 0
    for line in lines:
        if found := ITERATION.search(line):
            reached = int(found[1])
            progress.advance(reached - last * (reached > last))
            last = reached
        else:
            yield line
