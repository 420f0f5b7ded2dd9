"""Prints exported functions as JAX source, and avoids what XLA, its compiler, gets wrong on a CPU.

JAX cannot raise under `jit`, so a function is NaN outside its domain. It differentiates a short
formula itself. Other formulas, and all models, hand it certified derivatives through `custom_jvp`.

A *formula* works element by element; a *model* works at one point, and may sum over vectors of
data. A *program* is a graph of operations (`Op`), each a *step*. *Certified* code had its error
measured. To *shelter* a program is to add a `where` at each entry to a branch, so that a branch not
taken cannot make a gradient NaN. A *driver* is code that runs the source on test cases.

The strings at the top are source that is copied into the output. `Jax` fills in the templates and
methods that language.py describes. To stop XLA from regrouping another pattern, extend `_merges`.
"""

import sys
import textwrap
from collections.abc import Collection, Sequence
from importlib.util import find_spec

from sharpen_sym.export.backends.captions import bare
from sharpen_sym.export.backends.functions import (
    Body,
    Printed,
    Routine,
    Signature,
    derivatives_name,
)
from sharpen_sym.export.backends.python import PythonSyntax
from sharpen_sym.export.backends.statements import CodeListing, helpers
from sharpen_sym.export.ir.graph import Op, walk

_NEEDS_X64 = """\
if not jax.config.jax_enable_x64:
    raise RuntimeError('this needs 64-bit floats: jax.config.update("jax_enable_x64", True)')"""
_AS_FLOATS = """\
# NaN for an integer from 2^53, which may lose digits, and for a subnormal: XLA takes it for 0.
def _as_floats(x):
    parts = jax.tree.leaves(x)
    if any(hasattr(p, "mask") or hasattr(p, "dims") or jnp.iscomplexobj(p) for p in parts):
        raise TypeError("arguments must be real numbers, with no labels or masks")
    whole, x = any(jnp.result_type(p).kind in "iu" for p in parts), jnp.asarray(x, float)
    bits = jax.lax.bitcast_convert_type(x, jnp.int64) & (2**63 - 1)
    lost = (bits > 0) & (bits < 2**52) | whole & (jnp.abs(x) >= 2.0**53)
    return x * jnp.where(lost, jnp.nan, 1.0)"""
_FORWARDS = """\
# Slopes are taken forwards, where a branch that is not taken cannot make them NaN.
def _forwards(f):
    def rule(x, dx):
        def slope(i):
            return jax.jvp(lambda u: f(*x[:i], u, *x[i + 1:]), [x[i]], [jnp.ones_like(x[i])])[1]
        fixed = jax.custom_derivatives.SymbolicZero
        return f(*x), sum(d * slope(i) for i, d in enumerate(dx) if not isinstance(d, fixed))
    g = jax.custom_jvp(f)
    g.defjvp(rule, symbolic_zeros=True)
    return g"""
# Its limits are `MODERATE_SIZE` and the inverse.
_IN_RANGE = """\
# The value. Its derivatives are NaN unless each argument is 0, or from 1e-50 to 1e50 in size.
def _in_range(value, *args):
    sizes = jnp.abs(jnp.stack(jnp.broadcast_arrays(*args)))
    usual = jnp.all((sizes == 0) | (sizes >= 1e-50) & (sizes <= 1e50), axis=0) & ~jnp.isnan(value)
    same = jax.custom_jvp(lambda value, factor: value)
    same.defjvps(lambda step, _, value, factor: step * factor, None)
    return same(value, jnp.where(usual, 1.0, jnp.nan))"""
# A formula takes arrays element by element, and runs only the derivative that is asked for.
_FORMULA_DERIVATIVES = """\
# A function whose derivatives come from the table: (0, 1) is that by arguments 0 and 1.
def _differentiable(table, by=()):
    if by not in table:
        raise NotImplementedError(f"no certified derivative by the arguments at {by}")
    function = jax.custom_jvp(table[by])

    def rule(x, dx):
        value, change = function(*x), 0.0
        for i, step in enumerate(dx):
            if not isinstance(step, jax.custom_derivatives.SymbolicZero):
                slope = _differentiable(table, tuple(sorted([*by, i])))(*x)
                change += step * (slope * jnp.where(jnp.isnan(value), jnp.nan, 1.0))
        return value, change

    function.defjvp(rule, symbolic_zeros=True)
    return function"""
