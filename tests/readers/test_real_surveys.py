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
    with pytest.raises(InputError, match="'2020', '2021'"):
        read_survey(folder, visit_days=7)
    survey = read_survey(folder, visit_days=7, season="all")
    assert (len(survey.sites), len(survey.visits)) == (4, 5 + 2 + 2 + 4)
    assert len(survey.species) == 7  # ten names, less Homo sapiens, Ardea and Aves
    running = ["32 days 6:44:04", "9 days 22:50:59", "9 days 2:33:22", "22 days 0:46:42"]
    assert survey.visits["effort"].sum() == pytest.approx(
        pd.to_timedelta(running).sum() / pd.Timedelta(days=1)
    )
    assert survey.naive_occupancy().loc["Anas platyrhynchos", "detections"] == 4
