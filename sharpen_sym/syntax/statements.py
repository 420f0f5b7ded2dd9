"""The entry point of the package: a formula to its clauses, each with its tree."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.clauses import RawClause, clauses
from sharpen_sym.syntax.latex_lexer import scanned
from sharpen_sym.syntax.lexemes import MAX_TOKENS, TOO_DEEP
from sharpen_sym.syntax.parser import Grammar
from sharpen_sym.syntax.scanner import Tape
from sharpen_sym.syntax.source import Math
from sharpen_sym.syntax.spellings import ROW
from sharpen_sym.syntax.tree import Node, RelationChain

MAX_HEIGHT = 100  # of a tree


@dataclass(frozen=True)
class Clause:
    """One clause of a formula: a chain of relations, or a lone expression."""

    tree: Node
    lead: str = ""  # the words or the sign that bring it in, such as "for all", "where" or "⇒"
    remarks: str = ""  # words beside it or above its signs, with their `\eqref{name}`
    labels: tuple[str, ...] = ()  # from `\label` and `\tag` on its rows


def statements(math: Math) -> list[Clause]:
    """Return the clauses of a formula, in the order in which they start. This never raises."""
    texts = tuple(token.text for token in math.tokens)
    return list(_parse(texts, one_statement=math.environment == "multline"))


@lru_cache(maxsize=10_000)  # A paper repeats its short formulas hundreds of times.
def _parse(texts: tuple[str, ...], *, one_statement: bool) -> list[Clause]:
    tape = Tape(list(texts))
    grammar = Grammar(tape)
    if len(tape.texts) > MAX_TOKENS:
        return [Clause(grammar.opaque(0, len(tape.texts)))]
    lexemes = fenced(scanned(tape))
    breaks = [] if one_statement else [x.start for x in lexemes if x.sign == ROW]
    labels: dict[int, list[str]] = {}  # by row
    for position, name in sorted(tape.labels):
        labels.setdefault(bisect_left(breaks, position), []).append(name)
    raw_clauses = clauses(lexemes, one_statement=one_statement)
    trees = finished([grammar.clause(raw.lexemes) for raw in raw_clauses], grammar)
    return [
        Clause(tree, each.lead, " ".join(each.remarks), _labels(each, breaks, labels))
        for tree, each in zip(trees, raw_clauses, strict=True)
    ]


def _labels(raw: RawClause, breaks: list[int], labels: dict[int, list[str]]) -> tuple[str, ...]:
    """Return the labels of the rows that the clause covers."""
    if not labels:
        return ()
    rows = {bisect_left(breaks, x.start) for x in raw.lexemes if x.sign != ROW}
    return tuple(name for row in sorted(rows) for name in labels.get(row, ()))


def finished(trees: list[Node], grammar: Grammar) -> list[Node]:
    """Finish newly parsed trees: limit their height, and widen their spans over dropped braces."""
    if len(grammar.tape.texts) > MAX_HEIGHT:
        trees = [_limit_height(tree, grammar) for tree in trees]
    if grammar.tape.wrappers:
        _widen_spans(trees, grammar.tape)
    return trees


def _limit_height(tree: Node, grammar: Grammar) -> Node:
    """Make a tree opaque if it is too tall, so that other code may recurse on it.

    The limit on nesting is not enough, as `a/b/c/…` is tall without any bracket.
    """
    level = [tree]
    for _ in range(MAX_HEIGHT):
        level = [child for node in level for child in node.args]
        if not level:
            return tree
    if isinstance(tree, RelationChain):
        return tree.having(*(_limit_height(side, grammar) for side in tree.args))
    return grammar.opaque(*tree.span, TOO_DEEP)


def _widen_spans(trees: list[Node], tape: Tape) -> None:
    """Widen a span that crosses a dropped brace to include its partner: `{a}b`, and not `a}b`."""
    starts: dict[int, list[tuple[int, int]]] = {}
    ends: dict[int, list[tuple[int, int]]] = {}
    for outer_start, start, end, outer_end in tape.wrappers:
        starts.setdefault(start, []).append((end, outer_start))
        ends.setdefault(end, []).append((start, outer_end))
    for tree in trees:
        for node in tree.walk():
            start, end = node.span
            if start in starts or end in ends:
                # Safe to mutate: the nodes are not shared yet, and equality ignores spans.
                node.span = (
                    min([start, *(outer for stop, outer in starts.get(start, ()) if stop < end)]),
                    max([end, *(outer for first, outer in ends.get(end, ()) if first > start)]),
                )
