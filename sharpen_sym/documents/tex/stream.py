"""The tokens that are still to be read, unexpanded, and the ways to take an argument from them."""

from collections.abc import Sequence

from sharpen_sym.documents.tex.lexer import PAR, Lexer
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Token

# All tokens that are put back count as work, which keeps the time linear in the input.
WORK, WORK_PER_CHARACTER = 1_000_000, 30


def spelled(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens).strip()


def spanning(first: Token, last: Token) -> Token:
    """The first token, with its range stretched over the last."""
    if last.source is first.source and last.end > first.end:
        return Token(first.text, first.source, first.start, last.end)
    return first


class Stream:
    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.pending: list[Token] = []  # last first
        self.outer: list[tuple[Lexer, list[Token]]] = []
        self.reach = Token("", lexer.source, 0, 0)  # the last token of the last argument
        self.work, self.allowance = 0, WORK + WORK_PER_CHARACTER * len(lexer.text)

    def enter(self, lexer: Lexer) -> None:
        self.outer.append((self.lexer, self.pending))
        self.lexer, self.pending = lexer, []
        self.allowance += WORK_PER_CHARACTER * len(lexer.text)

    def leave(self) -> None:
        self.lexer, self.pending = self.outer.pop()

    def take(self) -> Token | None:
        """The next token of this file."""
        return self.pending.pop() if self.pending else self.lexer.take()

    def push(self, tokens: Sequence[Token]) -> None:
        self.pending += reversed(tokens)
        self.work += len(tokens) + 1
        if self.work > self.allowance:
            place = self.reach.source.place(self.reach.start)
            raise InputError(
                f"{place}: macros or unclosed arguments need more than {self.allowance:,} tokens"
            )

    def say(self, texts: Sequence[str], at: Token) -> None:
        self.push([Token(text, at.source, at.start, at.end) for text in texts])

    def peek(self) -> str:
        if token := self.take():
            self.pending.append(token)
        return token.text if token else ""

    def solid(self) -> Token | None:
        """The next token that is not a space."""
        while (token := self.take()) and token.text == " ":
            pass
        self.reach = token or self.reach
        return token

    def accept(self, text: str, spaces: bool = True) -> Token | None:
        """Take the next token if it is this one, and any spaces before it."""
        space = None
        while (token := self.take()) and token.text == " " and spaces and text != " ":
            space = token
        if token and token.text == text:
            self.reach = token
            return token
        self.pending += filter(None, (token, space))
        return None

    def until(self, *closer: str, short: bool = False) -> list[Token] | None:
        """All before the closer outside braces; or None, with nothing taken, if it never comes."""
        found: list[Token] = []
        depth, last, size, take = 0, closer[-1], len(closer), self.take
        while token := take():
            found.append(token)
            text = token.text
            if text == last and not depth and tuple(t.text for t in found[-size:]) == closer:
                self.reach = token
                return found[:-size]
            if text == "{":
                depth += 1
            elif (text == "}" and (depth := depth - 1) < 0) or (short and text == PAR):
                break
        self.push(found)
        return None

    def between(self, opener: str, closer: str, spaces: bool = True) -> list[Token] | None:
        """An optional argument. Round brackets nest."""
        reach = self.reach
        if not (first := self.accept(opener, spaces)):
            return None
        found: list[Token] = []
        unclosed = 1
        while (more := self.until(closer, short=opener != "{")) is not None:
            unclosed += (opener == "(" and sum(token.text == "(" for token in more)) - 1
            if not unclosed:
                return found + more
            found += [*more, self.reach]
        self.push([first, *found])
        self.reach = reach
        return None

    def optional(self) -> list[Token] | None:
        return self.between("[", "]")

    def argument(self) -> list[Token]:
        token = self.solid()
        if token is None:
            return []
        if token.text == "}":
            self.pending.append(token)
            return []
        if token.text != "{":
            return [token]
        if (group := self.until("}")) is None:
            self.lexer.out.omit(token._replace(end=token.start + 40), "this brace is never closed")
        return group or []

    def name(self) -> str:
        return spelled(self.argument())
