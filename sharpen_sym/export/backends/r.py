"""Print exported functions as base R, and run them with Rscript to measure their errors.

The class attributes are templates, in which `#1` is the first part; `Language` lists the parts of
each. A *formula* works element by element on vectors. A *model* works at one point, and may sum
over data or have a gradient. A *driver* is a script that reads test cases from the file "given",
calls the exported source, and writes the results to the file "values".
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from sharpen_sym.export.backends.functions import Body, Routine, Signature
from sharpen_sym.export.backends.language import Language, read_names, run_command
from sharpen_sym.export.backends.statements import CodeListing, fill

# R keeps functions and values apart, so only its keywords are closed to an argument.
_KEYWORDS = frozenset(
    """
    break else for function if in next repeat while FALSE Inf NA NA_character_ NA_complex_
    NA_integer_ NA_real_ NaN NULL TRUE
    """.split()  # noqa: SIM905
)
_POLYNOMIAL = """\
# The lowest power comes first.
.polynomial <- function(x, terms) Reduce(function(total, term) total * x + term, rev(terms))"""
_WHERE = """\
# As ifelse, but a comparison with NaN is false, and the test is recycled too.
.where <- function(test, a, b) ifelse(rep_len(test %in% TRUE, length(test + a + b)), a, b)\
"""
_CHECK_PLAIN = """\
# as.double would misread a factor, a date, an integer64 and the like.
.check_plain <- function(...) for (x in list(...))
  if (!(is.numeric(x) || is.logical(x)) || !all(oldClass(x) %in% c("AsIs", "table", "xtabs")))
    stop("arguments must be plain numbers, not of class ", toString(class(x)), call. = FALSE)"""
_QUIET_FUNCTION = "function(#2) suppressWarnings({\n#3\n})"

_MAIN = """\
source("exported.R")
given <- readBin("given", "double", file.size("given") / 8)
.values <- file("values", "wb")
put <- function(values) { writeBin(as.double(values), .values); flush(.values) }
"""
_ALL_AT_ONCE = """\
put(do.call({name}, lapply(seq_len({arity}), function(i) matrix(given, {arity})[i, ])))"""
_CASE_BY_CASE = """\
at <- 0
take <- function(is_vector) {{
  size <- if (is_vector) given[at + 1] else 1
  start <- at + is_vector
  at <<- start + size
  given[start + seq_len(size)]
}}
for (case in seq_len({count})) {{
  args <- lapply(c({vectors}), take)
  put(do.call({name}, args))
  if ({size} > 0) put(rep_len(do.call({gradient}, args), {size}))
}}
"""


class BaseR(Language):
    name = "r"
    title = "R"
    reserved = _KEYWORDS
    helper_prefix = "."

    infinity = "Inf"
    nan = "NaN"
    false = "FALSE"
    true = "TRUE"
    is_finite = "is.finite(#1)"
    is_nan = "is.na(#1)"
    negation = "!#1"
    choice = "if (#1) #2 else #3"
    scalar_comparison = "isTRUE(#1)"  # a comparison with NaN is neither true nor false
    polynomial_call = ".polynomial(#1, c(\n#2))"
    primitives = {
        "loose_sum": "#1 + sum(#2)",
        "larger": "max(#2)",
        "highest": "max(which.max(#1), 1) - 1",
    }
    first_index = 1

    comment_mark = "#"
    indentation = "  "
    assignment = integer_assignment = reassignment = "#1 <- #2"
    zeros = "#1 <- numeric(#2)"
    table = "#1 <- c(\n#2)"
    for_loop = "for (#1 in seq_len(#2) - 1) {\n#3\n}"
    while_loop = "while (#1) {\n#2\n}"
    vector_sum = "sum(#1)"
    return_one = "#1"
    return_several = "list(#1)"

    public_function = f"#1 <- {_QUIET_FUNCTION}"
    helper_of_one = helper_of_several = "#1 <- function(#2) {\n#3\n}"

    usage = "Base R, vectorised. NaN outside the domain; NA stays NA."
    support = {".polynomial(": _POLYNOMIAL, ".where(": _WHERE, ".check_plain(": _CHECK_PLAIN}

    on_vectors = True

    def built_in_functions(self) -> frozenset[str]:
        return read_names("names_in_r.txt")

    def literal(self, value: float) -> str:
        return super().literal(value).removesuffix(".0")

    def result_at(self, results: str, position: int) -> str:
        return f"{results}[[{position + 1}]]"

    def returning_several(self, values: Sequence[str], *, as_array: bool = False) -> list[str]:
        return [fill("c(#1)" if as_array else self.return_several, self.comma_list(values))]

    def guard(self, tests: Sequence[str], reason: str) -> str:
        return self.fold(f"if (!isTRUE(all({self.all_of(tests)}))) return(NaN)")

    def write_formula(self, routine: Routine, signature: Signature, listing: CodeListing) -> None:
        args = signature.arguments
        if args:
            listing.add(f".check_plain({signature.listed})")
        blank = listing.let("blank", " * ".join(["0", *args]), "keeps names, dimensions and NA")
        if len(args) > 1:
            check = f"all(lengths(list({signature.listed})) %in% c(1, length({blank})))"
            listing.add(f'stopifnot("lengths must be equal, or 1" = {check})')
        if args:
            listing.add(_as_doubles(args))
        value = listing.variable_for(routine.program)
        if tests := listing.conjuncts(routine.limits.values()):
            value = f".where({self.all_of(tests)}, {value}, NaN)"
        listing.add(self.fold(f"{blank} + ifelse(is.na({blank}), 0, {value})"))

    def prologue(self, signature: Signature) -> list[str]:
        lines, sizes = [], []
        for length, (first, *others) in signature.vectors.items():
            lines.append(f"{length} <- as.double(length({first}))")
            sizes += [f"length({x}) == {length}" for x in others]
        if signature.scalars:
            sizes.append(f"lengths(list({', '.join(signature.scalars)})) == 1")
        if sizes:
            lines.append(f"stopifnot({', '.join(sizes)})")
        if signature.arguments:
            lines.append(_as_doubles(signature.arguments))
            lines.append(f"if (anyNA(c({signature.listed}))) return(NA_real_)")
        return lines

    def model(self, signature: Signature, value: Body, gradient: Body | None) -> list[str]:
        checks = [f".check_plain({signature.listed})"] if signature.arguments else []
        lines = [*value.lines, *value.values]
        if signature.arguments and not signature.vectors:  # the checks must see the vectors whole
            sizes = f"lengths(list({signature.listed}))"
            at_point = self.define(_QUIET_FUNCTION, "", signature.arguments, lines)
            lines = [
                f'stopifnot("lengths must be equal, or 1" = length(setdiff({sizes}, 1)) < 2)',
                f"Vectorize({at_point})({signature.listed})",
            ]
        texts = [self.function(signature, checks + lines)]
        if gradient:
            pairs = zip(signature.wrt, gradient.values, strict=True)
            entries = ", ".join(f"{x} = {entry}" for x, entry in pairs)
            lines = [*checks, *gradient.lines, f"c({entries})"]
            function = self.function(signature, lines, signature.gradient_name)
            texts.append(f"{self.gradient_comment(signature)}\n{function}")
        return texts

    def find_tool(self) -> str | None:
        return shutil.which("Rscript")

    def driver(self, signature: Signature, count: int) -> str:
        if signature.elementwise:
            return _ALL_AT_ONCE.format(name=signature.name, arity=len(signature.arguments))
        flags = [self.true if signature.is_vector(x) else self.false for x in signature.arguments]
        return _CASE_BY_CASE.format(
            count=count,
            vectors=", ".join(flags),
            name=signature.name,
            gradient=signature.gradient_name,
            size=len(signature.wrt),
        )

    def run_in(self, folder: Path, tool: str, source: str, driver: str) -> None:
        (folder / "exported.R").write_text(source, "utf-8")
        (folder / "main.R").write_text(_MAIN + driver, "utf-8")
        run_command([tool, "--vanilla", "--default-packages=stats", "main.R"], folder)


def _as_doubles(names: Sequence[str]) -> str:
    return "; ".join(f"{x} <- as.double({x})" for x in names)


R = BaseR()