# A model has one value, so its derivative by data is summed, and those of an order share a pass.
_MODEL_DERIVATIVES = """\
# Each of `orders` gives the derivatives of one order: (0, 1) is that by arguments 0 and 1.
def _with_derivatives(value, orders):
    functions = [lambda *x: {(): value(*x)}, *orders, lambda *x: {}]

    def entries(order, keys, x):
        @jax.custom_jvp
        def function(*x):
            found = functions[order](*x)
            for by in sorted(keys - found.keys()):
                raise NotImplementedError(f"no certified derivative by the arguments at {by}")
            return {by: found[by] for by in keys}

        def rule(x, dx):
            moving = [i for i, step in enumerate(dx) if not isinstance(step, fixed)]
            higher = {(by, i): tuple(sorted([*by, i])) for by in keys for i in moving}
            values, slopes = function(*x), entries(order + 1, set(higher.values()), x)
            changes = dict.fromkeys(keys, 0.0)
            for (by, i), key in higher.items():
                slope = slopes[key] * jnp.where(jnp.isnan(values[by]), jnp.nan, 1.0)
                changes[by] += jnp.sum(dx[i] * slope)
            return values, changes

        fixed = jax.custom_derivatives.SymbolicZero
        function.defjvp(rule, symbolic_zeros=True)
        return function(*x)

    return lambda *x: entries(0, {()}, x)[()]"""

# Parts of drivers. jax.hessian is jacfwd of the gradient.
_FORMULA_RESULTS = """\
def derivatives(*x):
    found = []
    for entry in {entries}:
        function = jax.grad({name}, entry[0])
        found.append((jax.jacfwd(function, entry[1]) if entry[1:] else function)(*x))
    return found
columns = given.reshape({count}, {arity}).T
results = [jax.jit({name})(*columns)]
if {entries}:
    results += jax.jit(jax.vmap(derivatives))(*columns)
put(numpy.column_stack(results))"""
_MODEL_RESULTS = """\
def results(*x):
    found = [{name}(*x), *({gradient}(*x) if {wrt} else ())]
    if first := {first}:
        found += [jnp.ravel(slope)[-1] for slope in jax.grad({name}, first)(*x)]
    if twice := {twice}:
        rows = jax.hessian({name}, twice)(*x)
        found += [entry for k, row in enumerate(rows) for entry in row[k:]]
    return jnp.stack(found)
"""


