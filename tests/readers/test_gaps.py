import pytest

from occstan import InputError

GAPPY = "site,y1,y2,day1,day2,crew1,crew2,soil|a,1,0,10,,p,q,clay|b,0,1,20,60,,p,peat|c,0,0,,,p,p,"


def test_the_refusal_offers_what_would_mend_the_gap(read):
    problems = read(GAPPY).problems
    assert "--drop-gaps day, or fill the gaps with the mean with --fill-gaps day" in problems["day"]
    assert problems["crew"].endswith("--drop-gaps crew.")
    assert "gaps" not in read("site,y1,y2,notes1,notes2|a,1,0,wet,|b,0,0,,").problems["notes"]


def test_leaving_the_visits_out(read):
    survey = read(GAPPY, drop_gaps="Day")
    assert (survey.visits["day"].tolist(), survey.detections.tolist()) == (
        [10, 20, 60],
        [[1, 0, 1]],
    )
    assert list(survey.problems) == ["crew"]  # the site with no soil has gone too
    assert "Left out for having no 'day': 3 visits, of 6." in survey.notes


def test_filling_with_the_mean(read):
    survey = read(GAPPY, fill_gaps=["day"], drop_gaps=["soil"])
    assert survey.visits["day"].tolist() == [10, 30, 20, 60]
    assert "day" not in survey.problems
    assert "Given the mean 'day', 30, for having none: 1 visit." in survey.notes


def test_a_stray_word_is_no_gap(read):
    survey = read(GAPPY.replace("20", "late"), fill_gaps="day")
    assert "'late' is not a number" in survey.problems["day"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill_gaps": "crew"}, "no mean.*--drop-gaps crew"),
        ({"drop_gaps": "date"}, "--drop-gaps date names no covariate"),
        ({"drop_gaps": "day", "fill_gaps": "day"}, "not both"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(InputError, match=message):
        read(GAPPY, **options)


def test_an_effort_under_another_name_is_a_question(read):
    table = "site,visit,y,trap_nights|a,1,1,7|a,2,0,7|a,3,0,0"
    with pytest.raises(InputError, match="--column effort=trap_nights"):
        read(table)
    assert len(read(table, columns={"effort": "trap_nights"}).visits) == 2
    assert len(read(table, columns={"effort": ""}).visits) == 3
    assert len(read(table + "|a,4,1,0").visits) == 4


def test_a_detection_needs_some_effort(read):
    with pytest.raises(InputError, match="'effort' is 0 at site 'a', visit '1', yet"):
        read("site,visit,y,effort|a,1,1,0|a,2,0,7")
    assert len(read("site,visit,y,effort|a,1,1,0|a,2,0,1|a,3,0,-1").visits) == 3


def test_a_site_with_no_effort_had_no_visit(read):
    assert list(read("site,y1,y2,effort|a,1,0,1|b,0,0,0").sites.index) == ["a"]
