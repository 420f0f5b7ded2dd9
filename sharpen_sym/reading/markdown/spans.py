"""The stretches of a paragraph that are not words: formulas, code, comments and commands.

markdown-it's inline tokens have no offsets, and its plugins find no display that starts in the
middle of a paragraph, so these are found here. Each pattern stops at its own next opener, which
keeps the search linear.

A group under `*+` or `++` must be atomic, `(?>...)`: before Python 3.11.5, a plain group that fails
halfway keeps the characters that it took.
"""

import re
from collections.abc import Iterator

from sharpen_sym.reading.tex.environments import DISPLAYS, INNER
from sharpen_sym.reading.tex.lexing import braced

_SAME_PARAGRAPH = r"\n(?![ \t>]*(?:\n|```|~~~))"
# Authors leave blank lines in a display. Prose after one means that the closer is missing.
_PROSE = r"\#+[ ]|\*\*|[^\W\d_]{3,}[,:\n]|[^\W\d_]+[ ][a-z]{2,}[ ,]"
_SAME_DISPLAY = rf"\n(?![ \t>]*(?:```|\n[\s>]{{0,80}}+(?:{_PROSE})))"
_COMPUTED = r"`(?:r|\{\w+\})[ ][^`\n]{1,500}`"
_ESCAPED = rf"\\(?:text\w{{0,6}}|mbox)\{{[^{{}}\n]{{0,300}}\}} | \\[^\n] | \\ | {_COMPUTED}"
_IN_LINE = rf"[^\\$`\n]++ | {_ESCAPED} | {_SAME_PARAGRAPH}"
_IN_DISPLAY = rf"[^\\$`\n{{]++ | {_ESCAPED} | [`{{] | {_SAME_DISPLAY}"
_ENVIRONMENTS = "|".join(sorted(DISPLAYS | INNER))
_DEFINERS = (
    "(?:re)?new(?:command|environment)|providecommand|newtheorem|DeclareMathOperator"
    "|DeclarePairedDelimiter|(?:New|Renew)DocumentCommand|[gex]?def|let|input|include|usepackage"
)
_OPENER = re.compile(r"[$`\\<{]|:(?:eq|math|num|label|ref|cite)")
_SPAN = re.compile(
    rf"""(?P<comment><!--.*?(?:-->|\Z))
    | (?P<hidden>\{{%-?\s*comment\s*-?%\}}.*?(?:\{{%-?\s*endcomment\s*-?%\}}|\Z))
    | (?P<listing><(?P<tag>pre|code|script|style)\b(?>(?!</?(?P=tag)\b).)*+</(?P=tag)>
        | \{{%\s*highlight\b(?>(?!\{{%).)*+\{{%\s*endhighlight\s*%\}}
        | \\begin\{{verbatim\}}(?>(?!\{{verbatim\}}).)*+\{{verbatim\}})
    | \$`(?!r[ ])(?P<github>[^`\n]+)`\$
    | [{{:](?P<role>[\w:-]{{1,30}})[}}:]`(?P<argument>[^`]{{1,2000}})`
    | (?<!`)(?P<ticks>`{{1,4}})(?!`)
        (?P<code>(?>[^`\n]++|{_SAME_PARAGRAPH}|(?!(?P=ticks)(?!`))`++)*+)(?P=ticks)
    | \$\$(?P<dollars>(?>{_IN_DISPLAY}|\$(?!\$))*+)\$\$
    | \{{%\s*math\s*%\}}(?P<liquid>(?>(?!\{{%).)*+)\{{%\s*endmath\s*%\}}
    | \{{%\s*m\s*%\}}(?P<liquid_inline>(?>(?!\{{%).)*+)\{{%\s*em\s*%\}}
    | (?P<environment>\\begin\{{(?P<name>(?:{_ENVIRONMENTS})\*?)\}}
        (?>(?!\\(?:begin|end)\{{(?P=name)\}})(?:[^\n]|{_SAME_DISPLAY}))*+\\end\{{(?P=name)\}})
    | \\\\\[(?P<doubled_brackets>(?>(?!\\\\[][])(?:{_IN_DISPLAY}|\$))*+)\\\\\]
    | \\\[(?P<brackets>(?>(?!\\[][])(?:{_IN_DISPLAY}|\$))*+)\\\]
    | \\\\\((?P<doubled_parentheses>(?>(?!\\\\[()])(?:{_IN_LINE}))*+)\\\\\)
    | \\\((?P<parentheses>(?>(?!\\[()])(?:{_IN_LINE}))*+)\\\)
    | (?P<unclosed>\$\$ | \\begin\{{(?:{_ENVIRONMENTS})\*?\}} | \\\[(?=[ \t]*\n)
        | \{{%\s*math\s*%\}})
    | \$(?P<dollar>(?>{_IN_LINE})++)\$(?!\d)
    | (?P<command>\\(?:{_DEFINERS})\b\*?(?:[ =]*\\[a-zA-Z]+){{0,2}}
        (?>[ \t]*(?:\n[ \t]*)?{braced(12)}|[ ]?\[[^]\n]{{0,100}}\]|\#\d)*+)
    | \\(?P<edge>begin|end)\{{(?P<block>[\w*]+)\}}
    | \{{\{{<\s*include\s+["']?(?P<include>[^\n"'>]{{1,300}}?)["']?\s*>\}}\}}
    | \{{%-?\s*include(?:_relative)?\s+(?P<jekyll>[\w./-]+\.(?:md|markdown|tex))\s*-?%\}}
    | (?P<escape>\\[\\$`<{{])""",
    re.VERBOSE | re.DOTALL,
)
_TEX_COMMAND = re.compile(r"\\[a-zA-Z]")
_SENTENCE = re.compile(r"^\s*[\d.,;)]|[a-zA-Z]{3,}[.,]?\s+[a-zA-Z]{2}|^\W*$")
_WORD = re.compile(r"\s[a-z]{2,}\s")
_MATHEMATICAL = re.compile(r"[\\=^_<>+\n]")


def _is_meant(span: re.Match[str]) -> bool:
    if span.lastgroup == "dollar":
        # Pandoc's rule keeps prices out. Jupyter and MathJax also allow spaces inside the dollars.
        inside = span["dollar"]
        padded = inside != inside.strip()
        after_price = inside[0].isdigit() and not re.search(r"[=^\\]", inside)
        is_prose = after_price or (_SENTENCE.search(inside) and not _TEX_COMMAND.search(inside))
        return not (is_prose and (padded or (after_price and _WORD.search(inside))))
    if span.lastgroup == "brackets":  # `\[1\]` is only a pair of escaped brackets.
        return bool(_MATHEMATICAL.search(span["brackets"]))
    return span.lastgroup != "escape"


def spans_in(text: str, start: int, end: int, limit: int) -> Iterator[re.Match[str]]:
    """Those that open between start and end, and close before the limit."""
    while opener := _OPENER.search(text, start, max(start, end)):
        span = _SPAN.match(text, opener.start(), limit)
        if span and _is_meant(span):
            yield span
            start = span.end()
        else:
            start = span.end() if span and span.lastgroup == "escape" else opener.start() + 1
