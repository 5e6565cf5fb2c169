"""Stan programs, compiled by CmdStanPy once for each source, toolchain and CPU."""

import hashlib
import operator
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import gettempdir

from occstan.errors import InputError, SetupError
from occstan.files import shipped
from occstan.inference.toolchain import bundled
from occstan.inference.toolchain.cache import announce, cache_folder, cached
from occstan.inference.toolchain.cmdstan import EXE, Toolchain, find_toolchain, for_make
from occstan.inference.toolchain.process import (
    Command,
    ProgramError,
    run_all,
    side_by_side,
    workspace,
)

SOURCES = shipped("stan")
COMPILE_SCRIPT = Path(__file__).with_name("compile.py")
# A compiler process peaks near 2 GB.
BUILDS_AT_ONCE = 2
X86 = platform.machine().lower() in ("x86_64", "amd64")
SPEED_FLAGS = [
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fvisibility=hidden",
    "-DNDEBUG",
    "-DSTAN_NO_RANGE_CHECKS",
    # A study's matrices are multiplied in less time than Eigen takes to pack them into blocks.
    "-DEIGEN_GEMM_TO_COEFFBASED_THRESHOLD=80",
    # MinGW does not align its stack for AVX, and has to be told to expect that.
    *(["-Wa,-muse-unaligned-vector-move"] if sys.platform == "win32" else []),
]
# These leave `make` nothing to bring up to date in the CmdStan folder, which may be the user's
# own: no dependency files (which it reads only for goals), header, object or library.
NO_UPKEEP = [
    "MAKECMDGOALS=",
    "PRECOMPILED_MODEL_HEADER=",
    "CMDSTAN_MAIN_O=",
    "TBB_TARGETS=",
    "SUNDIALS_TARGETS=$(wildcard $(SUNDIALS)/lib/*.a)",
]
# Environment variables that would change a build without changing its key.
BUILD_SETTINGS = re.compile(r"(C|CXX|CPP|LD|MAKE|STANC)FLAGS.*|LDLIBS.*|STAN_.*|O")
INCLUDE = re.compile(r"""(?m)^([ \t]*)#include[ \t]+["<']?([^\s">']+).*\n?""")


@dataclass(frozen=True)
class Target:
    """What a build is for: a CPU as the compiler names it, and any options for the linking."""

    cpu: str
    linking: tuple[str, ...] = ()

    @property
    def flags(self) -> list[str]:
        native_arm = self.cpu == "native" and not X86
        return [f"-{'mcpu' if native_arm else 'march'}={self.cpu}", *SPEED_FLAGS]

    @property
    def options(self) -> list[str]:
        compiling = ["STANCFLAGS+=--O1", f"CXXFLAGS=-w {' '.join(self.flags)}"]
        return [*compiling, *NO_UPKEEP, *self.linking]


NATIVE = Target("native")


@cache
def program(name: str) -> Path:
    """The executable of `stan/<name>.stan`."""
    return build_programs([name])[0]


def build_programs(names: Sequence[str], target: Target = NATIVE) -> list[Path]:
    """Take the wheel's own if they will do, or else build those that the cache lacks."""
    if target == NATIVE and (bundle := bundled.in_use()):
        return [bundle.program(name) for name in names]
    return _build([SOURCES / f"{name}.stan" for name in names], target)


def cmdstan_version() -> str:
    """That with which the programs are built."""
    bundle = bundled.in_use()
    return bundle.version if bundle else find_toolchain().version


def build_file(path: Path) -> Path:
    """The executable of any Stan program, built unless the cache has it."""
    return _build([path], NATIVE)[0]


def whole_program(path: Path) -> str:
    """A program's text, with each `#include` replaced by its file."""

    def expand(file: Path, indent: str) -> str:
        try:
            lines = file.read_text(encoding="utf-8").splitlines()
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from error
        text = "".join(f"{indent}{line}".rstrip() + "\n" for line in lines)
        return INCLUDE.sub(lambda found: expand(path.parent / found[2], found[1]), text)

    return expand(path, "")


def use_cmdstan() -> None:
    """Let plain CmdStanPy, in this process, build with the CmdStan and compiler that occstan uses.

    They are fetched if need be. This sets `CMDSTAN`, `CXX`, `PATH` and two of CmdStan's own
    variables in `os.environ`.
    """
    os.environ.update(find_toolchain().variables)


def _build(paths: Sequence[Path], target: Target) -> list[Path]:
    toolchain, key = _toolchain_and_key(target)
    sources = [(re.sub(r"(?a)\W", "_", path.stem), whole_program(path)) for path in paths]
    shared = [
        partial(cached, f"builds/{key}/{name}", partial(make, toolchain, target))
        for name, make in (("main", _make_main), ("header", _make_header))
    ]
    main, header = side_by_side(operator.call, shared, BUILDS_AT_ONCE)
    options = [
        *target.options,
        f"LDLIBS={for_make(main / 'main.o')}",
        f"CXXFLAGS_PROGRAM={for_make('-include', header / 'header.hpp')}",
    ]

    def executable(source: tuple[str, str]) -> Path:
        name, text = source
        make = partial(_make_program, toolchain, name, text, options)
        return cached(f"builds/{key}/{name}-{_digest(text)}", make) / (name + EXE)

    return side_by_side(executable, sources, BUILDS_AT_ONCE)


