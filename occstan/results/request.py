"""Checking what was asked of `fit` and `compare`, before anything is built or sampled."""

import inspect
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar, get_args

import loky
from pydantic import BaseModel, ValidationError

from occstan.errors import InputError
from occstan.inference import jags
from occstan.inference.sampler import FIT_SAMPLERS, Engine, Sampler, learns_scales
from occstan.inference.statistics import sufficient_statistics
from occstan.model.building import build_model
from occstan.model.coordinates import find_coordinates
from occstan.model.dataset import Dataset
from occstan.model.groups import SMALLEST_GROUP, Groups
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import MODELS, Model, ModelName
from occstan.model.priors import Priors
from occstan.model.unlisted import with_extras, with_room
from occstan.options import FitOptions
from occstan.readers.read import read_survey
from occstan.readers.stacked import unstacked
from occstan.spelling import option
from occstan.survey.survey import Survey
from occstan.words import listed

LARGE_LOGITS, LARGE_COEFFICIENTS = 5_000, 500
# With so many units the posterior is nearly normal, and each draw is worth about two.
MANY_UNITS = 2_000
# Chains x draws x species x coefficients, or x levels of random effects, for each model.
MAX_VALUES, MAX_RANDOM_VALUES = 40_000_000, 150_000_000
SEEDS = 2**32

Settings = TypeVar("Settings", bound=BaseModel)


def survey_to_fit(detections: Any, options: FitOptions) -> Survey:
    tables = {name: getattr(options, name) for name in ("sites", "visits", "species")}
    if not isinstance(survey := detections, Survey):
        survey = read_survey(detections, **tables)
    elif given := [name for name, table in tables.items() if table is not None]:
        raise InputError(f"The survey is read already: give {given[0]}= to read_survey instead.")
    return survey if options.independent_sites else unstacked(survey)


def model_of(survey: Survey, options: FitOptions) -> Model:
    names = list(inspect.signature(build_model).parameters)[1:]
    model = build_model(survey, **{name: getattr(options, name) for name in names})
    if options.coordinates is not None:
        model = replace(model, coordinates=find_coordinates(survey, options.coordinates))
    traits = [trait.by.name for each in model.submodels for trait in each.traits]
    is_pooled = str(options.model).lower() != "ssom" and model.species >= SMALLEST_GROUP
    is_called_for = survey.lacks_checklist and is_pooled and not is_by_likelihood(options)
    if not (is_called_for if options.unlisted is None else options.unlisted):
        return model
    if traits:
        raise InputError(
            f"Nobody knows the {traits[0]} of an unlisted species. Leave out either that trait "
            f"or {option('unlisted', True)}."
        )
    return with_room(model, Dataset.of(model, survey))


def require_one_community(model: Model) -> None:
    if model.unlisted and not model.extras:
        raise InputError(
            "Unlisted species can only be inferred from one community of them all, which the "
            f"{MODEL_LABELS[model.name]} lacks. Use {option('model', 'msom')} with no groups, "
            "or leave out "
            f"{option('unlisted', True)}."
        )


def choose_model(name: str | None, base: Model, groups: Groups | None) -> ModelName:
    if name is None:
        return "grouped" if groups else "msom" if base.species >= SMALLEST_GROUP else "ssom"
    chosen = require_one_of("model", name, (*MODELS, "grouped"))
    if (chosen == "grouped") != bool(groups):
        raise InputError(
            f"The grouped model and {option('group')} go together. Give {option('group')} and "
            f"leave out {option('model')}."
        )
    if chosen != "ssom" and base.species == 1:
        raise InputError("With one species there is nothing to pool. Use fit with the model ssom.")
    if chosen == "hybrid" and not base.treatment:
        raise InputError(
            f"With no treatment the hybrid is the MSOM. Give {option('treatment')}, or use msom."
        )
    return chosen


