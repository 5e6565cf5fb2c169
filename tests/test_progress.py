"""Progress in a log, on a clock that the tests move."""

import re

import pytest

import occstan
from occstan import progress
from tests.made_up import sites_with, survey_of


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(progress, "time", found := Clock())
    return found


def test_quick_work_says_nothing(clock, capsys):
    with progress.watching("Iterations", 10, True):
        progress.go_on(5, "Why.")
        progress.advance(15)
    assert capsys.readouterr().err == ""


def test_slow_work_gives_the_time_left_and_why_it_goes_on(clock, capsys):
    with progress.watching("Iterations", 100, True):
        clock.now = 10
        progress.advance(25)
        progress.advance(25)
        progress.go_on(100, "Some have not settled.")
        clock.now = 100
        progress.advance(50)
    assert capsys.readouterr().err.splitlines() == [
        "Iterations: 25 of 100, 0:00:30 left",
        "Some have not settled.",
        "Iterations: 100 of 200, 0:01:40 left",
    ]


@pytest.mark.filterwarnings("ignore::occstan.results.plan.SamplingWarning")
@pytest.mark.parametrize("engine", ["stan", "jags"])
@pytest.mark.parametrize("shown", [True, False])
def test_a_fit_counts_every_iteration(engine, shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    sampler = {"engine": engine, "warmup": 100, "draws": 510, "thin": 1}
    occstan.fit(survey_of(sites_with()), sampler=sampler, seed=1, progress=shown)
    counts = re.findall(r"([\d,]+) of ([\d,]+),", capsys.readouterr().err)
    assert bool(counts) == shown
    assert all(done == total for done, total in counts[-1:])
