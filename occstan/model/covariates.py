"""A survey's columns as a table with a row for each unit, or for each visit."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.draws import Process
from occstan.survey.survey import Survey


def covariate_names(survey: Survey) -> list[str]:
    """All its columns but those that name the site, season and visit."""
    return [*survey.sites.columns, *survey.visits.columns.drop([*survey.units.columns, "visit"])]


def changes_between_visits(survey: Survey, name: str) -> bool:
    """Within a unit. A covariate in the table of visits need not."""
    if name in survey.sites:
        return False
    codes = pd.factorize(survey.visits[name])[0]
    return bool((codes != codes[survey.unit_starts][survey.visit_unit]).any())


def unit_table(survey: Survey, names: Iterable[str]) -> pd.DataFrame:
    names = list(dict.fromkeys(names))
    for name in names:
        if name not in survey.problems and changes_between_visits(survey, name):
            place = "a site in one season" if survey.seasons else "a site"
            raise InputError(
                f"{name} changes between the visits to {place}, so it can be in the detection "
                "formula only. Occupancy and the treatment need one value there."
            )
    return _table(survey, names, survey.unit_starts, list(survey.units.columns))


def visit_table(survey: Survey, names: Iterable[str]) -> pd.DataFrame:
    visits = np.arange(len(survey.visits))
    return _table(survey, list(dict.fromkeys(names)), visits, [*survey.units.columns, "visit"])


def table_for(survey: Survey, process: Process, names: Iterable[str]) -> pd.DataFrame:
    return (unit_table if process == "occupancy" else visit_table)(survey, names)


def _table(survey: Survey, names: list[str], visits: np.ndarray, keys: list[str]) -> pd.DataFrame:
    """The index names each row's place, for messages."""
    survey.require(names)
    sites = survey.visit_site[visits]
    columns = {
        name: survey.sites[name].array[sites]
        if name in survey.sites
        else survey.visits[name].array[visits]
        for name in names
    }
    return pd.DataFrame(columns, index=pd.MultiIndex.from_frame(survey.visits[keys].iloc[visits]))
