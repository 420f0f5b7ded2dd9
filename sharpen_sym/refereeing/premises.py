"""Take what a document states, and cannot be checked, into its context."""

import re
from collections.abc import Iterator

from sharpen_sym.model import syntax as s
from sharpen_sym.model.claim import Place
from sharpen_sym.model.notation import as_written
from sharpen_sym.model.syntax import Node
from sharpen_sym.refereeing.blame.grounds import Context
from sharpen_sym.refereeing.scopes import cues, declarations
from sharpen_sym.refereeing.scopes.declarations import Description
from sharpen_sym.refereeing.scopes.ledger import Lasts, is_value
from sharpen_sym.refereeing.scopes.links import Link, Side
from sharpen_sym.refereeing.symbols import chance, conventions, facts, table
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.facts import Defines, Equals, Fact, Restricts
from sharpen_sym.refereeing.symbols.meaning import Meaning
from sharpen_sym.refereeing.symbols.shapes import Nonconforming, Shapes
from sharpen_sym.refereeing.symbols.terms import Sym, Term

ORDERS = ("<", "≤", ">", "≥", "≠")
_WHOLE_NUMBERS = ("N", "Z")


def _general(head: Term, context: Context) -> frozenset[Term]:
    """The indices of a definition that stand for any value. The n of x_n is often the last."""
    ends = {last.text for _, last in context.usage.ranges.values()} - set(context.usage.ranges)
    found = (part for index in facts.indices(head) for part in index.walk())
    return frozenset(
        p for p in found if isinstance(p, Sym) and not p.args and p.stem.letter not in ends
    )


def _is_parameter(argument: Term) -> bool:
    symbol = (
        argument.args[0]
        if isinstance(argument, t.Raised) and argument.args[1] is t.TWO
        else argument
    )
    is_special = (
        {"hat", "tilde"} & set(symbol.stem.marks)
        or "*" in symbol.stem.above
        or t.ZERO in symbol.args
    )
    return isinstance(symbol, Sym) and not is_special


def fact_of(
    left: Term, right: Term, place: Place | None, words: str, context: Context
) -> Fact | None:
    """The form in which a world can take `left = right` in, if there is one short of solving it."""
    head = facts.named(left)
    if (
        head in right.walk()
        or (right.has(t.Test) and not right.has(t.Choice, t.Mean, t.Times))
        or (right.name == "tuple" and t.Blob in map(type, right.walk()))
    ):
        return None
    if isinstance(head, t.Raised) and head.args[1] is t.TWO and isinstance(head.args[0], Sym):
        return fact_of(head.args[0], t.Raised(right, t.HALF), place, words, context)
    if (
        isinstance(head, t.Mean | t.Covariance)
        and head.args[0] is t.NOTHING
        and len(set(head.args[1:])) == 1
    ):
        variable = head.args[1]
        if (
            isinstance(variable, Sym)
            and not right.has(t.Mean, t.Covariance, t.Density)
            and not context.ledger.about(variable, laws=False)
        ):
            kind = facts.HasMean if isinstance(head, t.Mean) else facts.HasVariance
            context.declared.random.add(variable.stem)
            return kind(variable, right, place, words, _general(variable, context))
    if (
        head.stem == t.Stem(head.stem.letter)
        and head.stem.letter in context.usage.indices & set("ijkl")
        and right.has(Sym)
    ):
        return None  # i = j speaks of a case
    if facts.head(head) is not None:
        arguments = facts.arguments(head)
        is_general = all(map(_is_parameter, arguments)) and len(set(arguments)) == len(arguments)
        uses = {each.stem.letter.lower() for each in t.symbols(right)}
        if is_general and (
            not arguments
            or any(each.stem.letter.lower() in uses for a in arguments for each in t.symbols(a))
        ):
            return Defines(head, right, place, words, _general(head, context))
    is_atom = isinstance(
        head, t.Invoked | t.Density | t.Mean | t.Covariance | t.Blob | t.Binder | t.Slope
    )
    is_atom |= (
        head.name in ("ln", "any log", "bars", "det") and head.has(t.Density, t.Invoked)
    ) or head.name in ("bars", "det")
    return Equals(head, right, place, words) if is_atom else None


