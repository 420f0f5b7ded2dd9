"""Rewrite a program so that its automatic derivative is right where its value alone would be."""

import math
from collections import defaultdict
from contextlib import suppress

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.floats import Values
from sharpen_sym.export.accuracy.space import MODERATE, Edge, Space
from sharpen_sym.export.accuracy.truth import Reference
from sharpen_sym.export.program.graph import (
    ONE,
    ZERO,
    Op,
    argument,
    call,
    number,
    rebuilt,
    walk,
    where,
)
from sharpen_sym.export.program.instructions import CONDITIONS
from sharpen_sym.export.program.lowering import lower
from sharpen_sym.export.search.pruning import folded
from sharpen_sym.export.search.synthesis import synthesise
from sharpen_sym.model.errors import InputError, Refused
from sharpen_sym.model.expressions import written
from sharpen_sym.precise.values import NoValue

_SLOPE_BOUND, _AGREEMENT = 1_000, 2.0**-51


def plain_first(program: Op) -> Op:
    """Plain floats wherever they agree, for a value carried as m 2^e has no slope where it is 0."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        if op.name in ("mantissa", "exponent"):
            new[op] = args[0] if op.name == "mantissa" else ZERO
        else:
            new[op] = op if args == op.args else rebuilt(op, args)
    if (plain := new[program]) is program:
        return program
    return where(abs(plain - program) <= call("finite", abs(plain)) * _AGREEMENT, plain, program)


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


def with_edge_slopes(program: Op, expr: sp.Expr, space: Space) -> Op:
    """Where the program treats x = c apart, it gains (x - c) times the formula's slope there."""
    tests = set(walk(program))
    for edge in space.edges:
        if edge.test in tests and edge.name not in space.domain.integers:
            x, place = argument(edge.name), lower(edge.place)
            value = folded(program, {x: place, edge.test: ONE})
            if not (value.name == "number" and math.isnan(value.data[0])):
                slope = folded(_slope(expr, space, edge), {x: place, edge.test: ONE})
                # A root has an infinite slope, and 0 times a root has NaN for one.
                side = float(edge.side or 1)
                sign = where(slope > 0, side, where(slope < 0, -side, 0.0))
                steep = sign * call("sqrt", side * (x - place))
                rise = folded(where(abs(slope) < math.inf, slope * (x - place), steep), {})
                program = where(edge.test, value + rise, folded(program, {edge.test: ZERO}))
    return program


def _slope(expr: sp.Expr, space: Space, edge: Edge) -> Op:
    """A program for the derivative across the edge, or NaN."""
    real = {name: sp.Symbol(name, real=True) for name in space.names}
    formula = written.evaluated(
        written.transform(expr, lambda n: real[n.name] if n.is_Symbol else n)
    )
    slope = formula.diff(real[edge.name]).xreplace({x: sp.Symbol(n) for n, x in real.items()})
    with suppress(InputError, Refused, NoValue):
        points = space.placed(space.draw(20, np.random.default_rng(0), MODERATE), edge)
        if len(seen := np.unique(Reference(slope, space).probe(points).truth[:, 0])) == 1:
            return number(seen[0])
        found = synthesise(slope, list(space.names), space.domain, _SLOPE_BOUND, lambda _: None)
        here = found.trial[found.trial.values(edge.test)]
        if len(here) and here.errors(found.program).max() <= _SLOPE_BOUND:
            return found.program
    return number(math.nan)
