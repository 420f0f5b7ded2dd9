"""The public functions. They join reading, checking, rendering and export."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy as sp

from sharpen_sym import sources
from sharpen_sym.derivation.chain import entropy as entropy
from sharpen_sym.derivation.derivation import Derivation as Derivation
from sharpen_sym.derivation.inputs import rounded as rounded
from sharpen_sym.derivation.running import Progress
from sharpen_sym.errors import InputError, Refused
from sharpen_sym.expr import to_sympy
from sharpen_sym.expr.claims import of_numbers, read_claim
from sharpen_sym.expr.domains import Conditions, listed, read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.output_files import require_output
from sharpen_sym.papers.claims import submitted
from sharpen_sym.report import notebook
from sharpen_sym.results.report import ExportEntry, Report
from sharpen_sym.results.verdict import Verdict
from sharpen_sym.sources import Source
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import declared_by
from sharpen_sym.symbolic.nodes import Approx as Approx
from sharpen_sym.symbolic.nodes import Proportional as Proportional
from sharpen_sym.symbolic.sample import inputs_of

if TYPE_CHECKING:
    from sharpen_sym.export.function import Exported

Names: TypeAlias = Sequence[sp.Symbol | str] | sp.Symbol | str

# The share of `timeout` that SymPy may spend on proving what has passed every test.
_PROOF_SHARE = 0.05


notebook.enable()


def verify(
    claim: sp.Basic | str, assume: Conditions = (), timeout: float = 10, *, latex: bool = False
) -> Verdict:
    """Judge a SymPy relation, LaTeX, or plain text such as "ln(x^2) = 2 ln(x)".

    `assume` holds conditions such as "0 <= x <= n", "n integer", "A is n by p" and
    "X and Y independent". Symbols are real.
    """
    if not timeout > 0:
        raise InputError(f"timeout must be a positive number of seconds, not {timeout}")
    read = read_claim(claim, listed(assume), latex)
    return submitted(read, timeout, timeout * _PROOF_SHARE).verdict()


def _quiet(done: int, total: int) -> None:
    pass


def check(
    *what: Source, assume: Conditions = (), strict: bool = False, on_progress: Progress = _quiet
) -> Report:
    """Check derivations, their files, documents or folders; by default, the bundled derivations.

    Of a folder, only the documents are checked: Python is run only if its file is named.
    """
    return sources.checked(what, read_domain(assume), strict, on_progress)


def render(
    *what: Source,
    to: Path | str,
    assume: Conditions = (),
    fragment: bool = False,
    marks: bool = True,
    force: bool = False,
    on_progress: Progress = _quiet,
) -> Report:
    """Check as `check` does, and write the result to a .tex, .pdf, .md or .html file.

    Only our own unedited output is replaced, unless `force` is given. An input never is.
    """
    from sharpen_sym.measurements import measured
    from sharpen_sym.report import output

    output.require_format(path := Path(to), fragment=fragment)
    require_output(path, sources.files(what)[0], force=force)
    report = check(*what, assume=assume, on_progress=on_progress)
    output.write(report, path, fragment=fragment, marks=marks, certify=measured, force=force)
    return report


def _built(export: ExportEntry, assume: Conditions, bound: float | None, wrt: Names) -> "Exported":
    from sharpen_sym.export.building import build

    names = [arg.name for arg in export.args]
    return build(
        unfold(export.expr),
        names,
        export.domain & of_numbers(read_domain(assume, names), names),
        name=export.name,
        bound=bound,
        wrt=[str(x) for x in _listed(wrt)],
    )


def exported(
    source: Source | Report,
    *,
    name: str | None = None,
    assume: Conditions = (),
    bound: float | None = None,
    wrt: Names = (),
) -> list["Exported"]:
    """The functions that a derivation exports, or the one named. All its steps must hold."""
    report = source if isinstance(source, Report) else check(source)
    for derivation in report.derivations:
        if failed := derivation.failed_steps:
            verdict = derivation.verdicts[failed[0]]
            raise Refused(f"nothing is exported, for a step failed: {failed[0].place}: {verdict}")
    used = {id(other) for derivation in report.derivations for other in derivation.uses}
    offered = [
        e
        for d in report.derivations
        if name or id(d) not in used
        for e in d.entries
        if isinstance(e, ExportEntry)
    ]
    if not (chosen := [export for export in offered if name in (None, export.name)]):
        listed = ", ".join(export.name for export in offered) or "nothing; call d.export()"
        raise InputError(
            f"there is no export{f' named {name}' if name else ''}: the derivation exports {listed}"
        )
    return [_built(export, assume, bound, wrt) for export in chosen]


def from_latex(text: str) -> sp.Basic:
    """The expression or relation that LaTeX spells, as written. Raises a ValueError if unsure."""
    return to_sympy.from_latex(text)


def to_latex(formula: sp.Basic | str, notation: Mapping[str, str] | None = None) -> str:
    """LaTeX for a SymPy expression or plain text. `notation` gives LaTeX for symbols' names."""
    from sharpen_sym.report.math import printer

    return printer.to_latex(
        read_formula(formula) if isinstance(formula, str) else formula, notation
    )


def numeric(
    expr: sp.Expr | str,
    args: Names | None = None,
    assume: Conditions = (),
    strict: bool = True,
    *,
    name: str = "f",
    bound: float | None = None,
    wrt: Names = (),
) -> Any:
    """An accurate, compiled function of `args` (by default, its symbols in alphabetical order).

    It may hold sums over data, integrals and roots, and has derivatives by the arguments in `wrt`.
    With `strict`, a function whose measured error exceeds `bound` is refused.
    """
    from sharpen_sym.export.building import build

    variables = {str(x) for x in _listed(() if args is None else args)}
    assumed = read_domain(assume, variables)
    read = read_formula(expr, variables | assumed.names) if isinstance(expr, str) else expr
    formula = unfold(sp.sympify(read, strict=True))
    if not isinstance(formula, sp.Expr):
        raise InputError(f"{expr} is not an expression with a numeric value")
    given = inputs_of(formula) if args is None else _listed(args)
    domain = of_numbers(assumed, [*map(str, given)]) & declared_by(
        sp.Tuple(formula, *(a for a in given if isinstance(a, sp.Symbol)))
    )
    names, by = ([str(x) for x in some] for some in (given, _listed(wrt)))
    return build(formula, names, domain, name=name, bound=bound, strict=strict, wrt=by)


def _listed(names: Names) -> Sequence[sp.Symbol | str]:
    return str(names).replace(",", " ").split() if isinstance(names, str | sp.Basic) else names
