import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan import InputError, read_survey

CALLS = (
    "site,visit,species,score,Call type,checked"
    "|a,1,owl,0.9,song and call,TRUE|a,2,owl,0.2,call,FALSE"
    "|a,3,owl,,drum,TRUE|a,4,owl,0.7,call,FALSE"
)
VISITS = "site,visit,wind|a,1,1|a,2,5|a,3,1|a,4,1"


@pytest.fixture
def read(read):
    """The flag `checked` is not the detections."""
    return lambda text, **options: read(
        text, columns={"detected": ""} if "checked" in text else {}, **options
    )


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("score >= 0.7", [1, 0, 0, 1]),
        ("SCORE*100>70", [1, 0, 0, 0]),
        ("score != 0.9", [0, 1, 0, 1]),
        ("score >= 0.7 or score == NA", [1, 0, 1, 1]),
        ("checked == TRUE and score > 0 or `Call type` == 'drum'", [1, 0, 1, 0]),
        ('Call type == "song and call"', [1, 0, 0, 0]),
        ("Call type not in ('call', 'Drum')", [1, 0, 0, 0]),
        (["score < 0.8", "score > 0.5 | checked == true"], [0, 0, 0, 1]),
    ],
)
def test_records_that_fail_are_no_detections_and_their_visits_stay(read, where, expected):
    assert read(CALLS, visits=VISITS, where=where).detections.tolist() == [expected]


def test_the_notes_count_what_failed(read):
    note = read(CALLS, visits=VISITS, where="score >= 0.7").notes[0]
    assert "2 rows of 4 failed" in note
    assert "includes 1 with no 'score'" in note


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("scor > 1", "Did you mean 'score'"),
        ("score = 1", "not a comparison"),
        ("score > 7", "no row .* meets it"),
        ("Call type > 1", "row 2, column 'Call type': 'song and call' is not a number"),
        ("__import__('os').system('x') > 0", "not a comparison"),
        ("score.real > 0", "There is no"),
        ("(score > 0 or score < 0) and score > 0", "Cannot read"),
    ],
)
def test_bad_conditions(read, where, message):
    with pytest.raises(InputError, match=f"In --where .*{message}"):
        read(CALLS, visits=VISITS, where=where)


def test_a_condition_on_visits_leaves_them_out_and_makes_no_zeros(read):
    survey = read(CALLS + "|a,2,bat,1,call,TRUE", visits=VISITS, where="wind < 4")
    assert (survey.visits["visit"].tolist(), survey.detections.tolist()) == ([*"134"], [[1, 1, 1]])
    with pytest.raises(InputError, match=r"turns down whole visits, as at .*row 3"):
        read("site,visit,y,wind|a,1,1,1|a,2,0,5|a,3,1,5|a,4,0,1", where="wind < 4")


def test_a_table_with_zeros_keeps_them(read):
    table = "site,visit,y,score|a,1,1,0.9|a,1,1,0.1|a,2,0,|a,3,1,0.1|a,4,NA,"
    assert read(table, where="score > 0.5").detections.tolist() == [[1, 0, 0]]


def test_rejected_records_do_not_stand_for_the_visits_that_found_nothing(read):
    with pytest.raises(InputError, match="detections alone"):
        read(CALLS, where="score > 0.5")
    with pytest.raises(InputError, match="detections alone"):
        read(CALLS + "|a,5,bat,1,call,TRUE", species=["owl"], only_listed=True)


@pytest.mark.parametrize(
    "text",
    [
        "site,species,y1,y2|a,owl,1,0|a,wind,1,1",
        "site,visit,species,y|a,1,owl,1|a,2,owl,0|a,1,wind,1",
        "site,visit,species|a,1,owl|a,2,none|a,1,wind",
        "site,visit,owl,wind|a,1,1,1|a,2,0,1",
    ],
)
def test_only_the_listed_species(read, text):
    survey = read(text, species=["owl"], only_listed=True)
    assert survey.detections.tolist() == [[1, 0]]
    assert ": 'wind'." in " ".join(survey.notes)


def test_a_listed_species_spelt_otherwise_is_not_dropped(read):
    with pytest.raises(InputError, match=r"'Owl' is not in .* Is it 'owl'"):
        read("site,species,y1,y2|a,owl,1,0|b,Owl,1,1", species=["owl"], only_listed=True)


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(0.1, 0.8))
def test_a_threshold_is_the_same_as_filtering_first(seed, threshold):
    rng = np.random.default_rng(seed)
    calls = pd.DataFrame({key: rng.integers(1, 5, 30) for key in ("site", "visit", "species")})
    calls["score"] = rng.random(30).round(3)
    visits = pd.MultiIndex.from_product([range(1, 5)] * 2, names=["site", "visit"]).to_frame()
    got = read_survey(calls, visits=visits, where=f"score >= {threshold}")
    expected = read_survey(calls[calls["score"] >= threshold], visits=visits)
    assert got.species.index.equals(expected.species.index)
    assert got.detections.tolist() == expected.detections.tolist()
