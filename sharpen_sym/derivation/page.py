"""The symbols, definitions and steps of a derivation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, overload

import sympy as sp

from sharpen_sym.checking import workers
from sharpen_sym.checking.preparation import with_elements
from sharpen_sym.checking.proof.known_bounds import without_cases
from sharpen_sym.derivation.computing import compute
from sharpen_sym.derivation.inputs import (
    Conditions,
    Term,
    Unknown,
    first_unknown,
    here,
    refuse_namesakes,
)
from sharpen_sym.derivation.notebook_cells import Entries
from sharpen_sym.derivation.text_claims import functions_called, with_definitions
from sharpen_sym.derivation.verdict_cache import Memo
from sharpen_sym.errors import InputError
from sharpen_sym.expr.plain import read_formula
from sharpen_sym.expr.sympy_claims import read_assumptions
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
        return isinstance(node, sp.Piecewise) and node.args[-1].expr in (0, sp.nan, sp.zoo)

    expr = expression(term)
    if not any(map(is_density, written.nodes(expr))):
        return expr
    inside = without_cases(expr, with_elements(expr, domain)[1], is_density)
    return expr if inside is expr else written.evaluated(inside)


class Page:
    def __init__(self, title: str, *, source: str = "", uses: Sequence["Page"] = ()) -> None:
        """`uses` brings in the symbols of other derivations, which are then checked too."""
        self.title, self.source, self.uses = title, source, tuple(uses)
        self.entries = Entries()
        self.notation: dict[str, str] = {
            name: latex for page in uses for name, latex in page.notation.items()
        }
        self._declared: dict[str, Domain] = {
            n: d for page in uses for n, d in page._declared.items()
        }
        self._defined: dict[str, Definition] = {
            n: d for page in uses for n, d in page._defined.items()
        }
        self._data: set[str] = set().union(*(page._data for page in uses))
        self._arrays: set[str] = set().union(*(page._arrays for page in uses))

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
        self._declared[name] = self._where(conditions, name)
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
        refuse_namesakes(body)
        if isinstance(body, sp.MatrixExpr) and shown and body.shape != (1, 1):
            raise InputError(f"SymPy would take {name}(...) for a number: give it no parameters")
        if isinstance(body, sp.MatrixExpr) and not shown:
            definition: Definition = MatrixDefinition(name, (), body, 0, latex)
            self.notation |= {name: latex} if latex else {}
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

    def _where(self, conditions: Conditions, *new: str) -> Domain:
        names = {*new, *self._declared, *self._defined}
        listed = [conditions] if isinstance(conditions, str | sp.Basic) else list(conditions)
        for place, each in enumerate(listed):
            if isinstance(each, str) and functions_called(each, self._defined):
                listed[place] = read_formula(each, names, self._defined)
        return with_definitions(read_assumptions(listed, names), self._defined)

    @property
    def _matrices(self) -> set[str]:
        return self._arrays | {name for name, each in self._defined.items() if each.body.is_Matrix}

    def _relation(self, given: sp.Basic | str) -> sp.Basic:
        relation = given
        if isinstance(given, str):
            numbers = {n: each for n, each in self._defined.items() if n not in self._matrices}
            relation = read_formula(given, self._declared, numbers)
            for name in sorted(written.names(relation) & self._matrices):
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
        place, domain = place or here(), self.domain & where
        if unknown := first_unknown(relation, *domain.about(written.names(relation)).conditions):
            details.setdefault(
                "problem", f"it needs the result of {unknown.place}, which is unknown"
            )
        return report.Step(Claim(relation, domain, place), place, **details)

    def _computed(
        self,
        task: Callable[..., sp.Expr],
        subject: sp.Expr,
        where: Domain,
        *args: Any,
        shown: sp.Basic | None = None,
        without: Iterable[sp.Symbol] = (),
    ) -> sp.Expr:
        """What the task finds in a worker. A failure is a step, and gives an `Unknown`."""
        domain = (self.domain & where).without(*map(str, without))
        problem = ""
        crash: Exception | None = None
        if not first_unknown(subject, *domain.about(written.names(subject)).conditions):
            named = [name for name in self._statistics() if name != subject]
            named *= unfold(subject).has(sp.Indexed, Root)
            memo = Memo(*(question := (task, subject, domain, named, *args)))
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
        return self._failed(subject if shown is None else shown, where, problem, crash)

    def _failed(
        self, subject: sp.Basic, where: Domain, problem: str, crash: Exception | None = None
    ) -> Unknown:
        asked = subject if is_relation(subject) else sp.Eq(subject, sp.Symbol("?"), evaluate=False)
        step = self._step(asked, where)
        step = replace(step, problem=step.problem or problem, crash=crash)
        self.entries.append(report.Calculation([step], where))
        return Unknown(step.place, step.problem)

    def _statistics(self) -> Iterator[sp.Expr]:
        """The named quantities in which results are given: roots, and functions of data alone."""
        for page in self.uses:
            yield from page._statistics()
        for entry in self.entries:
            if isinstance(entry, report.Defined) and not entry.definition.shown:
                body = unfold(name := entry.definition())
                of_data = body.has(sp.Indexed) and not parameters_of(body)
                if (of_data or isinstance(body, Root)) and not body.has(Unknown):
                    yield name
