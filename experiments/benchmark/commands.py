"""What a user waits for: whole commands, and the build on first use."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from occstan.inference.toolchain.cmdstan import find_toolchain
from occstan.study.clock import cpu_seconds

OCCSTAN = [sys.executable, "-c", "from occstan.cli import main; main()"]


def timed(command: Sequence[str], **variables: str) -> dict[str, float]:
    """Run a program, with these environment variables, and give its wall and CPU time."""
    started, cpu_started = time.perf_counter(), cpu_seconds()
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{run.stderr}")
    return {"seconds": time.perf_counter() - started, "cpu_seconds": cpu_seconds() - cpu_started}


def help_time() -> dict[str, float]:
    return timed([*OCCSTAN, "--help"])


def compare_time(folder: Path, seed: int) -> dict[str, float]:
    """`compare` on the cabodevilla survey, report included."""
    survey = [str(folder / "detections.csv"), "--sites", str(folder / "sites.csv")]
    with tempfile.TemporaryDirectory(prefix="occstan-") as out:
        options = ["--treatment", "irrigated", "--seed", str(seed), "--out", out]
        return timed([*OCCSTAN, "compare", *survey, *options])


def build_time() -> dict[str, float]:
    """Building the programs in an empty cache, with CmdStan already fetched."""
    with tempfile.TemporaryDirectory(prefix="occstan-") as cache:
        return timed(
            [*OCCSTAN, "setup"], OCCSTAN_CACHE=cache, CMDSTAN=str(find_toolchain().cmdstan)
        )
