"""Fitting each model to one simulated survey, and setting the estimates beside the truth."""

import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from occstan.errors import SamplingError
from occstan.inference.diagnostics import gelman_rubin
from occstan.inference.launch import program_name
from occstan.inference.run import Run
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import STUDY_STANDARD, sample_to_standard
from occstan.inference.summary import summarise
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Parameter
from occstan.model.groups import Groups
from occstan.model.model import Model, ModelName
from occstan.model.priors import Priors
from occstan.model.unlisted import with_room
from occstan.study.clock import cpu_seconds

# Some rows of a table. Each column is an array, or one value that holds for all the rows.
Block = dict[str, Any]
Undetected = Literal["keep", "drop", "unlisted"]
SUMMARIES = (
    *("mean", "sd", "lower", "median", "upper", "p_positive"),
    *("rhat", "ess_bulk", "ess_tail"),
)
MEAN_EFFECT = 0
LATE_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Replicate:
    """A simulated survey and the truth behind it.

    Attributes:
        model: which each of those to be fitted pools in its own way. It must have a treatment.
        effects: the true ones, contrast x species.
        seed: the seed from which each model's is made.
        labels: the group in which the grouped model pools each species.
        facts: further columns for the species' rows, such as their true coefficients.
        community: each community's true means and sds, by its name.
    """

    model: Model
    data: Dataset
    effects: Array
    seed: int
    labels: NDArray[np.str_] | None = None
    facts: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    community: Mapping[str, Mapping[Parameter, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitting:
    """How every replicate is fitted.

    Attributes:
        undetected: keep the species that were never detected, drop them, or drop them and have
            the pooled models allow for unlisted ones.
        mean_effect: add the table mean_effects, whose rows treat the mean of the species' effects
            as one more species, numbered `MEAN_EFFECT`.
    """

    models: tuple[ModelName, ...]
    sampler: Sampler
    priors: Priors
    undetected: Undetected = "keep"
    mean_effect: bool = False

    def programs(self, like: Model | None = None) -> tuple[str, ...]:
        """Those that fit replicates with the terms of `like`, or else with a study's."""
        names = [program_name(like.pooled_as(name)) if like else name for name in self.models]
        return (*names, *["general"] * (self.undetected == "unlisted"))


def fit_replicate(replicate: Replicate, fitting: Fitting) -> Iterator[tuple[str, Block]]:
    """Blocks of rows, each with the name of its table: effects, communities or fits."""
    counts = np.count_nonzero(replicate.data.detections == 1, axis=1)
    kept = (counts > 0) | (fitting.undetected == "keep")
    species = {
        "species_id": np.arange(1, len(counts) + 1),
        **replicate.facts,
        "detections": counts,
    }
    base = replace(replicate.model.of_species(np.flatnonzero(kept)), priors=fitting.priors)
    data = replace(replicate.data, detections=replicate.data.detections[kept])
    if fitting.undetected == "unlisted":
        base = with_room(base, data)
    for name in fitting.models:
        started = cpu_seconds()
        run, status, reason = None, "undetected", ""
        if kept.any():
            model = base.pooled_as(name, _groups(replicate, kept) if name == "grouped" else None)
            # Stan takes seeds below 2**31.
            seed = zlib.crc32(f"{replicate.seed} {name}".encode()) >> 1
            try:
                run, status = _sample(model, data, fitting.sampler.for_model(model), seed), "fitted"
            except SamplingError as error:
                status, reason = "failed", str(error)
        outcome = {
            "model": name,
            "status": status,
            "reason": reason,
            "divergences": run.chains.divergences if run else 0,
        }
        statuses = {"status": np.where(kept, status, "undetected")}
        estimates = _estimates(run.effect_draws, run.effect_summary) if run else {}
        for contrast, truth in enumerate(replicate.effects):
            rows = outcome | {"contrast": contrast}
            own = {key: each.reshape(-1, base.species)[contrast] for key, each in estimates.items()}
            yield "effects", rows | statuses | species | {"truth": truth} | _spread(own, kept)
            if fitting.mean_effect:
                yield "mean_effects", rows | _mean_effect(counts, truth[kept], run, contrast)
        if run and run.model.communities:
            yield "communities", {"model": name} | _communities(replicate, run)
        cost = {
            "species_fitted": base.species if run else 0,
            "rerun": run is not None and run.sampler != fitting.sampler.for_model(run.model),
            "cpu_seconds": cpu_seconds() - started,
        }
        yield "fits", outcome | cost


def _groups(replicate: Replicate, kept: NDArray[np.bool_]) -> Groups:
    assert replicate.labels is not None
    names, index = np.unique(replicate.labels[kept], return_inverse=True)
    return Groups(column="label", names=names.tolist(), index=index.tolist())


def _sample(model: Model, data: Dataset, sampler: Sampler, seed: int) -> Run:
    """A failure that the machine caused must not be kept as the model's, so it is tried again.

    The seed stays the same: a failure of the fit itself repeats, and nothing is drawn anew.
    """
    started = time.monotonic()
    try:
        return sample_to_standard(model, data, sampler, seed, standard=STUDY_STANDARD)
    except SamplingError:
        # A timeout stands, unless it came so late that the whole run must have been suspended.
        if sampler.timeout and 0 <= time.monotonic() - started - sampler.timeout < LATE_SECONDS:
            raise
    return sample_to_standard(model, data, sampler, seed, standard=STUDY_STANDARD)


def _estimates(draws: Array, summary: dict[str, Array]) -> dict[str, Array]:
    return summary | {"gelman_rubin": gelman_rubin(draws)}


def _spread(estimates: dict[str, Array], kept: NDArray[np.bool_]) -> Block:
    """Over all the species, with NaN for those that were not fitted."""
    names = (*SUMMARIES, "gelman_rubin")
    values = np.full((len(names), len(kept)), np.nan)
    if estimates:
        values[:, kept] = [estimates[name] for name in names]
    return dict(zip(names, values, strict=True))


def _mean_effect(counts: Array, truth: Array, run: Run | None, contrast: int) -> Block:
    estimates = {}
    if run:
        means = run.effects[:, :, contrast].mean(axis=2, keepdims=True)
        estimates = _estimates(means, summarise(means))
    return {
        "species_id": MEAN_EFFECT,
        "detections": counts.sum(),
        "truth": truth.mean() if len(truth) else np.nan,
        **_spread(estimates, np.array([True])),
    }


def _communities(replicate: Replicate, run: Run) -> Block:
    """A row for the mean and for the sd of each coefficient that was pooled, in each group."""
    (quantities, summary), names = run.community_summary, list(run.model.communities)
    groups = [names[each.subject] for each in quantities]
    keys = [Parameter(each.process, each.term, each.kind) for each in quantities]
    truth = [
        replicate.community.get(g, {}).get(k, np.nan) for g, k in zip(groups, keys, strict=True)
    ]
    columns = dict(zip(("process", "term", "parameter"), np.array(keys).T, strict=True))
    columns |= {"group": np.array(groups), "truth": np.array(truth), **summary}
    order = np.argsort([each.subject for each in quantities], kind="stable")
    return {name: column[order] for name, column in columns.items()}
