r"""A macro, however it was defined: `\def`, `\newcommand` and xparse differ only in parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sharpen_sym.documents.tex.stream import Stream, spanning
from sharpen_sym.syntax.source import Token

NO_VALUE, TRUE, FALSE = r"\NoValue", r"\BooleanTrue", r"\BooleanFalse"

Body = tuple[str | int, ...]  # a number stands for that argument, counted from 0


class Parameter(NamedTuple):
    kind: Literal["mandatory", "until", "between", "flag", "embellishment"]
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
        stream.reach = use
        for text in self.prefix:
            stream.accept(text)
        given = [_take(parameter, stream) for parameter in self.parameters]
        use = spanning(use, stream.reach)
        arguments = [
            _filled(parameter.default, [each or [] for each in given], use) if got is None else got
            for parameter, got in zip(self.parameters, given, strict=True)
        ]
        size = sum(len(arguments[item]) for item in self.body if isinstance(item, int))
        if stream.work + size > stream.allowance:  # Refuse a bomb before it is built.
            stream.work += size
            stream.push([])
        stream.push(_filled(self.body, arguments, use))


def _filled(body: Body, arguments: Sequence[list[Token]], use: Token) -> list[Token]:
    _, source, start, end = use
    tokens: list[Token] = []
    for item in body:
        if isinstance(item, str):
            tokens.append(Token(item, source, start, end))
        elif item < len(arguments):
            tokens += arguments[item]
    return tokens


def _take(parameter: Parameter, stream: Stream) -> list[Token] | None:
    match parameter.kind:
        case "mandatory":
            return stream.argument()
        case "until":
            found = stream.until(*parameter.marks) or []
            if parameter.marks[-1] == "{":
                stream.push([stream.reach])
            return _unbraced(found)
        case "between":
            inside = stream.between(parameter.marks[0], parameter.marks[1], parameter.spaces)
            return inside and _unbraced(inside)
        case "flag":
            mark = stream.accept(parameter.marks[0], parameter.spaces)
            return [mark._replace(text=TRUE)] if mark else None
    return stream.argument() if stream.accept(parameter.marks[0]) else None


def _unbraced(tokens: list[Token]) -> list[Token]:
    depth = 0
    for token in tokens[:-1]:
        depth += (token.text == "{") - (token.text == "}")
        if not depth:
            return tokens
    return tokens[1:-1] if depth else tokens


def body_of(tokens: Sequence[Token], count: int) -> Body:
    """`#1` becomes an argument, and `##` becomes `#` for a definition inside."""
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


def delimited(tokens: Sequence[Token]) -> tuple[tuple[str, ...], tuple[Parameter, ...]]:
    r"""The prefix and the parameters that a `\def` spells out."""
    runs: list[list[str]] = [[]]
    texts = (token.text for token in tokens)
    for text in texts:
        if text != "#":
            runs[-1].append(text)
        elif next(texts, None) is None:
            runs[-1].append("{")
        else:
            runs.append([])
    prefix, *marks = map(tuple, runs)
    return prefix, tuple(Parameter("until", each) if each else MANDATORY for each in marks)


def specified(tokens: Sequence[Token], environment: str = "") -> Iterator[Parameter]:
    """The parameters of an xparse specification, such as `s O{1} m`."""
    items = _items(tokens)
    spaces = True

    def marks(count: int) -> tuple[str, ...]:
        return tuple("".join(token.text for token in next(items, [])) for _ in range(count))

    for item in items:
        letter = item[0].text if item else ""
        if letter in ("m", "v"):
            yield MANDATORY
        elif letter.lower() in ("o", "g", "d", "r"):
            pair = {"o": ("[", "]"), "g": ("{", "}")}.get(letter.lower()) or marks(2)
            default = body_of(next(items, []), 9) if letter.isupper() else (NO_VALUE,)
            yield Parameter("between", pair, default, spaces)
        elif letter in ("s", "t"):
            yield Parameter("flag", ("*",) if letter == "s" else marks(1), (FALSE,), spaces)
        elif letter in ("e", "E"):
            signs = next(items, [])
            defaults = _items(next(items, []) if letter == "E" else [])
            for sign in signs:
                given = next(defaults, None)
                default = (NO_VALUE,) if given is None else body_of(given, 9)
                yield Parameter("embellishment", (sign.text,), default)
        elif letter == "b":
            yield Parameter("until", (rf"\end{{{environment}}}",))
        elif letter in (">", "="):
            next(items, None)
        spaces = letter != "!"


def _items(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Each group without its braces, and each other token that is not a space."""
    depth = start = 0
    for position, token in enumerate(tokens):
        if token.text == "{":
            depth, start = depth + 1, start if depth else position + 1
        elif token.text == "}":
            if not (depth := depth - 1):
                yield list(tokens[start:position])
        elif not depth and token.text != " ":
            yield [token]
