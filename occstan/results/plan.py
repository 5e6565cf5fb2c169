"""Sampling the models of a fit or a comparison, once every one of them has been checked."""

import logging
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from occstan import __version__
from occstan.errors import InputError
from occstan.inference import engines
from occstan.inference.sampler import Sampler
from occstan.inference.stopping import sample_posterior
from occstan.inference.toolchain.process import side_by_side
from occstan.model.design import Design
from occstan.model.formulas import Formulas, require_full_rank
from occstan.model.groups import Groups
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.results import request
from occstan.results.comparison import DETECTION_CHECK, Comparison
from occstan.results.fit import Fit
from occstan.survey.survey import Survey

logger = logging.getLogger("occstan")


class SamplingWarning(UserWarning):
    """The draws fall short, even after a more careful run."""


class Job(NamedTuple):
    model: Model
    formulas: Formulas
    groups: Groups | None
    why: str = ""


@dataclass(frozen=True, eq=False)
class Plan:
    """What all the models of one call share."""

    survey: Survey
    design: Design
    formulas: Formulas
    priors: Priors
    sampler: Sampler
    seed: int
    cores: int

    @classmethod
    def check(
        cls,
        survey: Survey,
        design: Design,
        formulas: Formulas,
        priors: Any,
        sampler: Any,
        engine: Any,
        draws: Any,
        seed: Any,
        cores: Any,
    ) -> Self:
        return cls(
            survey,
            design,
            formulas,
            request.choose_priors(priors),
            request.choose_sampler(sampler, engine, draws, large=request.is_large(survey, design)),
            request.choose_seed(seed),
            request.choose_cores(cores),
        )

    def fit(self, name: str | None, groups: Groups | None) -> Fit:
        return self._sample_all([self._job(name, groups)])[0]

    def compare(self, groups: Groups | None) -> Comparison:
        names = ["ssom", "msom"] + ["hybrid"] * bool(self.formulas.treatment)
        jobs = {name: self._job(name) for name in names}
        if groups:
            jobs["grouped"] = self._job("grouped", groups)
        if widened := self._with_treatment_in_detection():
            why = " again, with the treatment in detection"
            jobs[DETECTION_CHECK] = widened._job("msom")._replace(why=why)
        fits = dict(zip(jobs, self._sample_all(list(jobs.values())), strict=True))
        check = fits.pop(DETECTION_CHECK, None)
        return Comparison(self.survey, self.formulas, fits, check)

    def _with_treatment_in_detection(self) -> Self | None:
        """None if there is no treatment, or if detection can differ between its arms already."""
        if not self.formulas.treatment:
            return None
        formulas = self.formulas.with_treatment_in_detection()
        if formulas is self.formulas:
            return None
        design = formulas.design(self.survey)
        try:
            require_full_rank(design.detection, "detection")
        except InputError:
            return None
        return replace(self, design=design, formulas=formulas)

    def _job(self, name: str | None, groups: Groups | None = None) -> Job:
        chosen = request.choose_model(name, self.survey, self.formulas, groups)
        index = groups.index if groups else None
        model = Model(chosen, self.design, self.survey.detections, self.priors, index)
        request.require_room(model, self.sampler)
        return Job(model, self.formulas, groups)

    def _sample_all(self, jobs: list[Job]) -> list[Fit]:
        engines.prepare(self.sampler.engine, [job.model.name for job in jobs])
        # Cores that one model's chains would leave idle go to the other models.
        fits = side_by_side(self._sample, jobs, self.cores // self.sampler.chains)
        for fit in fits:
            if fit.sampling_problem:
                warnings.warn(fit.sampling_problem, SamplingWarning, stacklevel=4)
        return fits

    def _sample(self, job: Job) -> Fit:
        logger.info("Fitting %s%s", MODEL_LABELS[job.model.name], job.why)
        posterior = sample_posterior(
            job.model, self.sampler, self.seed, cores=self.cores, formulas=job.formulas
        )
        versions = engines.versions(self.sampler.engine) | {"occstan": __version__}
        return Fit(self.survey, job.formulas, job.model, posterior, self.seed, versions, job.groups)
