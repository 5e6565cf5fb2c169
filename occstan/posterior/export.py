"""A fit's draws as ArviZ holds them."""

from typing import Any

import numpy as np

from occstan.errors import InputError, SetupError
from occstan.inference.run import Run
from occstan.model.arrays import Array
from occstan.model.draws import DIMENSIONS, TOTAL, Kind, Parameter
from occstan.model.likelihood import histories
from occstan.model.reported import REPORTED_KINDS, term_parts
from occstan.survey.survey import Survey

MAX_POINTWISE_VALUES = 100_000_000
ENDINGS: dict[Kind, str] = {kind: "_" + kind.replace(" ", "_") for kind in REPORTED_KINDS}
ENDINGS["coefficient"] = ""


def to_arviz(run: Run, survey: Survey, log_likelihood: bool) -> Any:
    try:
        from arviz_base import from_dict
    except ImportError as error:
        raise SetupError("to_arviz needs ArviZ: pip install arviz-base") from error

    model, species = run.model, survey.species.index
    unit = "unit" if survey.seasons else "site"
    coords: dict[str, list[str]] = {
        "species": list(species),
        "lone_species": list(species[model.lone_species]),
        "group": list(model.communities),
        unit: [", ".join(row) for row in survey.units.to_numpy()],
    }
    values, dims = {}, {"detections": ["species", unit]}

    def add(name: str, kind: Kind, array: Array, *last: str) -> None:
        subject = DIMENSIONS[kind][0].replace(" ", "_").replace("community", "group")
        if subject == "group" and not model.groups:
            values[name], dims[name] = array[:, :, 0], [*last]
        else:
            values[name], dims[name] = array, [subject, *last]

    if treatment := model.treatment:
        coords["contrast"] = [each.label for each in treatment.contrasts]
        several = len(treatment.contrasts) > 1
        values["effect"] = run.effects if several else run.effects[:, :, 0]
        dims["effect"] = ["contrast"] * several + ["species"]
    for submodel in model.submodels:
        process = submodel.process
        for kind, ending in ENDINGS.items():
            if parts := list(term_parts(submodel, run.draws, kind)):
                axis = f"{'pooled_' * (kind != 'coefficient')}{process}_term"
                labels = [label for part in parts for label in part.labels]
                if coords.get(axis, labels) != labels:  # Traits and shared terms have no sd.
                    axis = f"varying_{process}_term"
                coords[axis] = labels
                array = np.concatenate([part.array @ part.weights.T for part in parts], axis=-1)
                add(process + ending, kind, array, axis)
            for term in submodel.random:
                # A tree's names cannot hold a slash.
                name = "_".join([process, *term.columns]).replace("/", "_")
                coords[f"{name}_level"] = [":".join(level) for level in term.levels]
                if (key := Parameter(process, term.name, kind)) in run.draws.arrays:
                    levels = [f"{name}_level"] * (kind == "coefficient")
                    add(f"{name}_random{ending}", kind, run.draws[key], *levels)

    if model.extras:
        add("total_richness", "total", run.draws[TOTAL])
    data = {"posterior": values}
    if log_likelihood:
        data["log_likelihood"] = {"detections": _pointwise(run)}
    return from_dict(data, coords=coords, dims=dims)


def _pointwise(run: Run) -> Array:
    shape = (*run.draws.shape, run.model.species, len(run.data.occupancy))
    if np.prod(shape, dtype=float) > MAX_POINTWISE_VALUES:
        raise InputError(
            f"Draws x species x sites is over {MAX_POINTWISE_VALUES:,}, which is too many "
            "log-likelihood terms to export. A comparison's `loo` has no such limit."
        )
    result, draws = np.empty(shape), run.draws.flat()
    for row, own in enumerate(histories(run.model, run.data)):
        result[:, :, row] = own.log_likelihood(draws)[own.of_unit].T.reshape(*shape[:2], -1)
    return result
