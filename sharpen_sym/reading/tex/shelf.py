"""What a reader needs of the place where a document's files are kept."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from sharpen_sym.model.document import Source
from sharpen_sym.model.errors import InputError


class NoSuchFile(InputError):
    pass


class Shelf(Protocol):
    def folders(self, file: str) -> list[Path]:
        """The file's folder and those above it, as far as files may be read."""

    def fetch(self, paths: Iterable[Path], reading: Iterable[str] = ()) -> Source:
        """The first that exists, unless it is among the files that are being read."""
