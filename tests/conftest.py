import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def seed():
    """For samplers. Another CPU gives other draws, so a test must pass whatever this is."""
    return int(os.environ.get("OCCSTAN_TEST_SEED", 1))


@pytest.fixture
def made_up_sampler(monkeypatch):
    from tests.made_up import without_stan

    with without_stan():
        yield


@pytest.fixture(scope="session")
def reference():
    """Simulated surveys with answers from JAGS and unmarked."""
    return Path(__file__).parent / "reference"


@pytest.fixture(scope="session")
def shared_data():
    """Real public surveys, which are kept beside the checkout."""
    return Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skipped test is a failure in CI: {report.longrepr}"
    return report
