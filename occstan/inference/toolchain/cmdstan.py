"""Which CmdStan and C++ compiler are in use, and what CmdStanPy needs to be told about them."""

import os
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


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder, the text of its `make/local`, and the compiler that goes with it."""

    cmdstan: Path
    version: str
    local: str
    compiler: tuple[str, ...]

    @property
    def stanc(self) -> Path:
        return self.cmdstan / "bin" / f"stanc{EXE}"

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables with which CmdStanPy builds."""
        variables = {"CMDSTAN": str(self.cmdstan), "CXX": for_make(*self.compiler)}
        if not _conda_compiler(self.cmdstan):
            return variables
        # Nobody has activated this conda environment, which holds `make` and the tools it calls.
        prefix = self.cmdstan.parents[1]
        tools = [str(folder) for folder in (prefix / "bin", prefix / "usr/bin") if folder.is_dir()]
        specs = [f"-specs={path}" for path in prefix.glob("lib/gcc/*/*/builtin.specs")]
        return variables | {
            "PATH": os.pathsep.join(dict.fromkeys([*tools, *os.get_exec_path()])),
            # conda writes its prefix, unquoted, into `make/local` and into the compiler's specs.
            "CXXFLAGS_TBB": for_make("-I", prefix / "include"),
            "LDFLAGS_OS": for_make(*specs),
        }


def for_make(*words: str | Path) -> str:
    """A value that reaches the compiler as these words, through `make` and its shell."""
    return shlex.join(str(word).replace(os.sep, "/") for word in words).replace("$", "$$")


def find_toolchain() -> Toolchain:
    """The CmdStan that CMDSTAN names, or else conda-forge's, fetched on first use."""
    if named := os.environ.get("CMDSTAN"):
        cmdstan = Path(named).expanduser()
    else:
        prefix = environment(f"cmdstan-{CMDSTAN_VERSION}", [f"cmdstan {CMDSTAN_VERSION}.*"])
        cmdstan = prefix / ("Library/bin/cmdstan" if sys.platform == "win32" else "bin/cmdstan")
    cmdstan = cmdstan.resolve()

    version = _variable("CMDSTAN_VERSION", _read(cmdstan / "makefile"))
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
    local = _read(cmdstan / "make/local")
    return Toolchain(cmdstan, version, local, _conda_compiler(cmdstan) or _compiler(cmdstan, local))


def _read(makefile: Path) -> str:
    return makefile.read_text(errors="replace") if makefile.is_file() else ""


def _variable(name: str, makefile: str) -> str:
    values = re.findall(rf"(?m)^ *{name}[ \t]*[:?]?=[ \t]*(.*?)[ \t]*(?:#.*)?$", makefile)
    return values[-1] if values else ""


def _conda_compiler(cmdstan: Path) -> tuple[str, ...]:
    """A CmdStan from conda sits beside the compiler that its TBB was built for."""
    patterns = (f"*-conda-*-g++{EXE}", "*-apple-*-clang++", f"*-mingw32-g++{EXE}")
    return tuple(str(path) for pattern in patterns for path in cmdstan.parent.glob(pattern))[:1]


def _compiler(cmdstan: Path, local: str) -> tuple[str, ...]:
    default = "clang++" if sys.platform == "darwin" else "g++"
    command = _variable("CXX", local) or os.environ.get("CXX") or default
    name, *options = shlex.split(command.replace(os.sep, "/"))  # shlex would drop backslashes
    if not (found := shutil.which(name)):
        raise SetupError(
            f"The CmdStan in {cmdstan} needs the C++ compiler {name}, which is not on the PATH. "
            "Install it, or unset CMDSTAN and occstan will fetch both."
        )
    return (str(Path(found).absolute()), *options)
