"""Dask's workers. Jobs and rows travel over the network, so they need no shared disk."""

import tempfile
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

import occstan
from occstan.errors import OccstanError, SetupError
from occstan.inference.toolchain.cache import announce

try:
    import distributed
except ImportError as error:
    raise SetupError("A cluster needs Dask: pip install distributed") from error

CONNECT_SECONDS = 20


class Cluster:
    def __init__(self, client: distributed.Client) -> None:
        self.client = client
        self.executor = client.get_executor(pure=False)

    @property
    def count(self) -> int:
        # Workers may still be in the cluster's queue; jobs then wait for them.
        return max(1, sum(self.client.nthreads().values()))

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        return self.executor.submit(_on_worker, occstan.__version__, function, *arguments)

    def recover(self, error: BaseException) -> bool:
        """Dask itself moves a dead worker's jobs, and gives up only after several deaths."""
        return isinstance(error, distributed.KilledWorker)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OccstanError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    temporary = tempfile.tempdir
    try:
        with client:
            if not client.nthreads():
                announce("The scheduler has no workers yet; waiting for the first")
            yield Cluster(client)
    except Exception as error:
        if not _is_from_dask(error):
            raise
        raise OccstanError(
            f"The cluster failed: {error!r}. Check that the scheduler and the workers are up and "
            f"have occstan {occstan.__version__}. Finished work is saved, so run this again."
        ) from error
    finally:
        tempfile.tempdir = temporary  # which workers that are threads of this process change


def _is_from_dask(error: Exception) -> bool:
    """Dask passes on any type that its network or its unpickling raised, so look at the origin."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = [type(error).__module__, *(frame.f_globals.get("__name__", "") for frame in frames)]
    in_job = any(frame.f_code.co_name == _on_worker.__name__ for frame in frames)
    in_dask = any(module.startswith("distributed.") for module in modules)
    return isinstance(error, CancelledError) or (in_dask and not in_job)


def _on_worker(version: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if version != occstan.__version__:
        raise SetupError(f"A worker has occstan {occstan.__version__}. Install {version} there.")
    # Dask removes this folder when the worker ends or, if it is killed, when the next one starts.
    tempfile.tempdir = distributed.get_worker().local_directory
    with threadpool_limits(1):
        return function(*arguments)
