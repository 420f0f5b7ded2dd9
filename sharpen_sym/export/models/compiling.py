"""Write the stages of a plan as Python source, and compile it with Numba.

`summing` makes the loop of a pass over the data. `pointwise` makes a function of scalars, for
integrals, roots, and the final outputs.

A *doubt* is a bound on a value's error, in units of 2^-53 (running_bound.py). The *size* of a sum
is the sum of its terms' absolute values. A *fault* is an observation outside the domain.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from math import inf, nan
from operator import and_
from typing import Any

from sharpen_sym.errors import InputError
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.python import KERNEL, kernel_source, signature
from sharpen_sym.export.backends.statements import statements
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import CODES, ZERO, Op, price, walk, where
from sharpen_sym.export.models.stages import ONE_RESULT, Plan, Solution, Summation, hoisted
from sharpen_sym.runtime import native
from sharpen_sym.runtime.driver import Need
from sharpen_sym.runtime.methods import bracketing, quadrature, summation
from sharpen_sym.runtime.methods.pointwise import Pointwise
from sharpen_sym.runtime.primitives import each, loose_sum, scratch

_LONG_KERNEL = 1_000  # the cost from which a kernel is not copied into the loop
_SCOPE: dict[str, Any] = {
    "integrator": quadrature.integrator,
    "solver": bracketing.solver,
}
_SCOPE |= {"_each": each, "_plus": loose_sum, "_scratch": scratch, "_folded": summation.folded}
# The source of `summing`. In `_out` it leaves the number of faults, and then four numbers for each
# sum: its value as two floats, its error bound and its size.
# Each sum has a running total for every place in a block, and so its loop vectorises.
_LOOP = """
def run(_length, _out, _start, _stop, {parameters}):
{before}
    _faults, _sure = 0.0, True
    for _first in range(_start, _stop, {block}):
        for _j in _each(min({block}, _stop - _first)):
{inside}
{after}
    _out[0] = _faults
    return fn.where(_sure & (_faults == 0), 1.0, 0.0)
