"""Reads one paragraph of Markdown, and hands its formulas to TeX.

A *span* is a part of a paragraph that is not prose, such as a formula or code. It is a match of
`blocks._SPAN`, whose last group names its kind. `ParagraphReader._span` acts on each kind, and
`plain_words` removes the markup between spans. So "**Let** $x > 0$" gives the word "Let" and one
formula. Both go to `out`, the document that is being built.

A `Token` is a text with its `start` and `end` in the file. Kramdown (of Jekyll) and Documenter (of
Julia) are dialects of Markdown that write formulas in their own ways.
"""

import html
import re
from collections.abc import Callable, Iterator, Sequence

from sharpen_sym.documents.document import RUN_IN, is_run_in
from sharpen_sym.documents.tex.formulas import FORMATTING
from sharpen_sym.documents.tex.lexer import IGNORED, Lexer
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.syntax.source import Source, Token

# Inline markup. The named groups are references, escapes, entities and tags that leave some text.
# The other alternatives leave none: tags, footnotes and citations, the brackets and targets of
# links, attributes, emphasis, and TeX's commands and braces.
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


def _replacement(markup: re.Match[str]) -> str:
    """Return the text that stands for a piece of markup."""
    match kind := markup.lastgroup:
        case None:
            return ""
        case "escaped":
            return markup[kind]
        case "entity":
            return html.unescape(markup[kind])
    return _SIGNS.get(kind) or rf"\eqref{{{markup[kind]}}}"


def plain_words(typed: Token) -> Iterator[Token]:
    """Yield the pieces of the text without its markup, each with its range."""
    text, source, base, _ = typed
    start = 0
    for markup in _MARKUP.finditer(text):
        if start < markup.start():
            yield Token(text[start : markup.start()], source, base + start, base + markup.start())
        if replacement := _replacement(markup):
            yield Token(replacement, source, base + markup.start(), base + markup.end())
        start = markup.end()
    if start < len(text):
        yield Token(text[start:], source, base + start, base + len(text))


# Names of groups in `blocks._SPAN`.
_DISPLAYS = ("dollars", "liquid", "environment", "brackets", "doubled_brackets")
_INLINE = ("dollar", "github", "liquid_inline", "parentheses", "doubled_parentheses")
_REFERENCES = ("eq", "eqref", "ref", "numref", "prf:ref")
# Emphasis that may be a title: its opening mark, its text, and any stop after it.
_RUN_IN = re.compile(
    r"(\*\*\*|\*\*|__|\*|_|<b>|<strong>)([^$`*_<\n]{1,100})(?:\1|</\w+>)[ ]?([.:]?)"
)
# A label after a display: `{#eq-x}` or `(name)`.
_LABEL = re.compile(r"\s*\{\s*#([\w:.-]+)[^{}\n]*\}|[ \t]*\(([\w:.-]+)\)[ \t]*(?=\n|\Z)")
_TABLE_RULE = re.compile(r"[ |:+=-]*--[ |:+=-]*")
# Kramdown takes a backslash from these before MathJax sees them, except between double dollars.
_ESCAPE = re.compile(r"\\(\\[{}]|[_*])|\\\\(\\\\)")
# Kramdown also writes inline formulas between double dollars.
_DOUBLE_DOLLARS = re.compile(r"\S[ \t]*\$\$[^$\n]+\$\$[ ,.]")


