"""Reads the text between formulas: words, headings, blocks and lists."""

import re
from collections.abc import Callable, Sequence

from sharpen_sym.documents.tex import environments as kinds
from sharpen_sym.documents.tex.engine import Expander
from sharpen_sym.documents.tex.formulas import (
    INTERTEXT,
    SKIPS,
    Gatherer,
    skip_length,
    skip_option,
    skip_settings,
)
from sharpen_sym.documents.tex.lexer import PAR, Lexer
from sharpen_sym.documents.tex.stream import spanning, spelled
from sharpen_sym.documents.tex.transcript import RUN_IN, is_run_in
from sharpen_sym.syntax.source import Token

_LEVELS = {r"\part": 0, r"\chapter": 0, r"\section": 1, r"\subsection": 2, r"\subsubsection": 3}
_LEVELS |= {r"\paragraph": RUN_IN, r"\subparagraph": RUN_IN}
_BOLD = {r"\textbf": True, r"\textsc": True, r"\emph": False, r"\textit": False}
_BOLD_SWITCHES = {r"\bf": True, r"\bfseries": True, r"\sc": True, r"\it": False, r"\em": False}
_CHARACTERS = {f"\\{sign}": sign for sign in "%$&#_{}"}
_CHARACTERS |= dict.fromkeys(["~", "&", "\\ ", r"\,", r"\;", r"\:", r"\quad", r"\qquad"], " ")
_CHARACTERS |= dict.fromkeys([r"\ldots", r"\dots"], "…") | {r"\newline": " ", "{": "", "}": ""}
_CHARACTERS |= {r"\textless": "<", r"\textgreater": ">", r"\texttimes": "×", r"\textminus": "−"}
_DISPLAY = re.compile(rf"\$\$|\\\[|\\begin\{{(?:{'|'.join(sorted(kinds.DISPLAYS))})\b")
_RESUME = "the end of an aside"  # a token that no text is spelled as


def _said(text: str) -> str:
    """What a token adds to the words."""
    if text.startswith(r"\Sexpr{"):
        return "…"
    return _CHARACTERS.get(text, text if text[0] != "\\" or text.startswith(r"\eqref{") else "")


