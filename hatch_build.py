"""The build hook that `make wheel` turns on. It puts the Stan programs in the wheel.

They are built as in a source install, but for stated CPUs, and their libraries go beside them.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).parent))

from occstan.inference.launch import PROGRAMS
from occstan.inference.toolchain import build, bundled
from occstan.inference.toolchain.cmdstan import find_toolchain, for_make

# The fastest first. Without AVX-512, a survey with covariates takes up to a fifth longer.
CPUS = ["x86-64-v4", "x86-64-v3"] if build.X86 else ["armv8-a"]
# conda-forge's CmdStan brings the headers of glibc 2.17. .ci/check_wheel.py checks the tag.
GLIBC, MACOS = "2_17", "13.0"
LICENCES = [
    "LICENSE",
    "stan/LICENSE.md",
    "stan/lib/stan_math/LICENSE.md",
    "stan/lib/stan_math/lib/boost*/LICENSE*",
    "stan/lib/stan_math/lib/eigen*/COPYING.*",
    "stan/lib/stan_math/lib/sundials*/LICENSE",
    "stan/lib/stan_math/lib/tbb*/LICENSE",
    "../../share/licenses/gcc/*",
]


@dataclass(frozen=True)
class System:
    """A wheel's tag, the linker's word for a program's own folder, and the libraries to carry.

    The libraries are patterns, from the root of conda's environment.
    """

    tag: str
    origin: str
    libraries: tuple[str, ...]


SYSTEMS = {
    "linux": System(
        f"manylinux_{GLIBC}_{platform.machine()}",
        "$ORIGIN",
        ("lib/libtbb.so.12", "lib/libstdc++.so.6", "lib/libgcc_s.so.1"),
    ),
    "darwin": System(
        f"macosx_{MACOS.replace('.', '_')}_{platform.machine()}",
        "@loader_path",
        ("lib/libtbb.12.dylib", "lib/libc++*.1.dylib"),
    ),
    "win32": System(
        "win_amd64",
        "",
        ("**/tbb*.dll", "bin/libstdc++-6.dll", "bin/libgcc_s_*.dll", "bin/libwinpthread-1.dll"),
    ),
}


class ProgramsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The tag and the libraries hold for conda-forge's CmdStan alone.
        os.environ.pop("CMDSTAN", None)
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = MACOS
        system, folder = SYSTEMS[sys.platform], Path(self.root, "build", bundled.FOLDER.name)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        _fill(folder, system)
        build_data["force_include"][str(folder)] = f"occstan/{folder.name}"
        build_data.update(pure_python=False, tag=f"py3-none-{system.tag}")


def _fill(folder: Path, system: System) -> None:
    toolchain = find_toolchain()
    prefix = toolchain.cmdstan.parents[1]
    rpath = for_make(f"-Wl,-rpath,{system.origin}")
    linking = (f"LDFLAGS_TBB_RPATH={rpath}",) if system.origin else ()
    bundles = [bundled.Bundle(cpu, toolchain.version) for cpu in CPUS]
    for bundle in bundles:
        built = build.build_programs(PROGRAMS, build.Target(bundle.cpu, linking))
        for name, path in zip(PROGRAMS, built, strict=True):
            shutil.copy(path, folder / bundle.program(name).name)
    for pattern in system.libraries:
        if not (found := list(prefix.glob(pattern))):
            raise FileNotFoundError(f"{prefix} has no {pattern}. Correct SYSTEMS in {__file__}.")
        for library in found:
            shutil.copy(library, folder)
    if sys.platform == "linux":  # where the C++ library has 20 MB of symbols
        subprocess.run([*prefix.glob("bin/*-conda-*-strip"), *folder.iterdir()], check=True)

    (folder / bundled.MANIFEST).write_text(json.dumps([asdict(each) for each in bundles]))
    paths = [path for pattern in LICENCES for path in sorted(toolchain.cmdstan.glob(pattern))]
    notices = [f"==> {p.parent.name}/{p.name} <==\n".encode() + p.read_bytes() for p in paths]
    (folder / "LICENCES.txt").write_bytes(b"\n".join(notices))
