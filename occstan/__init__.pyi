from .advice.calibrated import CalibratedComparison as CalibratedComparison
from .advice.result import DesignAdvice as DesignAdvice
from .api import compare as compare
from .api import design as design
from .api import fit as fit
from .api import load as load
from .engines.sampler import Sampler as Sampler
from .errors import InputError as InputError
from .errors import OccstanError as OccstanError
from .errors import SamplingError as SamplingError
from .errors import SetupError as SetupError
from .model.priors import Priors as Priors
from .results.comparison import Comparison as Comparison
from .results.fit import Fit as Fit
from .results.mle import MleFit as MleFit
from .samplers.comparison import compare_samplers as compare_samplers
from .study.results import StudyResults as StudyResults
from .study.runner import run_study as run_study
from .survey.read import read_survey as read_survey
from .survey.survey import Survey as Survey

__version__: str
