import pytest
from typer.testing import CliRunner

from occstan import InputError
from occstan.cli import app
from occstan.spelling import as_flags


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "birds.csv").write_text(
        "Line;Point;visit;[red]owl;wren\x1b[2J\nA;1;1;X;\nA;1;2;;X\nA;2;1;;X\n"
    )
    (tmp_path / "sites.csv").write_text("site;area;notes\nA/1;1,5;steep\nA/2;2,5;\n")
    return lambda *options: CliRunner().invoke(app, ["check", "birds.csv", *options])


def test_check_prints_what_was_understood(check):
    result = check("--sites=sites.csv", "--column=site=Line", "--column=site=Point", "--blank=zero")
    lines = [" ".join(line.split()) for line in result.output.splitlines()]
    assert lines[0] == "2 species, 2 sites, 3 visits made, 3 detections"
    assert "Missing visits: 1 (against 2 at every site)" in lines
    assert "[red]owl 1 1 0.50" in lines
    assert "wren[2J 2 2 1.00" in lines
    assert "area number 1.5 to 2.5, mean 2" in lines
    assert "sites.csv, row 3, column 'notes' has no value" in result.output


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--column", "Line"], "ROLE=NAME"), (["--column", "site=Line,Point"], "--blank zero")],
)
def test_check_refuses_with_the_package_error(check, options, message):
    with as_flags():
        error = check(*options).exception
    assert isinstance(error, InputError)
    assert message in str(error)
