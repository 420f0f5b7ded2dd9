"""Define terms, the trees that say what a formula means. Equal terms are one object.

For example, `x^2 + 1` is `Plus(Power(x, 2), 1)`. `resolver.py` builds terms from the syntax trees
of `syntax/tree.py`, which only say how a formula is written.

To add a kind of term, subclass `Term`, or `Binder` if it binds a variable, and name its args with
`Child`. A function needs no class of its own: use `builtin(name, ...)`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Child


class Stem(NamedTuple):
    """A symbol without the values of its indices: `x_1` and `x_i` have one stem."""

    letter: str
    marks: tuple[str, ...] = ()  # such as "hat" and "bold", sorted
    below: str = ""  # a subscript that is no index
    above: str = ""
    arity: int = 0

    def without(self, *marks: str) -> "Stem":
        return self._replace(marks=tuple(mark for mark in self.marks if mark not in marks))

    @property
    def is_capital(self) -> bool:
        return len(self.letter) == 1 and self.letter.isupper()

    @lru_cache(maxsize=10_000)  # noqa: B019
    def shown(self, *indices: str) -> str:
        node: tree.Node = (tree.Word if self.letter[1:] else tree.Letter)(text=self.letter)
        for mark in self.marks:
            node = tree.Marked(node, text=mark)
        text = as_written(node)
        for sign, script in (
            ("_", ",".join(filter(None, (self.below, *indices)))),
            ("^", self.above),
        ):
            if len(script) > 1:
                text += f"{sign}{{{script}}}"
            elif script:
                text += f"{sign}{script}"
        return text


_NO_STEM = Stem("")
_made: "WeakValueDictionary[object, Any]" = WeakValueDictionary()


class Term:
    __slots__ = ("__weakref__", "_parts", "_shown", "args", "name", "stem")
    __match_args__ = ("args",)
    args: tuple["Term", ...]
    name: str
    stem: Stem
    _parts: tuple["Term", ...] | None
    _shown: str

    def __new__(cls, *args: "Term", name: str = "", stem: Stem = _NO_STEM) -> Self:
        key = (cls, name, stem, args)
        term: Self | None = _made.get(key)
        if term is None:
            term = _made[key] = object.__new__(cls)
            term.args, term.name, term.stem = args, name, stem
            term._parts, term._shown = None, ""
        return term

    def __repr__(self) -> str:
        if isinstance(self, Sym):
            self._shown = self._shown or self.stem.shown(*map(_as_index, self.args))
            return self._shown
        if isinstance(self, Const):
            return self.name
        return f"{self.name or type(self).__name__}({', '.join(map(repr, self.args))})"

    @property
    def operand(self) -> "Term":
        """Return the first arg, such as that of a `Builtin` that was recognised by its name."""
        return self.args[0]

    def having(self, *args: "Term") -> Self:
        return type(self)(*args, name=self.name, stem=self.stem)

    def walk(self) -> Iterator["Term"]:
        """Yield this term and each distinct part of it, parents first."""
        if self._parts is None:
            self._parts = tuple(dict.fromkeys(chain.from_iterable(map(Term.walk, self.args))))
        return iter((self, *self._parts))

    def has(self, *kinds: type["Term"]) -> bool:
        return any(map(isinstance, self.walk(), repeat(kinds)))

    def rewritten(self, change: Callable[["Term"], "Term"]) -> "Term":
        """Return the term with `change` applied to every part, leaves first."""
        args = tuple(arg.rewritten(change) for arg in self.args)
        return change(self if args == self.args else self.having(*args))

    def replaced(self, values: Mapping["Term", "Term"]) -> "Term":
        """Return the term with each free occurrence of a key replaced by its value."""
        if self in values:
            return values[self]
        if isinstance(self, Binder) and self.variable in values:
            inner = {old: new for old, new in values.items() if old is not self.variable}
            ends = (end.replaced(values) for end in self.limits)
            return self.having(self.variable, self.body.replaced(inner), *ends)
        return self.having(*(arg.replaced(values) for arg in self.args)) if self.args else self


class Const(Term):
    """A number. `name` is a decimal as printed, or π, e or ∞."""


class Sym(Term):
    """A symbol. Its args are its indices."""


class Opaque(Term):
    """A value that is known only by its text, `name`. It depends on the letters in its args."""


class Plus(Term):
    """A sum of its args."""


class Times(Term):
    """A product of its args, in their order. With the `name` ·, two vectors give a dot product."""


class Quotient(Term):
    top = Child[Term](0)
    bottom = Child[Term](1)


class Power(Term):
    base = Child[Term](0)
    exponent = Child[Term](1)


class Builtin(Term):
    """A function that every author means alike, by its `name`, applied to its args."""


class Call(Term):
    """The author's own function, applied to arguments."""

    function = Child[Sym](0)

    @property
    def arguments(self) -> tuple[Term, ...]:
        return self.args[1:]


