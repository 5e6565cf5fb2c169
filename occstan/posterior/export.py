"""A fit's draws as ArviZ holds them."""

from typing import Any

import numpy as np

from occstan.errors import InputError, SetupError
from occstan.inference.run import Posterior
from occstan.model.formulas import PROCESSES, Formulas
from occstan.model.groups import Groups
from occstan.model.likelihood import site_terms
from occstan.model.model import Model
from occstan.survey.survey import Survey

MAX_POINTWISE_VALUES = 100_000_000


def to_arviz(
    survey: Survey,
    formulas: Formulas,
    model: Model,
    posterior: Posterior,
    groups: Groups | None,
    log_likelihood: bool,
) -> Any:
    try:
        from arviz_base import from_dict
    except ImportError as error:
        raise SetupError("to_arviz needs ArviZ: pip install arviz-base") from error

    draws = posterior.draws
    coords = {"species": list(survey.species.index), "site": list(survey.sites.index)}
    values, dims = {}, {"effect": ["species"], "detections": ["species", "site"]}
    if posterior.effects is not None:
        values["effect"] = posterior.effects
    coefficients = formulas.report(draws.coefficients)
    mean, sd = formulas.report(draws.community_mean), formulas.report_sd(draws.community_sd)
    # Only what was pooled has a community: NaN would spoil ArviZ's summaries.
    pooled = ~np.isnan(mean[0, 0])
    large = pooled.any(axis=1)
    if groups:
        coords["group"] = [name for name, kept in zip(groups.names, large, strict=True) if kept]
    for process in PROCESSES:
        terms = formulas.labels.query("process == @process")["term"]
        axis = f"{process}_term"
        coords[axis], dims[process] = list(terms), ["species", axis]
        values[process] = coefficients[..., terms.index]
        terms, axis = terms[pooled.any(axis=0)[terms.index]], f"pooled_{axis}"
        if terms.empty:
            continue
        coords[axis] = list(terms)
        for name, array in {f"{process}_mean": mean, f"{process}_sd": sd}.items():
            values[name] = array[..., terms.index][:, :, large if groups else 0]
            dims[name] = ["group", axis] if groups else [axis]

    data = {"posterior": values}
    if log_likelihood:
        data["log_likelihood"] = {"detections": _pointwise(model, posterior)}
    return from_dict(data, coords=coords, dims=dims)


def _pointwise(model: Model, posterior: Posterior) -> Any:
    coefficients = posterior.draws.coefficients
    shape = (*coefficients.shape[:3], len(model.design.occupancy.matrix))
    if np.prod(shape, dtype=float) > MAX_POINTWISE_VALUES:
        raise InputError(
            f"Draws x species x sites is over {MAX_POINTWISE_VALUES:,}, which is too many "
            "log-likelihood terms to export. A comparison's `loo` has no such limit."
        )
    result = np.empty(shape)
    for row, terms in enumerate(site_terms(model.design, model.detections)):
        for chain, draws in enumerate(coefficients[:, :, row]):
            result[chain, :, row] = terms.log_likelihood(draws)[terms.term].T
    return result
