r"""Runs macros, conditionals and definitions, and returns the tokens that are left to typeset.

A built-in command is an `Action`, in one of two tables that `primitives` assembles. As in TeX,
`expanders` (such as `\ifx` and `\csname`) run wherever tokens are expanded, even inside `\edef`.
`commands` (such as `\def` and `\input`) run only in the main text.

The first half has `Macro` and its parameters. The second has `Expander`, whose `next` is the main
loop. After `\def\sq#1{#1^2}`, it reads `\sq{x}` so: it looks up the *meaning* of `\sq`, a `Macro`
with the body (0, "^", "2"); takes the argument from the stream; and puts back `x^2` to be read.

A *use* is the token at which a macro is called. The *prelude* holds the macros of `prelude.tex`.
`stream.work` counts the tokens that were put back, and serves to stop an endless expansion.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from sharpen_sym.documents.file_access import Store
from sharpen_sym.documents.tex.lexer import Lexer, Stream, extend_to
from sharpen_sym.syntax.source import Source, Token

# Macros. Those of `\def`, `\newcommand` and xparse differ only in parameters.

NO_VALUE, TRUE, FALSE = r"\NoValue", r"\BooleanTrue", r"\BooleanFalse"

Body = tuple[str | int, ...]  # a number stands for that argument, counted from 0


class Parameter(NamedTuple):
    """How a macro takes one argument. `marks` are the tokens that delimit or announce it."""

    kind: Literal[
        "mandatory",  # a group or one token
        "until",  # all before the marks
        "between",  # optional, between the two marks
        "flag",  # whether the mark is there, such as a star
        "embellishment",  # optional, after a mark such as ^
    ]
    marks: tuple[str, ...] = ()
    default: Body = (NO_VALUE,)
    spaces: bool = True  # may stand before it


MANDATORY = Parameter("mandatory")


@dataclass(frozen=True)
class Macro:
    body: Body
    parameters: tuple[Parameter, ...] = ()
    prefix: tuple[str, ...] = ()  # what must follow the name

    def expand(self, use: Token, stream: Stream) -> None:
        """Take the arguments, and put the body in their place."""
        stream.last_token = use
        for text in self.prefix:
            stream.accept(text)
        given = [_take_argument(parameter, stream) for parameter in self.parameters]
        use = extend_to(use, stream.last_token)
        arguments = [
            _substitute(parameter.default, [each or [] for each in given], use)
            if got is None
            else got
            for parameter, got in zip(self.parameters, given, strict=True)
        ]
        size = sum(len(arguments[item]) for item in self.body if isinstance(item, int))
        if stream.work + size > stream.allowance:  # Raise before a huge body is built.
            stream.work += size
            stream.push([])
        stream.push(_substitute(self.body, arguments, use))


def _substitute(body: Body, arguments: Sequence[list[Token]], use: Token) -> list[Token]:
    """Return the body with its arguments filled in. Its own tokens get the range of the use."""
    _, source, start, end = use
    tokens: list[Token] = []
    for item in body:
        if isinstance(item, str):
            tokens.append(Token(item, source, start, end))
        elif item < len(arguments):
            tokens += arguments[item]
    return tokens


def _take_argument(parameter: Parameter, stream: Stream) -> list[Token] | None:
    """Take the argument for this parameter. Return None if an optional one is absent."""
    match parameter.kind:
        case "mandatory":
            return stream.argument()
        case "until":
            found = stream.until(*parameter.marks) or []
            if parameter.marks[-1] == "{":
                stream.push([stream.last_token])
            return _strip_braces(found)
        case "between":
            opener, closer = parameter.marks
            inside = stream.between(opener, closer, parameter.spaces)
            return inside and _strip_braces(inside)
        case "flag":
            mark = stream.accept(parameter.marks[0], parameter.spaces)
            return [mark._replace(text=TRUE)] if mark else None
    return stream.argument() if stream.accept(parameter.marks[0]) else None


def _strip_braces(tokens: list[Token]) -> list[Token]:
    """Remove the braces if the tokens are one group."""
    depth = 0
    for token in tokens[:-1]:
        if token.text == "{":
            depth += 1
        elif token.text == "}":
            depth -= 1
        if not depth:
            return tokens
    return tokens[1:-1] if depth else tokens


def body_of(tokens: Sequence[Token], count: int) -> Body:
    """Make a body with `count` parameters: `#1` becomes an argument, and `##` becomes `#`."""
    body: list[str | int] = []
    numbers = {str(number + 1): number for number in range(count)}
    texts = (token.text for token in tokens)
    for text in texts:
        if text != "#":
            body.append(text)
        elif (following := next(texts, "#")) in numbers:
            body.append(numbers[following])
        else:
            body += ["#"] if following == "#" else ["#", following]
    return tuple(body)


def def_parameters(tokens: Sequence[Token]) -> tuple[tuple[str, ...], tuple[Parameter, ...]]:
    r"""Return the prefix and the parameters in the parameter text of a `\def`.

    `(#1,#2)` has the prefix "(", an argument that runs until ",", and one that runs until ")".
    """
    runs: list[list[str]] = [[]]
    texts = (token.text for token in tokens)
    for text in texts:
        if text != "#":
            runs[-1].append(text)
        elif next(texts, None) is None:  # A final # makes the argument run until a brace.
            runs[-1].append("{")
        else:
            runs.append([])
    prefix, *marks = map(tuple, runs)
    return prefix, tuple(Parameter("until", each) if each else MANDATORY for each in marks)


def xparse_parameters(tokens: Sequence[Token], environment: str = "") -> Iterator[Parameter]:
    """Yield the parameters of an xparse specification, such as `s O{1} m`."""
    items = _items(tokens)
    spaces = True

    def marks(count: int) -> tuple[str, ...]:
        return tuple("".join(token.text for token in next(items, [])) for _ in range(count))

    for item in items:
        letter = item[0].text if item else ""
        if letter in ("m", "v"):  # mandatory or verbatim
            yield MANDATORY
        elif letter.lower() in ("o", "g", "d", "r"):
            # o is [x] and g is {x}; d and r name their own marks. A capital has a default: O{1}.
            pair = {"o": ("[", "]"), "g": ("{", "}")}.get(letter.lower()) or marks(2)
            default = body_of(next(items, []), 9) if letter.isupper() else (NO_VALUE,)
            yield Parameter("between", pair, default, spaces)
        elif letter in ("s", "t"):  # a star, or another mark as in t+
            yield Parameter("flag", ("*",) if letter == "s" else marks(1), (FALSE,), spaces)
        elif letter in ("e", "E"):  # e{^_}, or with defaults E{^_}{{1}{2}}
            signs = next(items, [])
            defaults = _items(next(items, []) if letter == "E" else [])
            for sign in signs:
                given = next(defaults, None)
                default = (NO_VALUE,) if given is None else body_of(given, 9)
                yield Parameter("embellishment", (sign.text,), default)
        elif letter == "b":  # the content of an environment
            yield Parameter("until", (rf"\end{{{environment}}}",))
        elif letter in (">", "="):  # a modifier, whose group is ignored
            next(items, None)
        spaces = letter != "!"


def _items(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield each group without its braces, and each other token that is not a space."""
    depth = start = 0
    for position, token in enumerate(tokens):
        if token.text == "{":
            if not depth:
                start = position + 1
            depth += 1
        elif token.text == "}":
            depth -= 1
            if not depth:
                yield list(tokens[start:position])
        elif not depth and token.text != " ":
            yield [token]


# The expander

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
