"""What a relation claims, and whether that holds in one world.

A lone claim and a step of a document are both a `Question`. To add a kind of relation, give it a
sign in `question_of`, and a branch in `answer`.

A *world* is one seeded draw of values for the free symbols. A *frame* evaluates terms in it:
`world.root` at the drawn values, and the frame from `elsewhere` with some of them moved. A value is
a *ball* (a midpoint with an error radius), or a matrix of balls.

The first half of the file compares two values (`compare`, `equal`). A relation fails only if the
gap between its sides is clearly beyond their errors, and holds only if those errors are small.
Otherwise the world has no answer. The second half has `Question` and `answer`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.frame import Frame, World
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import Undefined, Unsupported
from sharpen_sym.papers.steps import expansions

# Balls that overlap agree only if they are narrow enough to have shown a difference.
_SHARPNESS = 1e-5  # relative to the sides
_WIDEST_BESIDE_ZERO = 1e-7  # absolute, if one side is exactly 0
_WIDEST_ANYWHERE = 1e-14  # absolute
# Values that come from an iteration or an estimate must differ by this share to count as different.
_CLEAR = 1e-6
_CONVERGED = 1e-4  # An estimate with a larger error may have missed a peak.
_ERRORS = 100  # An estimate's error is itself estimated, so a gap must be so many times as large.


class Margin(NamedTuple):
    holds: bool
    size: float = 1  # relative to the sides; the search makes it smaller


class Tied(Undefined):
    """The sides of a strict relation agree in all their digits, but are not exact."""


class ShapesDiffer(Exception):
    """The two sides of the relation have different shapes."""


class TooWide(Undefined):
    """The balls overlap, but are too wide to show that the values are equal."""


def equal(left: Quantity, right: Quantity) -> bool:
    """Whether two values agree. Raises `TooWide` if the balls are too wide to tell."""
    gap = balls.subtract(left, right)
    if not all(each.contains(0) for each in balls.entries(gap)):
        return False
    scale = balls.magnitude(left) + balls.magnitude(right)
    is_zero = any(all(each.is_zero() for each in balls.entries(side)) for side in (left, right))
    widest = _WIDEST_BESIDE_ZERO if is_zero else _WIDEST_ANYWHERE
    if balls.radius(gap) <= _SHARPNESS * scale or balls.radius(gap) < widest:
        return True
    raise TooWide("the values are too uncertain to compare")


def _estimates_differ(left: Quantity, right: Quantity, gap: Quantity) -> bool:
    """Whether they differ by more than their errors could explain."""
    sides, size = (left, right), balls.magnitude(gap)
    if any(balls.radius(x) > _CONVERGED * balls.magnitude(x) + _CLEAR / 10 for x in sides):
        return False
    if size < _ERRORS * balls.radius(gap):
        return False
    scale = balls.magnitude(left) + balls.magnitude(right)
    # Two tiny chances can be told apart, if each is known to many digits.
    are_sharp = all(balls.radius(x) < _CLEAR * balls.magnitude(x) for x in sides)
    return bool(size >= _CLEAR * (1 + scale) or (are_sharp and size >= _CONVERGED * scale))


def compare(
    frame: Frame, sign: str, left: Quantity, right: Quantity, is_iterative: bool = False
) -> Margin:
    """Compare the values of the sides. Raises `NoValue` if their errors leave it open."""
    gap = _gap(sign, left, right)
    scale = balls.magnitude(left) + balls.magnitude(right)
    if is_iterative:  # A faint gap is one that the errors of the method could explain.
        is_faint = balls.magnitude(gap) < _CLEAR * (1 + scale)
    else:
        is_faint = frame.world.estimated and not _estimates_differ(left, right, gap)
    is_zero = all(each.is_zero() for each in balls.entries(gap))
    if sign == "=":
        holds, size, surely_fails = equal(left, right), scale, not is_faint
    elif sign == "≠":
        holds, size = not equal(left, right), balls.magnitude(gap)
        surely_fails = is_zero and not is_faint
    else:
        (size,) = balls.entries(gap)
        is_strict = sign in "<>≺≻"
        holds = size > 0 or (not is_strict and size.contains(0) and equal(size + scale, scale))
        surely_fails = (size < 0 and not is_faint) or is_zero
    if not (holds or surely_fails):
        is_tied = not frame.world.estimated and sign in "<>≺≻≠" and equal(left, right)
        failure = Tied if is_tied else Undefined
        raise failure("the sides are too close to tell apart")
    return Margin(bool(holds), _relative(size, scale, frame, left, right))


def _gap(sign: str, left: Quantity, right: Quantity) -> Quantity:
    """The difference of the sides. For an inequality it is a number, positive where that holds."""
    larger, smaller = (right, left) if sign in "<≤≺⪯" else (left, right)
    try:
        gap = balls.subtract(larger, smaller)
    except balls.Misfit:
        raise ShapesDiffer("the two sides differ in shape") from None
    if sign in "=≠" or not isinstance(gap, arb_mat):
        return gap
    if sign not in "≺⪯≻⪰":
        raise Unsupported("matrices have two orders: write ⪰ for the one by definiteness")
    return _least_form(balls.square(gap))


def _relative(size: arb, scale: arb, frame: Frame, *sides: Quantity) -> float:
    if any(isinstance(side, arb) and side.is_zero() for side in sides) or not scale > 0:
        # Beside zero, only the parts of the other side can say how small it is.
        scale = max(map(balls.magnitude, frame.memo.values()))
    return float(size / scale) if scale > 0 else 1


def _least_form(matrix: arb_mat) -> Quantity:
    """v'Mv for the unit vector v that makes it least, to rounding."""
    if not (largest := balls.magnitude(matrix)) > 0:
        return matrix[0, 0]
    entries = np.array([[float(entry / largest) for entry in row] for row in matrix.tolist()])
    _, eigenvectors = np.linalg.eigh(entries + entries.T)
    v = arb_mat([[float(each)] for each in eigenvectors[:, 0]])
    form = (v.transpose() * matrix * v)[0, 0]
    # In a singular matrix, rounding v leaves a tiny positive form.
    return form if form < 0 or form > largest * 1e-20 else arb(0, largest * 1e-20)