class Jax(PythonSyntax):
    name = "jax"
    title = "JAX"
    spellings = {"not": "~#1", "within": "jnp.where(#1, #2, 1.0)"}
    reserved = PythonSyntax.reserved | {"jax", "jnp", "int", "rounded", "given", "RuntimeError"}
    numpy = "jnp"

    infinity = "jnp.inf"
    nan = "jnp.nan"
    is_finite = "jnp.isfinite(#1)"
    is_nan = "jnp.isnan(#1)"
    negation = "jnp.logical_not(#1)"
    choice = "jnp.where(#1, #2, #3)"
    polynomial_call = "jnp.polyval(x=#1, p=jnp.array([\n#2])[::-1])"
    primitives = {
        "loose_sum": "#1 + jnp.sum(#2)",
        "larger": "jnp.max(#2)",
        "highest": "jnp.argmax(#1)",
    }

    zeros = "#1 = jnp.zeros(#2)"
    table = "#1 = jnp.array([\n#2])"
    while_loop = (
        "def goes_on(#3):\n    return #1\n"
        "def step(#3):\n#2\n    return #3\n"
        "#3 = jax.lax.while_loop(lambda s: goes_on(*s), lambda s: step(*s), (#3))"
    )
    vector_sum = "jnp.sum(#1)"

    usage = "NaN outside the domain. Needs 64-bit floats: enable x64."
    caveats = (
        "That is under jit on a CPU, where XLA takes numbers below 2.2e-308 for 0: such an "
        "argument gives NaN, and no unit is smaller.",
    )
    imports = {
        "": "import jax\nimport jax.numpy as jnp",
        "rounded(": "from jax.lax import optimization_barrier as rounded  # or XLA would regroup",
    }
    support = {
        "_as_floats": _AS_FLOATS,
        "_in_range(": _IN_RANGE,
        "_differentiable(": _FORMULA_DERIVATIVES,
        "_with_derivatives(": _MODEL_DERIVATIVES,
    }

    flushes = True
    compiles_per_length = True

    autodiff = ("jax.grad", "jax.hessian")
    # XLA is too slow to compile more.
    longest_for_hessian = 2_500
    longest_derivative = {1: 600, 2: 300}
    without_derivative = without_model_derivative = "raises NotImplementedError"

    main_settings = 'import jax\njax.config.update("jax_enable_x64", True)\n'
    environment = {"JAX_PLATFORMS": "cpu"}

    def template_for(self, op: Op) -> str:
        if op.name == "log1p" and not _is_never_negative(*op.args):
            return _LOG1P
        return super().template_for(op)

    def barrier(self, op: Op, position: int) -> str | None:
        return "rounded" if _merges(op, position) else None

    def assign_element(self, array: str, index: str, value: str) -> str:
        return f"{array} = {array}.at[{index}].set({value})"

    def guard(self, tests: Sequence[str], reason: str) -> str:
        return self.fold(f"inside &= jnp.all({self.all_of(tests)})")

    def formula(self, routine: Routine, name: str, others: Collection[str]) -> Printed:
        """There are two ways to keep NaN out of JAX's own gradients, and the shorter is taken."""
        if routine.derivatives is not None:
            text = self._formula_with_derivatives(routine, name, others)
            return Printed(text, [], self._unsheltered_helpers(routine))
        sheltered = super().formula(routine, name, others)
        listing = CodeListing.of(routine.arguments, self, sheltered=False)
        text = f"@_forwards\n{self.formula_text(routine, name, listing)}"
        forwards = Printed(text, [], [_FORWARDS, *self._unsheltered_helpers(routine)])
        return min(sheltered, forwards, key=lambda printed: len(self.file([printed])))

    def write_formula(self, routine: Routine, signature: Signature, listing: CodeListing) -> None:
        listing.lines += _conversions(signature.arguments)
        result = self._value_or_nan(routine, listing)
        if routine.in_range:
            result = f"_in_range({result}, {signature.listed})"
        listing.add(self.fold(f"return {result}"))

    def _unsheltered_helpers(self, routine: Routine) -> list[str]:
        return [*helpers(routine.programs, self, sheltered=False).values()]

    def _value_or_nan(self, routine: Routine, listing: CodeListing) -> str:
        """A factor of NaN outside the domain makes the derivatives NaN too."""
        value = listing.variable_for(routine.program)
        inside = self.all_of(listing.conjuncts(routine.needs.values())) or "True"
        return f"{value} * jnp.where({inside}, 1.0, jnp.nan)"

    def _formula_with_derivatives(
        self, routine: Routine, name: str, others: Collection[str]
    ) -> str:
        """It has an inner function for the value and for each derivative, and a table of them."""

        def new_listing() -> CodeListing:
            # Nothing differentiates these programs, so their branches need no shelter.
            return CodeListing.of(routine.arguments, self, others, sheltered=False)

        outer, table = new_listing(), []
        args = outer.arguments
        outer.lines += _conversions(args)
        for entry, program in {(): routine.program, **(routine.derivatives or {})}.items():
            inner = new_listing()
            if entry:
                inner_name = outer.fresh("_".join(["by", *(args[i] for i in entry)]))
                result = f"{inner.variable_for(program)}, float"
            else:
                inner_name = outer.fresh("itself")
                result = self._value_or_nan(routine, inner)
            inner.add(self.fold(f"return jnp.full({args[0]}.shape, {result})"))
            outer.add(f"\n{self.helper(inner_name, args, inner.lines)}")
            table.append(f"{entry}: {inner_name}".replace(" ", "\0"))  # no line breaks inside it
        rows = textwrap.fill(", ".join(table), 88).replace("\0", " ")
        table_name = outer.fresh("table")
        outer.add(f"\n{table_name} = {{\n{self.indent([rows])}\n}}")
        outer.add(f"return _differentiable({table_name})(*jnp.broadcast_arrays({', '.join(args)}))")
        return self.function(Signature(name, args, elementwise=True), outer.lines)

    def prologue(self, signature: Signature) -> list[str]:
        return [*super().prologue(signature), "inside = True"]

    def model(self, signature: Signature, value: Body, gradient: Body | None) -> list[str]:
        """JAX is given certified derivatives, for its own of the value's code may be wrong."""
        name, args = signature.name, signature.arguments

        def public(own_name: str, function: str) -> str:
            lines = [*_conversions(args), f"return {function}({signature.listed})"]
            return self.function(signature, lines, own_name)

        orders = sorted({len(entry) for entry in signature.derivatives})
        higher = ", ".join(f"_{derivatives_name(name, order)}" for order in orders)
        function = f"_with_derivatives(_{name}_value, [{higher}])"
        if args and not signature.vectors:
            function = f"jnp.vectorize({function})"
        texts = [f"{self.derivatives_comment(signature)}\n{public(name, function)}"]
        result = f"return {value.values[0]} * jnp.where(inside, 1, jnp.nan)"
        private = [self.helper(f"_{name}_value", args, [*value.lines, result])]
        if gradient:
            inner = f"_{signature.gradient_name}"
            function = public(signature.gradient_name, f"_with_derivatives({inner}, [])")
            texts.append(f"{self.gradient_comment(signature)}\n{function}")
            result = f"return jnp.where(inside, {self.array(gradient.values)}, jnp.nan)"
            private.append(f"@jax.jit\n{self.helper(inner, args, [*gradient.lines, result])}")
        return texts + private

    def model_derivatives(self, signature: Signature, body: Body) -> str:
        entries = [
            f"{tuple(sorted(entry))}: jnp.where(inside, {value}, jnp.nan),"
            for entry, value in zip(signature.derivatives, body.values, strict=True)
        ]
        lines = [*body.lines, f"return {{\n{self.indent(entries)}\n}}"]
        return f"@jax.jit\n{self.helper(f'_{signature.name}', signature.arguments, lines)}"

    def find_tool(self) -> str | None:
        return sys.executable if find_spec("jax") else None

    def driver(self, signature: Signature, count: int) -> str:
        if signature.elementwise:
            return _FORMULA_RESULTS.format(
                name=signature.name,
                entries=list(signature.derivatives),
                count=count,
                arity=len(signature.arguments),
            )
        results = _MODEL_RESULTS.format(
            name=signature.name,
            gradient=signature.gradient_name,
            wrt=list(signature.wrt),
            first=tuple(signature.positions(1)),
            twice=tuple(signature.positions(2)),
        )
        call = f"(jax.jit(results), {signature.width})"
        return results + self.case_by_case(signature, count, [call])


