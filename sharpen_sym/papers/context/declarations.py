"""What the prose says that a symbol is: "the covariance matrix Σ", "let x be real"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sharpen_sym.expr.facts import Rank, Structure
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
_MEANINGS = re.compile(r"euler|base|constant|gamma|beta f|normal|digamma|logistic|sigmoid")
_RANKS = {"matri": Rank.MATRIX, "vector": Rank.VECTOR, "scalar": Rank.SCALAR}
_STRUCTURES = {
    "(skew|anti).?symmetric": Structure.SKEW,
    "diagonal": Structure.DIAGONAL,
    "ortho(gonal|normal) matri|ortho(gonal|normal)$": Structure.ORTHOGONAL,
    "idempotent|project(ion|or)": Structure.IDEMPOTENT,
    "definite|covariance|precision|correlation matri|variance matri": Structure.DEFINITE,
    r"\bsymmetric": Structure.SYMMETRIC,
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
    tree = mention.statement.tree
    if mention.math.display:
        return []
    if isinstance(tree, s.RelationChain) and tree.signs[0] in ("=", ":=", "∈", "~"):
        tree = tree.args[0]
    listed = [item for item in queries.items(tree) if item.text != "…"]
    heads = [item.args[0] if isinstance(item, s.Applied) else item for item in listed]
    return listed if all(map(queries.is_name, heads)) else []


def _size(mention: Mention | None) -> Node | None:
    """If the formula is one such as n × p."""
    tree = mention.statement.tree if mention else None
    tree = tree.args[0] if isinstance(tree, s.Bracket) else tree
    return tree if isinstance(tree, s.Infix) and tree.text == "×" and len(tree.args) == 2 else None


def descriptions(mentions: Sequence[Mention]) -> Iterator[Description]:
    """Of each run of names that the prose mentions."""
    start = 0
    for k, mention in enumerate(mentions):
        following = mentions[k + 1] if k + 1 < len(mentions) else None
        if not _names(mention):
            start = k + 1
            continue
        if following and _names(following) and _JOINS.fullmatch(mention.after):
            continue
        first, previous = mentions[start], mentions[start - 1] if start else None
        before = _ENDS_PHRASE.split(re.split(r"[,;:(]", first.before.lower())[-1])[-1]
        words = " ".join(before.split()[-4:])
        size = (
            previous
            if _size(previous) and before == first.before.lower() and FORMULA in first.sentence
            else None
        )
        after = mention.after.lower()
        if (
            following
            and _size(following)
            and re.fullmatch(r"\s*(is|be|are|denotes?)( an?| the)?\s*", after)
        ):
            size, after = following, f"is {following.after.lower()}"
        if said := _IS.match(after):
            words += " " + _ENDS_PHRASE.split(said[2])[0]
        elif re.search(r"\b(with|for)\s*$", first.before.lower()):
            words += " " + "".join(after.split()[:1]).strip(",")
        names = tuple(name for each in mentions[start : k + 1] for name in _names(each))
        yield Description(mention, names, words.strip(), _size(size))
        start = k + 1


def taken_over(description: Description) -> bool:
    """Whether it gives a letter such as π or Γ another meaning than the usual one."""
    mention = description.mention
    is_alone = not isinstance(mention.statement.tree, s.RelationChain)
    is_told = _IS.match(mention.after) or not isinstance(description.names[0], s.Applied)
    return bool(
        is_alone
        and is_told
        and not _MEANINGS.search(f"{mention.before[-60:]} {mention.after[:100]}".lower())
    )


def moment_named(mention: Mention) -> str | None:
    """ "mean" or "variance", if the formula is one that the words give to a random variable."""
    said = _MOMENT.search(mention.before.lower())
    return said and ("variance" if "variance" in said[1] else "mean")


def is_moment(description: Description) -> bool:
    """In "the mean μ and variance v", v is not the variance of μ."""
    return re.search(r"\b(mean|expect\w+|(co)?variance)\b", description.words) is not None


def declare(stem: Stem, words: str, size: tuple[Term, Term] | None, context: Context) -> None:
    declared = context.declared
    rank = next((rank for word, rank in _RANKS.items() if re.search(rf"\b{word}", words)), None)
    affirmed = _DENIED.sub("", words)
    found = (each for word, each in _STRUCTURES.items() if re.search(word, affirmed))
    structure = next(found, Structure.GENERAL if "symmetric" in words else None)
    if size:
        rank = Rank.VECTOR if size[1] is ONE else Rank.MATRIX
    if rank and (size or declared.ranks.get(stem) is not rank):
        declared.ranks[stem] = rank
        declared.sizes.pop(stem, None)
        declared.sizes |= {stem: size} if size else {}
    if structure and (stem.is_capital or rank is Rank.MATRIX) and rank is not Rank.VECTOR:
        context.give(stem, structure)
    if re.search(r"\bunit(-| )(length |norm )?vector", affirmed):
        context.give(stem, Structure.ORTHOGONAL)
    if re.search(r"random (variable|vector|matri)|i\.?i\.?d", affirmed):
        declared.random.add(stem)
    if re.search(r"\breal\b", words) and "positive" not in words and "negative" not in words:
        declared.real.add(stem)
    if re.search(r"integer|natural number", words):
        declared.whole.add(stem)