@cache
def _toolchain_and_key(target: Target) -> tuple[Toolchain, str]:
    toolchain = find_toolchain()
    if sys.platform == "win32":  # which has no rpath, and finds TBB on the PATH
        folders = [toolchain.cmdstan / "stan/lib/stan_math/lib/tbb", toolchain.cmdstan.parent]
        os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    # The compiler's own macros name its version and every CPU feature that it will use, so
    # cluster nodes of different ages can share one cache.
    macros = _run([*toolchain.compiler, *target.flags, "-dM", "-E", "-x", "c++", os.devnull])
    return toolchain, _digest(repr(toolchain), *target.options, *sorted(macros.splitlines()))


def _make_main(toolchain: Toolchain, target: Target, folder: Path) -> None:
    cpu = "this CPU" if target == NATIVE else target.cpu
    announce(f"Building CmdStan for {cpu} (once, a few minutes)")
    _make_shared(toolchain, target, "CMDSTAN_MAIN_O", folder / "main.o")


def _make_header(toolchain: Toolchain, target: Target, folder: Path) -> None:
    """Told to include a header, a compiler takes the precompiled one beside it."""
    (folder / "header.hpp").write_text("#include <stan/model/model_header.hpp>\n")
    _make_shared(toolchain, target, "PRECOMPILED_MODEL_HEADER", folder / "header.hpp.gch")


def _make_shared(toolchain: Toolchain, target: Target, variable: str, output: Path) -> None:
    """Run CmdStan's rule for a part that all programs share, which CmdStanPy has no call for.

    The goal is only a name, because `make` could not take the cache's path.
    """
    from cmdstanpy.utils.cmdstan import make_command

    goal = "shared.hpp.gch"
    options = [f"{variable}={goal}", f"OUTPUT_OPTION={for_make('-o', output)}"]
    with workspace() as private:
        command = [make_command(), *target.options, *options, goal]
        _run(command, toolchain.cmdstan, _environment(toolchain, private))


def _make_program(
    toolchain: Toolchain, name: str, text: str, options: list[str], folder: Path
) -> None:
    announce(f"Building the {name} model (once, under a minute)")
    # Stan's messages give line numbers in this file.
    source = folder / f"{name}.stan"
    source.write_text(text, encoding="utf-8")
    with workspace() as private:
        shutil.copy(source, private)
        command: Command = [sys.executable, "-P", COMPILE_SCRIPT, source.name]
        _run([*command, *options], private, _environment(toolchain, private))
        shutil.copy(private / (name + EXE), folder)


def _environment(toolchain: Toolchain, private: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not BUILD_SETTINGS.fullmatch(name)}
    # CmdStanPy moves a build whose path has a space to the temporary folder, which must have none.
    temporary = "" if re.search(r"[\s~]", str(private)) else str(private)
    return kept | toolchain.variables | {"TMPDIR": temporary, "MAKEFLAGS": "--silent"}


def _run(command: Command, folder: Path = Path(), env: dict[str, str] | None = None) -> str:
    try:
        return run_all([command], folder, env=env)[0]
    except ProgramError as error:
        raise SetupError(f"The build failed. {error}\n{_remedy(str(error))}") from error


def _remedy(output: str) -> str:
    if re.search(r"(?i)killed|out of memory|cannot allocate|memory exhausted|no space", output):
        return "It needs about 4 GB of memory and 3 GB of disk. Free some, and run `occstan setup`."
    if re.search(r"(Syntax|Semantic) error", output):
        return "Correct the Stan program at that line."
    if sys.platform == "win32" and not f"{cache_folder()}{gettempdir()}".isascii():
        return (
            "The linker can fail on a path with accents or other non-ASCII letters. Set "
            r"OCCSTAN_CACHE and TMP to a folder without them, such as C:\occstan."
        )
    if sys.platform == "darwin" and re.search(r"\.tbd|(?i:tapi)|-lSystem", output):
        return (
            f"The linker cannot read this version of Apple's SDK. Delete {cache_folder()} to fetch "
            "a newer linker, or set SDKROOT to an older SDK in "
            "/Library/Developer/CommandLineTools/SDKs."
        )
    if sys.platform == "darwin" and re.search(r"\.h' file not found|xcrun", output):
        return "Apple's headers are missing. Run `xcode-select --install`."
    if os.environ.get("CMDSTAN"):
        return "Unset CMDSTAN to use occstan's own CmdStan and compiler."
    return (
        f"Delete {cache_folder()} to fetch the compiler afresh, set CMDSTAN to a CmdStan that "
        "works here, or install a wheel that carries the models."
    )


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
