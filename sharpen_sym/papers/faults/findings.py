"""Turn a judgement into the `Finding` that a report shows, in the author's notation.

That takes the values at which the step fails, a list of what was assumed, and each fix as a change
to the author's own source. `finding_of` is the entry point.
"""

from collections.abc import Iterator
from dataclasses import replace

from sharpen_sym.checking.repair.edit import Edit
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.numerics.work import Work
from sharpen_sym.papers.context.mentions import Link, Mention
from sharpen_sym.papers.steps.judgement import FoundFix, Judgement
from sharpen_sym.papers.steps.trials import Attempt
from sharpen_sym.results.report import Finding, Fix
from sharpen_sym.results.verdict import Status, Witness
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import NOWHERE, Node, Signed, Span, Terms

_MOST_VALUES = 24  # in a witness
_WORK_PER_WITNESS = 10**7
_LONGEST_LINE = 100_000


def _span_of(edit: Edit, mention: Mention) -> Span:
    """Return the tokens that the edit replaces."""
    start, end = (edit.change.old or edit.node).span
    if edit.change.with_sign and mention.math.tokens[start].text != "-":
        node_start, _ = edit.node.span
        before = reversed(range(node_start, start))
        start = next((k for k in before if mention.math.tokens[k].text == "+"), start)
    return start, end


def _source_range(span: Span, mention: Mention) -> tuple[int, int] | None:
    """Return the characters of the source that spell a span; None if it cuts through a macro."""
    tokens = mention.math.tokens
    inside = tokens[span[0] : span[1]]
    if not inside or any(token.source is not inside[0].source for token in inside):
        return None
    start, end = min(token.start for token in inside), max(token.end for token in inside)
    outside = (*tokens[: span[0]], *tokens[span[1] :])
    # A macro's body may surround its argument, but nothing else may lie within the range.
    if any(start <= token.start and token.end <= end and token.text.strip() for token in outside):
        return None
    typed = inside[0].source.typed[start:end]
    return (start, end) if typed.count("{") == typed.count("}") else None


def _spell(part: str | Node, mention: Mention) -> str:
    """Return a part of an edit as LaTeX, in the author's own spelling if it is in the source."""
    if isinstance(part, str):
        return part
    ours = part.span != NOWHERE and any(
        part.span == node.span and part == node for node in mention.statement.tree.walk()
    )
    if ours and (found := _source_range(part.span, mention)):
        start, end = found
        return mention.math.tokens[part.span[0]].source.typed[start:end]
    return as_latex(part)


def source_fix(edit: Edit, mention: Mention, where: str) -> Fix:
    """Write an edit as a change to whole lines of the source. `where` names its side."""
    description = f"{as_written(edit.node)} {where} is {as_written(edit.change.new)}"
    if (found := _source_range(_span_of(edit, mention), mention)) is None:
        return Fix(description)
    start, end = found
    source = mention.math.tokens[edit.node.span[0]].source
    text = source.typed
    new = _fit_into(text, start, end, _new_source(edit, mention))
    first = text.rfind("\n", 0, start) + 1
    last = text.find("\n", end) if "\n" in text[end : end + _LONGEST_LINE] else len(text)
    after = text[first:start] + new + text[end:last]
    if after == text[first:last]:
        return Fix(description)
    return Fix(description, source.place(start), text[first:last], after)


def _new_source(edit: Edit, mention: Mention) -> str:
    change = edit.change
    new = "".join(_spell(part, mention) for part in change.spelling or [change.new])
    parent, position = edit.parent
    is_later_term = isinstance(parent, Terms) and position > 0 and change.old is None
    loses_its_sign = isinstance(edit.node, Signed) and not isinstance(change.new, Signed)
    return f"+ {new}" if is_later_term and loses_its_sign else new


def _fit_into(text: str, start: int, end: int, new: str) -> str:
    """Add the braces or spaces that `new` needs in order to replace `text[start:end]`."""
    # After ^ or \frac, a lone token needs no braces but more do.
    if len(new) > 1 and (
        text[start - 1] in "^_"
        or (end - start == 1 and text[:start].rstrip("0123456789 ").endswith("frac"))
    ):
        new = f"{{{new}}}"
    elif new[-1:].isalpha() and text[end : end + 1].isalpha():
        new += " "
    if new[:1].isalpha() and text[start - 1 : start].isalpha():
        new = f" {new}"
    return new


def _witness(result: Attempt) -> Witness | None:
    """Return the values of the symbols and of the sides in the world where the step fails."""
    if result.world is None:
        return None
    # A new world, since the search for an edit has drawn more than the step needs.
    world = result.world.again(Work(_WORK_PER_WITNESS))
    values: list[Quantity | None] = []
    for side in result.question.sides:
        if result.question.sign == "arg" and isinstance(side, t.Extremum):
            side = side.body
        without_orders = side.rewritten(lambda part: t.ZERO if part.name == "order" else part)
        try:
            values.append(world.root.value(without_orders))
        except NoValue:
            values.append(None)
    left, right = result.values or balls.told_apart(*values)
    drawn = sorted(
        (repr(symbol), balls.shown(value))
        for symbol, value in world.drawn.items()
        if symbol.stem.letter != "size" and not t.is_supplied(symbol)
    )
    return Witness(dict(drawn[:_MOST_VALUES]), left, right)


