"""Nodes for what a paper can say and SymPy cannot: rounded numbers, ≈, ∝ and roots.

Also the exact reading of decimals, and the table of relation signs.
"""

from decimal import Decimal, localcontext
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from sharpen_sym.errors import InputError
from sharpen_sym.symbolic import written

MOST_DIGITS = 4_000


def exact_decimal(text: str) -> Decimal:
    """The number that `text` spells, such as "1.65", "−.40" or "2.7e-3"."""
    try:
        number = Decimal(text.replace("−", "-"))
    except ArithmeticError:
        raise InputError(f"{text!r} is not a decimal number") from None
    if not number.is_finite() or len(text) + abs(number.adjusted()) > MOST_DIGITS:
        raise InputError(f"{text[:30]!r} is not a number of at most {MOST_DIGITS} digits")
    return number


def expression(term: Any) -> sp.Expr:
    """Convert a Python number, or a decimal such as "0.05", exactly. An expression stays."""
    if isinstance(term, str | float):
        return sp.Rational(*exact_decimal(str(term)).as_integer_ratio())
    try:
        return sp.sympify(term, strict=True)
    except sp.SympifyError:
        hint = ", so call it with its arguments" if callable(term) else ""
        raise InputError(f"a {type(term).__name__} is not an expression{hint}") from None


def as_typed(number: sp.Float) -> sp.Rational:
    """Return the decimal that a float was typed as: a user who writes 0.1 means one tenth."""
    digits = repr(float(number)) if number._prec == 53 else str(number)
    return sp.Rational(*exact_decimal(digits).as_integer_ratio())


class Rounded(sp.AtomicExpr):  # type: ignore[misc]
    """A printed number: it stands for every value that rounds to its digits."""

    is_commutative = is_real = is_finite = True
    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> "Rounded":
        exact_decimal(text)
        number: Rounded = super().__new__(cls)
        number.text = text.replace("−", "-")
        return number

    def __getnewargs__(self) -> tuple[str]:
        return (self.text,)

    def _hashable_content(self) -> tuple[str]:
        return (self.text,)

    def _sympystr(self, printer: Any) -> str:
        return self.text

    _latex = _sympystr

    @property
    def centre(self) -> sp.Rational:
        return sp.Rational(*Decimal(self.text).as_integer_ratio())

    def like(self, value: str) -> "Rounded":
        """Another value, rounded to the same place as this one."""
        with localcontext(prec=2 * MOST_DIGITS):
            rounded = Decimal(value).quantize(Decimal(self.text))
        return Rounded(format(rounded, "e" if "e" in self.text.lower() else "f"))

    @property
    def radius(self) -> sp.Rational:
        """Half a unit of the last printed digit."""
        return sp.Integer(10) ** Decimal(self.text).as_tuple().exponent / 2


class Statement(Boolean):  # type: ignore[misc]
    """A relation between two sides, which SymPy never evaluates."""

    rel_op: str
    latex_op: str

    def __new__(cls, *args: Any) -> "Statement":
        statement: Statement = super().__new__(cls, *map(expression, args))
        return statement

    @property
    def lhs(self) -> sp.Expr:
        return self.args[0]

    @property
    def rhs(self) -> sp.Expr:
        return self.args[1]

    def _sympystr(self, printer: Any) -> str:
        return f"{printer.doprint(self.lhs)} {self.rel_op} {printer.doprint(self.rhs)}"

    def _latex(self, printer: Any) -> str:
        return f"{printer._print(self.lhs)} {self.latex_op} {printer._print(self.rhs)}"


class Approx(Statement):
    """`Approx(lhs, rhs)`: the sides are equal for some values of their `Rounded` numbers."""

    rel_op, latex_op = "≈", r"\approx"


class Proportional(Statement):
    """`Proportional(lhs, rhs, *variables)`: lhs/rhs does not change with the variables.

    With none given, the variables are those that both sides share.
    """

    rel_op, latex_op = "∝", r"\propto"

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.args[2:])


RELATIONS: dict[str, type[sp.Basic]] = {
    "=": sp.Eq,
    "≠": sp.Ne,
    "<": sp.Lt,
    "≤": sp.Le,
    ">": sp.Gt,
    "≥": sp.Ge,
    "≈": Approx,
    "∝": Proportional,
}
SIGNS = {head: sign for sign, head in RELATIONS.items()}


def is_relation(expr: object) -> bool:
    return isinstance(expr, Relational | Statement)


# The variable of a `Root` that is a quantile. No author's symbol can have this name and clash.
QUANTILE = sp.Symbol("x*")


class Root(ExprWithLimits):  # type: ignore[misc]
    """`Root(f, (x, low, high))` is the one x between the ends at which f changes sign."""

    __slots__ = ()

    def __new__(cls, body: sp.Expr, over: Any) -> "Root":
        root: Root = written.build(cls, [body, over])
        return root

    @property
    def is_quantile(self) -> bool:
        """A distribution function rises, so it has no second root."""
        return bool(self.variables[0] == QUANTILE)

    def doit(self, **hints: bool) -> "Root":
        return self

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        """By the implicit function theorem."""
        (x,) = self.variables
        if symbol == x:
            return sp.S.Zero
        derivative = -self.function.diff(symbol) / self.function.diff(x)
        return written.substitute(derivative, {x: self})


_COUNT_NAMES = frozenset("nNmk")  # By custom they tend to infinity.


def order(size: sp.Expr, *limit: sp.Basic) -> sp.Order:
    """Build the term O(size), with its limit given as `x, oo` or else inferred.

    The limit inferred is the one at which the size vanishes: `O(x^2)` is at 0 and `O(1/x)` at
    infinity.
    """
    if len(limit) == 1 and isinstance(limit[0], sp.Tuple):
        limit = tuple(limit[0])
    if len(limit) == 2 and limit[0].is_Symbol:
        return written.build(sp.Order, [size, sp.Tuple(*limit)])
    if not limit and len(names := written.names(size)) == 1:
        x = sp.Symbol(*names)
        if x.name in _COUNT_NAMES:
            return order(size, x, sp.oo)
        for target, trial_values in ((sp.S.Zero, (1e-3, 1e-6)), (sp.oo, (1e3, 1e6))):
            far, near = (abs(size.evalf(subs={x: value})) for value in trial_values)
            if far.is_Float and near.is_Float and near < min(far, 1):
                return order(size, x, target)
    raise TypeError("say which variable tends where, as in O(exp(x), x, oo)")


class erfcinv(sp.erfcinv):  # type: ignore[misc]
    """SymPy's erfcinv, to which `numerics.for_sympy` adds a value and code.

    `unfold` turns it back into SymPy's own.
    """


def with_own_erfcinv(expr: sp.Basic) -> sp.Basic:
    """Replace SymPy's erfcinv by the subclass above."""

    def own(node: sp.Basic) -> sp.Basic:
        return written.build(erfcinv, node.args) if type(node) is sp.erfcinv else node

    return written.transform(expr, own) if expr.has(sp.erfcinv) else expr
