from .api import compare as compare
from .api import design as design
from .api import fit as fit
from .api import load as load
from .api import select as select
from .crosscheck.running import compare_samplers as compare_samplers
from .errors import InputError as InputError
from .errors import OccstanError as OccstanError
from .errors import SamplingError as SamplingError
from .errors import SetupError as SetupError
from .inference.sampler import Sampler as Sampler
from .inference.toolchain.build import use_cmdstan as use_cmdstan
from .model.priors import Priors as Priors
from .planning.advice import DesignAdvice as DesignAdvice
from .planning.calibrated import CalibratedComparison as CalibratedComparison
from .readers.read import read_survey as read_survey
from .results.comparison import Comparison as Comparison
from .results.fit import Fit as Fit
from .results.maps import plot_map as plot_map
from .results.mle import MleFit as MleFit
from .results.selection import Selection as Selection
from .results.selection import rank as rank
from .study.results import StudyResults as StudyResults
from .study.runner import run_study as run_study
from .survey.survey import Survey as Survey

__version__: str