class ParagraphReader:
    """Reads the paragraphs of one file, whose dialect it guesses from the whole text."""

    def __init__(
        self, source: Source, tex: ProseReader, include: Callable[[str, Token], None]
    ) -> None:
        self.source, self.tex, self.out, self.include = source, tex, tex.out, include
        typed = source.typed
        is_markdown = source.file.lower().endswith((".md", ".markdown"))
        is_jekyll = "\nlayout:" in typed[:2000] or "{%" in typed
        self.kramdown = is_markdown and (is_jekyll or len(_DOUBLE_DOLLARS.findall(typed)) > 4)
        self.documenter = is_markdown and bool(re.search(r"```@\w|``[^`\n]{0,80}\\[a-z]", typed))
        self._text, self._base = "", 0  # the current paragraph, and its offset in the source

    def _slice(self, start: int, end: int) -> Token:
        return Token(self._text[start - self._base : end - self._base], self.source, start, end)

    def join_lines(self, lines: Sequence[tuple[int, int]]) -> Token:
        """Make these lines the current paragraph, with spaces for the marks of quotes and lists."""
        self._base = position = lines[0][0]
        pieces: list[str] = []
        for start, end in lines:
            pieces.append("\n".ljust(start - position) if pieces else "")
            pieces.append(self.source.typed[start:end])
            position = end
        self._text = "".join(pieces)
        return self._slice(self._base, position)

    def read(self, lines: Sequence[tuple[int, int]], spans: Sequence[re.Match[str]]) -> None:
        """Read a paragraph, given the ranges of its lines and the spans that `blocks` found."""
        whole = self.join_lines(lines)
        has_rule = any(_TABLE_RULE.fullmatch(self._slice(*row).text[:300]) for row in lines[1:3])
        is_table = has_rule and "|" in whole.text
        if is_table:
            self.out.begin("tabular", whole._replace(end=whole.start))
        position = self._title(whole)
        for span in spans:
            self._words(self._slice(position, span.start()), is_table)
            position = self._span(span, whole)
        self._words(self._slice(position, whole.end), is_table)
        self.out.paragraph()
        if is_table:
            self.out.end("tabular")

    def _title(self, whole: Token) -> int:
        """Read any title that opens the paragraph, and return the offset after it."""
        if not (opening := _RUN_IN.match(whole.text)):
            return whole.start
        following = opening[3] or whole.text[opening.end() : opening.end() + 1].strip("\n")
        if not is_run_in(opening[2].strip(), following, bold=len(opening[1]) > 1):
            return whole.start
        self.out.heading(RUN_IN, opening[2], whole._replace(end=whole.start))
        return whole.start + opening.end()

    def _words(self, typed: Token, is_table: bool) -> None:
        start = typed.start
        for row in typed.text.split("\n") if is_table else [typed.text]:
            if start > typed.start:
                self.out.paragraph()
            if not (is_table and _TABLE_RULE.fullmatch(row[:300])):
                cells = row.replace("|", " ") if is_table else row
                for words in plain_words(Token(cells, self.source, start, start + len(row))):
                    self.out.words(words)
            start += len(row) + 1

    def _span(self, span: re.Match[str], whole: Token) -> int:
        """Read a span, and return the offset at which the words go on."""
        kind, typed = span.lastgroup or "", self._slice(*span.span())
        inside = self._slice(*span.span(kind))
        if kind in _DISPLAYS:
            return self._display(inside, typed, whole, kind)
        match kind:
            case _ if kind in _INLINE or (span["ticks"] == "``" and self.documenter):
                self.formula(inside if kind == "github" else self._unescape(inside), typed, False)
            case "argument":
                self._role(span["role"], inside, typed)
            case "code":
                is_computed = inside.text.startswith(("r ", "{"))
                self.out.quote(inside._replace(text="…") if is_computed else inside)
            case "listing":
                self.out.code.append(typed)
            case "comment":
                self.out.comment(typed)
                if not typed.text.endswith("-->"):
                    self.out.omit(typed, "the comment is never closed, so the rest was left out")
            case "unclosed":
                self.out.omit(typed._replace(end=typed.start + 80), "the formula is never closed")
            case "command":
                self.latex(typed)
            case "block":
                self._environment(span["edge"], inside.text.removesuffix("*"), typed)
            case "include" | "jekyll":
                self.include(inside.text, typed)
        return span.end()

    def _environment(self, edge: str, name: str, at: Token) -> None:
        if edge == "end":
            self.out.end(name.lower())
        elif name not in FORMATTING:
            self.out.begin(name.lower(), at)

    def _role(self, role: str, argument: Token, typed: Token) -> None:
        """Read a MyST role, such as {math} or {eq}."""
        if role == "math":
            self.formula(argument, typed, False)
        elif role == "eqlabel":
            self.out.label(typed._replace(text=rf"\label{{{argument.text}}}"))
        elif role in _REFERENCES:
            name = argument.text.rpartition("<")[2].removesuffix(">")
            self.out.words(typed._replace(text=rf"\eqref{{{name}}}"))
        elif not role.startswith(("cite", "label")):
            self.out.words(argument)

    def _display(self, inside: Token, typed: Token, whole: Token, kind: str) -> int:
        """Read a display and any label after it, and return the offset after them."""
        start, end = typed.start - self._base, typed.end - self._base
        before = whole.text[max(0, start - 40) : start].rpartition("\n")[2]
        after = whole.text[end : end + 40].partition("\n")[0]
        in_line = bool(before.strip() or after.strip(" .,")) and r"\begin{al" not in inside.text
        # In Kramdown, the formula of "let $$x$$ be" is inline, as its line has other text.
        self.formula(inside, typed, not (self.kramdown and kind == "dollars" and in_line))
        if not (label := _LABEL.match(whole.text, end)):
            return typed.end
        at = self._slice(typed.end, self._base + label.end())
        self.out.label(at._replace(text=rf"\label{{{label[1] or label[2]}}}"))
        return at.end

    def _unescape(self, inside: Token) -> Token:
        if not self.kramdown:
            return inside
        text = _ESCAPE.sub(lambda m: (m[1] or m[2]).rjust(len(m[0]), IGNORED), inside.text)
        return inside._replace(text=text)

    def formula(self, inside: Token, typed: Token, display: bool) -> None:
        """Read the formula `inside`. `typed` also covers its delimiters."""
        lexer = Lexer(self.source, self.out, inside.text, inside.start, markdown=True)
        self.tex.formula(lexer, typed, display)

    def latex(self, typed: Token) -> None:
        """Read a piece of raw LaTeX."""
        with self.tex.engine.reading(Lexer(typed.source, self.out, typed.text, typed.start)):
            self.tex.read()
