"""Reads the text between formulas: words, headings, blocks and lists.

`_RULES`, at the end, says which method reads which token. Any other command is dropped, and its
arguments are read as words.
"""

import re
from collections.abc import Callable, Sequence

from sharpen_sym.documents.document import RUN_IN, is_run_in
from sharpen_sym.documents.tex import formulas
from sharpen_sym.documents.tex.engine import Expander
from sharpen_sym.documents.tex.formulas import (
    INTERTEXT,
    SKIPS,
    FormulaReader,
    skip_layout_arguments,
    skip_length,
    skip_option,
)
from sharpen_sym.documents.tex.lexer import PAR, Lexer, extend_to, join_texts
from sharpen_sym.syntax.source import Token

_LEVELS = {r"\part": 0, r"\chapter": 0, r"\section": 1, r"\subsection": 2, r"\subsubsection": 3}
_LEVELS |= {r"\paragraph": RUN_IN, r"\subparagraph": RUN_IN}
_IS_BOLD = {r"\textbf": True, r"\textsc": True, r"\emph": False, r"\textit": False}
_SWITCH_IS_BOLD = {r"\bf": True, r"\bfseries": True, r"\sc": True, r"\it": False, r"\em": False}
_CHARACTERS = {f"\\{sign}": sign for sign in "%$&#_{}"}
_CHARACTERS |= dict.fromkeys(["~", "&", "\\ ", r"\,", r"\;", r"\:", r"\quad", r"\qquad"], " ")
_CHARACTERS |= dict.fromkeys([r"\ldots", r"\dots"], "…") | {r"\newline": " ", "{": "", "}": ""}
_CHARACTERS |= {r"\textless": "<", r"\textgreater": ">", r"\texttimes": "×", r"\textminus": "−"}
_DISPLAY = re.compile(rf"\$\$|\\\[|\\begin\{{(?:{'|'.join(sorted(formulas.DISPLAYS))})\b")
_RESUME = "the end of an intertext"  # a token that no text is spelled as


def _as_words(text: str) -> str:
    """Return what a token adds to the words, which for most commands is nothing."""
    if text.startswith(r"\Sexpr{"):
        return "…"
    return _CHARACTERS.get(text, text if text[0] != "\\" or text.startswith(r"\eqref{") else "")


