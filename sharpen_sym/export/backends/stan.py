"""Stan's `functions` block, which is run through CmdStan.

Stan has no custom derivatives. To be given certified ones, it gets a linear function with the right
value and gradient: the arguments are cut off from autodiff by `ss_constant`, and each comes back
through a term `ss_with_slope`, whose value is 0. So f(x) is printed as f(x0) + (x - x0) f'(x0),
where x0 is `ss_constant(x)`.

The class attributes are templates, in which `#1` is the first part; `Language` lists the parts of
each. A *formula* takes only scalars. A *model* may also sum over vectors of data. A *certified*
derivative is one whose code was measured against true values. The *driver* is a C++ program that
calls the exported source on test cases.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from pathlib import Path

from sharpen_sym.export.backends.c import CSyntax
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.functions import (
    Body,
    Printed,
    Routine,
    Signature,
    derivatives_name,
)
from sharpen_sym.export.backends.language import read_names, run_command
from sharpen_sym.export.backends.statements import CodeListing, helpers
from sharpen_sym.export.ir.graph import Op

# Stan keeps functions and values apart, and spells out the namespace of its own functions in C++.
_KEYWORDS = frozenset(
    """
    array auto break cholesky_factor_corr cholesky_factor_cov complex complex_matrix
    complex_row_vector complex_vector continue corr_matrix cov_matrix data else export extern false
    fatal_error for functions generated if in int jacobian lower matrix model multiplier offset
    ordered parameters positive_ordered print profile quantities real reject repeat return
    row_vector simplex static struct sum_to_zero_matrix sum_to_zero_vector target then transformed
    true tuple typedef unit_vector until upper var vector void while column_stochastic_matrix
    row_stochastic_matrix
    """.split()  # noqa: SIM905
)
# Endings with which a function must take an integer, or may be called only in some blocks.
_SPECIAL_ENDINGS = ("_lpmf", "_lupmf", "_lupdf", "_rng", "_lp", "_jacobian")

_POLYNOMIAL = """\
// The lowest power comes first.
real ss_polynomial(real x, array[] real terms) {
  real total = 0;
  for (term in reverse(terms)) total = total * x + term;
  return total;
}"""
_HIGHEST = """\
// Counted from 0.
int ss_highest(array[] real values, int count) {
  int best = 1;
  for (k in 2:count) if (values[k] > values[best]) best = k;
  return best - 1;
}"""
# In Stan, 0 * 1e300 * 1e300 is 0, but its derivative overflows.
# The limits of this helper are `MODERATE_SIZE` and its inverse.
_IN_RANGE = """\
// The value. Its gradient is NaN unless each argument is 0, or from 1e-50 to 1e50 in size.
real ss_in_range(real value, row_vector args) {
  for (x in args)
    if (x != 0 && (abs(x) < 1e-50 || abs(x) > 1e50))
      return value + sum(args - args) * 1e300 * 1e300;
  return value;
}"""
_CONSTANT = """\
// The same number, with no derivative.
real ss_constant(real x) {
  if (x == 0 || is_nan(0 * x)) return floor(x);
  real octave = exp2(floor(fmin(log2(abs(x)), 1023)));
  return floor(x / octave * 2^54) / 2^54 * octave;
}"""
_CONSTANTS = """\
vector ss_constants(vector x) {
  vector[rows(x)] same;
  for (i in 1:rows(x)) same[i] = ss_constant(x[i]);
  return same;
}"""
_WITH_SLOPE = """\
// Zero, with this slope by a step that is 0, and with NaN for a second derivative.
real ss_with_slope(real step, real slope) {
  if (is_nan(slope)) return (step - step) * 1e300 * 1e300;
  if (is_inf(slope)) return (slope > 0 ? step : -step) * 1e300 * 1e300;
  return step * slope + (square(step * 1e300) - square(step * 1e300));
}"""
_WITH_SLOPES = """\
real ss_with_slopes(vector steps, vector slopes) {
  real zero = 0;
  for (i in 1:rows(steps)) zero += ss_with_slope(steps[i], slopes[i]);
  return zero;
}"""
_VECTOR_FUNCTION = "vector #1(#2) {\n#3\n}"

# Parts of the driver, which is C++.
_VALUE_CALL = "try {{ put({name}({args})); }} catch (const std::domain_error&) {{ put(NAN); }}"
_GRADIENT_CALL = """\
Eigen::VectorXd gradient = Eigen::VectorXd::Constant({size}, NAN);
try {{ gradient = {name}({args}); }} catch (const std::domain_error&) {{}}
for (int j = 0; j < {size}; j++) put(gradient[j]);"""
_AUTODIFF_CALL = """\
Eigen::Matrix<stan::math::var, -1, 1> v[{arity}];
for (int j = 0; j < {arity}; j++) v[j] = Eigen::Map<Eigen::VectorXd>(x[j], size[j]);
try {{
    exported_model_namespace::{name}({args}, nullptr).grad();
    for (int j : {{{positions}}}) put(v[j](size[j] - 1).adj());
}} catch (const std::domain_error&) {{ for (int j : {{{positions}}}) put(NAN); }}
stan::math::recover_memory();"""


class Stan(CSyntax):
    name = "stan"
    title = "Stan"
    spellings = {"not": "!#1", "within": "#2"}
    reserved = _KEYWORDS

    infinity = "positive_infinity()"
    nan = "not_a_number()"
    is_finite = ""
    is_nan = "is_nan(#1)"
    polynomial_call = "ss_polynomial(#1, {\n#2})"
    first_index = 1

    indentation = "  "
    assignment = "real #1 = #2;"
    zeros = "array[#2] real #1 = rep_array(0.0, #2);"
    table = "array[#3] real #1 = {\n#2};"
    for_loop = "for (#1 in 0:(#2 - 1)) {\n#3\n}"
    return_several = "return {#1};"
    sum_type = "real"

    parameter = "real #1"
    public_function = helper_of_one = "real #1(#2) {\n#3\n}"
    helper_of_several = "array[] real #1(#2) {\n#3\n}"

    usage = "Rejects outside the domain."
    support = {
        "ss_highest(": _HIGHEST,
        "ss_constants(": _CONSTANTS,
        "ss_with_slopes(": _WITH_SLOPES,
        "ss_polynomial(": _POLYNOMIAL,
        "ss_in_range(": _IN_RANGE,
        "ss_constant(": _CONSTANT,
        "ss_with_slope(": _WITH_SLOPE,
    }

    guards_steps = True
    builds_slowly = True

    autodiff = ("Stan's gradient",)
    spells_out_abs = True
    without_derivative = "is NaN"
    without_model_derivative = "is left out, so that argument must be data"

    def built_in_functions(self) -> frozenset[str]:
        return read_names("names_in_stan.txt")

    def function_names(self, names: Iterable[str]) -> dict[str, str]:
        names = list(names)
        special = {x for x in identifiers(names, ()).values() if x.endswith(_SPECIAL_ENDINGS)}
        return identifiers(names, self.reserved | self.built_in_functions() | special)

    def assign_results(self, name: str, count: int, function: str, args: Sequence[str]) -> str:
        return f"array[{count}] real {name} = {function}({', '.join(args)});"

    def guard(self, tests: Sequence[str], reason: str) -> str:
        return self._unless(tests, f'reject("it {reason}");')

    def _unless(self, tests: Sequence[str], statement: str) -> str:
        return self.fold(f"if (!({self.all_of(tests)}))") + f"\n  {statement}"

    def loop_head(self, signature: Signature, length: str) -> str:
        return f"for (i in 1:rows({signature.vectors[length][0]}))"

    def parameters(self, signature: Signature) -> list[str]:
        return [_declaration(x, signature) for x in signature.arguments]

    def file_body(self, definitions: str) -> str:
        return f"functions {{\n{self.indent([definitions])}\n}}"

    # Formulas

    def formula(self, routine: Routine, name: str, others: Collection[str]) -> Printed:
        """No variable can have the name of one of the file's functions."""
        if routine.derivatives is None:
            text = self.formula_text(routine, name, CodeListing.of(routine.arguments, self, others))
        else:
            text = self._formula_with_derivatives(routine, name, others)
        return Printed(text, [*helpers(routine.programs, self).values()])

    def write_formula(self, routine: Routine, signature: Signature, listing: CodeListing) -> None:
        self._check_domain(routine, signature, listing)
        if routine.in_range:
            result = f"ss_in_range({listing.variable_for(routine.program)}, [{signature.listed}])"
        else:
            result = listing.expression(routine.program)
        listing.add(self.returning(result))

    def _check_domain(self, routine: Routine, signature: Signature, listing: CodeListing) -> None:
        tests = listing.conjuncts(routine.limits.values())
        if signature.arguments:  # zero times an infinity is NaN
            tests.append(f"!is_nan({' * '.join(['0', *signature.arguments])})")
        if tests:
            message = f'"{signature.name} {routine.requirement}, but got "'
            listing.add(self._unless(tests, f"reject({message}, [{signature.listed}]);"))

    def _formula_with_derivatives(
        self, routine: Routine, name: str, others: Collection[str]
    ) -> str:
        """It has a helper for the value and for each derivative, and the linear function."""

        def new_listing() -> CodeListing:
            # Nothing differentiates these programs, so their branches need no shelter.
            return CodeListing.of(routine.arguments, self, others, sheltered=False)

        outer, texts, derivatives = new_listing(), [], routine.derivatives or {}
        signature = Signature(name, outer.arguments, elementwise=True)
        self._check_domain(routine, signature, outer)
        constants = [outer.let(f"{x}0", f"ss_constant({x})") for x in signature.arguments]

        def call_of_new_helper(suffix: str, program: Op) -> str:
            # With the suffix, its name cannot have one of the special endings.
            inner, helper = new_listing(), f"ss_{name}_{suffix}"
            inner.add(self.returning(inner.expression(program)))
            texts.append(self.helper(helper, signature.arguments, inner.lines))
            return f"{helper}({', '.join(constants)})"

        terms = [call_of_new_helper("value", routine.program)]
        for i, (x, constant) in enumerate(zip(signature.arguments, constants, strict=True)):
            derivative = self.nan
            if (i,) in derivatives:
                derivative = call_of_new_helper(f"slope{i + 1}", derivatives[i,])
            terms.append(f"ss_with_slope({x} - {constant}, {derivative})")
        outer.add(self._returning_sum(terms))
        return self.gap.join([*texts, self.function(signature, outer.lines)])

    def _returning_sum(self, terms: Sequence[str]) -> str:
        return self.returning("\n  + ".join(terms))

    # Models

    def prologue(self, signature: Signature) -> list[str]:
        lengths, checks = [], []
        for length, vectors in signature.vectors.items():
            lengths.append(f"real {length} = rows({vectors[0]});")
            if unequal := " || ".join(f"rows({x}) != {length}" for x in vectors[1:]):
                checks.append(f'if ({unequal}) reject("{", ".join(vectors)} differ in length");')
        return lengths + checks

    def model(self, signature: Signature, value: Body, gradient: Body | None) -> list[str]:
        """An argument with no certified derivative is declared as data."""
        texts, lines = [], [*value.lines, self.returning(value.values[0])]
        if gradient:
            result = _column(gradient.values)
            function = self._vector_function(signature.gradient_name, signature, gradient, result)
            texts.append(f"{self.gradient_comment(signature)}\n{function}")
        if signature.derivatives:
            texts.append(self.function(signature, lines, f"ss_{signature.name}_value"))
            lines = self._linear_function(signature)
        parameters = [
            parameter if i in signature.positions(1) else f"data {parameter}"
            for i, parameter in enumerate(self.parameters(signature))
        ]
        function = self.define(self.public_function, signature.name, parameters, lines)
        return [*texts, f"{self.derivatives_comment(signature)}\n{function}"]

    def _vector_function(self, name: str, signature: Signature, body: Body, result: str) -> str:
        lines = [*body.lines, self.returning(result)]
        return self.define(_VECTOR_FUNCTION, name, self.parameters(signature), lines)

    def _linear_function(self, signature: Signature) -> list[str]:
        """The statements that give Stan a model's value with its certified gradient."""
        variables = _variables(signature)
        constants = {x: x for x in signature.arguments}
        terms = []
        for k, x in enumerate(variables):
            start = _total_size(variables[:k], signature, plus=1)
            if signature.is_vector(x):
                constants[x] = f"ss_constants({x})"
                segment = f"segment(slopes, {start}, rows({x}))"
                terms.append(f"ss_with_slopes({x} - {constants[x]}, {segment})")
            else:
                constants[x] = f"ss_constant({x})"
                terms.append(f"ss_with_slope({x} - {constants[x]}, slopes[{start}])")
        at, size = ", ".join(constants.values()), _total_size(variables, signature)
        return [
            "// Stan is given certified slopes, for its own of the value's code may be wrong.",
            f"vector[{size}] slopes = ss_{derivatives_name(signature.name, 1)}({at});",
            self._returning_sum([f"ss_{signature.name}_value({at})", *terms]),
        ]

    def map_over(
        self, signature: Signature, length: str, lines: list[str], name: str, term: str
    ) -> list[str]:
        loop = self.loop_over(signature, length, [*lines, f"{name}[i] = {term};"])
        return [f"vector[rows({signature.vectors[length][0]})] {name};", loop]

    def derivatives_guard(self, signature: Signature, tests: Sequence[str], reason: str) -> str:
        """To reject would lose the value too."""
        size = _total_size(_variables(signature), signature)
        return self._unless(tests, f"return rep_vector({self.nan}, {size});")

    def model_derivatives(self, signature: Signature, body: Body) -> str:
        """It joins the derivatives into one vector. Those by scalars come first in `body`."""
        count = len([x for x in _variables(signature) if not signature.is_vector(x)])
        by_scalars, parts = body.values[:count], body.values[count:]
        if by_scalars:
            parts.insert(0, _column(by_scalars))
        joined = reduce(lambda first, second: f"append_row({first}, {second})", parts)
        return self._vector_function(f"ss_{signature.name}", signature, body, joined)

    # Running

    def find_tool(self) -> str | None:
        folder = os.environ.get("CMDSTAN")
        return shutil.which("stanc", path=Path(folder, "bin").absolute()) if folder else None

    def missing_tool(self) -> str:
        return "CMDSTAN does not name a folder of CmdStan."

    def calls(self, signature: Signature) -> list[str]:
        positions = signature.positions(1)
        doubles, for_autodiff = [], []
        for j, x in enumerate(signature.arguments):
            if signature.is_vector(x):
                double = f"Eigen::VectorXd(Eigen::Map<Eigen::VectorXd>(x[{j}], size[{j}]))"
                variable = f"v[{j}]"
            else:
                double, variable = f"*x[{j}]", f"v[{j}](0)"
            doubles.append(double)
            is_data = not signature.elementwise and j not in positions
            for_autodiff.append(double if is_data else variable)
        args = ", ".join(doubles)
        lines = [_VALUE_CALL.format(name=signature.name, args=args)]
        if size := len(signature.wrt):
            lines.append(_GRADIENT_CALL.format(name=signature.gradient_name, args=args, size=size))
        if positions:
            lines.append(
                _AUTODIFF_CALL.format(
                    name=signature.name,
                    args=", ".join(for_autodiff),
                    arity=len(signature.arguments),
                    positions=", ".join(map(str, positions)),
                )
            )
        return lines

    def run_in(self, folder: Path, tool: str, source: str, driver: str) -> None:
        (folder / "exported.stan").write_text(source, "utf-8")
        main, program = folder / "main.cpp", str(folder / "main")
        main.write_text(self.main_source(folder, "exported.hpp", driver), "utf-8")
        run_command([tool, "--standalone-functions", "exported.stan"], folder)
        _compile(Path(tool).parent.parent, main, program)
        run_command([program], folder)


