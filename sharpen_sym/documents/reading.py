"""A file, with all that it includes, as one document."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sharpen_sym.documents.apa import in_prose
from sharpen_sym.documents.archives import Archive
from sharpen_sym.documents.document import Directive, Omission, Part
from sharpen_sym.documents.file_access import Repository, Store
from sharpen_sym.documents.r_output import printouts
from sharpen_sym.documents.reported_tests import ReportedTest
from sharpen_sym.documents.tex import read_tex
from sharpen_sym.documents.tex.transcript import Transcript
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Place


def reported_tests(out: Transcript) -> Iterator[ReportedTest]:
    """All but those on the line of a `sharpen: skip`, or on the line after it."""
    skipped = {
        Place(part.place.file, part.place.line + below)
        for part in out.parts
        if isinstance(part, Directive) and part.verb == "skip"
        for below in (0, 1)
    }
    printed = list(printouts([*out.trail, *out.code]))
    seen = {(test.place, test.statistic) for test in printed}
    written = [test for test in in_prose(out.trail) if (test.place, test.statistic) not in seen]
    return (test for test in (*written, *printed) if test.place not in skipped)


__all__ = ["ARCHIVES", "SUFFIXES", "Document", "ReportedTest", "read_document", "require_readable"]

_TEX = (".tex", ".Rnw")
_MARKDOWN = (".md", ".markdown", ".qmd", ".Rmd", ".ipynb", ".txt")
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".gz")
SUFFIXES = (*_TEX, *_MARKDOWN, *ARCHIVES)


@dataclass(frozen=True)
class Document:
    files: tuple[str, ...]  # the first is the one that was asked for
    parts: tuple[Part, ...]
    tests: tuple[ReportedTest, ...]
    omissions: tuple[Omission, ...]
    sought: frozenset[Path] = frozenset()  # as includes, whether they were found or not


def _lowered(suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(suffix.lower() for suffix in suffixes)


def _is(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(_lowered(suffixes))


def require_readable(path: Path) -> None:
    """Raise the `InputError` that `read_document` would, for a file that is no archive."""
    Repository(path).open(path)


def read_document(path: Path) -> Document:
    if not _is(path, ARCHIVES):
        return _read(path, Repository(path))
    try:
        file = path.open("rb")
    except OSError as failure:
        raise InputError(f"cannot read {path}: {failure.strerror}") from None
    with file:
        return _read_archive(path, Archive(path, file, _lowered(_TEX + _MARKDOWN)))


def _read_archive(path: Path, archive: Archive) -> Document:
    mains = archive.main_files(_lowered(_TEX))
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
    source, out = store.open(main), Transcript()
    if _is(main, _MARKDOWN):
        from sharpen_sym.documents.markdown import read_markdown  # slow to import

        read_markdown(source, store, out)
    else:
        read_tex(source, store, out)
    out.finish()
    files = tuple(store.files.values())
    tests = tuple(reported_tests(out))
    return Document(files, tuple(out.parts), tests, tuple(out.omissions), frozenset(store.sought))
