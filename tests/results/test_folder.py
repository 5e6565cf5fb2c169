import json
from pathlib import Path

import pytest

from occstan.errors import InputError, OccstanError
from occstan.results.folder import FORMATS, check_folder, read_record, writing

NAMES = ["effects.csv", "loo.csv"]


def write(folder, files):
    with writing(folder, NAMES, {"kind": "fit"}) as new:
        for name, text in files.items():
            (new / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_new_result_replaces_all_of_the_old_and_nothing_else(tmp_path):
    (tmp_path / "sites.csv").write_text("mine")
    write(tmp_path, {"effects.csv": "1", "loo.csv": "1"})
    write(tmp_path, {"effects.csv": "2"})
    found = contents(tmp_path)
    assert list(json.loads(found.pop("occstan.json"))["files"]) == ["effects.csv"]
    assert found == {"sites.csv": "mine", "effects.csv": "2"}


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_own_or_edited_file_is_never_overwritten(tmp_path, edited):
    if edited:
        write(tmp_path, {"effects.csv": "1"})
    (tmp_path / "effects.csv").write_text("my notes")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"effects\.csv"):
        write(tmp_path, {"effects.csv": "2"})
    assert contents(tmp_path) == before


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(InputError), writing(tmp_path, NAMES, {"kind": "fit"}) as new:
        (new / "effects.csv").write_text("new")
        (tmp_path / "effects.csv").write_text("mine")
    assert contents(tmp_path) == {"effects.csv": "mine"}


def test_an_interruption_leaves_no_folder_behind(tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        writing(tmp_path / "a" / "b", NAMES, {"kind": "fit"}) as new,
    ):
        (new / "effects.csv").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_at_any_move_leaves_the_old_result_whole(tmp_path, monkeypatch, failing):
    write(tmp_path, {"effects.csv": "1", "loo.csv": "1"})
    before, moves, replace = contents(tmp_path), iter(range(100)), Path.replace

    def open_in_a_spreadsheet(source, target):
        if next(moves) == failing:
            raise PermissionError(13, "In use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", open_in_a_spreadsheet)
    with pytest.raises(OccstanError, match="In use"):
        write(tmp_path, {"effects.csv": "2", "loo.csv": "2"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("below", ["", "inside"])
def test_a_file_is_not_a_folder(tmp_path, below):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="Cannot write"):
        check_folder(tmp_path / "file" / below, NAMES)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"kind": "study", "format": 1}', "holds a study"),
        ('{"kind": "fit", "format": 99}', "Upgrade"),
        ('{"kind": "fit", "form', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_folder_that_holds_something_else_is_refused(tmp_path, record, message):
    (tmp_path / "occstan.json").write_text(record)
    with pytest.raises(InputError, match=message):
        check_folder(tmp_path, NAMES)


@pytest.mark.parametrize("kind", FORMATS)
def test_each_kind_has_its_own_format(tmp_path, kind):
    with writing(tmp_path, [], {"kind": kind}):
        pass
    assert read_record(tmp_path)["format"] == FORMATS[kind]
    (tmp_path / "occstan.json").write_text(json.dumps({"kind": kind, "format": FORMATS[kind] + 1}))
    with pytest.raises(InputError, match=f"up to format {FORMATS[kind]}. Upgrade"):
        read_record(tmp_path)


def test_the_record_is_there_at_every_moment(tmp_path, monkeypatch):
    write(tmp_path, {"effects.csv": "1"})
    seen, replace = [], Path.replace

    def look(source, target):
        replace(source, target)
        seen.append((tmp_path / "occstan.json").exists())

    monkeypatch.setattr(Path, "replace", look)
    write(tmp_path, {"effects.csv": "2"})
    assert set(seen) == {True}


def test_files_are_staged_in_a_folder_that_is_as_open_as_any_other(tmp_path):
    """On Windows a file keeps the permissions of the folder in which it was made."""
    (tmp_path / "plain").mkdir()
    with writing(tmp_path, NAMES, {"kind": "fit"}) as new:
        assert (
            new.stat().st_mode == new.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode
        )


def test_a_file_is_not_a_subfolder(tmp_path):
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(InputError, match="holds figures, which"):
        check_folder(tmp_path, ["figures/figure_2.png"], "study")


def test_an_empty_folder_is_not_a_result(tmp_path):
    with pytest.raises(InputError, match="not a saved result"):
        read_record(tmp_path)


def test_a_fit_replaces_a_comparison_but_not_a_design(tmp_path):
    def save(folder, kind):
        with writing(tmp_path / folder, [f"{kind}.csv"], {"kind": kind}) as new:
            (new / f"{kind}.csv").write_text(kind)

    save("a", "comparison")
    save("a", "fit")
    save("b", "design")
    with pytest.raises(InputError, match="holds a design"):
        save("b", "fit")
    assert sorted(path.name for path in tmp_path.glob("*/*.csv")) == ["design.csv", "fit.csv"]
