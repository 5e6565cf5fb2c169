"""Fitting each model to one simulated survey, and setting the estimates beside the truth."""

import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occstan.errors import SamplingError
from occstan.inference.diagnostics import gelman_rubin
from occstan.inference.run import Posterior
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import STUDY_STANDARD, sample_posterior
from occstan.model.design import Array, Design
from occstan.model.model import Model, ModelName
from occstan.model.priors import Priors
from occstan.study.clock import cpu_seconds
from occstan.study.community import WHOLE_COMMUNITY

# Some rows of a table. Each column is an array, or one value that holds for all the rows.
Block = dict[str, Any]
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
        design: as the models are to be fitted. It must have a treatment.
        effects: each species' true treatment effect.
        seed: the seed from which each model's is made.
        labels: the group in which the grouped model pools each species.
        traits: further columns for the species' rows, such as their true coefficients.
        community: true means and sds (2 x coefficient) by label, and for `WHOLE_COMMUNITY`.
    """

    design: Design
    detections: NDArray[np.int8]
    effects: Array
    seed: int
    labels: NDArray[np.str_] | None = None
    traits: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    community: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitting:
    """How every replicate is fitted.

    Attributes:
        mean_effect: add the table mean_effects, whose rows treat the mean of the species' effects
            as one more species, numbered `MEAN_EFFECT`.
    """

    models: tuple[ModelName, ...]
    sampler: Sampler
    priors: Priors
    drop_undetected: bool = False
    mean_effect: bool = False


def fit_replicate(replicate: Replicate, fitting: Fitting) -> Iterator[tuple[str, Block]]:
    """Blocks of rows, each with the name of its table: effects, communities or fits."""
    counts = np.count_nonzero(replicate.detections == 1, axis=1)
    kept = counts > 0 if fitting.drop_undetected else np.ones(len(counts), dtype=bool)
    species = {
        "species_id": np.arange(1, len(counts) + 1),
        **replicate.traits,
        "detections": counts,
        "truth": replicate.effects,
    }
    for name in fitting.models:
        started = cpu_seconds()
        groups, index = np.array([WHOLE_COMMUNITY]), None
        if name == "grouped":
            assert replicate.labels is not None
            groups, index = np.unique(replicate.labels[kept], return_inverse=True)
        posterior, status, reason = None, "undetected", ""
        if kept.any():
            model = Model(name, replicate.design, replicate.detections[kept], fitting.priors, index)
            # Stan takes seeds below 2**31.
            seed = zlib.crc32(f"{replicate.seed} {name}".encode()) >> 1
            try:
                posterior, status = _sample(model, fitting.sampler, seed), "fitted"
            except SamplingError as error:
                status, reason = "failed", str(error)
        outcome = {
            "model": name,
            "status": status,
            "reason": reason,
            "divergences": posterior.draws.divergences if posterior else 0,
        }
        statuses = {"status": np.where(kept, status, "undetected")}
        yield "effects", outcome | statuses | species | _estimates(posterior, kept)
        if fitting.mean_effect:
            yield "mean_effects", outcome | _mean_effect(species, posterior, kept)
        if posterior and name != "ssom":
            yield "communities", {"model": name} | _community(replicate, posterior, groups)
        cost = {
            "species_fitted": int(kept.sum()) if posterior else 0,
            "rerun": posterior is not None and posterior.sampler != fitting.sampler,
            "cpu_seconds": cpu_seconds() - started,
        }
        yield "fits", outcome | cost


def _sample(model: Model, sampler: Sampler, seed: int) -> Posterior:
    """A failure that the machine caused must not be kept as the model's, so it is tried again.

    The seed stays the same: a failure of the fit itself repeats, and nothing is drawn anew.
    """
    started = time.monotonic()
    try:
        return sample_posterior(model, sampler, seed, standard=STUDY_STANDARD)
    except SamplingError:
        # A timeout stands, unless it came so late that the whole run must have been suspended.
        if sampler.timeout and 0 <= time.monotonic() - started - sampler.timeout < LATE_SECONDS:
            raise
    return sample_posterior(model, sampler, seed, standard=STUDY_STANDARD)


def _estimates(posterior: Posterior | None, kept: NDArray[np.bool_]) -> Block:
    """The posterior of each species' effect, and NaN for those that were not fitted."""
    names = (*SUMMARIES, "gelman_rubin")
    values = np.full((len(names), len(kept)), np.nan)
    if posterior:
        summary = posterior.effect_summary
        assert summary is not None and posterior.effects is not None
        values[:, kept] = [*(summary[name] for name in SUMMARIES), gelman_rubin(posterior.effects)]
    return dict(zip(names, values, strict=True))


def _mean_effect(species: Block, posterior: Posterior | None, kept: NDArray[np.bool_]) -> Block:
    if posterior and posterior.effects is not None:
        posterior = replace(posterior, effects=posterior.effects.mean(axis=2, keepdims=True))
    return {
        "species_id": MEAN_EFFECT,
        "detections": species["detections"].sum(),
        "truth": species["truth"][kept].mean() if kept.any() else np.nan,
        **_estimates(posterior, np.array([True])),
    }


def _community(replicate: Replicate, posterior: Posterior, groups: NDArray[np.str_]) -> Block:
    """A row for the mean and for the sd of each coefficient that was pooled, in each group."""
    pooled = ~np.isnan(posterior.draws.community[0, 0])
    group, parameter, coefficient = np.nonzero(pooled)
    unknown = np.full(pooled.shape[1:], np.nan)
    process, term = np.array(replicate.design.coefficients)[coefficient].T
    summary = posterior.community_summary
    return {
        "group": groups[group],
        "process": process,
        "term": term,
        "parameter": np.array(["mean", "sd"])[parameter],
        "truth": np.array([replicate.community.get(name, unknown) for name in groups])[pooled],
        **{name: summary.get(name, np.empty(0)) for name in SUMMARIES},
    }
