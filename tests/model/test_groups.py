import pandas as pd
import pytest

from occstan import InputError, read_survey
from occstan.model.groups import Groups
from occstan.survey.describe import describe


def survey_with(of_species, of_sites=(1, 2)):
    return read_survey(
        pd.DataFrame({"site": [*"aabb"], "visit": [1, 2] * 2, "owl": [1, 0] * 2, "wren": 0}),
        sites=pd.DataFrame({"site": [*"ab"], "habitat": of_sites}),
        species=pd.DataFrame({"species": ["owl", "wren"], "habitat": of_species}),
    )


def test_a_trait_is_not_confused_with_a_covariate_of_its_name():
    survey = survey_with(["wood", "scrub"], of_sites=[1, None])
    assert Groups.learn(survey, "habitat").names == ("wood", "scrub")
    assert "scrub (1), wood (1)" in describe(survey)
    with pytest.raises(InputError, match="species table, row 2, column 'habitat' has no value"):
        Groups.learn(survey_with(["wood", None]), "habitat")


def test_long_codes_stay_distinct():
    assert Groups.learn(survey_with([1000001, 1000002]), "habitat").names == ("1000001", "1000002")