class ProseReader:
    def __init__(self, engine: Expander) -> None:
        self.engine, self.stream, self.out = engine, engine.stream, engine.out
        self._label: list[Token] = []  # of a `subequations`, for its first display
        self._asides: list[Callable[[], None]] = []  # what to do when each ends

    def read(self) -> None:
        """Read on to the end of the text."""
        while True:
            if not self.stream.pending and (words := self.stream.lexer.words()):
                self.out.words(words)
            if not (token := self.engine.next()):
                return
            text = token.text
            if rule := _RULES.get(text) or _RULES.get(text.partition("{")[0] + "{}"):
                rule(self, token)
            elif said := _said(text):
                self.out.words(token if said == text else token._replace(text=said))

    def formula(self, lexer: Lexer, span: Token, display: bool) -> None:
        """Read a formula whose ends Markdown has found."""
        with self.engine.reading(lexer):
            self._gather(Gatherer(self.engine), span, display)
            self.read()

    def _gather(self, gatherer: Gatherer, opener: Token, display: bool) -> None:
        last = gatherer.gather()
        if last is None and gatherer.closer:
            self.out.omit(opener._replace(end=opener.start + 80), "the formula is never closed")
            return
        if display and gatherer.tokens:
            gatherer.tokens += self._label
            self._label = []
        gatherer.emit(opener, last or opener, display)
        if last and last.text == INTERTEXT:
            self._aside(self.stream.argument(), last, lambda: self._gather(gatherer, last, display))
        elif gatherer.closer in ("$", "$$", r"\)", r"\]"):
            self.engine.close_group()

    def _aside(self, words: Sequence[Token], at: Token, then: Callable[[], None]) -> None:
        self._asides.append(then)
        self.stream.push([at._replace(text=" "), *words, at._replace(text=_RESUME)])

    def _resume(self, _: Token) -> None:
        if self._asides:
            self._asides.pop()()

    def _delimiter(self, token: Token) -> None:
        doubled = token.text == "$" and self.stream.accept("$", spaces=False)
        closer = "$$" if doubled else {"$": "$", r"\(": r"\)", r"\[": r"\]"}[token.text]
        self.engine.open_group()
        self._gather(Gatherer(self.engine, closer), token, closer in ("$$", r"\]"))

    def _begin(self, token: Token) -> None:
        name, closer = kinds.name_in(token.text), token.text.replace("begin", "end", 1)
        if name in kinds.CODE | kinds.COMMENTS | kinds.DRAWINGS:
            self._pass_over(token, closer, name)
            self.engine.close_group()
            return
        if name not in kinds.DISPLAYS | {"math"}:
            self.stream.between("<", ">")
        if token.text == r"\begin{tabular*}":
            self.stream.argument()
        skip_settings(self.stream, name)
        if name in kinds.DISPLAYS | {"math"}:
            display = name != "math"
            self._gather(Gatherer(self.engine, closer, name * display), token, display)
        elif name == "document":
            self.out.drop_preamble()
        elif name == "subequations":
            while self.stream.accept(r"\label") and (label := self.stream.name()):
                self._label.append(self.stream.reach._replace(text=rf"\label{{{label}}}"))
        elif name not in kinds.LOOKS:
            self.out.begin(name.lower(), token)
            self._subtitle(token, "{}" if name in ("frame", "block") else "[]")

    def _subtitle(self, token: Token, brackets: str = "[]") -> None:
        if title := self.stream.between(brackets[0], brackets[1]):
            self.stream.push([*title, token._replace(text=PAR)])

    def _end(self, token: Token) -> None:
        if token.text == r"\end{document}":
            self.stream.pending.clear()
            self.stream.lexer.stop()
        self.out.end(kinds.name_in(token.text).lower())

    def _hidden(self, token: Token) -> None:
        name = self.stream.name()
        self._pass_over(token, rf"\end{{{name}}}", "Code" if token.text == r"\@code" else "comment")

    def _pass_over(self, token: Token, closer: str, name: str) -> None:
        pending, taken = self.stream.pending, []
        while pending and pending[-1].text != closer:
            taken.append(pending.pop())
        if pending:
            inside, closed = spanning(token, pending.pop())._replace(text=spelled(taken)), True
        else:
            inside, closed = self.stream.lexer.raw(closer)
        if not closed:
            self.out.omit(token, f"no {closer} follows, so the rest of the file was left out")
        elif name in kinds.DRAWINGS and _DISPLAY.search(inside.text):
            self.out.omit(token, "displays inside a drawing are not read")
        if name in kinds.CODE:
            self.out.code.append(inside)

    def _item(self, token: Token) -> None:
        if self.out.block == "item":
            self.out.end("item")
        self.out.begin("item", token)
        self.stream.between("<", ">")
        self.stream.push([*(self.stream.optional() or []), token._replace(text=" ")])

    def _title(self, tokens: Sequence[Token]) -> str:
        title, in_math = [], False
        with self.engine.reading(Lexer(self.stream.lexer.source, self.out, "")):
            self.stream.push(tokens)
            while token := self.engine.next():
                in_math ^= token.text == "$"
                title.append(token.text if in_math else _said(token.text))
        return "".join(title).strip()

    def _heading(self, token: Token) -> None:
        self.stream.between("<", ">")
        self.stream.accept("*")
        self.stream.optional()
        self.out.heading(_LEVELS[token.text], self._title(self.stream.argument()), token)

    def _emphasis(self, token: Token) -> None:
        stream = self.stream
        stream.between("<", ">", spaces=False)
        if self.out.in_paragraph or (token.text in _BOLD and not stream.accept("{")):
            return
        if token.text in _BOLD:
            self.engine.open_group()
        if (inside := stream.until("}", short=True)) is None:
            return
        closer, following = stream.reach, stream.peek()
        bold = (_BOLD | _BOLD_SWITCHES)[token.text]
        plain = len(inside) < 200 and not any(each.text in ("$", r"\(", r"\[") for each in inside)
        title = self._title(inside) if plain else ""
        if is_run_in(title, "" if following in (PAR, "\\\\") else following, bold):
            self.out.heading(RUN_IN, title, token)
            stream.accept(following if following in (":", ".") else ".")
            inside = []
        stream.push([*inside, closer])

    def _skip(self, token: Token) -> None:
        skip_length(self.stream)
        self.out.words(token._replace(text=" "))

    def _line(self, token: Token) -> None:
        self.stream.accept("*", spaces=False)
        skip_option(self.stream)
        if self.out.block.startswith(("tabular", "longtable")):
            self.out.paragraph()
        self.out.words(token._replace(text=" "))


_RULES: dict[str, Callable[[ProseReader, Token], None]] = {
    **dict.fromkeys(["$", r"\(", r"\["], ProseReader._delimiter),
    **dict.fromkeys(_LEVELS, ProseReader._heading),
    **dict.fromkeys(_BOLD | _BOLD_SWITCHES, ProseReader._emphasis),
    **dict.fromkeys([r"\@code", r"\@comment"], ProseReader._hidden),
    **dict.fromkeys([r"\end{}", kinds.CLOSE + "{}"], ProseReader._end),
    **dict.fromkeys(SKIPS, ProseReader._skip),
    kinds.OPEN + "{}": lambda reader, token: reader.out.begin(
        kinds.name_in(token.text).lower(), token
    ),
    PAR: lambda reader, _: reader.out.paragraph(),
    r"\begin{}": ProseReader._begin,
    r"\@subtitle": ProseReader._subtitle,
    r"\item": ProseReader._item,
    "\\\\": ProseReader._line,
    _RESUME: ProseReader._resume,
}
