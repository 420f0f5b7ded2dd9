"""C99, and what Stan shares with it."""

import os
import shutil
import textwrap
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sharpen_sym.export.backends.functions import Body, Signature
from sharpen_sym.export.backends.language import Language, run_command

_WORDS = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long main nullptr register restrict return short
    signed sizeof static struct switch true typedef typeof union unsigned void volatile while
    INFINITY NAN HUGE HUGE_VAL HUGE_VALF HUGE_VALL MATH_ERRNO MATH_ERREXCEPT MAXFLOAT double_t
    float_t errno fpclassify isfinite isgreater isgreaterequal isinf isless islessequal
    islessgreater isnan isnormal isunordered math_errhandling signbit signgam linux unix
    abort abs alloca bcmp bcopy bzero calloc exit ffs free index labs malloc printf puts realloc
    rindex scanf
"""
# Each also comes with the suffixes f and l.
_LIBM = """
    acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp clog conj copysign cos cosh
    cpow drem erf erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma
    hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint
    lround modf nan nearbyint nextafter nexttoward pow pow10 remainder remquo rint round roundeven
    scalb scalbln scalbn significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
_POLYNOMIAL = """\
// The lowest power comes first.
static double ss_polynomial(double x, int count, const double *terms) {
    return count == 1 ? terms[0] : terms[0] + x * ss_polynomial(x, count - 1, terms + 1);
}"""
_HIGHEST = """\
static int ss_highest(const double *values, int count) {
    int best = 0;
    for (int k = 1; k < count; k++) if (values[k] > values[best]) best = k;
    return best;
}"""

_MAIN = """\
#include <stdio.h>
#include "{source_file}"
static double given[{size} + 1];
static FILE *ss_values;
static void put(double value) {{ fwrite(&value, sizeof value, 1, ss_values); }}
static void ss_drive(void) {{
{driver}
}}
int main(void) {{
    if (fread(given, sizeof *given, {size}, fopen("given", "rb")) != {size}) return 1;
    ss_values = fopen("values", "wb");
    ss_drive();
    return fclose(ss_values);
}}
"""
# For the calls, x[j] points at argument j, which has size[j] numbers.
_CASE_BY_CASE = """\
for (double *at = given, k = 0; k < {count}; k++) {{
    double *x[{arity} + 1];
    int size[{arity} + 1], is_vector[] = {{{vectors}}};
    for (int j = 0; j < {arity}; j++) {{
        size[j] = is_vector[j] ? (int)*at++ : 1;
        x[j] = at;
        at += size[j];
    }}
{calls}
}}"""


class CSyntax(Language):
    """What C and Stan share: braces, typed scalars, loops over data, and a driver in C or C++."""

    helper_prefix = "ss_"
    false = "0"
    true = "1"
    negation = "!#1"
    choice = "#1 ? #2 : #3"
    primitives = {"loose_sum": "#1 + #2", "larger": "fmax(#1, #2)", "highest": "ss_highest(#1, #2)"}

    comment_mark = "//"
    integer_assignment = "int #1 = #2;"
    reassignment = "#1 = #2;"
    while_loop = "while (#1) {\n#2\n}"
    return_one = "return #1;"
    sum_type: str  # of the running total of a sum over data

    on_vectors = False
    defines_first = True

    @abstractmethod
    def loop_head(self, signature: Signature, length: str) -> str:
        """The head of a loop in which `i` indexes each observation."""

    @abstractmethod
    def calls(self, signature: Signature) -> list[str]:
        """The statements of the driver that `put` the results for one case."""

    def loop_over(self, signature: Signature, length: str, lines: Sequence[str]) -> str:
        """A loop over the observations, which first names the elements that the lines use."""
        body = "\n".join(lines)
        elements = [
            self.assign(signature.elements[vector], f"{vector}[i]")
            for vector in signature.vectors[length]
            if signature.elements[vector] in body
        ]
        return f"{self.loop_head(signature, length)} {{\n{self.indent([*elements, body])}\n}}"

    def sum_over(
        self, signature: Signature, length: str, lines: list[str], sums: Mapping[str, str]
    ) -> list[str]:
        # The spaces around = come last, so that no line breaks at them.
        rows = textwrap.wrap(", ".join(f"{name}=0" for name in sums), 72)
        declarations = [f"{self.sum_type} {row.rstrip(',').replace('=', ' = ')};" for row in rows]
        additions = [f"{name} += {term};" for name, term in sums.items()]
        return [*declarations, self.loop_over(signature, length, lines + additions)]

    def driver(self, signature: Signature, count: int) -> str:
        flags = ["1" if signature.is_vector(x) else "0" for x in signature.arguments]
        return _CASE_BY_CASE.format(
            count=count,
            arity=len(signature.arguments),
            vectors=", ".join([*flags, "0"]),  # an array cannot be empty
            calls="\n".join(self.calls(signature)),
        )

    def main_source(self, folder: Path, source_file: str, driver: str) -> str:
        size = (folder / "given").stat().st_size // 8  # doubles
        return _MAIN.format(source_file=source_file, size=size, driver=driver)


