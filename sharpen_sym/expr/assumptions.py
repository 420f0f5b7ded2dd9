"""The grammar of assumptions: "p in (0, 1]", "S is n by n positive definite", "X ~ N(0, 1)".

An assumption is a condition (see `conditions`), or some names and then words about them. The words
are those of `catalog.traits`, and sizes and moments. Each formula in it is plain text or LaTeX.

The result is a list of relations, as syntax trees, and of `Attribution`s, which give names their
traits and size. `_Reader.read` tries each pattern in turn, so add a new one there. For a new word
such as "symmetric", add a row to `catalog.traits.WORDS`.
"""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import combinations

from sharpen_sym.catalog.traits import IID, WORDS, Trait
from sharpen_sym.errors import InputError, Unreadable
from sharpen_sym.expr.conditions import relation, simple_parts
from sharpen_sym.expr.parsing import latex_tree, plain_tree
from sharpen_sym.results.claim import Assumption, Attribution
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_LONGEST = 400  # of an assumption with words; a longer one can only be a condition
_ONE = s.Number(text="1")
_FILLERS = "is|are|has|have|an?|and|of|with|both|all|each|in|variables?"
_SIZE = r"[\w+*-]+|\([^()]*\)"  # "n" or "(p + 1)"
_SHAPE = rf"({_SIZE})(?:[ -]by[ -]| x | ?× ?| ?\\times ?)({_SIZE})"  # "n by p"
_LENGTH = rf"(?:of )?(?:length|size|dimension) ({_SIZE})|(\w+)-(?=vector)"  # "length n", "n-vector"
# Where the words start. They never follow a sign, as the name in "n > events" does.
_START = re.compile(
    rf"(?<![-+*/^<>=≤≥≠,(\s])\s+"
    rf"(?=(?:(?:in |an? )?(?:{'|'.join(WORDS)})|is|are|has|have)(?![\w'(])|{_SHAPE}|\w+-vector)"
)
_RELATION = re.compile(r"[<>=≤≥≠~]|\\(?:[lg]eq?|neq?|sim)\b")
_LAW = re.compile(
    rf"(.+?)\s*(?:(?:~|\\sim)\s*(?:{IID})|(?:are |is )?(?:{IID})\s*(?:~|\\sim)?)\s*(\S+\(.*\))"
)
_MOMENT = re.compile(r"(mean|(?:co)?variance)(?: vector| matrix)? (.+?)(?=,? and |, (?:co)?var|$)")
_SPACE = re.compile(r"(.+?)\s*(?:\sin\s|∈|\\in)\s*(?:R|ℝ|\\mathbb\{R\})\^[({]?([^+]+?)[)}]?")
_IN_TEXT_MODE = re.compile(r"\\(?:text|mbox|textrm)\{(\s[^{}]*)\}")


def subjects(text: str) -> list[str]:
    """The plain words that an assumption is about."""
    subject = _START.split(re.split(r"~|\sin\s|[<>≤≥]", text[:_LONGEST])[0])[0]
    return re.findall(r"[A-Za-z]+[0-9]*", subject) if "=" not in subject else []


def assumptions_in(text: str, declared: Collection[str] = ()) -> list[Assumption]:
    """Read it as notation, in which a word that is not `declared` may be a product."""

    def parse(part: str) -> Node:
        return latex_tree(part) if "\\" in part else plain_tree(part, declared)

    return parts_of(text, parse)


def parts_of(text: str, parse: Callable[[str], Node]) -> list[Assumption]:
    """Return the simple parts of an assumption. `parse` reads each formula in it."""
    plain = _IN_TEXT_MODE.sub(r" \1 ", text.replace("$", " ")).strip()
    try:
        return [*_Reader(text, parse).read(plain)]
    except Unreadable as failure:
        problem = failure.problem.removeprefix("this ")
        if problem == failure.problem:
            raise InputError(f"in the assumption {text[:200]!r}: {problem}") from None
        raise InputError(
            f"the assumption {text[:200]!r} is not a condition, "
            'such as "x > 0", "A is n by p" or "X and Y independent"'
        ) from None


