"""Assumptions in words, such as "S is n by n positive definite" or "X, Y independent given Z"."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations

from sharpen_sym.errors import InputError
from sharpen_sym.expr.detect_kind import shows_objects
from sharpen_sym.expr.transliteration import latex_tree, plain_tree
from sharpen_sym.results.object_claim import Assumption, Attribution, Trait
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_latex
from sharpen_sym.syntax.tree import Node

_LONGEST = 400
_ONE = s.Number(text="1")
_IID = r"i\.?i\.?d\b\.?|independent,? (?:and )?identically distributed"
# The first pattern that fits takes its words. A text is a relation that the words stand for:
# {} is a name, and {0} and {1} are two of them.
_WORDS: dict[str, tuple[Trait | str, ...]] = {
    r"positive[ -]semi-?definite|non-?negative[ -]definite|psd": (Trait.SEMIDEFINITE,),
    r"positive[ -]definite|spd": (Trait.DEFINITE,),
    r"skew(?:-symmetric)?|anti-?symmetric": (Trait.SKEW,),
    "symmetric": (Trait.SYMMETRIC,),
    "orthogonal projection": (Trait.IDEMPOTENT, Trait.SYMMETRIC),
    "orthogonal|orthonormal(?: columns)?": (Trait.ORTHOGONAL,),
    "unit vectors?": (Trait.VECTOR, Trait.ORTHOGONAL),
    "idempotent": (Trait.IDEMPOTENT,),
    "diagonal": (Trait.DIAGONAL,),
    "lower[ -]triangular": (Trait.LOWER,),
    "upper[ -]triangular": (Trait.UPPER,),
    "invertible|non-?singular": (Trait.INVERTIBLE,),
    "full column rank": (Trait.FULL_COLUMN_RANK,),
    "full row rank": (Trait.FULL_ROW_RANK,),
    "full[ -]rank": (Trait.FULL_RANK,),
    "square": (Trait.SQUARE,),
    "matri(?:x|ces)": (Trait.MATRIX,),
    "(?:column )?vectors?": (Trait.VECTOR,),
    "scalars?|numbers?": (Trait.NUMBER,),
    "constants?|fixed|non-?random|deterministic": (Trait.CONSTANT,),
    "random(?: variables?)?": (Trait.RANDOM,),
    "events?": (Trait.EVENT,),
    _IID: (Trait.INDEPENDENT, Trait.IDENTICAL),
    "pairwise independent": ("{0} ⊥ {1}",),
    "(?:mutually |jointly |conditionally )?independent": (Trait.INDEPENDENT,),
    "uncorrelated": (Trait.RANDOM, r"\operatorname{{Cov}}({0}, {1}) = 0"),
    "disjoint|mutually exclusive": (Trait.EVENT, "{0} + {1} ≤ 1"),
    "convex": (Trait.CONVEX,),
    "concave": (Trait.CONCAVE,),
    "integers?": (Trait.INTEGER,),
    "non-?negative": ("{} ≥ 0",),
    "positive": ("{} > 0",),
    "negative": ("{} < 0",),
    "non-?zero": ("{} ≠ 0",),
    "real": (),
}
_FILLERS = "is|are|has|have|an?|and|of|with|both|all|each"
_SIZE = r"[\w+*-]+|\([^()]*\)"
_SHAPE = rf"({_SIZE})(?:[ -]by[ -]| x | ?× ?)({_SIZE})"
_LENGTH = rf"(?:of )?(?:length|size|dimension) ({_SIZE})|(\w+)-(?=vector)"
_START = re.compile(rf"\s(?=(?:is|are|has|have|{'|'.join(_WORDS)})(?![\w'])|{_SHAPE}|\w+-vector)")
_LAW = re.compile(
    rf"(.+?)\s*(?:(?:~|\\sim)\s*(?:{_IID})|(?:are |is )?(?:{_IID})\s*(?:~|\\sim)?)\s*(\S+\(.*\))"
)
_MOMENT = re.compile(r"(mean|(?:co)?variance)(?: vector| matrix)? (.+?)(?=,? and |, (?:co)?var|$)")
_SPACE = re.compile(r"(.+?)\s*(?:\sin\s|∈|\\in)\s*(?:R|ℝ|\\mathbb\{R\})\^[({]?(.+?)[)}]?")
_INTERVAL = re.compile(r"(.+?)\s*(?:\sin\s|∈)\s*([(\[])(.+),(.+)([)\]])")


def subjects(text: str) -> list[str]:
    """The plain words that an assumption is about."""
    subject = _START.split(re.split(r"~|\sin\s|[<>≤≥]", text[:_LONGEST])[0])[0]
    return re.findall(r"[A-Za-z]+[0-9]*", subject) if "=" not in subject else []


def assumptions_in(text: str, names: Collection[str] = ()) -> list[Assumption]:
    if len(text) > _LONGEST:
        raise InputError(f"an assumption may have {_LONGEST} characters; this has {len(text)}")
    return [*_Wording(text, names).read(text.strip())]


def declares(assumption: Assumption) -> bool:
    """Whether it is about more than plain numbers."""
    if isinstance(assumption, Attribution):
        return bool(assumption.size or assumption.traits - {Trait.NUMBER, Trait.INTEGER})
    return shows_objects(assumption, set())


class _Wording:
    def __init__(self, whole: str, names: Collection[str]) -> None:
        self.whole, self.names = whole, names

    def tree(self, text: str) -> Node:
        return latex_tree(text) if "\\" in text else plain_tree(text, self.names)

    def listed(self, text: str) -> tuple[Node, ...]:
        """X_1, ..., X_n are X_i."""
        tree = self.tree(re.sub(r",? and ", ", ", text))
        items = tree.args if isinstance(tree, s.Listed) else (tree,)
        if any(item.text == "…" for item in items) and isinstance(items[0], s.Sub):
            return (items[0].having(items[0].args[0], s.Letter(text="i")),)
        return tuple(item.args[0] if isinstance(item, s.Bracket) else item for item in items)

    def read(self, text: str) -> Iterator[Assumption]:
        if said := _LAW.fullmatch(text):
            yield Attribution(names := self.listed(said[1]), frozenset([Trait.INDEPENDENT]))
            yield from (
                s.RelationChain(name, s.Sign(text="~"), self.tree(said[2])) for name in names
            )
        elif said := _SPACE.fullmatch(text):
            rows, *columns = map(self.tree, re.split(r"×|\\times| x ", said[2]))
            yield Attribution(self.listed(said[1]), frozenset(), (rows, (*columns, _ONE)[0]))
        elif said := _INTERVAL.fullmatch(text):
            subject, opening, low, high, closing = said.groups()
            for name in self.listed(subject):
                yield s.RelationChain(
                    name, s.Sign(text="≥" if opening == "[" else ">"), self.tree(low)
                )
                yield s.RelationChain(
                    name, s.Sign(text="≤" if closing == "]" else "<"), self.tree(high)
                )
        elif start := _START.search(text):
            yield from self.described(self.listed(text[: start.start()]), text[start.end() :])
        else:
            for part in text.split(" and "):
                yield from self.relations(self.tree(part))

    def relations(self, tree: Node) -> Iterator[Assumption]:
        if isinstance(tree, s.Listed) and any(
            isinstance(arg, s.RelationChain) for arg in tree.args
        ):
            yield from (each for arg in tree.args for each in self.relations(arg))
        elif not isinstance(tree, s.RelationChain):
            raise InputError(
                f"the assumption {self.whole!r} is not a condition, "
                'such as "x > 0", "A is n by p" or "X and Y independent"'
            )
        else:
            for left, sign, right in zip(tree.sides, tree.args[1::2], tree.sides[1:], strict=False):
                if sign.text in ("⊥", "⫫"):
                    yield _independence(left, right)
                else:
                    yield from (s.RelationChain(each, sign, right) for each in _items(left))

    def described(self, names: tuple[Node, ...], words: str) -> Iterator[Assumption]:
        for kind, value in _MOMENT.findall(words):
            head = s.Word(text="E" if kind == "mean" else "Var")
            for name in names:
                moment = s.Applied(head, s.Bracket(name, text="()"))
                yield Attribution((name,), frozenset([Trait.RANDOM]))
                yield s.RelationChain(moment, s.Sign(text="="), self.tree(value))
        words, _, given = _MOMENT.sub("", words).partition(" given ")
        words, _, others = re.sub("(independent) of ", r"\1|", words).partition("|")
        if others:
            names = (s.Listed(*names, text=","), s.Listed(*self.listed(others), text=","))
        size, traits = None, set()
        if said := re.search(_SHAPE, words):
            size = self.tree(said[1]), self.tree(said[2])
        elif said := re.search(_LENGTH, words):
            size = self.tree(said[1] or said[2]), _ONE
        words = words.replace(said[0], " ") if said else words
        for pattern, meanings in _WORDS.items():
            words, count = re.subn(rf"\b(?:{pattern})(?!\w)", " ", words)
            for meaning in meanings * bool(count):
                if isinstance(meaning, Trait):
                    traits.add(meaning)
                else:
                    yield from self.filled(meaning, names)
        if unknown := re.sub(rf"\b(?:{_FILLERS})\b|,", " ", words).split():
            raise InputError(f"in the assumption {self.whole!r}, {unknown[0]!r} is not understood")
        yield Attribution(names, frozenset(traits), size, self.listed(given) if given else ())

    def filled(self, template: str, names: tuple[Node, ...]) -> Iterator[Assumption]:
        groups = [(name,) for name in names] if "{}" in template else [*combinations(names, 2)]
        if not groups:
            raise InputError(f"the assumption {self.whole!r} needs two names")
        for group in groups:
            yield from self.relations(latex_tree(template.format(*map(as_latex, group))))


def _items(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, s.Listed) else (node,)


def _independence(left: Node, right: Node) -> Attribution:
    right, given = (right.args[0], _items(right.args[1])) if type(right) is s.Given else (right, ())
    groups = (side.args[0] if isinstance(side, s.Bracket) else side for side in (left, right))
    return Attribution(tuple(groups), frozenset([Trait.INDEPENDENT]), given=given)
