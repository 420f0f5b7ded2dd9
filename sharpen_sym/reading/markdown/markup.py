"""Words without Markdown's markup."""

import html
import re
from collections.abc import Iterator

from sharpen_sym.model.document import Token

_MARKUP = re.compile(
    r"""(?: \\@ref\((?P<bookdown>[^()\s]+)\) | \\(?:eq|auto|c|C)?ref\{(?P<latex>[^{}]+)\}
        | (?<!\w)@(?P<quarto>(?:eq|thm|lem|cor|prp|def|exm|exr|sec)-[\w-]*\w)
        | \[\]\(\#(?P<myst>[^()\s]+)\) )
    | \\(?P<escaped>[\s!-/:-@\[-`{-~])
    | (?P<entity>&\#?\w{1,30};)
    | (?P<raised><sup>) | (?P<lowered><sub>)
    | (?P<gap></?(?:br|p|td|th|tr|li|div)\b[^<>]{0,500}>)
    | </?[a-zA-Z][\w-]*(?:\s+[\w-]+\s*=[^<>]{0,500}|\s*/)?>
    | \[[-^@][^][]{1,200}\]:? | !?\[(?=[^][]{0,500}(?:\][({\[]|\Z))
    | <https?:[^<>\s]{1,500}>
    | \](?:\((?>[^()\n]|\([^()\n]{0,80}\)){0,500}+\)|\[[\w -]{0,80}\])
    | \]?\{(?:[:\#.%]|-\}|\{<)(?:[^{}]{0,1000}\}\}?)?
    | (?<![*\s])\*++ | \*++(?![*\s]) | (?<!\w)_++(?=\S) | (?<=[^\s_])_++(?!\w) | ~~
    | \\(?:label\{[^{}]*\}|[a-zA-Z]+) | [{}]""",
    re.VERBOSE,
)
_SIGNS = {"raised": "^", "lowered": "_", "gap": " "}


def _said(markup: re.Match[str]) -> str:
    match kind := markup.lastgroup:
        case None:
            return ""
        case "escaped":
            return markup[kind]
        case "entity":
            return html.unescape(markup[kind])
    return _SIGNS.get(kind) or rf"\eqref{{{markup[kind]}}}"


def plain_words(typed: Token) -> Iterator[Token]:
    text, source, base, _ = typed
    start = 0
    for markup in _MARKUP.finditer(text):
        if start < markup.start():
            yield Token(text[start : markup.start()], source, base + start, base + markup.start())
        if said := _said(markup):
            yield Token(said, source, base + markup.start(), base + markup.end())
        start = markup.end()
    if start < len(text):
        yield Token(text[start:], source, base + start, base + len(text))
