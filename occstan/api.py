"""Fitting and comparing models, planning the next survey, and opening what was saved."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from occstan.errors import InputError, OccstanError
from occstan.options import FitOptions, shows_options
from occstan.results import candidates, request
from occstan.results.comparison import Comparison
from occstan.results.fit import Fit
from occstan.results.folder import read_record
from occstan.results.mle import MleFit, fit_mle
from occstan.results.plan import Plan, logger, sample_all
from occstan.results.result import Result
from occstan.results.selection import Selection
from occstan.spelling import option
from occstan.survey.survey import Survey

if TYPE_CHECKING:
    from occstan.planning.advice import DesignAdvice
    from occstan.planning.calibrated import CalibratedComparison
    from occstan.study.results import StudyResults

Folder = str | os.PathLike[str]
Answer = TypeVar("Answer", bound=Result)


@overload
def fit(survey: Any, *, method: Literal["bayes"] = ..., **options: Any) -> Fit: ...
@overload
def fit(survey: Any, *, method: Literal["mle"], **options: Any) -> MleFit: ...
@shows_options
def fit(survey: Any, **options: Any) -> Fit | MleFit:
    """Fit one occupancy model.

    Args:
        survey: a `Survey`, or the detections as a path or DataFrame.
    """
    asked = FitOptions.of("fit", options)
    if not request.is_by_likelihood(asked):
        plan = Plan.check(_survey_for(Fit, survey, asked), asked)
        return _deliver(sample_all([plan.job(asked.model)])[0], asked)
    survey = _survey_for(MleFit, survey, asked)
    model = request.model_for_mle(survey, asked)
    return _deliver(fit_mle(survey, model, request.choose_cores(asked.cores)), asked)


@shows_options
def select(
    survey: Any,
    *,
    occupancy: str | Sequence[str] = "~ 1",
    detection: str | Sequence[str] = "~ 1",
    model: str | Sequence[str] | None = None,
    **options: Any,
) -> Selection:
    """Fit every pair of formulas, and rank them by PSIS-LOO or, with method="mle", by AICc.

    Args:
        survey: a `Survey`, or the detections as a path or DataFrame.
        occupancy: the formulas to try.
        detection: likewise.
        model: one or more of ssom, msom and hybrid; by default, that of `fit`.
    """
    asked = FitOptions.of("select", options)
    each = candidates.every_pair(asked, occupancy, detection, model)
    of = (MleFit if request.is_by_likelihood(asked) else Fit).kind
    fits = candidates.fit_all(_survey_for(Selection, survey, asked, of), each)
    return _deliver(Selection.of(fits), asked)


@overload
def compare(survey: Any, *, calibrate: Literal[True], **options: Any) -> "CalibratedComparison": ...
@overload
def compare(survey: Any, *, calibrate: bool = ..., **options: Any) -> Comparison: ...
@shows_options
def compare(survey: Any, **options: Any) -> Comparison:
    """Fit the SSOM, the MSOM and, given a treatment, the hybrid, and set them side by side.

    Each model gets the draws that `fit` would give it. `group` adds the grouped model.

    Args:
        survey: a `Survey`, or the detections as a path or DataFrame.
    """
    asked = FitOptions.of("compare", options)
    if not asked.calibrate:
        plan = Plan.check(_survey_for(Comparison, survey, asked), asked)
        if asked.replicates is not None:
            raise InputError(
                f"{option('replicates')} counts the surveys of {option('calibrate', True)}. "
                "Add that too."
            )
        return _deliver(plan.compare(), asked)
    from occstan.planning.calibrated import CalibratedComparison
    from occstan.planning.calibration import check_calibration

    plan = Plan.check(_survey_for(CalibratedComparison, survey, asked), asked)
    replicates = check_calibration(plan.base, asked.replicates)
    comparison = plan.compare()
    logger.info("Fitting every model to simulated surveys like this one")
    try:
        calibrated = CalibratedComparison.calibrate(comparison, replicates, plan.cores)
    except (KeyboardInterrupt, OccstanError):
        # The fits are worth keeping, but not at the cost of an earlier calibration.
        if asked.out is not None:
            with suppress(InputError):
                comparison.save(asked.out)
                logger.warning("The comparison is saved in %s, without its calibration.", asked.out)
        raise
    return _deliver(calibrated, asked)


def design(
    *,
    goal: str,
    site_cost: float,
    visit_cost: float,
    plot_cost: float | None = None,
    budget: float | None = None,
    target: float | None = None,
    pilot: Fit | Comparison | Folder | None = None,
    community: Mapping[str, Any] | Folder | None = None,
    focal: str | None = None,
    effect: float | None = None,
    outliers: bool = False,
    models: str | Sequence[str] | None = None,
    visits: int | Sequence[int] | None = None,
    max_sites: int | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    cores: int | None = None,
    out: Folder | None = None,
) -> "DesignAdvice":
    """Find the best design within a budget, or the cheapest that reaches a target.

    A design costs sites x (`site_cost` + visits x `visit_cost`), and treats half of its sites.

    Args:
        goal: "species-error", "community-power", "species-power" or "harmed-sign".
        site_cost: that of setting up one site, in any unit.
        visit_cost: that of one visit to one site.
        plot_cost: what each plot adds, where the pilot was treated in plots.
        budget: the most that a design may cost.
        target: in place of `budget`: the RMSE, power or share of right signs to reach.
        pilot: a fit or comparison, or its folder, whose species are simulated.
        community: in place of `pilot`: a TOML file, or the same as a dictionary. With neither,
            the community is the published study's.
        focal: for "species-power": a species of the pilot, or a group of the community.
        effect: for "species-power": the focal species' occupancy if treated minus that if not.
        outliers: make a tenth of the species go against the rest.
        models: those to try; by default, all.
        visits: the numbers of visits to try; by default 2, 3, 4, 6 and 8.
        max_sites: the most sites to try; by default 500.
        replicates: fresh surveys that confirm the winner. The search uses up to half as many.
        seed: the same one gives the same result. With none, one is drawn and recorded.
        cores: how many surveys are fitted at once. The result does not depend on it.
        out: a folder to save the result in. It is checked before any work is done.
    """
    options = dict(locals())
    from occstan.planning.advice import DesignAdvice
    from occstan.planning.design import check_brief, choose_community, find_design

    if out is not None:
        DesignAdvice.check_folder(out)
    source = choose_community(
        load(pilot) if isinstance(pilot, str | os.PathLike) else pilot, community
    )
    for name in ("pilot", "community", "cores", "out"):
        del options[name]
    advice = find_design(source, check_brief(source, **options), request.choose_cores(cores))
    if out is not None:
        advice.save(out)
    return advice


def load(folder: Folder) -> "Fit | MleFit | Comparison | Selection | DesignAdvice | StudyResults":
    """Open any saved result. It needs no Stan, and runs no stored code."""
    path = Path(folder).expanduser()
    record = read_record(path)
    if record["kind"] == "study":
        from occstan.study.results import StudyResults

        return StudyResults.open(path)
    if record["kind"] == "design":
        from occstan.planning.advice import DesignAdvice

        return DesignAdvice.open(path, record)
    if "calibration" in record:
        from occstan.planning.calibrated import CalibratedComparison

        return CalibratedComparison.open(path, record)
    for kind in (Fit, MleFit, Comparison, Selection):
        if record["kind"] == kind.kind:
            return kind.open(path, record)
    raise InputError(
        f"{path} holds a result of the kind {record['kind']!r}, which cannot be opened."
    )


def _survey_for(
    kind: type[Result], survey: Any, asked: FitOptions, of: str | None = None
) -> Survey:
    """Read it, and refuse before any fitting a folder in which its result could not be saved."""
    if asked.out is not None:
        kind.check_folder(asked.out)
    survey = request.survey_to_fit(survey, asked)
    if asked.out is not None and not asked.replace:
        kind.check_earlier(asked.out, survey, of)
    return survey


def _deliver(result: Answer, asked: FitOptions) -> Answer:
    if asked.out is not None:
        logger.info("Checking the fit and writing the report")
        result.save(asked.out, asked.replace)
    return result
