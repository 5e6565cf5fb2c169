"""Fitting one model in Stan and in JAGS, or in Stan beside results that JAGS gave earlier."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from occstan import __version__
from occstan.crosscheck.agreement import sampled_effects
from occstan.crosscheck.saved import read_saved_effects, read_species_order
from occstan.crosscheck.verdict import SamplerComparison
from occstan.errors import InputError
from occstan.inference import engines
from occstan.inference.launch import program_name
from occstan.inference.run import Run
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import sample_to_standard
from occstan.model.model import MODELS, Model
from occstan.options import FitOptions, shows_options
from occstan.posterior.tables import effect_labels, to_the_end
from occstan.results import request
from occstan.results.plan import Plan, logger
from occstan.spelling import option
from occstan.study.clock import cpu_seconds
from occstan.words import ENGINE_LABELS


@shows_options
def compare_samplers(
    survey: Any,
    *,
    jags_sampler: Sampler | Mapping[str, Any] | None = None,
    jags_results: Any = None,
    parameter: str | None = None,
    species_order: Any = None,
    **options: Any,
) -> SamplerComparison:
    """Set each species' treatment effect from Stan beside that from JAGS.

    Args:
        survey: a `Survey`, or the detections as a path or DataFrame.
        jags_sampler: settings that replace those of the published protocol.
        jags_results: a jagsUI summary, as a path or DataFrame. JAGS is then not run.
        parameter: the effect's name in that summary, such as "lambda".
        species_order: the species that its rows 1, 2, 3... stand for: a list of names, or a path
            or DataFrame with a `species` column.
    """
    _check_saved_options(jags_results, parameter, species_order, jags_sampler)
    asked = FitOptions.of("compare_samplers", options)
    if jags_results is not None and asked.unlisted is None:  # A saved run had just its own list.
        asked = replace(asked, unlisted=False)
    if asked.treatment is None:
        raise InputError(
            f"Samplers are compared on the treatment's effects. Give {option('treatment')}."
        )
    if asked.out is not None:
        SamplerComparison.check_folder(asked.out)
    survey = request.survey_to_fit(survey, asked)
    notes, saved = list(survey.notes), None
    if jags_results is not None:
        order = read_species_order(species_order, survey)
        saved = read_saved_effects(jags_results, str(parameter), order)
        if left_out := len(survey.species) - len(order):
            notes.append(
                f"The species order omits {left_out} species that were never detected, so Stan "
                "left them out too."
            )
        survey = survey.select(survey.species.index.isin(order))

    if asked.model is not None:
        request.require_one_of("model", asked.model, MODELS)
    plan = Plan.check(survey, asked)
    model, settings = plan.job(asked.model).model, {"stan": plan.sampler}
    labels = effect_labels(model, survey)
    if saved is None:
        settings["jags"] = request.choose_sampler(
            model, plan.data, jags_sampler, "jags", None, "jags_sampler"
        )
    elif labels["contrast"].nunique() > 1:
        raise InputError(
            "A saved summary has one effect for each species, and this model has several "
            f"contrasts. Leave out {option('jags_results')}, and JAGS will be run."
        )
    for sampler in settings.values():
        request.require_room(model, plan.data, sampler)

    versions = {"occstan": __version__}
    for sampler in settings.values():
        engines.prepare(sampler.engine, [program_name(model)])
        versions |= engines.versions(sampler.engine)
    runs = {engine: _timed(model, sampler, plan) for engine, sampler in settings.items()}
    tables = {name: sampled_effects(run).assign(cpu_seconds=s) for name, (run, s) in runs.items()}
    if saved is not None:
        tables["jags"] = saved.loc[survey.species.index].reset_index(drop=True)
    effects = pd.concat({engine: labels.join(table) for engine, table in tables.items()})
    effects = effects.rename_axis(["engine", None]).reset_index(0).reset_index(drop=True)
    effects.insert(0, "model", model.name)
    effects["ess_per_second"] = effects["ess_bulk"] / effects["cpu_seconds"]

    used = {engine: run.sampler for engine, (run, _) in runs.items()}
    divergences, effects = runs["stan"][0].chains.divergences, to_the_end(effects, "contrast")
    result = SamplerComparison(effects, model, used, divergences, plan.seed, versions, tuple(notes))
    if asked.out is not None:
        result.save(asked.out)
    return result


def _check_saved_options(results: Any, parameter: Any, order: Any, sampler: Any) -> None:
    saved, name, listed = map(option, ("jags_results", "parameter", "species_order"))
    if results is None and (parameter is not None or order is not None):
        raise InputError(f"{name} and {listed} describe {saved}. Give that too.")
    if results is not None and (parameter is None or order is None):
        raise InputError(
            f"{saved} needs {name}, the effect's name there (such as lambda), and {listed}, a "
            "file whose species column lists them as JAGS numbered them."
        )
    if results is not None and sampler is not None:
        raise InputError(f"With {saved} JAGS is not run, so leave out its settings.")


def _timed(model: Model, sampler: Sampler, plan: Plan) -> tuple[Run, float]:
    """Stan runs as in `fit`, with any reruns. JAGS runs just the once that it was asked to."""
    logger.info("Sampling with %s", ENGINE_LABELS[sampler.engine])
    started = cpu_seconds()
    run = sample_to_standard(model, plan.data, sampler, plan.seed, cores=plan.cores)
    return run, cpu_seconds() - started
