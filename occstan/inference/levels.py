"""Stan's coordinates for random effects. As in `approximation`, they decide only its speed."""

import numpy as np

from occstan.inference.approximation import Approximation
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.vectors import level_positions, level_terms, process_columns

# Other terms and other levels take their part of the information, and too much is worse than none.
TRUST = 0.5


def level_coordinates(
    model: Model, data: Dataset, approximation: Approximation
) -> dict[str, Array]:
    """`mimicry` is the regression of each level's rows on the coefficients' columns.

    A level's information is its share of the intercept's, less what those columns could explain.
    """
    levels = len(level_terms(model))
    mimicry = np.zeros((levels, approximation.information.shape[1]))
    information = np.zeros((len(approximation.information), levels))
    for submodel in model.submodels:
        rows, columns = getattr(data, submodel.process), process_columns(model, submodel.process)
        sums, sizes = np.zeros((levels, submodel.width)), np.zeros(levels)
        for level in level_positions(model, submodel.process, rows.levels).T:
            np.add.at(sums, level, rows.matrix)
            np.add.at(sizes, level, 1)
        mimicry[:, columns] = sums @ np.linalg.pinv(rows.matrix.T @ rows.matrix, hermitian=True)
        unexplained = np.maximum(sizes - (sums * mimicry[:, columns]).sum(axis=1), 0)
        information += approximation.information[:, columns][:, :1] * unexplained / len(rows)
    if model.communities:
        information = information.mean(axis=0, keepdims=True)
    return {"mimicry": mimicry, "level_information": TRUST * information}
