"""A formula's statements, each with its tree."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.clauses import Sentence, clauses
from sharpen_sym.syntax.latex_lexer import scanned
from sharpen_sym.syntax.lexemes import MOST_TOKENS, TOO_DEEP
from sharpen_sym.syntax.parser import Grammar
from sharpen_sym.syntax.scanner import Tape
from sharpen_sym.syntax.source import Math
from sharpen_sym.syntax.spellings import ROW
from sharpen_sym.syntax.tree import Node, RelationChain

TALLEST = 100


@dataclass(frozen=True)
class Clause:
    """One clause of a formula: a chain of relations, or a lone expression."""

    tree: Node
    lead: str = ""  # the words or the sign that bring it in, such as "for all", "where" or "⇒"
    remarks: str = ""  # words beside it or above its signs, with their `\eqref{name}`
    labels: tuple[str, ...] = ()  # from `\label` and `\tag` on its rows


def statements(math: Math) -> list[Clause]:
    """The clauses of a formula, in the order in which they start. Nothing is refused."""
    texts = tuple(token.text for token in math.tokens)
    return list(_parsed(texts, one_statement=math.environment == "multline"))


@lru_cache(maxsize=10_000)  # A paper repeats its short formulas hundreds of times.
def _parsed(texts: tuple[str, ...], *, one_statement: bool) -> list[Clause]:
    grammar = Grammar(tape := Tape(list(texts)))
    if len(tape.texts) > MOST_TOKENS:
        return [Clause(grammar.opaque(0, len(tape.texts)))]
    lexemes = fenced(scanned(tape))
    breaks = [] if one_statement else [x.start for x in lexemes if x.sign == ROW]
    labels: dict[int, list[str]] = {}
    for position, name in sorted(tape.labels):
        labels.setdefault(bisect_left(breaks, position), []).append(name)
    sentences = clauses(lexemes, one_statement=one_statement)
    trees = finished([grammar.clause(sentence.lexemes) for sentence in sentences], grammar)
    return [
        Clause(tree, each.lead, " ".join(each.remarks), _labels(each, breaks, labels))
        for tree, each in zip(trees, sentences, strict=True)
    ]


def _labels(sentence: Sentence, breaks: list[int], labels: dict[int, list[str]]) -> tuple[str, ...]:
    if not labels:
        return ()
    rows = {bisect_left(breaks, x.start) for x in sentence.lexemes if x.sign != ROW}
    return tuple(name for row in sorted(rows) for name in labels.get(row, ()))


def finished(trees: list[Node], grammar: Grammar) -> list[Node]:
    if len(grammar.tape.texts) > TALLEST:
        trees = [_pruned(tree, grammar) for tree in trees]
    if grammar.tape.wrappers:
        _balance(trees, grammar.tape)
    return trees


def _pruned(tree: Node, grammar: Grammar) -> Node:
    """`a/b/c/…` is tall without any bracket. Those who walk a tree may recurse."""
    level = [tree]
    for _ in range(TALLEST):
        if not (level := [child for node in level for child in node.args]):
            return tree
    if isinstance(tree, RelationChain):
        return tree.having(*(_pruned(side, grammar) for side in tree.args))
    return grammar.opaque(*tree.span, TOO_DEEP)


def _balance(trees: list[Node], tape: Tape) -> None:
    """A node that reaches out of dropped braces takes them in: all of `{a}b`, and not `a}b`."""
    starts: dict[int, list[tuple[int, int]]] = {}
    ends: dict[int, list[tuple[int, int]]] = {}
    for outer_start, start, end, outer_end in tape.wrappers:
        starts.setdefault(start, []).append((end, outer_start))
        ends.setdefault(end, []).append((start, outer_end))
    for tree in trees:
        for node in tree.walk():
            start, end = node.span
            if start in starts or end in ends:
                # The nodes are still ours alone, and their spans are no part of their value.
                node.span = (
                    min([start, *(outer for stop, outer in starts.get(start, ()) if stop < end)]),
                    max([end, *(outer for first, outer in ends.get(end, ()) if first > start)]),
                )
