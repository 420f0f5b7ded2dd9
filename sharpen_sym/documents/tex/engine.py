"""Runs macros, conditionals and definitions, and hands on the tokens that are left."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sharpen_sym.documents.file_access import Shelf
from sharpen_sym.documents.tex.lexer import Lexer
from sharpen_sym.documents.tex.macros import Macro
from sharpen_sym.documents.tex.stream import Stream
from sharpen_sym.syntax.source import Source, Token

LONGEST_EXPANSION = 100_000  # tokens that one use of a macro may put back
DEEPEST = 60  # commands that wait for one another's result

Meaning = Macro | str  # a string is what `\let` made the name stand for
Action = Callable[["Expander", Token], Token | None]  # may give a token that is not to be expanded

_OPENERS, _CLOSERS = ("{", r"\begingroup"), ("}", r"\endgroup")


class _Runaway(Exception):
    pass


class Expander:
    def __init__(
        self,
        lexer: Lexer,
        shelf: Shelf | None,
        prelude: Mapping[str, Meaning],
        expanders: Mapping[str, Action],
        commands: Mapping[str, Action],
    ) -> None:
        self.stream, self.out, self.shelf = Stream(lexer), lexer.out, shelf
        self.prelude, self.expanders, self.commands = prelude, expanders, commands
        self.meanings = dict(prelude)
        self.main = lexer.source
        self.in_math = self.globally = False
        self.packages: set[str] = set()
        self.options: Sequence[str] = ()  # of the package that is being read
        self.imports: dict[Source, Path] = {}  # the folder that `\import` gave a file
        self._groups: list[dict[str, Meaning | None]] = []  # what each is to restore
        self._floor = self._depth = self._work_before = 0
        self._uses: set[tuple[Source, int]] = set()
        self._use: Token | None = None  # the last that the author typed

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
        """The prelude does not count: the author may not have loaded what it stands in for."""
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
        """Read this and no further. Groups that it leaves open keep their definitions."""
        floor, groups, self._groups = self._floor, self._groups, []
        self.stream.enter(lexer)
        self._floor = len(self.stream.outer)
        try:
            yield
        finally:
            while len(self.stream.outer) >= self._floor:
                self.stream.leave()
            self._floor, self._groups = floor, groups

    def next(self) -> Token | None:
        """The next token that is to be typeset."""
        stream = self.stream
        while True:
            token = stream.pending.pop() if stream.pending else stream.lexer.take()
            if token is None:
                if len(stream.outer) <= self._floor:
                    return None
                stream.leave()
                continue
            if token.text[0] == "\\":
                try:
                    result = self.step(token)
                    if result and (command := self._command(result.text)):
                        result = self._nested(command, result)
                except _Runaway:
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
            self._watch(token)
            meaning.expand(token, self.stream)
            return None
        if meaning:
            token = token._replace(text=meaning)
        expander = self.expanders.get(token.text)
        if not expander and token.text.startswith(r"\if"):
            expander = self.expanders["unknown conditional"]
        return self._nested(expander, token) if expander else token

    def expanded(self) -> Token | None:
        """The next token that cannot be expanded. Nothing is defined on the way."""
        while token := self.stream.take():
            if result := self.step(token):
                return result
        return None

    def expand_all(self, tokens: Sequence[Token]) -> list[Token]:
        if all(token.text[0] != "\\" for token in tokens):
            return list(tokens)
        stream, found = self.stream, []
        reach = stream.reach
        stream.enter(Lexer(stream.lexer.source, self.out, ""))
        try:
            stream.push(tokens)
            while token := self.expanded():
                found.append(token)
        finally:
            stream.leave()
        stream.reach = reach
        return found

    def _nested(self, action: Action, token: Token) -> Token | None:
        if self._depth >= DEEPEST:
            raise _Runaway
        self._depth += 1
        try:
            return action(self, token)
        finally:
            self._depth -= 1

    def _watch(self, use: Token) -> None:
        """A loop is work that never reaches a use that the author typed further on."""
        if (use.source, use.start) not in self._uses:
            self._uses.add((use.source, use.start))
            self._use, self._work_before = use, self.stream.work
        elif self.stream.work - self._work_before > LONGEST_EXPANSION:
            raise _Runaway

    def _recover(self, token: Token) -> Token:
        """Forget the macro, and keep of what is pending only what the author typed."""
        use, pending = self._use or token, self.stream.pending
        self.out.omit(use, "the macro does not stop expanding", use.text)
        self.meanings.pop(use.text, None)
        typed = (t for t in pending if t.source.typed.startswith(t.text.strip(), t.start, t.end))
        pending[:] = {t.start: t for t in typed if t.start != use.start}.values()
        self._use, self._work_before = None, self.stream.work
        return use
