import numpy as np
import pandas as pd
import pytest

from occstan import InputError, read_survey
from occstan.readers.covariates import read_covariates
from occstan.readers.tables import read_table

THREE_SITES = "site,y1,y2|a,1,0|b,0,0|c,0,1"


@pytest.fixture
def column(read):
    def column(*cells, separator=",", **options):
        rows = [f'{site}{separator}"{cell}"' for site, cell in zip("abc", cells, strict=True)]
        return read(THREE_SITES, sites="|".join([f"site{separator}v", *rows]), **options)

    return column


@pytest.mark.parametrize(
    ("cells", "options", "kind", "values"),
    [
        (("1", "\u22122.5", "3E2"), {}, "number", [1, -2.5, 300]),
        (("1,234.5", "12,000", "45%"), {}, "number", [1234.5, 12000, 45]),
        (("1,5", "1.234,5", "1\u00a0000"), {"separator": ";"}, "number", [1.5, 1234.5, 1000]),
        (("51,496", "2", "3"), {"separator": ";"}, "number", [51.496, 2, 3]),
        (("1.234", "0.5", "3"), {"separator": ";"}, "number", [1.234, 0.5, 3]),
        (("1.234", "2", "3"), {}, "number", [1.234, 2, 3]),
        (("1,234", "2", "3"), {"decimal": "."}, "number", [1234, 2, 3]),
        (("TRUE", "false", "True"), {}, "boolean", [True, False, True]),
        (("Y", "n", "y"), {}, "boolean", [True, False, True]),
        (("F", "N", "F"), {}, "text", ["F", "N", "F"]),
        (("None", "=1+1", "林"), {}, "text", ["None", "=1+1", "林"]),
        (("06:30", "1:15 PM", "12:00 am"), {}, "time", [6.5, 13.25, 0]),
        (("2024-01-31", "1 Feb 2024", "2024-02-02T12:00+01:00"), {}, "date", [31, 32, 33.5]),
        (("31.01.2024", "01.02.2024", "2.2.2024"), {}, "date", [31, 32, 33]),
        (("1/31/24", "2/1/24", "2/2/24"), {}, "date", [31, 32, 33]),
        (("1/2/2024", "1/3/2024", "1/4/2024"), {"dates": "mdy"}, "date", [2, 3, 4]),
        (("2023-12-31", "2024-01-01", "2024-01-02"), {}, "date from 2023", [365, 366, 367]),
    ],
)
def test_columns_are_typed(column, cells, options, kind, values):
    survey = column(*cells, **options)
    assert (survey.kind("v"), survey.sites["v"].tolist(), survey.problems) == (kind, values, {})


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (("1", "high", "3"), {}, "row 3, column 'v': 'high' is not a number"),
        (("1", "inf", "3"), {}, "'inf' is not a number"),
        (("1.5", "2,5", "3.5"), {}, "'2,5' is not a number"),
        (("1", "2", ""), {}, "row 4, column 'v' has no value"),
        (("wood", "NA", "field"), {}, "row 3, column 'v' has no value"),
        (("wood", "Wood", "wood"), {}, "'Wood' is written 'wood'"),
        (("1,234", "2", "3"), {}, "--decimal"),
        (("1.234", "2", "3"), {"separator": ";"}, "--decimal"),
        (("1/2/2024", "1/3/2024", "1/4/2024"), {}, "--dates dmy"),
        (("2024-02-01", "2024-02-30", "2024-02-03"), {}, "'2024-02-30' is not a date"),
    ],
)
def test_a_bad_column_blocks_only_models_that_use_it(column, cells, options, message):
    survey = column(*cells, **options)
    survey.require(["another"])
    with pytest.raises(InputError, match=message):
        survey.require(["v"])


def test_other_columns_never_turn_a_decimal_mark_into_thousands(read):
    survey = read(THREE_SITES, sites='site,v,w|a,"51,496",0.5|b,2,1|c,3,1')
    assert "--decimal" in survey.problems["v"]


def test_columns_of_the_detections_go_to_the_level_they_describe(read):
    survey = read(
        """
        site,visit,species,detected,area,wind,sex,rain
        a,1,owl,1,5,1,m,2
        a,1,wren,1,5,,f,2
        a,2,owl,0,5,2,,
        a,2,wren,0,5,2,,
        """
    )
    assert survey.sites.to_dict("list") == {"area": [5]}
    assert survey.visits["wind"].tolist() == [1, 2]
    assert "row 3, column 'sex' differs" in survey.problems["sex"]
    assert "row 4, column 'rain' has no value" in survey.problems["rain"]


