from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from occstan.errors import InputError
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.posterior import predictions
from tests.made_up import covariate_survey, draws_of

SURVEY = covariate_survey()

SPECIES = ["wren", "robin"]
MODEL = build_model(
    SURVEY,
    occupancy="~ poly(elevation, 2) + habitat + log(area)",
    detection="~ day",
    treatment="treated",
)
VALUES = np.random.default_rng(2).normal(size=(3, 337, 2, MODEL.occupancy.width + 2))
DRAWS = draws_of(MODEL, VALUES)


def predict(model, draws, species, rows, process="occupancy", only=None):
    survey = replace(SURVEY, species=pd.DataFrame(index=species))
    places = predictions.NewTable.read(model, survey, rows, process)
    return predictions.predict(replace(model, species=len(species)), draws, survey, places, only)


def summary(logits):
    chances = expit(logits)
    return np.column_stack([chances.mean(axis=1), *np.quantile(chances, [0.025, 0.975], axis=1)])


def bands(frame):
    return frame[["estimate", "lower", "upper"]].to_numpy()


def test_new_rows_reuse_the_scaling_and_levels_of_the_fit():
    picked = [40, 3, 3]
    frame = predict(MODEL, DRAWS, SPECIES, SURVEY.sites.iloc[picked])
    assert list(frame) == [*SURVEY.sites, "species", "estimate", "lower", "upper", "outside"]
    assert frame["species"].tolist() == ["wren"] * 3 + ["robin"] * 3
    beta = VALUES[..., :-2].reshape(3 * 337, 2, -1)
    expected = [
        summary(Dataset.of(MODEL, SURVEY).occupancy.matrix[picked] @ beta[:, k].T) for k in range(2)
    ]
    assert np.allclose(bands(frame), np.vstack(expected), atol=1e-6)


def test_many_rows_of_detection_for_one_species():
    rows = pd.DataFrame({"day": np.linspace(180, 120, 6000)})
    frame = predict(MODEL, DRAWS, SPECIES, rows, "detection", only="robin")
    days = SURVEY.visits["day"]
    z = (rows["day"].to_numpy() - days.mean()) / days.std()
    alpha = VALUES[:, :, 1, -2:].reshape(-1, 2)
    assert np.allclose(bands(frame), summary(alpha[:, 0] + np.outer(z, alpha[:, 1])), atol=1e-6)


def test_a_file_keeps_its_other_columns(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("plot,species,day\n007,oak,150\n1.10,ash,151.5\n")
    frame = predict(MODEL, DRAWS, SPECIES, path, "detection", only="wren")
    assert frame["plot"].tolist() == ["007", "1.10"]
    assert frame["species_given"].tolist() == ["oak", "ash"]
    assert frame["day"].tolist() == [150, 151.5]


def test_a_formula_with_no_covariates_predicts_at_any_rows():
    model = build_model(SURVEY)
    frame = predict(
        model, draws_of(model, VALUES[..., :2]), SPECIES, pd.DataFrame({"plot": ["a", "b"]})
    )
    assert np.allclose(frame["estimate"], expit(VALUES[..., 0]).mean(axis=(0, 1)).repeat(2))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"habitat": "dune"}, {}, "'dune' at row .* bog, forest, heath"),
        ({"treated": 2}, {}, "treated is '2'"),
        ({"area": 0}, {}, r"log\(area\) has no finite value"),
        ({"elevation": [500, None]}, {}, "elevation"),
        ({}, {"process": "detection"}, "day"),
        ({}, {"process": "abundance"}, "occupancy or detection"),
        ({}, {"only": "wrem"}, "Did you mean 'wren'"),
    ],
)
def test_bad_rows_are_named(change, options, message):
    with pytest.raises(InputError, match=message):
        predict(MODEL, DRAWS, SPECIES, SURVEY.sites.head(2).assign(**change), **options)


def test_too_many_predictions_are_refused():
    species = [str(number) for number in range(5001)]
    with pytest.raises(InputError, match="limit is 10,000,000"):
        predict(MODEL, DRAWS, species, pd.DataFrame({"day": range(2000)}), "detection")