def _words(link: Link) -> str:
    text = as_written(link.tree)
    return f"{text if len(text) < 80 else as_written(link.left.node) + ' as defined'} (line {link.place.line})"


def lifetime(fact: Fact, link: Link) -> Lasts:
    if (
        type(fact) in (Defines, Equals)
        and not is_value(fact)
        and (link.mention.math.display or fact.right.args[1:])
    ):
        return Lasts.DOCUMENT
    mention = link.mention
    is_case = cues.HYPOTHETICAL(f"{mention.before[-40:]} {mention.statement.lead}")
    return Lasts.PARAGRAPH if is_case else Lasts.SCOPE


def define(link: Link, context: Context) -> Fact | None:
    right = link.right.term
    if link.sign == "∝":
        right = t.Times(Sym(stem=t.Stem("constant", below=str(link.place.line))), right)
    elif any(part.name in ("constant", "order") for part in right.walk()) or (
        link.sign == "≈" and right.has(Sym)
    ):
        return None
    fact = fact_of(link.left.term, right, link.place, _words(link), context)
    if fact is not None:
        context.ledger.add(fact, lifetime(fact, link))
        context.origins[fact] = link
    return fact


def law_of(link: Link) -> tuple[Term, Term] | None:
    """`x | y ~ N(y, 1)` as the density that it gives, and the `Pdf` that it is."""
    left, given = chance.split_given(link.left.node)
    naming = link.left.meaning
    run = [each for each in left if each.text != "…"]
    variable = naming.symbol(run[-1]) if run else None
    if variable is None or (len(left) > 1 and len(run) == len(left)):
        return None
    if len(run) < len(left) and variable.args:  # x_1, ..., x_n
        variable = variable.having(t.letter("i"), *variable.args[1:])
    pdf = chance.law(link.right.node, link.right.meaning, variable)
    density = t.Density(t.JOINT, t.Slots(t.Slot(variable, variable)), chance.slots(given, naming))
    return pdf and (density, pdf)


def follow(link: Link, context: Context) -> None:
    for node in chance.split_given(link.left.node)[0]:
        if (symbol := link.left.meaning.symbol(node)) is not None:
            context.declared.random.add(symbol.stem)
    if (found := law_of(link)) is None:
        return
    density, pdf = found
    variable = pdf.args[0]
    parents = [each for parameter in pdf.args[1:] for each in t.symbols(parameter)]
    behind = [each for fact in context.ledger.behind(parents) for each in t.symbols(fact.right)]
    if any(
        t.as_variable(each).stem == t.as_variable(variable).stem for each in (*parents, *behind)
    ):
        return
    fact = facts.Follows(variable, pdf, link.place, _words(link), _general(variable, context))
    context.ledger.add(fact, Lasts.SCOPE)
    note_conventions(f"{link.mention.words} {link.mention.rest}", context, pdf.name)


def note_conventions(words: str, context: Context, subject: str) -> None:
    for convention in (each for each in conventions.CONVENTIONS if each.subject == subject):
        picked = [
            o for o, pattern in convention.options.items() if re.search(pattern, words.lower())
        ]
        if len(picked) == 1:
            context.choices = context.choices | {convention: picked[0]}
            context.stated.add(convention)


def _conditions(
    left: Node, sign: str, right: Node, naming: Meaning, context: Context
) -> Iterator[Term]:
    for each in table.items(left):
        term = naming.term(each)
        if sign in ORDERS:
            yield from (t.Test(term, naming.term(other), name=sign) for other in table.items(right))
        elif isinstance(term, Sym):
            yield from _membership(term, right, naming, context)


