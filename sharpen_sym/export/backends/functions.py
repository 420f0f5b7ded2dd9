"""The records that describe a function to a language, and what the language prints of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sharpen_sym.export.backends import captions
from sharpen_sym.export.backends.statements import tested_as_finite
from sharpen_sym.export.ir.graph import Op

# A derivative, as the positions of the arguments that it is taken by, in order.
Entry = tuple[int, ...]

# An argument is of moderate size if it is 0, or between this and its inverse.
MODERATE_SIZE = 1e50


@dataclass(frozen=True)
class Signature:
    """How a function is called, and what it gives. All names are spelt as in the source.

    A formula is `elementwise` and has no vectors: its arguments may be whole arrays, in a language
    that has them. A model works at one point, and may have a second function for its gradient.
    """

    name: str
    arguments: Sequence[str]
    vectors: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by the name of a length
    elements: Mapping[str, str] = field(default_factory=dict)  # for each vector, its i-th element
    wrt: Sequence[str] = ()  # the arguments by which `name_gradient` differentiates
    derivatives: Sequence[Entry] = ()  # those that the language's own autodiff must give
    elementwise: bool = False

    def is_vector(self, argument: str) -> bool:
        return argument in self.elements

    @property
    def scalars(self) -> list[str]:
        return [x for x in self.arguments if not self.is_vector(x)]

    @property
    def listed(self) -> str:
        """The arguments, with commas between them."""
        return ", ".join(self.arguments)

    @property
    def gradient_name(self) -> str:
        return f"{self.name}_gradient"

    @property
    def width(self) -> int:
        """How many numbers a run gives for each case: the value, gradient and derivatives."""
        return 1 + len(self.wrt) + len(self.derivatives)

    def positions(self, order: int) -> list[int]:
        """The positions of the arguments that have derivatives of this order."""
        entries = [entry for entry in self.derivatives if len(entry) == order]
        return list(dict.fromkeys(position for entry in entries for position in entry))


@dataclass(frozen=True)
class Routine:
    """A formula's program, with its name, its arguments, and its domain's conditions by their text.

    A language with autodiff takes its derivatives from `derivatives`, or if that is None from the
    program itself; with `in_range`, only where the arguments are of moderate size.
    """

    name: str
    arguments: tuple[str, ...]
    program: Op
    needs: Mapping[str, Op]
    derivatives: Mapping[Entry, Op] | None = None
    in_range: bool = False

    @property
    def programs(self) -> list[Op]:
        """All that its source computes."""
        return [self.program, *self.needs.values(), *(self.derivatives or {}).values()]

    @property
    def limits(self) -> dict[str, Op]:
        """The needs, except those that an argument be finite."""
        limits = {}
        for text, test in self.needs.items():
            subject = tested_as_finite(test)
            if subject is None or subject.name != "argument":
                limits[text] = test
        return limits

    @property
    def requirement(self) -> str:
        return requirement([*self.limits, "finite arguments"])


def requirement(needs: Iterable[str]) -> str:
    """Words such as "needs x > 0, x finite" for an error message, safe inside double quotes."""
    listed = ", ".join(needs).replace(" to be an ", " ").replace(" to be ", " ")
    return " ".join(captions.wrapped([f"needs {listed}"], 10_000))


class Body(NamedTuple):
    """The statements of a function, and an expression for each of its results."""

    lines: list[str]
    values: list[str]


class Printed(NamedTuple):
    """The text of an exported function, and the definitions that its file must hold too."""

    text: str
    helpers: Sequence[str]  # the portable kernels that it calls
    preamble: Sequence[str] = ()  # what must stand at the top of the file, such as a decorator


def derivatives_name(name: str, order: int) -> str:
    """The name of the function that gives a model's derivatives of one order."""
    return f"{name}_slopes" if order == 1 else f"{name}_curvatures"
