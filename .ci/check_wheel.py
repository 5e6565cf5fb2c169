"""Use an installed wheel as a new user would: with an empty cache, no compiler and no network.

Run it with the Python into which the wheel is installed. It needs nothing else.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import distribution
from pathlib import Path

SURVEY = "detections.csv --sites sites.csv"
COMPARE = f"compare {SURVEY} --treatment treated --out results"
# Between them, these run every program, the optimiser and a study's workers.
COMMANDS = [
    "setup",
    "example .",
    COMPARE,
    f"fit {SURVEY} --occupancy '~ elevation' --method mle --out mle",
    "fit plots/detections.csv --sites plots/sites.csv --occupancy '~ (1 | plot)' --out random",
    "study study.toml --out study",
]
OUTPUTS = [
    "results/report.html",
    "random/report.html",
    "mle/report.html",
    "study/figures/figure_6.png",
]
# A manylinux wheel may take these from the system, and the programs need no others.
GLIBC = re.compile(r"(lib(c|m|dl|pthread|rt)\.so|ld-linux|linux-vdso)")


def check_commands(home: Path) -> None:
    occstan = shutil.which("occstan", path=sysconfig.get_path("scripts"))
    assert occstan, f"Install the wheel for {sys.executable} first."
    # Nothing on the PATH can build, and a fetch would have to make the cache.
    cache = home / "cache"
    kept = {name: value for name, value in os.environ.items() if name not in ("CMDSTAN", "CXX")}
    env = kept | {"OCCSTAN_CACHE": str(cache), "PATH": str(home), "PYTHONPATH": ""}
    # With AVX-512 hidden, a machine that has it tries the other programs too.
    plainer = env | {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_SKX"}
    for command, variables in [*((each, env) for each in COMMANDS), (COMPARE, plainer)]:
        subprocess.run([occstan, *shlex.split(command)], cwd=home, env=variables, check=True)
        assert not cache.exists(), f"`occstan {command}` fetched or built something."
    for name in OUTPUTS:
        assert (home / name).stat().st_size, f"{name} is empty."


def check_linux_tag() -> None:
    """Each file loads only its neighbours and glibc, and no newer a glibc than the tag says."""
    wheel = distribution("occstan")
    [promised] = re.findall(r"manylinux_2_(\d+)", wheel.read_text("WHEEL") or "")
    folder = Path(str(wheel.locate_file("occstan/programs"))).resolve()
    binaries = [path for path in folder.iterdir() if path.read_bytes().startswith(b"\x7fELF")]
    assert binaries, f"{folder} holds no programs."
    for path in binaries:
        needed = max(map(int, re.findall(rb"GLIBC_2\.(\d+)", path.read_bytes())))
        assert needed <= int(promised), f"{path.name} needs glibc 2.{needed}."
        loaded = subprocess.check_output(["ldd", path], text=True)
        for name, place in re.findall(r"(\S+) => (.*)", loaded):
            inside = place.startswith(str(folder))
            assert inside or GLIBC.match(name), f"{path.name} takes {name} from {place}."


if __name__ == "__main__":
    if sys.platform == "linux":
        check_linux_tag()
    with tempfile.TemporaryDirectory(prefix="Zoë's folder ") as home:
        check_commands(Path(home))
