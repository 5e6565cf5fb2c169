"""Which CmdStan and C++ compiler are in use, and the flags that they need.

The compiler is called directly, because CmdStan's makefiles break on paths with spaces and
write into the CmdStan folder, which may be the user's own or read-only.
"""

import os
import platform
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from occstan.errors import SetupError
from occstan.inference.toolchain.conda import environment

CMDSTAN_VERSION = "2.39"
OLDEST_CMDSTAN = (2, 37)
EXE = ".exe" if sys.platform == "win32" else ""

# What CmdStan's make/compiler_flags sets, without its warnings.
STAN_FLAGS = ["-std=c++17", "-w", "-pthread", "-D_REENTRANT", "-DBOOST_DISABLE_ASSERTS"]
WINDOWS_FLAGS = ["-D_USE_MATH_DEFINES", "-D_GLIBCXX11_USE_C99_COMPLEX", "-D_UCRT"]
SPEED_FLAGS = [
    "-O3",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fvisibility=hidden",
    "-DNDEBUG",
    "-DSTAN_NO_RANGE_CHECKS",
]
HEADERS = [
    "src",
    "lib/CLI11-*",
    "stan/src",
    "stan/lib/rapidjson_*",
    "stan/lib/stan_math",
    "stan/lib/stan_math/lib/eigen_*",
    "stan/lib/stan_math/lib/boost_*",
    "stan/lib/stan_math/lib/sundials_*/include",
    "stan/lib/stan_math/lib/sundials_*/src/sundials",
]


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder, with the compiler and the TBB library that go with it."""

    cmdstan: Path
    version: str
    compiler: tuple[str, ...]
    tbb_headers: Path
    tbb_library: Path

    @property
    def stanc(self) -> Path:
        return self.cmdstan / "bin" / f"stanc{EXE}"

    @property
    def compile(self) -> list[str]:
        """The start of a command that compiles for this machine's CPU."""
        headers = [path for pattern in HEADERS for path in sorted(self.cmdstan.glob(pattern))]
        flags = [*STAN_FLAGS, *SPEED_FLAGS, *(f"-I{path}" for path in [*headers, self.tbb_headers])]
        if platform.machine().lower() in ("x86_64", "amd64"):
            flags.append("-march=native")
        else:
            flags += ["-mcpu=native", "-ffp-contract=off"]
        if (self.tbb_headers / "oneapi").is_dir():
            flags.append("-DTBB_INTERFACE_NEW")
        if sys.platform == "win32":
            # MinGW does not align its stack for AVX, and has to be told to expect that.
            flags += [*WINDOWS_FLAGS, "-Wa,-muse-unaligned-vector-move", "-Wa,-mbig-obj"]
        return [*self.compiler, *flags]

    @property
    def libraries(self) -> list[str]:
        flags = [f"-L{self.tbb_library}", "-ltbb"]
        if sys.platform != "win32":
            flags += ["-Xlinker", "-rpath", "-Xlinker", str(self.tbb_library)]
        # conda's own specs add that same path unquoted, which breaks the link if it has a space.
        prefix = Path(self.compiler[0]).parent.parent
        return flags + [f"-specs={specs}" for specs in prefix.glob("lib/gcc/*/*/builtin.specs")]


def find_toolchain() -> Toolchain:
    """The CmdStan that CMDSTAN names, or else conda-forge's, fetched on first use."""
    if named := os.environ.get("CMDSTAN"):
        cmdstan = Path(named).expanduser().resolve()
    else:
        prefix = environment(f"cmdstan-{CMDSTAN_VERSION}", [f"cmdstan {CMDSTAN_VERSION}.*"])
        cmdstan = prefix / ("Library/bin/cmdstan" if sys.platform == "win32" else "bin/cmdstan")

    version = _make_variables(cmdstan / "makefile").get("CMDSTAN_VERSION")
    if not version or not (cmdstan / "bin" / f"stanc{EXE}").exists():
        raise SetupError(
            f"{cmdstan} is not a built CmdStan. Run `make build` there, "
            "or unset CMDSTAN and occstan will fetch its own."
        )
    if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_CMDSTAN:
        raise SetupError(
            f"CmdStan {version} in {cmdstan} is older than {'.'.join(map(str, OLDEST_CMDSTAN))}. "
            "Upgrade it, or unset CMDSTAN and occstan will fetch its own."
        )

    local = _make_variables(cmdstan / "make" / "local")
    math = cmdstan / "stan/lib/stan_math/lib"
    return Toolchain(
        cmdstan,
        version,
        _compiler(cmdstan, local),
        tbb_headers=Path(local.get("TBB_INC") or next(math.glob("tbb_*/include"))),
        tbb_library=Path(local.get("TBB_LIB") or math / "tbb"),
    )


def _make_variables(makefile: Path) -> dict[str, str]:
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    return dict(re.findall(r"(?m)^ *(\w+)[ \t]*[:?]?=[ \t]*(.*?)[ \t]*(?:#.*)?$", text))


def _compiler(cmdstan: Path, local: dict[str, str]) -> tuple[str, ...]:
    # A CmdStan from conda sits beside the compiler that its TBB was built for.
    for pattern in (f"*-conda-*-g++{EXE}", "*-apple-*-clang++", f"*-mingw32-g++{EXE}"):
        for compiler in cmdstan.parent.glob(pattern):
            return (str(compiler),)
    default = "clang++" if sys.platform == "darwin" else "g++"
    command = local.get("CXX") or os.environ.get("CXX") or default
    name, *options = shlex.split(command.replace(os.sep, "/"))  # shlex would drop backslashes
    if not (found := shutil.which(name)):
        raise SetupError(
            f"The CmdStan in {cmdstan} needs the C++ compiler {name}, which is not on the PATH. "
            "Install it, or unset CMDSTAN and occstan will fetch both."
        )
    return (str(Path(found).absolute()), *options)
