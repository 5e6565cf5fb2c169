"""The public API: every name that `occstan.` offers."""

from occstan.engines.sampler import Sampler
from occstan.errors import InputError, OccstanError, SamplingError, SetupError
from occstan.model.priors import Priors
from occstan.survey.survey import Survey

__all__ = [
    "InputError",
    "OccstanError",
    "Priors",
    "Sampler",
    "SamplingError",
    "SetupError",
    "Survey",
]
