"""A verdict on a relation between numbers, by a fixed amount of work and with no clock."""

import sympy as sp
from flint import arb, ctx

from sharpen_sym.checking.judge import judge
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.expressions import written
from sharpen_sym.model.verdict import Verdict
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.values import Point, Unsettled, ball

_PRECISIONS = (128, 512, 2048)
_NEGLIGIBLE = "1e-99999"  # Exponents far beyond this cannot be printed.


def settle(head: type[sp.Basic], left: sp.Expr, right: sp.Expr) -> Verdict:
    return judge(Claim(written.build(head, [left, right])))


def estimate(expr: sp.Expr) -> sp.Float:
    for precision in _PRECISIONS:
        with ctx.workprec(precision):
            value = ball(evaluate(expr, Point({})))
            if abs(value) < arb(_NEGLIGIBLE):
                return sp.Float(0)
            if value.rel_accuracy_bits() > 60:
                return sp.Float(value.mid().str(30, radius=False), 30)
    raise Unsettled("too few of its digits are certain")
