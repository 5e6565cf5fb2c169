import pandas as pd
import pytest

import occstan
from occstan.model.building import build_model
from occstan.model.dataset import Dataset


@pytest.mark.parametrize("words", [("no", "yes"), ("N", "Y"), ("F", "T"), ("FALSE", "TRUE")])
@pytest.mark.parametrize("control", [0, 1])
def test_the_control_is_named_in_the_files_own_words(words, control):
    rows = {"site": ["a", "a", "b", "b"], "visit": [1, 2, 1, 2], "detected": [1, 0, 0, 1]}
    sites = pd.DataFrame({"site": ["a", "b"], "mown": words})
    survey = occstan.read_survey(pd.DataFrame(rows), sites=sites)
    model = build_model(survey, treatment="mown", control=words[control])
    assert Dataset.of(model, survey).occupancy.matrix[[control, 1 - control], 1].tolist() == [
        -0.5,
        0.5,
    ]
