"""Laws, conditions and kinds of symbols, from formulas and from the words around them."""

import re
from collections.abc import Iterator, Sequence

from sharpen_sym.expr import conventions, facts, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.shapes import Nonconforming, Shapes
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import cues, declarations
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.declarations import Description
from sharpen_sym.papers.context.definitions import general_indices, lifetime, running_indices
from sharpen_sym.papers.context.ledger import Lasts
from sharpen_sym.papers.context.links import ORDERS, Link, Side
from sharpen_sym.papers.context.mentions import FORMULA, Mention
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Node

_NOT_EVALUATED = (t.Opaque, t.Mean, t.Covariance, t.Density, t.Derivative)
_NOT_PLAIN = (*_NOT_EVALUATED, t.Call, t.Binder)


def hear(words: str, mention: Mention, context: Context) -> None:
    """What the words say of independence and symmetry."""
    for cue in (cues.INDEPENDENT, cues.UNCORRELATED, cues.IDENTICAL, cues.SYMMETRIC):
        if cue(words) and not context.says(cue):
            context.heard[cue] = mention.scope.section if cue is cues.SYMMETRIC else mention.scope
    if cues.DEPENDENT(words):
        context.dependent = mention.paragraph


def note_conventions(words: str, context: Context, subject: str) -> None:
    for convention in (each for each in conventions.CONVENTIONS if each.subject == subject):
        options = convention.options.items()
        if (
            len(picked := [option for option, said in options if re.search(said, words.lower())])
            == 1
        ):
            context.choices = context.choices | {convention: picked[0]}
            context.stated.add(convention)


def _any_of(variable: Term) -> Term:
    """x_i, for the x_n of `x_1, ..., x_n`."""
    return variable.having(t.letter("i"), *variable.args[1:]) if variable.args else variable


def follow(link: Link, context: Context) -> None:
    """As in `x | y ~ N(y, 1)`."""
    nodes = probability.split_given(link.left.node)[0]
    variables: list[Term] = [*filter(None, map(link.left.meaning.symbol, nodes))]
    context.declared.random |= {variable.stem for variable in variables}
    if any(node.text == "…" for node in nodes):
        variables = [*map(_any_of, variables[-1:])]
    for variable in variables:
        if (pdf := probability.law(link.right.node, link.right.meaning, variable)) is None:
            continue
        parents = [*pdf.args[1:], *(fact.right for fact in context.ledger.behind(pdf.args[1:]))]
        stems = {t.as_variable(each).stem for parent in parents for each in t.symbols(parent)}
        if t.as_variable(variable).stem not in stems:
            indices = running_indices(variable, context)
            fact = facts.Follows(variable, pdf, link.place, link.cited, indices)
            context.ledger.add(fact, Lasts.SCOPE)
            note_conventions(f"{link.mention.words} {link.mention.rest}", context, pdf.name)


def has_moment(variable: Term, kind: str, side: Side, context: Context) -> None:
    """As in "X has mean μ and variance σ²"."""
    variable = _any_of(variable)
    if variable.stem not in {each.stem for each in t.symbols(side.term)}:
        head = facts.HasMean if kind == "mean" else facts.HasVariance
        words = f"{variable!r} has {kind} {as_written(side.node)}"
        fact = head(variable, side.term, side.place, words, running_indices(variable, context))
        context.declared.random.add(variable.stem)
        context.ledger.add(fact, Lasts.SCOPE)


def _declare(
    symbol: Term, words: str, size: Node | None, naming: Resolver, context: Context
) -> None:
    shape = None
    if size is not None:
        is_matrix = isinstance(size, s.Infix) and size.text == "×"
        sizes = [*map(naming.term, size.args)] if is_matrix else [naming.term(size), t.ONE]
        if len(sizes) == 2 and not any(each.has(t.Quotient, *_NOT_PLAIN) for each in sizes):
            shape = (sizes[0], sizes[1])
            context.sized[symbol.stem] = context.ledger.paragraph
    declarations.declare(symbol.stem, words, shape, context)


def describe(description: Description, naming: Resolver, context: Context) -> list[Term]:
    """Returns the symbols that were described."""
    heads = (name.args[0] if isinstance(name, s.Applied) else name for name in description.names)
    symbols: list[Term] = [*filter(None, map(naming.symbol, heads))]
    mention = description.mention
    is_alone = not isinstance(mention.statement.tree, s.RelationChain)
    for symbol in symbols:
        _declare(symbol, description.words, description.size, naming, context)
        if is_alone and cues.INTRODUCED(
            f"{mention.before.strip()} {FORMULA} {mention.after.strip()}"
        ):
            context.ledger.undefine(symbol)
        if is_alone and cues.UNIVERSAL(f"for {description.words}"):
            context.ledger.generalise(symbol)
    return symbols


def _membership(symbol: Term, values: Node, naming: Resolver, context: Context) -> Iterator[Term]:
    """Declares what the set says of the symbol, and yields the bounds that it sets."""
    field = queries.core(values).text
    match values:
        case s.Bracket((s.Listed((low, high)),)) if values.text in ("()", "[]", "(]", "[)"):
            yield t.Indicator(symbol, naming.term(low), name=">")
            yield t.Indicator(symbol, naming.term(high), name="<")
        case s.Bracket((s.Listed() as listed,)) | (s.Listed() as listed):
            if all(each.text.isdecimal() or each.text == "…" for each in listed.args[:2]):
                context.declared.whole.add(symbol.stem)
        case s.Sup((_, s.Sign())) | s.Sub() if field == "R":
            yield t.Indicator(symbol, t.ZERO, name=">")
        case s.Sup((_, size)) if field in ("R", "C", "S"):
            _declare(symbol, "", size, naming, context)
        case _ if field in ("R", "N", "Z"):
            _declare(symbol, "real scalar" if field == "R" else "integer", None, naming, context)


def restrict(link: Link, context: Context, place: Place | None) -> None:
    """A condition, or a membership such as x ∈ ℝⁿ. With no place, the user has stated it."""
    naming, tests = link.left.meaning, list[Term]()
    for term in map(naming.term, queries.items(link.left.node)):
        if link.sign in ORDERS:
            others = map(naming.term, queries.items(link.right.node))
            tests += (t.Indicator(term, other, name=link.sign) for other in others)
        elif isinstance(term, Sym):
            tests += _membership(term, link.right.node, naming, context)
    for test in tests:
        if test.has(Sym) and not test.has(*_NOT_EVALUATED) and t.INFINITY not in test.walk():
            elements = [each for each in t.symbols(test) if each.args]
            is_of_one = any({*x.args} != general_indices(x, context) for x in elements)
            words, is_plain = as_written(link.tree), not test.has(*_NOT_PLAIN)
            fact = facts.Restricts(test, t.ONE, place, words, is_of_one, is_plain)
            context.ledger.add(fact, lifetime(fact, link) if place else Lasts.SCOPE)


def note_usage(terms: Sequence[Term], context: Context) -> None:
    """Arrays and random variables stay so in later formulas, where less may show it."""
    moments = (p for term in terms for p in term.walk() if isinstance(p, t.Mean | t.Covariance))
    alone = (body.stem for moment in moments for body in moment.args[1:] if isinstance(body, Sym))
    context.declared.random |= {stem for stem in alone if stem.is_capital or stem.letter.isascii()}
    shapes = Shapes([terms], context.declared, across=False)
    try:
        shapes.settle()
    except Nonconforming:
        return
    context.squared |= {stem.letter for stem in shapes.squares}
    if shapes.evident:
        context.declared.seen_as |= {s: rank for s, rank in shapes.ranks.items() if s.letter != "I"}