_EQUALS = ("=", ":=", "=:", "≡", "≈")


@dataclass(frozen=True)
class Question:
    """What a step claims of its two sides.

    `sign` is one of = ≠ < ≤ > ≥ ∝, or an order of matrices such as ⪰. Or it is "+c" for equal up to
    a constant, ≈ for equal in a limit, or "arg" for having the same optimum.
    """

    left: Term
    right: Term
    sign: str = "="
    variables: tuple[Term, ...] = ()  # those in which a ratio or a difference is constant
    instead: tuple[Term, ...] = ()  # or else these
    limits: tuple[tuple[str, str], ...] = ()  # that the text states, such as ("n", "∞")

    @property
    def expansion(self) -> expansions.Expansion:
        return expansions.Expansion(self.left, self.right, dict(self.limits))

    @property
    def sides(self) -> tuple[Term, Term]:
        return self.left, self.right

    def replaced(self, values: Mapping[Term, Term]) -> "Question":
        return replace(self, left=self.left.replaced(values), right=self.right.replaced(values))


def question_of(left: Term, sign: str, right: Term, first: Term) -> Question:
    """Work out what a relation claims: an "=" may hold only in a limit, or up to a constant.

    `first` is the side that its chain starts with.
    """
    if sign not in (*_EQUALS, "∝"):
        return Question(left, right, sign)
    if sign == "∝":
        return _up_to_a_constant(left, right, first, "∝")
    if type(left) is t.Extremum and type(right) is t.Extremum:
        are_optima = "arg" in left.name and "arg" in right.name
        if are_optima and left.variable is right.variable:  # argmax f(x) = argmax g(x)
            return Question(left, right, "arg", (left.variable,))
    parts = list(t.Plus(left, right).walk())
    builtins = {part.name for part in parts if type(part) is t.Builtin}
    if builtins & {"order", "rest"}:  # an O(·), or the dots that end a series
        return Question(left, right, "≈")
    if "constant" in builtins:  # f(x) = g(x) + const
        return _up_to_a_constant(left, right, first, "+c")
    if antiderivative := next((part for part in parts if part.name == "∫"), None):
        return Question(left, right, "+c", antiderivative.args[:1])  # in its variable
    return Question(left, right, "=")


def _up_to_a_constant(left: Term, right: Term, head: Term, sign: str) -> Question:
    """Take the variables of ∝ or "+c" from the function or density that starts the chain."""
    head = facts.named(head.operand if head.name in ("ln", "any log") else head)
    if isinstance(head, t.Pdf) and isinstance(head.value, Sym):
        return Question(left, right, sign, (head.value,))
    count = len(head.outcome.args) if isinstance(head, t.Density) else 1
    arguments = tuple(each for each in facts.arguments(head) if isinstance(each, Sym))
    first, given = arguments[:count], arguments[count:]  # p(x | θ) gives (x,) and (θ,)
    # A likelihood is proportional in what it is given.
    letters = {each.stem.letter.lower() for each in t.symbols(right)}
    is_of_first = not letters or any(each.stem.letter.lower() in letters for each in first)
    parameters: tuple[Term, ...] = ()
    if all(each.stem.letter.isascii() for each in first):  # Latin data, and Greek parameters
        parameters = tuple(each for each in given if not each.stem.letter.isascii())
    return Question(left, right, sign, first if is_of_first else given, parameters)


def elsewhere(frame: Frame, variables: Iterable[Term]) -> Frame:
    """Return a frame in which these variables have other values."""
    setting = frame.world.setting
    for variable in variables:
        symbol = frame.canonical(variable)
        value = frame.value(symbol)
        # A whole number moves by 1. Any other entry shrinks to 83-91% of its value.
        if variable.stem in (*setting.counts, *setting.indices):
            moved = [
                each + (1 if each < 2 or variable.stem in setting.counts else -1)
                for each in balls.entries(value)
            ]
        else:
            # A vector shrinks unevenly. A matrix shrinks evenly, which keeps it symmetric.
            _, columns = balls.size(balls.as_matrix(value))
            spread = 2 if columns == 1 else 0
            moved = [
                each * (arb(83 + spread * (k % 5)) / 100)
                for k, each in enumerate(balls.entries(value))
            ]
        frame = frame.where(symbol, balls.like(value, moved), "elsewhere")
    return frame


