"""Parses Markdown into blocks, by markdown-it with rules that know of formulas and fenced prose.

A *span* is a part of a paragraph that is not prose: a formula, code, a comment or an include. Each
kind is a named group of `_SPAN`, and `paragraphs` acts on that name. Spans are found here because
markdown-it's inline tokens have no offsets, and its plugins find no display that starts in the
middle of a paragraph. Each pattern stops at its own next opener, which keeps the search linear.

`spans_in`, in the first half, finds the spans. `blocks_of`, in the second half, finds the *blocks*
(paragraphs, headings, lists and fences). Add a rule for a new kind of block in `_parser`.

A group under `*+` or `++` must be atomic, `(?>...)`: before Python 3.11.5, a plain group that fails
halfway keeps the characters that it took.
"""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence
from markdown_it.token import Token as Block
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin

from sharpen_sym.documents.tex.formulas import DISPLAYS, INNER, name_set
from sharpen_sym.documents.tex.lexer import braces_pattern

# A line break that is followed by no blank line and no fence.
_SAME_PARAGRAPH = r"\n(?![ \t>]*(?:\n|```|~~~))"
# Authors leave blank lines in a display. Prose after one means that the closer is missing.
_PROSE = r"\#+[ ]|\*\*|[^\W\d_]{3,}[,:\n]|[^\W\d_]+[ ][a-z]{2,}[ ,]"
_SAME_DISPLAY = rf"\n(?![ \t>]*(?:```|\n[\s>]{{0,80}}+(?:{_PROSE})))"
# Inline code whose value is printed.
_COMPUTED = r"`(?:r|\{\w+\})[ ][^`\n]{1,500}`"
# Pieces of a formula in which a dollar closes nothing.
_ESCAPED = rf"\\(?:text\w{{0,6}}|mbox)\{{[^{{}}\n]{{0,300}}\}} | \\[^\n] | \\ | {_COMPUTED}"
# One piece of an inline formula, and of a display.
_IN_LINE = rf"[^\\$`\n]++ | {_ESCAPED} | {_SAME_PARAGRAPH}"
_IN_DISPLAY = rf"[^\\$`\n{{]++ | {_ESCAPED} | [`{{] | {_SAME_DISPLAY}"
_ENVIRONMENTS = "|".join(sorted(DISPLAYS | INNER))
_DEFINERS = (
    "(?:re)?new(?:command|environment)|providecommand|newtheorem|DeclareMathOperator"
    "|DeclarePairedDelimiter|(?:New|Renew)DocumentCommand|[gex]?def|let|input|include|usepackage"
)
# Where a span may start. This is much faster to search for than `_SPAN`.
_OPENER = re.compile(r"[$`\\<{]|:(?:eq|math|num|label|ref|cite)")
# The groups by which a span is known (its `lastgroup`):
#   comment, hidden: a comment of HTML or of Liquid (Jekyll's templates)
#   listing, code, argument: a block of code, inline code, or the argument of a MyST role
#   dollars, liquid, environment, brackets, doubled_brackets: a display
#   dollar, github, liquid_inline, parentheses, doubled_parentheses: an inline formula
#   unclosed: the opener of a display that has no closer
#   command, block: a TeX definition or include, or one end of any other environment
#   include, jekyll: an include of Quarto or of Jekyll
#   escape: an escaped character, which opens nothing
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
        (?>[ \t]*(?:\n[ \t]*)?{braces_pattern(12)}|[ ]?\[[^]\n]{{0,100}}\]|\#\d)*+)
    | \\(?P<edge>begin|end)\{{(?P<block>[\w*]+)\}}
    | \{{\{{<\s*include\s+["']?(?P<include>[^\n"'>]{{1,300}}?)["']?\s*>\}}\}}
    | \{{%-?\s*include(?:_relative)?\s+(?P<jekyll>[\w./-]+\.(?:md|markdown|tex))\s*-?%\}}
    | (?P<escape>\\[\\$`<{{])""",
    re.VERBOSE | re.DOTALL,
)
_TEX_COMMAND = re.compile(r"\\[a-zA-Z]")
# These tell prose between two prices, or in escaped brackets, from a formula.
_SENTENCE = re.compile(r"^\s*[\d.,;)]|[a-zA-Z]{3,}[.,]?\s+[a-zA-Z]{2}|^\W*$")
_WORD = re.compile(r"\s[a-z]{2,}\s")
_MATHEMATICAL = re.compile(r"[\\=^_<>+\n]")


def _is_real_span(span: re.Match[str]) -> bool:
    """Whether a match is a span, and not prose that only looks like one."""
    if span.lastgroup == "dollar":
        # Pandoc's rule keeps prices out. Jupyter and MathJax also allow spaces inside the dollars.
        # "$2x$" and "$ x + y $" are formulas. The first pair in "$5 for each $x$" is not.
        inside = span["dollar"]
        padded = inside != inside.strip()
        after_price = inside[0].isdigit() and not re.search(r"[=^\\]", inside)
        is_prose = after_price or (_SENTENCE.search(inside) and not _TEX_COMMAND.search(inside))
        return not (is_prose and (padded or (after_price and _WORD.search(inside))))
    if span.lastgroup == "brackets":  # `\[1\]` is only a pair of escaped brackets.
        return bool(_MATHEMATICAL.search(span["brackets"]))
    return span.lastgroup != "escape"


def spans_in(text: str, start: int, end: int, limit: int) -> Iterator[re.Match[str]]:
    """Yield the spans that open between `start` and `end`, and close before `limit`."""
    while opener := _OPENER.search(text, start, max(start, end)):
        span = _SPAN.match(text, opener.start(), limit)
        if span and _is_real_span(span):
            yield span
            start = span.end()
        else:
            start = span.end() if span and span.lastgroup == "escape" else opener.start() + 1


MAX_BLOCK_DEPTH = 60
# An option of a MyST directive, such as `:label: name`.
OPTION = re.compile(r"[ \t>]*:([\w-]+):(?!`)(.*)")

# The blocks that a fence may end without a blank line.
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]
_UNDERLINE = re.compile(r"(?:(=+)|-+)[ \t]*")
_DIVISION = re.compile(r":{3,}[ \t]*(.*?)[ \t:]*")
_DIRECTIVE = re.compile(r"\{([a-zA-Z][\w:-]*)")
# Lists of other dialects and HTML indent their prose, and CommonMark would take it for code.
_INDENTED_PROSE = re.compile(r"\$\$|\\\[|\\begin\{|[^$]*\$[^$]*\\[a-zA-Z]{2}[^$]*\$")
# The chunks of knitr that hold prose, and the directives of MyST that do not.
_PROSE_CHUNKS = name_set(
    "theorem lemma corollary proposition conjecture definition example exercise hypothesis proof"
    " remark solution block block2 asis"
)
_CODE_DIRECTIVES = name_set(
    "math include code code-block code-cell sourcecode literalinclude raw eval-rst mermaid graphviz"
    " toctree bibliography tikz r python julia bash sh sql stan ojs dot"
)


