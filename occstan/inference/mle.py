"""The Stan programs' likelihood without their priors: its value, and its maximum."""

from dataclasses import dataclass, replace

import numpy as np
from cmdstanpy import CmdStanModel, disable_logging

from occstan.errors import SamplingError
from occstan.inference.information import score_and_information
from occstan.inference.stan import workspace
from occstan.inference.stan_data import stan_data
from occstan.inference.statistics import sufficient_statistics
from occstan.inference.toolchain.build import program
from occstan.model.design import Array
from occstan.model.model import Model

FLAT = 1e100
# Far tighter than Stan's defaults, which leave the third decimal in doubt.
TOLERANCES = {"tol_obj": 1e-13, "tol_rel_obj": 10.0, "tol_rel_grad": 10.0, "tol_param": 1e-10}


@dataclass(frozen=True, eq=False)
class Optimum:
    """For each species: its coefficients, their observed information and the log-likelihood."""

    estimate: Array
    information: Array
    log_likelihood: Array


def maximise(model: Model) -> Optimum:
    """Species go one by one, so that one drifting to a boundary cannot stall the others."""
    stan = CmdStanModel(exe_file=program("ssom"))
    estimate = np.empty((len(model.detections), len(model.pooled)))
    log_likelihood = np.empty(len(estimate))
    for k, detections in enumerate(model.detections):
        data = stan_data(replace(model, name="ssom", detections=detections[None]))
        # The prior still sets the start and the step lengths, but not the answer.
        information = data["information"] + model.priors.coefficient_sd**-2
        data = data | {"information": information, "coefficient_sd": FLAT}
        with workspace({"data.json": data}) as folder, disable_logging():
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
            estimate[k] = np.ravel(found.stan_variable("coefficients"))
            log_likelihood[k] = found.optimized_params_dict["lp__"]
    statistics = sufficient_statistics(model.design, model.detections)
    information = score_and_information(statistics, estimate, observed=True)[1]
    return Optimum(estimate, information, log_likelihood)


def log_likelihood(model: Model, coefficients: Array) -> float:
    """Stan's total at `coefficients`, which are species x coefficient."""
    identity = {
        "information": np.ones_like(coefficients),
        "pull": np.zeros_like(coefficients),
        "mixing": np.eye(coefficients.shape[1]),
        "coefficient_sd": FLAT,
    }
    data = stan_data(replace(model, name="ssom")) | identity
    found = CmdStanModel(exe_file=program("ssom")).log_prob(
        {"raw": coefficients}, data, sig_figs=18
    )
    return float(found["lp__"].iloc[0])