"""
_BEFORE = """\
_totals{k} = _scratch({block})
_totals{k}[: _stop - _start] = _low{k} = _doubt{k} = _size{k} = 0.0"""
_INSIDE = """\
_term = {term}
_low{k} = _plus(_low{k}, fn.sum_error(_totals{k}[_j], _term))
_totals{k}[_j] += _term
_size{k} = _plus(_size{k}, abs(_term))
_doubt{k} = _plus(_doubt{k}, {doubt})"""
_AFTER = """\
_out[4 * {k} + 1], _out[4 * {k} + 2] = _folded(_totals{k}[: _stop - _start], _low{k})
_out[4 * {k} + 3], _out[4 * {k} + 4] = _doubt{k}, _size{k}
_sure &= (_doubt{k} <= {limit!r} * (_size{k} + {floor!r})) & (_size{k} < fn.inf)"""


def pointwise_source(
    name: str,
    plan: Plan,
    stages: Sequence[Any],
    results: Sequence[Op],
    arguments: Sequence[str],
    check: Op,
) -> str:
    """The source of two functions, `name` and `name_check`.

    The first runs the integrals and roots in `stages` and gives the results. The second checks the
    domain.
    """
    names = _names([*arguments, *(x for stage in stages for x in stage.results)])
    texts, calls = [], []
    for stage in stages:
        own = f"{name}_{names[stage.name]}"
        pieces, given = plan.pieces(stage), plan.given(stage)
        for piece, (takes, roots) in pieces.items():
            several = piece not in ONE_RESULT
            texts.append(_function_source(f"{own}_{piece}", [*takes, *given], roots, several))
        method = "solver" if isinstance(stage, Solution) else "integrator"
        keywords = [f"{piece}={own}_{piece}" for piece in pieces]
        if method == "integrator":
            keywords.append(f"aim={plan.aim}")
        parts = "".join(f"    {x},\n" for x in keywords)
        texts.append(f"{own} = {method}(\n{parts})")
        targets = ", ".join(names[x] for x in stage.results)
        inputs = "".join(f"    {names[x]},\n" for x in given)
        calls.append(f"{targets} = {own}(\n{inputs})" if given else f"{targets} = {own}()")
    texts.append(_function_source(name, arguments, results, True, calls, names))
    return "\n\n\n".join([*texts, kernel_source(f"{name}_check", arguments, check)])


def answers(plan: Plan) -> list[Op]:
    """Programs for the outputs (NaN if beyond the bound), their error bounds and their scales."""
    values = [where(plan.accepts(op) & (abs(op) < inf), plan.value(op), nan) for op in plan.outputs]
    return [*values, *map(plan.doubt, plan.outputs), *map(plan.scale, plan.outputs)]


def pointwise(
    plan: Plan,
    stages: Sequence[Any],
    results: Sequence[Op],
    names: Sequence[str],
    space: Space | None = None,
) -> Pointwise:
    """Compile `pointwise_source`. With a `space`, the function checks its domain."""
    text = pointwise_source("_run", plan, stages, results, names, space.check if space else ZERO)
    exec(text, scope := _scope(text))
    needs = [Need(text, space.bearing(op)) for text, op in space.needs.items()] if space else []
    return Pointwise(
        scope["_run"], scope["_run_check"], names, needs, width=len(results), version=text
    )


def summing(plan: Plan, stage: Summation, scalars: Sequence[str]) -> Any:
    """The loop that `summation.totals` takes. Its arguments are the elements, then the scalars.

    It counts a fault for each observation outside the domain, and returns whether all is well.
    """
    terms = list(stage.terms.values())
    inside = reduce(and_, stage.needs.values())
    roots = [where(inside, 0.0, 1.0), *map(plan.value, terms), *map(plan.doubt, terms)]
    fixed, roots = hoisted(roots, stage.elements)
    names = _names([*stage.elements, *scalars, *fixed])
    before, values = _statements(list(fixed.values()), names)
    before += [f"{names[x]} = {value}" for x, value in zip(fixed, values, strict=True)]
    lines, (fault, *values) = _statements(roots, names)
    data = [names[x] for x in stage.elements]
    reads = [f"{x} = _all_{x}[_first + _j]" for x in data]
    lines = [*reads, *lines, f"_faults = _plus(_faults, {fault})"]
    shared = {"block": summation.BLOCK, "limit": plan.limit, "floor": plan.floor}

    def for_each_sum(template: str) -> list[str]:
        pairs = enumerate(zip(values[: len(terms)], values[len(terms) :], strict=True))
        return [template.format(k=k, term=x, doubt=doubt, **shared) for k, (x, doubt) in pairs]

    text = _LOOP.format(
        parameters=", ".join([*(f"_all_{x}" for x in data), *(names[x] for x in scalars)]),
        before=KERNEL.indent(before + for_each_sum(_BEFORE)),
        inside=KERNEL.indent(lines + for_each_sum(_INSIDE), 3),
        after=KERNEL.indent(for_each_sum(_AFTER)),
        **shared,
    )
    exec(text, scope := _scope(text))
    kinds = "tii" + "v" * len(data) + "f" * len(scalars)
    vectors = 4 if sum(map(price, walk(*roots))) < 600 else 2  # more hide waits, but compile slowly
    return native.compiled(scope["run"], kinds, text, vectors)


def _scope(text: str) -> dict[str, Any]:
    """The globals in which the source runs."""
    long = (code.kernel for code in CODES.values() if code.kernel and code.cost >= _LONG_KERNEL)
    called = native.kernels_not_inlined(name for name in long if f"fn.{name}(" in text)
    return {**_SCOPE, "fn": called, "__name__": __name__}


def _names(names: Iterable[str]) -> dict[str, str]:
    """A Python identifier for each name."""
    return identifiers(dict.fromkeys(names), KERNEL.reserved | {"min", "range"})


def _statements(roots: Sequence[Op], names: Mapping[str, str]) -> tuple[list[str], list[str]]:
    for op in walk(*roots):
        if op.name in CODES and not CODES[op.name].kernel:
            raise InputError(f"{op.name} has no compiled code, which a model needs")
    return statements(roots, names, KERNEL)


def _function_source(
    name: str,
    parameters: Sequence[str],
    roots: Sequence[Op],
    several: bool,
    calls: Sequence[str] = (),
    names: Mapping[str, str] | None = None,
) -> str:
    """A function that makes the `calls` and returns the `roots`, as a tuple if `several`."""
    names = names or _names(parameters)
    lines, values = _statements(roots, names)
    if not several:
        result = values[0]
    elif len(values) == 1:
        result = f"({values[0]},)"
    else:
        result = "(\n" + "".join(f"    {x},\n" for x in values) + ")"
    typed = [f"{names[x]}: float" for x in parameters]
    head = signature(name, typed, "tuple[float, ...]" if several else "float")
    return f"{head}\n{KERNEL.indent([*calls, *lines, f'return {result}'])}"
