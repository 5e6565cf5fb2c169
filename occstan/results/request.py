"""Checking what was asked of `fit` and `compare`, before anything is built or sampled."""

import secrets
from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeVar, get_args

import loky
from pydantic import BaseModel, ValidationError

from occstan.errors import InputError
from occstan.inference import jags
from occstan.inference.sampler import FIT_SAMPLERS, Engine, Sampler
from occstan.inference.statistics import sufficient_statistics
from occstan.model.design import Design
from occstan.model.formulas import Formulas
from occstan.model.groups import Groups
from occstan.model.model import MODELS, SMALLEST_GROUP, Model, ModelName
from occstan.model.priors import Priors
from occstan.readers.read import read_survey
from occstan.survey.survey import Survey

LARGE_LOGITS, LARGE_COEFFICIENTS = 5_000, 500
# Chains x draws x species x coefficients, for each model: 320 MB.
MAX_VALUES = 40_000_000
SEEDS = 2**32

Settings = TypeVar("Settings", bound=BaseModel)


def survey_to_fit(detections: Any, **tables: Any) -> Survey:
    if not isinstance(detections, Survey):
        return read_survey(detections, **tables)
    if given := [name for name, table in tables.items() if table is not None]:
        raise InputError(f"The survey is read already: give {given[0]}= to read_survey instead.")
    return detections


def choose_model(
    name: str | None, survey: Survey, formulas: Formulas, groups: Groups | None
) -> ModelName:
    if name is None:
        return "grouped" if groups else "msom" if len(survey.species) >= SMALLEST_GROUP else "ssom"
    chosen = require_one_of("model", name, (*MODELS, "grouped"))
    if (chosen == "grouped") != bool(groups):
        raise InputError(
            "The grouped model and --group COLUMN go together. Give --group and leave out --model."
        )
    if chosen != "ssom" and len(survey.species) == 1:
        raise InputError("With one species there is nothing to pool. Use fit with the model ssom.")
    if chosen == "hybrid" and not formulas.treatment:
        raise InputError("With no treatment the hybrid is the MSOM. Give --treatment, or use msom.")
    return chosen


def choose_sampler(
    sampler: Sampler | Mapping[str, Any] | None,
    engine: str | None,
    draws: int | None,
    *,
    large: bool = False,
) -> Sampler:
    """The engine's defaults, with what was set laid over them."""
    given = _settings(Sampler, sampler).model_dump(exclude_unset=True)
    if engine is not None:
        given["engine"] = require_one_of("engine", engine, get_args(Engine))
    if draws is not None:
        given["draws"] = draws
    default = FIT_SAMPLERS[given.get("engine", "stan")]
    if large and default.engine == "stan":
        default = default.but(draws=default.draws // 2)
    return _settings(Sampler, default.model_dump() | given)


def is_large(survey: Survey, design: Design) -> bool:
    """Whether draws are costly enough that the default should be half as many."""
    statistics = sufficient_statistics(design, survey.detections)
    logits = statistics.detected.size + statistics.visits.size
    return logits > LARGE_LOGITS or statistics.linear.size > LARGE_COEFFICIENTS


def choose_priors(priors: Priors | Mapping[str, float] | None) -> Priors:
    return _settings(Priors, priors)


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


def refuse_for_mle(model: str | None, engine: str | None, **others: object) -> None:
    given = [name for name, value in others.items() if value is not None]
    given += [f"the model {model}"] * (str(model).lower() not in ("none", "ssom"))
    given += [f"the engine {engine}"] * (str(engine).lower() not in ("none", "stan"))
    if given:
        raise InputError(
            "Maximum likelihood fits each species alone, with no priors or draws, so it cannot "
            f"use {given[0]}. Leave that out, or use the method bayes."
        )


def require_room(model: Model, sampler: Sampler) -> None:
    if sampler.engine == "jags":
        jags.require_room(model)
    species, coefficients = len(model.detections), len(model.design.coefficients)
    each_draw = sampler.chains * species * coefficients
    if each_draw * sampler.draws > MAX_VALUES:
        raise InputError(
            f"{sampler.chains} chains x {sampler.draws:,} draws x {species:,} species "
            f"x {coefficients} coefficients is over the limit of {MAX_VALUES:,} "
            f"values. Keep at most {MAX_VALUES // each_draw:,} draws, or use fewer terms."
        )


def require_one_of(what: str, value: str, choices: tuple[Any, ...]) -> Any:
    if str(value).lower() not in choices:
        raise InputError(f"The {what} must be one of {', '.join(choices)}, not {value!r}.")
    return value.lower()


def _settings(kind: type[Settings], given: Any) -> Settings:
    try:
        return kind.model_validate({} if given is None else given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join([kind.__name__.lower(), *map(str, problem["loc"])])
        raise InputError(f"{name} cannot be {problem['input']!r}. {problem['msg']}.") from error
