"""Rewrite a program so that automatic differentiation is right at its kinks.

A kink is a point where a step such as abs or max switches from one case to the other. In
max(x, 0) + log1p(exp(-abs(x))) two kinks cancel, but only if both take the same side at x = 0.
So steps that switch at the same place are rewritten as choices that share one test.
"""

from collections import defaultdict

from sharpen_sym.export.error.floats import Values
from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call, walk, where
from sharpen_sym.export.ir.instructions import CONDITIONS

_KINKED = {"abs", "erfcx_abs", "maximum", "minimum", "fmax", "fmin"}


def one_sided(program: Op, values: Values, *, keep_sign: bool = False) -> Op:
    """Make all kinks that lie at one place take the same side there.

    `values` are at points on both sides. Unless `keep_sign`, `sign` counts as a kink too: the sign
    of 0 is taken to be multiplied by 0.
    """
    kinked = _KINKED if keep_sign else _KINKED | {"sign"}
    tests = _shared_tests(program, values, kinked)
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = op
        if op.name not in CONDITIONS:
            new[op] = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
        if op in tests and op.name in kinked:
            new[op] = _as_choice(new[op], *tests[op])
    return new[program]


def _compared(step: Op) -> tuple[Op, Op]:
    """Return the two values whose order decides the step's case."""
    first, second = (*step.args, ZERO)[:2]
    return first, second


def _shared_tests(program: Op, values: Values, kinked: set[str]) -> dict[Op, tuple[Op, bool]]:
    """Give one test to the steps that switch at the same place.

    With each step's test comes whether it holds where the step's first operand is the less.
    """
    # Steps switch at the same place if they split the points alike. Each is stored with the
    # operand that is the less on the side of the first point.
    places: dict[bytes, list[tuple[Op, Op]]] = defaultdict(list)
    for op in _steps_with_gradient(program):
        step, switching = op, kinked
        if op.name == "where":
            step, _, _ = op.args
            switching = {"less", "at_most"}
        if step.name in switching:
            a, b = _compared(step)
            below, above = values(a < b), values(b < a)
            if below.any() and above.any():
                low, high = (a, b) if below.argmax() < above.argmax() else (b, a)
                places[values(low < high).tobytes()].append((step, low))

    tests = {}
    for steps in places.values():
        if len(steps) > 1:
            # The test of an existing choice leads, if there is one.
            leader, leader_low = min(steps, key=lambda entry: entry[0].name not in CONDITIONS)
            first, second = _compared(leader)
            test = leader if leader.name in CONDITIONS else first < second
            for step, low in steps:
                own_first, _ = _compared(step)
                tests[step] = test, (low is own_first) == (leader_low is first)
    return tests


def _as_choice(step: Op, test: Op, first_is_less: bool) -> Op:
    """Write a kinked step as a `where`. If `first_is_less`, that is so where the test holds."""
    a, b = _compared(step)
    match step.name:
        case "sign":
            if_less, if_more = -ONE, ONE
        case "maximum" | "fmax":
            if_less, if_more = b, a
        case "minimum" | "fmin":
            if_less, if_more = a, b
        case _:
            if_less, if_more = -a, a
    chosen = where(test, if_less, if_more) if first_is_less else where(test, if_more, if_less)
    return call(step.name, chosen) if step.name == "erfcx_abs" else chosen


def _steps_with_gradient(program: Op) -> list[Op]:
    """List the steps through which a gradient passes."""
    flat = {op for op in walk(program) if op.name in CONDITIONS | {"exponent", "octaves"}}
    return list(walk(program, known=flat))
