import pytest
from typer.testing import CliRunner

import occstan
from occstan.cli import app


def test_the_example_is_a_survey_and_can_be_written_twice(tmp_path):
    for _ in range(2):
        assert CliRunner().invoke(app, ["example", str(tmp_path)]).exit_code == 0
    survey = occstan.read_survey(tmp_path / "detections.csv", sites=tmp_path / "sites.csv")
    assert survey.detections.shape == (20, 120)
    assert {path.name for path in tmp_path.glob("*.toml")} == {
        "study.toml",
        "quick.toml",
        "paper.toml",
    }


def test_a_users_own_file_is_never_replaced(tmp_path):
    (tmp_path / "sites.csv").write_text("mine")
    with pytest.raises(occstan.InputError, match=r"sites\.csv exists"):
        CliRunner().invoke(app, ["example", str(tmp_path)], catch_exceptions=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
