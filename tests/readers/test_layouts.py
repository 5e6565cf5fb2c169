import numpy as np
import pandas as pd
import pytest

from occstan import InputError, read_survey

OWL_AND_WREN = [[1, 0, 0, 0], [0, 1, 0, 1]]
NUMBERED = "site,y.1,y.2|a,1,0|b,0,0"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("site,species,y.1,y.2|a,owl,1,0|a,wren,0,1|b,owl,0,0|b,wren,0,1", {}),
        ("site,visit,wren,owl|a,1,0,3|a,2,X,0|b,1,0,0|b,2,yes,no", {}),
        (
            ",site,visit,day,wren,owl,Total|1,a,1,9,0,3,3|2,a,2,8,1,0,1|3,b,1,9,0,0,0|4,b,2,7,1,0,1",
            {"columns": {"covariate": "day,Total"}},
        ),
        (
            "site,visit,wren,OWL,n|a,1,0,1,0|a,2,1,0,1|b,1,0,0,1|b,2,1,0,0",
            {"species": ["owl", "wren"]},
        ),
        ("site,owl_1,owl_2,wren_1,wren_2|a,1,0,0,1|b,0,0,0,1", {"species": ["owl", "wren"]}),
        ("site,date,owl,wren|a,3/5/24,1,0|a,20/5/24,0,1|b,4/5/24,0,0|b,1/6/24,0,1", {}),
        (
            " Plot,ROUND,Bird,N|a,1,owl,2|a,2,wren,1|a,2,wren,4|b,02,wren,1",
            {
                "columns": {"site": "plot", "visit": "Round", "species": "Bird", "detected": "N"},
                "visits": "site,visit|a,1|a,2|b,1|b,2.0",
            },
        ),
        ("site,visit,Common name|a,1,owl|a,2,wren|b,1,|b,2,wren", {}),
        ("site,visit,species|a,1,owl|a,2,wren|b,1,|b,2,wren", {}),
        ("site,visit,species,count|a,1,owl,1|a,2,wren,1|b,1,NA,NA|b,2,wren,1", {}),
    ],
)
def test_layouts_of_one_survey(read, text, options):
    survey = read(text, **options)
    assert list(survey.species.index) == ["owl", "wren"]
    assert survey.detections.tolist() == OWL_AND_WREN


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("y.1,y.2", {}),
        ("Visit 1,Visit 2", {}),
        ("1,2", {}),
        ("night9,night10", {}),
        ("2024-05-03,2024-05-20", {}),
        ("X2024.05.03,X2024.05.20", {}),
        ("03-May,20-May", {}),
        ("early,late", {"detected": "early,late"}),
        ("day1,day2", {"detected": "day"}),
    ],
)
def test_headings_of_visits(read, header, columns):
    survey = read(f"site,{header}|a,1,0|b,NA,1", columns=columns)
    assert survey.detections.tolist() == [[1, 0, 1]]
    assert list(survey.visits["site"]) == ["a", "a", "b"]


def test_numbered_covariates_follow_their_visits(read):
    survey = read("site,y.2,y.1,wind.1,wind.2,ice2010,ice2020|a,0,1,3,4,1,2|b,,0,3,,5,6")
    assert survey.visits["wind"].tolist() == [3, 4, 3]
    assert survey.sites.to_dict("list") == {"ice2010": [1, 5], "ice2020": [2, 6]}
    assert not survey.problems


def test_errors_name_the_wide_cell(read):
    with pytest.raises(InputError, match=r"row 3, column 'y\.2': '\?' is not a detection"):
        read("site,y.1,y.2|a,1,0|b,0,?")
    with pytest.raises(InputError, match=r"row 2, column 'wren\.2': '-1' is a negative"):
        read("site,owl.1,owl.2,wren.1,wren.2|a,1,0,0,-1", species=["owl", "wren"])
    survey = read("site,y.1,y.2,wind.1,wind.2|a,1,0,3,4|b,0,0,2,")
    assert "row 3, column 'wind.2' has no value" in survey.problems["wind"]