def _assumed(result: Attempt) -> Iterator[str]:
    """Yield, in words, all that the attempt took for granted."""
    for fact in result.facts:
        is_customary = isinstance(fact, facts.HasMean) and fact.place is None
        if fact in result.used or isinstance(fact, facts.Restricts) or is_customary:
            yield fact.words
    if result.world is None:
        return
    setting = result.world.setting
    yield from _conventions(result.model.choices, setting)
    for stem, kind in result.model.declared.structures.items():
        if stem in setting.shapes.ranks:
            yield f"{stem.shown()} is {kind}"
    if result.needs_positive:
        yield "the symbols are positive"
    if result.model.scalar:
        yield "all matrices are 1 by 1"
    if functions := _arbitrary_functions(setting):
        yield f"{', '.join(functions)}: any smooth function"
    yield from _assumed_of_random_variables(setting)
    yield from _customary_symbols(setting)


def _conventions(choices: conventions.Choices, setting: Setting) -> Iterator[str]:
    """The usual base of logarithms and layout of derivatives go without saying."""
    for convention in conventions.CONVENTIONS:
        choice = choices[convention]
        is_usual = choice == conventions.USUAL[convention]
        if is_usual and convention in (conventions.BASE, conventions.LAYOUT):
            continue
        if any(map(convention.bears_on, setting.parts)):
            yield convention.wording.format(choice)


def _arbitrary_functions(setting: Setting) -> list[str]:
    """List the names of the functions that neither the author nor custom defines."""
    called = (part.function.stem for part in setting.parts if type(part) is t.Call)
    undefined = {stem.shown() for stem in called if stem not in setting.definitions}
    notations = (part.notation for part in setting.parts if type(part) is t.Customary)
    customary = {each.function.stem.shown() for each in notations if type(each) is t.Call}
    return sorted(undefined - customary)


def _assumed_of_random_variables(setting: Setting) -> Iterator[str]:
    written = (stem for stem in setting.random if not t.is_supplied(t.Sym(stem=stem)))
    if random := sorted({stem.shown() for stem in written}):
        yield f"{', '.join(random)} random"
    for stem in sorted(setting.binary):
        yield f"{stem.shown()} is 0 or 1"
    for part in setting.parts:
        if type(part) is t.Integral and part.name == "∑" and part.variable.args:
            yield f"the {part.variable!r} are all the cases"
    if setting.has_densities:
        yield "the densities are those of one joint law"


def _customary_symbols(setting: Setting) -> Iterator[str]:
    """Say what δ_ij and x̄ were taken for, where the author does not define them."""
    for part in setting.parts:
        if not (isinstance(part, t.Customary) and isinstance(part.notation, t.Sym)):
            continue
        if part.notation.stem not in setting.definitions:
            is_delta = type(part.meaning) is t.Indicator
            words = "Kronecker's" if is_delta else "the mean of its data"
            yield f"{part.notation!r} is {words}"


def _where(fix: FoundFix, link: Link) -> str:
    if fix.side is link.left:
        return "on the left"
    if fix.side is link.right:
        return "on the right"
    return f"on line {fix.side.place.line}"


def _place(judgement: Judgement) -> Place:
    """Return the place of a fault's best fix, unless that is in the chain's first side."""
    link = judgement.link
    if judgement.status is not Status.REFUTED or not judgement.fixes:
        return link.place
    edit, side = judgement.fixes[0]
    if side is link.left and link.position == 0:
        return link.place
    is_whole = edit.node is side.node and not edit.change.old
    return side.mention.place(side.node.span if is_whole else _span_of(edit, side.mention))


def finding_of(judgement: Judgement) -> Finding:
    link, result = judgement.link, judgement.attempt
    is_fault = judgement.status is Status.REFUTED
    fixes = tuple(
        source_fix(fix.edit, fix.side.mention, _where(fix, link)) for fix in judgement.fixes
    )
    reason = judgement.reason
    if fixes and not is_fault:
        reason = f"it holds if {fixes[0].description}; words may say so, or it is a slip"
    witness = _witness(result) if result and is_fault else None
    assumed = judgement.notes
    if result and (is_fault or judgement.status.holds):
        assumed = (*_assumed(result), *assumed)
    return Finding(
        _place(judgement),
        link.typed,
        replace(judgement.verdict, reason=reason, witness=witness),
        link.what,
        tuple(dict.fromkeys(filter(None, assumed))),
        link.tree,
        fixes if is_fault else (),
        judgement.cause,
        judgement.remedy,
    )
