"""Sampling the models of a fit or a comparison, once every one of them has been checked."""

import logging
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from threadpoolctl import threadpool_limits

from occstan import __version__, progress
from occstan.inference import engines
from occstan.inference.launch import program_name
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import sample_to_standard
from occstan.inference.toolchain.process import side_by_side
from occstan.model.building import with_treatment_in_detection
from occstan.model.dataset import Dataset
from occstan.model.groups import Groups
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import Model
from occstan.options import FitOptions
from occstan.results import request
from occstan.results.comparison import Comparison
from occstan.results.fit import Fit
from occstan.results.result import describe
from occstan.survey.survey import Survey

logger = logging.getLogger("occstan")


class SamplingWarning(UserWarning):
    """The draws fall short, even after a more careful run."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What all the models of one call share. Each is `base`, pooled in its own way."""

    survey: Survey
    base: Model
    data: Dataset
    groups: Groups | None
    sampler: Sampler
    seed: int
    cores: int
    shows_progress: bool
    most_draws: int

    @classmethod
    def check(cls, survey: Survey, options: FitOptions) -> Self:
        base = replace(
            request.model_of(survey, options), priors=request.choose_priors(options.priors)
        )
        groups = None if options.group is None else Groups.learn(survey, options.group)
        data = Dataset.of(base, survey)
        sampler = request.choose_sampler(base, data, options.sampler, options.engine, options.draws)
        seed, cores = request.choose_seed(options.seed), request.choose_cores(options.cores)
        most = request.most_draws(base, sampler, options)
        return cls(survey, base, data, groups, sampler, seed, cores, options.progress, most)

    def model(self, name: str | None, groups: Groups | None = None) -> Model:
        return self.base.pooled_as(request.choose_model(name, self.base, groups), groups)

    def job(self, name: str | None) -> "Sampling":
        """The one model of a fit."""
        request.require_one_community(model := self.model(name, self.groups))
        return Sampling(self, model, self.data, MODEL_LABELS[model.name])

    def compare(self) -> Comparison:
        names = ["ssom", "msom"] + ["hybrid"] * bool(self.base.treatment)
        models = {name: self.model(name) for name in names}
        if self.groups:
            models["grouped"] = self.model("grouped", self.groups)
        jobs = [
            Sampling(self, each, self.data, MODEL_LABELS[name]) for name, each in models.items()
        ]
        if widened := with_treatment_in_detection(models["msom"], self.survey):
            label = "MSOM again, with the treatment in detection"
            jobs.append(Sampling(self, widened, Dataset.of(widened, self.survey), label))
        fits = sample_all(jobs)
        return Comparison(dict(zip(models, fits, strict=False)), fits[-1] if widened else None)


class Sampling(NamedTuple):
    plan: Plan
    model: Model
    data: Dataset
    label: str

    @property
    def iterations(self) -> int:
        groups = self.model.groups
        return self.plan.sampler.iterations * (len(groups.names) if groups else 1)

    def sample(self) -> Fit:
        plan = self.plan
        logger.info("Fitting %s", self.label)
        run = sample_to_standard(
            self.model,
            self.data,
            plan.sampler,
            plan.seed,
            cores=plan.cores,
            most_draws=plan.most_draws,
        )
        versions = engines.versions(plan.sampler.engine) | {"occstan": __version__}
        return Fit(plan.survey, run, plan.seed, versions)


def sample_all(jobs: list[Sampling]) -> list[Fit]:
    """The jobs of one call, which share its survey, engine and cores."""
    for job in jobs:
        request.require_room(job.model, job.data, job.plan.sampler)
    first = jobs[0].plan
    logger.info("%s", describe(first.base, first.survey))
    engines.prepare(first.sampler.engine, [program_name(job.model) for job in jobs])
    total = sum(job.iterations for job in jobs)
    # BLAS's idle threads would spin on the cores that the chains need.
    with progress.watching("Iterations", total, first.shows_progress), threadpool_limits(1):
        # Cores that one model's chains would leave idle go to the other models.
        fits = side_by_side(Sampling.sample, jobs, first.cores // first.sampler.chains)
    for fit in fits:
        if fit.sampling_problem:
            warnings.warn(fit.sampling_problem, SamplingWarning, stacklevel=3)
    return fits
