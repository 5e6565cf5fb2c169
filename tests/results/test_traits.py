"""How traits, shared terms and unlisted species are typed, reported and saved."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import occstan
from occstan import InputError
from occstan.inference.chains import Chains
from occstan.model.building import build_model
from occstan.model.draws import TOTAL, Draws
from occstan.options import FitOptions
from occstan.posterior.tables import total_table
from occstan.results.request import model_of, survey_to_fit
from occstan.survey.survey import DETECTED_ONLY
from tests.inference.test_community import FORMULAS, with_traits
from tests.made_up import made_up_fit, over_years, survey_of

SURVEY = with_traits(8, 18)


@pytest.mark.parametrize(
    ("typed", "pooled", "alone"),
    [
        ("height * exp(mass)", "height + exp(mass) + height:exp(mass)", "height"),
        ("mass:height", "height + height:mass", "height"),
        ("block:guild", "block + guild + block:guild", "block"),
        (
            "shared(poly(height, 2))",
            "shared(height) + shared(I(height**2))",
            "height + I(height**2)",
        ),
        ("shared(height):block", "shared(height) + shared(height:block)", "height + height:block"),
        ("height + shared(height):block", "height + shared(height:block)", "height + height:block"),
        ("shared(height) * mass", "shared(height) + mass + height:mass", "height"),
    ],
)
def test_formulas_as_each_model_fits_them(typed, pooled, alone):
    model = build_model(SURVEY, occupancy=typed)
    assert model.pooled_as("msom").occupancy.formula == f"~ {pooled}"
    assert model.occupancy.formula == f"~ {alone}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"occupancy": "~ I(height / mass)"}, "can only be multiplied"),
        ({"occupancy": "~ (1 | guild)"}, "describes species"),
        ({"occupancy": "~ shared(mass)"}, "for all species already"),
        ({"occupancy": "~ shared(height + treated)"}, "could mean two things"),
        ({"occupancy": "~ height + shared(height)"}, "collinear"),
        ({"occupancy": "~ mass + I(2 * mass + 1)"}, "collinear"),
        ({"occupancy": "~ log(mass)"}, "no finite value at species sp"),
        ({"occupancy": "~ log(guild)"}, "has levels"),
        ({"occupancy": "~ C(mass)"}, "8 means for only 8 species"),
        ({"occupancy": "~ mass", "unlisted": True}, "Nobody knows the mass"),
        ({"model": "ssom", "unlisted": True}, "one community"),
        ({"group": "guild", "unlisted": True}, "one community"),
        ({"method": "mle", "unlisted": True}, "cannot use unlisted species"),
    ],
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        occstan.fit(SURVEY, **options)


def test_a_trait_that_shares_a_covariates_name_has_its_own():
    survey = replace(SURVEY, species=SURVEY.species.rename(columns={"mass": "height"}))
    model = build_model(survey, occupancy="~ height:`height of species`").pooled_as("msom")
    assert model.occupancy.formula == "~ height + height:height of species"


def test_a_trait_of_a_change_moves_its_baselines_too():
    survey = survey_of(over_years().drop(columns="arm"), species=6)
    model = build_model(survey, treatment="treated", occupancy="~ treated * guild")
    assert "baseline of site:guild" in model.pooled_as("msom").occupancy.formula
    assert "treated:guild" not in model.pooled_as("hybrid").occupancy.formula


@pytest.mark.parametrize(("slope", "said"), [(0, "does not clearly depend"), (-1, "it falls with")])
def test_the_sentence_on_a_trait_follows_its_coefficient(slope, said):
    values = {("height:mass", "mean"): slope}
    fit = made_up_fit(SURVEY, values=values, spread=0.1, occupancy="~ height:mass")
    (sentence,) = (each for each in fit.findings if "on mass" in each)
    assert sentence.startswith("The response of occupancy to height") and said in sentence


@pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")
def test_every_model_says_what_it_did_and_is_saved_whole(tmp_path):
    options = {"treatment": "treated", "group": "guild", "draws": 60, "seed": 1, "out": tmp_path}
    result = occstan.compare(SURVEY, **FORMULAS, **options)
    text = " ".join(result.findings)
    assert "SSOM leaves out guild, mass, treated:guild and height:mass" in text
    assert "gives each species its own wind" in text and "Hybrid leaves out treated:guild," in text
    assert "MSOM by group leaves out guild and treated:guild," in text
    loaded = occstan.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.coefficients, result.coefficients)
    assert "Terms that all species share" in loaded.report()
    assert "height:mass" in loaded.to_arviz()["msom"].posterior["pooled_occupancy_term"]


@pytest.mark.parametrize(("most", "said"), [(18, "holds about 13 in all"), (45, "cannot bound")])
def test_a_total_that_fills_its_room_has_no_upper_end(most, said, tmp_path):
    fit = made_up_fit(replace(SURVEY, notes=(DETECTED_ONLY,)), treatment="treated")
    totals = np.linspace(8, most, 200).round().reshape(2, 100, 1)
    run = replace(fit.run, model=replace(fit.model, unlisted=40))
    run = replace(run, chains=Chains(Draws({**run.draws.arrays, TOTAL: totals})))
    replace(fit, run=run).save(tmp_path)
    loaded = occstan.load(tmp_path)
    row = loaded.community.set_index("quantity").loc["total richness"]
    assert np.isnan(row["upper"]) == (most == 45) and said in " ".join(loaded.findings)
    assert DETECTED_ONLY in fit.report() and DETECTED_ONLY not in loaded.report()


@pytest.mark.parametrize(("kind", "doubted"), [("apart", True), ("fixed", False), ("mixed", False)])
def test_a_total_that_has_not_settled_is_doubted(kind, doubted):
    fit = made_up_fit(SURVEY, treatment="treated")
    totals = np.random.default_rng(0).poisson(10 * (kind != "fixed"), (4, 2000, 1)) + 8.0
    totals[0] += 10 * (kind == "apart")
    run = replace(fit.run, model=replace(fit.model, unlisted=40))
    run = replace(run, chains=Chains(Draws({**run.draws.arrays, TOTAL: totals})))
    assert (not total_table(run)["converged"].all()) == doubted


def test_a_guild_that_only_responds_more_is_not_called_more_widespread():
    values = {("guild", "mean"): 1, ("treated:guild", "mean"): 2}
    fit = made_up_fit(SURVEY, values=values, treatment="treated", occupancy="~ treated * guild")
    (sentence,) = (each for each in fit.findings if "on guild" in each)
    assert sentence.startswith("The response of occupancy to treated depends")


def test_a_shared_interaction_leaves_each_species_its_own_response():
    model = build_model(SURVEY, treatment="treated", occupancy="~ shared(height):treated")
    assert model.pooled_as("msom").occupancy.formula.startswith("~ treated + shared(height)")


@pytest.mark.parametrize(
    ("options", "allows"),
    [
        ({}, True),
        ({"unlisted": False}, False),
        ({"model": "ssom"}, False),
        ({"method": "mle"}, False),
        ({"species": ["owl", "wren", "lark"]}, False),
    ],
)
def test_sightings_with_no_list_allow_for_unlisted_species(options, allows):
    visits = pd.DataFrame({"site": [*"aabbcc"], "visit": [1, 2] * 3})
    options = FitOptions(visits=visits, **options)
    records = visits.head(3).assign(species=["owl", "wren", "lark"])
    assert bool(model_of(survey_to_fit(records, options), options).unlisted) == allows
