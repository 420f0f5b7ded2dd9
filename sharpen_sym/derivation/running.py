"""Load derivations from their files, and check their steps on all cores.

A *derivation* is an argument written in a Python file. Its `entries` are blocks such as text,
definitions and calculations. A *step* is one claim in an entry, and gets one `Verdict`. A step has
a `problem` if it cannot be judged, as when a result that it needs could not be computed.

`load`, in the second half, runs the files and collects their derivations. `check_derivations`, in
the first half, sends their steps to worker processes and waits for the verdicts.
"""

import importlib.util
import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import sympy as sp

from sharpen_sym.checking import verdicts, workers
from sharpen_sym.derivation.base import DerivationBase
from sharpen_sym.derivation.verdict_cache import Memo
from sharpen_sym.errors import InputError
from sharpen_sym.papers.claims import submitted
from sharpen_sym.results import report
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax.source import Place

Progress = Callable[[int, int], None]  # is told how many are done, and of how many


def with_dependencies(derivations: Iterable[DerivationBase]) -> Iterator[DerivationBase]:
    """Yield each derivation after those that it uses. One may come more than once."""
    for derivation in derivations:
        yield from with_dependencies(derivation.uses)
        yield derivation


def check_derivations(
    derivations: Iterable[DerivationBase],
    timeout: float = 30,
    on_progress: Progress = lambda done, total: None,
) -> list[report.CheckedDerivation]:
    """Check these derivations and those that they use, which come first in the result."""
    derivations = list(dict.fromkeys(with_dependencies(derivations)))
    steps = [
        step for derivation in derivations for entry in derivation.entries for step in entry.steps
    ]
    pending = {step: start_check(step, timeout) for step in steps if not step.problem}
    verdict_of = {step: _not_computed(step) for step in steps if step.problem}
    try:
        for step, waiting in pending.items():
            verdict_of[step] = _verdict(step, waiting)
            on_progress(len(verdict_of), len(steps))
    except InputError:
        workers.stop()
        raise
    checked: dict[DerivationBase, report.CheckedDerivation] = {}
    for derivation in derivations:
        own = {step: verdict_of[step] for entry in derivation.entries for step in entry.steps}
        used = tuple(checked[other] for other in derivation.uses)
        checked[derivation] = report.CheckedDerivation(
            derivation.title,
            derivation.source,
            tuple(derivation.entries),
            derivation.notation,
            derivation.domain,
            own,
            used,
        )
    return list(checked.values())


def start_check(step: report.Step, timeout: float) -> Callable[[], Verdict]:
    """Start checking a step, unless its verdict is cached. Return a function that waits for it."""
    question = (_claim(step), timeout, timeout * _proof_share(step))
    memo = Memo(*question)
    if (known := memo.read()) is not None:
        return lambda: known
    pending = submitted(*question)

    def verdict() -> Verdict:
        if (found := pending.verdict()).status is not Status.UNDECIDED:
            memo.write(found)
        return found

    return verdict


def _not_computed(step: report.Step) -> Verdict:
    return verdicts.crashed(step.crash) if step.crash else verdicts.undecided(step.problem)


def _claim(step: report.Step) -> Claim:
    return replace(step.claim, proof_first=step.needs_proof, is_computed=step.computed)


def _proof_share(step: report.Step) -> float:
    """Return the share of the timeout that SymPy may spend on a proof."""
    if step.computed:  # To repeat the call that gave the result would prove nothing.
        return 0
    return 0.4 if step.needs_proof else 0.02


def _verdict(step: report.Step, waiting: Callable[[], Verdict]) -> Verdict:
    """Wait for the verdict, and weaken it if the step needs a proof or rests on outside code."""
    try:
        verdict = waiting()
    except InputError as failure:
        raise InputError(f"{step.place}: {failure}") from None
    if step.needs_proof and verdict.status is Status.TESTED:
        reason = f"no argument for the whole domain was found, though it {verdict.reason}"
        return verdicts.undecided(f"{reason}; local=True claims less", verdict.claim)
    if step.method and verdict.status.holds:
        return replace(verdict, status=Status.TESTED, reason=f"computed by {step.method}")
    return verdict


# Loading. Derivation files are Python programs, trusted as any script that one runs.


@dataclass
class Loaded:
    derivations: list[DerivationBase] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)  # of every module that they may have used


