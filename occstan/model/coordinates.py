"""The two columns that say where each site, or each new row, is."""

from collections.abc import Sequence

import numpy as np

from occstan.errors import InputError
from occstan.model.arrays import Array
from occstan.model.covariates import covariate_names, unit_table
from occstan.spelling import option
from occstan.survey.expressions import find_column
from occstan.survey.survey import Survey
from occstan.words import count

FEWEST_PLACES = 3
Coordinates = str | Sequence[str]


def two_names(given: Coordinates) -> tuple[str, str]:
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given)
    if len(set(names)) != 2 or len(names) != 2:
        raise InputError(
            "Coordinates are two columns, east and then north, as in "
            f"{option('coordinates', 'x,y')}, not {given!r}."
        )
    return names[0], names[1]


def find_coordinates(survey: Survey, given: Coordinates) -> tuple[str, ...]:
    """In the survey's own spelling."""
    choices = covariate_names(survey)
    names = tuple(find_column(name, choices, "coordinate") for name in two_names(given))
    table = unit_table(survey, names)
    for name in table.select_dtypes(exclude="number"):
        raise InputError(f"The coordinate {name} must hold numbers, such as metres or degrees.")
    if (places := len(table.drop_duplicates())) < FEWEST_PLACES:
        raise InputError(
            f"{names[0]} and {names[1]} put the sites at only {count(places, 'place')}, so no site "
            f"has neighbours to be compared with. Give each its own, or leave out "
            f"{option('coordinates')}."
        )
    return names


def on_the_ground(names: Sequence[str], places: Array) -> tuple[Array, Array]:
    """The places, unbroken at 180 degrees, and what turns each coordinate into distance."""
    is_longitude = np.array([name.lower().removeprefix("decimal")[:3] == "lon" for name in names])
    latitude = places[:, ~is_longitude]
    if is_longitude.sum() != 1 or np.abs(latitude).max() > 90:
        return places, np.ones(2)
    wrapped = np.where(is_longitude, places % 360, places)
    if np.ptp(wrapped, axis=0).sum() < np.ptp(places, axis=0).sum() - 1:
        places = wrapped
    return places, np.where(is_longitude, np.cos(np.radians(latitude.mean())), 1)
