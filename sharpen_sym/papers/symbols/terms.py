"""What a formula means, once its notation is settled. Equal terms are one object."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.printer import as_written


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
            text += f"{sign}{{{script}}}" if script[1:] else f"{sign}{script}" * bool(script)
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

    def having(self, *args: "Term") -> Self:
        return type(self)(*args, name=self.name, stem=self.stem)

    def walk(self) -> Iterator["Term"]:
        """Itself and each distinct part, parents first."""
        if self._parts is None:
            self._parts = tuple(dict.fromkeys(chain.from_iterable(map(Term.walk, self.args))))
        return iter((self, *self._parts))

    def has(self, *kinds: type["Term"]) -> bool:
        return any(map(isinstance, self.walk(), repeat(kinds)))

    def rewritten(self, change: Callable[["Term"], "Term"]) -> "Term":
        """With `change` applied to every part, leaves first."""
        args = tuple(arg.rewritten(change) for arg in self.args)
        return change(self if args == self.args else self.having(*args))

    def replaced(self, values: Mapping["Term", "Term"]) -> "Term":
        """With free occurrences replaced."""
        if self in values:
            return values[self]
        if isinstance(self, Binder) and self.variable in values:
            inner = {old: new for old, new in values.items() if old is not self.variable}
            ends = (end.replaced(values) for end in self.args[2:])
            return self.having(self.variable, self.body.replaced(inner), *ends)
        return self.having(*(arg.replaced(values) for arg in self.args)) if self.args else self


class Const(Term):
    """`name` is a decimal as printed, or π, e or ∞."""


class Sym(Term):
    """A symbol; its args are its indices."""


class Blob(Term):
    """A value that is known only by its text, `name`, and depends on its args."""


class Plus(Term):
    pass


class Times(Term):
    """Factors in their order."""


class Quotient(Term):
    pass


class Raised(Term):
    pass


class Builtin(Term):
    """A function that every author means alike, by its `name` in the table of functions."""


class Invoked(Term):
    """(function, argument, ...): the author's own function, a `Sym`."""


class Customary(Term):
    """(name, meaning): such as x̄ or Φ(x), which has this meaning unless the author defines it."""


class Binder(Term):
    """(variable, body, ...): the variable is bound in the body alone."""

    @property
    def variable(self) -> Term:
        return self.args[0]

    @property
    def body(self) -> Term:
        return self.args[1]


class Ranged(Binder):
    """(index, body, first, last). `name` is ∑, ∏, max or min, or … for cells with dots."""


class Area(Binder):
    """An integral: (variable, body, low, high), or (variable, body) over all its values.

    With the `name` ∑ it is a sum over all the values of a variable; with ∫, an antiderivative.
    """


class Substituted(Binder):
    """(variable, body, value). With the `name` lim, lim+ or lim-, the value is only approached."""


class Best(Binder):
    """(variable, body). `name` is max, min, argmax or argmin."""


class Slope(Term):
    """(variable, body): a derivative, gradient or Jacobian."""


class Solved(Term):
    """(symbol, left, right): the value of the symbol at which the sides are equal."""


class Test(Term):
    """(left, right): 1 if the relation `name` holds, and else 0."""


class Choice(Term):
    """(value, condition, value, condition, ...)."""


class Cells(Term):
    """A matrix of `Cells` with the `name` row; or such a row."""


class Slot(Term):
    """(random variable, value)."""


class Slots(Term):
    """What is observed: each a `Slot`, or a term that is 1 where an event occurs."""


class Density(Term):
    """(law, Slots, Slots given). The law is a `Sym`; all uses of one are of one joint law."""


class Mean(Term):
    """(Slots given, body)."""


class Covariance(Term):
    """(Slots given, left, right)."""


class Pdf(Term):
    """(value, parameter, ...): the density of the family `name`."""


def _as_index(term: Term) -> str:
    """Such as t-1 or 2k."""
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
    """Whether it has a letter of ours, such as the index of the sum behind ȳ or behind dots."""
    letters = (part.stem.letter for part in term.walk())
    return any(letter in ("κ′", "ξ′", "constant") or letter.endswith("″") for letter in letters)


def negated(term: Term) -> Term:
    return Times(MINUS_ONE, term)


def minus(left: Term, right: Term) -> Term:
    return Plus(left, negated(right))


def unsquared(term: Term) -> Term:
    """The σ of σ², which authors treat as a name."""
    return term.args[0] if isinstance(term, Raised) and term.args[1] is TWO else term


def builtin(name: str, *args: Term) -> Term:
    return Builtin(*args, name=name)


def factors(term: Term) -> Iterator[Term]:
    """Those of a product or a numerator, at any depth."""
    if isinstance(term, Times | Quotient):
        for arg in term.args[: 1 if isinstance(term, Quotient) else None]:
            yield from factors(arg)
    else:
        yield term


def symbols(term: Term) -> Iterator[Sym]:
    return (part for part in term.walk() if isinstance(part, Sym))


@lru_cache(maxsize=20_000)
def free(term: Term) -> Mapping[Term, None]:
    """The symbols and blobs that no sum or integral binds, in their order."""
    if isinstance(term, Binder):
        found = dict(free(term.body))
        found.pop(term.variable, None)
        parts = term.args[2:]
    elif isinstance(term, Slot | Customary):
        found, parts = {}, term.args[1:]
    else:
        found = {term: None} if isinstance(term, Sym | Blob) else {}
        parts = term.args[isinstance(term, Density) :]
    for part in parts:
        found |= free(part)
    return found


@lru_cache(maxsize=10_000)
def as_variable(symbol: Term) -> Term:
    """The random variable of which this is a value: X, x, x′, x̂ and x* are all of x."""
    stem = symbol.stem.without("hat", "tilde")._replace(above="")
    return Sym(*symbol.args, stem=stem._replace(letter=stem.letter.lower()))


def fixed_args(part: Term) -> Sequence[Term]:
    """Indices, bounds and the names of functions: none is random, or an unknown."""
    if isinstance(part, Ranged):
        return (part.variable, *part.args[2:])
    if isinstance(part, Invoked | Density | Customary):
        return [arg for arg in part.args[:1] if isinstance(arg, Sym)]
    return part.args if isinstance(part, Sym) else ()
