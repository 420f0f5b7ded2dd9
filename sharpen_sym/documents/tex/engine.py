r"""Runs macros, conditionals and definitions, and returns the tokens that are left to typeset.

A built-in command is an `Action`, in one of two tables that `primitives` assembles. As in TeX,
`expanders` (such as `\ifx` and `\csname`) run wherever tokens are expanded, even inside `\edef`.
`commands` (such as `\def` and `\input`) run only in the main text.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sharpen_sym.documents.file_access import Store
from sharpen_sym.documents.tex.lexer import Lexer, Stream
from sharpen_sym.documents.tex.macros import Macro
from sharpen_sym.syntax.source import Source, Token

MAX_EXPANSION = 100_000  # tokens that one use of a macro may put back
MAX_DEPTH = 60  # commands that wait for one another's result

Meaning = Macro | str  # a string is what `\let` made the name stand for
Action = Callable[["Expander", Token], Token | None]  # may give a token that is not to be expanded

_OPENERS, _CLOSERS = ("{", r"\begingroup"), ("}", r"\endgroup")


class _EndlessExpansion(Exception):
    """A macro seems to expand for ever."""


class Expander:
    """The state of one run of TeX: the input, the open groups and the meaning of each name."""

    def __init__(
        self,
        lexer: Lexer,
        store: Store | None,
        prelude: Mapping[str, Meaning],
        expanders: Mapping[str, Action],
        commands: Mapping[str, Action],
    ) -> None:
        self.stream, self.out, self.store = Stream(lexer), lexer.out, store
        self.prelude, self.expanders, self.commands = prelude, expanders, commands
        self.meanings = dict(prelude)
        self.main = lexer.source
        self.in_math = False
        self.globally = False  # the next definition is global
        self.packages: set[str] = set()
        self.options: Sequence[str] = ()  # of the package that is being read
        self.imports: dict[Source, Path] = {}  # the folder that `\import` gave a file
        self._groups: list[dict[str, Meaning | None]] = []  # the meanings that each will restore
        self._base_level = 0  # files of `stream.outer` that `next` must not return to
        self._depth = 0  # actions that are running
        self._work_before = 0  # `stream.work` at `_last_use`
        self._seen_uses: set[tuple[Source, int]] = set()
        self._last_use: Token | None = None  # of a macro, typed by the author

    def define(self, name: str, meaning: Meaning) -> None:
        if self.globally:
            self.stream.work += len(self._groups)
            for group in self._groups:
                group.pop(name, None)
        elif self._groups:
            self._groups[-1].setdefault(name, self.meanings.get(name))
        self.meanings[name], self.globally = meaning, False

    def meaning(self, name: str) -> Meaning:
        return self.meanings.get(name, name)

    def is_defined(self, name: str) -> bool:
        """Whether the name is defined. The prelude does not count, as it only imitates packages."""
        meaning = self.meaning(name)
        if isinstance(meaning, str) and (meaning in self.expanders or meaning in self.commands):
            return True
        undefined = meaning in (name, r"\relax", r"\undefined")
        return not undefined and meaning is not self.prelude.get(name)

    def open_group(self) -> None:
        self._groups.append({})

    def close_group(self) -> None:
        for name, meaning in (self._groups.pop() if self._groups else {}).items():
            if meaning is None:
                self.meanings.pop(name, None)
            else:
                self.meanings[name] = meaning

    @contextmanager
    def reading(self, lexer: Lexer) -> Iterator[None]:
        """Read from this lexer alone. Groups that it leaves open keep their definitions."""
        base_level, groups = self._base_level, self._groups
        self._groups = []
        self.stream.enter(lexer)
        self._base_level = len(self.stream.outer)
        try:
            yield
        finally:
            while len(self.stream.outer) >= self._base_level:
                self.stream.leave()
            self._base_level, self._groups = base_level, groups

    def next(self) -> Token | None:
        """Return the next token that is to be typeset, or None at the end."""
        stream = self.stream
        while True:
            token = stream.pending.pop() if stream.pending else stream.lexer.take()
            if token is None:
                if len(stream.outer) <= self._base_level:
                    return None
                stream.leave()
                continue
            if token.text[0] == "\\":
                try:
                    result = self.step(token)
                    if result and (command := self._command(result.text)):
                        result = self._run(command, result)
                except _EndlessExpansion:
                    if self._depth:
                        raise
                    result = self._recover(token)
                if result is None:
                    continue
                token = result
            if token.text in _OPENERS:
                self.open_group()
            elif token.text in _CLOSERS:
                self.close_group()
            return token

    def _command(self, text: str) -> Action | None:
        # Those such as `\begin{name}` are listed as `\begin{}`.
        return self.commands.get(text if text[-1] != "}" else text.partition("{")[0] + "{}")

    def step(self, token: Token) -> Token | None:
        """Expand this token once. Give it back if it cannot be expanded."""
        meaning = self.meanings.get(token.text)
        if isinstance(meaning, Macro):
            self._detect_loop(token)
            meaning.expand(token, self.stream)
            return None
        if meaning:
            token = token._replace(text=meaning)
        expander = self.expanders.get(token.text)
        if not expander and token.text.startswith(r"\if"):
            expander = self.expanders["unknown conditional"]
        return self._run(expander, token) if expander else token

    def next_unexpandable(self) -> Token | None:
        """Return the next token that cannot be expanded. Nothing is defined on the way."""
        while token := self.stream.take():
            if result := self.step(token):
                return result
        return None

    def expand_all(self, tokens: Sequence[Token]) -> list[Token]:
        """Return the full expansion of these tokens."""
        if all(token.text[0] != "\\" for token in tokens):
            return list(tokens)
        stream, found = self.stream, []
        last_token = stream.last_token
        stream.enter(Lexer(stream.lexer.source, self.out, ""))
        try:
            stream.push(tokens)
            while token := self.next_unexpandable():
                found.append(token)
        finally:
            stream.leave()
        stream.last_token = last_token
        return found

    def _run(self, action: Action, token: Token) -> Token | None:
        if self._depth >= MAX_DEPTH:
            raise _EndlessExpansion
        self._depth += 1
        try:
            return action(self, token)
        finally:
            self._depth -= 1

    def _detect_loop(self, use: Token) -> None:
        """Raise if much work was done without reaching a new macro use that the author typed."""
        if (use.source, use.start) not in self._seen_uses:
            self._seen_uses.add((use.source, use.start))
            self._last_use, self._work_before = use, self.stream.work
        elif self.stream.work - self._work_before > MAX_EXPANSION:
            raise _EndlessExpansion

    def _recover(self, token: Token) -> Token:
        """Forget the macro, and keep of what is pending only what the author typed."""
        use, pending = self._last_use or token, self.stream.pending
        self.out.omit(use, "the macro does not stop expanding", use.text)
        self.meanings.pop(use.text, None)
        typed = (t for t in pending if t.source.typed.startswith(t.text.strip(), t.start, t.end))
        pending[:] = {t.start: t for t in typed if t.start != use.start}.values()
        self._last_use, self._work_before = None, self.stream.work
        return use