class ProseReader:
    """Reads tokens from the engine, and adds what they make to the document."""

    def __init__(self, engine: Expander) -> None:
        self.engine, self.stream, self.out = engine, engine.stream, engine.out
        self._label: list[Token] = []  # of a `subequations`, for its first display
        self._resumptions: list[Callable[[], None]] = []  # what to do after each open `\intertext`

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
            elif printed := _as_words(text):
                self.out.words(token if printed == text else token._replace(text=printed))

    def formula(self, lexer: Lexer, span: Token, display: bool) -> None:
        """Read a formula whose ends Markdown has found."""
        with self.engine.reading(lexer):
            self._read_formula(FormulaReader(self.engine), span, display)
            self.read()

    def _read_formula(self, reader: FormulaReader, opener: Token, display: bool) -> None:
        last = reader.read()
        if last is None and reader.closer:
            self.out.omit(opener._replace(end=opener.start + 80), "the formula is never closed")
            return
        if display and reader.tokens:
            reader.tokens += self._label
            self._label = []
        reader.emit(opener, last or opener, display)
        if last and last.text == INTERTEXT:
            self._read_intertext(
                self.stream.argument(), last, lambda: self._read_formula(reader, last, display)
            )
        elif reader.closer in ("$", "$$", r"\)", r"\]"):
            self.engine.close_group()

    def _read_intertext(self, words: Sequence[Token], at: Token, then: Callable[[], None]) -> None:
        """Have these words read next, and `then` called after them."""
        self._resumptions.append(then)
        self.stream.push([at._replace(text=" "), *words, at._replace(text=_RESUME)])

    def _resume(self, _: Token) -> None:
        if self._resumptions:
            self._resumptions.pop()()

    def _delimiter(self, token: Token) -> None:
        r"""Read the formula that `$`, `$$`, `\(` or `\[` opens."""
        doubled = token.text == "$" and self.stream.accept("$", spaces=False)
        closer = "$$" if doubled else {"$": "$", r"\(": r"\)", r"\[": r"\]"}[token.text]
        self.engine.open_group()
        self._read_formula(FormulaReader(self.engine, closer), token, closer in ("$$", r"\]"))

    def _begin(self, token: Token) -> None:
        name, closer = formulas.name_in(token.text), token.text.replace("begin", "end", 1)
        if name in formulas.CODE | formulas.COMMENTS | formulas.DRAWINGS:
            self._skip_environment(token, closer, name)
            self.engine.close_group()
            return
        if name not in formulas.DISPLAYS | {"math"}:
            self.stream.between("<", ">")
        if token.text == r"\begin{tabular*}":
            self.stream.argument()
        skip_layout_arguments(self.stream, name)
        if name in formulas.DISPLAYS | {"math"}:
            display = name != "math"
            reader = FormulaReader(self.engine, closer, name if display else "")
            self._read_formula(reader, token, display)
        elif name == "document":
            self.out.drop_preamble()
        elif name == "subequations":
            while self.stream.accept(r"\label") and (label := self.stream.name()):
                self._label.append(self.stream.last_token._replace(text=rf"\label{{{label}}}"))
        elif name not in formulas.FORMATTING:
            self.out.begin(name.lower(), token)
            self._subtitle(token, "{}" if name in ("frame", "block") else "[]")

    def _subtitle(self, token: Token, brackets: str = "[]") -> None:
        """Read the optional title of a block as a paragraph of its own."""
        if title := self.stream.between(brackets[0], brackets[1]):
            self.stream.push([*title, token._replace(text=PAR)])

    def _end(self, token: Token) -> None:
        if token.text == r"\end{document}":
            self.stream.pending.clear()
            self.stream.lexer.stop()
        self.out.end(formulas.name_in(token.text).lower())

    def _hidden(self, token: Token) -> None:
        """Skip an environment that the author defined as code or as a comment."""
        name = self.stream.name()
        self._skip_environment(
            token, rf"\end{{{name}}}", "Code" if token.text == r"\@code" else "comment"
        )

    def _skip_environment(self, token: Token, closer: str, name: str) -> None:
        pending, taken = self.stream.pending, []
        while pending and pending[-1].text != closer:
            taken.append(pending.pop())
        if pending:
            inside = extend_to(token, pending.pop())._replace(text=join_texts(taken))
            closed = True
        else:
            inside, closed = self.stream.lexer.raw(closer)
        if not closed:
            self.out.omit(token, f"no {closer} follows, so the rest of the file was left out")
        elif name in formulas.DRAWINGS and _DISPLAY.search(inside.text):
            self.out.omit(token, "displays inside a drawing are not read")
        if name in formulas.CODE:
            self.out.code.append(inside)

    def _item(self, token: Token) -> None:
        if self.out.block == "item":
            self.out.end("item")
        self.out.begin("item", token)
        self.stream.between("<", ">")
        self.stream.push([*(self.stream.optional() or []), token._replace(text=" ")])

    def _title(self, tokens: Sequence[Token]) -> str:
        """Return the text of a title, with its macros expanded."""
        title, in_math = [], False
        with self.engine.reading(Lexer(self.stream.lexer.source, self.out, "")):
            self.stream.push(tokens)
            while token := self.engine.next():
                if token.text == "$":
                    in_math = not in_math
                title.append(token.text if in_math else _as_words(token.text))
        return "".join(title).strip()

    def _heading(self, token: Token) -> None:
        self.stream.between("<", ">")
        self.stream.accept("*")
        self.stream.optional()
        self.out.heading(_LEVELS[token.text], self._title(self.stream.argument()), token)

    def _emphasis(self, token: Token) -> None:
        """Make a heading of bold or italic text that opens a paragraph and looks like a title."""
        stream = self.stream
        stream.between("<", ">", spaces=False)
        if self.out.in_paragraph or (token.text in _IS_BOLD and not stream.accept("{")):
            return
        if token.text in _IS_BOLD:
            self.engine.open_group()
        if (inside := stream.until("}", short=True)) is None:
            return
        closer, following = stream.last_token, stream.peek()
        bold = (_IS_BOLD | _SWITCH_IS_BOLD)[token.text]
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

    def _line_break(self, token: Token) -> None:
        self.stream.accept("*", spaces=False)
        skip_option(self.stream)
        if self.out.block.startswith(("tabular", "longtable")):
            self.out.paragraph()
        self.out.words(token._replace(text=" "))


_RULES: dict[str, Callable[[ProseReader, Token], None]] = {
    **dict.fromkeys(["$", r"\(", r"\["], ProseReader._delimiter),
    **dict.fromkeys(_LEVELS, ProseReader._heading),
    **dict.fromkeys(_IS_BOLD | _SWITCH_IS_BOLD, ProseReader._emphasis),
    **dict.fromkeys([r"\@code", r"\@comment"], ProseReader._hidden),
    **dict.fromkeys([r"\end{}", formulas.CLOSE + "{}"], ProseReader._end),
    **dict.fromkeys(SKIPS, ProseReader._skip),
    formulas.OPEN + "{}": lambda reader, token: reader.out.begin(
        formulas.name_in(token.text).lower(), token
    ),
    PAR: lambda reader, _: reader.out.paragraph(),
    r"\begin{}": ProseReader._begin,
    r"\@subtitle": ProseReader._subtitle,
    r"\item": ProseReader._item,
    "\\\\": ProseReader._line_break,
    _RESUME: ProseReader._resume,
}
