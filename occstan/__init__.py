"""Compare single-species, multispecies and hybrid occupancy models with Stan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from occstan.api import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The API loads on first use, so that `occstan --help` need not wait for pandas.
    if name == "api" or (name.startswith("_") and name != "__all__"):
        raise AttributeError(name)
    return getattr(import_module("occstan.api"), name)


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
