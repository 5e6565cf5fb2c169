"""Stan programs, built once for each source, toolchain and CPU."""

import hashlib
import operator
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from occstan.errors import SetupError
from occstan.files import shipped
from occstan.inference.toolchain.cache import announce, cached
from occstan.inference.toolchain.cmdstan import EXE, Toolchain, find_toolchain
from occstan.inference.toolchain.process import Command, ProgramError, run_all, side_by_side

SOURCES = shipped("stan")
# A compiler process peaks near 2 GB.
BUILDS_AT_ONCE = 2


@cache
def program(name: str) -> Path:
    """The executable of `stan/<name>.stan`."""
    return build_programs([name])[0]


def build_programs(names: Sequence[str]) -> list[Path]:
    """Build those that the cache lacks, side by side."""
    toolchain, key = _toolchain_and_key()

    def main() -> Path:
        return cached(f"builds/{key}/main", partial(_compile_main, toolchain)) / "main.o"

    def model(name: str) -> Path:
        def make(folder: Path) -> None:
            _compile_model(toolchain, name, folder)
            link: Command = [*toolchain.compile, "model.o", main(), "-o", name + EXE]
            _run([*link, *toolchain.libraries], folder)
            (folder / "model.o").unlink()

        sources = [SOURCES / f"{name}.stan", *sorted(SOURCES.glob("include/*.stan"))]
        content = _digest(*(source.read_text(encoding="utf-8") for source in sources))
        return cached(f"builds/{key}/{name}-{content}", make) / (name + EXE)

    steps: list[Callable[[], Path]] = [main, *(partial(model, name) for name in names)]
    return side_by_side(operator.call, steps, BUILDS_AT_ONCE)[1:]


@cache
def _toolchain_and_key() -> tuple[Toolchain, str]:
    toolchain = find_toolchain()
    if sys.platform == "win32":  # which has no rpath, and finds TBB on the PATH
        folders = [toolchain.tbb_library, toolchain.cmdstan.parent, os.environ["PATH"]]
        os.environ["PATH"] = os.pathsep.join(map(str, folders))
    # The compiler's own macros name its version and every CPU feature that it will use, so
    # cluster nodes of different ages can share one cache.
    macros = _run([*toolchain.compile, "-dM", "-E", "-x", "c++", os.devnull], toolchain.cmdstan)
    return toolchain, _digest(toolchain.version, *toolchain.compile, *sorted(macros.splitlines()))


def _compile_main(toolchain: Toolchain, folder: Path) -> None:
    announce("Building CmdStan for this CPU (once, a few minutes)")
    source = toolchain.cmdstan / "src/cmdstan/main.cpp"
    _run([*toolchain.compile, "-c", source, "-o", "main.o"], folder)


def _compile_model(toolchain: Toolchain, name: str, folder: Path) -> None:
    announce(f"Building the {name} model (once, under a minute)")
    _run(
        [
            toolchain.stanc,
            "--O1",
            "--include-paths=.",
            f"--o={folder / 'model.cpp'}",
            f"{name}.stan",
        ],
        SOURCES,
    )
    _run([*toolchain.compile, "-c", "model.cpp", "-o", "model.o"], folder)


def _run(command: Command, folder: Path) -> str:
    try:
        return run_all([command], folder)[0]
    except ProgramError as error:
        # conda-forge may not ship Apple's headers.
        apple = ", and Apple's tools (`xcode-select --install`)" * (sys.platform == "darwin")
        raise SetupError(
            f"The build failed. {error}\nIt needs about 4 GB of memory and 2 GB of disk{apple}. "
            "Run `occstan setup` to try again; if CMDSTAN is set, unset it to use occstan's own."
        ) from error


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
