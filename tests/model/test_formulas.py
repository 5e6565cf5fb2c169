import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan.errors import InputError
from occstan.model.building import build_model, with_treatment_in_detection
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.reported import reported
from occstan.model.vectors import as_draws, sigma_index
from occstan.spelling import as_flags
from occstan.survey.expressions import quote
from occstan.survey.survey import Survey

SITES, VISITS = 48, 3
quick = settings(max_examples=25, deadline=None, derandomize=True)


def survey_with(**columns):
    rng = np.random.default_rng(1)
    names = pd.Index([f"s{number}" for number in range(SITES)], name="site")
    sites = {
        "treated": np.arange(SITES) % 2.0,
        "elevation": rng.normal(600, 150, SITES),
        "area": rng.lognormal(2, 1, SITES),
        "habitat": np.repeat(["bog", "forest", "heath"], SITES // 3),
        "block": np.arange(SITES) // 2.0,
    }
    visits = {
        "site": names.repeat(VISITS),
        "visit": np.tile(["1", "2", "3"], SITES),
        "day": rng.uniform(120, 180, SITES * VISITS),
    }
    return Survey(
        species=pd.DataFrame(index=pd.Index(["wren"], name="species")),
        sites=pd.DataFrame(sites | columns, index=names),
        visits=pd.DataFrame(visits),
        detections=rng.integers(0, 2, (1, SITES * VISITS), dtype=np.int8),
    )


SURVEY = survey_with()


def encoded(model, process, survey=SURVEY):
    """A process's matrix, and for each column its term's name and whether it has the treatment."""
    terms = [term for term in model.submodel(process).terms for _ in range(term.width)]
    return SimpleNamespace(
        matrix=getattr(Dataset.of(model, survey), process).matrix,
        columns=tuple(term.name for term in terms),
        holds_treatment=tuple(map(model.holds_treatment, terms)),
    )


def occupancy(formula, survey=SURVEY, **options):
    return encoded(build_model(survey, occupancy=formula, **options), "occupancy", survey)


def report(model, **vectors):
    """Each kind of quantity of the first species or community, as the tables label it."""
    draws = as_draws(model, {name: np.array([each]) for name, each in vectors.items()}, ())
    return {rows[0].kind: (pd.DataFrame(rows), values) for rows, values in reported(model, draws)}


def under_each_arm(model):
    """The rows at which the effect is worked out, with every site's among them."""
    ((control, treated, weights),) = Dataset.of(model, SURVEY).contrasts
    sites = np.round(weights * SITES).astype(int)
    return [rows.matrix.repeat(sites, axis=0) for rows in (control, treated)]


def standard(values):
    return np.asarray((values - values.mean()) / values.std(ddof=1))


def arms(control, treated):
    return survey_with(treated=[control, treated] * (SITES // 2))


@pytest.mark.parametrize(
    ("first", "second", "control"),
    [
        (0.0, 1.0, None),
        (0, 1, None),
        (False, True, None),
        ("FALSE", "True", None),
        ("Control", "burnt", None),
        ("control", "mown", None),
        ("wild", "grazed", "wild"),
        ("Wild", "control", "wild"),
        (2.0, 1.0, "2"),
        (1.0, 0.0, 1),
        (True, False, True),
    ],
)
def test_the_control_is_never_chosen_by_order(first, second, control):
    process = occupancy("~ 1", arms(first, second), treatment="treated", control=control)
    assert process.columns == ("intercept", "treated")
    assert process.matrix[:2].tolist() == [[1, -0.5], [1, 0.5]]


def test_a_treatment_can_come_from_the_visits_file():
    visits = SURVEY.visits.assign(burnt=SURVEY.sites["treated"].to_numpy().repeat(VISITS))
    moved = occupancy("~ 1", replace(SURVEY, visits=visits), treatment="burnt")
    assert np.array_equal(moved.matrix, occupancy("~ 1", treatment="treated").matrix)


def test_dummy_coding():
    model = build_model(SURVEY, treatment="treated", coding="dummy")
    assert encoded(model, "occupancy").matrix[:2].tolist() == [[1, 0], [1, 1]]
    assert encoded(model, "detection").columns == ("intercept",)
    assert [arm[:, 1].tolist() for arm in under_each_arm(model)] == [[0] * SITES, [1] * SITES]


@pytest.mark.parametrize(
    ("survey", "options", "message"),
    [
        (arms("grazed", "wild"), {}, "--control"),
        (arms(1.0, 2.0), {}, "--control"),
        (arms(1.0, 1.0), {}, "treated has only one level"),
        (arms("a", "b"), {"control": "c"}, "no level 'c'"),
        (SURVEY, {"treatment": "habitat"}, "Say which is the control, as in --control bog"),
        (SURVEY, {"treatment": "day"}, "day changes between the visits"),
        (SURVEY, {"treatment": "treatd"}, "Did you mean 'treated'"),
        (SURVEY, {"treatment": "wren"}, "--column covariate=wren"),
        (SURVEY, {"treatment": None, "control": "0"}, "needs --treatment"),
        (SURVEY, {"coding": "helmert"}, "centred or dummy"),
    ],
)
def test_bad_treatments(survey, options, message):
    with as_flags(), pytest.raises(InputError, match=message):
        build_model(survey, **{"treatment": "treated"} | options)


def test_under_python_a_message_names_the_argument():
    with pytest.raises(InputError, match='as in control="grazed"'):
        build_model(arms("grazed", "wild"), treatment="treated")


def test_the_treatment_in_interactions_and_detection():
    model = build_model(
        SURVEY, occupancy="~ elevation * C(treated)", detection="~ day", treatment="treated"
    )
    process = encoded(model, "occupancy")
    assert process.columns == ("intercept", "treated", "elevation", "elevation:treated")
    assert process.holds_treatment == (False, True, False, True)
    z, one = np.sort(standard(SURVEY.sites["elevation"])), np.ones(SITES)
    for arm, value in zip(under_each_arm(model), (-0.5, 0.5), strict=True):
        assert np.allclose(arm, np.column_stack([one, value * one, z, value * z]))
    widened = with_treatment_in_detection(model, SURVEY)
    detection = encoded(widened, "detection")
    assert detection.holds_treatment == (False, True, False)
    assert np.array_equal(detection.matrix[:, 1], SURVEY.sites["treated"].repeat(VISITS) - 0.5)
    assert with_treatment_in_detection(widened, SURVEY) is None


@pytest.mark.parametrize(
    "formula",
    [
        "~ elevation + I(elevation**2)",
        "elevation + I(elevation^2)",
        "~ poly(elevation, 2)",
        "~ scale(Elevation) + I(scale(elevation) ** 2.0)",
        "~ I(elevation / 1000) + {elevation * elevation / 1e6}",
    ],
)
def test_numbers_are_standardised_before_powers(formula):
    z = standard(SURVEY.sites["elevation"])
    process = occupancy(formula)
    assert process.columns == ("intercept", "elevation", "I(elevation**2)")
    assert np.allclose(process.matrix[:, 1:], np.column_stack([z, z**2]))


def test_transforms_are_standardised_afterwards():
    area, elevation = SURVEY.sites["area"], SURVEY.sites["elevation"]
    process = occupancy("~ np.log(area) + I(log(area)**2) + I(area / elevation) + I(area > 9)")
    z = standard(np.log(area))
    expected = [z, standard(area / elevation), standard(area > 9), z**2]
    assert np.allclose(process.matrix[:, 1:], np.column_stack(expected))
    assert process.columns[1:3] == ("log(area)", "I(area / elevation)")


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I((area - 5)**2)", lambda area: (area - 5) ** 2),
        ("I((area - 5)^2 / 10)", lambda area: (area - 5) ** 2),
        ("I((area > 5) * (area - 5))", lambda area: np.maximum(area - 5, 0)),
        ("I(2 * (area > 5) * area)", lambda area: area.where(area > 5, 0)),
        ("I((area > 5) * (area < 9))", lambda area: area.between(5, 9)),
        ("I(block != 3)", lambda _: SURVEY.sites["block"] != 3),
    ],
)
def test_an_origin_or_threshold_that_the_user_chose_is_kept(term, values):
    assert np.allclose(occupancy(term).matrix[:, 1], standard(values(SURVEY.sites["area"])))


def test_a_site_covariate_has_one_scale_in_both_processes():
    model = build_model(SURVEY, occupancy="~ area", detection="~ area + day + visit")
    detection = encoded(model, "detection")
    assert np.allclose(detection.matrix[::VISITS, 1], encoded(model, "occupancy").matrix[:, 1])
    assert np.allclose(detection.matrix[:, 2], standard(SURVEY.visits["day"]))
    assert detection.columns[3:] == ("visit", "visit")


@quick
@given(unit=st.floats(1e-3, 1e6), origin=st.floats(-1e4, 1e4), area_unit=st.floats(1e-6, 1e6))
def test_unit_and_origin_change_nothing(unit, origin, area_unit):
    formula = "~ (elevation + I(elevation**2)) * treated + log(area) * elevation + habitat:area"
    sites = SURVEY.sites
    other = survey_with(
        elevation=sites["elevation"] * unit + origin, area=sites["area"] * area_unit
    )
    first, second = (occupancy(formula, s, treatment="treated") for s in (SURVEY, other))
    assert np.allclose(first.matrix, second.matrix, atol=1e-9)


@quick
@given(order=st.permutations("abcd"))
def test_level_order_leaves_each_terms_prior_alone(order):
    """Under independent equal priors, a term's logits have covariance X X'."""
    surveys = [survey_with(soil=np.repeat(list(levels), 12)) for levels in ("abcd", order)]
    first, second = (occupancy("~ soil * elevation", survey) for survey in surveys)
    for term in ("soil", "soil:elevation"):
        a, b = (process.matrix[:, np.array(process.columns) == term] for process in (first, second))
        assert a.shape[1] == 3
        assert np.allclose(a @ a.T, b @ b.T)


def test_a_factor_has_one_sigma_and_reports_each_level():
    model = build_model(SURVEY, occupancy="~ habitat", treatment="treated")
    assert sigma_index(model.pooled_as("msom")).tolist() == [0, 1, 2, 2, 3]
    logits = SURVEY.sites["habitat"].map({"bog": 1, "forest": 2, "heath": 6})
    beta = np.linalg.lstsq(encoded(model, "occupancy").matrix, logits)[0]
    found = report(model.pooled_as("hybrid"), coefficients=[*beta, 7], sigma=[1, 3, 2])
    (rows, values), (sd_rows, sd) = found["coefficient"], found["sd"]
    levels = ["habitat[bog]", "habitat[forest]", "habitat[heath]"]
    assert rows["term"].tolist() == ["intercept", "treated", *levels, "intercept"]
    assert np.allclose(values, [3, 0, -2, -1, 3, 7])
    assert sd_rows["term"].tolist() == ["intercept", *levels, "intercept"]
    assert np.allclose(sd, [1, *[np.sqrt(6)] * 3, 2])


@pytest.mark.parametrize(
    "formula",
    [
        "~ habitat:elevation",
        "~ habitat / elevation",
        "~ elevation %in% habitat",
        "~ habitat:C(treated)",
        "~ (elevation + area + habitat)**2",
        "~ elevation * area - elevation:area + C(block)",
    ],
)
def test_the_model_is_what_formulaic_would_fit_to_centred_values(formula):
    centred = SURVEY.sites.assign(elevation=standard(SURVEY.sites["elevation"]))
    ours, theirs = occupancy(formula).matrix, np.asarray(model_matrix(formula, centred))
    assert ours.shape == theirs.shape
    assert np.allclose(ours @ np.linalg.pinv(ours), theirs @ np.linalg.pinv(theirs), atol=1e-7)


def test_scales_are_stated():
    survey = survey_with(depth=[10.0, 20.0, 30.0] * 16)
    model = build_model(survey, occupancy="~ I(depth**2)", treatment="treated")
    assert report(model, coefficients=np.zeros(4))["coefficient"][0]["scale"].tolist() == [
        "logit, midway between the arms, at mean depth",
        "logit, treated 1 minus 0",
        "logit, per SD of depth (mean 20, SD 8.25137), squared",
        "logit",
    ]


@pytest.mark.parametrize(
    "name", ["tree cover", "tree.cover", "class", "高さ", "µg", "dbh (cm)", "log"]
)
def test_awkward_names_need_no_quotes(name):
    values = np.linspace(1, 2, SITES)
    process = occupancy(f"~ {name} + log({name})", survey_with(**{name: values}))
    assert process.columns[1:] == (name, f"log({name})")
    assert np.allclose(process.matrix[:, 2], standard(np.log(values)))


@quick
@given(st.text("a`'\"\\ +-:~|(){}^$1é", min_size=1, max_size=6))
def test_any_name_works_in_quotes(name):
    survey = survey_with(**{name: np.linspace(1, 2, SITES)})
    assert occupancy(f"~ {quote(name)} + sqrt({quote(name)})", survey).columns[1] == name


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ elevaton", "'elevaton'. Did you mean 'elevation'? The choices are: treated, elevation"),
        ("~ log(aera)", "Did you mean 'area'"),
        ("~ day", "day changes between the visits"),
        ("~ flat", "flat is constant"),
        ("~ C(flat)", "flat is constant"),
        ("~ area + I(2 * area)", "I(2 * area) is collinear with area"),
        ("~ I(3)", "3 is constant"),
        ("~ I(treated**2)", "I(treated**2) is constant"),
        ("~ elevation + area + feet", "feet is collinear with elevation:"),
        ("~ C(block) + habitat", "habitat is collinear with block"),
        ("~ C(block) * elevation + area", "coefficients for only 48 sites"),
        ("~ log(block)", "log(block) has no finite value at site s0, where block is 0"),
        ("~ log(habitat)", "has levels"),
        ("~ I(habitat**2)", "has levels"),
        ("~ elevation + elevation^2", "I(elevation**2)"),
        ("~ elevation + elevation*elevation", "I(elevation**2)"),
        ("~ log(area):log(area)", "I(log(area)**2)"),
        ("~ I(area / 0)", "no finite value"),
        ("~ Wren", "read as a species, so it is no covariate"),
        ("~ C(block) + block", "would be called block"),
        ("~ intercept", "would be called intercept"),
        ("~ elevation - 1", "no intercept"),
        ("y ~ elevation", "nothing before"),
        ("~ (area | block)", "Only intercepts can be random"),
        ("~ (1 | flat)", "(1 | flat) has only one level"),
        ("~ (1 | site)", "gives every site a level of its own"),
        ("~ C(block) + (1 | block)", "repeats the term block"),
        ("~ elevation +", "Cannot read"),
        ("~ (elevation", "Cannot read"),
        ("~ I(elevation**99)", "at most"),
        ("~ poly(elevation, 1000000000)", "at most"),
        ("~ (elevation + area)**999999999", "at most"),
        ("~ " + "*".join(f"log(area + {n})" for n in range(40)), "at most 100 terms"),
        ("~ " + "+".join(f"log(area + {n})" for n in range(101)), "at most 100 terms"),
        ("~ " + "area + " * 400, "2,000"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_formulas_are_named(formula, message):
    survey = survey_with(
        intercept=np.arange(SITES), flat=0.1, feet=SURVEY.sites["elevation"] / 0.3048 + 5
    )
    with pytest.raises(InputError, match=re.escape(message)):
        occupancy(formula, survey)


@settings(quick, max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [*"~+-*/:^(){}[]`,.'012 ", "**", "%in%", "I(", "C(", "log(", "area", "habitat", "pi"]
        ),
        max_size=8,
    )
)
def test_any_text_gives_a_design_or_the_packages_error(pieces):
    try:
        matrix = occupancy("".join(pieces)).matrix
    except InputError:
        return
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1]


