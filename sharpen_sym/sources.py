"""Turn what a user names, be it a file, a folder or a derivation, into one checked report."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sharpen_sym.checking import workers
from sharpen_sym.derivation import running
from sharpen_sym.derivation.base import DerivationBase
from sharpen_sym.derivation.running import Progress, check_derivations
from sharpen_sym.documents.reading import ARCHIVES, require_readable
from sharpen_sym.errors import InputError
from sharpen_sym.output_files import Origin, origin
from sharpen_sym.papers import referee as refereeing
from sharpen_sym.results.report import CheckedDocument, LeftOut, Report
from sharpen_sym.symbolic.domain import Domain

Source = DerivationBase | Path | str
Referee = Callable[[Sequence[Path], Domain, Progress], list[CheckedDocument]]

_DOCUMENTS = {suffix.lower() for suffix in refereeing.SUFFIXES}
_MOST_BYTES = 50_000_000  # that are looked at, to tell what a file is


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVES)


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in _DOCUMENTS


def _is_input(path: Path) -> bool:
    return path.suffix == ".py" or _is_document(path) or _is_archive(path)


def _ignored_by_git(folder: Path) -> set[Path]:
    """The files and folders in it that Git ignores. Empty without Git, or outside a repository."""
    # A repository's settings may name a program as its monitor of files, and none may be run.
    git = ["git", "-c", "core.fsmonitor=false"]
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    try:
        run = subprocess.run([*git, *listing], cwd=folder, capture_output=True)
    except OSError:
        return set()
    return {folder / os.fsdecode(name) for name in run.stdout.split(b"\0") if name}


def walk(folder: Path, *, ask_git: bool) -> Iterator[Path]:
    """Yield the folder's files, and the folders in it that cannot be listed.

    Hidden names and virtual environments are skipped, and with `ask_git` so is what Git ignores.
    """
    failures: list[OSError] = []
    ignored: set[Path] = set()

    def is_wanted(path: Path) -> bool:
        return not path.name.startswith(".") and path not in ignored

    for parent, children, names in os.walk(folder, onerror=failures.append):
        here = Path(parent)
        if ask_git and (here == folder or ".git" in (*children, *names)):
            ignored.update(_ignored_by_git(here))
        children[:] = [
            c for c in children if is_wanted(here / c) and not (here / c / "pyvenv.cfg").exists()
        ]
        yield from filter(is_wanted, (here / name for name in names))
    yield from (Path(failure.filename) for failure in failures)


def _classify(path: Path) -> Path | LeftOut | None:
    """Return a folder's file if it is to be checked, why it is left out, or None to ignore it."""
    if path.suffix.lower() == ".gz" and not path.name.lower().endswith(".tar.gz"):
        return None  # such as data, or `paper.synctex.gz`
    if _is_archive(path):  # It may hold anything.
        return LeftOut(path, "an archive is read only if it is named", fails_strict=False)
    if not (_is_input(path) or path.is_dir()):
        return None
    if not (path.is_file() and os.access(path, os.R_OK)):
        return LeftOut(path, "it cannot be read")
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES)
    if path.suffix == ".py":
        reason = "a derivation is a program, and is run only if it is named"
        return LeftOut(path, reason) if b"Derivation(" in content else None
    if origin(content) in (Origin.OURS, Origin.EARLIER):
        return LeftOut(path, "sharpen-sym wrote it", fails_strict=False)
    try:
        require_readable(path)
    except InputError as failure:
        return LeftOut(path, str(failure).replace(str(path), "it", 1))
    return path


def _find_files(sources: Iterable[Source]) -> Iterator[Path | LeftOut]:
    for path in (Path(source) for source in sources if not isinstance(source, DerivationBase)):
        if path.is_dir():
            yield from filter(None, map(_classify, sorted(walk(path, ask_git=True))))
        elif not path.is_file():
            raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        elif _is_input(path):
            yield path
        else:
            raise InputError(
                f"{path} is neither a derivation (.py), a document (.tex, .Rnw, .md, .qmd, .Rmd, "
                f".ipynb, .txt) nor an archive ({', '.join(ARCHIVES)})"
            )


def candidates(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield every path that `files` might look at. None is opened, and none need exist."""
    for path in paths:
        yield from filter(_is_input, walk(path, ask_git=False)) if path.is_dir() else [path]


def files(sources: Sequence[Source]) -> tuple[list[Path], list[LeftOut]]:
    """Return the files to check, and those in the folders that are left out."""
    found = dict.fromkeys(_find_files(sources))
    paths = [each for each in found if isinstance(each, Path)]
    left_out = [each for each in found if isinstance(each, LeftOut)]
    for folder in (Path(source) for source in sources if not isinstance(source, DerivationBase)):
        if not any(path.absolute().is_relative_to(folder.absolute()) for path in paths):
            listed = "".join(f"\n  {each.file}: {each.reason}" for each in left_out)
            raise InputError(f"{folder} holds no document to check{listed}")
    return paths, left_out


def checked(
    sources: tuple[Source, ...],
    assume: Domain,
    strict: bool,
    on_progress: Progress,
    referee: Referee | None = None,
) -> Report:
    """Check the sources, or the bundled derivations if there are none.

    `referee` replaces the function that checks documents.
    """
    paths, left_out = files(sources) if sources else (running.bundled(), [])
    workers.warm_up(workers.CORES if len(paths) > 1 else 1)
    papers = [path for path in paths if path.suffix != ".py"]
    if not papers and assume != Domain():
        raise InputError("assumptions are for documents; a derivation declares its own")
    loaded = running.load(path for path in paths if path.suffix == ".py")
    given = [source for source in sources if isinstance(source, DerivationBase)]
    derivations = check_derivations(given + loaded.derivations, on_progress=on_progress)
    referee = referee or refereeing.check_documents
    documents = referee(papers, assume, on_progress) if papers else []
    read = {*paths, *loaded.files, *(Path(file) for each in documents for file in each.files)}
    reached = {path.resolve() for path in read} if left_out else set()
    return Report(
        tuple(derivations),
        tuple(documents),
        strict=strict,
        files=tuple(sorted(read)),
        left_out=tuple(each for each in left_out if each.file.resolve() not in reached),
    )
