import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from occstan.study.community import Group, Scenario
from occstan.study.settings import read_study


def cell_of(study, species, sites, visits, mean=None, sd=None):
    study = study | {"design": {"species": species, "sites": sites, "visits": visits}}
    if mean is not None:
        study["community"] = study["community"] | {"effect": {"mean": mean, "sd": sd}}
    return read_study(study)[0].cells[0]


@pytest.mark.parametrize(("sites", "visits", "mean", "sd"), [(6, 2, 0, 0.25), (40, 8, 2, 1)])
def test_share_detected_matches_its_integral(tiny, sites, visits, mean, sd):
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    b0, b1, a0 = np.meshgrid(
        -1.5 + 2 * nodes, mean + sd * nodes, -0.75 + 0.5 * nodes, indexing="ij"
    )
    found = 1 - (1 - expit(a0)) ** visits
    missed = ((1 - expit(b0) * found) * (1 - expit(b0 + b1) * found)) ** (sites / 2)
    expected = 1 - np.einsum("ijk,i,j,k", missed, *[weights / weights.sum()] * 3)
    cell = cell_of(tiny, 5000, sites, visits, mean, sd)
    detected = np.mean([cell.draw(number).data.detections.any(axis=1) for number in range(4)])
    assert detected == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / 20000))


def test_truth_is_the_difference_in_occupancy_from_the_control_arm(tiny):
    replicate = cell_of(tiny, 5000, 7, 2, 2, 1).draw(1)
    b0, b1 = replicate.facts["true_occupancy"], replicate.facts["true_treatment"]
    assert replicate.effects[0] == pytest.approx(expit(b0 + b1) - expit(b0))
    assert replicate.data.occupancy.matrix[:, 1].tolist() == [-0.5] * 4 + [0.5] * 3
    assert ((replicate.facts["occupancy_quantile"] < 0.1) == (b0 < -4.063103)).all()


def test_a_survey_depends_on_its_seed_cell_and_number_alone(tiny):
    first = read_study(tiny)[0].cells[0]
    others = {
        "models": ["msom"],
        "undetected_species": "keep",
        "treatment_coding": "dummy",
        "engine": "jags",
        "priors": {"mean_sd": 1},
        "design": {"species": [30, 8], "sites": [4, 20], "visits": [3, 9]},
        "community": tiny["community"] | {"effect": {"mean": [1, -0.0], "sd": [1.0, 2]}},
    }
    (same,) = [cell for cell in read_study(tiny | others)[0].cells if cell.key == first.key]
    assert (same.draw(5).data.detections == first.draw(5).data.detections).all()
    reseeded = read_study(tiny | {"seed": 4})[0].cells[0]
    next_cell = read_study(tiny)[0].cells[1]
    for different in (first.draw(6), reseeded.draw(5), next_cell.draw(5)):
        assert not np.isin(different.effects, first.draw(5).effects).any()


def test_wrong_labels_change_the_labels_and_nothing_else(tiny, two_groups):
    design = {"species": 50, "sites": 6, "visits": 2}
    right, wrong = (
        cell.draw(1)
        for cell in read_study(tiny | {"design": design, "community": two_groups})[0].cells
    )
    assert (right.data.detections == wrong.data.detections).all()
    assert (right.labels == right.facts["group"]).all()
    assert (wrong.labels != wrong.facts["group"]).sum() == 10
    assert (right.labels == "<b>bees</b>").sum() == 35


def test_community_truth_is_on_the_scale_of_the_fit(tiny, two_groups):
    replicate = cell_of(tiny | {"community": two_groups}, 5000, 2, 2).draw(1)
    b0, b1, a0 = (replicate.facts[f"true_{n}"] for n in ("occupancy", "treatment", "detection"))
    centred = np.array([b0 + b1 / 2, b1, a0])
    terms = [(process, term.name) for process, term in replicate.model.terms]
    assert list(replicate.community) == ["<b>bees</b>", "=$flies$", "all"]
    for name, truth in replicate.community.items():
        mean, sd = np.array([[truth[*term, kind] for term in terms] for kind in ("mean", "sd")])
        members = centred if name == "all" else centred[:, replicate.labels == name]
        error = 4 * sd / np.sqrt(members.shape[1])
        assert (abs(members.mean(axis=1) - mean) < error).all()
        assert (abs(members.std(axis=1) - sd) < error).all()


@settings(derandomize=True, deadline=None)
@given(weights=st.lists(st.integers(1, 99), min_size=1, max_size=6), species=st.integers(1, 500))
def test_group_sizes_add_up_and_follow_the_shares(two_groups, weights, species):
    shares = np.array(weights) / sum(weights)
    groups = [Group(**two_groups["groups"][0] | {"share": share}) for share in shares.tolist()]
    sizes = Scenario("", tuple(groups)).sizes(species)
    assert sum(sizes) == species
    assert (abs(sizes - shares * species) < 1).all()
