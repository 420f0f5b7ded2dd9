r"""A macro, however it was defined: `\def`, `\newcommand` and xparse differ only in parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sharpen_sym.documents.tex.lexer import Stream, extend_to
from sharpen_sym.syntax.source import Token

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
    r"""Return the prefix and the parameters in the parameter text of a `\def`."""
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


def xparse_parameters(tokens: Sequence[Token], environment: str = "") -> Iterator[Parameter]:
    """Yield the parameters of an xparse specification, such as `s O{1} m`."""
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