STAN = Stan()


def _declaration(argument: str, signature: Signature) -> str:
    return f"vector {argument}" if signature.is_vector(argument) else f"real {argument}"


def _column(values: Sequence[str]) -> str:
    return f"[{', '.join(values)}]'"


def _variables(signature: Signature) -> list[str]:
    """The arguments that have derivatives."""
    return [signature.arguments[i] for i in signature.positions(1)]


def _total_size(arguments: Sequence[str], signature: Signature, plus: int = 0) -> str:
    """An expression for how many numbers these arguments hold."""
    rows = [f"rows({x})" for x in arguments if signature.is_vector(x)]
    return " + ".join([str(len(arguments) - len(rows) + plus), *rows])


def _compile(cmdstan: Path, main: Path, program: str) -> None:
    """Compile with CmdStan's own compiler and flags. To optimise would take minutes."""
    settings = ("CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "LDFLAGS_TBB", "LDLIBS_TBB")
    output = run_command(["make", "-s", *(f"print-{name}" for name in settings)], cmdstan)
    values = [line.partition(" =")[2] for line in output.splitlines() if " =" in line]
    compiler, *flags = map(shlex.split, values)
    options = [word for words in flags for word in words]
    if sys.platform == "linux":
        # Conda's TBB needs Conda's C++ library, which it finds when it runs.
        options.append("-Wl,--allow-shlib-undefined")
    run_command([*compiler, str(main), *options, "-O0", "-w", "-o", program], cmdstan)