@pytest.mark.parametrize(
    "code",
    [
        "open({path}, 'w')",
        "log(open({path}, 'w'))",
        "__import__('pathlib').Path({path}).touch()",
        "`area`.to_csv({path})",
        "[open({path}, 'w') for `area` in [1]]",
        "(lambda: open({path}, 'w'))()",
    ],
)
def test_no_formula_typed_or_stored_runs_python(code, tmp_path):
    code = code.format(path=repr(str(tmp_path / "ran")))
    with pytest.raises(InputError):
        occupancy(f"~ I({code})")
    stored = build_model(SURVEY, occupancy="~ area").record()
    stored["occupancy"]["terms"][1]["variables"][0]["expression"] = code
    with pytest.raises(InputError):
        Model.from_record(stored)
    assert not (tmp_path / "ran").exists()


def test_the_stored_record_rebuilds_the_model():
    formulas = {"occupancy": "~ habitat * log(area) + (1 | block)", "detection": "~ poly(day, 2)"}
    model = build_model(SURVEY, **formulas, treatment="treated").pooled_as("hybrid")
    loaded = Model.from_record(json.loads(json.dumps(model.record())))
    assert loaded == model
    first, again = Dataset.of(model, SURVEY), Dataset.of(loaded, SURVEY)
    assert np.array_equal(again.occupancy.values, first.occupancy.values)
    assert np.array_equal(again.detection.values, first.detection.values)
