"""What surrounds a model's statements in each language: parameters, checks, loops and returns."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.dialects import JAX, PYTHON, STAN, C, Language, R, fill, indented
from sharpen_sym.export.backends.layouts import comment, folded, jax_opening
from sharpen_sym.export.models import observations
from sharpen_sym.export.models.parts import By

ORDER_WORDS = {1: "slopes", 2: "curvatures"}  # in the name of the function for each order


class Body(NamedTuple):
    lines: list[str]
    values: list[str]


class Skeleton(ABC):
    """`names` spells the arguments, the lengths, and the current element of each of the data.

    `derivatives` are those that JAX or Stan is given.
    """

    language: Language
    first_output = 1  # that the function for the gradient gives

    def __init__(
        self,
        arguments: Sequence[str],
        lengths: Mapping[str, str],
        wrt: Sequence[str],
        taken: Collection[str],
        derivatives: Sequence[By] = (),
    ) -> None:
        own = [*arguments, *dict.fromkeys(lengths.values()), *map(observations.element, lengths)]
        self.names = names = identifiers(own, taken)
        if self.language.on_vectors:
            names |= {observations.element(x): names[x] for x in lengths}
        self._args, self._wrt = [names[x] for x in arguments], [names[x] for x in wrt]
        self._numbers = [names[x] for x in arguments if x not in lengths]
        self._vectors = {
            names[n]: [names[x] for x in lengths if lengths[x] == n] for n in lengths.values()
        }
        self._elements = {names[observations.element(x)]: names[x] for x in lengths}
        self._listed = ", ".join(self._args)
        spelt = dict(zip(observations.scalars(arguments, lengths), self._args, strict=False))
        self._derivatives = [[spelt[x] for x in by] for by in derivatives]

    @abstractmethod
    def opening(self) -> list[str]: ...

    @abstractmethod
    def refusal(self, tests: Sequence[str], demand: str) -> str:
        """A statement that gives up unless all the tests hold."""

    @abstractmethod
    def summed(self, length: str, lines: list[str], sums: Mapping[str, str]) -> list[str]:
        """Run the lines for each observation, and add up each term under its name."""

    @abstractmethod
    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]: ...

    def for_each(self, length: str, lines: list[str], name: str, term: str) -> list[str]:
        """Run the lines for each observation, and keep its term in the vector `name`."""
        return [*lines, fill(self.language.assignment, name, term)]

    def _of_autodiff(self) -> str:
        """For the languages that differentiate."""
        first = ", ".join(by[0] for by in self._derivatives if len(by) == 1)
        second = ", ".join(dict.fromkeys(x for by in self._derivatives if by[1:] for x in by))
        text = f"It has first derivatives by {first}" if first else "It has no derivatives"
        if second:
            text += f", and second derivatives by {second}"
        return comment([f"{text}."], self.language)

    def _of_gradient(self) -> str:
        where = "" if self._vectors else ", at one point"
        return comment([f"The gradient by {', '.join(self._wrt)}{where}."], self.language)


class _Python(Skeleton):
    language, _np = PYTHON, "np"

    def opening(self) -> list[str]:
        np, lines = self._np, []
        for length, vectors in self._vectors.items():
            listed = ", ".join(vectors)
            stacked = (
                f"{np}.stack([{listed}]).astype(float)"
                if vectors[1:]
                else f"{np}.asarray({listed}, float)"
            )
            lines += [f"{listed} = {stacked}", f"({length},) = {vectors[0]}.shape"]
        if numbers := ", ".join(self._numbers):
            lines.append(
                f"{numbers} = " + ", ".join(f"{np}.float64({x}).reshape(())" for x in self._numbers)
            )
        if self.language is PYTHON and self._args:
            lines.append(f"if np.isnan(np.hstack([{self._listed}])).any():\n    return np.nan")
        return lines

    def refusal(self, tests: Sequence[str], demand: str) -> str:
        head = folded(f"if not np.all({' & '.join(tests)}):", PYTHON)
        return f'{head}\n    raise ValueError("no value here: it {demand}")'

    def summed(self, length: str, lines: list[str], sums: Mapping[str, str]) -> list[str]:
        return [*lines, *(f"{name} = {self._np}.sum({term})" for name, term in sums.items())]

    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        quiet = '@np.errstate(all="ignore")\n'
        groups = [*self._vectors.values(), self._numbers]  # each is paired element by element
        checks = [f"_check_plain({', '.join(group)})" for group in groups if group]
        lines, result = value.lines, f"float({value.values[0]})"
        if self._args and not self._vectors:  # the checks must see the arrays whole
            at_point = self._function(f"_{name}_at_point", lines, result)
            lines = [f"@np.vectorize(otypes=[float])\n{at_point}\n"]
            result = f"_{name}_at_point({self._listed})"
        texts = [quiet + self._function(name, checks + lines, result)]
        if gradient:
            lines = checks + gradient.lines
            own = self._function(f"{name}_gradient", lines, self._vector(gradient))
            texts.append(f"{self._of_gradient()}\n{quiet}{own}")
        return texts

    def _vector(self, body: Body) -> str:
        return f"{self._np}.array([{', '.join(body.values)}])"

    def _function(self, name: str, lines: Sequence[str], result: str) -> str:
        return f"def {name}({self._listed}):\n{indented([*lines, f'return {result}'], PYTHON)}"


class _Jax(_Python):
    language, _np = JAX, "jnp"

    def opening(self) -> list[str]:
        return [*super().opening(), "inside = True"]

    def refusal(self, tests: Sequence[str], demand: str) -> str:
        return folded(f"inside &= jnp.all({' & '.join(tests)})", JAX)

    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        """JAX is given certified derivatives, for its own of the value's code may be wrong."""
        opening = jax_opening(self._args)
        orders = sorted({len(by) for by in self._derivatives})
        higher = ", ".join(f"_{name}_{ORDER_WORDS[order]}" for order in orders)
        function = f"_with_derivatives(_{name}_value, [{higher}])"
        if self._args and not self._vectors:
            function = f"jnp.vectorize({function})"
        texts = [
            f"{self._of_autodiff()}\n{self._function(name, opening, f'{function}({self._listed})')}"
        ]
        result = f"{value.values[0]} * jnp.where(inside, 1, jnp.nan)"
        inner = [self._function(f"_{name}_value", value.lines, result)]
        if gradient:
            result = f"_with_derivatives(_{name}_gradient, [])({self._listed})"
            own = self._function(f"{name}_gradient", opening, result)
            texts.append(f"{self._of_gradient()}\n{own}")
            result = f"jnp.where(inside, {self._vector(gradient)}, jnp.nan)"
            inner.append(f"@jax.jit\n{self._function(f'_{name}_gradient', gradient.lines, result)}")
        return texts + inner


