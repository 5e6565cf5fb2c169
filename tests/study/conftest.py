import json

import pytest

from occstan import run_study

NORMALS = {"occupancy": {"mean": -1.5, "sd": 2}, "detection": {"mean": -0.75, "sd": 0.5}}
TINY = {
    "seed": 3,
    "replicates": 8,
    "undetected_species": "drop",
    "design": {"species": 8, "sites": [20, 30], "visits": 3},
    "community": NORMALS | {"effect": {"mean": 0, "sd": 1}},
}


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return json.dumps(value)


@pytest.fixture(scope="session")
def tiny():
    """A study of 16 small surveys. Change it with `tiny | {...}`."""
    return TINY


@pytest.fixture(scope="session")
def two_groups():
    """A community whose groups respond in opposite ways."""
    groups = [
        NORMALS | {"name": "<b>bees</b>", "share": 0.7, "effect": {"mean": 2, "sd": 0.5}},
        NORMALS | {"name": "=$flies$", "share": 0.3, "effect": {"mean": -2, "sd": 0.5}},
    ]
    return {"groups": groups, "wrong_labels": [0, 0.2]}


@pytest.fixture
def study_file(tmp_path):
    def write(study):
        path = tmp_path / "a study.toml"
        path.write_text("\n".join(f"{key} = {inline(value)}" for key, value in study.items()))
        return path

    return write


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The tiny study, run in one go by one worker."""
    return run_study(TINY, tmp_path_factory.mktemp("unbroken"), workers=1, report=False)
