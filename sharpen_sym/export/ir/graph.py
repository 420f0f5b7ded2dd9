"""Programs: graphs of float64 operations, in which equal parts are one object.

A program is the `Op` that gives its result. Python's operators build new operations, so `x < 1` is
an `Op` and not a truth value, while `is` and `==` say whether two programs are the same. The tables
at the end list the names that an operation may have.
"""

import operator
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any
from weakref import WeakValueDictionary

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.catalog.row import OWN, Code, portable, standard

_EXISTING: "WeakValueDictionary[tuple[Any, ...], Op]" = WeakValueDictionary()
_FOLDED: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
}


class Op:
    """One operation. `data` is an argument's name, a number, or a polynomial's coefficients.

    A number is a pair: the float, and what rounding took from it.
    """

    __slots__ = ("__weakref__", "args", "data", "name")
    name: str
    args: tuple["Op", ...]
    data: Any

    def __new__(cls, name: str, args: tuple["Op", ...] = (), data: Any = None) -> "Op":
        key = (name, args, data)
        if (op := _EXISTING.get(key)) is None:
            op = _EXISTING[key] = super().__new__(cls)
            op.name, op.args, op.data = key
        return op

    @property
    def operand(self) -> "Op":
        """The argument of an operation that has only one."""
        (arg,) = self.args
        return arg

    def __reduce__(self) -> tuple[Any, ...]:
        return Op, (self.name, self.args, self.data)

    def __add__(self, other: "Op | float") -> "Op":
        return call("add", self, other)

    def __radd__(self, other: float) -> "Op":
        return call("add", other, self)

    def __sub__(self, other: "Op | float") -> "Op":
        return call("subtract", self, other)

    def __rsub__(self, other: float) -> "Op":
        return call("subtract", other, self)

    def __mul__(self, other: "Op | float") -> "Op":
        return call("multiply", self, other)

    def __rmul__(self, other: float) -> "Op":
        return call("multiply", other, self)

    def __truediv__(self, other: "Op | float") -> "Op":
        return call("divide", self, other)

    def __rtruediv__(self, other: float) -> "Op":
        return call("divide", other, self)

    def __neg__(self) -> "Op":
        return self.operand if self.name == "negative" else call("negative", self)

    def __abs__(self) -> "Op":
        return call("abs", self)

    def __lt__(self, other: "Op | float") -> "Op":
        return call("less", self, other)

    def __le__(self, other: "Op | float") -> "Op":
        return call("at_most", self, other)

    def __gt__(self, other: "Op | float") -> "Op":
        return call("less", other, self)

    def __ge__(self, other: "Op | float") -> "Op":
        return call("at_most", other, self)

    def __and__(self, other: "Op") -> "Op":
        return call("both", self, other)

    def __or__(self, other: "Op") -> "Op":
        return call("either", self, other)


def argument(name: str) -> Op:
    return Op("argument", data=name)


def number(value: float, rest: float = 0.0) -> Op:
    """Build a constant. `rest` is its true value less the float `value`."""
    return Op("number", data=(float(value), rest))


ZERO, ONE = number(0), number(1)


def call(name: str, *operands: Op | float) -> Op:
    """Build an operation. Arithmetic on exact constants, and x + 0, x * 1 and the like, fold."""
    args = tuple([x if isinstance(x, Op) else number(x) for x in operands])
    if name in _FOLDED and all(x.name == "number" and not x.data[1] for x in args):
        return number(_FOLDED[name](*(x.data[0] for x in args)))
    if name == "where":
        _, chosen, other = args
        if chosen is other:
            return chosen
    elif name in ("add", "subtract", "scale", "multiply", "divide"):
        left, right = args
        if right is (ONE if name in ("multiply", "divide") else ZERO):
            return left
        if left is ZERO and name in ("add", "subtract"):
            return right if name == "add" else -right
        if left is ONE and name == "multiply":
            return right
    return Op(name, args)


def rebuilt(op: Op, args: tuple[Op, ...]) -> Op:
    """Return the same operation on other arguments, simplified as by `call`."""
    return call(op.name, *args) if op.data is None else Op(op.name, args, op.data)


