"""Functions that are only names for formulas, such as `logit`, `normal_pdf` and R's `pnorm`.

`formula_named` looks a name up. The function is spelled out as it is read, so that nothing else
needs to know it. To add one, add a `Formula` to `FORMULAS`.

The formulas of a *law* (a distribution) come from its `Family`, through `FoldedLaw`. They stay
*folded*: `normal_pdf(x, 0, 1)` is one SymPy node, a `LawCall`, and `opened` gives its body.
"As written" means built without SymPy's automatic simplification.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import sympy as sp
from flint import arb

from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.family import Family, InR, X
from sharpen_sym.catalog.special import hypergeometric
from sharpen_sym.symbolic.definition import Definition, FoldedCall
from sharpen_sym.symbolic.nodes import with_own_erfcinv
from sharpen_sym.symbolic.written import add, build, divide, negate, power, subtract

# A law's density, distribution function and quantile as definitions, so that they stay folded.


class LawCall(FoldedCall):
    """To SymPy's calculus and solvers, it is the formula that it stands for."""

    @property
    def is_number(self) -> bool:
        return all(arg.is_number for arg in self.args)

    def doit(self, **hints: Any) -> sp.Expr:
        return with_own_erfcinv(self.definition.opened(self.args).doit(**hints))

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return with_own_erfcinv(self.definition.opened(self.args).diff(x))

    def _eval_nseries(self, *args: Any, **options: Any) -> sp.Expr:
        return self.value._eval_nseries(*args, **options)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: int) -> sp.Expr:
        return self.value.as_leading_term(x, logx=logx, cdir=cdir)

    def _eval_rewrite(self, rule: Any, args: Sequence[sp.Expr], **hints: Any) -> sp.Expr:
        return self.definition.opened(args).rewrite(rule, **hints)

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self.value.simplify(**options)


@dataclass(frozen=True, kw_only=True)
class LawFormula(Definition):
    family: str  # by name, since each process has placeholders of its own
    kind: str  # "pdf", "cdf" or "quantile"
    as_written: bool

    @property
    def kind_of_call(self) -> type[FoldedCall]:
        return LawCall

    @property
    def density_word(self) -> str:
        return "mass function" if families()[self.family].discrete else "density"

    def opened(self, args: Sequence[sp.Basic]) -> sp.Basic:
        family = replace(families()[self.family], as_written=self.as_written)
        return getattr(family, self.kind)(*args)


@cache
def _formula(law: "FoldedLaw", kind: str) -> LawFormula:
    family, parameters = law.family, (X, *law.family.parameters)
    body = getattr(family, kind)(*parameters)
    details: dict[str, Any] = {"family": family.name, "kind": kind, "as_written": law.as_written}
    return LawFormula(f"{family.name}_{kind}", parameters, body, len(parameters), **details)


@dataclass(frozen=True)
class FoldedLaw:
    family: Family
    as_written: bool = False  # as in `Family`

    def pdf(self, x: Any, *values: Any) -> sp.Expr:
        return _formula(self, "pdf")(x, *self.family.completed(values))

    def cdf(self, x: Any, *values: Any) -> sp.Expr:
        return _formula(self, "cdf")(x, *self.family.completed(values))

    def quantile(self, p: Any, *values: Any) -> sp.Expr:
        return _formula(self, "quantile")(p, *self.family.completed(values))


# Names for formulas in the basic functions, such as `logit`, `normal_pdf` and R's `pnorm`.

_ONE, _TWO = sp.S.One, sp.Integer(2)
_HYPERGEOMETRIC = re.compile(r"([0-9])F([0-9])")
_KINDS = ("pdf", "pmf", "cdf", "quantile")
_R_PREFIXES = {"d": ("pdf", "x"), "p": ("cdf", "q"), "q": ("quantile", "p")}


@dataclass(frozen=True)
class Formula:
    names: str  # the one that terms use first, with spaces between
    parameters: str  # with spaces between
    build: Callable[..., sp.Expr]  # SymPy arguments to the formula, as written
    enclose: Callable[..., Any] | None = None  # a quicker way to its value, on Arb balls
    defaults: dict[str, int] = field(default_factory=dict)
    r_kind: str = ""  # "pdf", "cdf" or "quantile", if it is one of R's functions

    @property
    def name(self) -> str:
        return self.names.split()[0]

    def takes(self, count: int) -> bool:
        most = len(self.parameters.split())
        return most - len(self.defaults) <= count <= most


def _log(x: sp.Expr, *base: sp.Expr) -> sp.Expr:
    return build(sp.log, [x, *base])


def _exp(x: sp.Expr) -> sp.Expr:
    return build(sp.exp, [x])


def _lgamma(x: sp.Expr) -> sp.Expr:
    return build(sp.loggamma, [x])


def _of_family(family: str, kind: str, *args: sp.Expr) -> sp.Expr:
    return getattr(FoldedLaw(families()[family], as_written=True), kind)(*args)