class _JaxDerivatives(_Jax):
    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        """`value` has the derivatives of one order."""
        entries = []
        for by, text in zip(self._derivatives, value.values, strict=True):
            places = tuple(sorted(map(self._args.index, by)))
            entries.append(f"{places}: jnp.where(inside, {text}, jnp.nan),")
        result = f"{{\n{indented(entries, JAX)}\n}}"
        return [f"@jax.jit\n{self._function(f'_{name}', value.lines, result)}"]


class _R(Skeleton):
    language = R

    def opening(self) -> list[str]:
        lines = [f"{n} <- as.double(length({vectors[0]}))" for n, vectors in self._vectors.items()]
        sizes = [f"length({x}) == {n}" for n, vectors in self._vectors.items() for x in vectors[1:]]
        sizes += [f"lengths(list({', '.join(self._numbers)})) == 1"] * bool(self._numbers)
        lines += [f"stopifnot({', '.join(sizes)})"] * bool(sizes)
        if self._args:
            lines.append("; ".join(f"{x} <- as.double({x})" for x in self._args))
            lines.append(f"if (anyNA(c({self._listed}))) return(NA_real_)")
        return lines

    def refusal(self, tests: Sequence[str], demand: str) -> str:
        return folded(f"if (!isTRUE(all({' & '.join(tests)}))) return(NaN)", R)

    def summed(self, length: str, lines: list[str], sums: Mapping[str, str]) -> list[str]:
        return [*lines, *(f"{name} <- sum({term})" for name, term in sums.items())]

    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        def function(lines: Sequence[str]) -> str:
            return f"function({self._listed}) suppressWarnings({{\n{indented(lines, R)}\n}})"

        checks = [f".check_plain({self._listed})"] if self._args else []
        lines = [*value.lines, *value.values]
        if self._args and not self._vectors:  # the checks must see the vectors whole
            sizes = f"lengths(list({self._listed}))"
            lines = [
                f'stopifnot("lengths must be equal, or 1" = length(setdiff({sizes}, 1)) < 2)',
                f"Vectorize({function(lines)})({self._listed})",
            ]
        texts = [f"{name} <- {function(checks + lines)}"]
        if gradient:
            entries = ", ".join(
                f"{x} = {y}" for x, y in zip(self._wrt, gradient.values, strict=True)
            )
            own = function([*checks, *gradient.lines, f"c({entries})"])
            texts.append(f"{self._of_gradient()}\n{name}_gradient <- {own}")
        return texts


