"""Worlds that meet earlier equations, each of which is solved for one of its symbols."""

import re
from collections.abc import Iterator, Sequence

from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Fact
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.ledger import is_value
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.steps.trials import Attempt, Result
from sharpen_sym.syntax.printer import as_written

_RECENT_EQUATIONS, _RECENT_PARAGRAPHS = 3, 2
_REFERENCE = re.compile(r"\\eqref\{([^{}]*)\}|\((\d+(?:\.\d+)*)\)")


def is_solving(used: Sequence[Fact]) -> bool:
    return any(isinstance(fact.right, t.Solution) for fact in used)


def unhatted(symbol: Term) -> Term:
    """The θ of which θ̂ or θ* is the solution."""
    stem = symbol.stem.without("hat")
    return Sym(*symbol.args, stem=stem._replace(above=stem.above.strip("*")))


def _stems(terms: Sequence[Term]) -> set[Stem | None]:
    return {unhatted(each).stem for term in terms for each in t.symbols(term)}


def at_hand(link: Link, context: Context) -> list[Link]:
    """Those that the step cites, and then the last few of its scope."""
    ledger = context.ledger
    labels = {label or number for label, number in _REFERENCE.findall(link.mention.words)}
    cited = [e for e in context.equations if labels and labels & {*e.mention.statement.labels}]
    recent = [
        equation
        for equation in context.equations[-_RECENT_EQUATIONS:]
        if context.covers(equation.mention.scope)
        and ledger.paragraph - equation.mention.paragraph <= _RECENT_PARAGRAPHS
    ]
    assumed = [each for each in context.assumed if context.covers(each.mention.scope)]
    return list(dict.fromkeys([*assumed[-2:], *cited[-2:], *recent[::-1]]))


def _related(link: Link, context: Context) -> Iterator[tuple[Link, list[Fact]]]:
    """The equations that are about much the same symbols, each with the definitions it needs."""
    stems = _stems(link.terms)
    # A symbol that the step has too need not be unfolded.
    kept = {each.stem for side in link.terms for each in t.symbols(side)}
    for equation in at_hand(link, context):
        behind = context.ledger.behind(equation.terms, laws=False, unless=kept)
        used: list[Fact] = [fact for fact in behind if type(fact) is Defines and not is_value(fact)]
        terms = [*equation.terms, *(fact.right for fact in used)]
        own = _stems(terms) - {facts.head(fact.left) for fact in used}
        own -= {p.variable.stem for term in terms for p in term.walk() if isinstance(p, t.Binder)}
        if own and (
            len(own & stems) >= 2 * len(own - stems)
            or (own & stems and equation in context.assumed)
        ):
            yield equation, used


def _unknowns(equation: Link, link: Link, used: Sequence[Fact]) -> list[Term]:
    """The symbols for which the equation may be solved, the likeliest first."""
    terms = [*equation.terms, *(fact.right for fact in used)]
    parts = [part for term in terms for part in term.walk()]
    fixed = {facts.head(fact.left) for fact in used} | {Stem("I")}
    fixed |= {each.stem for part in parts for arg in t.fixed_args(part) for each in t.symbols(arg)}
    found = {
        s: None for term in terms for s in t.free(term) if type(s) is Sym and s.stem not in fixed
    }
    wanted = {unhatted(each) for each in t.free(link.left.term)}
    moved = {part.args[0] for part in parts if isinstance(part, t.Derivative)}

    def unlikeliness(symbol: Term) -> tuple[bool, ...]:
        is_plain, is_data = "hat" not in symbol.stem.marks, bool(symbol.args)
        return (
            symbol not in moved,
            unhatted(symbol) not in wanted,
            is_plain,
            symbol.stem.is_capital,
            is_data,
        )

    return sorted(found, key=unlikeliness)


def solutions(link: Link, context: Context, tried: Sequence[Attempt]) -> Iterator[list[Fact]]:
    """For each equation, and for the last two together. The caller adds each attempt to `tried`."""
    related = list(_related(link, context))
    for group in [*([each] for each in related), *[related[:2]] * (len(related) > 1)]:
        used = list(dict.fromkeys(fact for _, behind in group for fact in behind))
        for choice in range(2):
            solved: list[Fact] = []
            for equation, _ in group:
                taken = [fact.left for fact in solved]
                unknowns = [each for each in _unknowns(equation, link, used) if each not in taken]
                words = as_written(equation.tree) if equation in context.assumed else equation.cited
                for unknown in unknowns[choice : choice + 1]:
                    root = t.Solution(unknown, *equation.terms)
                    solved.append(Defines(unknown, root, equation.place, words))
            if len(solved) == len(group):
                yield [*used, *solved, *_estimates(link, [*used, *solved])]
                if tried[-1].outcome in (Result.FAILS, Result.COSTLY):
                    break


def _estimates(link: Link, used: Sequence[Fact]) -> Iterator[Fact]:
    """Where an equation in θ has been solved, θ̂ is the solution."""
    present = {each for fact in used for each in t.symbols(fact.right)}
    for symbol in dict.fromkeys(each for side in link.terms for each in t.symbols(side)):
        if symbol not in present and (plain := unhatted(symbol)) in present:
            yield Defines(symbol, plain, None, f"{symbol!r} is that solution for {plain!r}")
