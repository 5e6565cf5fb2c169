"""Several arms, doses and interactions: what is compared, and what each effect comes to."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from occstan import InputError
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.effects import treatment_effects
from occstan.model.treatment import arm_codes
from occstan.model.vectors import as_draws
from tests.made_up import sites_with, survey_of

DOSE, WET = np.arange(1.0, 25), np.arange(24) >= 16
SURVEY = survey_of(
    sites_with(
        care=["grazed", "control", "burnt"], cuts=[0, 1, 2], dose=DOSE, mown=[0, 1], wet=WET
    ),
    species=1,
)


def model_of(**options):
    return build_model(SURVEY, independent_sites=True, **options)


def effects_when(logits, **options):
    """By contrast, for a species with these logits at the surveyed sites."""
    model = model_of(**options)
    data = Dataset.of(model, SURVEY)
    beta = np.linalg.lstsq(data.occupancy.matrix, logits)[0]
    np.testing.assert_allclose(data.occupancy.matrix @ beta, logits, atol=1e-9)
    truth = as_draws(model, {"coefficients": np.r_[beta, 0][None]}, ())
    labels = [each.label for each in model.treatment.contrasts]
    return dict(zip(labels, treatment_effects(model, data, truth)[:, 0], strict=True))


@pytest.mark.parametrize("arms", [2, 3, 7])
def test_every_difference_between_arms_has_the_prior_of_two_arms(arms):
    for one, other in itertools.combinations(arm_codes(arms, "centred"), 2):
        assert np.linalg.norm(one - other) == pytest.approx(1)


@pytest.mark.parametrize("coding", ["centred", "dummy"])
@pytest.mark.parametrize("control", [None, "grazed"])
def test_each_arm_is_set_against_the_control(coding, control):
    logit = {"grazed": -1.0, "control": 0.5, "burnt": 2.0}
    found = effects_when(
        np.resize([*logit.values()], 24), treatment="care", control=control, coding=coding
    )
    base = control or "control"
    expected = {
        f"{a} - {base}": expit(x) - expit(logit[base]) for a, x in logit.items() if a != base
    }
    assert found == pytest.approx(expected)


def test_a_few_numbers_are_arms_once_the_control_is_named():
    found = effects_when(np.resize([0.0, 3, 1], 24), treatment="cuts", control=0)
    assert found == pytest.approx({"1 - 0": expit(3) - 0.5, "2 - 0": expit(1) - 0.5})


@pytest.mark.parametrize(
    ("formula", "curve"),
    [
        ("~ wet", lambda dose: dose / 10),
        ("~ wet + log(dose)", np.log),
        ("~ wet + poly(dose, 2)", lambda dose: dose / 4 - dose**2 / 80),
    ],
)
@pytest.mark.parametrize("dose", ["2,12.5", (2, 12.5)])
def test_a_doses_effect_is_that_of_going_from_one_value_to_the_other(formula, curve, dose):
    found = effects_when(curve(DOSE) - WET, treatment="dose", dose=dose, occupancy=formula)
    expected = np.mean(expit(curve(12.5) - WET) - expit(curve(2) - WET))
    assert found == pytest.approx({"12.5 - 2": expected})


def test_an_interaction_gives_the_effect_at_each_level_and_their_difference():
    logits = np.resize([0, 1], 24) * np.where(WET, 2, -1)
    found = effects_when(logits, treatment="mown", occupancy="~ mown * wet")
    dry, wet = expit(-1) - 0.5, expit(2) - 0.5
    assert list(found.values()) == pytest.approx([dry, wet, wet - dry])
    assert [label.lower() for label in found] == [
        *("1 - 0 | wet false", "1 - 0 | wet true", "1 - 0 | wet true minus wet false")
    ]


def test_an_interaction_with_a_measurement_is_averaged_over():
    logits = np.resize([0, 1], 24) * DOSE / 10
    found = effects_when(logits, treatment="mown", occupancy="~ mown * dose")
    assert found == pytest.approx({"1 - 0": expit(DOSE / 10).mean() - 0.5})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatment": "dose"}, r'24 values.*If it is a dose.*dose="1,24"'),
        ({"treatment": "cuts"}, r"If it is a dose.*If each is an arm.*control="),
        ({"treatment": "care", "control": "wild"}, "no level 'wild'"),
        ({"treatment": "care", "dose": "0,1"}, "needs a column of numbers"),
        ({"treatment": "dose", "dose": "3"}, "two different numbers"),
        ({"treatment": "dose", "dose": 3}, "two different numbers"),
        ({"treatment": "dose", "dose": "3,3"}, "two different numbers"),
        ({"treatment": "dose", "dose": "1,99"}, "runs from 1 to 24"),
        ({"treatment": "cuts", "dose": "0,2", "control": 0}, "does not go with dose="),
        ({"dose": "1,2"}, "needs treatment="),
    ],
)
def test_an_unclear_treatment_is_a_question(options, message):
    with pytest.raises(InputError, match=message):
        model_of(**options)
