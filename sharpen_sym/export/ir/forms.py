"""Forms: expressions as the search for accurate code holds them.

SymPy does their sums, products and powers. Every function is an undefined SymPy function, named as
the operation is in graph.py, since SymPy would undo the search's work: it turns erfc(-x) into 2 -
erfc(x). Conditions and cases are calls too ("less", "both", "where"), and "hold" acts as a pair of
brackets. Build calls with `apply`, and test for them with `name_of`.
"""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache, reduce

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.errors import InputError
from sharpen_sym.export.ir.graph import HEADS
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Rounded

_NAMES = {head: name for name, head in HEADS.items()}
_CONNECTIVES = {sp.And: "both", sp.Or: "either"}
_RELATIONS = {sp.Lt: "less", sp.Le: "at_most", sp.Eq: "equal", sp.Ne: "unequal"}
_POSITIVE = {"exp", "erfc", "erfcx", "cosh", "kve", "stirling_factor"}
_INVERSES = {"exp": "log", "log": "exp", "expm1": "log1p", "log1p": "expm1"}
_MAX_EXACT_EXPONENT = 200
_AT_ZERO = {"exp": sp.S.One, "expm1": sp.S.Zero, "log1p": sp.S.Zero}


@cache
def _head(name: str) -> type[sp.Function]:
    head: type[sp.Function] = sp.Function(name, **({"positive": True} if name in _POSITIVE else {}))
    return head


def name_of(form: sp.Basic) -> str:
    """Return the name of the form's outermost function, or "" if it is not a call."""
    return str(form.name) if isinstance(form, AppliedUndef) else ""


def operand(call: sp.Basic) -> sp.Expr:
    """Return the argument of a call that has only one."""
    (arg,) = call.args
    return arg


def apply(name: str, *args: sp.Basic) -> sp.Expr:
    """Build a call of the named function, simplified only in trivial cases such as exp(log(x))."""
    first = args[0]
    if name_of(first) == _INVERSES.get(name):
        return operand(first)
    if first is sp.S.Zero and name in _AT_ZERO:
        return _AT_ZERO[name]
    if (name, name_of(first)) == ("expm1", "log"):
        return hold(operand(first) - 1)
    if name == "abs" and first.is_nonnegative:
        return first
    if first is sp.S.One and name == "log":
        return sp.S.Zero
    if name == "hold" and (not first.args or name_of(first)):  # it is in one piece already
        return first
    return _head(name)(*args)


def hold(form: sp.Expr) -> sp.Expr:
    """Keep the form in one piece, as brackets would."""
    return apply("hold", form)


