import numpy as np
import pytest

from occstan import InputError, read_survey
from occstan.survey.describe import describe

DATED = "site,date,detected|a,{},1|a,{},0|a,{},0|a,{},1"


@pytest.mark.parametrize(
    ("detections", "options"),
    [
        ("site,year,y1,y2|a,2023,1,0|a,2024,0,1", {}),
        ("site,Season,y1,y2|a,2023,1,0|b,2024,0,1", {}),
        ("site,yr,y1,y2|a,2023,1,0|a,2024,0,1", {"columns": {"season": "yr"}}),
        (DATED.format("2023-05-01", "2023-06-01", "2024-05-01", "2024-06-01"), {}),
        ("site,Survey year,y1,y2|a,2023,1,0|b,2024,0,1", {}),
        ("site,visit,detected|a,May 2023,1|a,2024 early,0|a,2024 late,1", {}),
        (DATED.format(45047, 45078, 45413, 45444), {}),
        (DATED.format(20230501, 20230601, 20240501, 20240601), {}),
        ("site,y1,y2,y3,date1,date2,date3|a,1,0,1,2023-05-01,2024-05-01,2024-06-01", {}),
        ("site,y1,y2|a,1,0|b,0,1", {"sites": "site,year|a,2023|b,2024"}),
        ("site,y1,y2,y3|a,1,0,1", {"visits": "site,visit,year|a,1,2023|a,2,2024|a,3,2024"}),
        (
            "site,visit,year|a,1,2023|a,2,2024",
            {"visits": "site,visit,year|a,1,2023|a,2,2023|a,1,2024|a,2,2024"},
        ),
    ],
)
def test_a_year_is_picked_or_pooled_only_when_asked(read, detections, options):
    assert read(detections, season=2024, **options).detections.tolist() == [[0, 1]]
    try:
        assert read(detections, **options).seasons == ("2023", "2024")
    except InputError as error:
        assert "may show several seasons ('2023', '2024')" in str(error)


def test_units_and_the_covariates_that_change_between_seasons(read):
    survey = read(
        "site,year,y1,y2,y3|b,2024,0,0,|a,2024,0,1,1|a,2023,1,,|c,2023,,,|c,2024,0,0,0",
        sites="site,year,area,burnt|a,2023,5,0|a,2024,5,1|b,2024,7,0|c,2024,9,1|c,2022,1,0",
    )
    assert survey.units.to_dict("list") == {"site": [*"aabc"], "season": ["2023"] + ["2024"] * 3}
    assert survey.visit_unit.tolist() == [0, 1, 1, 1, 2, 2, 3, 3, 3]
    assert survey.detected_at_unit.tolist() == [[True, True, False, False]]
    assert survey.sites.to_dict("list") == {"area": [5, 7, 9]}
    assert list(survey.visits) == ["site", "season", "visit", "year", "burnt"]
    assert survey.visits["burnt"].tolist() == [0, 1, 1, 1, 0, 0, 1, 1, 1]
    assert survey.kind("year") == "number"
    assert survey.naive_occupancy()["naive_occupancy"].tolist() == [0.5]
    assert survey.headline.startswith("1 species, 3 sites, 2 seasons, 4 site-seasons, 9 visits")
    assert "change between seasons\n  year" in describe(survey)


@pytest.mark.parametrize(
    ("labels", "noted"),
    [
        (("Before", "AFTER"), False),
        (("pre-fire", "during", "post-fire"), False),
        (("1999", "2000"), False),
        (("wet 2023", "dry 2024"), True),
        (("9", "10"), True),
        (("autumn", "spring"), True),
    ],
)
def test_seasons_come_in_time_order(read, labels, noted):
    survey = read("site,season,y1,y2" + "".join(f"|a,{label},1,0" for label in labels[::-1]))
    assert survey.seasons == labels
    assert list(survey.visits) == ["site", "season", "visit"]
    assert list(survey.units["season"]) == list(labels)
    assert ("in that order" in survey.notes[0]) == noted


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("fase", ("before", "after")),
        ("Jahr", ("2021", "2022")),
        ("when", ("prefire", "postfire")),
        ("session", ("1", "2")),
        ("SurveyYear", ("2021", "2022")),
    ],
)
def test_a_column_that_only_looks_like_seasons_is_a_question(read, name, labels):
    rows = [f"|a,{visit + 1},{visit % 2},{labels[visit // 2]}" for visit in range(4)]
    table = f"site,visit,detected,{name}" + "".join(rows)
    with pytest.raises(InputError, match=f"--column season={name} .*\n  --season all"):
        read(table)
    assert read(table, columns={"season": name}).seasons == labels
    assert read(table, season="all").seasons == read(table, columns={"season": ""}).seasons == ()
    assert len(read(table, season=labels[1]).visits) == 2


