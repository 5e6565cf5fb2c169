"""The posterior summary that every table shares."""

import numpy as np

from occstan.inference.diagnostics import quantiles, rank_diagnostics
from occstan.model.arrays import Array, chunks


def summarise(draws: Array) -> dict[str, Array]:
    """Summarise draws that are chain x draw x quantity, with 95% equal-tailed intervals."""
    # In chunks, since the diagnostics need many times the memory of their draws.
    each = draws.shape[0] * draws.shape[1]
    parts = [_summarise(draws[..., some].astype(float)) for some in chunks(draws.shape[2], each)]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts or [{}])[0]}


def _summarise(draws: Array) -> dict[str, Array]:
    ordered = np.array(draws.reshape(-1, draws.shape[2]).T, order="C")
    ordered.sort(axis=1)
    lower, median, upper = quantiles(ordered, [0.025, 0.5, 0.975])
    return {
        "mean": ordered.mean(axis=1),
        "sd": ordered.std(axis=1, ddof=1),
        "lower": lower,
        "median": median,
        "upper": upper,
        "p_positive": (ordered > 0).mean(axis=1),
        **rank_diagnostics(draws),
    }
