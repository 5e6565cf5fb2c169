from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan import InputError
from occstan.inference.sampler import STUDY_SAMPLERS
from occstan.study.settings import Study, read_study

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def test_the_published_grid():
    study, _ = read_study(EXPERIMENTS / "paper.toml")
    assert (len(study.cells), study.cell_count, study.rows) == (540, 540, 6_075_000)
    part, _ = read_study(EXPERIMENTS / "paper.toml", replicates=50, species=[25])
    assert (part.cells, part.replicates) == (study.cells[:270], 50)


@pytest.mark.parametrize(
    "name", ["quick", "narrow_prior", "wide_prior", "centred", "undetected_kept"]
)
def test_smaller_studies_hold_the_published_studys_own_surveys(name):
    paper = {tuple(c.key.values()): c for c in read_study(EXPERIMENTS / "paper.toml")[0].cells}
    for cell in read_study(EXPERIMENTS / f"{name}.toml")[0].cells:
        same = paper[tuple(cell.key.values())]
        assert (cell.draw(7).data.detections == same.draw(7).data.detections).all()


def test_the_groups_experiment():
    study, _ = read_study(EXPERIMENTS / "groups.toml")
    assert {tuple(cell.scenario.sizes(40)) for cell in study.cells} == {(20, 20), (34, 6)}


def test_defaults_keep_every_species_and_centre_the_treatment(tiny):
    study, _ = read_study({key: tiny[key] for key in tiny if key != "undetected_species"})
    assert (study.undetected_species, study.treatment_coding) == ("keep", "centred")
    assert study.sampler.timeout is not None


@pytest.mark.parametrize("engine", ["stan", "jags"])
def test_the_sampler_table_changes_single_settings(tiny, engine):
    study, _ = read_study(tiny | {"engine": engine, "sampler": {"draws": 77, "timeout": 5}})
    assert study.sampler == STUDY_SAMPLERS[engine].model_copy(update={"draws": 77, "timeout": 5})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicate": 3}, "replicate: unknown key"),
        ({"priors": {"sd": 1}}, "priors.sd: unknown key"),
        ({"sampler": {"iterations": 1}}, "sampler.iterations: unknown key"),
        ({"sampler": {"engine": "jags"}}, "top of the file"),
        ({"seed": "1"}, "seed: should be a valid integer, not '1'"),
        ({"replicates": True}, "replicates: should be a valid integer"),
        ({"models": ["ssom", "ssom"]}, "listed twice"),
        ({"models": []}, "at least one"),
        ({"models": ["grouped"]}, "needs a community with groups"),
        ({"design": {"species": 5, "sites": 6}}, "design.visits: this key is needed"),
        ({"design": {"species": 5, "sites": 6, "visits": 1}}, "design.visits: should be greater"),
        ({"community": {}}, "give either"),
        ({"replicates": 10**15}, "surveys .* past the limit of 1,000,000"),
        ({"design": {"species": 5000, "sites": 5000, "visits": 9}}, "records in one survey"),
        ({"design": {"species": 5, "sites": [*range(2, 9000)], "visits": [2, 3]}}, "17,996 cells"),
        ({"replicates": 10**5, "design": {"species": 900, "sites": 6, "visits": 2}}, "rows"),
        ({"sampler": {"draws": 10**8}}, "draws in one fit"),
    ],
)
def test_bad_settings_are_named(tiny, change, message):
    with pytest.raises(InputError, match=message):
        read_study(tiny | change)


def test_bad_groups_are_named(tiny, two_groups):
    first, second = two_groups["groups"]
    for community, message in [
        ({"groups": [first, second | {"share": 0.2}]}, "add up to 0.9"),
        ({"groups": [first, second | {"name": first["name"]}]}, "name of its own"),
        ({"groups": [first | {"share": 0.99}, second | {"share": 0.01}]}, "leave a group empty"),
        (tiny["community"] | {"wrong_labels": 0.1}, "at least two groups"),
        (tiny["community"] | two_groups, "give either"),
        ([tiny["community"], two_groups], "each community needs a name"),
    ]:
        with pytest.raises(InputError, match=message):
            read_study(tiny | {"community": community})


def test_files(tiny, study_file, tmp_path):
    path = study_file(tiny)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_study(path)[0] == read_study(tiny)[0]
    for content, message in [
        (b"seed = ", "not a TOML"),
        (b"\xff", "UTF-8"),
        (b"#" * 2**21, "limit"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_study(path)
    with pytest.raises(InputError, match="Cannot read"):
        read_study(tmp_path / "absent.toml")


KEYS = st.sampled_from([*Study.model_fields, "species", "groups", "sd", "draws"])
VALUES = st.recursive(
    st.integers() | st.floats() | st.booleans() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(key=KEYS, value=VALUES)
def test_any_setting_gives_a_study_or_the_packages_own_error(tiny, key, value):
    try:
        assert read_study(tiny | {key: value})[0].cells
    except InputError as error:
        assert "cannot be run" in str(error)