def test_sightings_cannot_describe_visits_that_found_nothing(read):
    survey = read("site,visit,species,wind|a,1,owl,3", visits="site,visit|a,1|a,2")
    assert "no value for site 'a', visit '2'" in survey.problems["wind"]


def test_one_column_in_two_files(read):
    detections = "site,y1,y2,area|a,1,0,1|b,0,0,2"
    assert not read(detections, sites="site,Area|a,1.0|b,2").problems
    assert "different values" in read(detections, sites="site,Area|a,1|b,3").problems["Area"]


def test_visits_named_by_dates_match_across_spellings(read):
    survey = read(
        "site,visit,species|a,20/01/2024,owl", visits="site,date|a,2024-01-20|a,2024-01-03"
    )
    assert survey.visits["visit"].tolist() == ["2024-01-03", "2024-01-20"]
    assert survey.visits["date"].tolist() == [3, 20]
    assert survey.detections.tolist() == [[0, 1]]


def test_new_rows_are_read_as_the_survey_was():
    rows = pd.DataFrame({"Plot ": ["007"], "wet": [1], "day": ["2024-01-02"], "hour": [6.5]})
    kinds = {"plot": "text", "wet": "boolean", "day": "date from 2023", "hour": "time"}
    assert read_covariates(read_table(rows), kinds).iloc[0].tolist() == ["007", True, 367, 6.5]
    with pytest.raises(InputError, match="row 1, column 'day': '2024-01-02' is not a number"):
        read_covariates(read_table(rows), {"day": "number"})
    with pytest.raises(InputError, match="no column 'area'"):
        read_covariates(read_table(rows), {"area": "number"})


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (("21:00", "00:30", "04:00"), "time from 12", [21, 24.5, 28]),
        (("05:00", "06:00", "20:00"), "time", [5, 6, 20]),
        (("00:30", "08:00", "16:00"), "time", [0.5, 8, 16]),
        (("2020-03-01", "2019-03-01", "2021-03-01"), "date since 2019-03-01", [366, 0, 731]),
    ],
)
def test_what_is_close_in_time_stays_close(column, cells, kind, values):
    survey = column(*cells)
    assert (survey.kind("v"), survey.sites["v"].tolist()) == (kind, values)
    new = read_covariates(read_table(pd.DataFrame({"v": cells[1:2]})), survey.kinds)
    assert new["v"].tolist() == values[1:2]


def test_the_days_of_several_winters_run_on_past_new_year(read):
    days = ["2023-12-31", "2024-01-01", "2024-12-31", "2025-01-01"]
    survey = read("site,date,y" + "".join(f"|a,{day},{day[-2] == '3'}" for day in days))
    assert survey.visits["date"].tolist() == [365, 366, 366, 367]


def test_kinds_that_older_fits_saved_give_the_same_numbers():
    rows = read_table(pd.DataFrame({"day": ["2023-12-31", "2025-01-02"], "at": ["23:00", "00:30"]}))
    assert read_covariates(rows, {"day": "date", "at": "time"}).to_numpy().tolist() == [
        [365, 23],
        [2, 0.5],
    ]
    assert read_covariates(rows, {"day": "date from 2023"})["day"].tolist() == [365, 733]


def with_covariate(values, **options):
    frame = pd.DataFrame({"site": range(len(values)), "y1": 1, "y2": 0, "v": values})
    return read_survey(frame, **options)


@pytest.mark.parametrize("wild", [[-9999], [-999, -999], [9999], [999], [1e7], [-9999, np.nan]])
def test_one_value_that_holds_nearly_all_the_variance(wild):
    values = [*range(5, 100, 5), *wild]
    assert "row 20, column 'v'" in with_covariate(values).problems["v"]
    assert "holds nearly all" in with_covariate(values, drop_gaps="v").problems["v"]
    assert not with_covariate(values, columns={"covariate": "v"}, drop_gaps="v").problems


def test_ordinary_skew_and_rare_ones_are_usable():
    rng = np.random.default_rng(0)
    columns = [rng.lognormal(0, 2, 20) for _ in range(40)]
    columns += [np.arange(200) == 0, np.arange(200) // 199, [*[0] * 40, *range(100, 110)]]
    assert [with_covariate(values).problems for values in columns] == [{}] * len(columns)
