"""One formula, as plain text or LaTeX, to its syntax tree. All of it is read, or it is refused."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sharpen_sym.catalog.functions import function_name
from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.errors import FormulaError, InputError, Unreadable
from sharpen_sym.syntax import plain_calls, queries
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.binding import bound_by
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.clauses import clauses
from sharpen_sym.syntax.latex_lexer import scanned
from sharpen_sym.syntax.lexemes import TOO_DEEP, trimmed
from sharpen_sym.syntax.parser import Grammar
from sharpen_sym.syntax.plain_lexer import Notation, PlainLexer, WholeNames
from sharpen_sym.syntax.scanner import Tape
from sharpen_sym.syntax.source import Token
from sharpen_sym.syntax.statements import finished
from sharpen_sym.syntax.tree import Node

LONGEST = 20_000
_DELIMITERS = (("$$", "$$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)"))


@dataclass
class Parsed:
    """A formula's text and tree. Spans count the `tokens` of LaTeX, or else the characters."""

    text: str
    tokens: Sequence[Token] | None = None
    tree: Node = s.Empty()  # noqa: RUF009

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Turn an error at a part of the tree into one that shows its column."""
        try:
            yield
        except Unreadable as failure:
            offset = failure.position
            if self.tokens is not None:
                offset = self.tokens[offset].start if offset < len(self.tokens) else len(self.text)
            raise FormulaError(failure.problem, self.text, offset) from None
        except RecursionError:
            raise FormulaError(TOO_DEEP, self.text, 0) from None

    def typed(self, node: Node) -> list[str]:
        """Return the LaTeX tokens that spell the node."""
        return [token.text for token in (self.tokens or ())[slice(*node.span)]]


def parse_plain(text: str, functions: Collection[str] = ()) -> Parsed:
    """Parse plain text with whole names. `functions` are the author's own, which hide ours."""
    _require_short(text)
    lexer = WholeNames(text, lambda name: name in functions or _is_function(name))
    return _parse_with(lexer, functions, has_matrices=False)


def plain_tree(text: str, declared: Collection[str] = ()) -> Node:
    """Parse plain text as notation: a word that is not `declared` may be a product, as AB is."""
    _require_short(text)
    return _parse_with(Notation(text, _is_function, declared), declared, has_matrices=True).tree


def _is_function(name: str) -> bool:
    return name == "O" or name.lower() in plain_calls.NAMES or function_name(name) is not None


def _parse_with(lexer: PlainLexer, own: Collection[str], *, has_matrices: bool) -> Parsed:
    parsed, parser = Parsed(lexer.text), Grammar(lexer.tape)
    with parsed.locating_errors():
        tree = parser.whole(fenced(lexer.lexemes()))
        _require_all_read(tree, parser)
        parsed.tree = plain_calls.with_notation(tree, own, has_matrices=has_matrices)
    return parsed


def require_clear_inequality(text: str) -> None:
    """In an assumption, x!=0 can mean only one thing; in a claim, n!=n(n-1)! is as likely."""
    if found := re.search(r"(?<=[\w)\]])!=", text):
        raise FormulaError("ambiguous: write n! = m, or n != m", text, found.start())


def parse_latex(text: str) -> Parsed:
    _require_short(text)
    try:
        tokens = tokens_of(_undelimited(text))
    except InputError as error:
        raise FormulaError(str(error), text, 0) from None
    parsed, parser = Parsed(text, tokens), Grammar(Tape([token.text for token in tokens]))
    with parsed.locating_errors():
        lexemes = fenced(scanned(parser.tape))
        (tree,) = finished([parser.whole(trimmed(lexemes))], parser)
        _require_all_read(tree, parser)
        others = [each for each in clauses(lexemes, one_statement=False) if each.related][1:]
        if others and isinstance(tree, s.RelationChain):
            raise Unreadable("a second statement starts", others[0].lexemes[0].start)
    if limit := next(_overreaching_limits(tree), None):
        first, *_ = limit.body.args
        start, end = tokens[limit.span[0]].start, tokens[first.span[1] - 1].end
        return parse_latex(f"{text[:start]}({text[start:end]}){text[end:]}")
    parsed.tree = tree
    return parsed


def latex_tree(text: str) -> Node:
    """Parse LaTeX to go with `plain_tree`, whose "phi" and "epsilon" are φ and ε."""
    tree = parse_latex(text).tree
    present = queries.letters(tree)
    return queries.respelled(tree, {a: b for a, b in tex.VARIANTS.items() if b not in present})


def _require_short(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"a formula is a string, not {type(text).__name__}")
    if len(text) > LONGEST:
        raise FormulaError(f"a formula has at most {LONGEST} characters", text, LONGEST)


def _require_all_read(tree: Node, parser: Grammar) -> None:
    if unread := [parser.problems[node] for node in tree.walk() if isinstance(node, s.Opaque)]:
        too_deep = [each for each in unread if TOO_DEEP in each]
        position, problem = min(too_deep or unread)
        raise Unreadable(problem, position)


def _overreaching_limits(tree: Node) -> Iterator[s.Big]:
    """A limit takes in later terms that have its variable, and must not if that is also free."""
    for node in tree.walk():
        if not (isinstance(node, s.Big) and node.text == "lim" and type(node.body) is s.Terms):
            continue
        if any(_is_free(variable, tree) for variable in bound_by(node.below)):
            yield node


def _is_free(variable: Node, node: Node) -> bool:
    if isinstance(node, s.Big) and variable in bound_by(node.below):
        return False
    if isinstance(node, s.Integral) and node.variable == variable:
        return False
    return node == variable or any(_is_free(variable, arg) for arg in node.args)


def _undelimited(text: str) -> str:
    """Blank out the dollars around a formula, so that columns stay as they were."""
    core = text.strip()
    for opener, closer in _DELIMITERS:
        if core.startswith(opener) and core[len(opener) :].endswith(closer):
            return text.replace(opener, " " * len(opener), 1).rstrip().removesuffix(closer)
    return text
