"""Compare single-species, multispecies and hybrid occupancy models with Stan."""

import lazy_loader

__version__ = "0.3.0"

# `__init__.pyi` lists the public API. Names load on first use, so `occstan --help` stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
