"""An edit, as a change to the lines that the author typed."""

from sharpen_sym.papers.scopes.mentions import Mention
from sharpen_sym.papers.trying.edit import Emendation
from sharpen_sym.results.findings import Fix
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.tree import NOWHERE, Node, Signed, Span, Terms


def span_of(edit: Emendation, mention: Mention) -> Span:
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


def fix(edit: Emendation, mention: Mention, where: str) -> Fix:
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