def where(condition: Op, chosen: Op | float, other: Op | float) -> Op:
    return call("where", condition, chosen, other)


def polynomial(x: Op, coefficients: tuple[float, ...]) -> Op:
    """Build a polynomial in x. The constant coefficient comes first."""
    return Op("polynomial", (x,), coefficients)


def walk(*roots: Op, known: Container[Op] = ()) -> Iterator[Op]:
    """Yield each operation once, after its arguments. Those `known` are not entered or yielded."""
    seen: set[Op] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        op, ready = stack.pop()
        if ready:
            yield op
        elif op not in seen and op not in known:
            seen.add(op)
            stack.append((op, True))
            stack += [(arg, False) for arg in reversed(op.args)]


def replace(root: Op, changes: Mapping[Op, Op]) -> Op:
    """Return the program with some operations replaced, and nothing simplified."""
    new = dict(changes)
    for op in walk(root, known=changes):
        new[op] = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
    return new[root]


# The operations that a program may hold, with their cost and their code in each language.
#
# Arithmetic and comparisons are in `INFIX`, and all others in `CODES`. A mathematical function gets
# there from its row in catalog/functions.py. Add an entry here only for a step that no formula
# names.


def _library(python: str, r: str, stan: str | None = None) -> Code:
    return Code(None, 1_000, python=python, r=r, stan=stan)


_LOG = ", log = TRUE)"
_LOG_CHOOSE = "(-np.log1p(#1) - special.betaln(#2 + 1, #1 - #2 + 1))"
# Log densities and the like that R or SciPy have, by name and number of arguments.
LIBRARY = {
    ("lbeta", 2): _library("special.betaln", "lbeta", "lbeta"),
    ("lchoose", 2): _library(_LOG_CHOOSE, "lchoose", "lchoose"),
    ("dpois", 2): _library(
        "(special.xlogy(#1, #2) - #2 - special.gammaln(#1 + 1))", "dpois(#1, #2" + _LOG
    ),
    ("dt", 2): _library(
        "(-special.betaln(#2 / 2, 0.5) - (np.log(#2) + (#2 + 1) * np.log1p(#1**2 / #2)) / 2)",
        "dt(#1, #2" + _LOG,
    ),
    ("dgamma", 3): _library(
        "(special.xlogy(#2 - 1, #3 * #1) - #3 * #1 + np.log(#3) - special.gammaln(#2))",
        "dgamma(#1, #2, #3" + _LOG,
    ),
    ("dbeta", 3): _library(
        "(special.xlogy(#2 - 1, #1) + special.xlog1py(#3 - 1, -#1) - special.betaln(#2, #3))",
        "dbeta(#1, #2, #3" + _LOG,
    ),
    ("dbinom", 3): _library(
        "(special.xlogy(#1, #3) + special.xlog1py(#2 - #1, -#3) - np.log1p(#2)"
        " - special.betaln(#1 + 1, #2 - #1 + 1))",
        "dbinom(#1, #2, #3" + _LOG,
    ),
    ("dnbinom", 3): _library(
        "(#2 * np.log(#3) + special.xlog1py(#1, -#3) - np.log(#1 + #2)"
        " - special.betaln(#1 + 1, #2))",
        "dnbinom(#1, #2, #3" + _LOG,
    ),
}


# The symbol of each operator, and its precedence. A higher one binds more tightly.
INFIX = {
    "either": ("|", 1),
    "both": ("&", 2),
    "less": ("<", 0),
    "at_most": ("<=", 0),
    "equal": ("==", 0),
    "unequal": ("!=", 0),
    "add": ("+", 3),
    "subtract": ("-", 3),
    "multiply": ("*", 4),
    "divide": ("/", 4),
}
CONDITIONS = {name for name, (_, binding) in INFIX.items() if binding < 3}
# The rounding error of a product: by splitting the factors, or by a fused multiply-add.
_SPLIT, _FUSED = OWN + "split_product_error", "fma(#1, #2, -(#1 * #2))"
_CHOICE, _SIGNED = "#1 ? #2 : #3", OWN + "with_sign"
# The exp2 of XLA is not exact.
_BITS = "jax.lax.bitcast_convert_type((jnp.asarray(#1, int) + 1023) << 52, float)"

