import numpy as np
import pandas as pd
import pytest

from occstan import InputError, read_survey
from occstan.readers import detections
from occstan.readers.assemble import DETECTED_ONLY

LONG = "site,visit,species,detected|"
VISITS = "site,visit|a,1|a,2|b,1|b,2"
SIGHTINGS = "site,visit,species|a,1,owl|a,1,owl|a,2,wren"


@pytest.mark.parametrize("mark", ["", "NA", "-", "n/a"])
def test_not_surveyed_is_for_that_species_alone(read, mark):
    survey = read(f"site,visit,owl,wren|a,1,1,{mark}|a,2,0,1|a,3,{mark},{mark}")
    assert survey.detections.tolist() == [[1, 0], [-1, 1]]


def test_blanks_with_no_zeros_need_a_decision(read):
    sheet = "site,y1,y2,y3|a,X,,NA|b,,X,X"
    with pytest.raises(InputError, match=r"--blank zero.*\n.*--blank missing"):
        read(sheet)
    assert read(sheet, blank="zero").detections.tolist() == [[1, 0, 0, 1, 1]]
    assert read(sheet, blank="missing").detections.tolist() == [[1, 1, 1]]


def test_blank_zero_does_not_invent_visits(read):
    survey = read("site,y1,y2,y3|a,X,,|b,,X,", visits=VISITS, blank="zero")
    assert survey.detections.tolist() == [[1, 0, 0, 1]]


def test_sightings_take_their_zeros_from_the_visits(read):
    with pytest.raises(InputError, match=r"detections alone.*--visits"):
        read(SIGHTINGS)
    survey = read(SIGHTINGS, visits=VISITS)
    assert survey.detections.tolist() == [[1, 0, 0, 0], [0, 1, 0, 0]]
    assert list(survey.sites.index) == ["a", "b"]
    assert DETECTED_ONLY in " ".join(survey.notes)


def test_the_species_list_adds_the_undetected_and_their_traits(read):
    survey = read(SIGHTINGS, visits=VISITS, species="species,group|wren,day|owl,night|bat,night")
    assert survey.species["group"].to_dict() == {"bat": "night", "owl": "night", "wren": "day"}
    assert survey.detections[0].tolist() == [0, 0, 0, 0]
    assert DETECTED_ONLY not in " ".join(survey.notes)


def test_absent_rows_beside_zeros_need_a_decision(read):
    table = LONG + "a,1,owl,1|a,1,wren,0|a,2,owl,0"
    with pytest.raises(InputError, match=r"no row for 'wren' at site 'a', visit '2'.*\n.*--absent"):
        read(table)
    assert read(table, absent="zero").detections.tolist() == [[1, 0], [0, 0]]
    assert read(table, absent="missing").detections.tolist() == [[1, 0], [0, -1]]


def test_a_listed_visit_with_no_rows_is_absent_too(read):
    table = LONG + "a,1,owl,1|a,2,owl,0|b,1,owl,0"
    with pytest.raises(InputError, match="--absent"):
        read(table, visits=VISITS)
    assert len(read(table, visits=VISITS, absent="zero").visits) == 4
    assert len(read(table, visits=VISITS, absent="missing").visits) == 3


def test_a_blank_species_beside_zeros_found_nothing(read):
    survey = read(LONG + "a,1,owl,1|a,1,wren,0|a,2,,")
    assert survey.detections.tolist() == [[1, 0], [0, 0]]


def test_rows_that_agree_may_repeat(read):
    assert read(LONG + "a,1,owl,1|a,1,owl,3|a,2,owl,0|a,2,owl,0").detections.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,1,owl,1|a,2,owl,0|a,1,owl,0", {}, "rows 2 and 4 conflict: 'owl'"),
        ("a,1,owl,1|a,2,owl,-2", {}, "row 3, column 'detected': '-2' is a negative count"),
        ("a,1,owl,1|a,2,owl,0.5", {}, "'0.5' is not a detection"),
        ("a,1,owl,0|a,2,,1", {}, "row 3, column 'species': a detection has no species"),
        ("07,1,owl,1|07,2,owl,0", {"sites": "site|7"}, "'07' is not in .*sites.csv. Is it '7'"),
        ("a,1,owl,1|a,2,owl,0", {"species": ["wren"]}, "the species 'owl' is not in"),
        ("a,1,owl,1|a,3,owl,0", {"visits": VISITS}, "row 3: site 'a', visit '3' is not in"),
        ("a,1,owl,1|a,2,owl,1|b,1,Owl,1", {"visits": VISITS}, "'Owl' is written 'owl'"),
        (
            "a,1,owl,1|a,2,owl,0",
            {"sites": "site,n|a,1|a,2"},
            "row 3, column 'n' conflicts with row 2",
        ),
        ("a,1,owl,1|b,2,owl,0", {}, "only one visit at every site"),
        ("a,1,owl,0|a,2,owl,0", {}, "no detection of any species"),
        ("a,1,owl,1", {"visits": VISITS, "absent": "missing"}, "no zeros at all"),
        ("a,1,owl,1|a,2,owl,0", {"blank": "0"}, "--blank must be"),
    ],
)
def test_bad_records_are_named(read, rows, options, message):
    with pytest.raises(InputError, match=message):
        read(LONG + rows, **options)


