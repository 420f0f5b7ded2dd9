"""What the author or the user tells the checker: `% sharpen:` comments, and `--assume`."""

from collections.abc import Iterator

import sympy as sp

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.documents.document import Directive
from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.errors import InputError
from sharpen_sym.expr import facts
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.formulas import read_formula
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.sympy_claims import stated_in
from sharpen_sym.papers.context import assumptions, cues, declarations, definitions
from sharpen_sym.papers.context.context import Context, Lasts
from sharpen_sym.papers.context.mentions import ORDERS, Link, Mention, Side
from sharpen_sym.report.math.printer import to_latex
from sharpen_sym.results.object_claim import Attribution
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Math
from sharpen_sym.syntax.spellings import VARIANTS
from sharpen_sym.syntax.statements import statements
from sharpen_sym.syntax.tree import Node


def _links(latex: str, context: Context) -> Iterator[Link]:
    """Parse a comment's LaTeX into links. Raises `InputError` if it is no relation."""
    math = Math(tokens_of(latex.strip().strip("$")), display=False)
    ledger = context.ledger
    for statement in statements(math):
        tree = statement.tree
        if not isinstance(tree, s.RelationChain) or any(
            isinstance(part, s.Opaque) or (type(part) is s.Empty and part in tree.args)
            for part in tree.walk()
        ):
            raise InputError(f"{latex!r} is no relation that can be read")
        mention = Mention(statement, math, ledger.scope, ledger.paragraph)
        resolver = Resolver(context.usage, tree)
        sides = [Side(node, mention, resolver) for node in tree.sides]
        for k, sign in enumerate(tree.signs):
            yield Link(sides[k], sign, sides[k + 1], sides[0], k, len(tree.signs))


def assume(domain: Domain, context: Context) -> None:
    """Record the conditions of the domain as stated by the user."""
    for condition in domain.conditions:
        _assume(to_latex(condition), context)
    for names, numbers in ((domain.reals, "R"), (domain.integers, "Z")):
        for name in sorted(names):
            _assume(rf"{to_latex(sp.Symbol(name))} \in \mathbb{{{numbers}}}", context)
    for assumption in stated_in(domain):
        if isinstance(assumption, Attribution):
            _describe(assumption, context)
        else:
            _assume(as_latex(_as_in_document(assumption, context)), context)


def _as_in_document(node: Node, context: Context) -> Node:
    """Plain text has one "epsilon", and a document may use either form of that letter."""
    letters = context.usage.letters
    forms = {new: old for old, new in VARIANTS.items() if old in letters and new not in letters}
    return queries.respelled(node, forms)


def _describe(attribution: Attribution, context: Context) -> None:
    """Record it as the same words in the prose would be."""
    if attribution.given:
        raise InputError("independence given other variables cannot be assumed of a document")
    names = [name for group in attribution.names for name in queries.items(group)]
    resolver = Resolver(context.usage, s.Listed(*names, text=","))
    symbols = [resolver.symbol(_as_in_document(name, context)) for name in names]
    traits, size = attribution.traits, None
    if attribution.size:
        rows, columns = map(resolver.term, attribution.size)
        size = rows, columns
    for symbol in filter(None, symbols):
        for words in sorted(map(str, traits)) or [""]:
            declarations.declare(symbol.stem, words, size, context)
        if traits & {Trait.RANDOM, Trait.INDEPENDENT}:
            context.declared.random.add(symbol.stem)
    is_about_document = all(
        queries.letters(queries.core(x)) <= context.usage.letters for x in names
    )
    for trait, cue in ((Trait.INDEPENDENT, cues.INDEPENDENT), (Trait.IDENTICAL, cues.IDENTICAL)):
        if trait in traits and is_about_document:
            context.cue_scopes[cue] = context.ledger.scope


def _assume(latex: str, context: Context) -> None:
    for link in _links(latex, context):
        if link.sign == "=" and facts.head(link.left.term):
            _define(link, context)
        elif link.sign == "=":
            context.assumed.append(link)
        elif link.sign == "~":
            assumptions.add_distribution(link, context)
        elif link.sign in (*ORDERS, "∈"):
            assumptions.add_condition(link, context, None)
        else:
            raise InputError(f"{as_written(link.tree)} is no condition")


def _define(link: Link, context: Context) -> None:
    words = as_written(link.tree)
    fact = definitions.fact_of(link.left.term, link.right.term, None, words, context)
    if fact is None or link.sign not in ("=", ":="):
        raise InputError(f"{words} defines no symbol and no function")
    context.ledger.add(fact, Lasts.SCOPE)


def apply_directive(directive: Directive, context: Context) -> None:
    """Apply a comment, in plain text or LaTeX. Raises `InputError` if it is not understood."""
    text = directive.text
    if directive.verb == "assume":
        if not text:
            raise InputError("assume needs a condition, such as x > 0")
        try:
            domain = read_domain(text)
        except InputError:
            _assume(text, context)
        else:
            assume(domain, context)
    elif directive.verb == "define":
        try:
            text = to_latex(unfold(read_formula(text)))
        except InputError:
            text = directive.text
        for link in _links(text, context):
            _define(link, context)
    else:
        raise InputError(f"{directive.verb!r} is not assume, define or skip")