def choose_sampler(
    model: Model,
    data: Dataset,
    sampler: Sampler | Mapping[str, Any] | None,
    engine: str | None,
    draws: int | None,
    argument: str = "sampler",
) -> Sampler:
    """The engine's defaults for this model, with what was set laid over them.

    Args:
        argument: what the user knows `sampler` as.
    """
    checked = _settings(Sampler, sampler, lambda name: option(f"{argument}.{name}"))
    given = checked.model_dump(exclude_unset=True)
    if engine is not None:
        given["engine"] = require_one_of("engine", engine, get_args(Engine))
    if draws is not None:
        given["draws"] = draws
    pooled = model.pooled_as("msom")
    default = FIT_SAMPLERS[given.get("engine", "stan")].for_model(pooled)
    if default.engine == "stan" and (model.random or model.unlisted or _is_large(data)):
        default = default.but(draws=default.draws // 2)
        if not learns_scales(pooled):
            default = default.but(warmup=50)
            if len(data.occupancy) >= MANY_UNITS:
                default = default.but(draws=400)
        if model.random:  # The more parameters, the lower the best acceptance rate.
            default = default.but(adapt_delta=0.7)
    return _settings(Sampler, default.model_dump() | given, option)


def _is_large(data: Dataset) -> bool:
    """Whether draws are costly enough that the default should be half as many."""
    statistics = sufficient_statistics(data)
    logits = statistics.detected.size + statistics.visits.size
    return logits > LARGE_LOGITS or statistics.linear.size > LARGE_COEFFICIENTS


def choose_priors(priors: Priors | Mapping[str, float] | None) -> Priors:
    return _settings(Priors, priors, lambda name: option(f"priors.{name}"))


def choose_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbelow(SEEDS)
    if not isinstance(seed, Integral) or not 0 <= seed < SEEDS:
        raise InputError(f"The seed must be a whole number from 0 to {SEEDS - 1}, not {seed!r}.")
    return int(seed)


def choose_cores(cores: int | None) -> int:
    if cores is None:
        return loky.cpu_count()  # This heeds a container's or a cluster's limits.
    if not isinstance(cores, Integral) or cores < 1:
        raise InputError(f"The number of cores must be a whole number from 1, not {cores!r}.")
    return int(cores)


def is_by_likelihood(options: FitOptions) -> bool:
    return require_one_of("method", options.method, ("bayes", "mle")) == "mle"


def model_for_mle(survey: Survey, options: FitOptions) -> Model:
    model = model_of(survey, options)
    names = ("group", "priors", "sampler", "draws", "coordinates")
    given = [f"the {name}" for name in names if getattr(options, name) is not None]
    given += ["unlisted species"] * bool(options.unlisted)
    given += [f"the model {options.model}"] * (str(options.model).lower() not in ("none", "ssom"))
    given += [f"the engine {options.engine}"] * (
        str(options.engine).lower() not in ("none", "stan")
    )
    if given:
        raise InputError(
            "Maximum likelihood fits each species alone, with no priors or draws, so it cannot "
            f"use {given[0]}. Leave that out, or use the method bayes."
        )
    if model.random:
        terms = listed(term.name for _, term in model.random)
        others = ""
        if any("season" in term.columns for _, term in model.random):
            others = (
                f" Or read just one season, with {option('season')}. Years that are stacked as "
                f"sites count as independent with {option('independent_sites', True)}."
            )
        if model.treatment and model.treatment.plots:
            others += (
                " If the sites are independent, leave such terms out and add "
                f"{option('independent_sites', True)}."
            )
        raise InputError(
            f"Maximum likelihood cannot fit random effects, and this model has {terms}. Leave out "
            f"{option('method', 'mle')}, to fit it with priors.{others}"
        )
    return model


def values_kept(model: Model, sampler: Sampler) -> int:
    width = sum(term.width for each in model.submodels for term in each.all_terms)
    return sampler.chains * sampler.draws * model.species * width


def most_draws(model: Model, sampler: Sampler, options: FitOptions) -> int:
    """Thinning wastes draws, so a fit that goes on keeps more, unless a number was asked for."""
    given = _settings(Sampler, options.sampler, str).model_fields_set
    if options.draws is not None or "draws" in given:
        return sampler.draws
    return int(sampler.draws * min(2.5, max(MAX_VALUES / values_kept(model, sampler), 1)))


def require_room(model: Model, data: Dataset, sampler: Sampler) -> None:
    if sampler.engine == "jags":
        jags.require_room(with_extras(model, data))
    for what, width, limit in [
        ("coefficients", sum(term.width for _, term in model.terms), MAX_VALUES),
        ("levels of random effects", sum(t.width for _, t in model.random), MAX_RANDOM_VALUES),
    ]:
        each_draw = sampler.chains * (species := model.species + model.extras) * width
        if each_draw * sampler.draws > limit:
            raise InputError(
                f"{sampler.chains} chains x {sampler.draws:,} draws x {species:,} species "
                f"x {width:,} {what} is over the limit of {limit:,} values. Keep at most "
                f"{limit // each_draw:,} draws, or use fewer terms."
            )


def require_one_of(what: str, value: str, choices: tuple[Any, ...]) -> Any:
    if str(value).lower() not in choices:
        raise InputError(f"The {what} must be one of {', '.join(choices)}, not {value!r}.")
    return value.lower()


def _settings(kind: type[Settings], given: Any, spell: Callable[[str], str]) -> Settings:
    try:
        return kind.model_validate({} if given is None else given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = spell(str(problem["loc"][0])) if problem["loc"] else f"The {kind.__name__.lower()}"
        raise InputError(f"{name} cannot be {problem['input']!r}. {problem['msg']}.") from error
