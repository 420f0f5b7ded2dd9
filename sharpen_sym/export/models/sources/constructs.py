"""How each language spells loops, arrays and functions of several results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sharpen_sym.export.backends.dialects import JAX, PYTHON, STAN, C, Language, R, fill, indented


@dataclass(frozen=True)
class Syntax:
    """The defaults are Python's. In a template, `#1`, `#2` and `#3` are what its comment lists."""

    language: Language
    primitives: Mapping[str, str]  # of `runtime.primitives`; in a loop of vectors if it has them
    scratch: str = "#1 = np.zeros(#2)"  # name, size
    table: str = "#1 = np.array([\n#2])"  # name, numbers, size
    again: str = "#1 = #2"  # a name that is declared, value
    choice: str = "#2 if #1 else #3"
    negation: str = "not #1"
    is_nan: str = "np.isnan(#1)"
    truths: tuple[str, str] = ("False", "True")
    counting: str = "for #1 in range(#2):\n#3"  # index from 0, count, body
    repeating: str = "while #1:\n#2"  # test, body, the names that the body changes
    several: str = "def #1(#2):\n#3"  # name, parameters, body
    results: str = "return (#1)"
    first: int = 0  # the index of an array's first element

    def of_several(self, name: str, parameters: Sequence[str], lines: Sequence[str]) -> str:
        listed = [fill(self.language.parameter, x) for x in parameters]
        listed += ["double *results"] * (self.language is C)
        return fill(self.several, name, ", ".join(listed), indented(lines, self.language))

    def returning(self, values: Sequence[str], *, as_vector: bool = False) -> list[str]:
        if self.language is C:
            return [f"results[{k}] = {value};" for k, value in enumerate(values)]
        template = "c(#1)" if as_vector and self.language is R else self.results
        if len(listed := ", ".join(values)) > 80:
            listed = "\n" + indented([",\n".join(values)], self.language) + "\n"
        return [fill(template, listed)]

    def gathered(self, name: str, size: int, function: str, args: Sequence[str]) -> str:
        """Declare `name`, which holds the results of the call."""
        if self.language is C:
            return f"double {name}[{size}];\n{function}({', '.join([*args, name])});"
        kind = f"array[{size}] real " * (self.language is STAN)
        return fill(self.again, kind + name, f"{function}({', '.join(args)})")

    def picked(self, name: str, place: int) -> str:
        return f"{name}[[{place + 1}]]" if self.language is R else f"{name}[{place + self.first}]"

    def place(self, index: str) -> str:
        """An index that counts from 0, as the language counts."""
        if not self.first:
            return index
        match = re.fullmatch(r"(.*?)(?:(?:^| ([-+]) )(\d+))?", index)
        assert match
        stem, shift = match[1], int((match[2] or "") + (match[3] or "0")) + 1
        if not stem or stem.isdigit():
            return str(int(stem or 0) + shift)
        return f"{stem} + {shift}" if shift else stem


_PYTHON = Syntax(
    PYTHON,
    {"loose_sum": "#1 + np.sum(#2)", "larger": "np.max(#2)", "highest": "np.argmax(#1)"},
)
_JAX = replace(
    _PYTHON,
    language=JAX,
    primitives={name: text.replace("np.", "jnp.") for name, text in _PYTHON.primitives.items()},
    scratch="#1 = jnp.zeros(#2)",
    table="#1 = jnp.array([\n#2])",
    choice="jnp.where(#1, #2, #3)",
    negation="jnp.logical_not(#1)",
    is_nan="jnp.isnan(#1)",
    repeating="def goes_on(#3):\n    return #1\ndef step(#3):\n#2\n    return #3\n"
    "#3 = jax.lax.while_loop(lambda s: goes_on(*s), lambda s: step(*s), (#3))",
)
_R = Syntax(
    R,
    {"loose_sum": "#1 + sum(#2)", "larger": "max(#2)", "highest": "max(which.max(#1), 1) - 1"},
    scratch="#1 <- numeric(#2)",
    table="#1 <- c(\n#2)",
    again="#1 <- #2",
    choice="if (#1) #2 else #3",
    negation="!#1",
    is_nan="is.na(#1)",
    truths=("FALSE", "TRUE"),
    counting="for (#1 in seq_len(#2) - 1) {\n#3\n}",
    repeating="while (#1) {\n#2\n}",
    several=R.helper,
    results="list(#1)",
    first=1,
)
_C = Syntax(
    C,
    {"loose_sum": "#1 + #2", "larger": "fmax(#1, #2)", "highest": "ss_highest(#1, #2)"},
    scratch="double #1[#2] = {0};",
    table="static const double #1[#3] = {\n#2};",
    again="#1 = #2;",
    choice="#1 ? #2 : #3",
    negation="!#1",
    is_nan="isnan(#1)",
    truths=("0", "1"),
    counting="for (int #1 = 0; #1 < #2; #1++) {\n#3\n}",
    repeating="while (#1) {\n#2\n}",
    several="static void #1(#2) {\n#3\n}",
)
_STAN = replace(
    _C,
    language=STAN,
    scratch="array[#2] real #1 = rep_array(0.0, #2);",
    table="array[#3] real #1 = {\n#2};",
    is_nan="is_nan(#1)",
    counting="for (#1 in 0:(#2 - 1)) {\n#3\n}",
    several="array[] real #1(#2) {\n#3\n}",
    results="return {#1};",
    first=1,
)
SYNTAX = {syntax.language: syntax for syntax in (_PYTHON, _JAX, _R, _C, _STAN)}