def _membership(symbol: Term, values: Node, naming: Meaning, context: Context) -> Iterator[Term]:
    declared, field = context.declared, table.core(values).text
    match values:
        case s.Bracket((s.Listed((low, high)),)) if values.text in ("()", "[]", "(]", "[)"):
            yield t.Test(symbol, naming.term(low), name=">")
            yield t.Test(symbol, naming.term(high), name="<")
        case s.Bracket((s.Listed() as listed,)) | (s.Listed() as listed):
            if all(each.text.isdecimal() or each.text == "…" for each in listed.args[:2]):
                declared.whole.add(symbol.stem)
        case s.Sup((_, s.Sign())) | s.Sub() if field == "R":
            yield t.Test(symbol, t.ZERO, name=">")
        case s.Sup((_, size)) if field in ("R", "C", "S"):
            declarations.declare(symbol.stem, "", size_of(size, naming), declared)
            context.sized[symbol.stem] = context.ledger.paragraph
        case _ if field == "R":
            declarations.declare(symbol.stem, "real scalar", None, declared)
        case _ if field in _WHOLE_NUMBERS:
            declared.whole.add(symbol.stem)


def size_of(node: Node, naming: Meaning) -> tuple[Term, Term] | None:
    parts = (
        node.args if isinstance(node, s.Infix) and node.text == "×" else (node, s.Number(text="1"))
    )
    rows, columns, *more = map(naming.term, parts)
    plain = not more and not any(
        size.has(t.Blob, t.Quotient, t.Invoked) for size in (rows, columns)
    )
    return (rows, columns) if plain else None


def restrict(link: Link, context: Context, place: Place | None) -> None:
    """A condition, or a membership such as x ∈ ℝⁿ."""
    for test in _conditions(link.left.node, link.sign, link.right.node, link.left.meaning, context):
        is_plain = not test.has(
            t.Blob, t.Invoked, t.Mean, t.Covariance, t.Density, t.Binder, t.Slope
        )
        if is_plain and test.has(Sym) and t.INFINITY not in test.walk():
            lasts = lifetime(fact := Restricts(test, t.ONE, place, as_written(link.tree)), link)
            context.ledger.add(fact, lasts if place else Lasts.SCOPE)


def describe(description: Description, naming: Meaning, context: Context) -> list[Term]:
    """Returns the symbols that were described."""
    size = description.size and size_of(description.size, naming)
    found: list[Term] = []
    for name in description.names:
        symbol = naming.symbol(name.args[0] if isinstance(name, s.Applied) else name)
        if symbol is not None:
            declarations.declare(symbol.stem, description.words, size, context.declared)
            context.sized |= {symbol.stem: context.ledger.paragraph} if size else {}
            found.append(symbol)
    return found


def has_moment(variable: Term, kind: str, side: Side, context: Context) -> None:
    """As in "X has mean μ and variance σ²"."""
    if variable.args:
        variable = variable.having(t.letter("i"), *variable.args[1:])
    if variable.stem in {each.stem for each in t.symbols(side.term)}:
        return
    head = facts.HasMean if kind == "mean" else facts.HasVariance
    words = f"{variable!r} has {kind} {as_written(side.node)}"
    context.declared.random.add(variable.stem)
    context.ledger.add(
        head(variable, side.term, side.place, words, _general(variable, context)), Lasts.SCOPE
    )


def note_usage(sides: list[Side], context: Context) -> None:
    """Arrays and random variables stay so in later formulas, where less may show it."""
    terms = [side.term for side in sides]
    for part in (part for term in terms for part in term.walk()):
        if isinstance(part, t.Mean | t.Covariance):
            context.declared.random |= {
                body.stem
                for body in part.args[1:]
                if isinstance(body, Sym)
                and (body.stem.is_capital or body.stem.letter.isascii() is not False)
            }
    shapes = Shapes([terms], context.declared, False)
    try:
        shapes.settle()
    except Nonconforming:
        return
    if shapes.evident:
        context.declared.seen_as |= {
            stem: rank for stem, rank in shapes.ranks.items() if stem.letter != "I"
        }
