"""Record what a document, its `% sharpen:` comments and `--assume` say is assumed.

Each public function handles one kind of statement, and writes what it says into the `Context`.
`Walk` decides which of them a statement goes to.

For example, "X ~ N(0, 1)" goes to `add_distribution`, and "x > 0" or "x ∈ ℝⁿ" to `add_condition`.
A `Mention` is a statement with the words around it, and a `Link` is one relation in it. A *cue* is
a pattern of words in the prose. The *ledger* holds the facts, and a *scope* is a section or an
environment. A *stem* is a symbol without the values of its indices.
"""

import re
from collections.abc import Iterator, Sequence

import sympy as sp

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.documents.document import Directive
from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.errors import InputError
from sharpen_sym.expr import conventions, facts, likeness, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.shapes import Nonconforming, Shapes
from sharpen_sym.expr.sympy_claims import stated_in
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.papers.context import cues, declarations, definitions
from sharpen_sym.papers.context.context import Context, Lasts
from sharpen_sym.papers.context.declarations import Description
from sharpen_sym.papers.context.definitions import general_indices, lifetime, running_indices
from sharpen_sym.papers.context.mentions import FORMULA, ORDERS, Link, Mention, Side
from sharpen_sym.report.math.printer import to_latex
from sharpen_sym.results.claim import Attribution
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.parser import statements
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Math, Place
from sharpen_sym.syntax.spellings import VARIANTS
from sharpen_sym.syntax.tree import Node

_NOT_EVALUATED = (t.Opaque, t.Mean, t.Covariance, t.Density, t.Derivative)
_NOT_PLAIN = (*_NOT_EVALUATED, t.Call, t.Binder)


def note_cues(words: str, mention: Mention, context: Context) -> None:
    """Record what the words say of independence and symmetry."""
    for cue in (cues.INDEPENDENT, cues.UNCORRELATED, cues.IDENTICAL, cues.SYMMETRIC):
        if cue(words) and not context.says(cue):
            context.cue_scopes[cue] = (
                mention.scope.section if cue is cues.SYMMETRIC else mention.scope
            )
    if cues.DEPENDENT(words):
        context.dependence_paragraph = mention.paragraph


def note_conventions(words: str, context: Context, subject: str) -> None:
    """Adopt each convention about the subject for which the words name exactly one option."""
    for convention in conventions.CONVENTIONS:
        if convention.subject != subject:
            continue
        options = convention.options.items()
        named = [option for option, pattern in options if re.search(pattern, words.lower())]
        if len(named) == 1:
            context.choices = context.choices | {convention: named[0]}
            context.stated_conventions.add(convention)


def _any_of(variable: Term) -> Term:
    """Return x_i for the x_n of `x_1, ..., x_n`."""
    return variable.having(t.letter("i"), *variable.args[1:]) if variable.args else variable


def add_distribution(link: Link, context: Context) -> None:
    """Record a statement such as `x | y ~ N(y, 1)`, unless it makes x depend on itself."""
    nodes, _ = queries.split_given(link.left.node)
    variables: list[Term] = [*filter(None, map(link.left.resolver.symbol, nodes))]
    context.declared.random |= {variable.stem for variable in variables}
    if variables and any(node.text == "…" for node in nodes):
        variables = [_any_of(variables[-1])]
    for variable in variables:
        if (pdf := probability.law(link.right.node, link.right.resolver, variable)) is None:
            continue
        _, *parameters = pdf.args
        parents = [*parameters, *(fact.right for fact in context.ledger.dependencies(parameters))]
        stems = {t.as_variable(each).stem for parent in parents for each in t.symbols(parent)}
        if t.as_variable(variable).stem not in stems:
            indices = running_indices(variable, context)
            fact = facts.Follows(variable, pdf, link.place, link.cited, indices)
            context.ledger.add(fact, Lasts.SCOPE)
            note_conventions(f"{link.mention.words} {link.mention.rest}", context, pdf.name)


def add_moment(variable: Term, kind: str, side: Side, context: Context) -> None:
    """Record a phrase such as "X has mean μ". `kind` is "mean" or "variance"."""
    variable = _any_of(variable)
    if variable.stem not in {each.stem for each in t.symbols(side.term)}:
        head = facts.HasMean if kind == "mean" else facts.HasVariance
        words = f"{variable!r} has {kind} {as_written(side.node)}"
        fact = head(variable, side.term, side.place, words, running_indices(variable, context))
        context.declared.random.add(variable.stem)
        context.ledger.add(fact, Lasts.SCOPE)


