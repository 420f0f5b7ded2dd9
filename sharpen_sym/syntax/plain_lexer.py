"""The lexer's rules for plain text, such as `2x^2 <= ln(sigma)` or `inv(X'X) X'y`.

Each character is a token, and the lexemes are those that LaTeX gives, so one parser reads both. A
run of letters is read in one of two ways. `WholeNames` keeps `ab` and `mu_hat` as they are, for
formulas in numbers. `Notation` reads them as a paper would, as a b and μ̂, for claims about matrices
and random variables.

A *lexeme* is a number, name, sign or script, and its `Form` says which: `2x^10` has the NUMBER 2,
the name x, and a SCRIPT that holds 10. A `Scanner` calls the `_scan_` method that `lexemes` lists
for the next character. That method adds lexemes, and moves `scan.at` past what it has read. A word
that spells a sign goes in `_WORDS_FOR_SIGNS`. Any other spelling goes in `_SIGNS`, and also in
`_SIGN` if it has several characters.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from string import ascii_letters

from sharpen_sym.syntax.latex_lexer import scan_unicode
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, Rule, Scanner, Tape, sign_at

# Each Greek letter's name, as Unicode has it.
GREEK = {
    chr(code): name.lower() if "SMALL" in full else name.title()
    for code in (*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA))
    for full in [unicodedata.name(chr(code))]
    for name in [full.split()[-1].replace("LAMDA", "LAMBDA")]
}
_LETTERS = {name: letter for letter, name in GREEK.items() if letter != "ς"}
_SIGNS = {
    "!=": "≠", "~=": "≈", "_|_": "⊥", "_||_": "⊥", "{": r"\{", "}": r"\}", "@": "*", "×": "*",
    "·": "*", "⋅": "*", "∗": "*", "÷": "/",
}  # fmt: skip
_WORDS_FOR_SIGNS = {"propto": "∝", "approx": "≈", "in": "∈", "oo": "∞", "Inf": "∞"}
_R_CONSTANTS = ("TRUE", "FALSE")
_SIGN = re.compile(r"[!~]=|_\|\|?_|.")
_NUMBER = re.compile(r"(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SPACES = re.compile(r"\s*")
_POWER = re.compile(r"\s*(?:\^|\*\*)")
_POSTFIXES = re.compile(r"(?:!(?!=)|[⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹])*")
_BETWEEN_BARS = re.compile(r"\|[^|]*\|")
# Two of R's keywords have a dot.
_WHOLE_NAME = re.compile(
    r"""lower\.tail | log\.p(?!\w)
    | (?:[A-Za-z][A-Za-z0-9]* | [Α-Ωα-ωµϕϵϑ]) [\u0302\u0304]? (?:_[A-Za-z0-9Α-Ωα-ω]+ | [₀-₉ᵢⱼ]+)*
    """,
    re.VERBOSE,
)
_ACCENTS = {"\u0302": "_hat", "\u0304": "_bar"}
_WORD = re.compile(r"[A-Za-z]+[0-9]*")
_MARKS = ("hat", "bar", "tilde")
_OPERATORS = frozenset(["tr", "Tr", "det", "vec", "diag", "Pr", "KL", "SD", "sd", "MVN", "IG"])
_LAWS_TOO = frozenset(["Gamma", "Beta", "gamma", "beta"])


class PlainLexer(ABC):
    """The lexer of one text. `is_function` says whether a word names a function."""

    connectives: dict[str, tuple[Form, str]]
    prefixes: re.Pattern[str]  # the signs that an exponent may start with

    def __init__(self, text: str, is_function: Callable[[str], bool]) -> None:
        self.text, self.tape, self.is_function = text, Tape(list(text)), is_function
        self._closers = _closers(text)

    def lexemes(self) -> Lexemes:
        rules: dict[str, Rule] = {"": self._scan_sign, "^": self._scan_exponent}
        rules |= dict.fromkeys("0123456789.", self._scan_number)
        rules |= dict.fromkeys([*ascii_letters, *GREEK, *"µϕϵϑ&"], self._scan_word)
        return Scanner(self.tape, rules, 0, len(self.text)).lexemes()

    @abstractmethod
    def _name_end(self, start: int) -> int:
        """Return the end of the name that starts here, or `start` if none does."""

    @abstractmethod
    def _scan_name(self, scan: Scanner, name: str, start: int) -> None:
        """Add the lexemes of a name. The scanner has moved past it."""

    def _end(self, pattern: re.Pattern[str], start: int) -> int:
        found = pattern.match(self.text, start)
        return found.end() if found else start

    def _scan_word(self, scan: Scanner, first: str, start: int) -> None:
        scan.at = min(max(self._name_end(start), start + 1), scan.end)
        word = self.text[start : scan.at]
        if word in self.connectives:
            form, text = self.connectives[word]
            is_sign = form is Form.SIGN
            scan.add(
                sign_at(text, start, scan.at) if is_sign else Lexeme(form, text, start, scan.at)
            )
        elif word in _WORDS_FOR_SIGNS:
            scan.sign(_WORDS_FOR_SIGNS[word], start)
        else:
            self._scan_name(scan, word, start)

    def _scan_number(self, scan: Scanner, first: str, start: int) -> None:
        digits, end = scan.tape.match(_NUMBER, start, scan.end)
        if digits:
            scan.at = end
            scan.emit(Form.NUMBER, digits, start)
        elif self.text.startswith("...", start):
            scan.at = start + 3
            scan.sign("…", start)
        else:
            scan.emit(Form.ERROR, "unexpected '.'", start)

    def _scan_sign(self, scan: Scanner, first: str, start: int) -> None:
        if first.isspace():
            return
        if self.text.startswith("**", start):
            scan.at += 1
            self._scan_exponent(scan, first, start)
        elif first == "\\":
            scan.emit(Form.ERROR, "unexpected backslash; for LaTeX, pass latex=True", start)
        elif first.isascii() or first in _SIGNS or not unicodedata.decomposition(first):
            sign, scan.at = scan.tape.match(_SIGN, start, scan.end)
            self._add_sign(scan, _SIGNS.get(sign, sign), start)
        else:
            scan_unicode(scan, first, start)

    def _add_sign(self, scan: Scanner, sign: str, start: int) -> None:
        if sign.isascii():
            scan.sign(sign, start)
        else:
            scan_unicode(scan, sign, start)

    def _scan_exponent(self, scan: Scanner, first: str, start: int) -> None:
        """Scan a power. Unlike TeX, it takes all of `2^-10` and `a^b^c`."""
        begin = end = self._end(_SPACES, scan.at)
        while True:
            last, end = end, self._end(_POSTFIXES, self._operand_end(end))
            if not _POWER.match(self.text, end) or self.text[last:end] == "T" or end >= scan.end:
                break
            end = self._end(_SPACES, self._end(_POWER, end))
        self._emit_script(scan, "^", start, begin, min(end, scan.end))

    def _operand_end(self, start: int) -> int:
        """Return the end of one name, call, number or bracket, with any signs before it."""
        start = self._end(self.prefixes, start)
        if start in self._closers:
            return self._closers[start] + 1
        end = self._name_end(start)
        if end == start:
            return max(self._end(_NUMBER, start), self._end(_BETWEEN_BARS, start), start + 1)
        if end in self._closers and self._takes_bracket(self.text[start:end], self.text[end]):
            return self._closers[end] + 1
        return end

    def _takes_bracket(self, name: str, bracket: str) -> bool:
        return self.is_function(name)

    def _emit_script(self, scan: Scanner, place: str, start: int, begin: int, end: int) -> None:
        """Add the script between `begin` and `end`, without any brackets around all of it."""
        scan.at = end
        if self._closers.get(begin) == end - 1:
            begin, end = begin + 1, end - 1
        if inner := scan.inside(begin, end):
            scan.emit(Form.SCRIPT, place, start, inner)
        else:
            scan.emit(Form.ERROR, "the formula ends too soon", start)

    def _scan_indices(self, scan: Scanner) -> None:
        """Scan the `[i, j]` that directly follows a name as its subscript."""
        if self.text.startswith("[", scan.at) and self._closers.get(scan.at, scan.end) < scan.end:
            self._emit_script(scan, "_", scan.at, scan.at, self._closers[scan.at] + 1)


class WholeNames(PlainLexer):
    connectives = {"and": (Form.TEXT, "and"), "&": (Form.TEXT, "and"), "or": (Form.TEXT, "or")}  # noqa: RUF012
    prefixes = re.compile(r"[-+−√\s]*")

    def _name_end(self, start: int) -> int:
        return self._end(_WHOLE_NAME, start)

    def _scan_name(self, scan: Scanner, name: str, start: int) -> None:
        """Spell it in ASCII: σ₀ is sigma_0, and x̄ is x_bar."""
        name = unicodedata.normalize("NFKD", re.sub("[₀-₉ᵢⱼ]+", r"_\g<0>", name))
        scan.emit(Form.NAME, "".join(GREEK.get(c) or _ACCENTS.get(c, c) for c in name), start)
        self._scan_indices(scan)
        scan.spaced = self.text[scan.at : scan.at + 1].isspace()

    def _takes_bracket(self, name: str, bracket: str) -> bool:
        return bracket == "[" or self.is_function(GREEK.get(name, name))


class Notation(PlainLexer):
    """`declared` are the names that the assumptions describe, which are never split."""

    connectives = {"and": (Form.SIGN, "∩"), "&": (Form.SIGN, "∩"), "or": (Form.SIGN, "∪")}  # noqa: RUF012
    prefixes = re.compile(r"[-−]?\s*")

    def __init__(
        self, text: str, is_function: Callable[[str], bool], declared: Collection[str]
    ) -> None:
        super().__init__(text, is_function)
        self.declared = declared
        # A factor: a declared name, a Greek name of 3 or more letters, or a letter with digits.
        known = sorted({*declared, *(name for name in _LETTERS if name[2:])}, key=len, reverse=True)
        self._factor = re.compile("|".join([*map(re.escape, known), "[A-Za-z][0-9]*"]))

    def _name_end(self, start: int) -> int:
        """A word such as `AB` or `Xbeta` is a product, so its first factor is a name."""
        whole = self._end(_WHOLE_NAME, start)
        name = self.text[start:whole]
        if "." in name or (whole in self._closers and self.is_function(name)):
            return whole
        end = self._end(_WORD, start)
        word = self.text[start:end]
        factors = self._factor.findall(word)
        is_keyword = word in self.connectives or word in _WORDS_FOR_SIGNS or word in _R_CONSTANTS
        if len(factors) < 2 or is_keyword or self._is_operator(word, start) or _letter(word, start):
            return end
        # `abc` and `ABCD` are products. `rate` is a word, unless all its letters are declared.
        is_product = self._is_declared(word) or len(factors) <= 3 or not word[1:].islower()
        return start + len(factors[0]) if is_product else end

    def _is_declared(self, word: str) -> bool:
        return all(factor in self.declared for factor in self._factor.findall(word))

    def _is_operator(self, word: str, start: int) -> bool:
        """Whether it is a function or a law, as in `tr A`, `Var(X)` and `~ InvGamma(a)`."""
        end = start + len(word)
        is_called = self._end(_SPACES, end) in self._closers
        if is_called and len(word) > 1 and self.text[:start].rstrip().endswith("~"):
            return True  # the name of a distribution, which is what "law" means
        if len(word) == 1 or self._is_declared(word):
            return False
        if word in _LETTERS:
            return word in _LAWS_TOO and end in self._closers  # `Gamma(a)`, but not `sigma(a)`
        if is_called and len(word) > 2 and word[1:].islower():  # `foo(x)`
            return True
        # Two letters, as in `dt` and `pf`, are more often a product.
        is_named = len(word) > 2 or word == "ln" or end in self._closers
        return word in _OPERATORS or (is_named and self.is_function(word))

    def _takes_bracket(self, name: str, bracket: str) -> bool:
        return len(name) > 2 and name not in self.declared and name not in _LETTERS

    def _scan_name(self, scan: Scanner, name: str, start: int) -> None:
        if self._is_operator(name, start):
            scan.emit(Form.WORD, name, start, note="operator")
        elif lexemes := _letter(name, start):
            for lexeme in lexemes:
                scan.add(lexeme)
            if name in self.declared and name not in ("E", "P"):
                self._scan_indices(scan)
        else:
            scan.emit(Form.WORD, name, start)

    def _add_sign(self, scan: Scanner, sign: str, start: int) -> None:
        if sign != "_":
            return super()._add_sign(scan, sign, start)
        begin = scan.at
        word, end = scan.tape.match(_WORD, begin, scan.end)
        if not word:  # x_1, x_(i+1)
            return self._emit_script(
                scan, "_", start, begin, min(self._operand_end(begin), scan.end)
            )
        scan.at = end
        if word in _MARKS and scan.found:  # x_hat
            return _mark_last_name(scan, word)
        if word in _LETTERS or len(word) > 2:  # x_alpha, x_max
            form = Form.LETTER if word in _LETTERS else Form.WORD
            inner = [Lexeme(form, _LETTERS.get(word, word), begin, end)]
        else:  # x_ij has two indices.
            inner = [
                Lexeme(Form.NUMBER if each.isdigit() else Form.LETTER, each, at, at + 1)
                for at, each in enumerate(word, begin)
            ]
        return scan.emit(Form.SCRIPT, "_", start, inner)


def _letter(word: str, start: int) -> Lexemes:
    """Return the lexemes of one letter, perhaps with digits or a mark: `x`, `beta0`, `ybar`."""
    end = start + len(word)
    stem = word.rstrip("0123456789")
    mark = next((mark for mark in ("hat", "bar") if stem == word and word.endswith(mark)), "")
    stem = stem.removesuffix(mark)
    if len(stem) != 1 and stem not in _LETTERS:
        return []
    middle = start + len(stem)
    letter = Lexeme(Form.LETTER, _LETTERS.get(stem, stem), start, middle)
    if mark:
        return [Lexeme(Form.MARK, mark, start, end, ([letter],))]
    if middle == end:
        return [letter]
    digits = Lexeme(Form.NUMBER, word[len(stem) :], middle, end)
    return [letter, Lexeme(Form.SCRIPT, "_", middle, end, ([digits],))]


def _mark_last_name(scan: Scanner, mark: str) -> None:
    """Put the accent of `beta_0_hat` on the name before it, with that name's scripts."""
    first = len(scan.found) - 1
    while first and scan.found[first].form is Form.SCRIPT:
        first -= 1
    name = scan.found[first:]
    scan.found[first:] = [Lexeme(Form.MARK, mark, name[0].start, scan.at, (name,))]


def _closers(text: str) -> dict[int, int]:
    """Map the position of each opening bracket to that of its partner, of whatever shape."""
    found, opened = {}, []
    for position, character in enumerate(text):
        if character in "([{":
            opened.append(position)
        elif character in ")]}" and opened:
            found[opened.pop()] = position
    return found