def rebuild(form: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    """Return the same sum, product, power or call with other arguments."""
    if all(new is old for new, old in zip(args, form.args, strict=True)):
        return form
    return apply(name, *args) if (name := name_of(form)) else _build(form.func, args)


def raise_to(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Return base**exponent, without working out a huge power of a number."""
    return _build(sp.Pow, [base, exponent])


def _build(head: type[sp.Basic], args: list[sp.Basic]) -> sp.Basic:
    """Build a sum, product or power, with a long rational exponent left unevaluated."""
    if head is sp.Pow:
        base, exponent = args
        if exponent.is_Rational and max(abs(exponent.p), exponent.q) > _MAX_EXACT_EXPONENT:
            return sp.Pow(base, _head("hold")(exponent))  # or SymPy would work out 4**(10**15)
    return head(*args)


def substitute(form: sp.Basic, changes: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Replace parts of the form, and rebuild what contains them."""
    done = dict(changes)

    def visit(node: sp.Basic) -> sp.Basic:
        if node not in done:
            done[node] = rebuild(node, [visit(arg) for arg in node.args])
        return done[node]

    return visit(form)


def parts(form: sp.Basic) -> Iterator[sp.Basic]:
    """Yield each distinct node that is not a leaf, parents first."""
    return (node for node in dict.fromkeys(written.nodes(form)) if node.args)


def has_series(form: sp.Basic) -> bool:
    """Whether the form holds a polynomial approximation."""
    return any(name_of(part) == "polynomial" for part in parts(form))


def size(form: sp.Basic) -> int:
    """Count the nodes of the form."""
    return sum(1 for _ in written.nodes(form))


def from_expression(
    expr: sp.Basic,
    symbols: Mapping[str, sp.Symbol] = {},
    *,
    as_written: bool = False,
    decide: Callable[[sp.Basic], bool | None] = lambda condition: None,
) -> sp.Expr:
    """Convert an expression or condition to a form. Raises `InputError` if a part has no code.

    `symbols` may say which are positive, and `decide` which conditions of cases hold or fail.
    If `as_written`, SymPy does not simplify sums, products and powers.
    """
    return _Converter(symbols, written.build if as_written else _build, decide).convert(expr)


class _Converter:
    def __init__(
        self,
        symbols: Mapping[str, sp.Symbol],
        build: Callable[..., sp.Basic],
        decide: Callable[[sp.Basic], bool | None],
    ) -> None:
        self._symbols, self._build, self._decide = symbols, build, decide
        self.convert = cache(self._convert)

    def _convert(self, node: sp.Basic) -> sp.Expr:
        if node.is_Symbol:
            return self._symbols.get(node.name, sp.Symbol(node.name))
        if node is sp.E:
            return apply("exp", sp.S.One)
        if node.is_Rational or node.is_NumberSymbol or node in (sp.oo, -sp.oo):
            return node
        if node in (sp.nan, sp.zoo):
            return sp.nan
        if node.is_Float:
            return sp.Rational(Fraction(repr(float(node)) if node._prec == 53 else str(node)))
        if isinstance(node, Rounded):
            return node.centre
        if node.is_Pow and node.base is sp.E:
            return apply("exp", self.convert(node.exp))
        if node.is_Add or node.is_Mul or node.is_Pow:
            return self._build(node.func, [self.convert(arg) for arg in node.args])
        if written.is_condition(node) or isinstance(node, sp.ITE):
            return self._condition(node)
        if isinstance(node, sp.Piecewise):
            return self._cases(node)
        return self._function(node)

    def _cases(self, node: sp.Piecewise) -> sp.Expr:
        value = sp.nan
        for branch, test in reversed(node.args):
            holds = True if test is sp.true else self._decide(test)
            if holds:
                value = self.convert(branch)
            elif holds is None:
                value = apply("where", self.convert(test), self.convert(branch), value)
        return value

    def _condition(self, node: sp.Basic) -> sp.Expr:
        if isinstance(node, sp.Not | sp.ITE | sp.Xor | sp.Implies):
            return self.convert(node.to_nnf(simplify=False))
        if node in (sp.true, sp.false):
            return apply("less", sp.S.Zero, sp.S.One if node else sp.S.Zero)
        args = [self.convert(arg) for arg in node.args]
        if node.func in _CONNECTIVES:
            # A part that is decided no longer matters, or the whole would be decided too.
            if self._decide(node) is None:
                args = [self.convert(arg) for arg in node.args if self._decide(arg) is None]
            return reduce(lambda a, b: apply(_CONNECTIVES[node.func], a, b), args)
        if node.func in (sp.Gt, sp.Ge):
            return apply("less" if node.func is sp.Gt else "at_most", *reversed(args))
        return apply(_RELATIONS[node.func], *args)

    def _function(self, node: sp.Basic) -> sp.Expr:
        if node.func in ROWS and (expansion := ROWS[node.func].expansion(*node.args)) is not None:
            return self.convert(expansion)
        if node.func not in _NAMES:
            has_limits = isinstance(node, ExprWithLimits | sp.Limit)
            advice = ": export its closed form" if has_limits else ""
            raise InputError(f"there is no float64 code for {node}{advice}")
        name, args = _NAMES[node.func], [self.convert(arg) for arg in node.args]
        if name in ("maximum", "minimum"):
            return reduce(lambda a, b: apply(name, a, b), args)
        if name == "log" and len(args) == 2:
            x, base = args
            return apply("log", x) / apply("log", base)
        return apply(name, *(args[:1] if name == "lambert" else args))


def compare_with_zero(form: sp.Basic) -> sp.Basic:
    """Write each comparison with a sum, a < b, as 0 < b - a, which the search can rewrite."""
    args = [compare_with_zero(arg) for arg in form.args]
    if name_of(form) in ("less", "at_most") and any(arg.is_Add for arg in args):
        left, right = args
        args = [sp.S.Zero, right - left]
    return rebuild(form, args)


def to_expression(form: sp.Basic) -> sp.Basic:
    """Convert calls back to SymPy's functions. Cases, conditions and polynomials stay calls."""

    def restore(node: sp.Basic) -> sp.Basic:
        if (name := name_of(node)) == "hold":
            return operand(node)
        return written.build(HEADS[name], node.args) if name in HEADS else node

    return written.transform(form, restore)


def meaning(form: sp.Basic) -> sp.Basic:
    """Convert a form without polynomials back to SymPy, with its cases and conditions."""
    heads = {name: head for head, name in (_CONNECTIVES | _RELATIONS).items()}

    def restore(node: sp.Basic) -> sp.Basic:
        if (name := name_of(node)) == "where":
            test, chosen, other = node.args
            return sp.Piecewise((chosen, test), (other, True), evaluate=False)
        return written.build(heads[name], node.args) if name in heads else node

    return written.transform(to_expression(form), restore)
