from textwrap import dedent

import pytest

from occstan import read_survey
from occstan.spelling import as_flags


@pytest.fixture(autouse=True)
def flags():
    """Messages name options as the command does."""
    with as_flags():
        yield


@pytest.fixture
def write(tmp_path):
    """Save indented text as a file."""

    def write(name, text):
        path = tmp_path / name
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8", newline="")
        return path

    return write


@pytest.fixture
def read(write):
    """Read a survey from the text of its files, where | also ends a line."""

    def read(detections, **options):
        options["detections"] = detections
        for role in ("detections", "sites", "visits", "species"):
            if isinstance(options.get(role), str):
                options[role] = write(f"{role}.csv", options[role].replace("|", "\n"))
        return read_survey(**options)

    return read
