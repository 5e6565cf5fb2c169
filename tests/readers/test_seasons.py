import pytest

from occstan import InputError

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
def test_several_years_need_a_choice(read, detections, options):
    with pytest.raises(InputError, match="several seasons: '2023', '2024'"):
        read(detections, **options)
    assert read(detections, season=2024, **options).detections.tolist() == [[0, 1]]


def test_a_season_may_run_over_new_year(read):
    assert (
        len(read(DATED.format("2023-11-20", "2023-12-20", "2024-01-10", "2024-02-01")).visits) == 4
    )
    two = DATED.format("2022-12-01", "2023-01-20", "2023-12-01", "2024-01-20")
    with pytest.raises(InputError, match="'2022-2023', '2023-2024'"):
        read(two)
    assert read(two, season="2023-2024").detections.tolist() == [[0, 1]]


def test_a_period_or_everything(read):
    table = DATED.format("2023-05-01", "2023-06-01", "2023-07-01", "2024-06-01")
    assert read(table, season="2023-05-01..2023-06-01").detections.tolist() == [[1, 0]]
    pooled = read(table, season="all")
    assert len(pooled.visits) == 4
    assert "pooled" in pooled.notes[0]


def test_a_year_and_a_season(read):
    table = "site,year,season,y1,y2|a,2023,wet,1,1|a,2024,wet,0,1|a,2024,dry,1,0"
    with pytest.raises(InputError, match="--season 2024,wet"):
        read(table, season=2024)
    assert read(table, season="2024,Dry").detections.tolist() == [[1, 0]]


def test_each_site_and_year_as_a_site(read):
    survey = read("site,year,y1,y2|a,2023,1,0|a,2024,0,1", columns={"site": "site,year"})
    assert survey.sites["year"].to_dict() == {"a/2023": 2023, "a/2024": 2024}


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
