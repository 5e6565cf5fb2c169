"""The programs that a platform wheel carries, which `hatch_build.py` puts there."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from occstan.inference.toolchain.cmdstan import EXE

FOLDER = Path(__file__).parents[2] / "programs"
MANIFEST = "programs.json"
# What NumPy calls each level: by its features until 2.3, and then by name.
FEATURES: dict[str, list[set[str]]] = {
    "x86-64-v4": [{"AVX512_SKX"}, {"X86_V4"}],
    "x86-64-v3": [{"AVX2", "FMA3"}, {"X86_V3"}],
    "armv8-a": [set()],
}


@dataclass(frozen=True)
class Bundle:
    """The programs for one kind of CPU, and the version of the CmdStan that built them."""

    cpu: str
    version: str

    def program(self, name: str) -> Path:
        # All in one folder, since Windows looks for a program's libraries beside it.
        return FOLDER / f"{name}-{self.cpu}{EXE}"


def in_use() -> Bundle | None:
    """The first that this CPU can run. None in a source install, or when CMDSTAN is set."""
    if os.environ.get("CMDSTAN") or not (FOLDER / MANIFEST).exists():
        return None
    simd = np.show_config(mode="dicts").get("SIMD Extensions", {})
    present = {*simd.get("baseline", ()), *simd.get("found", ())}
    bundles = (Bundle(**each) for each in json.loads((FOLDER / MANIFEST).read_bytes()))
    return next((b for b in bundles if any(map(present.issuperset, FEATURES[b.cpu]))), None)
