"""Drawing a table of predictions as a map."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from occstan.errors import InputError
from occstan.model.coordinates import Coordinates, on_the_ground, two_names
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import WHOLE_COMMUNITY
from occstan.posterior.predictions import BAND
from occstan.readers.cells import Table
from occstan.readers.covariates import read_covariates
from occstan.readers.tables import read_table
from occstan.spelling import option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_MAPS = 12


def plot_map(predictions: pd.DataFrame, coordinates: Coordinates) -> "Figure":
    """Draw what `predict` gave, and its uncertainty, for each of its species or groups.

    Args:
        coordinates: the two columns that place each row, east and then north, as in "x,y".
    """
    from occstan.report.figures.maps import plot_maps

    names = two_names(coordinates)
    if not {*BAND, "outside"} <= set(getattr(predictions, "columns", ())):
        raise InputError("A map is drawn from the table that `predict` gives.")
    titles = _titles(predictions)
    require_few_maps(titles.nunique())
    places = read_places(read_table(predictions.drop(columns=BAND)), names).to_numpy()
    places, (east, north) = on_the_ground(names, places)
    frame = predictions[[*BAND, "outside"]].assign(title=titles, x=places[:, 0], y=places[:, 1])
    if frame.duplicated(["title", "x", "y"]).any():
        raise InputError(
            f"Several rows have the same {names[0]} and {names[1]}, so one would hide another. "
            "Keep one row for each place, such as those of one arm or one season."
        )
    scale = "Probability" if "species" in predictions else "Expected number of species"
    return plot_maps(frame, scale, names, north / east)


def save_map(predictions: pd.DataFrame, coordinates: Coordinates, path: Path) -> None:
    from occstan.report.figures.style import save

    save(plot_map(predictions, coordinates), path)


def read_places(table: Table, names: tuple[str, str]) -> pd.DataFrame:
    return read_covariates(table, dict.fromkeys(names, "number"))


def require_few_maps(count: int) -> None:
    if count > MOST_MAPS:
        raise InputError(
            f"That makes {count:,} maps, and the limit is {MOST_MAPS} at a time. Ask for "
            f"{option('richness', True)}, or choose some with {option('species')}, from one fit."
        )


def _titles(predictions: pd.DataFrame) -> pd.Series:
    titles = pd.Series("Richness", index=predictions.index, dtype="str")
    if "species" in predictions:
        titles = predictions["species"]
    elif "group" in predictions:
        group = predictions["group"]
        titles = titles.where(group == WHOLE_COMMUNITY, "Richness of " + group)
    if "model" in predictions and predictions["model"].nunique() > 1:
        return titles + ", " + predictions["model"].astype("str").map(MODEL_LABELS)
    return titles
