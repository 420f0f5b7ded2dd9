"""A position in a formula's tokens, and the record of what was ambiguous on the way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

from sharpen_sym.model.errors import FormulaError
from sharpen_sym.reading.latex import brackets
from sharpen_sym.reading.latex.tokens import Kind, Token, tokenize
from sharpen_sym.reading.latex.vocabulary import BRACKETS, CLOSERS, MATRIX_SIGNS

LONGEST = 20_000
MATRIX_ALGEBRA = "matrix algebra is not read"

Doubt = tuple[str, int]  # what is ambiguous, and its offset


@dataclass(frozen=True)
class Notation:
    """What the document around a formula says of its names."""

    functions: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    integrated: tuple[str, ...] = ()  # variables of the integrals nearby, for `[F]_a^b`
    loose: bool = False  # read bold symbols, and sums that leave their range unsaid


class Cursor:
    def __init__(self, text: str, notation: Notation, otherwise: frozenset[Doubt]) -> None:
        if len(text) > LONGEST:
            raise FormulaError(f"a formula has at most {LONGEST} characters", text, LONGEST)
        self.text, self.notation, self.otherwise = text, notation, otherwise
        self.tokens = brackets.resolve(tokenize(text), text)
        self.tokens.append(Token(Kind.SIGN, "", len(text), len(text)))
        self.position = 0
        self.doubts: list[Doubt] = []

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def peek(self, ahead: int) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def at(self, *texts: str) -> bool:
        return all(self.peek(ahead).text == text for ahead, text in enumerate(texts))

    def take(self) -> Token:
        token = self.next
        if not token.text:
            self.unexpected()
        self.position += 1
        return token

    def accept(self, *choices: str) -> bool:
        found = self.next.text in choices
        self.position += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected()

    def partner(self, ahead: int = 0) -> int:
        """How far ahead the bracket closes that opens so far ahead."""
        depth = 0
        while True:
            text = self.peek(ahead).text
            depth += (text in BRACKETS) - (text in CLOSERS)
            if depth <= 0 or not text:
                return ahead
            ahead += 1

    def outermost(self, ahead: int = 0) -> Iterator[Token]:
        """The tokens in the bracket that opens so far ahead, and of inner ones only the opener."""
        end, ahead = self.partner(ahead), ahead + 1
        while ahead < end:
            yield self.peek(ahead)
            ahead = self.partner(ahead) + 1

    def take_group(self) -> list[Token]:
        """A command's argument, unread and without its braces."""
        start = self.position
        if not self.at("{"):
            return [self.take()]
        self.position += self.partner() + 1
        return self.tokens[start + 1 : self.position - 1]

    def drop_braces(self) -> None:
        del self.tokens[self.position + self.partner()]
        spaced = self.tokens.pop(self.position).spaced
        self.tokens[self.position] = self.next._replace(spaced=spaced or self.next.spaced)

    def choose(self, what: str, usual: bool, token: Token) -> bool:
        """Settle an ambiguity: the usual way, unless this reading is meant to try the other."""
        self.doubts.append((what, token.start))
        return usual != ((what, token.start) in self.otherwise)

    def fail(self, problem: str, token: Token | None = None) -> NoReturn:
        raise FormulaError(problem, self.text, (token or self.next).start)

    def unexpected(self) -> NoReturn:
        token = self.next
        if not token.text:
            self.fail("the formula ends too soon")
        if token.text in MATRIX_SIGNS:
            self.fail(MATRIX_ALGEBRA)
        if token.kind is Kind.PROSE:
            self.fail("words are not read inside a formula")
        self.fail(f"cannot read {self.text[token.start : token.end][:30] or token.text} here")