class Customary(Term):
    """Notation such as x̄ or Φ(x), which has its usual meaning unless the author defines it."""

    notation = Child[Term](0)
    meaning = Child[Term](1)


class Binder(Term):
    """A term whose variable is bound in its body alone."""

    variable = Child[Term](0)
    body = Child[Term](1)

    @property
    def limits(self) -> tuple[Term, ...]:
        """Return the args after the body. The variable is not bound in them."""
        return self.args[2:]


class Ranged(Binder):
    """A run over an index. `name` is ∑, ∏, max or min, or … for the cells of a matrix with dots."""

    first = Child[Term](2)
    last = Child[Term](3)


class Integral(Binder):
    """An integral between two `limits` or, with none, over all the values of its variable.

    With the `name` ∑ it is a sum over all those values. With ∫ it is an antiderivative.
    """


class Substituted(Binder):
    """The body at one value of the variable. With the `name` lim, lim+ or lim-, it is a limit."""

    value = Child[Term](2)


class Extremum(Binder):
    """An optimum over all the values of the variable. `name` is max, min, argmax or argmin."""


class Derivative(Term):
    """A derivative, gradient or Jacobian. With the `name` across, it is by the transpose."""

    variable = Child[Term](0)
    body = Child[Term](1)


class Solution(Term):
    """The value of the symbol at which the two sides are equal."""

    symbol = Child[Term](0)
    left = Child[Term](1)
    right = Child[Term](2)


class Indicator(Term):
    """1 if the relation `name` holds between the sides, and else 0."""

    left = Child[Term](0)
    right = Child[Term](1)


class Cases(Term):
    """The value of the first case whose condition is not 0. Values and conditions alternate."""

    @property
    def values(self) -> tuple[Term, ...]:
        return self.args[::2]

    @property
    def conditions(self) -> tuple[Term, ...]:
        return self.args[1::2]


class Matrix(Term):
    """A matrix whose args are its rows. A row is a `Matrix` too, with the `name` row."""


class Slot(Term):
    """A random variable at one of its values, such as the X = x of P(X = x)."""

    variable = Child[Term](0)
    value = Child[Term](1)


class Slots(Term):
    """What is observed. Each arg is a `Slot`, or a term that is 1 where an event occurs."""


class Density(Term):
    """A density or mass function, such as p(x | y). All uses of one p are of one distribution."""

    distribution = Child[Term](0)
    outcome = Child[Term](1)  # `Slots`
    given = Child[Term](2)  # `Slots`


class Mean(Term):
    """An expectation. With the `name` chance, it is the probability of an event."""

    given = Child[Term](0)  # `Slots`
    body = Child[Term](1)


class Covariance(Term):
    given = Child[Term](0)  # `Slots`
    left = Child[Term](1)
    right = Child[Term](2)