FORMULAS = [
    Formula("sqrt", "x", lambda x: power(x, sp.S.Half)),
    Formula("cbrt", "x", lambda x: power(x, sp.Rational(1, 3))),
    Formula("Rational", "p q", divide),
    Formula("log2", "x", lambda x: _log(x, _TWO)),
    Formula("log10 lg", "x", lambda x: _log(x, sp.Integer(10))),
    Formula(
        "logit", "p", lambda p: _log(divide(p, subtract(_ONE, p))), lambda p: (p / (1 - p)).log()
    ),
    Formula(
        "expit sigmoid logistic invlogit",
        "x",
        lambda x: divide(_ONE, add(_ONE, _exp(negate(x)))),
        lambda x: 1 / (1 + (-x).exp()),
    ),
    Formula("lbeta", "a b", lambda a, b: subtract(add(_lgamma(a), _lgamma(b)), _lgamma(add(a, b)))),
    Formula("lchoose", "n k", lambda n, k: _log(build(sp.Abs, [build(sp.binomial, [n, k])]))),
    Formula("lfactorial", "n", lambda n: _lgamma(add(n, _ONE))),
    Formula(
        "ϕ phi",
        "x",
        partial(_of_family, "normal", "pdf"),
        lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt(),
    ),
    Formula(
        "Φ Phi",
        "x",
        partial(_of_family, "normal", "cdf"),
        lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    ),
    Formula(
        "Φ⁻¹",
        "p",
        partial(_of_family, "normal", "quantile"),
        lambda p: -arb(2).sqrt() * (2 * p).erfcinv(),
    ),
]
_BY_NAME = {name: formula for formula in FORMULAS for name in formula.names.split()}


def formula_named(name: str) -> Formula | None:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if orders := _HYPERGEOMETRIC.fullmatch(name):
        return _hypergeometric(*map(int, orders.groups()))
    # The table of distributions is slow to build, so most names must not need it.
    if name.endswith(_KINDS) or name.startswith(tuple(_R_PREFIXES)):
        return _of_distributions().get(name)
    return None


def formula_names() -> list[str]:
    """Those that can be typed in plain text."""
    return [name for name in (*_BY_NAME, *_of_distributions()) if name.isascii()]


def _hypergeometric(above: int, below: int) -> Formula:
    def hyper(*args: sp.Expr) -> sp.Expr:
        *orders, z = args
        return build(sp.hyper, [sp.Tuple(*orders[:above]), sp.Tuple(*orders[above:]), z])

    def enclose(*args: arb) -> arb:
        *orders, z = args
        return hypergeometric(tuple(orders[:above]), tuple(orders[above:]), z)

    return Formula(f"{above}F{below}", " ".join("a" * above + "b" * below + "z"), hyper, enclose)


@cache
def _of_distributions() -> dict[str, Formula]:
    found = [formula for family in families().values() for formula in _own_names(family)]
    for family in families().values():
        if family.in_r:
            found += _r_names(family, family.in_r)
    return {name: formula for formula in found for name in formula.names.split()}


def _defaults(family: Family, names: list[str]) -> dict[str, int]:
    return dict(zip(reversed(names), reversed(family.defaults), strict=False))


def _own_names(family: Family) -> Iterator[Formula]:
    """Such as `gamma_pdf(x, a, rate)`."""
    names = [parameter.name for parameter in family.parameters]
    for kind in ("pdf", "cdf", "quantile"):
        spellings = f"{family.name}_{kind}"
        if kind == "pdf":
            spellings += f" {family.name}_pmf"
        function = partial(_of_family, family.name, kind)
        yield Formula(spellings, " ".join(["x", *names]), function, None, _defaults(family, names))


def _r_names(family: Family, in_r: InR) -> Iterator[Formula]:
    """Such as `dgamma(x, shape, rate)`. A last argument `ncp` makes the law noncentral."""
    names = in_r.parameters.split()
    defaults = _defaults(family, names)
    if f"noncentral_{family.name}" in families():
        names, defaults = [*names, "ncp"], {"ncp": 0}
    for prefix, (kind, first) in _R_PREFIXES.items():
        function = partial(_as_in_r, family, in_r, kind)
        parameters = " ".join([first, *names])
        yield Formula(prefix + in_r.stem, parameters, function, None, defaults, kind)


def _as_in_r(family: Family, in_r: InR, kind: str, x: sp.Expr, *values: sp.Expr) -> sp.Expr:
    if len(values) > len(family.parameters):
        return _of_family(f"noncentral_{family.name}", kind, x, *values)
    if in_r.shift and kind != "quantile":
        x = add(x, sp.Integer(in_r.shift))
    if kind == "quantile" and x in (0, 1):
        end = family.support[int(x)]
        return family.at(sp.S(end), x, *values)
    if in_r.has_ends and kind == "pdf":
        return replace(family, as_written=True).pdf(x, *values, with_ends=True)
    return _of_family(family.name, kind, x, *values)
