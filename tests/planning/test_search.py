"""The search on made-up designs, whose true quality is known."""

from collections import Counter

import numpy as np
import pytest

from occstan.planning.search import FRESH, Choice, Option, Search


def option(sites, visits=2):
    return Option(sites * (10.0 + visits), sites, visits, "msom")


class Measure:
    """Errors around `truth`, with noise that designs share and noise of their own; or successes."""

    def __init__(self, truth, seed=0, own=0.01, shared=0.0, is_share=False):
        self.settings, self.is_share = (truth, seed, own, shared), is_share
        self.used = Counter()

    def __call__(self, options, numbers):
        self.used.update((each, number) for each in options for number in numbers)
        return {each: np.array([(self.one(each, n), 1) for n in numbers]) for each in options}

    def one(self, each, number):
        truth, seed, own, shared = self.settings
        rng = np.random.default_rng([seed, number, each.sites, each.visits])
        if self.is_share:
            return rng.random() < truth(each, number)
        common = shared and shared * np.random.default_rng([seed, number]).normal()
        return truth(each, number) + own * rng.normal() + common

    def spent_on(self, wanted):
        return sum(each == wanted for each, _ in self.used)


def test_replicates_go_to_close_contenders_and_none_is_fitted_twice():
    truth = {option(10): 0.1, option(12): 0.1, option(14): 0.3}
    measure = Measure(lambda each, _: truth[each])
    choice = Search(measure, False, 60).best(list(truth))
    assert {choice.winner, *choice.ties} == {option(10), option(12)}
    assert [measure.spent_on(each) for each in truth] == [90, 90, 10]
    assert set(measure.used.values()) == {1}


def test_pairing_finds_a_small_lead_under_much_shared_noise():
    measure = Measure(lambda each, _: 0.5 - each.sites / 1000, own=0.005, shared=0.1)
    assert Search(measure, False, 60).best([option(10), option(20)]) == Choice(option(20), [])


def test_fresh_replicates_overturn_a_lucky_lead():
    def truth(each, number):
        return 0.2 if each.sites == 12 else 0.1 if number < FRESH else 0.3

    search = Search(Measure(truth), False, 60)
    assert search.best([option(10), option(12)]) == Choice(option(12), [])
    assert search.evidence(option(10)).estimate(option(10))[0] == pytest.approx(0.3, abs=0.005)


def test_among_equal_designs_the_winners_value_is_not_flattered_and_ties_are_called():
    options, values, ties = [option(sites) for sites in range(10, 22, 2)], [], []
    for seed in range(60):
        search = Search(Measure(lambda *_: 0.5, seed, is_share=True), True, 30)
        choice = search.best(options)
        values.append(search.fresh.estimate(choice.winner)[0])
        ties.append(len(choice.ties))
    # The best of six such estimates would average 0.62. Three errors of this mean are 0.035.
    assert np.mean(values) == pytest.approx(0.5, abs=0.035)
    assert np.mean(ties) > 4


def test_certain_success_is_a_tie_with_an_error_and_the_cheapest_wins():
    search = Search(Measure(lambda *_: 1, is_share=True), True, 30)
    assert search.best([option(20), option(10)]) == Choice(option(10), [option(20)])
    assert search.fresh.estimate(option(10)) == (1, 0.05)


LINES = [[option(sites, visits) for sites in range(4, 201, 2)] for visits in (4, 2, 8, 3)]


def error(each, _=None):
    return 1 / np.sqrt(each.sites * (1 - 0.6**each.visits))


@pytest.mark.parametrize("target", [0.11, 0.17, 0.33, 0.9])
def test_the_cheapest_design_is_the_one_that_trying_all_would_give(target):
    measure = Measure(error, own=1e-6)
    choice = Search(measure, False, 24).cheapest(LINES, target)
    assert choice == Choice(min(o for line in LINES for o in line if error(o) <= target), [])
    assert len({each for each, _ in measure.used}) < 30


def test_a_target_out_of_reach_has_no_winner():
    measure = Measure(error, own=1e-4)
    assert Search(measure, False, 24).cheapest(LINES, 0.01) == Choice(None, [])
    assert {each.sites for each, _ in measure.used} == {200}


def test_a_design_that_fails_on_fresh_replicates_gives_way_to_a_larger_one():
    def truth(each, number):
        return error(each) * (1.05 if number >= FRESH else 1)

    choice = Search(Measure(truth, own=1e-6), False, 24).cheapest(LINES[:1], 0.2)
    assert choice == Choice(min(o for o in LINES[0] if 1.05 * error(o) <= 0.2), [])


def test_a_noisy_search_for_power_ends_near_the_target():
    def power(each, _=None):
        return 1 - np.exp(-0.04 / error(each) ** 2)

    choices = [
        Search(Measure(power, seed, is_share=True), True, 200).cheapest(LINES, 0.8)
        for seed in range(5)
    ]
    # Three Monte Carlo errors of the confirmation.
    assert [power(choice.winner) for choice in choices] == pytest.approx([0.8] * 5, abs=0.085)
    assert all(tie.cost <= choice.winner.cost for choice in choices for tie in choice.ties)
    assert any(choice.ties for choice in choices)