class Pdf(Term):
    """The density or mass function of the family `name`, at a value."""

    value = Child[Term](0)

    @property
    def parameters(self) -> tuple[Term, ...]:
        return self.args[1:]


def _as_index(term: Term) -> str:
    """Write the term compactly for a subscript, such as t-1 or 2k."""
    if isinstance(term, Plus):
        return "+".join(map(_as_index, term.args)).replace("+-", "-")
    if isinstance(term, Times):
        factors = (f"({_as_index(f)})" if isinstance(f, Plus) else _as_index(f) for f in term.args)
        return "".join("-" if factor == "-1" else factor for factor in factors)
    return repr(term)


def whole(number: int) -> Const:
    return Const(name=str(number))


def letter(text: str) -> Sym:
    return Sym(stem=Stem(text))


ZERO, ONE, TWO, MINUS_ONE = map(whole, (0, 1, 2, -1))
HALF, PI, EULER, INFINITY = Quotient(ONE, TWO), Const(name="π"), Const(name="e"), Const(name="∞")
NOTHING = Slots()
# The law that p, P, Pr and E refer to.
JOINT = letter("p")
ARGUMENT = letter("ξ′")  # in which f′ and ∇f are taken


def is_supplied(term: Term) -> bool:
    """Whether it has a letter that the resolver added, such as the index of the sum for ȳ."""
    letters = (part.stem.letter for part in term.walk())
    return any(letter in ("κ′", "ξ′", "constant") or letter.endswith("″") for letter in letters)


def negated(term: Term) -> Term:
    return Times(MINUS_ONE, term)


def minus(left: Term, right: Term) -> Term:
    return Plus(left, negated(right))


def unsquared(term: Term) -> Term:
    """Return the σ of σ², which authors treat as a name. Return any other term unchanged."""
    return term.base if isinstance(term, Power) and term.exponent is TWO else term


def is_norm(term: Term) -> bool:
    """Whether it is the `Builtin` "norm", or one such as "norm 1"."""
    return term.name.partition(" ")[0] == "norm"


def builtin(name: str, *args: Term) -> Term:
    return Builtin(*args, name=name)


def factors(term: Term) -> Iterator[Term]:
    """Yield the factors of a product or a numerator, at any depth."""
    if isinstance(term, Quotient):
        yield from factors(term.top)
    elif isinstance(term, Times):
        for arg in term.args:
            yield from factors(arg)
    else:
        yield term


def symbols(term: Term) -> Iterator[Sym]:
    return (part for part in term.walk() if isinstance(part, Sym))


@lru_cache(maxsize=20_000)
def free(term: Term) -> Mapping[Term, None]:
    """Return the symbols and `Opaque` terms that no sum or integral binds, in their order."""
    if isinstance(term, Binder):
        found = dict(free(term.body))
        found.pop(term.variable, None)
        parts = term.limits
    elif isinstance(term, Slot):
        found, parts = {}, (term.value,)
    elif isinstance(term, Customary):
        found, parts = {}, (term.meaning,)
    elif isinstance(term, Density):
        found, parts = {}, (term.outcome, term.given)
    else:
        found = {term: None} if isinstance(term, Sym | Opaque) else {}
        parts = term.args
    for part in parts:
        found |= free(part)
    return found


@lru_cache(maxsize=10_000)
def as_variable(symbol: Term) -> Term:
    """Return the random variable of which this is a value: x for each of X, x, x′, x̂ and x*."""
    stem = symbol.stem.without("hat", "tilde")._replace(above="")
    return Sym(*symbol.args, stem=stem._replace(letter=stem.letter.lower()))


def fixed_args(part: Term) -> Sequence[Term]:
    """Return the args that are never random or unknown: indices, bounds and function names."""
    if isinstance(part, Ranged):
        return (part.variable, *part.limits)
    if isinstance(part, Call | Density | Customary):
        return [arg for arg in part.args[:1] if isinstance(arg, Sym)]
    return part.args if isinstance(part, Sym) else ()
