"""A study's summary is written as a fit's files are, while its rows and runs stay as they were."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pandas as pd
import pytest

import occstan
from occstan import InputError, OccstanError, run_study
from occstan.results.folder import locked
from occstan.study.folder import add_run, summarising
from occstan.study.jobs import Job, run_job
from occstan.study.settings import read_study
from occstan.study.store import Writer

# Every later release must open these, so never write them again.
FORMAT_1, FORMAT_2 = (Path(__file__).parent / name for name in ("format1-0.2.0", "format2"))


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def summarise_briefly(folder, text):
    with summarising(folder) as new:
        (new / "summary.csv").write_text(text)


@pytest.fixture(scope="module")
def summarised(tiny, tmp_path_factory):
    return run_study(tiny, tmp_path_factory.mktemp("summarised"), workers=1, replicates=2).path


@pytest.fixture
def folder(summarised, tmp_path):
    return shutil.copytree(summarised, tmp_path / "study")


@pytest.mark.parametrize("saved", [FORMAT_1, FORMAT_2], ids=["format 1", "format 2"])
def test_a_saved_study_gives_the_summary_that_it_was_saved_with(saved):
    then, now = pd.read_csv(saved / "summary.csv"), occstan.load(saved).summary
    pd.testing.assert_frame_equal(now, then, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize("name", ["summary.csv", "figures/figure_6.pdf", "report.html"])
def test_an_edited_file_is_refused_before_any_fitting(tiny, folder, name):
    (folder / name).write_text("my version")
    before = contents(folder)
    with pytest.raises(InputError, match=f"holds {name}, which"):
        occstan.load(folder).summarise()
    with pytest.raises(InputError, match=f"holds {name}, which"):
        run_study(tiny, folder, workers=1)
    assert contents(folder) == before


def test_rows_are_added_beside_an_edited_file_which_stays_protected(tiny, folder):
    (folder / "summary.csv").write_text("my version")
    assert len(run_study(tiny, folder, workers=1, replicates=3, report=False).fits) == 18
    with pytest.raises(InputError, match=r"holds summary\.csv, which"):
        summarise_briefly(folder, "new")


def test_a_new_summary_replaces_all_of_the_old_and_nothing_else(folder, summarised):
    (folder / "figures/mine.png").write_text("mine")
    (folder / ".partial-killed/new").mkdir(parents=True)
    summarise_briefly(folder, "new")
    assert contents(folder / "figures") == {"mine.png": b"mine"}
    assert contents(folder / "fits") == contents(summarised / "fits")
    assert not list(folder.glob(".partial*")) and not (folder / "earlier-summary").exists()


def test_a_summary_that_fails_partway_changes_nothing(folder, monkeypatch):
    def fill_up(*_):
        raise OSError(28, "No space left")

    before = contents(folder)
    monkeypatch.setattr("occstan.study.results.open_workers", fill_up)
    monkeypatch.setattr(occstan.StudyResults, "summary", pd.DataFrame({"other": [1]}))
    with pytest.raises(OccstanError, match="No space left"):
        occstan.load(folder).summarise()
    assert contents(folder) == before


def test_a_run_goes_on_after_a_summary_is_written_under_it(tiny, folder):
    study, _ = read_study(tiny)
    with locked(folder):
        add_run(folder, study, None, {})
        writer = Writer(folder)
        summarise_briefly(folder, "in progress")
        writer.add(run_job(Job(study.cells[0], [3], study.fitting)))
    assert (folder / "summary.csv").read_text() == "in progress"
    assert len(occstan.load(folder).fits) == 15


def test_a_run_that_starts_during_a_summary_loses_neither_record(tiny, folder):
    with ThreadPoolExecutor(1) as thread:
        with summarising(folder) as new:
            starting = thread.submit(add_run, folder, read_study(tiny)[0], None, {})
            assert wait([starting], timeout=0.5).not_done
            (new / "summary.csv").write_text("new")
        starting.result(timeout=60)
    record = occstan.load(folder).record
    assert len(record["runs"]) == 2 and list(record["files"]) == ["summary.csv"]


@pytest.mark.parametrize("resumed", [False, True])
def test_a_summary_of_the_first_format_is_kept_since_it_may_be_edited(tiny, tmp_path, resumed):
    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    (folder / "figures").mkdir()
    (folder / "figures/figure_6.pdf").write_text("my version")
    (folder / "figures/mine.png").write_text("mine")
    old = occstan.load(folder)
    fits, runs = old.fits, old.record["runs"]
    if resumed:
        more = run_study(tiny, folder, workers=1, replicates=3, report=False).fits
        assert len(more) == 18
        pd.testing.assert_frame_equal(more.query("replicate < 3").reset_index(drop=True), fits)
    for text in ("first", "second"):
        summarise_briefly(folder, text)
    assert contents(folder / "earlier-summary") == {
        "summary.csv": (FORMAT_1 / "summary.csv").read_bytes(),
        "figures/figure_6.pdf": b"my version",
    }
    assert contents(folder / "figures") == {"mine.png": b"mine"}
    record = json.loads((folder / "occstan.json").read_text())
    assert record["format"] == 2 and record["runs"][:1] == runs
