from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from occstan.inference.summary import summarise
from occstan.model.building import build_model
from occstan.posterior.conclusions import (
    by_model,
    close_calls,
    conclude,
    disagreements,
    opposite_signs,
)
from occstan.posterior.structure import contrast_table, term_table
from occstan.report.findings import on_effects
from occstan.report.headline import Headline
from occstan.report.terms import on_terms
from tests.made_up import covariate_survey

SURVEY = covariate_survey()
CONTRASTS = contrast_table(build_model(SURVEY, treatment="treated").treatment, SURVEY)


def effects(p_positive, detections=5, seed=1):
    """Summaries of 4,000 normal draws, from each model's true P(effect > 0) for each species."""
    rng = np.random.default_rng(seed)
    tables = []
    for model, chances in p_positive.items():
        draws = rng.normal(ndtri(chances), 1, (4, 1000, len(chances)))
        names = [f"sp{number}" for number in range(len(chances))]
        labels = {"model": model, "species": names, "detections": detections}
        tables.append(pd.DataFrame(labels | summarise(draws)))
    return pd.concat(tables, ignore_index=True)


def test_conclusions_and_disagreements():
    table = effects(
        {"ssom": [0.999, 0.001, 0.7, 0.3, 0.3], "msom": [0.999, 0.2, 0.999, 0.7, 0.999]},
        detections=[9, 9, 9, 9, 0],
    ).assign(contrast="1 - 0")
    conclusions = conclude(table, CONTRASTS)
    assert list(conclusions["conclusion"][:5]) == [
        *("helped", "harmed", "unclear", "unclear", "not detected")
    ]
    assert disagreements(conclusions).to_numpy().tolist() == [
        ["sp1", 9, "harmed", "unclear", "1 - 0"],
        ["sp2", 9, "unclear", "helped", "1 - 0"],
    ]
    assert list(opposite_signs(table)["species"]) == ["sp3"]
    assert close_calls(conclusions).empty

    tables = (
        by_model(conclusions, "conclusion"),
        disagreements(conclusions),
        close_calls(conclusions),
    )
    helped, harmed_by_some, helped_by_some, unclear, unseen = on_effects(
        CONTRASTS, Headline("msom"), *tables, tables[0][:0]
    )
    assert helped.startswith("Helped under every model") and helped.endswith("sp0.")
    assert "sp1: harmed under some" in harmed_by_some
    assert "sp2: helped under some" in helped_by_some
    assert "for sp3." in unclear
    assert "no conclusion: sp4." in unseen


def test_noise_alone_raises_no_flag():
    # The models are the same, and every species sits right on a threshold.
    on_the_edge = [0.975, 0.025, 0.5] * 40
    table = effects({"ssom": on_the_edge, "msom": on_the_edge})
    conclusions = conclude(table)
    assert len(close_calls(conclusions)) > 20
    assert disagreements(conclusions).empty
    assert opposite_signs(table).empty


def test_a_table_of_terms_is_judged_term_by_term():
    table = effects({"ssom": [0.999, 0.999], "msom": [0.999, 0.6]})
    table = table.assign(species="wren", term=["slope", "height"] * 2)
    found = disagreements(conclude(table))
    assert found.to_numpy().tolist() == [["wren", "height", 5, "positive", "unclear"]]


@pytest.mark.parametrize(
    ("other", "opening"),
    [
        ("I((day - 150) ** 2)", "Leaving aside I((day - 150) ** 2), occupancy"),
        ("log(day)", "Leaving aside log(day), occupancy"),
        ("I(day**2)", "Around the average day, occupancy"),
        ("log(midday)", "Occupancy"),
        ("log(days)", "Occupancy"),
    ],
)
def test_a_slope_is_not_called_the_whole_response_beside_a_transform(other, opening):
    day, midday, days = np.random.default_rng(1).uniform(120, 180, (3, 48))
    survey = covariate_survey(day=day, midday=midday, days=days)
    survey = replace(survey, visits=survey.visits.drop(columns="day"))
    terms = term_table(build_model(survey, occupancy=f"~ day + {other}").occupancy)
    table = terms[["term"]].assign(species="owl", detections=9, ssom="positive")
    sentences = on_terms(terms, table, pd.DataFrame())
    assert sentences[0] == f"{opening} rises with day."