class _C(Skeleton):
    language, first_output = C, 0
    _total, _real = "long double", "double"

    def opening(self) -> list[str]:
        return []

    def refusal(self, tests: Sequence[str], demand: str) -> str:
        return folded(f"if (!({' && '.join(tests)})) return NAN;", C)

    def summed(self, length: str, lines: list[str], sums: Mapping[str, str]) -> list[str]:
        loop = self._over(length, [*lines, *(f"{name} += {term};" for name, term in sums.items())])
        starts = textwrap.wrap(", ".join(f"{name}=0" for name in sums), 72)
        return [*(f"{self._total} {x.rstrip(',').replace('=', ' = ')};" for x in starts), loop]

    def _over(self, length: str, lines: Sequence[str]) -> str:
        body = "\n".join(lines)
        current = [
            f"{self._real} {element} = {vector}[i];"
            for element, vector in self._elements.items()
            if vector in self._vectors[length] and element in body
        ]
        return f"{self._loop(length)} {{\n{indented([*current, body], self.language)}\n}}"

    def _loop(self, length: str) -> str:
        return f"for (size_t i = 0; i < {length}; i++)"

    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        parameters = [f"size_t {n}" for n in self._vectors]
        parameters += [
            f"double {x}" if x in self._numbers else f"const double *{x}" for x in self._args
        ]

        def function(name: str, extra: Sequence[str], lines: Sequence[str]) -> str:
            listed = ", ".join([*parameters, *extra]) or "void"
            return f"double {name}({listed}) {{\n{indented(lines, C)}\n}}"

        texts = [function(name, [], [*value.lines, f"return {value.values[0]};"])]
        if gradient:
            size = len(self._wrt)
            lines = [f"for (int i = 0; i < {size}; i++) gradient[i] = NAN;", *gradient.lines]
            lines += [f"gradient[{k}] = {x};" for k, x in enumerate(gradient.values[1:])]
            own = function(
                f"{name}_gradient",
                [f"double gradient[{size}]"],
                [*lines, f"return {gradient.values[0]};"],
            )
            texts.append(f"{self._of_gradient()} It returns the value too.\n{own}")
        return texts