def _is_same(one: Quantity, other: Quantity) -> bool:
    return all(each.contains(0) for each in balls.entries(balls.subtract(one, other)))


def _constant_in(frame: Frame, question: Question, variables: Sequence[Term]) -> bool | None:
    """Whether the sides' ratio or difference is constant. None if neither side varies."""
    there = elsewhere(frame, variables)
    left, right = map(frame.value, question.sides)
    left_there, right_there = map(there.value, question.sides)
    if _is_same(left, left_there) and _is_same(right, right_there):
        return None
    if question.sign == "+c":
        return equal(balls.add(left, right_there), balls.add(left_there, right))
    if balls.number(left).contains(0) or balls.number(right).contains(0):
        raise Undefined("a side of ∝ is zero")
    return equal(left * balls.number(right_there), balls.number(left_there) * right)


def _same_optimum(frame: Frame, question: Question) -> bool:
    """Whether one objective is an increasing affine function of the other, its log or square."""
    left, right = question.sides
    if not (isinstance(left, t.Extremum) and isinstance(right, t.Extremum)):
        return False
    near = elsewhere(frame, question.variables)
    frames = [frame, near, elsewhere(near, question.variables)]
    plain_left, *other_lefts = _rises(frames, left)
    plain_right, *other_rights = _rises(frames, right)
    pairs = [(plain_left, each) for each in (plain_right, *other_rights)]
    pairs += [(each, plain_right) for each in other_lefts]
    # Both objectives move the same way, and their two rises are in the same ratio.
    return any(a * c > 0 and equal(a * d, b * c) for (a, b), (c, d) in pairs)


def _rises(frames: Sequence[Frame], extremum: t.Extremum) -> list[tuple[arb, arb]]:
    """Return how much the objective improves from the first frame to each of the other two.

    If it is positive, the same follows for its log and for its square.
    """
    values = [frame.number(extremum.body) for frame in frames]
    scales = [values]
    if min(values) > 0:
        scales += [[x.log() for x in values], [x * x for x in values]]
    sign = 1 if extremum.name.endswith("max") else -1
    return [(sign * (near - start), sign * (far - start)) for start, near, far in scales]


def _likeliest_variables(question: Question) -> list[Term]:
    """Guess the variable of ∝: the symbol that is most often raised to a power, or else used."""
    left, right = map(t.free, question.sides)
    indices = {index for each in right for index in each.args}
    shared = [
        each for each in left if isinstance(each, Sym) and each in right and each not in indices
    ]
    parts = list(question.right.walk())
    bases = [part.base for part in parts if isinstance(part, t.Power) and part.exponent.has(Sym)]

    def uses(symbol: Term) -> tuple[int, int]:
        in_bases = sum(symbol in base.walk() for base in bases)
        return in_bases, sum(symbol in part.args for part in parts)

    scores = {symbol: uses(symbol) for symbol in shared}
    return [symbol for symbol in shared if scores[symbol] == max(scores.values())]


def variable_choices(question: Question) -> list[Sequence[Term]]:
    """List the sets of variables in which a ratio or a difference may be constant."""
    if question.variables:
        return [*filter(None, (question.variables, question.instead))]
    return [[each] for each in _likeliest_variables(question)]


def answer(world: World, question: Question) -> bool:
    """Whether the question holds in this world. Raises `NoValue` if that cannot be told."""
    frame, sign = world.root, question.sign
    if sign in ("∝", "+c"):
        if not (choices := variable_choices(question)):
            raise Unsupported("its variable is unclear")
        answers = [_constant_in(frame, question, variables) for variables in choices]
        if all(each is None for each in answers):
            raise Unsupported("neither side depends on its variable")
        return any(answers)
    if sign == "arg":
        return _same_optimum(frame, question)
    if sign == "≈":
        return expansions.holds_in_a_limit(world, question.expansion)
    left, right = map(frame.value, question.sides)
    parts = world.setting.parts
    if sign == "=" and any(part.name == "tuple" or type(part) is t.Derivative for part in parts):
        right = _turned_like(left, right)
    try:
        return compare(frame, sign, left, right).holds
    except ShapesDiffer as conflict:
        raise balls.Misfit(str(conflict)) from None


def _turned_like(left: Quantity, right: Quantity) -> Quantity:
    """Authors do not tell a row from a column in a gradient or a tuple."""
    if not (isinstance(left, arb_mat) and isinstance(right, arb_mat)):
        return right
    is_turned = balls.size(left) == balls.size(right)[::-1] and 1 in balls.size(left)
    return right.transpose() if is_turned else right


def is_tied(world: World, question: Question) -> bool:
    """Whether the sides are numbers that may differ by less than the world can see."""
    gap = balls.subtract(*map(world.root.value, question.sides))
    return isinstance(gap, arb) and gap.contains(0) and not gap.is_zero()