class _Reader:
    def __init__(self, whole: str, parse: Callable[[str], Node]) -> None:
        self.whole, self.parse = whole, parse

    def read(self, text: str) -> Iterator[Assumption]:
        if len(text) > _LONGEST:
            yield from simple_parts(self.parse(text))
        elif said := _LAW.fullmatch(text):  # "X, Y iid N(0, 1)"
            names = self._names(said[1])
            yield Attribution(names, frozenset([Trait.INDEPENDENT]))
            yield from (relation(name, "~", self.parse(said[2])) for name in names)
        elif said := _SPACE.fullmatch(text):  # "x in R^n"
            rows, *columns = map(self.parse, re.split(r"×|\\times| x ", said[2]))
            yield Attribution(self._names(said[1]), frozenset(), (rows, (*columns, _ONE)[0]))
        elif (start := _START.search(text)) and not _RELATION.search(text, 0, start.start()):
            # "A, B are symmetric"
            yield from self._described(self._names(text[: start.start()]), text[start.end() :])
        elif " and " in text and not re.search(r"\bor\b|\([^()]* and ", text):  # "a > 0 and b > 0"
            for part in text.split(" and "):
                yield from self.read(part.strip())
        else:
            yield from simple_parts(self.parse(text))

    def _names(self, text: str) -> tuple[Node, ...]:
        """X_1, ..., X_n are X_i."""
        tree = self.parse(re.sub(r",? and ", ", ", text))
        items = tree.args if isinstance(tree, s.Listed) else (tree,)
        if any(item.text == "…" for item in items):
            return (self._any_member(items[0]),)
        return tuple(item.args[0] if item.text == "()" else item for item in items)

    def _any_member(self, first: Node) -> Node:
        if isinstance(first, s.Sub):
            return first.having(first.base, s.Letter(text="i"))
        if isinstance(first, s.Name) and "_" in first.text:
            return s.Name(text=first.text.rpartition("_")[0] + "_i")
        raise Unreadable("cannot tell what the dots stand for", 0)

    def _described(self, names: tuple[Node, ...], words: str) -> Iterator[Assumption]:
        """Read the words that follow the names."""
        for kind, value in _MOMENT.findall(words):  # "with mean 0 and variance 1"
            head = s.Word(text="E" if kind == "mean" else "Var")
            for name in names:
                yield Attribution((name,), frozenset([Trait.RANDOM]))
                yield relation(s.Applied(head, s.Bracket(name, text="()")), "=", self.parse(value))
        # Split "independent of Y given Z" into the words, the others (Y) and the given (Z).
        words, _, given = _MOMENT.sub("", words).partition(" given ")
        words, _, others = re.sub("(independent) of ", r"\1|", words).partition("|")
        if others:
            names = (s.Listed(*names, text=","), s.Listed(*self._names(others), text=","))
        size, words = self._size(words)
        traits = set()
        for pattern, meanings in WORDS.items():
            words, count = re.subn(rf"\b(?:{pattern})(?!\w)", " ", words)
            for meaning in meanings if count else ():
                if isinstance(meaning, Trait):
                    traits.add(meaning)
                else:
                    yield from self._filled(meaning, names)
        if unknown := re.sub(rf"\b(?:{_FILLERS})\b|,", " ", words).split():
            raise InputError(f"in the assumption {self.whole!r}, {unknown[0]!r} is not understood")
        yield Attribution(names, frozenset(traits), size, self._names(given) if given else ())

    def _size(self, words: str) -> tuple[tuple[Node, Node] | None, str]:
        """Return the rows and columns that the words give, and the other words."""
        if said := re.search(_SHAPE, words):
            return (self.parse(said[1]), self.parse(said[2])), words.replace(said[0], " ")
        if said := re.search(_LENGTH, words):
            return (self.parse(said[1] or said[2]), _ONE), words.replace(said[0], " ")
        return None, words

    def _filled(self, template: str, names: tuple[Node, ...]) -> Iterator[Assumption]:
        """Put each name, or each pair of names, in for the x and y of a relation."""
        tree = latex_tree(template)
        groups = [*combinations(names, 2 if s.Letter(text="y") in tree.walk() else 1)]
        if not groups:
            raise InputError(f"the assumption {self.whole!r} needs two names")
        for group in groups:
            yield from simple_parts(_substituted(tree, dict(zip("xy", group, strict=False))))


def _substituted(node: Node, names: dict[str, Node]) -> Node:
    if isinstance(node, s.Letter) and node.text in names:
        return names[node.text]
    return node.having(*(_substituted(arg, names) for arg in node.args))
