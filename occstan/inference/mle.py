"""The maximum of the SSOM program's likelihood, without its priors."""

from dataclasses import replace

import numpy as np
from cmdstanpy import CmdStanModel, disable_logging

from occstan.errors import SamplingError
from occstan.inference.information import score_and_information
from occstan.inference.stan import write_json
from occstan.inference.stan_data import stan_data
from occstan.inference.statistics import sufficient_statistics
from occstan.inference.steps import best_of_steps
from occstan.inference.toolchain.build import program
from occstan.inference.toolchain.process import workspace
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model

FLAT = 1e100
# Far tighter than Stan's defaults, which leave the third decimal in doubt.
TOLERANCES = {"tol_obj": 1e-13, "tol_rel_obj": 10.0, "tol_rel_grad": 10.0, "tol_param": 1e-10}


def maximise(model: Model, data: Dataset) -> tuple[Array, Array, Array]:
    """For each species: its coefficients, their observed information and the log-likelihood.

    Species go one by one, so that one drifting to a boundary cannot stall the others.
    """
    stan, alone = CmdStanModel(exe_file=program("ssom")), replace(model, species=1)
    estimate = np.empty((model.species, model.occupancy.width + model.detection.width))
    log_likelihood = np.empty(len(estimate))
    for k, detections in enumerate(data.detections):
        own = replace(data, detections=detections[None])
        values = stan_data(alone, own, ridges=False)
        # The prior still sets the start and the step lengths, but not the answer.
        information = values["information"] + model.priors.coefficient_sd**-2
        with workspace() as folder, disable_logging():
            write_json(
                folder / "data.json", values | {"information": information, "coefficient_sd": FLAT}
            )
            try:
                found = stan.optimize(
                    str(folder / "data.json"),
                    algorithm="lbfgs",
                    inits=0,
                    seed=1,
                    output_dir=folder,
                    sig_figs=15,
                    # Near a boundary the line search fails, which the information then shows.
                    require_converged=False,
                    **TOLERANCES,  # type: ignore[arg-type]
                )
            except (RuntimeError, ValueError) as error:
                raise SamplingError(f"Stan's optimiser failed: {error}") from error
            climbed = (
                np.ravel(found.stan_variable("coefficients")),
                found.optimized_params_dict["lp__"],
            )
        estimate[k], log_likelihood[k] = best_of_steps(model.occupancy, own, *climbed)
    information = score_and_information(sufficient_statistics(data), estimate, observed=True)[1]
    return estimate, information, log_likelihood
