"""Fitting one model in Stan and in JAGS, or in Stan beside results that JAGS gave earlier."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from occstan import __version__
from occstan.crosscheck.agreement import sampled_effects
from occstan.crosscheck.saved import read_saved_effects, read_species_order
from occstan.crosscheck.verdict import ENGINE_LABELS, SamplerComparison
from occstan.errors import InputError
from occstan.inference import engines
from occstan.inference.run import Posterior
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import sample_posterior
from occstan.model.formulas import Coding, build_design
from occstan.model.model import MODELS, Model
from occstan.model.priors import Priors
from occstan.results import request
from occstan.results.plan import Plan, logger
from occstan.study.clock import cpu_seconds


def compare_samplers(
    survey: Any,
    *,
    treatment: str,
    sites: Any = None,
    visits: Any = None,
    species: Any = None,
    control: str | float | None = None,
    coding: Coding = "centred",
    occupancy: str = "~ 1",
    detection: str = "~ 1",
    model: str | None = None,
    priors: Priors | Mapping[str, float] | None = None,
    draws: int | None = None,
    jags_sampler: Sampler | Mapping[str, Any] | None = None,
    jags_results: Any = None,
    parameter: str | None = None,
    species_order: Any = None,
    seed: int | None = None,
    cores: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> SamplerComparison:
    """Set each species' treatment effect from Stan beside that from JAGS.

    Arguments that `fit` has too mean the same.

    Args:
        draws: to keep from each of Stan's chains.
        jags_sampler: settings that replace those of the published protocol.
        jags_results: a jagsUI summary, as a path or DataFrame. JAGS is then not run.
        parameter: the effect's name in that summary, such as "lambda".
        species_order: the species that its rows 1, 2, 3... stand for: a list of names, or a path
            or DataFrame with a `species` column.
    """
    _check_saved_options(jags_results, parameter, species_order, jags_sampler)
    if treatment is None:
        raise InputError("Samplers are compared on the treatment's effects. Give --treatment.")
    if out is not None:
        SamplerComparison.check_folder(out)
    survey = request.survey_to_fit(survey, sites=sites, visits=visits, species=species)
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

    design, formulas = build_design(
        survey,
        treatment=treatment,
        control=control,
        coding=coding,
        occupancy=occupancy,
        detection=detection,
    )
    if model is not None:
        request.require_one_of("model", model, MODELS)
    name = request.choose_model(model, survey, formulas, None)
    plan = Plan.check(survey, design, formulas, priors, None, "stan", draws, seed, cores)
    fitted = Model(name, design, survey.detections, plan.priors)
    settings = {"stan": plan.sampler}
    if saved is None:
        settings["jags"] = request.choose_sampler(jags_sampler, "jags", None)
    for sampler in settings.values():
        request.require_room(fitted, sampler)

    versions = {"occstan": __version__}
    for sampler in settings.values():
        engines.prepare(sampler.engine, [name])
        versions |= engines.versions(sampler.engine)
    runs = {engine: _timed(fitted, sampler, plan) for engine, sampler in settings.items()}
    tables = {
        engine: sampled_effects(posterior, survey.species.index).assign(cpu_seconds=seconds)
        for engine, (posterior, seconds) in runs.items()
    }
    if saved is not None:
        tables["jags"] = saved.loc[survey.species.index]
    effects = pd.concat(tables, names=["engine", "species"]).reset_index()
    effects.insert(0, "model", name)
    effects.insert(3, "detections", [*survey.detection_counts] * 2)
    effects["ess_per_second"] = effects["ess_bulk"] / effects["cpu_seconds"]

    used = {engine: posterior.sampler for engine, (posterior, _) in runs.items()}
    divergences = runs["stan"][0].draws.divergences
    result = SamplerComparison(
        effects, formulas, fitted.priors, used, divergences, plan.seed, versions, tuple(notes)
    )
    if out is not None:
        result.save(out)
    return result


def _check_saved_options(results: Any, parameter: Any, order: Any, sampler: Any) -> None:
    if results is None and (parameter is not None or order is not None):
        raise InputError("--parameter and --species-order describe --jags-results. Give that too.")
    if results is not None and (parameter is None or order is None):
        raise InputError(
            "--jags-results needs --parameter, the effect's name there (such as lambda), and "
            "--species-order, a file whose species column lists them as JAGS numbered them."
        )
    if results is not None and sampler is not None:
        raise InputError("With --jags-results JAGS is not run, so leave out its settings.")


def _timed(model: Model, sampler: Sampler, plan: Plan) -> tuple[Posterior, float]:
    """Stan runs as in `fit`, with any reruns. JAGS runs just the once that it was asked to."""
    logger.info("Sampling with %s", ENGINE_LABELS[sampler.engine])
    started = cpu_seconds()
    posterior = sample_posterior(
        model, sampler, plan.seed, cores=plan.cores, formulas=plan.formulas
    )
    return posterior, cpu_seconds() - started
