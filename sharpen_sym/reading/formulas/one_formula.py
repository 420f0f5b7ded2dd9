"""One LaTeX formula to SymPy. All of the text is read, or it is refused with the place."""

from collections.abc import Iterator

import sympy as sp

from sharpen_sym.model.errors import FormulaError, InputError
from sharpen_sym.model.expressions.relations import Approx
from sharpen_sym.model.trees.syntax import Big, Integral, Node, Opaque, RelationChain, Terms
from sharpen_sym.reading.formulas.clauses import clauses
from sharpen_sym.reading.formulas.lexing.fences import fenced
from sharpen_sym.reading.formulas.lexing.lexemes import trimmed
from sharpen_sym.reading.formulas.lexing.scanning import scanned
from sharpen_sym.reading.formulas.lexing.tape import Tape
from sharpen_sym.reading.formulas.parsing.binding import bound_by
from sharpen_sym.reading.formulas.parsing.grammar import Grammar
from sharpen_sym.reading.formulas.scalars.elements import join_data
from sharpen_sym.reading.formulas.scalars.piecewise import all_of
from sharpen_sym.reading.formulas.scalars.roundings import approximately, exact
from sharpen_sym.reading.formulas.scalars.translation import Translation
from sharpen_sym.reading.formulas.trees import finished
from sharpen_sym.reading.tex import tokens_of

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
