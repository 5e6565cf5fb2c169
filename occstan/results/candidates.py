"""The models that `select` tries. All are checked before any is fitted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from occstan.errors import InputError
from occstan.model.model import Model
from occstan.model.submodel import Submodel
from occstan.options import FitOptions
from occstan.results import request
from occstan.results.fit import Fit
from occstan.results.mle import MleFit, fit_mle
from occstan.results.plan import Plan, logger, sample_all
from occstan.spelling import option
from occstan.survey.survey import Survey

MAX_MODELS = 100
# Chains x draws x species x coefficients and levels, over all the models.
MAX_VALUES = 400_000_000


def every_pair(asked: FitOptions, *choices: str | Sequence[str] | None) -> list[FitOptions]:
    """From the occupancy formulas, the detection formulas and the models."""
    lists: list[Any] = [each if isinstance(each, list | tuple) else [each] for each in choices]
    if (count := len(lists[0]) * len(lists[1]) * len(lists[2])) > MAX_MODELS:
        raise InputError(
            f"That makes {count:,} models, and the limit is {MAX_MODELS}. Choose among the "
            "detection formulas first, and then among those of occupancy."
        )
    seed = request.choose_seed(asked.seed)
    return [
        replace(asked, occupancy=occupancy, detection=detection, model=model, seed=seed)
        for occupancy, detection, model in product(*lists)
    ]


def fit_all(survey: Survey, wanted: list[FitOptions]) -> list[Fit] | list[MleFit]:
    """Formulas that come to the same model are fitted once."""
    if wanted and request.is_by_likelihood(wanted[0]):
        models = [request.model_for_mle(survey, each) for each in wanted]
        cores, fits = request.choose_cores(wanted[0].cores), []
        for number in _distinct(models):
            logger.info("Fitting %s", _label(models[number]))
            fits.append(fit_mle(survey, models[number], cores))
        return fits
    jobs = [Plan.check(survey, each).job(each.model) for each in wanted]
    jobs = [jobs[number] for number in _distinct([job.model for job in jobs])]
    values = sum(request.values_kept(job.model, job.plan.sampler) for job in jobs)
    if values > MAX_VALUES:
        raise InputError(
            f"These models would keep {values:,} values in their draws, and the limit is "
            f"{MAX_VALUES:,}. Try fewer at a time, or a smaller {option('draws')}."
        )
    return sample_all([job._replace(label=f"{job.label}: {_label(job.model)}") for job in jobs])


def _label(model: Model) -> str:
    return f"occupancy {model.occupancy.formula}, detection {model.detection.formula}"


def _essence(submodel: Submodel) -> frozenset:
    """What is fitted, in whatever order it was typed."""
    terms = [*submodel.terms, *(trait.term for trait in submodel.pooled_traits)]
    fixed = [(frozenset(Counter(term.variables).items()), term.is_shared) for term in terms]
    return frozenset([*fixed, *(term.columns for term in submodel.random)])


def _distinct(models: list[Model]) -> list[int]:
    first: dict[Any, int] = {}
    for number, model in enumerate(models):
        first.setdefault((model.name, *map(_essence, model.submodels)), number)
    if len(first) < 2:
        raise InputError(
            f"There is nothing to choose among. Give {option('occupancy')} or "
            f"{option('detection')} two or more formulas that differ. The SSOM and maximum "
            "likelihood leave out traits and shared(), so those make no difference there."
        )
    return list(first.values())
