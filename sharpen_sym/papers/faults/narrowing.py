"""Find the part in which two sides differ, so that it can be judged without the rest.

The rest may be too costly, may not be understood, or may put a name for what words have defined.
The two trees are aligned. Where the right side has a part about other symbols, the left side's part
is put in its place: a "graft". Then both are stripped of whatever they have around the difference.

In `a b + (x + 1)^2 = a b + (x^2 + x + 1)` nothing is grafted, and the part that is left is
`(x + 1)^2 = (x^2 + x + 1)`. If the right side had `c` for `a b`, then `a b` would first be grafted
in its place. That `c` equals `a b` is a guess, so after a graft `lifted` accepts fewer fixes.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from sharpen_sym.checking.repair.edit import Edit, Path, Slip
from sharpen_sym.expr import likeness
from sharpen_sym.papers.context.mentions import Link, Side
from sharpen_sym.papers.steps.judgement import FoundFix
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_FEWEST_KEPT = 4  # symbols and numbers
Run = Sequence[Node]  # neighbouring terms or factors
_RUNS = (s.Terms, s.Juxtaposed, s.Infix)
# What stands in these is not a value on its own.
_SEALED = (s.Opaque, s.Given, s.RelationChain, s.Derivative, s.Sub, s.Marked)


def _are_parallel(one: Node, other: Node) -> bool:
    """Whether two nodes are of one form, so that their args can be compared."""
    is_like = type(one) is type(other) and one.text == other.text and bool(one.args)
    fits = isinstance(one, _RUNS) or len(one.args) == len(other.args)
    # Unlike terms often have one limit.
    return is_like and fits and not isinstance(one, _SEALED) and one.text != "lim"


def _aligned(one: Node, other: Node) -> Iterator[tuple[Run, Run]]:
    """Yield the args of two parallel nodes, in runs that correspond."""
    if not isinstance(one, _RUNS):
        yield from (((a,), (b,)) for a, b in zip(one.args, other.args, strict=True))
        return
    for _, i, j, k, m in SequenceMatcher(None, one.args, other.args, autojunk=False).get_opcodes():
        if j - i == m - k:
            yield from (((a,), (b,)) for a, b in zip(one.args[i:j], other.args[k:m], strict=True))
        else:
            yield one.args[i:j], other.args[k:m]


def _unsigned(node: Node) -> Node:
    return node.operand if isinstance(node, s.Signed) else node


def _is_scaled(node: Node) -> bool:
    """Whether it is a number times a call, such as 2 f(x)."""
    return type(node) is s.Juxtaposed and [*map(type, node.args)] == [s.Number, s.Applied]


def _unscaled(node: Node) -> Node:
    if not _is_scaled(node):
        return node
    _, call = node.args
    return call


class Narrowing:
    """A step reduced to where its sides differ. Judge `part`, and pass its fixes to `lifted`."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.grafts: list[tuple[Run, Run]] = []  # each run of the left, and the one it replaced
        self.left, right = (side.resolver.in_factors(side.node) for side in (link.left, link.right))
        self.right = self._graft(self.left, right)
        # From the top of each side down to `self.left` and `self.right`.
        self.left_path: Path = ()
        self.right_path: Path = ()
        while self._descend():
            pass

    def _atoms(self, side: Side, run: Run) -> frozenset[object]:
        return frozenset().union(*(likeness.atoms(side.resolver.term(node)) for node in run))

    def _graft(self, one: Node, other: Node) -> Node:
        """Return `other`, with the parts of `one` wherever they are about other symbols."""
        if one == other:
            return other
        if isinstance(one, s.Signed) != isinstance(other, s.Signed):
            inner = self._graft(_unsigned(one), _unsigned(other))
            return other.having(inner) if isinstance(other, s.Signed) else inner
        if _is_scaled(one) != _is_scaled(other):
            inner = self._graft(_unscaled(one), _unscaled(other))
            if not _is_scaled(other):
                return inner
            number, _ = other.args
            return other.having(number, inner)
        if not _are_parallel(one, other) or self.link.right.resolver.symbol(other):
            return self._choose((one,), (other,))[0]
        args: list[Node] = []
        for ones, others in _aligned(one, other):
            is_pair = len(ones) == len(others) == 1
            args += [self._graft(ones[0], others[0])] if is_pair else self._choose(ones, others)
        return other.having(*args) if len(args) > 1 or not isinstance(other, _RUNS) else args[0]

    def _choose(self, ones: Run, others: Run) -> Run:
        """Return `others` if both runs are about the same symbols; else graft `ones`."""
        if self._atoms(self.link.left, ones) == self._atoms(self.link.right, others):
            return others
        self.grafts.append((ones, others))
        return ones

    def _descend(self) -> bool:
        """Move down to the one arg in which the sides differ. False if there is none."""
        one, other = self.left, self.right
        is_monotone = self.link.sign == "=" or (isinstance(one, s.Big) and one.text == "∑")
        if not (is_monotone and _are_parallel(one, other) and len(one.args) == len(other.args)):
            return False
        differing = [k for k, arg in enumerate(one.args) if arg != other.args[k]]
        # The limits of a sum, a name and a list of arguments stay with what they belong to.
        if len(differing) != 1 or (isinstance(one, s.Big | s.Integral) and differing[0] < 2):
            return False
        (k,) = differing
        is_name = isinstance(one, s.Applied | s.Operation) and k == 0
        if is_name or any(
            isinstance(each.args[k], s.Given | s.Listed | s.RelationChain) for each in (one, other)
        ):
            return False
        self.left_path = (*self.left_path, (one, k))
        self.right_path = (*self.right_path, (other, k))
        self.left, self.right = one.args[k], other.args[k]
        return True

    @property
    def part(self) -> Link | None:
        """The step that is left. None if it is the whole step, or too little was kept."""
        link = self.link
        taken = sum(likeness.leaves(node) for _, others in self.grafts for node in others)
        kept = likeness.leaves(link.right.node) - taken
        if not all(ones and others for ones, others in self.grafts):
            return None  # What has come or gone may have been moved into the rest.
        if self.left == self.right or not (self.grafts or self.left_path) or kept < _FEWEST_KEPT:
            return None
        left, right = link.left.edited(self.left), link.right.edited(self.right)
        return replace(link, left=left, right=right, position=1, is_synthetic=bool(self.grafts))

    def lifted(self, fix: FoundFix, part: Link) -> FoundFix | None:
        """Return the fix as one of the whole step, unless a graft could hide what it changes."""
        is_right = fix.side is part.right
        path = self.right_path if is_right else self.left_path
        edit = replace(fix.edit, path=(*path, *fix.edit.path))
        if self.grafts:
            other = part.left if is_right else part.right
            fixed = fix.term
            is_copy = likeness.ordered(fixed) == likeness.ordered(other.term)
            if not (is_copy and (edit.change.slip is Slip.TRANSPOSE or self._is_apart(edit))):
                return None
        return FoundFix(edit, self.link.right if is_right else self.link.left)

    def _is_apart(self, edit: Edit) -> bool:
        """Whether the edit lies in a term or exponent with no graft, which can hide a factor."""
        # But a name that stands twice for one part would bring a sign or a number twice.
        uses = Counter((tuple(ones), tuple(others)) for ones, others in self.grafts)
        most = 1 if edit.change.slip in (Slip.SIGN, Slip.NUMBER) else len(self.grafts)
        grafts = {node for (ones, _), count in uses.items() if count <= most for node in ones}
        if not grafts:
            return True
        steps = [*edit.path]
        if isinstance(edit.node, s.Terms) and edit.change.old in edit.node.args:
            steps.append((edit.node, edit.node.args.index(edit.change.old)))
        for parent, k in reversed(steps):
            if isinstance(parent, s.Terms):
                if any(_unsigned(term) in grafts or term in grafts for term in parent.args):
                    return False
                return grafts.isdisjoint(parent.args[k].walk())
            if isinstance(parent, s.Sup) and k > 0 and parent.script.args:
                return grafts.isdisjoint(parent.script.walk())
        return False
