"""A model's contrasts and terms as tidy frames, from which the report words its sentences."""

from collections import Counter
from itertools import cycle

import numpy as np
import pandas as pd

from occstan.model.allocation import Allocation
from occstan.model.model import Model
from occstan.model.submodel import Submodel
from occstan.model.treatment import Treatment
from occstan.model.variables import level_text
from occstan.survey.survey import Survey


def contrast_table(treatment: Treatment, survey: Survey) -> pd.DataFrame:
    """A row for each contrast: what it compares, and on how many sites and plots that rests.

    `compared_sites` were controls at some time when others were treated, which `control_sites`
    always were.
    """
    allocation, plots = Allocation.of(treatment, survey), treatment.plots
    sites, counts = Counter(allocation.site_arms), plots.counts if plots else {}
    rows = []
    for contrast in treatment.contrasts:
        control, treated = level_text(contrast.control), level_text(contrast.treated)
        periods = allocation.period[allocation.applied == treated]
        compared = np.isin(allocation.period, periods) & (allocation.applied == control)
        rows.append(
            {
                "contrast": contrast.label,
                **dict(contrast) | {"control": control, "treated": treated},
                "control_sites": sites[control],
                "treated_sites": sites[treated],
                "compared_sites": len(np.unique(allocation.site[compared])),
                "control_plots": counts.get(control, 0),
                "treated_plots": counts.get(treated, 0),
                "replicated": treatment.is_replicated(contrast),
            }
        )
    after = treatment.arms.after if treatment.arms else None
    return pd.DataFrame(rows).assign(
        column=treatment.column,
        arms=len(treatment.settings),
        is_dose=not treatment.arms,
        plot_column=":".join(plots.columns) if plots else None,
        plots=sum(counts.values()),
        over_time=allocation.over_time,
        lacks_controls=allocation.over_time and not allocation.has_controls,
        lacks_before=bool(survey.seasons or after) and not allocation.over_time,
    )


def term_table(submodel: Submodel) -> pd.DataFrame:
    """A row for each coefficient but the intercept, with its `form`.

    A slope is `curved` if its variable has a power too. `beside` lists the other terms that are
    made from its covariate alone, such as a hinge.
    """
    singles = [term for term in submodel.terms if len(set(term.variables)) == 1]
    rows = []
    for term in submodel.terms[1:]:
        variable, power = term.variables[0], len(term.variables)
        form = "square" if power == 2 else "level" if variable.levels_shown else "slope"
        related = [
            other
            for other in singles
            if other is not term and set(term.columns) <= set(other.columns)
        ]
        facts = {
            "form": form if len(set(term.variables)) == 1 else "interaction",
            "variable": variable.name,
            "curved": power == 1 and any(variable in other.variables for other in related),
            "beside": [other.name for other in related if variable not in other.variables],
        }
        rows += [{"term": label, **facts} for label in term.labels]
    return pd.DataFrame(rows, columns=["term", "form", "variable", "curved", "beside"])


def trait_terms(model: Model) -> pd.DataFrame:
    """A row for each coefficient of a trait: the term that it `moves`, and its `level` if any."""
    rows = [
        (process, label, trait.moves.name, trait.by.name, level * (level != trait.by.name))
        for process, trait in model.traits
        if not trait.moves.is_baseline
        for label, level in zip(trait.term.labels, cycle(trait.by.labels))
    ]
    return pd.DataFrame(rows, columns=["process", "term", "moves", "trait", "level"])


def not_pooled(model: Model) -> tuple[list[str], list[str]]:
    """The traits that this model leaves out, and the shared terms that it gives each species."""
    traits = [t for each in model.submodels for t in each.traits if t not in each.pooled_traits]
    return (
        [trait.term.name for trait in traits if not trait.moves.is_baseline],
        [term.name for _, term in model.terms if term.shared and not term.pooled],
    )