class _Stan(_C):
    language, first_output = STAN, 1
    _total = _real = "real"

    def opening(self) -> list[str]:
        lines = [f"real {n} = rows({vectors[0]});" for n, vectors in self._vectors.items()]
        for n, vectors in self._vectors.items():
            if unequal := " || ".join(f"rows({x}) != {n}" for x in vectors[1:]):
                lines.append(f'if ({unequal}) reject("{", ".join(vectors)} differ in length");')
        return lines

    def refusal(self, tests: Sequence[str], demand: str) -> str:
        return folded(f"if (!({' && '.join(tests)}))", STAN) + f'\n  reject("it {demand}");'

    def _loop(self, length: str) -> str:
        return f"for (i in 1:rows({self._vectors[length][0]}))"

    def for_each(self, length: str, lines: list[str], name: str, term: str) -> list[str]:
        loop = self._over(length, [*lines, f"{name}[i] = {term};"])
        return [f"vector[rows({self._vectors[length][0]})] {name};", loop]

    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        texts, lines = [], [*value.lines, f"return {value.values[0]};"]
        if gradient:
            result = f"return [{', '.join(gradient.values)}]';"
            own = self._function(f"vector {name}_gradient", [*gradient.lines, result])
            texts.append(f"{self._of_gradient()}\n{own}")
        if self._derivatives:
            texts.append(self._function(f"real ss_{name}_value", lines))
            lines = self._with_slopes(name)
        fixed = [x for x in self._args if [x] not in self._derivatives]
        return [*texts, f"{self._of_autodiff()}\n{self._function(f'real {name}', lines, fixed)}"]

    def _with_slopes(self, name: str) -> list[str]:
        held = {x: x for x in self._args}
        terms = []
        for k, (x,) in enumerate(self._derivatives):
            start = self._size(self._derivatives[:k], 1)
            if x in self._numbers:
                held[x] = f"ss_constant({x})"
                terms.append(f"ss_with_slope({x} - {held[x]}, slopes[{start}])")
            else:
                held[x] = f"ss_constants({x})"
                terms.append(
                    f"ss_with_slopes({x} - {held[x]}, segment(slopes, {start}, rows({x})))"
                )
        at = ", ".join(held.values())
        return [
            "// Stan is given certified slopes, for its own of the value's code may be wrong.",
            f"vector[{self._size(self._derivatives)}] slopes = ss_{name}_{ORDER_WORDS[1]}({at});",
            fill(STAN.result, "\n  + ".join([f"ss_{name}_value({at})", *terms])),
        ]

    def _size(self, derivatives: Sequence[Sequence[str]], more: int = 0) -> str:
        """How many numbers these derivatives are."""
        vectors = [f"rows({x})" for (x,) in derivatives if x not in self._numbers]
        return " + ".join([str(len(derivatives) - len(vectors) + more), *vectors])

    def _function(self, head: str, lines: Sequence[str], fixed: Collection[str] = ()) -> str:
        parameters = []
        for x in self._args:
            kind = "real" if x in self._numbers else "vector"
            parameters.append(f"data {kind} {x}" if x in fixed else f"{kind} {x}")
        return f"{head}({', '.join(parameters)}) {{\n{indented(lines, STAN)}\n}}"


class _StanDerivatives(_Stan):
    def refusal(self, tests: Sequence[str], demand: str) -> str:
        """To reject would lose the value too."""
        result = f"rep_vector({STAN.nan}, {self._size(self._derivatives)})"
        return folded(f"if (!({' && '.join(tests)}))", STAN) + f"\n  return {result};"

    def functions(self, name: str, value: Body, gradient: Body | None) -> list[str]:
        """`value` has the first derivatives, by numbers and then by vectors. It joins them."""
        count = sum(x in self._numbers for (x,) in self._derivatives)
        numbers, vectors = value.values[:count], value.values[count:]
        if numbers:
            vectors.insert(0, f"[{', '.join(numbers)}]'")
        joined = reduce(lambda first, second: f"append_row({first}, {second})", vectors)
        return [self._function(f"vector ss_{name}", [*value.lines, f"return {joined};"])]


FRAMES: dict[Language, type[Skeleton]] = {x.language: x for x in (_Python, _Jax, _R, _C, _Stan)}
DERIVATIVE_FRAMES: dict[Language, type[Skeleton]] = {JAX: _JaxDerivatives, STAN: _StanDerivatives}
