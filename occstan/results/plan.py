"""Sampling the models of a fit or a comparison, once every one of them has been checked."""

import logging
import warnings
from dataclasses import dataclass
from typing import Any, Self

from occstan import __version__
from occstan.engines import run
from occstan.engines.sampler import Sampler
from occstan.errors import InputError
from occstan.model.formulas import Formulas, require_full_rank
from occstan.model.groups import Groups
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import Model
from occstan.model.priors import Priors
from occstan.results import request
from occstan.results.comparison import Comparison
from occstan.results.fit import Fit
from occstan.results.posterior import sample_posterior
from occstan.survey.survey import Survey

logger = logging.getLogger("occstan")


class SamplingWarning(UserWarning):
    """The draws fall short, even after a more careful run."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What all the models of one call share."""

    survey: Survey
    priors: Priors
    sampler: Sampler
    seed: int
    cores: int

    @classmethod
    def check(
        cls,
        survey: Survey,
        priors: Any,
        sampler: Any,
        engine: Any,
        draws: Any,
        seed: Any,
        cores: Any,
    ) -> Self:
        return cls(
            survey,
            request.choose_priors(priors),
            request.choose_sampler(sampler, engine, draws),
            request.choose_seed(seed),
            request.choose_cores(cores),
        )

    def fit(self, name: str | None, formulas: Formulas, groups: Groups | None) -> Fit:
        return self._sample(self._model(name, formulas, groups), formulas, groups)

    def compare(self, formulas: Formulas, groups: Groups | None) -> Comparison:
        names = (
            ["ssom", "msom"] + ["hybrid"] * bool(formulas.treatment) + ["grouped"] * bool(groups)
        )
        grouping = {name: groups if name == "grouped" else None for name in names}
        models = {name: self._model(name, formulas, grouping[name]) for name in names}
        widened = self._with_treatment_in_detection(formulas)
        checker = widened and self._model("msom", widened, None)

        fits = {name: self._sample(models[name], formulas, grouping[name]) for name in names}
        if not (widened and checker):
            return Comparison(self.survey, formulas, fits)
        check = self._sample(checker, widened, None, " again, with the treatment in detection")
        return Comparison(self.survey, formulas, fits, check)

    def _with_treatment_in_detection(self, formulas: Formulas) -> Formulas | None:
        """None if there is no treatment, or if detection can differ between its arms already."""
        if not formulas.treatment:
            return None
        widened = formulas.with_treatment_in_detection()
        try:
            require_full_rank(widened.design(self.survey).detection, "detection")
        except InputError:
            return None
        return None if widened is formulas else widened

    def _model(self, name: str | None, formulas: Formulas, groups: Groups | None) -> Model:
        chosen = request.choose_model(name, self.survey, formulas, groups)
        design = formulas.design(self.survey)
        request.require_room(self.survey, design, self.sampler)
        index = groups.index if groups else None
        return Model(chosen, design, self.survey.detections, self.priors, index)

    def _sample(
        self, model: Model, formulas: Formulas, groups: Groups | None, why: str = ""
    ) -> Fit:
        run.prepare(self.sampler.engine, [model.name])
        logger.info("Fitting %s%s", MODEL_LABELS[model.name], why)
        posterior = sample_posterior(model, self.sampler, self.seed, cores=self.cores)
        versions = run.versions(self.sampler.engine) | {"occstan": __version__}
        fit = Fit(self.survey, formulas, model, posterior, self.seed, versions, groups)
        if fit.sampling_problem:
            warnings.warn(fit.sampling_problem, SamplingWarning, stacklevel=4)
        return fit
