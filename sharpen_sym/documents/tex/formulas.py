r"""Knows which environments hold formulas, and collects the expanded tokens of one formula.

The first half groups LaTeX's environments by how they are read. Add a new one to its group.

The second half is `FormulaReader`. It takes tokens from the `engine`, which expands macros, up to
the *closer*, such as `$` or `\end{align}`. Most tokens are kept as they are. `_RULES`, at the end,
lists those that need more: `\\[2pt]` becomes `\\`, and `\hspace{1cm}` becomes `\quad`.
"""

import re
from collections.abc import Callable

from sharpen_sym.documents.tex.engine import Expander, Macro
from sharpen_sym.documents.tex.lexer import PAR, Stream, extend_to, join_texts
from sharpen_sym.syntax.source import Token

# Environments


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Displayed formulas.
DISPLAYS = name_set(
    "equation align alignat xalignat xxalignat flalign gather multline eqnarray displaymath dmath"
    " dgroup IEEEeqnarray empheq subeqnarray"
)
# Tokens that open a formula.
OPENERS = name_set(r"$ \[ \(") | {rf"\begin{{{n}{star}}}" for n in DISPLAYS for star in ("", "*")}
# These belong inside a formula. MathJax also takes them for a display of their own.
INNER = name_set("aligned alignedat gathered split cases array matrix pmatrix bmatrix vmatrix")
# The content of these three groups is not read as TeX.
CODE = name_set(
    "verbatim Verbatim BVerbatim LVerbatim semiverbatim spverbatim lstlisting minted alltt Sinput"
    " Soutput Scode Code CodeInput CodeOutput Highlighting pycode"
)
COMMENTS = name_set("comment filecontents CCSXML")
DRAWINGS = name_set("tikzpicture tikzcd picture pspicture circuitikz pgfpicture")
# These change the look of their text, and so neither end a paragraph nor open a block.
FORMATTING = name_set(
    "document center flushleft flushright tiny scriptsize footnotesize small normalsize large Large"
    " em samepage sloppypar singlespace doublespace spacing subequations linenomath widetext"
    " knitrout kframe Schunk CodeChunk landscape fleqn"
)
# These keep their meaning, however a style redefines them.
STANDARD = DISPLAYS | INNER | CODE | name_set("document proof itemize enumerate subequations")
# The arguments that only say how to set it: `o` is optional and `m` mandatory.
LAYOUT_ARGUMENTS = {
    name: arguments
    for arguments, names in {
        "o": "figure table itemize enumerate description algorithm algorithmic columns frame"
        " tcolorbox mdframed dmath dgroup compactitem compactenum inparaenum",
        "m": "alignat xalignat xxalignat subarray multicols spacing thebibliography adjustbox",
        "om": "array alignedat tabular longtable column subfigure IEEEeqnarray IEEEeqnarraybox"
        " empheq deluxetable",
        "mm": "tabularx tabulary list",
        "ooom": "minipage",
        "omom": "wrapfigure",
    }.items()
    for name in names.split()
}
# Markers around the text of an environment that the author defined. No text is spelled so.
OPEN, CLOSE = r"\open block", r"\close block"


def name_in(text: str) -> str:
    r"""The name in `\begin{name}`, without a star."""
    return text[text.index("{") + 1 : -1].removesuffix("*")


# The tokens of one formula

INTERTEXT = r"\intertext"
# Commands that take a length.
SKIPS = name_set(r"\hspace \mspace \kern \mkern \hskip \mskip \vskip \raise \lower")

