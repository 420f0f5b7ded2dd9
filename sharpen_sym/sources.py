"""Turn what a user names, be it a file, a folder or a derivation, into one checked report."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from sharpen_sym.authoring import loading
from sharpen_sym.authoring.page import Page
from sharpen_sym.authoring.running import Progress, check_derivations
from sharpen_sym.checking import workers
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.report import Report

Source = Page | Path | str


def _is_document(path: Path) -> bool:
    from sharpen_sym.refereeing import SUFFIXES

    return path.suffix.lower() in {suffix.lower() for suffix in SUFFIXES}


def _in_folder(folder: Path) -> Iterator[Path]:
    """Its documents. Only a folder without any is searched for derivations, since those are run."""
    found = []
    for parent, children, names in os.walk(folder):
        children[:] = [
            c
            for c in children
            if not c.startswith(".") and not Path(parent, c, "pyvenv.cfg").exists()
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    documents = [path for path in found if _is_document(path)]
    scripts = (path for path in found if path.suffix == ".py")
    chosen = documents or [path for path in scripts if b"Derivation(" in path.read_bytes()]
    if not chosen:
        raise InputError(f"{folder} holds no document and no derivation")
    yield from sorted(chosen)


def files(sources: Iterable[Source]) -> list[Path]:
    found: list[Path] = []
    for path in (Path(source) for source in sources if not isinstance(source, Page)):
        if path.is_dir():
            found += _in_folder(path)
        elif not path.is_file():
            raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        elif path.suffix == ".py" or _is_document(path):
            found.append(path)
        else:
            raise InputError(
                f"{path} is neither a derivation (.py) nor a document "
                "(.tex, .Rnw, .md, .qmd, .Rmd, .ipynb, .txt)"
            )
    return list(dict.fromkeys(found))


def checked(
    sources: tuple[Source, ...], assume: Domain, strict: bool, on_progress: Progress
) -> Report:
    paths = files(sources) if sources else loading.bundled()
    workers.warm_up(workers.CORES if len(paths) > 1 else 1)
    papers = [path for path in paths if path.suffix != ".py"]
    if not papers and assume != Domain():
        raise InputError("assumptions are for documents; a derivation declares its own")
    loaded = loading.load(path for path in paths if path.suffix == ".py")
    pages = [source for source in sources if isinstance(source, Page)] + loaded.pages
    derivations = check_derivations(pages, on_progress=on_progress, failures=loaded.failures)
    documents = []
    if papers:
        from sharpen_sym.refereeing import check_documents

        documents = check_documents(papers, assume, on_progress)
    read = {*paths, *loaded.files, *(Path(file) for each in documents for file in each.files)}
    return Report(tuple(derivations), tuple(documents), strict=strict, files=tuple(sorted(read)))
