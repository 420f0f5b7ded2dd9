"""What XLA, the compiler of JAX, would get wrong on a CPU."""

from sharpen_sym.export.backends.captions import bare
from sharpen_sym.export.ir.graph import Op, walk

_GROWTH = ("exp", "power")
# Steps that XLA merges with an operand of these kinds, as a/b/c into a/(b c).
_MERGED = {
    "divide": ("divide", *_GROWTH),
    "log": ("sqrt", *_GROWTH),
    "power": _GROWTH,
    "sqrt": _GROWTH,
}
_FAMILIES = {"add": "sum", "subtract": "sum", "multiply": "product", "divide": "product"}
# Its log1p loses two digits near -0.4.
LOG1P = "jnp.where(#1 < -0.25, jnp.log(1.0 + #1), jnp.log1p(#1))"


def merges(op: Op, place: int) -> bool:
    """Whether XLA would skip the rounding of that operand, or leave the range of floats for it."""
    arg = op.args[place]
    if op.name == "sum_error":  # a constant may come in
        return True
    if arg.name in _GROWTH and op.name in ("multiply", "divide") and place == 0:
        return op.name == "multiply" and op.args[1].name == arg.name
    if _FAMILIES.get(op.name) == "sum" and all(map(_is_multiple, op.args)):  # c a + c b
        return place == 0 and bool(set(arg.args) & set(op.args[1].args))
    constants = all(any(x.name == "number" for x in step.args) for step in (op, arg))
    alike = op.name in _FAMILIES and _FAMILIES[op.name] == _FAMILIES.get(arg.name)
    return arg.name in _MERGED.get(op.name, ()) or (alike and constants)


def flushed(program: Op) -> Op:
    """For NumPy: the program as XLA runs it, with 0 for a product that is subnormal."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        step = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
        new[op] = Op("flushed", (step,)) if op.name in ("multiply", "divide", *_GROWTH) else step
    return new[program]


def _is_multiple(op: Op) -> bool:
    return op.name == "multiply" and any(arg.name == "number" for arg in op.args)


def is_never_negative(op: Op) -> bool:
    op = bare(op)
    if op.name in ("multiply", "divide", "add"):
        square = op.name == "multiply" and op.args[0] is op.args[1]
        return square or all(map(is_never_negative, op.args))
    return op.name in ("exp", "abs", "sqrt") or (op.name == "number" and op.data[0] >= 0)