def directive_in(info: str) -> str:
    """Return the `note` of a fence that opens with `{note} Title`, or ""."""
    return match[1].lower() if (match := _DIRECTIVE.match(info.strip())) else ""


# In markdown-it's state, line n runs from offset bMarks[n] to eMarks[n]. tShift[n] is the length of
# its indent in characters, and sCount[n] is that in columns.
def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


# A rule of markdown-it returns whether its block starts at line `first`. Unless it is `silent`, it
# also pushes the block and moves `state.line` past it.


def _paragraph(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Match a paragraph. It runs on through a display, even if a row starts like a list."""
    terminators = state.md.block.ruler.getRules("paragraph")
    parent, state.parentType = state.parentType, "paragraph"
    limit = state.eMarks[end - 1]
    spans: list[re.Match[str]] = []
    line, underline = first, None
    while True:
        start = max(state.bMarks[line], spans[-1].end() if spans else 0)
        spans += spans_in(state.src, start, state.eMarks[line], limit)
        line += 1
        if line >= end:
            break
        if spans and spans[-1].end() > state.eMarks[line - 1]:  # A span runs on into this line.
            continue
        if state.isEmpty(line):
            break
        if state.sCount[line] >= 0 and not state.is_code_block(line):
            if line == first + 1 and (underline := _UNDERLINE.fullmatch(_line(state, line))):
                break
            if any(terminator(state, line, end, True) for terminator in terminators):
                break
    block = state.push("title" if underline else "prose", "", 0)
    lines = [(state.bMarks[n] + state.tShift[n], state.eMarks[n]) for n in range(first, line)]
    block.map = [first, line]
    block.meta = {"lines": lines, "spans": spans, "level": 1 if underline and underline[1] else 2}
    state.line = line + 1 if underline else line
    state.parentType = parent
    return True


def _indented(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Match indented text that holds a formula as a paragraph, and not as code."""
    is_prose = state.is_code_block(first) and _INDENTED_PROSE.match(_line(state, first))
    return bool(is_prose) and _paragraph(state, first, end, silent)


def _division(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Match one `:::` line. Pandoc nests these with any number of colons, so none are paired."""
    text = _line(state, first)
    match = _DIVISION.fullmatch(text[:500]) if text.startswith(":::") else None
    if not match:
        return False
    if not silent:
        is_code = directive_in(match[1]) in _CODE_DIRECTIVES
        closers = (n for n in range(first + 1, end) if _line(state, n).startswith(":::"))
        state.line = min(next(closers, end) + 1, end) if is_code else first + 1
        block = state.push("fence" if is_code else "division", "", 0)
        block.info, block.map, block.markup = match[1], [first, state.line], ":::"
        if not is_code:
            state.line = _after_options(state, state.line, end)
    return True


def _after_options(state: StateBlock, line: int, end: int) -> int:
    """Return the first line after a directive's options."""
    if line < end and _line(state, line).rstrip() == "---":
        closers = (n for n in range(line + 1, min(end, line + 30)) if _line(state, n) == "---")
        return next(closers, line) + 1
    while line < end and OPTION.match(_line(state, line)):
        line += 1
    return line


def _fence(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Match a fence, and parse its content as Markdown if it is a directive that holds prose."""
    if not fence(state, first, end, silent):
        return False
    if silent:
        return True
    block, after = state.tokens[-1], state.line
    name = directive_in(block.info)
    is_prose = name in _PROSE_CHUNKS if state.env["chunks"] else name not in _CODE_DIRECTIVES
    if name and is_prose:
        closed = after - 1 > first and _line(state, after - 1).startswith(block.markup)
        last = after - 1 if closed else after
        block.type, state.level = "directive_open", state.level + 1
        outer, state.lineMax = state.lineMax, last
        state.md.block.tokenize(state, _after_options(state, first + 1, last), last)
        state.push("directive_close", "", -1).info = block.info
        state.line, state.lineMax = after, outer
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_BLOCK_DEPTH + 2})
    parser.use(front_matter_plugin).use(footnote_plugin).use(admon_plugin).use(myst_block_plugin)
    rules = parser.block.ruler
    rules.disable(["html_block", "lheading", "reference"])
    rules.at("paragraph", _paragraph)
    rules.at("fence", _fence, {"alt": _INTERRUPTS})
    rules.before("code", "indented", _indented)
    rules.before("fence", "division", _division, {"alt": _INTERRUPTS})
    return parser


def blocks_of(text: str, chunks: bool) -> list[Block]:
    """Parse the text. With `chunks`, a fence such as `{name}` is knitr's or Quarto's chunk.

    Without, it is MyST's directive.
    """
    parser, blocks = _parser(), list[Block]()
    parser.block.parse(text, parser, {"chunks": chunks}, blocks)
    return blocks
