"""One LaTeX formula to SymPy. All of the text is read, or it is refused with the place."""

from collections.abc import Iterator

import sympy as sp

from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.errors import FormulaError, InputError
from sharpen_sym.expr.elements import join_data
from sharpen_sym.expr.piecewise import all_of
from sharpen_sym.expr.translation import Translation
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Rounded
from sharpen_sym.syntax.binding import bound_by
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.clauses import clauses
from sharpen_sym.syntax.latex_lexer import scanned
from sharpen_sym.syntax.lexemes import trimmed
from sharpen_sym.syntax.parser import Grammar
from sharpen_sym.syntax.scanner import Tape
from sharpen_sym.syntax.statements import finished
from sharpen_sym.syntax.tree import Big, Integral, Node, Opaque, RelationChain, Terms


def exact(expr: sp.Basic, *, below_digits: float = float("inf")) -> sp.Basic:
    """Take decimals at their word, if they have fewer significant digits than this."""
    short = [
        n for n in expr.atoms(Rounded) if len(n.text.strip("-0.").replace(".", "")) < below_digits
    ]
    return written.substitute(expr, {number: number.centre for number in short})


def printed(side: sp.Expr) -> sp.Expr | None:
    """The side as a rounded number, if it is only that: `1.65`, `-3`, `2 × 10^5` or `36%`."""
    factors = list(sp.Mul.make_args(side))
    digits = [
        position
        for position, factor in enumerate(factors)
        if not (factor == sp.Rational(1, 100) or (factor.is_Pow and factor.base == 10))
        and (factor != -1 or len(factors) == 1)
    ]
    if len(digits) != 1 or side.free_symbols:
        return None
    number = factors[digits[0]]
    if number.is_Mul:
        return (
            None
            if (inner := printed(number)) is None
            else written.substitute(side, {number: inner})
        )
    if not (number.is_Integer or isinstance(number, Rounded)):
        return None
    factors[digits[0]] = Rounded(str(number))
    return written.multiply(*factors)


def approximately(left: sp.Expr, right: sp.Expr) -> sp.Basic:
    """A printed result is rounded, and so is an input with three digits or more."""
    sides = [exact(side, below_digits=3) for side in (left, right)]
    for position, side in ((1, right), (0, left)):
        if (number := printed(side)) is not None and (position or side.has(Rounded)):
            sides[position] = number
    if not any(side.has(Rounded) for side in sides) and (number := printed(left)) is not None:
        sides[0] = number
    return Approx(*sides)


LONGEST = 20_000
_DELIMITERS = (("$$", "$$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)"))


def from_latex(text: str) -> sp.Basic:
    """The expression or relation that `text` spells. A chain of relations is their `And`."""
    translation = _parsed(text)
    formula = translation.statement(translation.tree)
    links = [
        approximately(*link.args) if isinstance(link, Approx) else exact(link)
        for link in (formula.args if isinstance(formula, sp.And) else [formula])
    ]
    return join_data(all_of(links))


def tree_of(text: str) -> Node:
    return _parsed(text).tree


def _parsed(text: str) -> Translation:
    if not isinstance(text, str):
        raise InputError(f"from_latex takes a string, not {type(text).__name__}")
    if len(text) > LONGEST:
        raise FormulaError(f"a formula has at most {LONGEST} characters", text, LONGEST)
    try:
        tokens = tokens_of(_undelimited(text))
    except InputError as error:
        raise FormulaError(str(error), text, 0) from None
    grammar = Grammar(Tape([token.text for token in tokens]))
    lexemes = fenced(scanned(grammar.tape))
    (tree,) = finished([grammar.clause(trimmed(lexemes))], grammar)
    translation = Translation(text, tokens, tree)
    if unread := [grammar.problems[node] for node in tree.walk() if isinstance(node, Opaque)]:
        at, problem = min(unread)
        translation.fail(problem, at)
    others = [each for each in clauses(lexemes, one_statement=False) if each.related][1:]
    if others and isinstance(tree, RelationChain):
        translation.fail("a second statement starts", others[0].lexemes[0].start)
    if loose := next(_overreaching(tree), None):
        start, end = tokens[loose.span[0]].start, tokens[loose.args[2].args[0].span[1] - 1].end
        return _parsed(f"{text[:start]}({text[start:end]}){text[end:]}")
    return translation


def _overreaching(tree: Node) -> Iterator[Node]:
    """A limit takes in later terms that have its variable, unless that is also free."""
    for node in tree.walk():
        if isinstance(node, Big) and node.text == "lim" and isinstance(node.args[2], Terms):
            yield from [node] * any(_is_free(each, tree) for each in bound_by(node.args[0]))


def _is_free(variable: Node, node: Node) -> bool:
    is_bound = (isinstance(node, Big) and variable in bound_by(node.args[0])) or (
        isinstance(node, Integral) and node.args[2] == variable
    )
    return node == variable or (not is_bound and any(_is_free(variable, arg) for arg in node.args))


def _undelimited(text: str) -> str:
    """Blank out the dollars around a formula, so that columns stay as they were."""
    core = text.strip()
    for opener, closer in _DELIMITERS:
        if core.startswith(opener) and core[len(opener) :].endswith(closer):
            return text.replace(opener, " " * len(opener), 1).rstrip().removesuffix(closer)
    return text
