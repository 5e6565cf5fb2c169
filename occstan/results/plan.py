"""Sampling the models of a fit or a comparison, once every one of them has been checked."""

import logging
import warnings
from dataclasses import dataclass, replace
from typing import Self

from occstan import __version__, progress
from occstan.inference import engines
from occstan.inference.sampler import Sampler
from occstan.inference.stan import program_name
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

    @classmethod
    def check(cls, survey: Survey, options: FitOptions) -> Self:
        base = replace(
            request.model_of(survey, options), priors=request.choose_priors(options.priors)
        )
        groups = None if options.group is None else Groups.learn(survey, options.group)
        data = Dataset.of(base, survey)
        sampler = request.choose_sampler(base, data, options.sampler, options.engine, options.draws)
        seed, cores = request.choose_seed(options.seed), request.choose_cores(options.cores)
        return cls(survey, base, data, groups, sampler, seed, cores, options.progress)

    def model(self, name: str | None, groups: Groups | None = None) -> Model:
        return self.base.pooled_as(request.choose_model(name, self.base, groups), groups)

    def fit(self, name: str | None) -> Fit:
        return self._sample_all([(self.model(name, self.groups), self.data)])[0]

    def compare(self) -> Comparison:
        names = ["ssom", "msom"] + ["hybrid"] * bool(self.base.treatment)
        models = {name: self.model(name) for name in names}
        if self.groups:
            models["grouped"] = self.model("grouped", self.groups)
        wanted = [(model, self.data) for model in models.values()]
        if widened := with_treatment_in_detection(models["msom"], self.survey):
            wanted.append((widened, Dataset.of(widened, self.survey)))
        fits = self._sample_all(wanted)
        return Comparison(dict(zip(models, fits, strict=False)), fits[-1] if widened else None)

    def _sample_all(self, wanted: list[tuple[Model, Dataset]]) -> list[Fit]:
        for model, data in wanted:
            request.require_room(model, data, self.sampler)
        logger.info("%s", describe(self.base, self.survey))
        engines.prepare(self.sampler.engine, [program_name(each) for each, _ in wanted])
        runs = sum(len(each.groups.names) if each.groups else 1 for each, _ in wanted)
        with progress.watching("Iterations", runs * self.sampler.iterations, self.shows_progress):
            # Cores that one model's chains would leave idle go to the other models.
            fits = side_by_side(self._sample, wanted, self.cores // self.sampler.chains)
        for fit in fits:
            if fit.sampling_problem:
                warnings.warn(fit.sampling_problem, SamplingWarning, stacklevel=4)
        return fits

    def _sample(self, wanted: tuple[Model, Dataset]) -> Fit:
        model, data = wanted
        again = " again, with the treatment in detection" * (data is not self.data)
        logger.info("Fitting %s%s", MODEL_LABELS[model.name], again)
        run = sample_to_standard(model, data, self.sampler, self.seed, cores=self.cores)
        versions = engines.versions(self.sampler.engine) | {"occstan": __version__}
        return Fit(self.survey, run, self.seed, versions)
