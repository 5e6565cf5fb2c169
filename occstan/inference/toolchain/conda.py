"""Programs from conda-forge, with no need for conda or root."""

import asyncio
import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from occstan.errors import SetupError
from occstan.inference.toolchain.cache import announce, cached


def environment(name: str, specs: list[str]) -> Path:
    """The prefix in the cache that holds these packages, fetched on first use."""

    def fetch(prefix: Path) -> None:
        announce(f"Fetching {name} from conda-forge into {prefix} (once)")
        try:
            # In a thread, because a notebook's own event loop is already running.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, _install(specs, prefix)).result()
        except Exception as error:  # rattler's errors share no base class
            raise SetupError(
                f"Could not fetch {name} from conda-forge: {error}\n"
                "Check the network, proxy and free space, and try again. For a machine with no "
                "network, run `occstan setup` first on one that shares its home folder. To use "
                "your own CmdStan set CMDSTAN; to use your own JAGS put it on the PATH."
            ) from error

    return cached(f"{name}-{sys.platform}-{platform.machine()}", fetch)


async def _install(specs: list[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    # Not `tempfile`: on Windows, what is linked from its folders stays private to their owner.
    downloads = prefix / ".downloads"
    downloads.mkdir()
    try:
        records = await solve(
            ["conda-forge"],
            specs,
            gateway=Gateway(cache_dir=downloads),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=downloads, show_progress=True)
    finally:
        # Windows and NFS cannot remove a file that is still open, which is no reason to fail.
        shutil.rmtree(downloads, ignore_errors=True)