JAX = Jax()


def _conversions(args: Sequence[str]) -> list[str]:
    """The first statements of a public function, which make 64-bit floats of its arguments."""
    if len(args) > 1:
        listed = ", ".join(args)
        return [_NEEDS_X64, f"{listed} = (_as_floats(given) for given in ({listed}))"]
    return [_NEEDS_X64, *(f"{x} = _as_floats({x})" for x in args)]


# What XLA would get wrong

# Its log1p loses two digits near -0.4.
_LOG1P = "jnp.where(#1 < -0.25, jnp.log(1.0 + #1), jnp.log1p(#1))"
_EXPONENTIALS = ("exp", "power")
# Steps that XLA merges with an operand of these kinds, as a/b/c into a/(b c).
_MERGED = {
    "divide": ("divide", *_EXPONENTIALS),
    "log": ("sqrt", *_EXPONENTIALS),
    "power": _EXPONENTIALS,
    "sqrt": _EXPONENTIALS,
}
_FAMILIES = {"add": "sum", "subtract": "sum", "multiply": "product", "divide": "product"}


def flushed(program: Op) -> Op:
    """For NumPy: the program as XLA runs it, with 0 for a product that is subnormal."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        step = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
        may_underflow = op.name in ("multiply", "divide", *_EXPONENTIALS)
        new[op] = Op("flushed", (step,)) if may_underflow else step
    return new[program]


def _merges(op: Op, position: int) -> bool:
    """Whether XLA would skip the rounding of that operand, or leave the range of floats for it."""
    operand, last = op.args[position], op.args[-1]
    family = _FAMILIES.get(op.name)
    if op.name == "sum_error":  # a constant may come in
        return True
    if family == "product" and position == 0 and operand.name in _EXPONENTIALS:
        # exp(a) * exp(b)
        return op.name == "multiply" and last.name == operand.name
    if family == "sum" and all(map(_is_multiple, op.args)):  # c a + c b
        return position == 0 and bool(set(operand.args) & set(last.args))
    if operand.name in _MERGED.get(op.name, ()):  # log(exp(a))
        return True
    is_alike = family is not None and family == _FAMILIES.get(operand.name)
    return is_alike and _has_constant(op) and _has_constant(operand)  # (a + 1) + 2


def _has_constant(op: Op) -> bool:
    return any(arg.name == "number" for arg in op.args)


def _is_multiple(op: Op) -> bool:
    return op.name == "multiply" and _has_constant(op)


def _is_never_negative(op: Op) -> bool:
    op = bare(op)
    if op.name in ("multiply", "divide", "add"):
        left, right = op.args
        is_square = op.name == "multiply" and left is right
        return is_square or (_is_never_negative(left) and _is_never_negative(right))
    return op.name in ("exp", "abs", "sqrt") or (op.name == "number" and op.data[0] >= 0)
