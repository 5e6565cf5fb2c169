"""Fitting models to a survey, comparing them, and opening what was saved."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from occstan.engines.sampler import Sampler
from occstan.errors import InputError
from occstan.model.formulas import Coding, build_design
from occstan.model.groups import Groups
from occstan.model.priors import Priors
from occstan.results import request
from occstan.results.comparison import Comparison
from occstan.results.fit import Fit
from occstan.results.folder import read_record
from occstan.results.mle import MleFit, fit_mle
from occstan.results.plan import Plan, logger
from occstan.results.result import Result

if TYPE_CHECKING:
    from occstan.study.results import StudyResults

Folder = str | os.PathLike[str]
Answer = TypeVar("Answer", bound=Result)


@overload
def fit(survey: Any, *, method: Literal["bayes"] = ..., **options: Any) -> Fit: ...
@overload
def fit(survey: Any, *, method: Literal["mle"], **options: Any) -> MleFit: ...
def fit(  # type: ignore[misc]
    survey: Any,
    *,
    sites: Any = None,
    visits: Any = None,
    species: Any = None,
    treatment: str | None = None,
    control: str | float | None = None,
    coding: Coding = "centred",
    occupancy: str = "~ 1",
    detection: str = "~ 1",
    model: str | None = None,
    method: str = "bayes",
    group: str | None = None,
    priors: Priors | Mapping[str, float] | None = None,
    sampler: Sampler | Mapping[str, Any] | None = None,
    engine: str | None = None,
    draws: int | None = None,
    seed: int | None = None,
    cores: int | None = None,
    out: Folder | None = None,
) -> Fit | MleFit:
    """Fit one occupancy model.

    Args:
        survey: a `Survey`, or the detections as a path or DataFrame. These are then read with
            `sites`, `visits` and `species`; `read_survey` has further options.
        treatment: the site column whose effect is wanted.
        control: its untreated level, unless that is 0, false or "control".
        coding: "centred" gives both arms one prior; "dummy" codes them 0 and 1.
        occupancy: a formula of site covariates, which the treatment joins.
        detection: a formula of site and visit covariates.
        model: "ssom", "msom" or "hybrid". The default is the MSOM, given three species or more.
        method: "bayes", or "mle" for single-species models by maximum likelihood.
        group: a column of the species table, within whose groups species are pooled.
        sampler: settings that replace the engine's defaults; `engine` and `draws` replace these.
        engine: "stan" or "jags".
        draws: to keep from each chain.
        seed: the same one gives the same result. With none, one is drawn and recorded.
        cores: how many chains run at once. The default is all that the machine allows.
        out: a folder to save the result in. It is checked before any work is done.
    """
    by_likelihood = request.require_one_of("method", method, ("bayes", "mle")) == "mle"
    if out is not None:
        (MleFit if by_likelihood else Fit).check_folder(out)
    survey = request.survey_to_fit(survey, sites=sites, visits=visits, species=species)
    _, formulas = build_design(
        survey,
        occupancy=occupancy,
        detection=detection,
        treatment=treatment,
        control=control,
        coding=coding,
    )
    if by_likelihood:
        request.refuse_for_mle(
            model, engine, group=group, priors=priors, sampler=sampler, draws=draws
        )
        return _deliver(fit_mle(survey, formulas), out)
    groups = None if group is None else Groups.learn(survey, group)
    plan = Plan.check(survey, priors, sampler, engine, draws, seed, cores)
    return _deliver(plan.fit(model, formulas, groups), out)


def compare(
    survey: Any,
    *,
    sites: Any = None,
    visits: Any = None,
    species: Any = None,
    treatment: str | None = None,
    control: str | float | None = None,
    coding: Coding = "centred",
    occupancy: str = "~ 1",
    detection: str = "~ 1",
    group: str | None = None,
    priors: Priors | Mapping[str, float] | None = None,
    sampler: Sampler | Mapping[str, Any] | None = None,
    engine: str | None = None,
    draws: int | None = None,
    seed: int | None = None,
    cores: int | None = None,
    out: Folder | None = None,
) -> Comparison:
    """Fit the SSOM, the MSOM and, given a treatment, the hybrid, and set them side by side.

    The arguments are those of `fit`, and each model gets the draws that `fit` would give it.
    `group` adds the grouped model.
    """
    if out is not None:
        Comparison.check_folder(out)
    survey = request.survey_to_fit(survey, sites=sites, visits=visits, species=species)
    _, formulas = build_design(
        survey,
        occupancy=occupancy,
        detection=detection,
        treatment=treatment,
        control=control,
        coding=coding,
    )
    groups = None if group is None else Groups.learn(survey, group)
    plan = Plan.check(survey, priors, sampler, engine, draws, seed, cores)
    return _deliver(plan.compare(formulas, groups), out)


def load(folder: Folder) -> "Fit | MleFit | Comparison | StudyResults":
    """Open a saved fit, comparison or study. It needs no Stan, and runs no stored code."""
    path = Path(folder).expanduser()
    record = read_record(path)
    if record["kind"] == "study":
        from occstan.study.results import StudyResults

        return StudyResults.open(path)
    for kind in (Fit, MleFit, Comparison):
        if record["kind"] == kind.kind:
            return kind.open(path, record)
    raise InputError(
        f"{path} holds a result of the kind {record['kind']!r}, which cannot be opened."
    )


def _deliver(result: Answer, out: Folder | None) -> Answer:
    if out is not None:
        logger.info("Checking the fit and writing the report")
        result.save(out)
    return result
