"""From the contents of a fit or comparison saved in format 1 to those of format 2.

Format 1 kept every coefficient in one array, padded the community's with NaN, and knew two arms.
"""

from typing import Any

import numpy as np

from occstan.model.draws import PROCESSES
from occstan.model.groups import Groups
from occstan.model.model import Model
from occstan.model.vectors import as_draws, pooled_columns, sigma_index
from occstan.results.folder import Record
from occstan.results.storage import Contents, array_names, within
from occstan.survey.survey import Survey


def upgrade(survey: Survey, record: Record, arrays: dict[str, Any]) -> Contents:
    if record["kind"] == "mle":
        return record | {"model": _model(survey, record).record()}, arrays
    if record["kind"] == "fit":
        return _fit(survey, record, arrays)
    fits, new = {}, {key: array for key, array in arrays.items() if key.startswith("risks.")}
    for number, (label, old) in enumerate(record["fits"].items()):
        fits[label], own = _fit(survey, old, within(arrays, label))
        new |= {f"{number}.{key}": array for key, array in own.items()}
    check = fits.pop("detection_check", None)  # It was always the last.
    return record | {"fits": fits, "detection_fit": check}, new


def _fit(survey: Survey, record: Record, arrays: dict[str, Any]) -> Contents:
    groups = Groups.learn(survey, record["group"]) if record["group"] else None
    model = _model(survey, record).pooled_as(record["model"], groups)
    vectors = {"coefficients": arrays["coefficients"]}
    if model.communities:
        rows = [groups.names.index(name) if groups else 0 for name in model.communities]
        mean, sd = (
            arrays[f"community_{name}"][:, :, rows][..., pooled_columns(model)]
            for name in ("mean", "sd")
        )
        vectors |= {"mu": mean, "sigma": sd[..., np.unique(sigma_index(model), True)[1]]}
    draws = as_draws(model, vectors)
    new = {name: draws[key] for key, name in array_names(model).items()}
    effects = arrays.get("effects", np.empty((*draws.shape, 0)))
    new["effects"] = effects.reshape(*draws.shape, int("effects" in arrays), model.species)
    return record | {"model": model.record()}, new


def _model(survey: Survey, record: Record) -> Model:
    def variable(old: Record) -> Record:
        if old["kind"] != "treatment":
            return old
        levels = [old["control"], old["treated"]]
        return {"kind": "arms", "name": old["column"], "levels": levels, "coding": old["coding"]}

    formulas = record["formulas"]
    new = {"species": len(survey.species), "kinds": formulas["kinds"]}
    for process in PROCESSES:
        terms = [
            {"variables": [*map(variable, t["variables"])]} for t in formulas[process]["terms"]
        ]
        new[process] = {"process": process, "text": formulas[process]["text"], "terms": terms}
    if old := formulas["treatment"]:
        contrast = {"control": old["control"], "treated": old["treated"]}
        new["treatment"] = {"variable": variable(old), "contrasts": [contrast]}
    return Model.from_record(new | {"priors": record.get("priors", {})})
