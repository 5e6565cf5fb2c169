"""However a run is stopped, the same command ends with the rows of an unbroken one."""

import errno
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

from occstan import OccstanError, StudyResults, run_study
from occstan.study import store
from occstan.study.dispatch import run_jobs
from occstan.study.jobs import Job, run_job
from occstan.study.settings import read_study
from occstan.study.workers import _deaf_to_interrupts, open_workers

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_all(processes):
    """As a power cut would: none has the time to clear up after another."""
    for blow in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                blow(process)


def freeze_sampler(parent):
    """Stop a sampler under `parent` in its tracks, so that the run cannot end by itself."""
    for process in parent.children(recursive=True):
        with suppress(psutil.Error):
            if process.name().startswith(("ssom", "msom", "hybrid")):
                process.suspend()
                time.sleep(0.02)
                if process.status() == psutil.STATUS_STOPPED:
                    return process
    return None


@pytest.fixture
def start():
    """Start Python programs, and end whatever is left of them after the test."""
    started = []

    def launch(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        # Tests that a shell runs in the background ignore Ctrl-C, and would pass that on.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(psutil.Popen(command, start_new_session=True, **options))
        signal.signal(signal.SIGINT, before)
        return started[-1]

    yield launch
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.parametrize("blow", ["ctrl-c", "coordinator", "everything", "worker", "sampler"])
def test_a_killed_run_resumes(blow, tiny, unbroken, study_file, start, tmp_path, monkeypatch):
    out, temporary = tmp_path / "out", tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    run = start(
        *("-c", "from occstan.cli import main; main()", "study", study_file(tiny)),
        *("--out", out, "--workers", 1, "--no-report"),
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        text=True,
    )
    until(lambda: store.list_parts(out))
    sampler = until(lambda: freeze_sampler(run))
    family = run.children(recursive=True)
    {
        "ctrl-c": lambda: os.killpg(run.pid, signal.SIGINT),
        "coordinator": run.kill,
        "everything": lambda: kill_all([run, *family]),
        "worker": lambda: sampler.parent().kill(),
        "sampler": sampler.kill,
    }[blow]()
    said = run.communicate(timeout=120)[1]
    until(lambda: not any(map(alive, family)))
    assert "Traceback" not in said
    assert (run.returncode == 0) == (blow in ("worker", "sampler"))
    assert blow == "everything" or not list(temporary.iterdir())
    assert ("same command resumes" in said) == (blow == "ctrl-c")
    saved = StudyResults.open(out).fits
    assert run.returncode == 0 or 0 < len(saved) < 48

    resumed = run_study(tiny, out, workers=1, report=False)
    assert_frame_equal(resumed.effects, unbroken.effects, check_exact=True)
    assert saved["cpu_seconds"].isin(resumed.fits["cpu_seconds"]).all()
    assert not list(temporary.iterdir()) and not list(out.rglob(".partial*"))


def test_a_dead_workers_program_is_ended_and_a_bystander_is_not(start):
    sleep = ["-c", "import time; time.sleep(600)"]

    def launch():
        return os.getpid(), subprocess.Popen([sys.executable, *sleep]).pid

    with open_workers(1) as workers:
        worker, program = map(psutil.Process, workers.submit(launch).result())
        scratch = workers.scratch
        bystander = start(*sleep, cwd=scratch, env=os.environ | {"TMPDIR": str(scratch)})
        worker.kill()
        until(lambda: not alive(worker))
        assert alive(program)
    until(lambda: not alive(program))
    assert alive(bystander) and not scratch.exists()


def test_a_disk_that_fills_between_two_tables(tiny, unbroken, tmp_path, monkeypatch):
    write, calls = store.write_parquet, []

    def fill_up(table, file):
        calls.append(table)
        if len(calls) > 3 and "cpu_seconds" in table.column_names:
            file.write(b"PAR1")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(table, file)

    with monkeypatch.context() as patch:
        patch.setattr(store, "write_parquet", fill_up)
        with pytest.raises(OccstanError, match="No space left"):
            run_study(tiny, tmp_path, workers=1, report=False)
    partway = StudyResults.open(tmp_path)
    assert len(partway.effects) == 8 * len(partway.fits) < len(unbroken.effects)
    monkeypatch.setattr("occstan.study.runner.PART_ROWS", 100)
    resumed = run_study(tiny, tmp_path, workers=1, report=False)
    assert len(store.list_parts(tmp_path)) > 2
    assert_frame_equal(resumed.effects, unbroken.effects, check_exact=True)
    assert_frame_equal(resumed.summary, unbroken.summary, check_exact=True)


def test_a_fit_that_fails_for_want_of_room_is_not_kept_as_a_failure(tiny):
    """As with a quota, writes fail though the disk reports plenty of free space."""
    study, _ = read_study(tiny)
    job = Job(study.cells[0], [1], study.fitting)
    assert set(run_job(job)["fits"]["status"]) == {"fitted"}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OccstanError, match="Cannot write temporary files"):
            run_job(job)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_with_nowhere_for_temporary_files_says_so(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(OccstanError, match=r"Cannot write temporary files.*gone"):
        run_study(tiny, tmp_path / "out", workers=1)


def test_only_the_job_of_a_dead_worker_is_sent_again():
    sent = []

    def submit(function, job):
        sent.append((job, Future()))
        if len(sent) == 1:
            sent[0][1].set_exception(MemoryError())
        return sent[-1][1]

    def finish():
        for job, future in sent[1:]:
            future.set_result(job.upper())

    workers = SimpleNamespace(count=2, submit=submit, recover=lambda e: type(e) is MemoryError)
    assert sorted(run_jobs("abc", workers, finish)) == [("a", "A"), ("b", "B"), ("c", "C")]
    assert [job for job, _ in sent] == list("abca")


def test_workers_start_in_a_program_that_embeds_python(monkeypatch):
    """There Python has no Ctrl-C handler to put back, so the host's must be left alone."""
    changes = []
    monkeypatch.setattr(signal, "getsignal", lambda number: None)
    monkeypatch.setattr(signal, "signal", lambda *change: changes.append(change))
    with _deaf_to_interrupts():
        pass
    assert not changes


def test_a_scheduler_that_is_lost_before_any_worker_comes(tiny, tmp_path):
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster, ThreadPoolExecutor(1) as thread:
        run = thread.submit(run_study, tiny, tmp_path, scheduler=cluster.scheduler_address)
        until(lambda: cluster.scheduler.tasks)
        cluster.close()
        with pytest.raises(OccstanError, match="The cluster failed"):
            run.result(timeout=120)


def test_only_dasks_errors_are_blamed_on_the_cluster():
    class Unreadable:
        def __reduce__(self):
            return __import__, ("a_module_that_the_cluster_lacks",)

    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(KeyError, match="coordinator"), open_workers(scheduler=address):
            raise KeyError("the coordinator's own")
        with pytest.raises(ZeroDivisionError), open_workers(scheduler=address) as workers:
            workers.submit(divmod, 1, 0).result()
        with (
            pytest.raises(OccstanError, match="The cluster failed"),
            open_workers(scheduler=address) as workers,
        ):
            workers.submit(str, Unreadable()).result()


def test_workers_that_are_threads_leave_our_temporary_folder_as_it_was():
    before = tempfile.gettempdir()
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster,
        open_workers(scheduler=cluster.scheduler_address) as workers,
    ):
        assert workers.submit(tempfile.gettempdir).result() == cluster.workers[0].local_directory
    assert tempfile.gettempdir() == before


def test_dask_gives_the_same_rows_though_a_worker_is_killed(tiny, unbroken, start, tmp_path):
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster, ThreadPoolExecutor(1) as thread:
        address, out = cluster.scheduler_address, tmp_path / "out"
        options = ["--nthreads", 1, "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        options += ["--local-directory", tmp_path / "dask"]
        workers = [start("-m", "dask", "worker", address, *options) for _ in range(2)]
        cluster.wait_for_workers(2, timeout=120)
        run = thread.submit(run_study, tiny, out, scheduler=address, report=False)
        until(lambda: freeze_sampler(workers[0]))
        until(lambda: store.list_parts(out))
        assert not run.done()
        os.killpg(workers[0].pid, signal.SIGKILL)
        results = run.result(timeout=120)
    assert_frame_equal(results.effects, unbroken.effects, check_exact=True)
    assert results.record["runs"][0]["versions"] == unbroken.record["runs"][0]["versions"]
