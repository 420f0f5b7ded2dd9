"""Gathers the tokens of one formula, without what only says how to set it."""

import re
from collections.abc import Callable

from sharpen_sym.documents.tex.engine import Expander
from sharpen_sym.documents.tex.environments import (
    CLOSE,
    DISPLAYS,
    LOOKS,
    OPEN,
    SETTINGS,
    listed,
    name_in,
)
from sharpen_sym.documents.tex.lexer import PAR
from sharpen_sym.documents.tex.macros import Macro
from sharpen_sym.documents.tex.stream import Stream, spanning, spelled
from sharpen_sym.syntax.source import Token

INTERTEXT = r"\intertext"
SKIPS = listed(r"\hspace \mspace \kern \mkern \hskip \mskip \vskip \raise \lower")

_TEXTS = listed(
    r"\text \mbox \textrm \textnormal \textit \textbf \textsf \texttt \textup \textsc \emph"
)
_DOLLARS = ("$", r"\(", r"\)", r"\begin{math}", r"\end{math}")
_SILENT = (r"\relax", r"\begingroup", r"\endgroup", r"\NoValue")
# None of these can stand in a formula, so its closing delimiter must be missing.
_OUTSIDE = listed(r"\[ \chapter \section \subsection \subsubsection \item")
_ARGUMENTS = {r"\frac": 2, r"\binom": 2} | dict.fromkeys(
    listed(r"\sqrt \hat \widehat \bar \overline \tilde \widetilde \vec \dot \mathbf \boldsymbol"), 1
)
_LENGTH = re.compile(r"[-+ ]*(?:[\d.,]+ ?(?:[a-z]{2}|\\[a-zA-Z]+)|\\jot|\\[a-z]*skip[a-z]*)")
_WIDTH = re.compile(r"(\d+\.?\d*|\.\d+) ?([a-z]{2}|\\[a-z]+width)")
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
_CLAUSE_GAP = 8  # points
_POSITION = re.compile("[tbclr]")


def skip_settings(stream: Stream, name: str) -> None:
    for letter in SETTINGS.get(name, ""):
        (stream.optional if letter == "o" else stream.argument)()


def skip_option(stream: Stream, pattern: re.Pattern[str] = _LENGTH) -> None:
    """Drop `[2pt]`, but not the `[a + b]` that starts a row."""
    if opener := stream.accept("["):
        stream.push([opener])
        option = stream.optional()
        if option is not None and not pattern.fullmatch(spelled(option)):
            stream.push([opener, *option, stream.reach])


def skip_length(stream: Stream) -> bool:
    """Whether it is as wide as the gap between two clauses."""
    stream.accept("*")
    length = _WIDTH.fullmatch(_length(stream))
    return bool(length and float(length[1]) * _POINTS.get(length[2], 300) >= _CLAUSE_GAP)


def _length(stream: Stream) -> str:
    if (group := stream.between("{", "}")) is not None:
        return spelled(group)
    taken: list[Token] = []
    while len(taken) < 12 and not _LENGTH.fullmatch(spelled(taken)) and (token := stream.take()):
        taken.append(token)
    if not _LENGTH.fullmatch(spelled(taken)):
        stream.push(taken)
    return spelled(taken)


class Gatherer:
    """Reads up to `closer`, or to the end of the text if that is empty."""

    def __init__(self, engine: Expander, closer: str = "", environment: str = "") -> None:
        self.engine, self.stream = engine, engine.stream
        self.closer, self.environment = closer, environment
        self.tokens: list[Token] = []
        self._braces: list[tuple[bool, bool]] = []  # the two modes outside each open one
        self._in_text = False  # within `\text`, where a dollar does not end the formula
        self._inner: list[str] = []

    def gather(self) -> Token | None:
        r"""Give the token that ends it: the closer or `\intertext`, or None if there is none."""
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
        if text == PAR:
            ends_soon = self.stream.peek().startswith(("$", "&", "=", r"\end{"))
            return self.closer in _DOLLARS or (self.closer == "$$" and not ends_soon)
        if text.startswith(r"\end{"):
            return not self._inner and text not in _DOLLARS
        return text in _OUTSIDE or text.replace("begin", "end", 1) == self.closer != text

    def _space(self, token: Token) -> None:
        if self.tokens and self.tokens[-1].text != " ":
            self.tokens.append(token if token.text == " " else token._replace(text=" "))

    def _open(self, token: Token) -> None:
        self._braces.append((self.engine.in_math, self._in_text))
        last = [each.text for each in self.tokens[-2:] if each.text != " "]
        if last and last[-1] in _TEXTS:
            self.engine.in_math, self._in_text = False, True
        self.tokens.append(token)

    def _close(self, token: Token) -> None:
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
            self.tokens.append(spanning(token, self.stream.reach)._replace(text=r"\quad"))
        else:
            self._space(token)

    def _begin(self, token: Token) -> None:
        name = name_in(token.text)
        self._inner.append(name)
        skip_settings(self.stream, name)
        skip_option(self.stream, _POSITION)
        if name in DISPLAYS:  # Markdown puts these between dollars.
            self.environment = name
            if any(each.text == "&" for each in self.tokens[-200:]):
                self.tokens.append(token._replace(text="\\\\"))
        elif name not in LOOKS:
            self.tokens.append(token._replace(text=rf"\begin{{{name}}}"))

    def _end(self, token: Token) -> None:
        name = name_in(token.text)
        del self._inner[-1:]
        if name not in DISPLAYS | LOOKS:
            self.tokens.append(token._replace(text=rf"\end{{{name}}}"))

    def _command(self, token: Token) -> None:
        r"""In `\frac\a\b`, each macro is a whole argument, however much it stands for."""
        stream = self.stream
        arguments: list[Token] = []
        for remaining in reversed(range(_ARGUMENTS[token.text])):
            if not (first := stream.solid()):
                break
            meaning = self.engine.meanings.get(first.text)
            if isinstance(meaning, Macro) and not meaning.parameters and _is_whole(meaning):
                arguments += [first._replace(text="{"), first, first._replace(text="}")]
            elif first.text == "{" and remaining and (group := stream.until("}")) is not None:
                arguments += [first, *group, stream.reach]
            else:
                arguments.append(first)
        stream.push(arguments)
        self.tokens.append(token)

    def emit(self, opener: Token, last: Token, display: bool) -> None:
        if self.tokens:
            self.engine.out.math(self.tokens, spanning(opener, last), display, self.environment)


def _is_whole(macro: Macro) -> bool:
    """It does not end with a command that waits for an argument."""
    return len(macro.body) > 1 and macro.body[-1] not in _ARGUMENTS


_RULES: dict[str, Callable[[Gatherer, Token], None]] = {
    **dict.fromkeys([" ", PAR], Gatherer._space),
    **dict.fromkeys(_DOLLARS, Gatherer._dollar),
    **dict.fromkeys(SKIPS, Gatherer._skip),
    **dict.fromkeys(_ARGUMENTS, Gatherer._command),
    **dict.fromkeys([*_SILENT, OPEN + "{}", CLOSE + "{}"], lambda gatherer, token: None),
    "{": Gatherer._open,
    "}": Gatherer._close,
    "\\\\": Gatherer._row,
    r"\begin{}": Gatherer._begin,
    r"\end{}": Gatherer._end,
}