def test_a_site_of_two_columns(read):
    survey = read(
        "line,point,y1,y2|A,1,1,0|B,1,0,0|A,2,0,1",
        sites="point,line,area|1,B,3|1,A,1|2,A,2",
        columns={"site": ["line", "point"]},
    )
    assert survey.sites["area"].to_dict() == {"A/1": 1, "A/2": 2, "B/1": 3}
    assert survey.sites["line"].tolist() == ["A", "A", "B"]


def test_site_names_stay_text_in_natural_order(read):
    survey = read("site,y1,y2|10,1,0|1.10,0,0|007,0,0|1.1,0,0|7,0,0|NA,0,0")
    assert list(survey.sites.index) == ["1.1", "1.10", "007", "7", "10", "NA"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("plot,y1,y2|a,1,0", {}, "no column 'site'.*\n.*--column site=plot"),
        ("lot,visit,y|a,1,0", {}, "no column 'site'.*--column site=NAME"),
        ("site,round,detected|a,1,0", {}, "no column 'visit'"),
        ("site,round,detected,c1,c2|a,1,0,1,0|a,2,1,1,0", {}, "no column 'visit'"),
        (NUMBERED, {"columns": {"species": "site"}}, "cannot be the species column"),
        ("site,visit,y|a,1,1", {"columns": {"visit": ""}}, "no column 'visit'"),
        (NUMBERED, {"columns": {"plot": "site"}}, "can be named"),
        (NUMBERED, {"columns": {"species": "Bird"}}, "no column 'Bird'"),
        ("site,visit,y|a,1,1|a,2,0", {"columns": {"detected": "N"}}, "no column 'N'"),
        (NUMBERED, {"species": ["owl", "wren"]}, "no species column"),
        ("site,owl1,owl2,wren1,wren2|a,1,0,0,1", {}, "several sets of numbered columns"),
        ("site,visit,owl,leaves|a,1,1,30|a,2,0,45", {}, "--column covariate=leaves"),
        ("site,visit,owl,wren|a,1,1,X|a,2,0,?", {}, "row 3, column 'wren'"),
        ("site,visit,robbin|a,1,1|a,2,0", {"species": ["robin"]}, "listed species 'robin'"),
        ("site,visit,species,n|a,1,owl,1|a,2,owl,0", {}, "--column detected=n"),
        ("site,visit,bird,count|a,1,owl,1|a,1,wren,1|a,2,owl,1", {}, "--column species=bird"),
        ("site,visit,My bird,n|a,1,owl,1|a,1,jay,3|a,2,owl,2", {}, '--column "species=My bird"'),
        ("site,visit,detected|a,1,1|,2,0", {}, "row 3, column 'site' names no site"),
    ],
)
def test_unclear_layouts_are_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_treatment_among_species_columns_is_not_a_species():
    frame = pd.DataFrame({"site": np.repeat(range(8), 3), "visit": [1, 2, 3] * 8})
    frame = frame.assign(owl=[1, 0] * 12, grazed=frame["site"] % 2)
    with pytest.raises(InputError, match="'grazed' never changes within a site"):
        read_survey(frame)
    survey = read_survey(frame, columns={"covariate": "grazed"})
    assert list(survey.species.index) == ["owl"]
    assert survey.sites["grazed"].tolist() == [0, 1] * 4


def sheet(**first):
    """Three species as 1 and 0, after some other columns."""
    frame = pd.DataFrame({"site": np.repeat(range(8), 3), "visit": [1, 2, 3] * 8} | first)
    return frame.assign(owl=[1, 0] * 12, wren=[0, 1] * 12, toad=[0, 0, 1, 1] * 6)


