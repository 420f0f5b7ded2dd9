"""Run derivation files. They are Python programs, trusted as any script that one runs."""

import importlib.util
import inspect
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import sympy as sp

from sharpen_sym.derivation.page import Page
from sharpen_sym.errors import InputError
from sharpen_sym.results import report
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax.source import Place


@dataclass
class Loaded:
    pages: list[Page] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)  # of every module that they may have used


def bundled() -> list[Path]:
    """The derivations that ship with the package: inside it, or beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    root = next(p for p in (package / "derivations", package.parent / "derivations") if p.is_dir())
    return [root / "contents.py"]


def load(paths: Iterable[Path]) -> Loaded:
    """The derivations that these files bind to a name, or hold in a list, at the top level."""
    loaded = Loaded()
    for _, neighbours in groupby(paths, lambda path: _root(path.resolve())):
        with _forgetting_modules() as folders:
            for path in neighbours:
                _load(path, folders, loaded)
            loaded.files.update(filter(None, map(_file, list(sys.modules))))
    return loaded


def _load(path: Path, folders: set[Path], loaded: Loaded) -> None:
    try:
        # Their own output must not end up in the JSON.
        with redirect_stdout(sys.stderr):
            found = _pages(_run(path.resolve(), folders).values())
    except (Exception, SystemExit) as failure:
        if not (found := _cut_short(failure)):
            raise InputError(_describe(failure, path)) from failure
    if not found:
        raise InputError(f"{path} defines no Derivation")
    loaded.pages += found


def _cut_short(failure: BaseException) -> list[Page]:
    """The pages so far, if the file may have stopped for want of a result that is unknown."""
    frames = [
        pair
        for pair in traceback.walk_tb(failure.__traceback__)
        if _pages(pair[0].f_globals.values())
    ]
    if not frames:
        return []
    frame, line = frames[-1]
    pages = _pages(frame.f_globals.values())
    for page in pages:
        if any(step.problem for entry in page.entries for step in entry.steps):
            problem = f"the rest of the file was not run: {type(failure).__name__}: {failure}"
            asked = sp.Eq(sp.Symbol("?"), sp.Symbol("?"), evaluate=False)
            step = page._step(
                asked, Domain(), Place(frame.f_code.co_filename, line), problem=problem
            )
            page.entries.append(report.Calculation([step], Domain()))
            return pages
    return []


def _root(path: Path) -> Path:
    """The folder from which the file is imported: its own, or the one above its package."""
    root = path.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root = root.parent
    return root


def _pages(values: Iterable[Any]) -> list[Page]:
    lists = (value if isinstance(value, list) else [value] for value in values)
    return [item for items in lists for item in items if isinstance(item, Page)]


def _run(path: Path, folders: set[Path]) -> dict[str, Any]:
    """Import the file, so that it is run only once even if another one imports it too."""
    root = _root(path)
    parts = path.relative_to(root).with_suffix("").parts
    top = root / parts[0] if len(parts) > 1 else path
    folders.add(top if top.is_dir() else root)
    sys.path.insert(0, str(root))
    try:
        importlib.invalidate_caches()
        spec = importlib.util.find_spec(parts[0]) if parts[0].isidentifier() else None
        if spec and spec.origin and Path(spec.origin).resolve().is_relative_to(top):
            return vars(importlib.import_module(".".join(parts).removesuffix(".__init__")))
        # Its name is taken, as that of statistics.py is, or is no name at all.
        return runpy.run_path(str(path))
    finally:
        sys.path.remove(str(root))


@contextmanager
def _forgetting_modules() -> Iterator[set[Path]]:
    """Files from the folders of this set are read afresh by the next load."""
    before, caching, folders = set(sys.modules), sys.dont_write_bytecode, set[Path]()
    # Cached bytecode hides an edit of one digit that is made within the same second.
    sys.dont_write_bytecode = True
    try:
        yield folders
    finally:
        sys.dont_write_bytecode = caching
        for name in set(sys.modules) - before:
            file = _file(name) or Path()
            # Installed, the bundled derivations share a folder with the package itself.
            if not name.startswith("sharpen_sym.") and any(
                folder in file.parents[: len(name.split(".")) + 1] for folder in folders
            ):
                del sys.modules[name]


def _file(module: str) -> Path | None:
    # Not by `getattr`, which would make a lazy module load.
    file = inspect.getattr_static(sys.modules[module], "__file__", None)
    return Path(file) if isinstance(file, str) else None


def _describe(failure: BaseException, path: Path) -> str:
    if isinstance(failure, SyntaxError):
        return f"{failure.filename or path}:{failure.lineno or 1}: {failure.msg}"
    frames = traceback.extract_tb(failure.__traceback__)
    own = [frame for frame in frames if path.resolve().parent in Path(frame.filename).parents[:2]]
    place = f"{own[-1].filename}:{own[-1].lineno}" if own else str(path)
    kind = "" if isinstance(failure, InputError) else f"{type(failure).__name__}: "
    return f"{place}: {kind}{failure}"
