"""Finding a design with few replicates. Nothing here knows how a survey is simulated or fitted.

Replicates with the same number have the same species under every design, so comparisons are
paired. Whatever a search picks was partly lucky, so it is measured again on fresh replicates.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from occstan.model.arrays import Array
from occstan.model.model import ModelName
from occstan.study.metrics import ratio

# Fresh replicates are numbered from here, past any that a search can use.
FRESH = 1_000_001
# The search looks several times, so it is slower to rule a design out than a tie is to be broken.
SEARCH_LEVEL, TIE_LEVEL = 0.99, 0.95
FEWEST = 4


class Option(NamedTuple):
    """A design, and the model to fit to it."""

    cost: float
    sites: int
    visits: int
    model: ModelName


# For each option, replicate x (total, count): its quality is the ratio of their sums.
Measure = Callable[[Sequence[Option], range], Mapping[Option, Array]]


@dataclass
class Tally:
    """The replicates of each option so far, numbered from `start`."""

    measure: Measure
    is_share: bool
    start: int
    sums: dict[Option, Array] = field(default_factory=dict)

    def extend(self, options: Sequence[Option], replicates: int) -> None:
        """See that each option has at least this many."""
        have = {option: len(self.sums.setdefault(option, np.empty((0, 2)))) for option in options}
        for done in sorted({done for done in have.values() if done < replicates}):
            numbers = range(self.start + done, self.start + replicates)
            new = self.measure([option for option in have if have[option] == done], numbers)
            self.sums |= {option: np.vstack([self.sums[option], new[option]]) for option in new}

    def estimate(self, option: Option) -> tuple[float, float]:
        """The quality and its Monte Carlo error."""
        value, mcse, _ = ratio(*self.sums[option].T)
        return float(value), float(np.maximum(mcse, self._least_error(option)))

    def ranked(self, options: Sequence[Option]) -> list[Option]:
        """Best first, and cheapest first among equals."""
        return sorted(options, key=lambda option: (-self.lead(option, 0), option))

    def lead(self, option: Option, value: float) -> float:
        """How much better than `value` the option is."""
        lead = (self.estimate(option)[0] - value) * (1 if self.is_share else -1)
        return -np.inf if np.isnan(lead) else lead

    def settles(self, option: Option, target: float, level: float) -> bool:
        """Whether the option is clearly on one side of the target."""
        margin = _margin(self.estimate(option)[1], len(self.sums[option]), level)
        return abs(self.lead(option, target)) > margin

    def may_reach(self, option: Option, target: float) -> bool:
        return self.lead(option, target) >= 0 or not self.settles(option, target, TIE_LEVEL)

    def beats(self, winner: Option, loser: Option, level: float) -> bool:
        """Whether one is clearly ahead of another that has the same replicates."""
        (value, ahead), (other, behind) = map(self._residuals, (winner, loser))
        paired = (ahead - behind).std(ddof=1) / np.sqrt(len(ahead))
        error = max(paired, self._least_error(winner))
        return (value - other) * (1 if self.is_share else -1) > _margin(error, len(ahead), level)

    def _residuals(self, option: Option) -> tuple[float, Array]:
        (totals, counts), value = self.sums[option].T, self.estimate(option)[0]
        return value, (totals - value * counts) / (counts.mean() or np.nan)

    def _least_error(self, option: Option) -> float:
        """Nothing but successes has no scatter, yet leaves room for 3 failures (two errors)."""
        return 1.5 / max(self.sums[option][:, 1].sum(), 1) if self.is_share else 0


class Choice(NamedTuple):
    """What a search ends in. With no `winner`, no design reaches the target."""

    winner: Option | None
    ties: list[Option]


class Search:
    def __init__(self, measure: Measure, is_share: bool, replicates: int) -> None:
        self.screening = Tally(measure, is_share, 1)
        self.fresh = Tally(measure, is_share, FRESH)
        self.replicates = replicates
        self.rounds = sorted({max(FEWEST, replicates // part) for part in (6, 3, 2)})

    def best(self, options: Sequence[Option]) -> Choice:
        """Race the options: only those close to the leader go on to the next round."""
        screening, fresh, alive = self.screening, self.fresh, list(options)
        for replicates in self.rounds:
            screening.extend(alive, replicates)
            leader, *others = screening.ranked(alive)
            alive = [leader, *(o for o in others if not screening.beats(leader, o, SEARCH_LEVEL))]
            if len(alive) == 1:
                break
        # A design that was ruled out comes back if it looks as good as the leader turns out to be.
        fresh.extend([leader], self.replicates)
        finalists = [
            o for o in options if o in alive or screening.may_reach(o, fresh.estimate(leader)[0])
        ]
        fresh.extend(finalists, self.replicates)
        # Each rival is one more chance of a fluke, and a winner picked by fluke is flattered.
        level = 1 - (1 - TIE_LEVEL) / len(finalists)
        overturned = any(fresh.beats(rival, leader, level) for rival in finalists)
        winner = fresh.ranked(finalists)[0] if overturned else leader
        ties = [o for o in finalists if o != winner and not fresh.beats(winner, o, TIE_LEVEL)]
        return Choice(winner, fresh.ranked(ties))

    def cheapest(self, lines: Sequence[Sequence[Option]], target: float) -> Choice:
        """Along each line the sites rise, and so does the quality, which allows bisection."""
        while (winner := self._cheapest_screened(lines, target)) is not None:
            self.fresh.extend([winner], self.replicates)
            if self.fresh.lead(winner, target) >= 0:
                break
        limit = np.inf if winner is None else winner.cost
        rivals = [[o for o in line if o.cost <= limit and o != winner][-1:] for line in lines]
        ties = [o for last in rivals for o in last if self._is_close(o, target)]
        return Choice(winner, sorted(ties))

    def evidence(self, option: Option) -> Tally:
        """The fresh replicates, if the option has any."""
        return self.fresh if option in self.fresh.sums else self.screening

    def _cheapest_screened(self, lines: Sequence[Sequence[Option]], target: float) -> Option | None:
        """Most lines take one test: their dearest design that would still be a saving."""
        winner = None
        for line in lines:
            cheaper = [option for option in line if winner is None or option.cost < winner.cost]
            if cheaper and self._reaches(cheaper[-1], target):
                winner = cheaper[bisect_left(cheaper, True, key=lambda o: self._reaches(o, target))]
        return winner

    def _reaches(self, option: Option, target: float) -> bool:
        # Once fresh replicates have failed a design, they have failed all its smaller ones too.
        for other in self.fresh.sums:
            if other[2:] == option[2:] and other.sites >= option.sites:
                return False
        for replicates in self.rounds:
            self.screening.extend([option], replicates)
            if self.screening.settles(option, target, SEARCH_LEVEL):
                break
        return self.screening.lead(option, target) >= 0

    def _is_close(self, option: Option, target: float) -> bool:
        if option not in self.fresh.sums:
            self._reaches(option, target)
        evidence = self.evidence(option)
        return option in evidence.sums and evidence.may_reach(option, target)


def _margin(error: float, replicates: int, level: float) -> float:
    return float(error * stdtrit(replicates - 1, (1 + level) / 2))