@pytest.mark.parametrize("name", ["Wind (Bft)", "cloud_cover", "AirTemp", "No. of observers"])
def test_a_covariates_usual_name_raises_a_doubt_and_settles_nothing(name):
    frame = sheet(**{name: [0, 1, 1, 1] * 6})
    with pytest.raises(InputError, match="is named like a covariate"):
        read_survey(frame)
    assert name in read_survey(frame, columns={"covariate": name}).visits
    assert name in read_survey(frame, columns={"covariate": None}).species.index


@pytest.mark.parametrize(
    ("columns", "sign"),
    [
        ({"dogs": [0, 1, 2, 1] * 6}, "numbers above 1"),
        ({"dogs": ["yes", "no"] * 12}, "in words"),
        ({"dogs": [0, 1] * 12, "day": range(24)}, "apart from the species"),
    ],
)
def test_a_column_unlike_the_species_is_not_taken_for_one(columns, sign):
    with pytest.raises(InputError, match=f"'dogs' .*{sign}.*\n.*--column covariate=.*dogs"):
        read_survey(sheet(**columns))
    assert "dogs" in read_survey(sheet(**columns), columns={"covariate": list(columns)}).visits


@pytest.mark.parametrize("key", ["visit", "date"])
def test_a_column_that_all_sites_share_is_no_species(key):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": np.repeat(range(20), 3), "visit": [1, 2, 3] * 20})
    frame["date"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(np.arange(60) % 10, unit="D")
    frame["sunny"] = frame[key].factorize()[0] % 2
    frame[["owl", "wren"]] = rng.integers(0, 2, (60, 2))
    with pytest.raises(InputError, match=f"'sunny' is the same at every site on each {key}"):
        read_survey(frame)
    assert list(read_survey(frame.drop(columns="sunny")).species.index) == ["owl", "wren"]


def test_a_stray_zero_does_not_make_every_blank_a_missing_visit(read):
    text = "site,visit,jay,owl,wren|a,1,0,X,|a,2,,,X|b,1,,,|b,2,,,X"
    with pytest.raises(InputError, match=r"most species.*row 3, column 'owl'.*\n.*--blank zero"):
        read(text)
    assert read(text, blank="zero").detections.tolist() == [[0] * 4, *OWL_AND_WREN]


def test_a_column_with_zeros_among_ticks_and_blanks_is_no_species(read):
    text = "site,visit,lure,owl,wren|a,1,0,X,|a,2,1,,X|b,1,1,,|b,2,0,,X"
    with pytest.raises(InputError, match="'lure' has zeros where the other columns have blanks"):
        read(text, blank="zero")
    survey = read(text, blank="zero", columns={"covariate": "lure"})
    assert survey.detections.tolist() == OWL_AND_WREN


def test_numbered_species_as_r_writes_them(read):
    assert list(read("site,visit,X1,X2|a,1,1,0|a,2,0,1").species.index) == ["X1", "X2"]


def test_sightings_said_to_be_of_one_species(read):
    text, visits = "site,visit,sex,n|a,1,male,1|a,1,female,2", "site,visit|a,1|a,2"
    assert read(text, visits=visits, columns={"species": None}).detections.tolist() == [[1, 0]]


def test_covariates_beside_an_array_need_no_names():
    survey = read_survey(np.eye(11), sites=pd.DataFrame({"area": range(11)}))
    assert survey.sites["area"].to_dict() == {str(i + 1): i for i in range(11)}


def test_arrays_are_named_by_the_tables_in_their_order(tmp_path):
    array = np.array([[[0, 2], [0, 1]], [[0, 0], [1, np.nan]]])
    np.save(tmp_path / "y.npy", array)
    sites = pd.DataFrame({"site": ["b", "a"], "area": [2, 1]})
    masked = np.ma.masked_equal(np.nan_to_num(array, nan=-9).astype(int), -9)
    for source in (array, masked, tmp_path / "y.npy"):
        survey = read_survey(source, sites=sites, species=["wren", "owl"])
        assert survey.detections.tolist() == [[1, -1, 0, 0], [0, 1, 0, 1]]
        assert survey.sites["area"].to_dict() == {"a": 1, "b": 2}
    assert read_survey(array[0], species=["wren"]).detections.tolist() == [[0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones(3), "shape"),
        (np.array([["a"]]), "type"),
        (np.array([[1, -1]]), r"-1 at \[0, 1\]"),
        (np.array([[1, 0.5]]), "0.5 at"),
        (np.ones((3, 2, 2)), "species axis has length 3"),
    ],
)
def test_bad_arrays(array, message):
    with pytest.raises(InputError, match=message):
        read_survey(array, species=["owl"])


