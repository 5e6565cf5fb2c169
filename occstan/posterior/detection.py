"""Does the treatment change detection, and do the conclusions rest on its not doing so?"""

import pandas as pd

from occstan.model.model import Model
from occstan.posterior.conclusions import disagreements
from occstan.posterior.tables import to_the_end


def detection_table(
    model: Model, coefficients: pd.DataFrame, conclusions: dict[str, pd.DataFrame]
) -> pd.DataFrame | None:
    """For each contrast, the treatment's coefficient on logit detection, by `kind` of row.

    None if `model` has no such coefficient, as when other terms already tell the arms apart.

    Args:
        conclusions: those without (`assumed`) and with it (`allowed`), if both were fitted.
    """
    treatment = model.treatment
    own = [t for t in model.detection.terms if treatment and t.variables == (treatment.variable,)]
    if not (treatment and own):
        return None
    labels = dict(zip(treatment.settings[1:], own[0].labels, strict=True))
    contrasts = pd.DataFrame(
        [(each.label, labels[each.treated]) for each in treatment.contrasts if not each.beyond],
        columns=["contrast", "term"],
    )
    rows = coefficients.query("process == 'detection' and kind in ('coefficient', 'mean')")
    table = contrasts.merge(rows).drop(columns=["process", "term", "scale"])
    if conclusions:
        stacked = pd.concat(part.assign(model=name) for name, part in conclusions.items())
        key, changed = ["species", "contrast"], disagreements(stacked.reset_index(drop=True))
        both = stacked.pivot(index=key, columns="model", values="conclusion")[list(conclusions)]
        both["changed"] = both.index.isin(pd.MultiIndex.from_frame(changed[key]))
        table = table.merge(both.reset_index().assign(kind="coefficient"), how="left")
        table["changed"] = table["changed"].eq(True)
    return to_the_end(table, "contrast").rename_axis(columns=None)