def test_a_site_never_visited_is_left_out_and_needs_no_covariates(read):
    survey = read("site,y1,y2|a,1,0|b,NA,NA", sites="site,area|a,1|b,|c,big")
    assert survey.sites["area"].to_dict() == {"a": 1}
    assert not survey.problems
    assert any("no visit were left out: 'b', 'c'" in note for note in survey.notes)


def test_a_species_seen_at_every_visit(read):
    assert read("site,y1,y2|a,1,1|b,1,1").naive_occupancy()["naive_occupancy"].tolist() == [1]


def test_naive_occupancy_counts_only_sites_surveyed_for_the_species(read):
    survey = read("site,visit,owl,wren|a,1,1,1|a,2,0,0|b,1,0,NA")
    assert survey.naive_occupancy()["naive_occupancy"].tolist() == [0.5, 1]


def test_a_thousand_visits_keep_their_order():
    array = np.random.default_rng(1).integers(0, 2, (2, 3, 1000))
    assert np.array_equal(read_survey(array).detections, array.reshape(2, -1))


def test_too_many_species_and_visits(read):
    size = int(detections.MAX_SPECIES_VISITS**0.5) + 1
    with pytest.raises(InputError, match="the limit is 100,000,000"):
        read(LONG + "|".join(f"a,{i},sp{i},1" for i in range(size)))


def test_a_stray_blank_species_does_not_stand_for_the_empty_visits(read):
    with pytest.raises(InputError, match=r"detections alone.*--visits"):
        read(SIGHTINGS + "|a,2,")
    with pytest.raises(InputError, match=r"no row for the sites 'c'.*--visits"):
        read(SIGHTINGS + "|b,1,", sites="site|a|b|c")
    assert "since 1 of the 3 have" in read(SIGHTINGS + "|b,1,nothing", sites="site|a|b").notes[0]


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#N/A"])
def test_a_spreadsheets_error_is_never_a_name_or_a_zero(tmp_path, error):
    def read_with(column):
        frame = pd.DataFrame({"site": "a", "visit": ["1", "2"], "species": "owl", "soil": "peat"})
        frame = frame.assign(count=["1", ""])
        frame.loc[1, column] = error  # openpyxl stores this text as an error
        frame.to_excel(tmp_path / "book.xlsx", index=False)
        return read_survey(tmp_path / "book.xlsx", blank="zero")

    for column in ("site", "visit", "species", "count")[: 3 if error == "#N/A" else 4]:
        with pytest.raises(InputError, match=f"row 3, column '{column}': '{error}'"):
            read_with(column)
    assert f"row 3, column 'soil': '{error}'" in read_with("soil").problems["soil"]


def test_control_codes_are_no_part_of_a_name(read):
    survey = read(LONG + "a,1,o\x1bw\x07l,1|a,2,owl,0")
    assert list(survey.species.index) == ["owl"]


def test_sightings_that_were_not_all_counted(read):
    text = "site,visit,species,count|a,1,owl,2|a,2,owl,"
    with pytest.raises(InputError, match=r"--column detected= .*counted or not"):
        read(text, visits=VISITS)
    survey = read(text, visits=VISITS, columns={"detected": ""})
    assert survey.detections.tolist() == [[1, 1, 0, 0]]


@pytest.mark.parametrize(
    ("counts", "lone"),
    [
        ("0,1,99", "99"),
        ("0,3,2,999,999", "999"),
        ("1,1,1,1,1,0,11", "11"),
        ("0,1,12", None),
        ("0,40,99", None),
    ],
)
def test_a_code_among_counts(read, counts, lone):
    table = "site,visit,y" + "".join(f"|a,{i},{n}" for i, n in enumerate(counts.split(",")))
    if lone:
        with pytest.raises(InputError, match=f"'{lone}' stands alone"):
            read(table)
    else:
        assert read(table).detections.tolist() == [[0, 1, 1]]
