"""Frames, Parquet and R's files, whose columns come with types."""

import contextlib
import gzip
from pathlib import Path

import pandas as pd
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan import InputError, read_survey
from occstan.readers import rfiles

R = Path(__file__).with_name("r")
WIDE = {"site": ["a", "b", "c"], "y1": [1, 0, 0], "y2": [0, 0, 1]}


@pytest.mark.parametrize(
    ("column", "kind", "values"),
    [
        (pd.Categorical([3, 1, 2]), "text", ["3", "1", "2"]),
        (pd.Categorical(["NA", "EU", "EU"]), "text", ["NA", "EU", "EU"]),
        (["007", "7", "8"], "text", ["007", "7", "8"]),
        ([1.234, 2.345, 3.456], "number", [1.234, 2.345, 3.456]),
        ([True, True, False], "boolean", [True, True, False]),
        (["06:30", "07:00", "07:30"], "time", [6.5, 7, 7.5]),
    ],
)
def test_a_column_keeps_its_type(tmp_path, column, kind, values):
    frame = pd.DataFrame(WIDE | {"v": column})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        survey = read_survey(source, decimal=",")
        assert (survey.kind("v"), survey.sites["v"].tolist(), survey.problems) == (kind, values, {})


def test_numbered_categoricals_are_one_factor():
    crews = {"crew1": pd.Categorical([1, 2, 3]), "crew2": pd.Categorical([2, 2, 4])}
    assert read_survey(pd.DataFrame(WIDE | crews)).visits["crew"].tolist() == [*"122234"]


def test_a_polars_frame():
    block = polars.Series(["1", "2", "2"], dtype=polars.Categorical)
    survey = read_survey(polars.DataFrame(WIDE | {"block": block, "area": [1, 2, 3]}))
    assert survey.detections.tolist() == [[1, 0, 0, 0, 0, 1]]
    assert survey.kinds == {"block": "text", "area": "number"}


def test_an_r_data_frame():
    survey = read_survey(R / "records.rds", sites=R / "both.rda")
    assert survey.detections.tolist() == [[1, 0, 1]]
    assert survey.sites.to_dict("index") == {
        "007": {"area": 1.234, "block": "2"},
        "Étang": {"area": 5, "block": "1"},
    }
    assert survey.visits["date"].tolist() == [122, 131, 134]
    assert survey.visits["start"].iloc[0] == pytest.approx(122 + 6.5 / 24)
    assert survey.visits["wet"].tolist() == [True, False, True]
    assert len(read_survey(f"{R / 'both.rda'}#records").visits) == 3


def test_a_communitys_data_list():
    survey = read_survey(R / "community.rda")
    assert survey.sites.to_dict("list") == {"elev": [10, 20, 30], "soil": [*"yxx"]}
    assert survey.visits["day"].tolist() == [2, 5, 8, 3, 6, 9, 12, 1, 4, 7, 10]
    assert survey.visits["crew"].tolist() == [*"ppqppqqppqq"]
    days = [survey.visits["day"][found == 1].tolist() for found in survey.detections]
    assert dict(zip(survey.species.index, days, strict=True)) == {"owl": [9], "wren": [4]}
    only = read_survey(R / "community.rda", species=["owl"], only_listed=True)
    assert only.detections.tolist() == survey.detections[:1].tolist()


def test_a_data_list_of_several_seasons():
    survey = read_survey(R / "years.rds")
    assert survey.seasons == ("1", "2")
    assert survey.sites.to_dict("list") == {"elev": [1, 2, 3]}
    assert survey.visits[survey.detections[0] == 1].to_dict("records") == [
        {"site": "3", "season": "2", "visit": "1", "burnt": 1, "day": 6}
    ]


def test_an_r_matrix_is_sites_by_visits():
    survey = read_survey(R / "matrix.rds")
    assert (list(survey.sites.index), survey.detections.tolist()) == (["K1", "K2"], [[0, 1, 1]])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("both.rda", "holds 'records', 'sites'.*both.rda#records"),
        ("both.rda#other", "holds 'records', 'sites'"),
        ("unclear.rds", "species x site x visit, or site x season x visit"),
        ("sequence.rds", "the limit is 30,000,000"),
        ("function.rds", "Save a data frame"),
    ],
)
def test_r_files_that_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        read_survey(f"{R / name}")


def test_an_r_file_is_not_unzipped_past_the_limit(tmp_path, monkeypatch):
    (tmp_path / "twice.rds").write_bytes(gzip.compress((R / "records.rds").read_bytes()))
    with pytest.raises(InputError, match="unzipped once"):
        read_survey(tmp_path / "twice.rds")
    monkeypatch.setattr(rfiles, "MAX_R_BYTES", 600)
    with pytest.raises(InputError, match="the limit for R files"):
        read_survey(R / "records.rds")


@settings(max_examples=60)
@given(st.sampled_from(["records.rds", "years.rds"]), st.integers(0, 800), st.binary(max_size=2))
def test_a_damaged_r_file_is_read_or_refused(tmp_path_factory, name, at, damage):
    data = gzip.decompress((R / name).read_bytes())
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data[:at] + (damage and damage + data[at + len(damage) :]))
    with contextlib.suppress(InputError):
        assert read_survey(path).detections.max() == 1
