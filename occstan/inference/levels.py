"""Stan's coordinates for random effects. As in `approximation`, they decide only its speed."""

from dataclasses import replace

import numpy as np

from occstan.inference.approximation import Approximation
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.model.vectors import level_positions, level_terms, process_columns

# Other terms and other levels take their part of the information, and too much is worse than none.
TRUST = 0.5
# Noise of variance v on the logit scale shrinks coefficients by about sqrt(1 + BLUR * v).
BLUR, USUAL_SD = 0.35, 1.5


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


def blurred(model: Model, approximation: Approximation) -> Approximation:
    """It was made with no random effects, which leave coefficients larger and less well known."""
    variance = np.zeros(approximation.information.shape[1])
    sd = min(model.priors.random_sd_scale, USUAL_SD)
    for submodel in model.submodels:
        variance[process_columns(model, submodel.process)] = len(submodel.random) * sd**2
    growth = np.sqrt(1 + BLUR * variance)
    information, pull = approximation.information / growth**2, approximation.pull / growth
    # They also loosen the ties between coefficients.
    loosening = 0.5 * bool(model.random)
    mixing = (1 - loosening) * approximation.mixing + loosening * np.eye(len(growth))
    return replace(approximation, information=information, pull=pull, mixing=mixing)
