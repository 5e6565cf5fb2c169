import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan import InputError, read_survey

RECORDS = "site,species,taken|a,fox,2024-03-01 13:00|a,fox,2024-03-10 23:00|b,hare,2024-03-06 01:00"
CAMERAS = "site,collected,placed,lure|a,2024-03-10,2024-03-01,1|b,2024-03-07,2024-03-04,0"


def test_the_start_and_the_end_are_known_by_their_order(read):
    survey = read(RECORDS, sites=CAMERAS, visit_days=7)
    assert survey.visits["effort"].tolist() == [7, 3, 4]
    assert survey.detections.tolist() == [[1, 1, 0], [0, 0, 1]]
    assert survey.sites.to_dict("list") == {"lure": [1, 0]}


def test_deployments_beside_a_table_of_sites(read):
    survey = read(RECORDS, visits=CAMERAS, sites="site,area|a,1|b,2", visit_days=7)
    assert list(survey.sites) == ["area", "lure"]


def test_records_that_name_only_their_deployment(read):
    cameras = "id,place,from,to|d1,a,2024-03-01,2024-03-07|d2,a,2024-03-15,2024-03-21"
    records = "id,species,when|d2,fox,2024-03-16 10:00"
    survey = read(records, sites=cameras, visit_days=7, columns={"site": "place"})
    assert (survey.visits["visit"].tolist(), survey.detections.tolist()) == (["1", "3"], [[0, 1]])


def test_records_with_dates_alone_count_whole_days(read):
    cameras = "site,a,b,Problem1_from,Problem1_to"
    cameras += "|a,2024-03-01 15:00,2024-03-05 09:00,2024-03-03,2024-03-03"
    records = "site,species,date|a,fox,2024-03-01|a,fox,2024-03-03|a,fox,2024-03-05"
    survey = read(records, sites=cameras, visit_days=1)
    assert survey.visits["visit"].tolist() == [*"1245"]
    assert survey.detections.tolist() == [[1, 0, 0, 1]]
    assert "outside their deployment: 1 record" in " ".join(survey.notes)
    with pytest.raises(InputError, match="whole days"):
        read(records, sites=cameras, visit_days=0.5)


def test_blank_and_unclassified_pictures(read):
    more = "|a,Blank,2024-03-02 10:00|a,No CV Result,2024-03-09 10:00"
    survey = read(RECORDS + more, sites=CAMERAS, visit_days=7)
    assert survey.detections.tolist() == [[1, 1, 0], [0, -1, 1]]


def test_other_dates_may_be_a_period_out_of_action(read):
    cameras = (
        "site,a,b,off,on|a,2024-03-01,2024-03-10,2024-03-02,2024-03-03|b,2024-03-04,2024-03-07,,"
    )
    with pytest.raises(InputError, match="--column start=a --column end=b"):
        read(
            RECORDS, sites=cameras + "|c,2024-03-01,2024-03-10,2024-03-02,2024-03-03", visit_days=7
        )
    columns = {"start": "a", "end": "b"}
    with pytest.raises(InputError, match="--column down=off,on"):
        read(RECORDS, sites=cameras, visit_days=7, columns=columns)
    survey = read(RECORDS, sites=cameras, visit_days=7, columns=columns | {"down": "off,on"})
    assert survey.visits["effort"].tolist() == [5, 3, 4]


@pytest.mark.parametrize(
    ("records", "cameras", "message"),
    [
        (RECORDS, None, "needs to know when each camera"),
        (RECORDS, "site,lure|a,1|b,0", "needs two columns of dates"),
        (
            RECORDS,
            CAMERAS + "|c,2024-03-09,2024-03-01,1|d,,2024-03-01,1",
            "row 5, column 'collected'",
        ),
        (RECORDS, CAMERAS + "|c,2024-02-09,2024-03-01,1", "row 4.* ends before it starts"),
        (RECORDS + "|c,fox,2024-03-02 10:00", CAMERAS, "the site 'c' is not in"),
        (RECORDS + "|a,fox,soon", CAMERAS, "row 5, column 'taken': 'soon' is not a date"),
        (RECORDS + "|a,Fox,2024-03-02 10:00", CAMERAS, r"detections\.csv, row 5, column 'species'"),
        ("site,species|a,fox", CAMERAS, "no column of dates"),
        ("site,date,taken|a,2024-03-02,2025-03-02 10:00", CAMERAS, "--column date=taken"),
    ],
)
def test_bad_deployments(read, records, cameras, message):
    with pytest.raises(InputError, match=message):
        read(records, sites=cameras, visit_days=7)


@pytest.mark.parametrize("columns", [{}, {"visit": "date"}])
def test_each_picture_is_not_a_visit(read, columns):
    records = (
        "site,date,species|a,2024-03-01 13:00:01,fox|a,2024-03-01 13:00:03,|a,2024-03-02 09:00,"
    )
    with pytest.raises(InputError, match=r"time of each record.*--visit-days 7"):
        read(records, columns=columns)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 9))
def test_cutting_agrees_with_counting_day_by_day(seed, visit_days):
    rng = np.random.default_rng(seed)
    days = np.sort(rng.choice(40, (5, 4)), axis=1) + np.arange(4)
    stamps = np.datetime64("2024-03-01") + days.astype("timedelta64[D]")
    cameras = pd.DataFrame(stamps, columns=["setup", "Problem1_from", "Problem1_to", "retrieval"])
    cameras["site"] = [0, 0, 1, 2, 2]
    running = np.zeros((3, 45), dtype=int)
    for site, (start, stop, resume, end) in zip(cameras["site"], days, strict=True):
        running[site, start:stop] += 1
        running[site, resume + 1 : end + 1] += 1
    site, day = np.append(rng.integers(0, 3, 25), 1), np.append(rng.integers(0, 45, 25), days[2, 0])
    taken = np.datetime64("2024-03-01T12:00") + day.astype("timedelta64[D]")
    records = pd.DataFrame({"site": site, "taken": taken})
    survey = read_survey(records, sites=cameras, visit_days=visit_days)

    seen = np.zeros_like(running)
    seen[site, day] = running[site, day] > 0
    effort, found = [], []
    for ran, saw in zip(running, seen, strict=True):
        for start in range(np.flatnonzero(ran)[0], 45, visit_days):
            if ran[start : start + visit_days].any():
                effort.append(ran[start : start + visit_days].sum())
                found.append(saw[start : start + visit_days].max())
    assert survey.visits["effort"].tolist() == effort
    assert survey.detections.tolist() == [found]


@pytest.mark.parametrize(
    ("path", "site"),
    [(r"E:\2024\pond\{}.WAV", "folder"), ("audio/pond_{}.flac", "recorder")],
)
def test_a_sound_files_path_gives_its_place_and_time(read, path, site):
    calls = f"File,species|{path.format('20240502_053000')},owl"
    days = "site,date|pond,2024-05-01|pond,2024-05-02"
    recorders = "site,from,to|pond,2024-05-01 06:00,2024-05-03 06:00"
    by_day = read(calls, visits=days, columns={"site": site})
    by_time = read(calls, sites=recorders, visit_days=1, columns={"site": site})
    assert (by_day.detections.tolist(), by_time.detections.tolist()) == ([[0, 1]], [[1, 0]])