@pytest.mark.parametrize(
    ("text", "sites"),
    [
        ("1,0|0,0|-,2", ["1", "2", "3"]),
        ("3,0|0,0|NA,2", ["1", "2", "3"]),
        ("A,1,0|B,0,0|C,.,2", ["A", "B", "C"]),
        ("7,1,0|8,0,0|9,,2", ["7", "8", "9"]),
        (",o1,o2|A,1,0|B,0,0|C,NA,2", ["A", "B", "C"]),
        ("1,2|1,0|0,0|NA,2", ["1", "2", "3"]),
    ],
)
def test_tables_with_no_headings_or_no_site_column(read, text, sites):
    survey = read(text)
    assert (list(survey.sites.index), survey.detections.tolist()) == (sites, [[1, 0, 0, 0, 1]])


def test_rows_as_sites_take_their_covariates_in_order(read):
    survey = read("y1,y2|1,0|0,0", sites="area|5|3")
    assert survey.sites["area"].to_dict() == {"1": 5, "2": 3}
    with pytest.raises(InputError, match=r"3 rows.* 2"):
        read("y1,y2|1,0|0,0", sites="area|5|3|1")


def test_histories(read):
    survey = read("site,species,y|a,owl,10|a,wren,01|b,owl,00|b,wren,01|c,owl,..|c,wren,NA")
    assert survey.detections.tolist() == OWL_AND_WREN
    with pytest.raises(InputError, match="row 3, column 'y': '10' is not a history of 3"):
        read("site,y|a,101|b,10|c,000")


TOTALS = {"detected": "k", "out_of": "n"}


def test_detections_out_of_so_many_visits(read):
    survey = read("site,species,k,n|a,owl,1,2|a,wren,3,4|b,owl,0,3|b,wren,NA,0", columns=TOTALS)
    for mark, expected in {1: [[1, 0], [3, 0]], 0: [[1, 3], [1, 0]]}.items():
        assert np.add.reduceat(survey.detections == mark, [0, 4], 1, int).tolist() == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,2", "3 detections cannot come from 2"),
        ("1,", "from no visits"),
        ("1,2.5", "not a number of"),
        ("1,1e12", "the limit"),
    ],
)
def test_bad_totals(read, row, message):
    with pytest.raises(InputError, match=message):
        read(f"site,k,n|a,1,2|b,{row}", columns=TOTALS)


def test_detections_that_name_only_their_visit(read):
    visits = "site,visit|a,e1|a,e2|b,e3|b,e4"
    survey = read("visit,species|e1,owl|e2,wren|e4,wren", visits=visits)
    assert survey.detections.tolist() == OWL_AND_WREN
    with pytest.raises(InputError, match="row 3, column 'visit': 'e9' is not in"):
        read("visit,species|e1,owl|e9,wren", visits=visits)


def test_a_site_by_visit_table_of_effort(read):
    text, visits = "site,visit,species|a,1,owl", "site,o1,o2,o3|a,7,3,0|b,7,NA,NA"
    with pytest.raises(InputError, match="--column effort=value"):
        read(text, visits=visits)
    survey = read(text, visits=visits.replace("o", "effort"))
    assert survey.visits["effort"].tolist() == [7, 3, 7]