@pytest.mark.parametrize(
    ("headings", "seasons"),
    [
        ("det991,det992,det001,det002", ("1999", "2000")),
        ("y11,y12,y21,y22", ("1", "2")),
        ("y101,y102,y201,y202", ("1", "2")),
        ("y.1.1,y.1.2,y.2.1,y.2.2", ("1", "2")),
        ("1-1,1-2,2-1,2-2", ("1", "2")),
    ],
)
def test_visit_numbers_that_run_in_blocks(read, headings, seasons):
    table = f"site,{headings}|a,1,0,0,0|b,0,0,0,1"
    with pytest.raises(InputError, match="--column season=visit"):
        read(table)
    survey = read(table, columns={"season": "visit"})
    assert survey.seasons == seasons
    assert survey.visits["visit"].tolist() == ["1", "2"] * 4
    assert survey.detected_at_unit.tolist() == [[True, False, False, True]]


@pytest.mark.parametrize("visits", [9, 10, 11, 12, 19, 21, 120])
def test_visits_numbered_straight_on_are_one_season(visits):
    assert read_survey(np.eye(2, visits)).seasons == ()


def test_a_table_with_no_season_takes_it_from_another(read):
    survey = read(
        "site,visit,species|a,1,owl|a,4,owl",
        visits="site,visit,year,phase|a,1,2023,pre|a,2,2023,pre|a,3,2024,post|a,4,2025,post",
        sites="site,phase,cover|a,pre,80|a,post,20",
    )
    assert survey.detected_at_unit.tolist() == [[True, False, True]]
    assert survey.visits["cover"].tolist() == [80, 80, 20, 20]


def test_a_site_needs_a_row_for_each_of_its_seasons(read):
    table = "site,year,y1,y2|a,2023,1,0|a,2024,0,1|a,2025,0,1"
    with pytest.raises(InputError, match="no row for site 'a', season '2025'"):
        read(table, sites="site,year,cover|a,2023,1|a,2024,2")
    assert read(table, season="2023,2025").seasons == ("2023", "2025")


def test_dates_that_split_a_named_season_are_a_question(read):
    days = ["2023-01-05", "2023-01-06", "2023-12-01", "2024-01-05"]
    table = "site,year,date,detected" + "".join(
        f"|a,{day[:4]},{day},{day[-1] == '5'}" for day in days
    )
    with pytest.raises(InputError, match=r"--column season=date .*\n  --column season=year"):
        read(table)
    assert read(table, columns={"season": "year"}).seasons == ("2023", "2024")
    assert read(table, columns={"season": "date"}).seasons == ("2023", "2023-2024")


def test_two_columns_that_could_be_the_visits_date(read):
    table = "site,visit,y,edited,seen|a,1,1,2019-06-01,2019-05-01|a,2,0,2023-01-01,2019-05-09"
    for season in (None, 2019):
        with pytest.raises(InputError, match=r"--column date=edited .*\n  --column date=seen"):
            read(table, season=season)
    assert len(read(table, season=2019, columns={"date": "seen"}).visits) == 2


def test_a_season_may_run_over_new_year(read):
    assert (
        len(read(DATED.format("2023-11-20", "2023-12-20", "2024-01-10", "2024-02-01")).visits) == 4
    )
    two = DATED.format("2022-12-01", "2023-01-20", "2023-12-01", "2024-01-20")
    assert read(two).seasons == ("2022-2023", "2023-2024")
    assert read(two, season="2023-2024").detections.tolist() == [[0, 1]]


def test_a_period_or_everything(read):
    table = DATED.format("2023-05-01", "2023-06-01", "2023-07-01", "2024-06-01")
    assert read(table, season="2023-05-01..2023-06-01").detections.tolist() == [[1, 0]]
    pooled = read(table, season="all")
    assert len(pooled.visits) == 4
    assert "pooled" in pooled.notes[0]


