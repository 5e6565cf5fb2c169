"""Random terms: those that are typed, and the plots that a survey shows without being asked."""

import numpy as np
import pytest

from occstan import InputError
from occstan.model.building import build_model
from tests.made_up import in_plots, over_years, sites_with, survey_of

PLOT = np.arange(8).repeat(3)


def model_of(units, **options):
    return build_model(survey_of(units, species=1), **{"treatment": "treated"} | options)


def random_terms(model):
    return [term.name for _, term in model.random]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("plot", [f"p{each}" for each in PLOT]),
        ("Forêt n°", PLOT + 101),
        ("stand_area", PLOT * 1.37 + 0.2),
        ("planted", [f"2019-03-{each + 13}" for each in PLOT]),
        ("code", [f"{each:03}" for each in PLOT]),
    ],
)
def test_plots_are_found_in_a_column_of_any_name_and_type(name, values):
    model = model_of(sites_with(treated=PLOT % 2, **{name: values}))
    assert [(term.columns, term.width) for term in model.occupancy.random] == [((name,), 8)]
    assert model.treatment.plots.counts == {"0": 4, "1": 4}


def test_the_order_of_the_sites_and_unequal_plots_do_not_hide_them():
    units = in_plots().drop([0, 1, 5]).sample(frac=1, random_state=1)
    assert model_of(units).treatment.plots.counts == {"0": 4, "1": 4}


@pytest.mark.parametrize(
    "values",
    [
        np.arange(24) // 2,
        np.repeat(["bog", "heath", "wood"], 8),
        np.arange(24) * 1.5,
        [f"note {number}" for number in range(24)],
        [7],
        [0, 1, 0, *range(3, 24)],
        np.r_[np.resize(["north", "south"], 23), ["north"]],
    ],
    ids=["pairs", "habitat", "measurement", "notes", "constant", "one tie", "nearly the arm"],
)
def test_a_harmless_column_is_not_taken_for_plots(values):
    model = model_of(sites_with(treated=[0, 1], other=values))
    assert model.treatment.plots is None
    assert not model.random


@pytest.mark.parametrize("values", [[0, 1], [False, True], ["Control", "mown"]])
def test_a_column_that_restates_the_arm_is_no_place(values):
    assert not model_of(sites_with(treated=[0, 1], kind=values)).random
    units = over_years()
    changing = model_of(units.assign(arm=np.array(values)[units["arm"]]))
    assert random_terms(changing) == ["(1 | site)", "(1 | season)"]


def test_two_places_with_an_arm_each_are_no_replicates():
    treatment = model_of(sites_with(treated=[0, 1], valley=["north", "south"])).treatment
    assert not treatment.is_replicated(treatment.contrasts[0])


def test_rounded_measurements_are_seldom_taken_for_plots():
    values = np.random.default_rng(1).normal(0, np.geomspace(1, 100, 60), (12, 60)).round()
    columns = {f"x{number}": each for number, each in enumerate(values.T)}
    survey = survey_of(sites_with(12, treated=[0, 1], **columns), species=1)
    assert len(build_model(survey, treatment="treated").random) <= 1


def test_of_nested_groups_the_largest_are_the_replicates():
    model = model_of(
        in_plots(16, 2).assign(farm=np.resize([0, 0, 1, 1], 32) + np.arange(32) // 16 * 2)
    )
    assert random_terms(model) == ["(1 | plot)", "(1 | farm)"]
    assert model.treatment.plots.counts == {"0": 2, "1": 2}


def test_a_measurement_of_each_plot_does_not_count_twice():
    assert random_terms(model_of(in_plots().assign(area=PLOT + 0.5))) == ["(1 | plot)"]


def test_independent_sites_declines_what_was_found_but_not_what_was_typed():
    assert not model_of(in_plots(), independent_sites=True).random
    typed = model_of(in_plots(), independent_sites=True, occupancy="~ (1 | plot)")
    assert typed.treatment == model_of(in_plots()).treatment
    assert random_terms(typed) == ["(1 | plot)"]


def test_plots_that_are_numbered_within_blocks_are_told_apart():
    units = in_plots().assign(block=PLOT // 2, plot=np.where(PLOT % 4 % 3, "a", "b"))
    model = model_of(units, occupancy="~ (1 | block/plot)")
    assert [term.width for term in model.occupancy.random] == [4, 8]
    assert model.treatment.plots.counts == {"0": 4, "1": 4}


@pytest.mark.parametrize(("treated", "replicated"), [([0], False), ([0, 1], True)])
def test_an_arm_needs_two_plots(treated, replicated):
    treatment = model_of(in_plots().assign(treated=np.isin(PLOT, treated) * 1)).treatment
    assert treatment.is_replicated(treatment.contrasts[0]) == replicated


def test_doses_that_were_given_to_plots_are_found_too():
    model = model_of(in_plots().assign(treated=PLOT // 2), dose=(0, 3))
    assert random_terms(model) == ["(1 | plot)"]


def test_plots_treated_part_way_through_each_get_their_own_changes():
    units = over_years(sites=16).drop(columns="arm")
    number = np.arange(16).repeat(4)
    model = model_of(units.assign(plot=number % 4))
    assert set(random_terms(model)) == {
        *("(1 | site)", "(1 | season)", "(1 | plot)", "(1 | plot:season)")
    }


def test_a_blank_plot_is_a_question_and_never_a_silent_return_to_sites():
    units = in_plots()
    units.loc[4, "plot"] = None
    with pytest.raises(InputError, match=r"plot shows that.*no value.*independent_sites=True"):
        model_of(units)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"occupancy": "~ (1 | region)"}, "only one level"),
        ({"occupancy": "~ (1 | site)"}, "every site a level of its own"),
        ({"occupancy": "~ (1 | observer)"}, "detection formula only"),
        ({"occupancy": "~ (1 | polt)"}, "Did you mean 'plot'"),
        ({"occupancy": "~ (treated | plot)"}, "Only intercepts"),
        ({"detection": "~ observer + (1 | observer)"}, "repeats the term observer"),
    ],
)
def test_a_random_term_that_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        model_of(in_plots().assign(region="north"), **options)
