"""Which design can I afford?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from occstan import __version__
from occstan.errors import InputError
from occstan.inference.engines import versions
from occstan.planning.advice import DesignAdvice
from occstan.planning.brief import DEFAULT_MAX_SITES, VISITS, Brief
from occstan.planning.communities import Described, Pilot, SpeciesSource
from occstan.planning.goals import GOALS
from occstan.planning.search import FEWEST, Choice, Search
from occstan.planning.surveys import choose_replicates, open_fitter
from occstan.planning.trials import Surveys, Trials
from occstan.results import request
from occstan.spelling import option
from occstan.study.settings import MAX_RECORDS
from occstan.survey.names import fold
from occstan.words import listed

# Shares of the budget that are tried too, to show what the money buys.
SMALLER_BUDGETS = (0.25, 0.5)


def choose_community(pilot: object, community: Any) -> SpeciesSource:
    if pilot is not None and community is not None:
        raise InputError(f"Give {option('pilot')} or {option('community')}, not both.")
    return Described.read(community) if pilot is None else Pilot.of(pilot)


def check_brief(
    community: SpeciesSource,
    *,
    goal: str,
    visits: int | Sequence[int] | None,
    max_sites: int | None,
    models: str | Sequence[str] | None,
    focal: str | None,
    replicates: int | None,
    seed: int | None,
    **others: Any,
) -> Brief:
    goal = request.require_one_of("goal", goal, tuple(GOALS))
    wanted = [
        request.require_one_of("model for this community", name, community.models)
        for name in _several(models, community.models)
    ]
    species, tried = community.most_species, _several(visits, VISITS)
    rows = (species + 1) * max(1, len(wanted) * len(tried))
    brief = Brief.check(
        goal=goal,
        plot_size=community.plot_size,
        visits=tried,
        max_sites=DEFAULT_MAX_SITES if max_sites is None else max_sites,
        models=[name for name in community.models if name in wanted],
        focal=_find_focal(community, focal) if goal == "species-power" else focal,
        replicates=choose_replicates(replicates, GOALS[goal].replicates, rows),
        seed=request.choose_seed(seed),
        **others,
    )
    options = brief.affordable(np.inf if brief.budget is None else brief.budget, brief.models)
    if (records := species * max(o.sites * o.visits for o in options)) > MAX_RECORDS:
        raise InputError(
            f"The largest design has {records:,} records (species x sites x visits), past the "
            f"limit of {MAX_RECORDS:,}. Lower {option('max_sites')} or {option('visits')}."
        )
    return brief


def find_design(community: SpeciesSource, brief: Brief, cores: int) -> DesignAdvice:
    surveys = Surveys(community, brief)
    notes = [*community.notes, *surveys.check()]
    with open_fitter(community.model, brief.models, cores) as fit:
        trials = Trials(surveys, fit)
        search = Search(trials, GOALS[brief.goal].is_share, brief.replicates)
        choice = run_search(search, brief)
    if trials.failures:
        notes.append(f"{trials.failures:,} fits failed, and count against their designs.")
    table = tabulate(search, choice)
    undetected = np.array([trials.undetected[each] for each in table.index])
    return DesignAdvice(
        trials=table.assign(undetected=np.divide(*undetected.T)).reset_index(drop=True),
        brief=brief,
        about=community.about,
        fits=trials.fits,
        notes=notes,
        versions=versions("stan") | {"occstan": __version__},
    )


def run_search(search: Search, brief: Brief) -> Choice:
    if brief.budget is None:
        assert brief.target is not None
        return search.cheapest(brief.lines(), brief.target)
    contenders = brief.affordable(brief.budget, brief.models)
    choice = search.best(contenders)
    assert choice.winner
    smaller = [
        each
        for share in SMALLER_BUDGETS
        for each in brief.affordable(share * brief.budget, [choice.winner.model])
        if each not in contenders
    ]
    search.fresh.extend(smaller, max(FEWEST, brief.replicates // 3))
    return choice


def tabulate(search: Search, choice: Choice) -> pd.DataFrame:
    """A row for each option that was tried, indexed by it."""
    options = sorted({*search.screening.sums, *search.fresh.sums})
    rows = []
    for each in options:
        evidence = search.evidence(each)
        value, mcse = evidence.estimate(each)
        rows.append(
            each._asdict()
            | {"value": value, "mcse": mcse, "recommended": each == choice.winner}
            | {"tied": each in choice.ties, "n": len(evidence.sums[each])}
            | {"fresh": evidence is search.fresh}
        )
    return pd.DataFrame(rows, index=pd.Index(options, tupleize_cols=False))


def _several(given: Any, default: Sequence[Any]) -> list[Any]:
    return list(default) if given is None else np.ravel(given).tolist() or list(default)


def _find_focal(community: SpeciesSource, name: str | None) -> str | None:
    """A pilot's species by name. From a file, any species, or else any of the group named."""
    names, is_pilot = community.names, isinstance(community, Pilot)
    if name is None and (not is_pilot or len(names) == 1):
        return names[0] if is_pilot else None
    matches = [name] if name in names else [n for n in names if fold(n) == fold(str(name))]
    if name is not None and len(matches) == 1:
        return matches[0]
    if not names:
        raise InputError(
            f"This community has no groups for {option('focal')} to name. Leave it out."
        )
    kind = "the pilot's species" if is_pilot else "the community's groups"
    given = "" if name is None else f", not {name!r}"
    raise InputError(f"{option('focal')} must name one of {kind}{given}. They are {listed(names)}.")
