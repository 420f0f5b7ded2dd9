"""The base class of `Derivation`: its symbols, definitions and list of entries.

A derivation records an author's mathematics, to be checked later. An *entry* is one item of its
report: a paragraph, a definition or a calculation. A *step* is one claimed relation with its
*domain*, the conditions on its symbols. A *task* is a SymPy computation that runs in a worker
process. If it fails, an `Unknown` stands for its result.

`Entries` and `CellRun`, at the end, keep a notebook cell that is run again from adding duplicates.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import sympy as sp

from sharpen_sym.checking import workers
from sharpen_sym.checking.preparation import with_elements
from sharpen_sym.checking.proof.known_bounds import without_cases
from sharpen_sym.derivation.computing import compute
from sharpen_sym.derivation.inputs import (
    Term,
    Unknown,
    caller_place,
    first_unknown,
    require_distinct_names,
    with_definitions,
)
from sharpen_sym.derivation.verdict_cache import Memo
from sharpen_sym.errors import InputError
from sharpen_sym.expr.domains import Conditions, read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.results import report
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, MatrixDefinition, unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root, expression, is_relation, with_own_erfcinv
from sharpen_sym.symbolic.sample import Observations, parameters_of
from sharpen_sym.syntax.source import Place

COMPUTE_SECONDS = 60


def _inside_supports(term: Term, domain: Domain) -> sp.Expr:
    """Drop the "otherwise 0" of each density that the domain keeps inside its support."""

    def is_density(node: sp.Basic) -> bool:
        if not isinstance(node, sp.Piecewise):
            return False
        *_, otherwise = node.args
        return otherwise.expr in (0, sp.nan, sp.zoo)

    expr = expression(term)
    if not any(map(is_density, written.nodes(expr))):
        return expr
    inside = without_cases(expr, with_elements(expr, domain)[1], is_density)
    return expr if inside is expr else written.evaluated(inside)


class DerivationBase:
    """The state of a `Derivation`, and its methods that declare symbols and definitions."""

    def __init__(
        self, title: str, *, source: str = "", uses: Sequence["DerivationBase"] = ()
    ) -> None:
        """`uses` brings in the symbols of other derivations, which are then checked too."""
        self.title, self.source, self.uses = title, source, tuple(uses)
        self.entries = Entries()
        self.notation: dict[str, str] = {}  # the author's LaTeX for a name
        self._declared: dict[str, Domain] = {}  # each symbol's conditions
        self._defined: dict[str, Definition] = {}
        self._data: set[str] = set()  # the names of indexed data
        self._arrays: set[str] = set()  # the names of declared vectors and matrices
        for used in uses:
            self.notation |= used.notation
            self._declared |= used._declared
            self._defined |= used._defined
            self._data |= used._data
            self._arrays |= used._arrays

    @property
    def domain(self) -> Domain:
        domain = Domain()
        for declared in self._declared.values():
            domain &= declared
        return domain

    def symbol(self, name: str, *conditions: str | sp.Basic, latex: str | None = None) -> sp.Symbol:
        """A real symbol, as in `d.symbol("k", "k integer", "0 <= k <= n")`.

        Declaring a name again replaces its conditions, for the steps that follow.
        """
        if not (isinstance(name, str) and name.isidentifier()):
            raise InputError(f"{name!r} cannot name a symbol; give its LaTeX with latex=")
        self._defined.pop(name, None)
        self._data.discard(name)
        self._declared[name] = self._parse_domain(conditions, name)
        if latex is not None:
            self.notation[name] = latex
        return sp.Symbol(name)

    def data(
        self, name: str, *conditions: str | sp.Basic, latex: str | None = None
    ) -> sp.IndexedBase:
        """Indexed data, as in `y = d.data("y", "y_i > 0")`, whose elements are `y[i]`."""
        symbol = self.symbol(name, *conditions, latex=latex)
        self._data.add(name)
        return Observations(symbol)

    def text(self, text: str) -> None:
        """A paragraph of plain text."""
        self.entries.append(report.Text(" ".join(text.split())))

    @overload
    def define(
        self, name: str, body: Term, /, *, latex: str | None = ..., label: str | None = ...
    ) -> sp.Expr: ...
    @overload
    def define(
        self,
        name: str,
        parameters: Sequence[sp.Symbol] | sp.Symbol,
        body: Term,
        /,
        *,
        latex: str | None = ...,
        label: str | None = ...,
    ) -> Definition: ...
    def define(
        self, name: str, *given: Any, latex: str | None = None, label: str | None = None
    ) -> Any:
        """`define("B", (z, sigma), body)` gives a function; `define("Delta", body)`, a quantity.

        In `latex`, `#1` places the first argument.
        """
        *signature, body = given
        shown = tuple(sp.flatten(signature))
        if len(signature) > 1 or not all(
            isinstance(each, sp.Symbol | sp.MatrixSymbol) for each in shown
        ):
            raise InputError(f"the parameters of {name} must be a tuple of symbols")
        body = _inside_supports(body, self.domain.without(*map(str, shown)))
        require_distinct_names(body)
        if isinstance(body, sp.MatrixExpr) and shown and body.shape != (1, 1):
            raise InputError(f"SymPy would take {name}(...) for a number: give it no parameters")
        if isinstance(body, sp.MatrixExpr) and not shown:
            definition: Definition = MatrixDefinition(name, (), body, 0, latex)
            if latex:
                self.notation[name] = latex
        else:
            definition = Definition.of(name, shown, body, latex)
        definition = replace(definition, notation=self.notation)
        self.entries.append(report.Defined(definition, label))
        # In text, p stays the symbol beside a function p(x).
        if not (shown and name in self._declared):
            self._defined[name] = definition
        return definition if signature else definition()

    def _html_of(self, entry: report.Entry) -> str:
        raise NotImplementedError("only a Derivation can be checked")

    def _parse_domain(self, conditions: Conditions, *new: str) -> Domain:
        """Parse conditions into a domain. `new` names symbols that are being declared."""
        names = {*new, *self._declared, *self._defined}
        functions = {name: each for name, each in self._defined.items() if each.shown}
        return with_definitions(read_domain(conditions, names, functions), self._defined)

    @property
    def _matrices(self) -> set[str]:
        return self._arrays | {name for name, each in self._defined.items() if each.body.is_Matrix}

    def _relation(self, given: sp.Basic | str, where: Conditions = ()) -> sp.Basic:
        """Return a claim, given as text or in SymPy, as a relation or a conjunction of them."""
        relation = given
        if isinstance(given, str):
            numbers = {n: each for n, each in self._defined.items() if n not in self._matrices}
            variables = {*self._declared, *self._parse_domain(where).names}
            relation = read_formula(given, variables, numbers)
            if matrices := written.names(relation) & self._matrices:
                name = min(matrices)
                raise InputError(f"{name} is a matrix, so write this claim as a chain, not as text")
        if not all(map(is_relation, relation.args if isinstance(relation, sp.And) else [relation])):
            raise InputError(
                f"{given} is not a relation; write d.chain(left).eq(right), for == compares at once"
            )
        return relation

    def _side(self, term: Term, where: Domain) -> sp.Expr:
        return _inside_supports(term, self.domain & where)

    def _step(
        self, relation: sp.Basic, where: Domain, place: Place | None = None, **details: Any
    ) -> report.Step:
        """Make a step, under the declared conditions and `where`. The caller records it."""
        place, domain = place or caller_place(), self.domain & where
        if unknown := first_unknown(relation, *domain.about(written.names(relation)).conditions):
            details.setdefault(
                "problem", f"it needs the result of {unknown.place}, which is unknown"
            )
        return report.Step(Claim(relation, domain, place), place, **details)

    def _run_task(
        self,
        task: Callable[..., sp.Expr],
        subject: sp.Expr,
        where: Domain,
        *args: Any,
        shown: sp.Basic | None = None,
        without: Iterable[sp.Symbol] = (),
    ) -> sp.Expr:
        """Run the task in a worker, unless its result is cached.

        On failure, an undecided step about `shown` or else the subject is recorded, and an
        `Unknown` is returned. The conditions on the symbols in `without` are dropped.
        """
        domain = (self.domain & where).without(*map(str, without))
        problem = ""
        crash: Exception | None = None
        if not first_unknown(subject, *domain.about(written.names(subject)).conditions):
            named = [name for name in self._statistics() if name != subject]
            if not unfold(subject).has(sp.Indexed, Root):
                named = []
            question = (task, subject, domain, named, *args)
            memo = Memo(*question)
            if (found := memo.read()) is not None:
                return with_own_erfcinv(found)
            job = workers.submit(compute, *question, timeout=COMPUTE_SECONDS)
            try:
                found = workers.result(job)
            except workers.OutOfTime as failure:
                problem = f"SymPy failed: {failure}"
            except InputError as failure:
                problem = str(failure)
            except Exception as failure:  # A bug of ours: the step shows it, with its traceback.
                problem, crash = repr(failure), failure
            else:
                memo.write(found)
                return with_own_erfcinv(found)
        return self._record_failure(subject if shown is None else shown, where, problem, crash)

    def _record_failure(
        self, subject: sp.Basic, where: Domain, problem: str, crash: Exception | None = None
    ) -> Unknown:
        """Record that the subject could not be computed, and return a stand-in for its result."""
        asked = subject if is_relation(subject) else sp.Eq(subject, sp.Symbol("?"), evaluate=False)
        step = self._step(asked, where)
        step = replace(step, problem=step.problem or problem, crash=crash)
        self.entries.append(report.Calculation([step], where))
        return Unknown(step.place, step.problem)

    def _statistics(self) -> Iterator[sp.Expr]:
        """Yield the named quantities to give results in: roots, and functions of data alone."""
        for derivation in self.uses:
            yield from derivation._statistics()
        for entry in self.entries:
            if isinstance(entry, report.Defined) and not entry.definition.shown:
                body = unfold(name := entry.definition())
                of_data = body.has(sp.Indexed) and not parameters_of(body)
                if (of_data or isinstance(body, Root)) and not body.has(Unknown):
                    yield name


class Entries(list[report.Entry]):
    """A list in which a cell's new entries replace its old ones, and keep their position."""

    def __init__(self) -> None:
        self._runs: dict[int, CellRun] = {}  # by the id of each entry

    def append(self, entry: report.Entry) -> None:
        if (run := current_run()) is None:
            super().append(entry)
            return
        runs = [self._runs.get(id(each)) for each in self]
        own = [position for position, each in enumerate(runs) if each and each.cell == run.cell]
        self.insert(own[-1] + 1 if own else len(self), entry)
        for position in reversed(own):
            if run.repeats(runs[position]):
                del self._runs[id(self.pop(position))]
        self._runs[id(entry)] = run


@dataclass(frozen=True)
class CellRun:
    """One execution of a notebook cell. Running it again replaces what it recorded before."""

    cell: str  # its id, or its text if the front end sends no id
    execution: Any

    def repeats(self, earlier: "CellRun | None") -> bool:
        """Whether this is a new execution of the same cell as `earlier`."""
        if earlier is None:
            return False
        return earlier.cell == self.cell and earlier.execution is not self.execution


def current_run() -> CellRun | None:
    """Return the run of the cell that IPython is executing, or None outside IPython."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if not shell or (execution := shell.displayhook.exec_result) is None:
        return None
    return CellRun(getattr(execution.info, "cell_id", None) or execution.info.raw_cell, execution)
