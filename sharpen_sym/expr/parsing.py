"""Parse one formula to a syntax tree, and tell whether it is about numbers alone.

`parse_latex` and `latex_tree` read LaTeX. `parse_plain` reads plain text in which `AB` is one
name, and `plain_tree` reads plain text in which it may be a product. `shows_objects` looks for
*objects*, which are matrices and random variables: `tr(AB)` has them, and `x^2 + 1` does not.

To recognise a new notation for objects, add it to `_SIGNS` or `_OPERATORS`, or add a case to
`_shows`. The grammar itself is in `syntax/parser.py`.
"""

import re
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass

import sympy as sp

from sharpen_sym.catalog.functions import function_name
from sharpen_sym.catalog.traits import OF_NUMBERS
from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.errors import FormulaError, InputError, Unreadable
from sharpen_sym.results.claim import Assumption, Attribution
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.moments import has_own_law, random_variables
from sharpen_sym.syntax import plain_calls, queries
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.brackets import pair_brackets
from sharpen_sym.syntax.clauses import clauses
from sharpen_sym.syntax.latex_lexer import scan_formula
from sharpen_sym.syntax.lexemes import TOO_DEEP, Tape, strip_signs
from sharpen_sym.syntax.parser import Parser, finish_trees
from sharpen_sym.syntax.plain_lexer import Notation, PlainLexer, WholeNames
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.queries import bound_by
from sharpen_sym.syntax.source import Token
from sharpen_sym.syntax.tree import Node

LONGEST = 20_000
_DELIMITERS = (("$$", "$$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)"))


@dataclass
class Parsed:
    """Holds a formula's text and tree. Spans count the `tokens` of LaTeX, or else characters."""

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
    parsed, parser = Parsed(lexer.text), Parser(lexer.tape)
    with parsed.locating_errors():
        tree = parser.whole(pair_brackets(lexer.lexemes()))
        _require_all_read(tree, parser)
        parsed.tree = plain_calls.with_notation(tree, own, has_matrices=has_matrices)
    return parsed


def require_clear_inequality(text: str) -> None:
    """Raise an error if `!=` could be a factorial before `=`, as in the claim n!=n(n-1)!."""
    if found := re.search(r"(?<=[\w)\]])!=", text):
        raise FormulaError("ambiguous: write n! = m, or n != m", text, found.start())


def parse_latex(text: str) -> Parsed:
    _require_short(text)
    try:
        tokens = tokens_of(_undelimited(text))
    except InputError as error:
        raise FormulaError(str(error), text, 0) from None
    parsed, parser = Parsed(text, tokens), Parser(Tape([token.text for token in tokens]))
    with parsed.locating_errors():
        lexemes = pair_brackets(scan_formula(parser.tape))
        (tree,) = finish_trees([parser.whole(strip_signs(lexemes))], parser)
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


def _require_all_read(tree: Node, parser: Parser) -> None:
    if unread := [parser.problems[node] for node in tree.walk() if isinstance(node, s.Opaque)]:
        too_deep = [each for each in unread if TOO_DEEP in each]
        position, problem = min(too_deep or unread)
        raise Unreadable(problem, position)


def _overreaching_limits(tree: Node) -> Iterator[s.Big]:
    """Yield each limit of a sum whose variable is also free elsewhere: it needs brackets."""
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


# Notation that only matrices and random variables have.

_SIGNS = {"⊤", "†", "bold", "‖‖", "⟨⟩", "⊗", "⊙", "∇", "~", "⪰", "≻", "⪯", "≺", "⊥", "⫫"}
_OPERATORS = {
    "tr",
    "trace",
    "det",
    "vec",
    "diag",
    "rank",
    "var",
    "cov",
    "corr",
    "sd",
    "pr",
    "prob",
    "kl",
}
_T = s.Letter(text="T")


def may_transpose(text: str) -> bool:
    """Whether the text has a ^T, which may be a transpose or a power."""
    return bool(re.search(r"\^[-({]*T", text))


def has_objects(expr: sp.Basic) -> bool:
    """Whether the expression has a matrix, or a random variable without its own distribution.

    A variable with its own distribution does not count, because its moments are integrals.
    """
    expr = unfold(expr)
    return expr.has(sp.MatrixExpr) or not all(map(has_own_law, random_variables(expr)))


def declares(assumption: Assumption) -> bool:
    """Whether the assumption is about more than plain numbers."""
    if isinstance(assumption, Attribution):
        return bool(assumption.size or assumption.traits - OF_NUMBERS)
    return shows_objects(assumption, set())


def has_mean(text: str) -> bool:
    return bool(re.search(r"(?<![A-Za-z_])E\[", text))


def shows_objects(tree: Node, numbers: Set[Node]) -> bool:
    """Whether the tree has notation that only matrices or random variables use.

    `numbers` holds the letters that the assumptions declare to be numbers.
    """
    nodes = [*tree.walk()]
    raised = [node for node in nodes if isinstance(node, s.Sup) and node.script == _T]
    is_only_superscript = 0 < len(raised) == nodes.count(_T)
    bases = (part for node in raised for part in _bases(node.base))
    has_number_base = any(part in numbers or type(part) is s.Number for part in bases)
    is_transposed = _T not in numbers and is_only_superscript and not has_number_base
    return is_transposed or any(map(_shows, nodes))


def _bases(node: Node) -> list[Node]:
    """Return the node and all its parts, except those in subscripts and superscripts."""
    args = (node.base,) if isinstance(node, s.Sub | s.Sup) else node.args
    return [node, *(part for arg in args for part in _bases(arg))]


def _shows(node: Node) -> bool:
    """Whether this one node is notation for a matrix or a random variable."""
    match node:
        case s.Applied((s.Letter(text="E"), s.Bracket(text="[]"))):
            return True
        case s.Applied((head, s.Bracket((inner,)))) | s.Operation((head, inner)):
            return _is_operator(head, inner)
        case s.Sup((base, s.Sign(text="′"))):
            return any(part.text.isupper() for part in _bases(base) if type(part) is s.Letter)
        case s.Juxtaposed((s.Sup((s.Letter(), s.Sign(text="′"))), s.Letter(), *_)):
            return True
    return isinstance(node, s.Grid) or (node.text in _SIGNS and not isinstance(node, s.Word))


def _is_operator(head: Node, inner: Node) -> bool:
    """Whether `head(inner)` is a matrix or probability operator, such as tr(A) or P(X > 0)."""
    name = _bases(head)[-1].text
    has_capital = any(type(part) is s.Letter and part.text.isupper() for part in inner.walk())
    is_observed = (
        isinstance(inner, s.Letter | s.Sub | s.Marked | s.Listed | s.Given | s.RelationChain)
        or inner.text in ("∩", "∪", "∖")
        or (type(inner) is s.Sup and inner.script.text == "c")
    )
    if name in ("P", "p", "q"):
        return is_observed
    if name == "N" and inner.text == ";":
        return True
    if name in ("E", "H", "I"):
        return (has_capital and (name == "E" or is_observed)) or head.text == "bb"
    return name.lower() in _OPERATORS or "KL" in as_written(head) or type(inner) is s.Given
