"""TeX to words and tokens."""

import re

from sharpen_sym.model.document import Source, Token

_TOKEN = re.compile(
    r"""(?P<dropped>%[^\n]*\n?\s* | \\(?:nonumber|notag|boxed|displaystyle)\b\s*)
    | (?P<space>\s+)
    | \\(?:begin|end|label|tag|eqref|Sexpr)\{[^{}]*\}
    | (?P<word>\\[a-zA-Z]+)\s* | \\. | .""",
    re.VERBOSE | re.DOTALL,
)


def tokens_of(text: str) -> tuple[Token, ...]:
    """The tokens of one formula."""
    source = Source("", text, (0,), (1,))
    return tuple(
        Token(" " if m["space"] else m["word"] or m[0], source, *m.span("word" if m["word"] else 0))
        for m in _TOKEN.finditer(text)
        if not m["dropped"]
    )
