"""The entry point of the package: reads a file, with all that it includes, as one document."""

from dataclasses import dataclass
from pathlib import Path

from sharpen_sym.documents.document import DocumentBuilder, Omission, Part
from sharpen_sym.documents.file_access import Archive, Repository, Store
from sharpen_sym.documents.reported_tests import ReportedTest, find_reported_tests
from sharpen_sym.documents.tex import read_tex
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Place

__all__ = ["ARCHIVES", "SUFFIXES", "Document", "ReportedTest", "read_document", "require_readable"]

_TEX = (".tex", ".Rnw")
_MARKDOWN = (".md", ".markdown", ".qmd", ".Rmd", ".ipynb", ".txt")
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".gz")
SUFFIXES = (*_TEX, *_MARKDOWN, *ARCHIVES)


@dataclass(frozen=True)
class Document:
    """What was read from a file and from those that it includes."""

    files: tuple[str, ...]  # the first is the one that was asked for
    parts: tuple[Part, ...]
    tests: tuple[ReportedTest, ...]
    omissions: tuple[Omission, ...]
    sought: frozenset[Path] = frozenset()  # as includes, whether they were found or not


def _lower_case(suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(suffix.lower() for suffix in suffixes)


def _has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(_lower_case(suffixes))


def require_readable(path: Path) -> None:
    """Raise the `InputError` that `read_document` would, for a file that is no archive."""
    Repository(path).open(path)


def read_document(path: Path) -> Document:
    """Read a TeX file, a Markdown file or an archive, as its suffix says."""
    if not _has_suffix(path, ARCHIVES):
        return _read(path, Repository(path))
    try:
        file = path.open("rb")
    except OSError as failure:
        raise InputError(f"cannot read {path}: {failure.strerror}") from None
    with file:
        return _read_archive(path, Archive(path, file, _lower_case(_TEX + _MARKDOWN)))


def _read_archive(path: Path, archive: Archive) -> Document:
    """Read the likeliest main file, and list the archive's other documents as omissions."""
    mains = archive.main_files(_lower_case(_TEX))
    if not mains:
        raise InputError(f"{path} holds no TeX or Markdown file")
    main, *others = (path / name for name in mains)
    document = _read(main, archive)
    reason = f"it is a document of its own beside {mains[0]}; unpack the archive to check it"
    unread = [
        Omission(Place(str(other), 1), other.name, reason)
        for other in others
        if str(other) not in document.files
    ]
    files, omissions = (str(path), *document.files), (*document.omissions, *unread)
    return Document(files, document.parts, document.tests, omissions)


def _read(main: Path, store: Store) -> Document:
    source, out = store.open(main), DocumentBuilder()
    if _has_suffix(main, _MARKDOWN):
        from sharpen_sym.documents.markdown import read_markdown  # slow to import

        read_markdown(source, store, out)
    else:
        read_tex(source, store, out)
    out.finish()
    files = tuple(store.files.values())
    tests = tuple(find_reported_tests(out))
    return Document(files, tuple(out.parts), tests, tuple(out.omissions), frozenset(store.sought))
