"""Visits that cannot be used as they stand: those with no effort, and those with a gap."""

from dataclasses import replace

import numpy as np

from occstan.errors import InputError
from occstan.readers.cells import Mask, first
from occstan.readers.choices import Choices
from occstan.readers.columns import words
from occstan.readers.covariates import Covariate
from occstan.readers.detections import place
from occstan.readers.gather import Gathered
from occstan.readers.questions import naming, question
from occstan.readers.visit_table import UNNAMED_VALUE
from occstan.spelling import option
from occstan.survey.names import fold, listing
from occstan.words import count

EFFORT_WORDS = {"effort", "nights", "trapnights", "days", "duration", "active", UNNAMED_VALUE}


def unusable_visits(gathered: Gathered, found: Mask, choices: Choices) -> tuple[Mask, list[str]]:
    """The visits to leave out, and notes. `found` marks those that detected anything."""
    unusable, notes = _without_effort(gathered, found, choices)
    for name in choices.drop_gaps:
        level, name = _named(gathered, name, option("drop_gaps", [name]))
        if level[name].only_gaps:
            gaps = gathered.by_visit(level[name], level is gathered.sites).isna().to_numpy()
            number = count((gaps & ~unusable).sum(), "visit")
            notes.append(f"Left out for having no {name!r}: {number}, of {len(gaps):,}.")
            unusable = unusable | gaps
    return unusable, notes


def _without_effort(gathered: Gathered, found: Mask, choices: Choices) -> tuple[Mask, list[str]]:
    given = choices.columns.given.get("effort")
    names = [_named(gathered, name, naming("effort", name))[1] for name in given or []]
    if given is None:
        names = [name for name in gathered.visits if EFFORT_WORDS.intersection(words(name))]
        names += [name for name in gathered.sites if fold(name) == "effort"]
        names.sort(key=lambda name: fold(name) != "effort")
    for name in names:
        covariate = (gathered.sites | gathered.visits)[name]
        effort = gathered.by_visit(covariate, name in gathered.sites)
        if covariate.kind not in ("number", "boolean") or effort.min() != 0:
            continue  # a standardised effort has a zero in its middle
        idle = (effort == 0).to_numpy()
        if given is None and fold(name) != "effort":
            if (idle & found).any():
                continue
            raise question(
                f"{name!r} is 0 at {count(idle.sum(), 'visit')}, and none of them found anything.",
                {
                    naming("effort", name): "if it is the effort, so that they were not made",
                    naming("effort"): "if they were made",
                },
            )
        if (idle & found).any():
            raise InputError(
                f"{name!r} is 0 at {place(gathered.keys.iloc[first(idle & found)])}, yet something "
                f"was detected. Correct it, or add {naming('effort')} if 0 does not mean no visit."
            )
        return idle, [f"Left out as not made, since {name!r} is 0: {count(idle.sum(), 'visit')}."]
    return np.zeros(len(found), dtype=bool), []


def fill_or_offer(gathered: Gathered, choices: Choices) -> list[str]:
    """Fill the gaps that the user chose to, and offer both remedies for the others."""
    notes = []
    for name in choices.fill_gaps:
        level, name = _named(gathered, name, option("fill_gaps", [name]))
        covariate, values = level[name], level[name].values
        if not _has_mean(covariate):
            raise InputError(
                f"{name!r} holds no numbers, so it has no mean to fill its gaps with. "
                f"Leave those visits out with {option('drop_gaps', [name])}."
            )
        if covariate.only_gaps:
            level[name] = Covariate(values.fillna(values.mean()), covariate.kind)
            number = count(values.isna().sum(), "site" if level is gathered.sites else "visit")
            notes.append(f"Given the mean {name!r}, {values.mean():g}, for having none: {number}.")
    for level in (gathered.sites, gathered.visits):
        for name, covariate in level.items():
            if covariate.only_gaps and covariate.values.isna().mean() <= 0.5:
                offer = f"Or leave those visits out with {option('drop_gaps', [name])}"
                if _has_mean(covariate):
                    offer += f", or fill the gaps with the mean with {option('fill_gaps', [name])}"
                level[name] = replace(covariate, problem=f"{covariate.problem} {offer}.")
    return notes


def _has_mean(covariate: Covariate) -> bool:
    return covariate.kind not in ("text", "boolean")


def _named(gathered: Gathered, name: str, asked: str) -> tuple[dict[str, Covariate], str]:
    for level in (gathered.visits, gathered.sites):
        for spelt in level:
            if fold(spelt) == fold(name):
                return level, spelt
    known = listing([*gathered.visits, *gathered.sites], 12) or "none"
    raise InputError(f"{asked} names no covariate. The survey has {known}.")
