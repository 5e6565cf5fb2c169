"""The maximum of the SSOM program's likelihood, without its priors."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from occstan.errors import SamplingError
from occstan.inference.information import score_and_information
from occstan.inference.launch import write_json
from occstan.inference.stan_data import stan_data
from occstan.inference.stan_output import read_output
from occstan.inference.statistics import sufficient_statistics
from occstan.inference.steps import best_of_steps
from occstan.inference.toolchain.build import program
from occstan.inference.toolchain.process import ProgramError, run_all, side_by_side, workspace
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model

FLAT = 1e100
# The tolerances are far tighter than Stan's defaults, which leave the third decimal in doubt.
ARGUMENTS = """
    optimize algorithm=lbfgs tol_obj=1e-13 tol_rel_obj=10 tol_rel_grad=10 tol_param=1e-10
    data file=data.json init=0 random seed=1 output file=found.csv sig_figs=15
"""


def maximise(model: Model, data: Dataset, cores: int = 1) -> tuple[Array, Array, Array]:
    """For each species: its coefficients, their observed information and the log-likelihood.

    Species go one by one, so that one drifting to a boundary cannot stall the others.
    """
    each = [replace(data, detections=row[None]) for row in data.detections]
    found = side_by_side(partial(_climb, program("ssom"), model.of_species([0])), each, cores)
    estimate, log_likelihood = map(np.array, zip(*found, strict=True))
    information = score_and_information(sufficient_statistics(data), estimate, observed=True)[1]
    return estimate, information, log_likelihood


def _climb(executable: Path, model: Model, data: Dataset) -> tuple[Array, float]:
    values = stan_data(model, data, ridges=False)
    # The prior still sets the start and the step lengths, but not the answer.
    information = values["information"] + model.priors.coefficient_sd**-2
    with workspace() as folder:
        write_json(
            folder / "data.json", values | {"information": information, "coefficient_sd": FLAT}
        )
        try:
            run_all([[executable, *ARGUMENTS.split()]], folder)
        except ProgramError as error:
            # Near a boundary the line search fails, which the information then shows.
            if "Line search failed" not in str(error):
                raise SamplingError(f"Stan's optimiser failed: {error}") from error
        found = read_output([folder / "found.csv"], 1, False, float).variables
    return best_of_steps(model.occupancy, data, found["coefficients"].ravel(), found["lp__"].item())
