"""Public surveys, against the figures that come with them."""

import numpy as np
import pandas as pd
import pytest

from occstan import InputError, read_survey

pytestmark = pytest.mark.shared


def read_folder(folder):
    tables = {path.stem: path for path in folder.glob("*.csv")}
    return read_survey(tables.pop("detections", None) or tables.pop("widewt"), **tables)


@pytest.mark.parametrize(
    ("name", "species", "sites_by_visits", "detections", "missing", "covariates"),
    [
        ("cabodevilla", 47, {2: 19}, 292, 0, "irrigated arable hour"),
        ("farr2019", 11, {16: 13, 13: 4}, 329, 0, "region"),
        ("hbef2015", 12, {3: 362, 2: 9, 1: 2}, 3182, 0, "elevation day tod"),
        ("neon2015", 12, {3: 80}, 252, 461, "elevation day tod"),
        ("widewt", 1, {3: 193, 2: 42, 1: 2}, 182, 0, "elev forest length date ivel"),
    ],
)
def test_figures(shared_data, name, species, sites_by_visits, detections, missing, covariates):
    survey = read_folder(shared_data / name)
    assert len(survey.species) == species
    assert survey.visits["site"].value_counts().value_counts().to_dict() == sites_by_visits
    assert survey.detection_counts.sum() == detections
    assert np.count_nonzero(survey.detections == -1) == missing
    assert [*survey.sites, *survey.visits.columns[2:]] == covariates.split()
    assert not survey.problems


def test_undetected_species_are_kept(shared_data):
    neon = read_folder(shared_data / "neon2015")
    assert list(neon.species.index[neon.detection_counts == 0]) == ["BLPW", "NAWA"]
    birds = read_folder(shared_data / "cabodevilla")
    assert np.count_nonzero(birds.detection_counts == 0) == 5
    assert birds.sites["irrigated"].sum() == 9


def test_camtrap_example(shared_data):
    folder = shared_data / "camtrap-dp"
    assert read_survey(folder, visit_days=7).seasons == ("2020", "2021")
    survey = read_survey(folder, visit_days=7, season="all")
    assert (len(survey.sites), len(survey.visits)) == (4, 5 + 2 + 2 + 4)
    assert len(survey.species) == 7  # ten names, less Homo sapiens, Ardea and Aves
    running = ["32 days 6:44:04", "9 days 22:50:59", "9 days 2:33:22", "22 days 0:46:42"]
    assert survey.visits["effort"].sum() == pytest.approx(
        pd.to_timedelta(running).sum() / pd.Timedelta(days=1)
    )
    assert survey.naive_occupancy().loc["Anas platyrhynchos", "detections"] == 4


def figures(survey):
    return len(survey.sites), len(survey.units), len(survey.visits), survey.detection_counts.sum()


def test_twelve_years_of_irrigation(shared_data):
    survey = read_folder(shared_data / "cabodevilla-years")
    assert (len(survey.species), len(survey.seasons)) == (47, 12)
    assert figures(survey) == (19, 228, 456, 2870)
    assert survey.visits["irrigated"].iloc[survey.unit_starts].sum() == 114
    assert not survey.problems


def test_crossbill(shared_data):
    path = shared_data / "crossbill" / "crossbill.csv"
    with pytest.raises(InputError, match="--column season=visit"):
        read_survey(path, columns={"site": "id"})
    columns = {"site": "id", "season": "visit"}
    survey = read_survey(path, columns=columns)
    assert survey.seasons == tuple(str(year) for year in range(1999, 2008))
    assert figures(survey) == (267, 2355, 6673, 1362)
    assert survey.visits["date"].isna().sum() == 31


def test_klein(shared_data):
    folder = shared_data / "klein"
    survey = read_survey(
        folder / "counts.csv",
        sites=folder / "plots.csv",
        species=folder / "species.csv",
        columns={"site": "plot", "detected": "n_obs", "out_of": "n_visits"},
    )
    assert (len(survey.species), len(survey.sites), len(survey.units)) == (30, 78, 176)
    assert (survey.detection_counts.sum(), (survey.detections >= 0).sum()) == (4461, 44752)
    assert list(survey.sites) == ["observer", "block", "treatment"]
    assert list(survey.visits) == ["site", "season", "visit", "year", "experiment"]


def test_mhb2014(shared_data):
    tables = {
        role: shared_data / "mhb2014" / f"{role}.csv" for role in ("sites", "visits", "species")
    }
    survey = read_survey(shared_data / "mhb2014" / "counts.csv", **tables)
    assert (len(survey.species), np.count_nonzero(survey.detection_counts == 0)) == (158, 13)
    assert figures(survey) == (266, 266, 751, 20726)
