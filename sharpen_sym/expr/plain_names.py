"""What the names of a plain-text formula mean."""

import unicodedata
from collections.abc import Callable
from functools import partial

import sympy as sp

from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.folded_distributions import FoldedLaw
from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.catalog.row import Row
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Root, order

CONSTANTS = {
    "pi": sp.pi,
    "e": sp.E,
    "E": sp.E,
    "oo": sp.oo,
    "inf": sp.oo,
    "infinity": sp.oo,
    "EulerGamma": sp.EulerGamma,
    "Catalan": sp.Catalan,
    "GoldenRatio": sp.GoldenRatio,
    "True": sp.true,
    "otherwise": sp.true,
}
NUMBERS = frozenset(name for name, constant in CONSTANTS.items() if constant.is_NumberSymbol)
GREEK = {
    chr(code): name.lower() if "SMALL" in full else name.title()
    for code in (*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA))
    for full in [unicodedata.name(chr(code))]
    for name in [full.split()[-1].replace("LAMDA", "LAMBDA")]
}
Builder = Callable[..., sp.Basic]


def _variable(arg: sp.Basic) -> sp.Symbol:
    if not arg.is_Symbol:
        raise TypeError(f"{arg} is not a variable")
    return arg


def _over_a_range(head: type[sp.Basic], body: sp.Expr, *limits: sp.Basic) -> sp.Basic:
    """Takes `(x, a, b)` tuples as SymPy does, a bare `x, a, b`, or `i = 1, n`."""
    if limits and isinstance(limits[0], sp.Eq):
        limits = (*limits[0].args, *limits[1:])
    ranges = limits if limits and isinstance(limits[0], sp.Tuple) else [limits]
    for limit in ranges:
        if not isinstance(limit, tuple | sp.Tuple) or len(limit) != 3:
            raise TypeError("give the variable and both limits, as in (x, 0, 1)")
        variable = _variable(limit[0])
        body = body if head is sp.Integral else written.index_data(body, variable)
        body = written.build(head, [body, limit])
    return body


def _derivative(body: sp.Expr, variable: sp.Basic, *more: sp.Basic) -> sp.Basic:
    """In `diff(f, x, n)`, n is the order unless it is a variable of f, and then it is unclear."""
    if len(more) == 1 and isinstance(order := more[0], sp.Expr) and order != variable:
        if order.is_Symbol and order.name in written.names(body):
            raise TypeError(
                f"write diff(f, ({variable}, {order})) for a derivative of order {order}, "
                f"or diff(diff(f, {variable}), {order}) for a mixed one"
            )
        return sp.Derivative(body, (_variable(variable), order))
    return sp.Derivative(body, variable, *more)


def _limit(
    body: sp.Expr, variable: sp.Basic, target: sp.Expr, side: sp.Basic = sp.S.Zero
) -> sp.Basic:
    return sp.Limit(
        body, _variable(variable), target, "+-" if side == 0 else "+" if side > 0 else "-"
    )


def _cases(*pairs: sp.Basic) -> sp.Basic:
    if not all(
        isinstance(p, sp.Tuple) and len(p) == 2 and written.is_condition(p[1]) for p in pairs
    ):
        raise TypeError("give pairs of a value and a condition, as in (x, x > 0), (0, otherwise)")
    return sp.Piecewise(*map(tuple, pairs), evaluate=False)


def _root(x: sp.Basic, degree: sp.Expr, *ends: sp.Expr) -> sp.Expr:
    """`root(8, 3)`; or of an equation, `root(x^2 = 2, x)` or `root(x^2 = 2, x, 0, oo)`."""
    if isinstance(x, sp.Eq) and len(ends) in (0, 2):
        return Root(written.subtract(*x.args), (_variable(degree), *(ends or (-sp.oo, sp.oo))))
    if ends or not isinstance(x, sp.Expr):
        raise TypeError("write root(x, 3), root(f(x) = y, x) or root(f(x) = y, x, low, high)")
    return written.power(x, written.divide(sp.S.One, degree))


def _call(row: Row, *args: sp.Basic) -> sp.Basic:
    if not args:
        raise TypeError("it needs an argument")
    if row.head is sp.hyper:
        args = (*(a if isinstance(a, sp.Tuple) else sp.Tuple(a) for a in args[:-1]), *args[-1:])
    elif any(isinstance(arg, sp.Tuple) or not isinstance(arg, sp.Expr) for arg in args):
        raise TypeError("its arguments must be numbers")
    if row.head is sp.beta and len(args) != 2:
        raise TypeError("it takes two arguments; write beta*(...) for a product")
    return written.build(row.head, args)


_FORMS: dict[str, Builder] = {
    "sqrt": lambda x: written.power(x, sp.S.Half),
    "cbrt": lambda x: _root(x, sp.Integer(3)),
    "root": _root,
    "log2": lambda x: sp.log(x, 2, evaluate=False),
    "log10": lambda x: sp.log(x, 10, evaluate=False),
    "Rational": written.divide,
    "integral": partial(_over_a_range, sp.Integral),
    "integrate": partial(_over_a_range, sp.Integral),
    "sum": partial(_over_a_range, sp.Sum),
    "product": partial(_over_a_range, sp.Product),
    "prod": partial(_over_a_range, sp.Product),
    "derivative": _derivative,
    "diff": _derivative,
    "limit": _limit,
    "lim": _limit,
    "piecewise": _cases,
    "cases": _cases,
    "O": order,
}


def builder(name: str) -> Builder | None:
    """What a call of this name builds. A builder raises TypeError on the wrong arguments."""
    family, _, formula = ("normal_cdf" if name == "Phi" else name).rpartition("_")
    if formula in ("pdf", "pmf", "cdf", "quantile") and family in families():
        law = FoldedLaw(families()[family], as_written=True)
        method: Builder = getattr(law, formula.replace("pmf", "pdf"))
        return method
    if name in BY_NAME:
        return partial(_call, BY_NAME[name])
    return _FORMS.get(name) or _FORMS.get(name.lower())


def function_names() -> list[str]:
    formulas = [f"{family}_{kind}" for family in families() for kind in ("pdf", "cdf", "quantile")]
    return [*BY_NAME, *_FORMS, *formulas]
