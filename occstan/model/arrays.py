"""Arithmetic on large arrays of draws."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Array = NDArray[Any]
Index = NDArray[np.intp]
# Arrays of this size stay in the CPU's cache, and reuse memory where larger ones would map more.
CHUNK_CELLS = 50_000
THREADED_CELLS = 2_000_000


def chunks(count: int, cells_each: int, cells: int = CHUNK_CELLS) -> list[slice]:
    """Cut `count` items into runs that each make about `cells` cells, or one item."""
    step = max(1, cells // max(cells_each, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def in_threads(work: Callable[[Any], Array], items: Iterable[Any], cells: int) -> list[Array]:
    """Map on several cores, if the work has enough `cells` in all. NumPy lets go of the GIL."""
    if cells < THREADED_CELLS:
        return [work(item) for item in items]
    with threadpool_limits(1), ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
        return list(threads.map(work, items))


def inv_logit(values: Array) -> Array:
    """Twice as quick as SciPy's `expit`, since NumPy's exp is vectorised."""
    with np.errstate(over="ignore"):
        result = np.exp(-values)
    result += 1
    return np.reciprocal(result, out=result)


def softplus(values: Array) -> Array:
    """log(1 + exp(values)), without overflow. Several times quicker than `np.logaddexp`."""
    result = np.copysign(values, -1)
    np.log1p(np.exp(result, out=result), out=result)
    result += np.maximum(values, 0)
    return result
