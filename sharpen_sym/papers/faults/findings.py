"""A judgement as a finding, in the author's notation."""

from collections.abc import Iterator

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.frame import Work
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.context.mentions import Mention
from sharpen_sym.papers.steps.edit import Edit
from sharpen_sym.papers.steps.judgement import Judgement, Mend
from sharpen_sym.papers.steps.trials import Attempt
from sharpen_sym.results.findings import Finding, Fix
from sharpen_sym.results.verdict import Status, Verdict, Witness
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.tree import NOWHERE, Node, Signed, Span, Terms


def span_of(edit: Edit, mention: Mention) -> Span:
    start, end = (edit.change.old or edit.node).span
    if edit.change.with_sign and mention.math.tokens[start].text != "-":
        texts = [token.text for token in mention.math.tokens[edit.node.span[0] : start]]
        start -= texts[::-1].index("+") + 1 if "+" in texts else 0
    return start, end


def _range(span: Span, mention: Mention) -> tuple[int, int] | None:
    """In the source; None if it would cut through the use of a macro."""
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


def _spelt(part: str | Node, mention: Mention) -> str:
    if isinstance(part, str):
        return part
    ours = part.span != NOWHERE and any(
        part.span == node.span and part == node for node in mention.statement.tree.walk()
    )
    if ours and (found := _range(part.span, mention)):
        return mention.math.tokens[part.span[0]].source.typed[found[0] : found[1]]
    return as_latex(part)


def fix(edit: Edit, mention: Mention, where: str) -> Fix:
    """`where` says in which side the edit lies."""
    change = edit.change
    description = f"{as_written(edit.node)} {where} is {as_written(change.new)}"
    if (found := _range(span_of(edit, mention), mention)) is None:
        return Fix(description)
    (start, end), source = found, mention.math.tokens[edit.node.span[0]].source
    text = source.typed
    new = "".join(_spelt(part, mention) for part in change.spelling or [change.new])
    parent, position = edit.path[-1] if edit.path else (None, 0)
    is_later_term = isinstance(parent, Terms) and position and change.old is None
    if is_later_term and isinstance(edit.node, Signed) and not isinstance(change.new, Signed):
        new = f"+ {new}"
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
    first = text.rfind("\n", 0, start) + 1
    last = text.find("\n", end) if "\n" in text[end : end + 100_000] else len(text)
    after = text[first:start] + new + text[end:last]
    if after == text[first:last]:
        return Fix(description)
    return Fix(description, source.place(start), text[first:last], after)


_MOST_VALUES = 24


def _witness(result: Attempt) -> Witness | None:
    if result.world is None:
        return None
    # A new world, since the search for an edit has drawn more than the step needs.
    world = result.world.again(Work(10**7))
    values: list[Quantity | None] = []
    for side in result.question.sides:
        try:
            side = side.args[1] if result.question.sign == "arg" else side
            values.append(
                world.root.value(side.rewritten(lambda p: t.ZERO if p.name == "order" else p))
            )
        except NoValue:
            values.append(None)
    left, right = result.values or balls.told_apart(*values)
    drawn = sorted(
        (repr(symbol), balls.shown(value))
        for symbol, value in world.drawn.items()
        if symbol.stem.letter != "size" and not t.is_supplied(symbol)
    )
    return Witness(dict(drawn[:_MOST_VALUES]), left, right)


def _is_customary_law(fact: facts.Fact) -> bool:
    return isinstance(fact, facts.HasMean) and fact.place is None


def _assumed(result: Attempt) -> Iterator[str]:
    yield from (
        fact.words
        for fact in result.facts
        if fact in result.used or isinstance(fact, facts.Restricts) or _is_customary_law(fact)
    )
    if result.world is None:
        return
    setting = result.world.setting
    for convention in conventions.CONVENTIONS:
        choice = result.model.choices[convention]
        is_usual = choice == conventions.USUAL[convention] and convention in (
            conventions.BASE,
            conventions.LAYOUT,
        )
        if not is_usual and any(map(convention.bears_on, setting.parts)):
            yield convention.wording.format(choice)
    structures = result.model.declared.structures.items()
    yield from (f"{s.shown()} is {kind}" for s, kind in structures if s in setting.shapes.ranks)
    if result.needs_positive:
        yield "the symbols are positive"
    if result.model.scalar:
        yield "all matrices are 1 by 1"
    arbitrary = {
        p.args[0].stem.shown()
        for p in setting.parts
        if type(p) is t.Call and p.args[0].stem not in setting.definitions
    }
    arbitrary -= {
        p.args[0].args[0].stem.shown()
        for p in setting.parts
        if type(p) is t.Customary and type(p.args[0]) is t.Call
    }
    if arbitrary:
        yield f"{', '.join(sorted(arbitrary))}: any smooth function"
    written = (stem for stem in setting.random if not t.is_supplied(t.Sym(stem=stem)))
    if random := sorted({stem.shown() for stem in written}):
        yield f"{', '.join(random)} random"
    yield from (f"{stem.shown()} is 0 or 1" for stem in sorted(setting.binary))
    cases = (p.variable for p in setting.parts if type(p) is t.Integral and p.name == "∑")
    yield from (f"the {each!r} are all the cases" for each in cases if each.args)
    if setting.has_densities:
        yield "the densities are those of one joint law"
    for part in setting.parts:
        if (
            isinstance(part, t.Customary)
            and isinstance(part.args[0], t.Sym)
            and part.args[0].stem not in setting.definitions
        ):
            meaning = "Kronecker's" if type(part.args[1]) is t.Indicator else "the mean of its data"
            yield f"{part.args[0]!r} is {meaning}"


def _where(mend: Mend, link: Link) -> str:
    if mend.side is link.left or mend.side is link.right:
        return "on the left" if mend.side is link.left else "on the right"
    return f"on line {mend.side.place.line}"


def finding(judgement: Judgement) -> Finding:
    link, result = judgement.link, judgement.attempt
    is_fault = judgement.status is Status.REFUTED
    fixes = tuple(fix(m.edit, m.side.mention, _where(m, link)) for m in judgement.mends)
    reason, place = judgement.reason, link.place
    if (
        is_fault
        and judgement.mends
        and ((mend := judgement.mends[0]).side is not link.left or link.position)
    ):
        is_whole = mend.edit.node is mend.side.node and not mend.edit.change.old
        span = mend.side.node.span if is_whole else span_of(mend.edit, mend.side.mention)
        place = mend.side.mention.place(span)
    if fixes and not is_fault:
        reason = f"it holds if {fixes[0].description}; words may say so, or it is a slip"
    shown = result and (is_fault or judgement.status.holds)
    assumed = (*(_assumed(result) if result and shown else ()), *judgement.notes)
    return Finding(
        place,
        link.typed,
        Verdict(judgement.status, reason, _witness(result) if result and is_fault else None),
        link.what,
        tuple(dict.fromkeys(filter(None, assumed))),
        link.tree,
        fixes if is_fault else (),
        judgement.cause,
        judgement.remedy,
    )