_TEXTS = name_set(
    r"\text \mbox \textrm \textnormal \textit \textbf \textsf \texttt \textup \textsc \emph"
)
_DOLLARS = ("$", r"\(", r"\)", r"\begin{math}", r"\end{math}")
_SILENT = (r"\relax", r"\begingroup", r"\endgroup", r"\NoValue")
# None of these can stand in a formula, so its closing delimiter must be missing.
_OUTSIDE = name_set(r"\[ \chapter \section \subsection \subsubsection \item")
# How many arguments a command takes, for `_wrap_arguments`.
_ARGUMENTS = {r"\frac": 2, r"\binom": 2} | dict.fromkeys(
    name_set(r"\sqrt \hat \widehat \bar \overline \tilde \widetilde \vec \dot \mathbf \boldsymbol"),
    1,
)
# Any length, such as `-2pt`; and one whose size `_POINTS` can estimate.
_LENGTH = re.compile(r"[-+ ]*(?:[\d.,]+ ?(?:[a-z]{2}|\\[a-zA-Z]+)|\\jot|\\[a-z]*skip[a-z]*)")
_WIDTH = re.compile(r"(\d+\.?\d*|\.\d+) ?([a-z]{2}|\\[a-z]+width)")
# The rough size of each unit of length, in points.
_POINTS = {
    "pt": 1,
    "bp": 1,
    "px": 1,
    "mu": 0.55,
    "mm": 2.8,
    "ex": 4.3,
    "em": 10,
    "cm": 28,
    "in": 72,
}
_MIN_QUAD_POINTS = 8  # a space this wide is read as `\quad`
_POINTS_OF_OTHER_UNITS = 300  # such as `\textwidth`
_POSITION = re.compile("[tbclr]")


def skip_layout_arguments(stream: Stream, name: str) -> None:
    for letter in LAYOUT_ARGUMENTS.get(name, ""):
        if letter == "o":
            stream.optional()
        else:
            stream.argument()


def skip_option(stream: Stream, pattern: re.Pattern[str] = _LENGTH) -> None:
    """Drop `[2pt]`, but not the `[a + b]` that starts a row."""
    if opener := stream.accept("["):
        stream.push([opener])
        option = stream.optional()
        if option is not None and not pattern.fullmatch(join_texts(option)):
            stream.push([opener, *option, stream.last_token])


def skip_length(stream: Stream) -> bool:
    """Drop a length, and return whether it is as wide as the gap between two clauses."""
    stream.accept("*")
    length = _WIDTH.fullmatch(_take_length(stream))
    if not length:
        return False
    number, unit = length.groups()
    return float(number) * _POINTS.get(unit, _POINTS_OF_OTHER_UNITS) >= _MIN_QUAD_POINTS


def _take_length(stream: Stream) -> str:
    if (group := stream.between("{", "}")) is not None:
        return join_texts(group)
    taken: list[Token] = []
    while len(taken) < 12 and not _LENGTH.fullmatch(join_texts(taken)) and (token := stream.take()):
        taken.append(token)
    if not _LENGTH.fullmatch(join_texts(taken)):
        stream.push(taken)
    return join_texts(taken)


