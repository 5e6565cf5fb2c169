"""The base of every result that is saved as one folder."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import ClassVar

from occstan.results.folder import Record, check_folder, writing


class Saveable(ABC):
    """A subclass names its kind and its files, and writes them."""

    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def _file_names(cls) -> Collection[str]:
        """Every file that `_write` may make."""

    @abstractmethod
    def _record(self) -> Record:
        """The plain values for `occstan.json`, beside the kind, format and checksums."""

    @abstractmethod
    def _write(self, folder: Path) -> None:
        """Fill an empty folder."""

    @classmethod
    def check_folder(cls, folder: str | os.PathLike[str]) -> None:
        """Refuse, before any work is done, a folder that `save` would refuse."""
        check_folder(Path(folder).expanduser(), cls._file_names(), cls.kind)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the result in place of an earlier one. Other files there are left alone."""
        record = {"kind": self.kind, **self._record()}
        with writing(Path(folder).expanduser(), self._file_names(), record) as new:
            self._write(new)
