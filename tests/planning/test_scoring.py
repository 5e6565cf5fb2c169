"""Risks and goals on made-up rows, against sums done by hand."""

import numpy as np
import pandas as pd
import pytest

from occstan.planning.calibration import COMMUNITIES, measure_risks, share_left_out
from occstan.planning.goals import metric_of, score_goal
from occstan.report import trust

# The mean effect, then five species.
TRUTH = np.array([0.1, 0.4, 0.3, -0.2, -0.3, 0.005])
DETECTIONS = [26, 12, 9, 2, 0, 3]


def test_risks_match_sums_done_by_hand(effect_rows):
    median = [0.15, 0.4, -0.05, 0.2, 0.1, -0.005]
    rows = pd.concat(
        effect_rows(TRUTH, median, DETECTIONS, community="fitted", replicate=n, model="msom")
        for n in (1, 2)
    )
    risks = measure_risks(rows).pivot(index="subset", columns="metric", values="value")
    expected = {
        "detected": [np.sqrt((0.35**2 + 0.4**2 + 0.01**2) / 4), 2 / 4, 2 / 3, 1 / 3],
        "never": [0.4, 0, 1, 0],
        "1-2": [0.4, 0, 1, 1],
        "3-9": [np.sqrt((0.35**2 + 0.01**2) / 2), 1 / 2, 1, 0],
        "10+": [0, 1, 0, 0],
        "harmed": [0.4, 0, 1, 1],
        "contrary": [0.4, 0, 1, 1],
        "mean": [0.05, 1, 0, 0],
    }
    found = risks.loc[list(expected), ["rmse", "coverage", "wrong_sign", "wrong_conclusion"]]
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-6)


@pytest.fixture
def study(effect_rows):
    """Rows in which each model's estimates are off by a stated amount, in each community."""

    def rows(fitted, outliers, noise=0.001):
        rng = np.random.default_rng(1)
        parts = [
            effect_rows(
                TRUTH,
                TRUTH + bias + noise * rng.normal(),
                DETECTIONS,
                **{"community": community, "replicate": number, "model": model},
            )
            for community, biases in {"fitted": fitted, "outliers": outliers}.items()
            for number in range(10)
            for model, bias in zip(("ssom", "msom"), biases, strict=True)
        ]
        return pd.concat(parts, ignore_index=True)

    return rows


def test_the_advice_says_when_outliers_change_it(study):
    risks = measure_risks(study((0.08, 0.02), (0.08, 0.25)))
    size, _, harmed, *_, poor, sound = trust.advice(risks)
    assert "advice changes: MSOM if the species are alike, but SSOM with outliers" in size
    assert "0.080 under SSOM and 0.020 under MSOM; with outliers, 0.080 and 0.250" in size
    assert "use SSOM." in harmed
    assert "Under MSOM" in poor and "harmed species (0% with outliers)" in poor
    assert sound.startswith("Under SSOM, they hold it")
    assert "the best model changes" in trust.headline(risks)


@pytest.mark.parametrize(
    ("biases", "noise", "advice"),
    [
        ((0.08, 0.02), 0.001, "use MSOM."),
        ((0.08, 0.079), 1e-5, "no model is clearly ahead"),  # sure, but too small to matter
        ((0.01, 0.0), 0.1, "no model is clearly ahead"),  # lost in the noise
    ],
)
def test_a_lead_must_be_both_clear_and_worth_having(study, biases, noise, advice):
    assert advice in trust.advice(measure_risks(study(biases, biases, noise)))[0]


def test_a_species_that_one_model_failed_on_is_left_out_of_all_and_counted(study):
    rows = study((0.08, 0.02), (0.08, 0.02))
    rows.loc[(rows["model"] == "msom") & (rows["species_id"] == 3), "gelman_rubin"] = 2
    risks = measure_risks(rows)
    assert share_left_out(rows) == pytest.approx(1 / 5)
    assert (risks.query("subset == 'harmed'")["n"] == 0).all()
    assert not any("harmed" in sentence for sentence in trust.advice(risks))
    assert "Harmed" not in trust.as_text(risks.query("community == 'fitted'"))
    assert "20% of the effects" in trust.method("msom", 10, share_left_out(rows))


@pytest.mark.parametrize(
    ("goal", "focal", "median", "expected"),
    [
        # The undetected species is estimated perfectly, and is still charged its whole effect.
        ("species-error", None, TRUTH, np.sqrt(0.3**2 / 5)),
        ("species-error", None, [0.1, 0.4, 0.3, -0.2, 0.2, 0.005], np.sqrt(0.5**2 / 5)),
        ("species-error", None, np.nan * TRUTH, np.sqrt(np.mean(TRUTH[1:] ** 2))),
        ("harmed-sign", None, TRUTH, 1 / 2),
        ("harmed-sign", None, np.nan * TRUTH, 0),
        ("species-power", 3, TRUTH, 1),
        ("species-power", 3, -TRUTH, 0),
        ("species-power", 4, TRUTH, 0),
        ("community-power", None, 2 * TRUTH, 1),
        ("community-power", None, TRUTH / 2, 0),
        ("community-power", None, -2 * TRUTH, 0),
    ],
)
def test_goals_count_undetected_species_and_failed_fits_against_a_design(
    effect_rows, goal, focal, median, expected
):
    labels = {"sites": 6, "visits": 2, "replicate": 1, "model": "msom"}
    scores = score_goal(
        goal, effect_rows(TRUTH, median, DETECTIONS, focal=np.arange(6) == focal, **labels)
    )
    with np.errstate(invalid="ignore"):
        values = dict(zip(scores.metrics, (scores.totals / scores.counts).ravel(), strict=True))
    assert values[metric_of(goal)] == pytest.approx(expected, abs=1e-6)
    assert values["undetected"] == pytest.approx(1 / 5)


def test_every_community_and_kind_of_species_has_its_words(study):
    subsets = measure_risks(study((0, 0), (0, 0)))["subset"].unique()
    assert (tuple(trust.COMMUNITIES), set(trust.SUBSETS)) == (COMMUNITIES, set(subsets))