CODES: dict[str, Code] = {
    "where": standard("where", cost=1, c=_CHOICE, r=".where", stan=_CHOICE),
    "not": Code(None, 1),  # a language with autodiff spells this and the next itself
    "within": Code(None, 1),
    "sqrt": standard("sqrt", cost=10),
    "power": standard("power", cost=70, c="pow", r="#1^#2", stan="pow"),
    "rint": standard("rint", cost=1, r="round", stan="round"),
    "fmod": Code(None, 50, "fmod", python="np.fmod", r=None, jax="jnp.fmod"),
    "copysign": standard("copysign", cost=1, r=_SIGNED, stan=_SIGNED),
    "power_of_two": Code("power_of_two", 2, "exp2", python="np.exp2", r="2^#1", jax=_BITS),
    "exponent": portable("binary_exponent", 7, kernel="exponent", c="logb"),
    "product_error": Code("product_error", 2, _SPLIT, c=_FUSED, stan=_FUSED),
    "scale": portable("scale", 14),
    "mantissa": portable("significand", 7, kernel="mantissa"),
    "octaves": portable("octaves", 4),
    "octave_rest": portable("octave_rest", 6),
    "gamma_ratio": portable("gamma_ratio", 2_500),
    "finite": portable("finite", 2),
    "sum_error": portable("sum_error", 5),
    "log_error": portable("log_error", 70),
    "flushed": Code(None, 1, python="np.where(np.abs(#1) < 2.0**-1022, 0.0, #1)"),
    # For numbers that are not NaN.
    "fmin": standard("fmin", "minimum", 2, kernel="minimum", r="pmin"),
    "fmax": standard("fmax", "maximum", 2, kernel="maximum", r="pmax"),
    "hypot": standard("hypot", r="Mod(complex(real = #1, imaginary = #2))"),
    "small_gamma": Code("gamma", 400, python="special.gamma", c="tgamma", r="gamma", stan="tgamma"),
    "stirling_factor": portable("stirling_factor", 550, jax=OWN + "stirling_factor_by_series"),
    "count_deviance": portable("count_deviance", 170),
    "log1p_exp": portable(
        "log1p_exp",
        110,
        python="np.logaddexp(0.0, #1)",
        jax="jnp.logaddexp(0.0, #1)",
        r="(-plogis(-#1, log.p = TRUE))",
        stan="log1p_exp",
    ),
    "log1m_exp": portable("log1m_exp", 110, r="pexp(-#1, log.p = TRUE)", stan="log1m_exp"),
    "log_sum_exp": portable(
        "log_sum_exp", 110, python="np.logaddexp", jax="jnp.logaddexp", stan="log_sum_exp"
    ),
    "erfcx_abs": portable("erfcx_abs", 38, python="special.erfcx(np.abs(#1))"),
}
CODES |= {name: code for (name, _), code in LIBRARY.items()}
# Quicker kernels, which are not for a huge argument.
NEAR = {name: f"{name}_near" for name in ("sin", "cos", "tan")}
CODES |= {near: Code(near, 30, python=f"np.{name}") for name, near in NEAR.items()}
# The SymPy class of each function in the catalogue that has code, by the operation's name.
HEADS = {row.code.kernel or row.name: head for head, row in ROWS.items() if row.code}
CODES |= {name: code for name, head in HEADS.items() if (code := ROWS[head].code)}
# The functions whose logarithm has a kernel of its own.
LOGARITHMS = {"gamma": "lgamma"} | {name: f"log_{name}" for name in HEADS if f"log_{name}" in HEADS}
_COSTS = {"argument": 0, "number": 0, "divide": 5} | {name: c.cost for name, c in CODES.items()}


def code_of(name: str) -> Code:
    """Return an operation's code. A name that `CODES` lacks is a step of a portable kernel."""
    return CODES.get(name) or portable(name, 0)


def cost(program: Op) -> float:
    """Estimate the time that the compiled program takes, in additions."""
    return sum(map(price, walk(program)))


def price(op: Op) -> float:
    """Return the cost of one operation, without that of its arguments."""
    return len(op.data) if op.name == "polynomial" else _COSTS.get(op.name, 1)