class C99(CSyntax):
    name = "c"
    title = "C"
    reserved = frozenset(
        _WORDS.split() + [name + suffix for name in _LIBM.split() for suffix in ("", "f", "l")]
    )

    infinity = "INFINITY"
    nan = "NAN"
    is_finite = "isfinite(#1)"
    is_nan = "isnan(#1)"
    polynomial_call = "ss_polynomial(#1, #3, (const double[]){\n#2})"

    indentation = "    "
    assignment = "double #1 = #2;"
    zeros = "double #1[#2] = {0};"
    table = "static const double #1[#3] = {\n#2};"
    for_loop = "for (int #1 = 0; #1 < #2; #1++) {\n#3\n}"
    sum_type = "long double"

    parameter = "double #1"
    public_function = "double #1(#2) {\n#3\n}"
    helper_of_one = "static double #1(#2) {\n#3\n}"
    helper_of_several = "static void #1(#2) {\n#3\n}"

    usage = "NaN outside the domain. Use -std=c99 or -ffp-contract=off, never -ffast-math."
    imports = {"": "#include <math.h>", "size_t ": "#include <stddef.h>"}
    support = {"ss_highest(": _HIGHEST, "ss_polynomial(": _POLYNOMIAL}

    unsigned_lengths = True
    gradient_returns_value = True

    def guard(self, tests: Sequence[str], reason: str) -> str:
        return self.fold(f"if (!({self.all_of(tests)})) return NAN;")

    def loop_head(self, signature: Signature, length: str) -> str:
        return f"for (size_t i = 0; i < {length}; i++)"

    def parameters(self, signature: Signature) -> list[str]:
        parameters = [f"size_t {length}" for length in signature.vectors]
        for x in signature.arguments:
            parameters.append(f"const double *{x}" if signature.is_vector(x) else f"double {x}")
        return parameters or ["void"]

    def helper(
        self, name: str, floats: Iterable[str], lines: Iterable[str], *, several: bool = False
    ) -> str:
        """Several results go into an array of the caller's."""
        parameters = [*floats, "*results"] if several else floats
        return super().helper(name, parameters, lines, several=several)

    def returning_several(self, values: Sequence[str], *, as_array: bool = False) -> list[str]:
        return [f"results[{k}] = {value};" for k, value in enumerate(values)]

    def assign_results(self, name: str, count: int, function: str, args: Sequence[str]) -> str:
        return f"double {name}[{count}];\n{function}({', '.join([*args, name])});"

    def model(self, signature: Signature, value: Body, gradient: Body | None) -> list[str]:
        texts = [self.function(signature, [*value.lines, self.returning(value.values[0])])]
        if gradient:
            size, (result, *entries) = len(signature.wrt), gradient.values
            lines = [f"for (int i = 0; i < {size}; i++) gradient[i] = NAN;", *gradient.lines]
            lines += [f"gradient[{k}] = {entry};" for k, entry in enumerate(entries)]
            lines.append(self.returning(result))
            parameters = [*self.parameters(signature), f"double gradient[{size}]"]
            function = self.define(self.public_function, signature.gradient_name, parameters, lines)
            comment = f"{self.gradient_comment(signature)} It returns the value too."
            texts.append(f"{comment}\n{function}")
        return texts

    def find_tool(self) -> str | None:
        compilers = [os.environ.get("CC", "cc"), "gcc", "clang"]
        return next(filter(None, map(shutil.which, compilers)), None)

    def calls(self, signature: Signature) -> list[str]:
        arguments = signature.arguments
        args = [f"size[{arguments.index(vectors[-1])}]" for vectors in signature.vectors.values()]
        args += [
            f"x[{j}]" if signature.is_vector(x) else f"*x[{j}]" for j, x in enumerate(arguments)
        ]
        lines = [f"put({signature.name}({', '.join(args)}));"]
        if size := len(signature.wrt):
            lines += [
                self.assign_results("gradient", size, signature.gradient_name, args),
                f"for (int j = 0; j < {size}; j++) put(gradient[j]);",
            ]
        return lines

    def run_in(self, folder: Path, tool: str, source: str, driver: str) -> None:
        (folder / "exported.c").write_text(source, "utf-8")
        (folder / "main.c").write_text(self.main_source(folder, "exported.c", driver), "utf-8")
        program = str(folder / "main")
        run_command([tool, "-std=c99", "-O2", "main.c", "-o", program, "-lm"], folder)
        run_command([program], folder)


C = C99()
