"""A role is taken only where one column can hold it, and each remedy offered works."""

import re
import shlex

import pytest

from occstan import InputError, read_survey
from occstan.spelling import as_flags


def remedies(error):
    """The options of a question that name columns, as `read_survey` takes them."""
    lines = re.findall(r"^  (--column .*?)   ", str(error.value), re.MULTILINE)
    return [dict(pair.split("=") for pair in shlex.split(line)[1::2]) for line in lines]


@pytest.mark.parametrize(
    ("text", "role", "offered"),
    [
        ("site,Site ID,visit,y|A,1,1,1|A,1,2,0|A,2,3,0|A,2,4,0", "site", ["site", "Site ID"]),
        ("site,visit,occasion,y|a,1,1,1|a,2,1,1|a,3,2,0", "visit", ["visit", "occasion"]),
        (
            "site,date,round,y|a,2024-05-01,1,0|a,2024-05-01,2,0|a,2024-05-09,3,1",
            "visit",
            ["round", "date"],
        ),
        ("site,visit,count,present|a,1,0,1|a,2,0,0|a,3,2,1", "detected", ["count", "present"]),
        ("site,y1,y2,det1,det2|a,1,0,0,1", "detected", ["y", "det", "y1,y2,det1,det2"]),
        (
            "site,species,common name,y1,y2|a,Parus,great tit,1,0|a,Parus,blue tit,1,0",
            "species",
            ["species", "common name"],
        ),
        (
            "site,genus,species,y1,y2|a,Parus,major,1,0|a,Picus,major,1,0",
            "species",
            ["genus,species", "species"],
        ),
        (
            "site,genus,species,common_name,y1,y2|a,Parus,major,tit,1,0|a,Picus,major,yaffle,1,0",
            "species",
            ["genus,species", "common_name", "species"],
        ),
        (
            "site,visit,age_class,bird,y|a,1,Adult,owl,1|a,1,Juvenile,jay,1|a,2,Adult,owl,0|a,2,Adult,jay,0",
            "species",
            ["bird", ""],
        ),
        (
            "site,visit,species_common_name,y|a,1,owl,1|a,2,jay,1|a,3,,0",
            "species",
            ["species_common_name", ""],
        ),
        ("id,elev,y1,y2|1,5,1,0|2,5,0,0", "site", ["id", ""]),
        ("y1,y2,plot|1,0,a|0,0,b", "site", ["plot", ""]),
    ],
)
def test_rival_columns(read, text, role, offered):
    with pytest.raises(InputError) as error:
        read(text)
    assert remedies(error) == [{role: name} for name in offered]
    for columns in remedies(error):
        assert read(text, columns=columns).detections.max() == 1


def test_columns_that_give_the_same_survey_are_no_rivals(read):
    survey = read("site,common name,scientific name,y1,y2|a,owl,Strix,1,0|a,jay,Garrulus,0,0")
    assert list(survey.species.index) == ["jay", "owl"]


def test_a_name_in_two_parts(read):
    text = "site,genus,species,y1,y2|a,Parus,major,1,0|a,Picus,major,0,1"
    survey = read(text, columns={"species": "genus,species"})
    assert list(survey.species.index) == ["Parus major", "Picus major"]


def test_a_site_column_that_is_not_the_site_is_kept(read):
    survey = read("site,point,y1,y2|01,p,1,0|01,q,0,0", columns={"site": "point"})
    assert survey.sites["location"].tolist() == ["01", "01"]


def test_numbered_columns_that_do_not_match_the_visits(read):
    text = "site,y1,y2,y3,y4,cover1,cover2|a,1,0,0,0,5,6|b,0,0,0,1,7,8"
    with pytest.raises(InputError, match=r"do not match its 4 visits.*--column covariate=cover"):
        read(text)
    assert list(read(text, columns={"covariate": "cover"}).sites) == ["cover1", "cover2"]


def test_python_is_told_of_arguments(write, monkeypatch):
    path = write("t.csv", "plot,y1,y2\na,1,0\n")
    monkeypatch.setattr("occstan.spelling._as_flags", False)
    with pytest.raises(InputError, match=r'columns=\{"site": "plot"\}'):
        read_survey(path)
    with as_flags(), pytest.raises(InputError, match="--column site=plot"):
        read_survey(path)


def test_zeros_in_a_sparse_table_are_asked_about_in_any_language(read):
    text = "site,visit,species,gezien|a,1,owl,0|a,2,owl,3|a,2,jay,0|b,1,bat,1"
    with pytest.raises(InputError, match="--column detected=gezien"):
        read(text, visits="site,visit|a,1|a,2|b,1|b,2")