def bundled() -> list[Path]:
    """The derivations that ship with the package: inside it, or beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    root = next(p for p in (package / "derivations", package.parent / "derivations") if p.is_dir())
    return [root / "contents.py"]


def load(paths: Iterable[Path]) -> Loaded:
    """Run the files, and collect the derivations that are top-level names or in such lists."""
    loaded = Loaded()
    for _, neighbours in groupby(paths, lambda path: _import_root(path.resolve())):
        with _temporary_imports() as folders:
            for path in neighbours:
                _load(path, folders, loaded)
            loaded.files.update(filter(None, map(_module_file, list(sys.modules))))
    return loaded


def _load(path: Path, folders: set[Path], loaded: Loaded) -> None:
    try:
        # Their own output must not end up in the JSON.
        with redirect_stdout(sys.stderr):
            found = _derivations_in(_run(path.resolve(), folders).values())
    except (Exception, SystemExit) as failure:
        if not (found := _partial_derivations(failure)):
            raise InputError(_describe(failure, path)) from failure
    if not found:
        raise InputError(f"{path} defines no Derivation")
    loaded.derivations += found


def _partial_derivations(failure: BaseException) -> list[DerivationBase]:
    """Return the derivations so far, if the file may have crashed on an `Unknown` result.

    An undecided step is added, which says that the rest was not run.
    """
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(failure.__traceback__)
        if _derivations_in(frame.f_globals.values())
    ]
    if not frames:
        return []
    frame, line = frames[-1]
    derivations = _derivations_in(frame.f_globals.values())
    for derivation in derivations:
        if any(step.problem for entry in derivation.entries for step in entry.steps):
            problem = f"the rest of the file was not run: {type(failure).__name__}: {failure}"
            asked = sp.Eq(sp.Symbol("?"), sp.Symbol("?"), evaluate=False)
            step = derivation._step(
                asked, Domain(), Place(frame.f_code.co_filename, line), problem=problem
            )
            derivation.entries.append(report.Calculation([step], Domain()))
            return derivations
    return []


def _import_root(path: Path) -> Path:
    """Return the folder to import the file from: its own, or the one above its package."""
    root = path.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root = root.parent
    return root


def _derivations_in(values: Iterable[Any]) -> list[DerivationBase]:
    lists = (value if isinstance(value, list) else [value] for value in values)
    return [item for items in lists for item in items if isinstance(item, DerivationBase)]


def _run(path: Path, folders: set[Path]) -> dict[str, Any]:
    """Return the file's globals. It is imported, so that it runs once even if others import it."""
    root = _import_root(path)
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
def _temporary_imports() -> Iterator[set[Path]]:
    """Yield a set to fill with folders. Modules loaded from them are unloaded at the end."""
    before = set(sys.modules)
    dont_write_bytecode = sys.dont_write_bytecode
    folders: set[Path] = set()
    # Cached bytecode hides an edit of one digit that is made within the same second.
    sys.dont_write_bytecode = True
    try:
        yield folders
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
        for name in set(sys.modules) - before:
            file = _module_file(name) or Path()
            # Installed, the bundled derivations share a folder with the package itself.
            # The slice allows for a package: `a.b` may be the file `folder/a/b/__init__.py`.
            if not name.startswith("sharpen_sym.") and any(
                folder in file.parents[: len(name.split(".")) + 1] for folder in folders
            ):
                del sys.modules[name]


def _module_file(module: str) -> Path | None:
    # Not by `getattr`, which would make a lazy module load.
    file = inspect.getattr_static(sys.modules[module], "__file__", None)
    return Path(file) if isinstance(file, str) else None


def _describe(failure: BaseException, path: Path) -> str:
    """Return the failure's message, at the last line of the author's code that ran."""
    if isinstance(failure, SyntaxError):
        return f"{failure.filename or path}:{failure.lineno or 1}: {failure.msg}"
    frames = traceback.extract_tb(failure.__traceback__)
    own = [frame for frame in frames if path.resolve().parent in Path(frame.filename).parents[:2]]
    place = f"{own[-1].filename}:{own[-1].lineno}" if own else str(path)
    kind = "" if isinstance(failure, InputError) else f"{type(failure).__name__}: "
    return f"{place}: {kind}{failure}"
