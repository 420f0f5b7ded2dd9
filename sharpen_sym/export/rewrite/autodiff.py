"""Rewrite a program so that its automatic derivative is right where its value alone would be."""

from collections import defaultdict

from sharpen_sym.export.error.floats import Values
from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call, walk, where
from sharpen_sym.export.ir.instructions import CONDITIONS


def one_sided(program: Op, values: Values, *, keep_sign: bool = False) -> Op:
    """Kinks that lie at one place all take the same side there.

    In max(x, 0) + log1p(exp(-abs(x))) they cancel only if they agree about x = 0. `values` are at
    points on both sides. Unless `keep_sign`, the sign of 0 is taken to be multiplied by 0.
    """
    kinked = {"abs", "erfcx_abs", "maximum", "minimum", "fmax", "fmin"} | (
        {"sign"} - {"sign" * keep_sign}
    )
    places: dict[bytes, list[tuple[Op, Op, Op]]] = defaultdict(list)
    for op in _differentiated(program):
        step = op.args[0] if op.name == "where" else op
        if step.name in ({"less", "at_most"} if op.name == "where" else kinked):
            a, b = (*step.args, ZERO)[:2]
            below, above = values(a < b), values(b < a)
            if below.any() and above.any():
                a, b = (a, b) if below.argmax() < above.argmax() else (b, a)
                places[values(a < b).tobytes()].append((step, a, b))
    tests: dict[Op, tuple[Op, bool]] = {}  # and whether it says that the first operand is less
    for steps in (steps for steps in places.values() if len(steps) > 1):
        leader, low, _ = min(steps, key=lambda step: step[0].name not in CONDITIONS)
        first, second = (*leader.args, ZERO)[:2]
        test = leader if leader.name in CONDITIONS else first < second
        for step, a, _ in steps:
            tests[step] = test, (a is step.args[0]) == (low is first)
    new: dict[Op, Op] = {}
    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        new[op] = op if op.name in CONDITIONS else Op(op.name, args, op.data)
        if op in tests and op.name in kinked:
            test, direct = tests[op]
            sides = {"sign": (-ONE, ONE), "maximum": args[::-1], "minimum": args}
            sides |= {"fmax": args[::-1], "fmin": args}
            chosen = where(test, *sides.get(op.name, (-args[0], args[0]))[:: 1 if direct else -1])
            new[op] = call(op.name, chosen) if op.name == "erfcx_abs" else chosen
    return new[program]


def _differentiated(program: Op) -> list[Op]:
    """The steps through which a gradient passes."""
    flat = {op for op in walk(program) if op.name in CONDITIONS | {"exponent", "octaves"}}
    return list(walk(program, known=flat))
