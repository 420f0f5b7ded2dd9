"""A pass over a range of tokens, which gathers lexemes by a table of rules."""

from collections.abc import Callable, Mapping

from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lexemes import (
    DEEPEST,
    TOO_DEEP,
    Form,
    Lexeme,
    Lexemes,
    sign_at,
)
from sharpen_sym.reading.formulas.lexing.tape import Tape

# A rule takes its first token and that token's position, and moves `at` past the rest.
Rule = Callable[["Scan", str, int], None]


class Scan:
    """`rules` has the rule for any other token under the empty string."""

    def __init__(self, tape: Tape, rules: Mapping[str, Rule], start: int, end: int) -> None:
        self.tape, self.texts, self.rules = tape, tape.texts, rules
        self.at, self.end, self.depth = start, end, 0
        self.upright = self.spaced = False
        self.found: Lexemes = []
        self.size: tuple[int, str] | None = None

    def lexemes(self) -> Lexemes:
        if self.depth > DEEPEST:
            return [Lexeme(Form.JUNK, TOO_DEEP, self.at, self.end)]
        texts, rules, other = self.texts, self.rules, self.rules[""]
        while (start := self.at) < self.end:
            self.at += 1
            if (text := texts[start]) not in tex.IGNORED:
                rules.get(text, other)(self, text, start)
        return self.found

    def nested(self, start: int, end: int, upright: bool) -> "Scan":
        inner = Scan(self.tape, self.rules, start, end)
        inner.depth, inner.upright = self.depth + 1, upright
        return inner

    def inside(self, start: int, end: int, upright: bool | None = None) -> Lexemes:
        return self.nested(start, end, self.upright if upright is None else upright).lexemes()

    def argument(self) -> tuple[int, int]:
        start, end, self.at = self.tape.argument(self.at, self.end)
        return start, end

    def add(self, lexeme: Lexeme) -> None:
        if self.spaced:
            lexeme.spaced, self.spaced = True, False
        if self.size:
            (lexeme.start, size), self.size = self.size, None
            lexeme.note = size or lexeme.note
        self.found.append(lexeme)

    def emit(self, form: Form, text: str, start: int, *parts: Lexemes, note: str = "") -> None:
        self.add(Lexeme(form, text, start, self.at, parts, note))

    def unwrap(self, inner: Lexemes, start: int, *, whole: bool = True) -> None:
        """What prints as its content is its content: `2{a + b}` is `2a + b`."""
        if whole and len(inner) == 1:
            inner[0].start, inner[0].end = start, self.at
        elif inner:
            self.tape.wrappers.append((start, inner[0].start, inner[-1].end, self.at))
        for lexeme in inner:
            (self.add_sign if lexeme.sign else self.add)(lexeme)

    def add_sign(self, sign: Lexeme) -> None:
        found = self.found
        both = tex.LIGATURES.get((found[-1].sign, sign.sign)) if found else None
        if both and not self.size and found[-1].note not in tex.SIDES:
            # Dots that are typed singly keep their count, as `y_{..}` needs it.
            dots = (found[-1].note or ".") + "." if sign.sign == "." else ""
            sign = sign_at(both, found.pop().start, sign.end, dots)
        elif sign.sign == "·" and [before.sign for before in found[-2:]] == ["·", "·"]:
            sign = sign_at("…", found[-2].start, sign.end, "...")
            del found[-2:]
        self.add(sign)

    def sign(self, text: str, start: int) -> None:
        self.add_sign(sign_at(tex.SIGNS.get(text, text), start, self.at, tex.SIDED.get(text, "")))

    def letter(self, text: str, start: int) -> None:
        self.tape.letters[start] = letter = tex.LETTERS.get(text, text)
        self.add(Lexeme(Form.LETTER, letter, start, start + 1, (), "upright" * self.upright))