def test_a_year_and_a_season(read):
    table = "site,year,season,y1,y2|a,2023,wet,1,1|a,2024,wet,0,1|a,2024,dry,1,0"
    assert read(table).seasons == ("2023/wet", "2024/dry", "2024/wet")
    assert read(table).visits["season_name"].tolist()[::2] == ["wet", "dry", "wet"]
    assert read(table, season=2024).seasons == ("dry", "wet")
    assert read(table, season="2024,Dry").detections.tolist() == [[1, 0]]


def test_each_site_and_year_as_a_site(read):
    survey = read("site,year,y1,y2|a,2023,1,0|a,2024,0,1", columns={"site": "site,year"})
    assert survey.sites["year"].to_dict() == {"a/2023": 2023, "a/2024": 2024}
    assert (survey.sites["location"].tolist(), survey.seasons) == (["a", "a"], ())
    visits = "site,year,visit|07,2023,1|07,2023,2|7,2024,1"
    survey = read("site,year,visit|07,2023,1", visits=visits, columns={"site": "site,year"})
    assert survey.sites["location"].tolist() == ["07", "7"]


def test_a_year_that_is_no_season(read):
    survey = read("site,y1,y2,year|a,1,0,1950|b,0,1,1987", columns={"season": None})
    assert survey.sites["year"].tolist() == [1950, 1987]


@pytest.mark.parametrize(
    ("detections", "options", "message"),
    [
        ("site,year,y1,y2|a,2023,1,0", {}, "no season '2024'. They show '2023'"),
        ("site,y1,y2|a,1,0", {}, "no year, season or date"),
        ("site,year,y1,y2|a,2023,1,0|a,2024,1,0|b,,1,0", {}, "row 4, column 'year' does not say"),
        (
            "site,visit,species|a,1,owl",
            {"visits": "site,visit,year|a,1,2023|a,1,2024|a,2,2024"},
            "row 2 could be from several of the seasons",
        ),
    ],
)
def test_unclear_seasons(read, detections, options, message):
    with pytest.raises(InputError, match=message):
        read(detections, season=2024, **options)


@pytest.mark.parametrize(
    ("text", "columns", "name"),
    [
        ("site,visit,y,phase|a,1,1,pre|a,2,0,pre|a,1,0,post|a,2,0,post", {}, "phase"),
        ("site,visit,y,session|a,1,1,dry|a,2,0,dry|a,1,0,wet|a,2,0,wet", {}, "session"),
        ("site,visit,y,Jahr|a,1,1,2021.0|a,2,0,2021.0|a,3,0,2022.0|a,4,0,2022.0", {}, "Jahr"),
        ("site,visit,y|a,Before 1,1|a,Before 2,0|a,After 1,0|a,After 2,0", {}, "visit"),
        ("site,post1,post2,pre1,pre2|a,0,0,1,0", {"detected": "pre1,pre2,post1,post2"}, "visit"),
        ("site,y1,y2,survey_date|a,1,0,2011-05-01|b,0,0,2012-05-01", {}, "survey_date"),
    ],
)
def test_other_ways_that_seasons_may_show(read, text, columns, name):
    with pytest.raises(InputError, match=f"--column season={name} "):
        read(text, columns=columns)
    survey = read(text, columns=columns | {"season": name})
    assert (len(survey.seasons), survey.detected_at_unit.tolist()) == (2, [[True, False]])


def test_one_visit_before_and_one_after_are_not_repeat_visits(read):
    with pytest.raises(InputError, match="--column season=phase"):
        read("site,visit,y,phase|a,1,1,before|a,2,0,after")


def test_a_table_of_sites_may_have_more_seasons_than_the_survey_but_not_fewer(read):
    sites = "site,year,burnt|a,2023,0|a,2024,1"
    assert read("site,year,y1,y2|a,2024,1,0", sites=sites).sites["burnt"].tolist() == [1]
    with pytest.raises(InputError, match="no row for site 'a', season '2024'"):
        read("site,year,y1,y2|a,2023,1,0|a,2024,0,1", sites="site,year,burnt|a,2023,0")
