"""What the prose says that a symbol is: "the covariance matrix Σ", "let x be real".

`descriptions` pairs each run of names with the words that describe it, and `declare` turns those
words into kinds. To recognise another kind of matrix, add a row to `_STRUCTURES`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.expr.facts import Rank
from sharpen_sym.expr.terms import ONE, Stem, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import FORMULA, Mention
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_JOINS = re.compile(r"\s*(,|,? and)\s*")
_IS = re.compile(r"\s*,?\s*(is|be|are|denotes?|represents?|as|being)\b([\w\s,-]*)")
_ENDS_PHRASE = re.compile(
    r"\b(of|for|with|that|which|in|on|from|to|by|at|as|whose|where|if|then|is|are|be|"
    r"and the|and(?=\s*$))\b"
)
_IS_A = re.compile(r"\s*(is|be|are|denotes?)( an?| the)?\s*")
_MOST_WORDS_BEFORE = 4
_USUAL_MEANINGS = re.compile(r"euler|base|constant|gamma|beta f|normal|digamma|logistic|sigmoid")
_RANKS = {"matri": Rank.MATRIX, "vector": Rank.VECTOR, "scalar": Rank.SCALAR}
_STRUCTURES = {
    "(skew|anti).?symmetric": Trait.SKEW,
    "diagonal": Trait.DIAGONAL,
    "ortho(gonal|normal) matri|ortho(gonal|normal)$": Trait.ORTHOGONAL,
    "idempotent|project(ion|or)": Trait.IDEMPOTENT,
    "definite|covariance|precision|correlation matri|variance matri": Trait.DEFINITE,
    r"\bsymmetric": Trait.SYMMETRIC,
}
_DENIED = re.compile(r"\b(?:not|non|nor|never)[ -]?(?:necessarily |be |always )*[\w-]+|asymmetric")
_MOMENT = re.compile(
    r"\b(?:with|ha(?:s|ve|ving)|and)(?: \w+){0,2}? "
    r"(mean|expectation|expected value|(?:co)?variance)(?: vector| matrix)?\s*$"
)


@dataclass(frozen=True)
class Description:
    mention: Mention  # the last of those that it describes
    names: tuple[Node, ...]
    words: str
    size: Node | None = None  # such as n × p


def _names(mention: Mention) -> list[Node]:
    """Return the names in an inline formula such as `x, y` or `f(x) = ...`; else nothing."""
    tree = mention.statement.tree
    if mention.math.display:
        return []
    if isinstance(tree, s.RelationChain) and tree.signs[0] in ("=", ":=", "∈", "~"):
        tree = tree.sides[0]
    listed = [item for item in queries.items(tree) if item.text != "…"]
    heads = [item.name if isinstance(item, s.Applied) else item for item in listed]
    return listed if all(map(queries.is_name, heads)) else []


def _size(mention: Mention | None) -> Node | None:
    """Return the formula if it is a size such as n × p."""
    tree = mention.statement.tree if mention else None
    if isinstance(tree, s.Bracket):
        tree = tree.inner
    return tree if isinstance(tree, s.Infix) and tree.text == "×" and len(tree.args) == 2 else None


def descriptions(mentions: Sequence[Mention]) -> Iterator[Description]:
    """Yield a description of each run of names, such as "x, y and z", in the prose."""
    start = 0
    for k, mention in enumerate(mentions):
        following = mentions[k + 1] if k + 1 < len(mentions) else None
        if _names(mention):
            if following and _names(following) and _JOINS.fullmatch(mention.after):
                continue  # The run goes on.
            previous = mentions[start - 1] if start else None
            yield _describe(mentions[start : k + 1], previous, following)
        start = k + 1


def _describe(
    run: Sequence[Mention], previous: Mention | None, following: Mention | None
) -> Description:
    """Gather the words on both sides of a run. The formula on either side may be its size."""
    first, last = run[0], run[-1]
    before, after = first.before.lower(), last.after.lower()
    clause = re.split(r"[,;:(]", before)[-1]
    phrase = _ENDS_PHRASE.split(clause)[-1]
    words = " ".join(phrase.split()[-_MOST_WORDS_BEFORE:])
    size = None
    if phrase == before and FORMULA in first.sentence:  # "the n × p matrix X"
        size = _size(previous)
    if following and _size(following) and _IS_A.fullmatch(after):  # "X is an n × p matrix"
        size, after = _size(following), f"is {following.after.lower()}"
    if predicate := _IS.match(after):
        words += " " + _ENDS_PHRASE.split(predicate[2])[0]
    elif re.search(r"\b(with|for)\s*$", before):  # "with A symmetric"
        words += " " + "".join(after.split()[:1]).strip(",")
    names = tuple(name for mention in run for name in _names(mention))
    return Description(last, names, words.strip(), size)


def overrides_usual_meaning(description: Description) -> bool:
    """Whether it gives a letter such as π or Γ another meaning than the usual one."""
    mention = description.mention
    if isinstance(mention.statement.tree, s.RelationChain):
        return False
    if isinstance(description.names[0], s.Applied) and not _IS.match(mention.after):
        return False
    return not _USUAL_MEANINGS.search(f"{mention.before[-60:]} {mention.after[:100]}".lower())


def moment_named(mention: Mention) -> str | None:
    """Return "mean" or "variance" if the formula follows words such as "with mean"."""
    if (said := _MOMENT.search(mention.before.lower())) is None:
        return None
    return "variance" if "variance" in said[1] else "mean"


def is_moment(description: Description) -> bool:
    """Whether it describes a moment. In "the mean μ and variance v", v is not that of μ."""
    return re.search(r"\b(mean|expect\w+|(co)?variance)\b", description.words) is not None


def _structure(words: str, affirmed: str) -> Trait | None:
    for pattern, structure in _STRUCTURES.items():
        if re.search(pattern, affirmed):
            return structure
    return Trait.SQUARE if "symmetric" in words else None  # as in "not symmetric"


def _rank(words: str, size: tuple[Term, Term] | None) -> Rank | None:
    if size:
        _, columns = size
        return Rank.VECTOR if columns is ONE else Rank.MATRIX
    return next((rank for word, rank in _RANKS.items() if re.search(rf"\b{word}", words)), None)


def declare(stem: Stem, words: str, size: tuple[Term, Term] | None, context: Context) -> None:
    """Record the rank, size, structure and domain that the words give to a symbol."""
    declared = context.declared
    affirmed = _DENIED.sub("", words)
    rank, structure = _rank(words, size), _structure(words, affirmed)
    if rank and (size or declared.ranks.get(stem) is not rank):
        declared.ranks[stem] = rank
        declared.sizes.pop(stem, None)
        if size:
            declared.sizes[stem] = size
    if structure and (stem.is_capital or rank is Rank.MATRIX) and rank is not Rank.VECTOR:
        context.set_structure(stem, structure)
    if re.search(r"\bunit(-| )(length |norm )?vector", affirmed):
        context.set_structure(stem, Trait.ORTHOGONAL)
    if re.search(r"random (variable|vector|matri)|i\.?i\.?d", affirmed):
        declared.random.add(stem)
    if re.search(r"\breal\b", words) and "positive" not in words and "negative" not in words:
        declared.real.add(stem)
    if re.search(r"integer|natural number", words):
        declared.whole.add(stem)
