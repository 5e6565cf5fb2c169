"""Small files with the troubles of real exports, each against its right result."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import occstan
from occstan import InputError, read_survey
from occstan.survey.describe import describe

INPUTS = Path(__file__).with_name("inputs")
EBIRD = {"site": "LOCALITY ID", "visit": "SAMPLING EVENT IDENTIFIER"}


def read(folder, detections="d.csv", **options):
    for role in {"sites", "visits", "species"} & set(options):
        options[role] = INPUTS / folder / options[role]
    return read_survey(INPUTS / folder / detections, **options)


def figures(survey):
    return len(survey.species), len(survey.sites), len(survey.visits), survey.detection_counts.sum()


@pytest.mark.parametrize(
    ("folder", "options", "expected"),
    [
        (
            "camera-records-and-dates",
            {
                "detections": "records.csv",
                "sites": "cameras.csv",
                "columns": {"site": "Station"},
                "visit_days": 7,
            },
            (2, 3, 8, 3),
        ),
        (
            "classifier-confidence",
            {"visits": "effort.csv", "where": "confidence >= 0.7"},
            (1, 3, 6, 2),
        ),
        ("codes-like-covariates", {"columns": {"covariate": ""}}, (4, 8, 24, 33)),
        (
            "dwc-event-core",
            {
                "detections": "occurrence.csv",
                "visits": "event.csv",
                "columns": {"site": "locationID", "visit": "eventID"},
            },
            (2, 3, 6, 3),
        ),
        (
            "edit-date-picks-season",
            {"detections": "obs.csv", "visits": "lists.csv", "columns": EBIRD},
            (2, 4, 8, 4),
        ),
        (
            "edit-date-picks-season",
            {"detections": "obs.csv", "visits": "lists.csv", "columns": EBIRD, "season": 2019},
            (2, 4, 8, 4),
        ),
        ("flag-offered-as-detected", {"detections": "tags.csv"}, (2, 3, 6, 5)),
        ("mark-history-string", {"columns": {"detected": "ch"}}, (1, 6, 26, 8)),
        ("no-header-matrix", {}, (1, 4, 14, 4)),
        ("no-site-column", {}, (1, 4, 11, 3)),
        ("noise-codes-as-species", {"species": "species.csv", "only_listed": True}, (1, 3, 6, 2)),
        ("wide-visits-table", {"detections": "sightings.csv", "visits": "dates.csv"}, (2, 4, 9, 4)),
        ("zero-effort-days", {}, (1, 5, 15, 7)),
        ("zipped-camtrap-dp", {"detections": "pkg.zip", "visit_days": 7}, (2, 3, 8, 3)),
    ],
)
def test_species_sites_visits_and_detections(folder, options, expected):
    survey = read(folder, **options)
    assert (figures(survey), survey.seasons) == (expected, ())


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("code-among-zeros-and-ones", {}, r"row \d+, column 'detected': '999' stands alone"),
        ("codes-like-covariates", {}, "may be covariates or species: 'SKY' .*; 'LAT'"),
        ("mark-history-string", {}, "--column detected=ch"),
        ("mark-history-string", {"detections": "d.inp"}, "Make it a CSV.*--column detected=ch"),
        ("noise-codes-as-species", {"species": "species.csv"}, "'LIWI' is not in.*--only-listed"),
        ("period-pooled", {}, "'phase'.*\n  --column season=phase.*\n  --season all"),
        ("seasons-in-column-numbers", {}, "'2021', '2022'.*\n  --column season=visit"),
    ],
)
def test_refusals(folder, options, message):
    with pytest.raises(InputError, match=message):
        read(folder, **options)


@pytest.mark.parametrize(
    ("folder", "options", "note"),
    [
        ("classifier-confidence", {"visits": "effort.csv"}, "scores in 'confidence' were not used"),
        ("flag-offered-as-detected", {"detections": "tags.csv"}, "whatever its 'tag_is_verified'"),
        ("no-header-matrix", {}, "has no column names"),
        (
            "noise-codes-as-species",
            {"species": "species.csv", "only_listed": True},
            "not in the list of species: 'LIRA', 'LIWI', 'UNKN'",
        ),
        ("zero-effort-days", {}, "'effort' is 0: 9 visits"),
    ],
)
def test_notes(folder, options, note):
    assert note in describe(read(folder, **options))


def test_a_sites_dates_keep_their_years():
    survey = read("dates-over-years", sites="sites.csv")
    assert survey.sites["burnt"].tolist() == [0, 2465, 5205, 6437]


def test_a_nights_times_run_on_past_midnight():
    assert read("past-midnight").visits["start"].tolist()[:4] == [22.5, 23.75, 24.25, 25.5]


def test_before_and_after():
    survey = read("period-pooled", columns={"season": "phase"})
    assert survey.seasons == ("before", "after")
    assert survey.visits["season"].value_counts().tolist() == [12, 12]


@pytest.mark.parametrize(("file", "columns"), [("d.csv", {"season": "visit"}), ("d3.csv", {})])
def test_seasons_in_column_numbers(file, columns):
    survey = read("seasons-in-column-numbers", file, columns=columns)
    found = pd.Series(survey.detections[0]).groupby(survey.visits["season"])
    assert found.agg(["size", "sum"]).T.to_dict("list") == {"2021": [18, 3], "2022": [18, 6]}
    occupied = survey.units["season"][survey.detected_at_unit[0]]
    assert occupied.value_counts().to_dict() == {"2021": 2, "2022": 4}


def test_the_dates_of_a_site_by_visit_table_are_a_covariate():
    survey = read("wide-visits-table", "sightings.csv", visits="dates.csv")
    assert survey.visits["date"].tolist()[:3] == [122, 133, 123]


def test_a_code_for_missing_is_not_fitted():
    survey = read("missing-value-code", sites="sites.csv")
    with pytest.raises(InputError, match=r"row 9, column 'cover': '-9999\.0' holds nearly all"):
        occstan.fit(survey, occupancy="~ cover", method="mle")


def test_a_categorical_is_a_factor():
    survey = read("typed-factor", sites="sites.parquet")
    assert (survey.kind("block"), survey.sites["block"].nunique()) == ("text", 4)


def test_visits_with_no_effort_are_not_fitted():
    fit = occstan.fit(read("zero-effort-days"), method="mle")
    assert fit.coefficients["estimate"].tolist() == pytest.approx([1.501, 0.475], abs=1e-3)


@pytest.mark.shared
def test_a_half_classified_package(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "camtrap-dp", tmp_path / "package")
    table = pd.read_csv(folder / "observations.csv", dtype=str)
    events = table[table["observationLevel"] == "event"]
    waiting = events.index[events["deploymentID"].duplicated()]
    table.loc[waiting, ["observationType", "scientificName"]] = "unclassified", None
    table.to_csv(folder / "observations.csv", index=False)
    whole = read_survey(shared_data / "camtrap-dp", visit_days=7, season="all")
    names = list(whole.species.index)
    half = read_survey(folder, visit_days=7, season="all", species=names)
    assert len(waiting) == 32
    assert "nobody has classified were taken in" in describe(half)
    kept = whole.visits[["site", "visit"]].reset_index().merge(half.visits)["index"]
    assert not np.any((half.detections == 0) & (whole.detections[:, kept] == 1))
    assert (half.detections == -1).any()