class FormulaReader:
    """Reads a formula into `tokens`, up to `closer` or, if that is empty, to the end."""

    def __init__(self, engine: Expander, closer: str = "", environment: str = "") -> None:
        self.engine, self.stream = engine, engine.stream
        self.closer, self.environment = closer, environment
        self.tokens: list[Token] = []
        self._braces: list[tuple[bool, bool]] = []  # (in_math, _in_text) outside each open one
        self._in_text = False  # within `\text`, where a dollar does not end the formula
        self._environments: list[str] = []  # those that are open inside the formula

    def read(self) -> Token | None:
        r"""Read on, and return the closer or the `\intertext` that ends the tokens, or None."""
        engine, stream, rules = self.engine, self.stream, _RULES
        self.tokens = tokens = []
        engine.in_math = True
        while token := engine.next():
            text = token.text
            if len(text) == 1 and text not in "{}$ ":
                tokens.append(token)
                if not stream.pending:
                    tokens += stream.lexer.signs()
            elif text in "{} ":
                rules[text](self, token)
            elif text == INTERTEXT or self._closes(text):
                break
            elif self.closer and self._is_outside(text):
                stream.push([token])
                token = None
                break
            else:
                # `\begin{cases}` is looked up as `\begin{}`.
                rule = rules.get(text) or rules.get(text.partition("{")[0] + "{}")
                if rule:
                    rule(self, token)
                else:
                    tokens.append(token)
        engine.in_math = False
        while tokens and tokens[-1].text == " ":
            tokens.pop()
        return token

    def _closes(self, text: str) -> bool:
        if text in _DOLLARS and self._in_text:
            return False
        if self.closer == "$$":
            return text == r"\]" or (text == "$" and bool(self.stream.accept("$", spaces=False)))
        return text == self.closer or (self.closer in _DOLLARS and text in ("$", r"\)"))

    def _is_outside(self, text: str) -> bool:
        """Whether the token shows that the formula was left without its closer."""
        if text == PAR:
            ends_soon = self.stream.peek().startswith(("$", "&", "=", r"\end{"))
            return self.closer in _DOLLARS or (self.closer == "$$" and not ends_soon)
        if text.startswith(r"\end{"):
            return not self._environments and text not in _DOLLARS
        begins_again = text != self.closer and text.replace("begin", "end", 1) == self.closer
        return text in _OUTSIDE or begins_again

    def _space(self, token: Token) -> None:
        if self.tokens and self.tokens[-1].text != " ":
            self.tokens.append(token if token.text == " " else token._replace(text=" "))

    def _open_brace(self, token: Token) -> None:
        self._braces.append((self.engine.in_math, self._in_text))
        last = [each.text for each in self.tokens[-2:] if each.text != " "]
        if last and last[-1] in _TEXTS:
            self.engine.in_math, self._in_text = False, True
        self.tokens.append(token)

    def _close_brace(self, token: Token) -> None:
        self.engine.in_math, self._in_text = self._braces.pop() if self._braces else (True, False)
        self.tokens.append(token)

    def _dollar(self, token: Token) -> None:
        self.engine.in_math = not (self.engine.in_math and self._in_text)
        self.tokens.append(token._replace(text="$"))

    def _row(self, token: Token) -> None:
        self.stream.accept("*", spaces=False)
        skip_option(self.stream)
        self.tokens.append(token)

    def _skip(self, token: Token) -> None:
        is_wide = skip_length(self.stream) and token.text not in (r"\raise", r"\lower")
        if is_wide:
            self.tokens.append(extend_to(token, self.stream.last_token)._replace(text=r"\quad"))
        else:
            self._space(token)

    def _begin(self, token: Token) -> None:
        name = name_in(token.text)
        self._environments.append(name)
        skip_layout_arguments(self.stream, name)
        skip_option(self.stream, _POSITION)
        if name in DISPLAYS:  # Markdown puts these between dollars.
            self.environment = name
            if any(each.text == "&" for each in self.tokens[-200:]):
                self.tokens.append(token._replace(text="\\\\"))
        elif name not in FORMATTING:
            self.tokens.append(token._replace(text=rf"\begin{{{name}}}"))

    def _end(self, token: Token) -> None:
        name = name_in(token.text)
        del self._environments[-1:]
        if name not in DISPLAYS | FORMATTING:
            self.tokens.append(token._replace(text=rf"\end{{{name}}}"))

    def _wrap_arguments(self, token: Token) -> None:
        r"""Put braces around the macros in `\frac\a\b`, as each is a whole argument."""
        stream = self.stream
        arguments: list[Token] = []
        for remaining in reversed(range(_ARGUMENTS[token.text])):
            if not (first := stream.take_nonspace()):
                break
            meaning = self.engine.meanings.get(first.text)
            if isinstance(meaning, Macro) and not meaning.parameters and _is_complete(meaning):
                arguments += [first._replace(text="{"), first, first._replace(text="}")]
            elif first.text == "{" and remaining and (group := stream.until("}")) is not None:
                arguments += [first, *group, stream.last_token]
            else:
                arguments.append(first)
        stream.push(arguments)
        self.tokens.append(token)

    def emit(self, opener: Token, last: Token, display: bool) -> None:
        """Add the formula to the document, unless it is empty."""
        if self.tokens:
            self.engine.out.math(self.tokens, extend_to(opener, last), display, self.environment)


def _is_complete(macro: Macro) -> bool:
    """Whether the body has several tokens, and ends with no command that needs an argument."""
    return len(macro.body) > 1 and macro.body[-1] not in _ARGUMENTS


_RULES: dict[str, Callable[[FormulaReader, Token], None]] = {
    **dict.fromkeys([" ", PAR], FormulaReader._space),
    **dict.fromkeys(_DOLLARS, FormulaReader._dollar),
    **dict.fromkeys(SKIPS, FormulaReader._skip),
    **dict.fromkeys(_ARGUMENTS, FormulaReader._wrap_arguments),
    **dict.fromkeys([*_SILENT, OPEN + "{}", CLOSE + "{}"], lambda reader, token: None),
    "{": FormulaReader._open_brace,
    "}": FormulaReader._close_brace,
    "\\\\": FormulaReader._row,
    r"\begin{}": FormulaReader._begin,
    r"\end{}": FormulaReader._end,
}
