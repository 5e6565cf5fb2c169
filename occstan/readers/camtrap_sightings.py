"""Which observations of a Camtrap DP package are detections, and of which species."""

import re

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.readers.camtrap_package import progress, seconds
from occstan.readers.cells import STANDING, Mask, Table, first, spread
from occstan.readers.labels import positions
from occstan.readers.values import numbers
from occstan.survey.names import listing
from occstan.words import count

HIGHER_RANKS = ("kingdom", "phylum", "class", "order", "family", "genus")
OBSERVATION_TYPES = ("animal", "human", "vehicle", "blank", "unknown", "unclassified")


def sightings(
    observations: Table, deployments: Table, listed: list[str] | None, ranks: dict[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """Each animal's `camera`, `time` and `species`, which is NA if unclassified; and notes."""
    camera = positions(observations, "deploymentID", pd.Index(deployments.frame["deploymentID"]))
    is_event = _is(observations, "observationLevel", "event", ("event", "media"))
    is_animal = _is(observations, "observationType", "animal", OBSERVATION_TYPES)
    classified, waiting = progress(observations)
    # Events and media describe the same animals, so media count only where there are no events.
    counts = is_event | ~np.isin(camera, camera[is_event & classified])
    best = _best(observations, is_event, waiting)
    species = observations.cells[observations.need("scientificName")].astype("str")
    named = counts & is_animal & species.notna().to_numpy() & (camera >= 0)
    notes = []
    if (named & ~best).any():
        number = count((named & ~best).sum(), "classification")
        notes.append(f"Left out, since their picture or event has a better one: {number}.")
    named &= best & (observations.codes(STANDING) < 0 if STANDING in observations else True)

    event = np.arange(len(observations))
    if column := observations.find("eventID"):
        group = observations.groups("deploymentID", column) + len(observations)
        event = np.where(observations.codes(column) >= 0, group, event)
    waiting &= counts & best & ~(is_event & np.isin(event, event[counts & classified]))
    used = named | (waiting & (camera >= 0))
    time = pd.Series(seconds(observations.take(used), "eventStart"))
    time = time.groupby(event[used]).transform("min")  # the media of one event are of one visit
    seen = pd.DataFrame(
        {"camera": camera[used], "time": time, "species": species.where(named)[used].array}
    )
    taxa, more = _species(set(seen["species"].dropna()), listed, ranks)
    return seen[seen["species"].isin(taxa) | seen["species"].isna()], notes + more


def _is(table: Table, name: str, word: str, allowed: tuple[str, ...]) -> Mask:
    texts, codes = table.distinct(table.need(name))
    known = spread(texts.str.lower().isin(allowed), codes, False)
    if not known.all():
        where = table.where(first(~known), table.need(name))
        raise InputError(f"{where} must be one of {listing(allowed)}. Correct the cell.")
    return spread(texts.str.lower() == word, codes, False)


def _best(observations: Table, is_event: Mask, waiting: Mask) -> Mask:
    """Of one picture or event: a person's classifications, or else the machine's likeliest.

    A person may name several species. A machine's are rivals, unless each has its own box.
    """
    names = ["mediaID", "eventID", "classificationMethod", "classificationProbability"]
    media, event, method, chance = (observations.find(name) for name in names)
    subject = np.arange(len(observations))
    for column, rows in ((media, ~is_event), (event, is_event)):
        if column:
            group = observations.groups("deploymentID", column) + subject.max(initial=0) + 1
            subject = np.where(rows & (observations.codes(column) >= 0), group, subject)
    score = np.full(len(observations), np.nan)
    if chance:
        texts, codes = observations.distinct(chance)
        score = spread(numbers(texts, "."), codes, np.nan)
    by_machine = ~np.isnan(score)
    if method:
        texts, codes = observations.distinct(method)
        by_machine = np.where(
            codes < 0, by_machine, spread(texts.str.lower() == "machine", codes, False)
        )
    rank = pd.Series(np.select([waiting, by_machine], [0, 1], 2))
    top = (rank == rank.groupby(subject).transform("max")).to_numpy()
    boxes = filter(None, map(observations.find, ("bboxX", "bboxY", "individualID")))
    likeliest = (
        pd.Series(score).groupby([subject, observations.groups(*boxes), top]).transform("max")
    )
    # The pictures of one event may each show another animal, which is surely there if likely.
    return top & ~(by_machine & (score < likeliest.to_numpy()) & ~(is_event & (score > 0.5)))


def _species(
    taxa: set[str], listed: list[str] | None, ranks: dict[str, str]
) -> tuple[set[str], list[str]]:
    """The taxa to keep, and notes. A rank is optional, so the form of the name counts too."""
    binomial = {name for name in taxa if re.search(r" (?!spp?\.?$)", name)}
    kept = set(listed or (name for name in binomial if ranks.get(name) not in HIGHER_RANKS))
    notes = []
    if others := sorted(taxa - kept):
        reason = "not in the list of species" if listed else "not identified to species"
        notes.append(f"Left out as {reason}: {listing(others, 20)}.")
    if lower := sorted(name for name in kept if " ".join(name.split()[:2]) in kept - {name}):
        notes.append(
            f"Subspecies are fitted apart from their species: {listing(lower, 20)}. "
            "To join them, give them the species' name."
        )
    return kept, notes
