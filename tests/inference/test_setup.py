"""The cache, the toolchain and the programs that they run."""

import errno
import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from occstan.errors import InputError, OccstanError, SamplingError, SetupError
from occstan.inference.launch import PROGRAMS
from occstan.inference.toolchain import build, conda
from occstan.inference.toolchain.build import SOURCES, build_file, whole_program
from occstan.inference.toolchain.cache import cached
from occstan.inference.toolchain.cmdstan import find_toolchain
from occstan.inference.toolchain.process import run_all, side_by_side, workspace

NORMAL = "parameters { real x; } model { x ~ normal(3, 1); }"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OCCSTAN_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def test_processes_that_start_together_make_an_entry_once(cache, tmp_path):
    script = (
        "import time; from occstan.inference.toolchain.cache import cached\n"
        "def make(folder): print('made'); time.sleep(0.5); (folder / 'x').write_text('whole')\n"
        "print((cached('entry', make) / 'x').read_text())"
    )
    outputs = run_all([[sys.executable, "-c", script]] * 3, tmp_path, cores=3)
    assert "".join(outputs).count("made") == 1
    assert all("whole" in output for output in outputs)


def test_an_interrupted_entry_is_made_again_from_nothing(cache):
    script = (
        "import os; from occstan.inference.toolchain.cache import cached\n"
        "cached('entry', lambda folder: ((folder / 'half').touch(), os._exit(9)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (cache / "entry/half").exists()
    folder = cached("entry", lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists() and not (folder / "half").exists()


def test_a_cache_that_cannot_be_written_says_what_to_set(cache):
    cache.write_text("a file is in the way")
    with pytest.raises(SetupError, match="set OCCSTAN_CACHE"):
        cached("entry", print)


def test_a_failed_download_says_what_to_do(cache, monkeypatch):
    async def offline(specs, prefix):
        raise ConnectionError("no route")

    monkeypatch.setattr(conda, "_install", offline)
    with pytest.raises(SetupError, match=r"(?s)no route.*occstan setup"):
        conda.environment("anything", ["anything"])


def test_a_named_cmdstan_is_used_and_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(SetupError, match="not a built CmdStan"):
        find_toolchain()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/stanc").touch()
    (tmp_path / "bin/stanc.exe").touch()
    (tmp_path / "makefile").write_text("CMDSTAN_VERSION := 2.36.0\n")
    with pytest.raises(SetupError, match=r"older than 2\.37"):
        find_toolchain()
    (tmp_path / "makefile").write_text("CMDSTAN_VERSION := 2.38.0\n")
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(SetupError, match="no-such-compiler"):
        find_toolchain()
    monkeypatch.setenv("CXX", f'"{sys.executable}"')
    toolchain = find_toolchain()
    assert (toolchain.cmdstan, toolchain.version) == (tmp_path.resolve(), "2.38.0")

    # Builds run in another folder, so a relative path must not reach them.
    python = Path(sys.executable)
    monkeypatch.chdir(python.parent)
    (tmp_path / "make").mkdir()
    (tmp_path / "make/local").write_text(f"CXX=\n  CXX = ./{python.name} -m64 # mine\n#CXX=no\n")
    toolchain = find_toolchain()
    assert toolchain.compiler == (str(Path.cwd() / python.name), "-m64")


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_matrix_has_the_fast_layout(name, tmp_path):
    flags = ["--O1", "--debug-mem-patterns", "--include-paths=.", f"--o={tmp_path / 'm.cpp'}"]
    [report] = run_all([[find_toolchain().stanc, *flags, f"{name}.stan"]], SOURCES)
    assert "coefficients: SoA" in report and "AoS" not in report


def test_a_workspace_is_removed_and_passes_on_a_fits_own_failure():
    with pytest.raises(SamplingError, match="diverged"), workspace() as folder:
        (folder / "chain.csv").write_text("1")
        raise SamplingError("diverged")
    assert not folder.exists()


def test_a_file_that_cannot_be_removed_does_not_cost_the_fit(tmp_path, monkeypatch):
    def in_use(*_, **__):
        raise OSError(errno.EBUSY, "The file is being used by another process")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with monkeypatch.context() as patch, workspace() as folder:
        (folder / "chain.csv").write_text("1")
        patch.setattr(os, "unlink", in_use)
    assert (folder / "chain.csv").exists()


def test_a_workspace_tells_want_of_room_from_a_failed_fit():
    """As with a quota, writes fail though the disk reports plenty of free space."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, limits[1]))
    try:
        with (
            pytest.raises(OccstanError, match="Cannot write temp") as caught,
            workspace() as folder,
        ):
            run_all([[sys.executable, "-c", "open('draws', 'wb').write(bytes(10**7))"]], folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not isinstance(caught.value, SamplingError) and not folder.exists()


def test_a_timeout_leaves_no_program_running(tmp_path):
    before = set(psutil.Process().children())
    with pytest.raises(SamplingError, match="timed out"):
        run_all([[sys.executable, "-c", "while True: pass"]] * 3, tmp_path, cores=2, timeout=0.2)
    assert set(psutil.Process().children()) <= before


def test_a_program_that_is_gone_is_no_failure_of_the_fit(tmp_path):
    with pytest.raises(SetupError, match=r"Cannot start .*gone"):
        run_all([[tmp_path / "gone"]], tmp_path)


def test_a_failure_shows_what_the_program_said(tmp_path):
    with pytest.raises(SamplingError, match="out of memory"):
        run_all([[sys.executable, "-c", "raise SystemExit('out of memory')"]], tmp_path)


def test_a_launchers_own_programs_are_ended_with_it(tmp_path):
    launcher = (
        "import pathlib, subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])\n"
        "pathlib.Path('half').write_text(str(child.pid)); pathlib.Path('half').rename('pid')\n"
        "child.wait()"
    )
    failing = "import os, time\nwhile not os.path.exists('pid'): time.sleep(0.01)\nexit('broken')"
    with pytest.raises(SamplingError, match="broken"):
        run_all([[sys.executable, "-c", code] for code in (failing, launcher)], tmp_path, cores=2)
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        with suppress(psutil.TimeoutExpired):
            child.wait(2)
        assert child.status() == psutil.STATUS_ZOMBIE


def test_a_program_that_the_system_kills_points_to_memory(tmp_path):
    with pytest.raises(SamplingError, match="want of memory"):
        run_all([[sys.executable, "-c", "import psutil; psutil.Process().kill()"]], tmp_path)


@pytest.mark.parametrize("order", [1, -1])
def test_one_failure_ends_the_programs_of_the_other_threads(tmp_path, order):
    def work(code):
        return run_all([[sys.executable, "-c", code]] * 2, tmp_path, cores=2, timeout=30)

    codes = ["raise SystemExit('broken')", "import time; time.sleep(3600)"]
    before = set(psutil.Process().children())
    with pytest.raises(SamplingError, match="broken"):
        side_by_side(work, codes[::order], 2)
    assert set(psutil.Process().children()) <= before


def test_a_program_links_where_the_compilers_path_has_a_space(tmp_path, monkeypatch):
    """conda writes its prefix into the compiler's specs as it installs; this does the same."""
    monkeypatch.delenv("CMDSTAN", raising=False)
    toolchain = find_toolchain()
    prefix = toolchain.cmdstan.parents[1]
    installed = next(prefix.glob("lib/gcc/*/*/specs")).read_text()
    specs = tmp_path / "installed.specs"
    specs.write_text(installed.replace(str(prefix), "/a user").replace("%include", "#include"))
    (tmp_path / "main.cpp").write_text("int main() { return 0; }")
    link = [*toolchain.compiler, f"-specs={specs}", "main.cpp", "-o", "main"]
    with pytest.raises(SamplingError, match="user/lib"):
        run_all([link], tmp_path)
    remedy = shlex.split(toolchain.variables["LDFLAGS_OS"])
    run_all([[*link, *remedy], [tmp_path / "main"]], tmp_path)


@pytest.mark.parametrize(
    ("system", "said", "remedy"),
    [
        ("linux", "g++: fatal error: Killed signal terminated program cc1plus", "4 GB of memory"),
        ("linux", "ld: cannot find -ltbb", "install a wheel"),
        ("win32", "ld.exe: cannot find crt2.o: No such file", "Set OCCSTAN_CACHE and TMP"),
        ("darwin", "ld: unsupported tapi file type '!tapi-tbd' in libSystem.tbd", "set SDKROOT"),
        ("darwin", "fatal error: 'stdio.h' file not found", "xcode-select --install"),
    ],
)
def test_a_failed_build_gives_the_remedy_that_fits(system, said, remedy, tmp_path, monkeypatch):
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("OCCSTAN_CACHE", str(tmp_path / "Zoë"))
    monkeypatch.setattr(build, "sys", SimpleNamespace(platform=system))
    with pytest.raises(SetupError, match=remedy) as caught:
        build._run([sys.executable, "-c", f"exit({said!r})"])
    assert ("memory" in str(caught.value)) == ("Killed" in said)


def test_includes_become_part_of_the_program(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "a.stan").write_text('model {\n  #include "parts/b.stan" // why\n}\n')
    (tmp_path / "parts/b.stan").write_text("// no #include here\n#include parts/c.stan")
    with pytest.raises(InputError, match=r"Cannot read .*c\.stan"):
        whole_program(tmp_path / "a.stan")
    (tmp_path / "parts/c.stan").write_text("x ~ normal(0, 1);")
    whole = "model {\n  // no #include here\n  x ~ normal(0, 1);\n}\n"
    assert whole_program(tmp_path / "a.stan") == whole


@pytest.fixture
def awkward_cache(tmp_path, monkeypatch):
    """A cache with no programs, whose path `make` cannot take. The slow parts are borrowed."""
    shared = build.program("ssom").parents[1]
    cache = tmp_path / "Ann O'Neil's $cache #1"
    (cache / "builds" / shared.name).mkdir(parents=True)
    for part in ("main", "header"):
        (cache / "builds" / shared.name / part).symlink_to(shared / part)
    monkeypatch.setenv("CMDSTAN", str(find_toolchain().cmdstan))
    monkeypatch.setenv("OCCSTAN_CACHE", str(cache))
    return cache


def test_any_program_is_built_once_and_nothing_else_changes(awkward_cache, tmp_path, monkeypatch):
    def state():
        cmdstan = find_toolchain().cmdstan
        times = {path: path.lstat().st_mtime_ns for path in [cmdstan, *cmdstan.rglob("*")]}
        return times, dict(os.environ), Path.cwd()

    source, temporary = tmp_path / "my model.stan", tmp_path / "a temporary folder"
    source.write_text(NORMAL)
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("STAN_THREADS", "true")
    before = state()
    executable = build_file(source)
    assert state() == before and not list(temporary.iterdir())
    assert executable.is_relative_to(awkward_cache)
    [info] = run_all([[executable, "info"]], tmp_path, env={})
    assert "STAN_THREADS=false" in info and "STAN_NO_RANGE_CHECKS=true" in info
    run_all([[executable, "sample"]], tmp_path, env={})
    assert "--O1" in (tmp_path / "output.csv").read_text()

    built = executable.stat().st_mtime_ns
    assert build_file(source) == executable and executable.stat().st_mtime_ns == built
    source.write_text(NORMAL.replace("x ~", "typo ~"))
    with pytest.raises(SetupError, match=r"(?s)my_model\.stan', line 1.*typo") as caught:
        build_file(source)
    assert "Traceback" not in str(caught.value)


def test_an_interrupted_build_leaves_no_compiler_and_no_files(awkward_cache, tmp_path):
    """As in a notebook, the interrupt reaches Python alone."""
    (tmp_path / "normal.stan").write_text(NORMAL)
    (tmp_path / "temporary").mkdir()
    script = f"import pathlib, {build.__name__} as b; b.build_file(pathlib.Path('normal.stan'))"
    env = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    heeded = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    with psutil.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, preexec_fn=heeded
    ) as run:
        family = []
        # CmdStanPy, make, the compiler's driver, and the compiler at work on the program.
        while not any("normal.hpp" in line and "cc1" in line for line in command_lines(family)):
            assert run.poll() is None
            time.sleep(0.05)
            family = run.children(recursive=True)
        run.send_signal(signal.SIGINT)
    time.sleep(0.5)
    assert not any(command_lines(family))
    assert not list((tmp_path / "temporary").iterdir())
    assert not list(awkward_cache.glob("builds/*/normal-*/.finished"))


def command_lines(processes):
    """Empty for a process that has ended."""
    for process in processes:
        with suppress(psutil.Error):
            yield " ".join(process.cmdline())


def test_plain_cmdstanpy_builds_with_our_cmdstan(tmp_path):
    (tmp_path / "normal.stan").write_text(NORMAL)
    script = (
        f"import cmdstanpy, {build.__name__} as build\n"
        "key = build._toolchain_and_key.__wrapped__(build.NATIVE)\n"
        "build.use_cmdstan()\n"
        "assert build._toolchain_and_key(build.NATIVE) == key\n"
        "fit = cmdstanpy.CmdStanModel(stan_file='normal.stan').optimize(seed=1)\n"
        "print(fit.stan_variable('x'))"
    )
    [output] = run_all([[sys.executable, "-c", script]], tmp_path)
    assert float(output.split()[-1]) == pytest.approx(3, abs=1e-3)