def _declare(
    symbol: Term, words: str, size: Node | None, resolver: Resolver, context: Context
) -> None:
    """Record the kind of a symbol. `size` is the n × p of a matrix, or the n of a vector."""
    shape = None
    if size is not None:
        is_matrix = isinstance(size, s.Infix) and size.text == "×"
        sizes = [*map(resolver.term, size.args)] if is_matrix else [resolver.term(size), t.ONE]
        if len(sizes) == 2 and not any(each.has(t.Quotient, *_NOT_PLAIN) for each in sizes):
            rows, columns = sizes
            shape = (rows, columns)
            context.size_paragraphs[symbol.stem] = context.ledger.paragraph
    declarations.declare(symbol.stem, words, shape, context)


def add_description(description: Description, resolver: Resolver, context: Context) -> list[Term]:
    """Record what the prose says that some symbols are, and return those symbols."""
    heads = (name.name if isinstance(name, s.Applied) else name for name in description.names)
    symbols: list[Term] = [*filter(None, map(resolver.symbol, heads))]
    mention = description.mention
    is_alone = not isinstance(mention.statement.tree, s.RelationChain)
    phrase = f"{mention.before.strip()} {FORMULA} {mention.after.strip()}"
    for symbol in symbols:
        _declare(symbol, description.words, description.size, resolver, context)
        if is_alone and cues.INTRODUCED(phrase):
            context.ledger.undefine(symbol)
        if is_alone and cues.UNIVERSAL(f"for {description.words}"):
            context.ledger.generalise(symbol)
    return symbols


def _membership(symbol: Term, values: Node, resolver: Resolver, context: Context) -> Iterator[Term]:
    """Declare what the set `values` says of the symbol, and yield the bounds that it sets."""
    field = queries.core(values).text
    match values:
        # An interval. Both ends are taken as open.
        case s.Bracket((s.Listed((low, high)),)) if values.text in ("()", "[]", "(]", "[)"):
            yield t.Indicator(symbol, resolver.term(low), name=">")
            yield t.Indicator(symbol, resolver.term(high), name="<")
        case s.Bracket((s.Listed() as listed,)) | (s.Listed() as listed):  # {0, 1, …}
            if all(each.text.isdecimal() or each.text == "…" for each in listed.args[:2]):
                context.declared.whole.add(symbol.stem)
        case s.Sup((_, s.Sign())) | s.Sub() if field == "R":  # ℝ⁺ or ℝ₊
            yield t.Indicator(symbol, t.ZERO, name=">")
        case s.Sup((_, size)) if field in ("R", "C", "S"):  # ℝⁿ or ℝ^{n × p}
            _declare(symbol, "", size, resolver, context)
        case _ if field in ("R", "N", "Z"):
            _declare(symbol, "real scalar" if field == "R" else "integer", None, resolver, context)


def add_condition(link: Link, context: Context, place: Place | None) -> None:
    """Record a condition, or a membership such as x ∈ ℝⁿ. With no place, the user stated it."""
    resolver, conditions = link.left.resolver, list[Term]()
    for term in map(resolver.term, queries.items(link.left.node)):
        if link.sign in ORDERS:
            others = map(resolver.term, queries.items(link.right.node))
            conditions += (t.Indicator(term, other, name=link.sign) for other in others)
        elif isinstance(term, Sym):
            conditions += _membership(term, link.right.node, resolver, context)
    for condition in conditions:
        if (
            condition.has(Sym)
            and not condition.has(*_NOT_EVALUATED)
            and t.INFINITY not in condition.walk()
        ):
            elements = [each for each in t.symbols(condition) if each.args]
            is_of_one = any({*x.args} != general_indices(x, context) for x in elements)
            words, is_plain = as_written(link.tree), not condition.has(*_NOT_PLAIN)
            fact = facts.Restricts(condition, t.ONE, place, words, is_of_one, is_plain)
            context.ledger.add(fact, lifetime(fact, link) if place else Lasts.SCOPE)


def note_usage(terms: Sequence[Term], context: Context) -> None:
    """Remember which symbols are used as arrays or as random. Later formulas may not show it."""
    for body in likeness.moment_bodies(part for term in terms for part in term.walk()):
        if isinstance(body, Sym) and (body.stem.is_capital or body.stem.letter.isascii()):
            context.declared.random.add(body.stem)
    shapes = Shapes([terms], context.declared, across=False)
    try:
        shapes.settle()
    except Nonconforming:
        return
    context.square_letters |= {stem.letter for stem in shapes.squares}
    if shapes.evident:
        ranks = {stem: rank for stem, rank in shapes.ranks.items() if stem.letter != "I"}
        context.declared.seen_as |= ranks


# What the author or the user tells the checker: `% sharpen:` comments, and `--assume`.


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
            add_distribution(link, context)
        elif link.sign in (*ORDERS, "∈"):
            add_condition(link, context, None)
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
