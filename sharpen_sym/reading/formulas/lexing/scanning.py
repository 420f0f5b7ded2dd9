"""Tokens to lexemes. Spacing, sizes and fonts are settled here, and nothing is refused."""

import re
import unicodedata
from collections.abc import Callable

from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lettering import in_face, unicode_face, word_start
from sharpen_sym.reading.formulas.lexing.lexemes import DEEPEST, TOO_DEEP, Form, Lexeme, Lexemes
from sharpen_sym.reading.formulas.lexing.lexemes import sign_at as _sign
from sharpen_sym.reading.formulas.lexing.tape import Tape

_NUMBER = re.compile(
    r"""(?:[1-9]\d{0,2}(?:(?:\{,\}|\\,|,\\!)\d{3}(?!\d))+ | \d*) (?:(?:\.|\{,\})\d+)?
    (?:[eE](?![-+]1\b)[-+]?\d+(?![\^_]))?  # 2e-1 is twice e, less one""",
    re.VERBOSE | re.ASCII,
)
_THOUSANDS = re.compile(r"(?<!^0)(?:\{,\}|\\,|,\\!)(?=\d{3}(?!\d))")
_RUN = re.compile(r"[a-zA-Z]+")
_UPRIGHT_RUN = re.compile(
    r"[a-zA-Z]{2,}(?:\d[a-zA-Z\d]*|(?:\\_|[-.])[a-zA-Z]{2,}|\\_\w+)*|[a-zA-Z]", re.ASCII
)
_HYPERGEOMETRIC = re.compile(r"(?:\{\s*\}\s*)?_\{?(\d)\}?\s*(?:\\!)?F_(?:\{(\d)\}|(\d))")
_PHRASE = re.compile(r"\s*[a-zA-Z.]{2,}(?:\s+[a-zA-Z.]+)+\s*|\s*(?:[a-z]\.){2,}\s*")
_NOT_PROSE = re.compile(
    r"(?!(?:[a-z]\.){2}|\(\w+\)$)(?:[^a-zA-Z]|[a-zA-Z](?![a-zA-Z]))*|\w+[(\[]\S*"
)
_DEFINES = re.compile(r"def|^[Δ△]$|^\\(?:Delta|(?:big|var)?triangle)", re.IGNORECASE)
_DISPLAYS = frozenset(["equation", "align", "alignat", "flalign", "gather", "eqnarray"])
_FONTS = tex.IGNORED | tex.TEXTS | tex.UPRIGHT | {"{", "}", *tex.SWITCHES}
_SAID_AS = {r"\_": "_", r"\%": "%", r"\&": "&", r"\#": "#", " ": " ", r"\quad": " "}
_SAID_AS |= dict.fromkeys(tex.SPACES, " ")


class Scanner:
    """Reads the tokens of a range. Each rule takes its first token's position, and moves `at`."""

    def __init__(self, tape: Tape, start: int, end: int, depth: int, upright: bool) -> None:
        self.tape, self.texts, self.at, self.end = tape, tape.texts, start, end
        self.depth, self.upright = depth, upright
        self.found: Lexemes = []
        self.spaced = False
        self.size: tuple[int, str] | None = None

    def lexemes(self) -> Lexemes:
        if self.depth > DEEPEST:
            return [Lexeme(Form.JUNK, TOO_DEEP, self.at, self.end)]
        while (start := self.at) < self.end:
            text = self.texts[start]
            self.at += 1
            if text not in tex.IGNORED:
                _RULES.get(text, Scanner._other)(self, text, start)
        return self.found

    def _inside(self, start: int, end: int, upright: bool | None = None) -> Lexemes:
        upright = self.upright if upright is None else upright
        return Scanner(self.tape, start, end, self.depth + 1, upright).lexemes()

    def _argument(self) -> tuple[int, int]:
        start, end, self.at = self.tape.argument(self.at, self.end)
        return start, end

    def _add(self, lexeme: Lexeme) -> None:
        if self.spaced:
            lexeme.spaced, self.spaced = True, False
        if self.size:
            (lexeme.start, size), self.size = self.size, None
            lexeme.note = size or lexeme.note
        self.found.append(lexeme)

    def _emit(self, form: Form, text: str, start: int, *parts: Lexemes, note: str = "") -> None:
        self._add(Lexeme(form, text, start, self.at, parts, note))

    def _unwrap(self, inner: Lexemes, start: int, *, whole: bool = True) -> None:
        """What prints as its content is its content: `2{a + b}` is `2a + b`."""
        if whole and len(inner) == 1:
            inner[0].start, inner[0].end = start, self.at
        elif inner:
            self.tape.wrappers.append((start, inner[0].start, inner[-1].end, self.at))
        for lexeme in inner:
            self._add_sign(lexeme) if lexeme.sign else self._add(lexeme)

    def _add_sign(self, sign: Lexeme) -> None:
        found = self.found
        if found and (both := tex.LIGATURES.get((found[-1].sign, sign.sign))) and not self.size:
            sign = _sign(both, found.pop().start, sign.end)
        elif sign.sign in ".·" and [before.sign for before in found[-2:]] == [sign.sign] * 2:
            sign = _sign("…", found[-2].start, sign.end)
            del found[-2:]
        self._add(sign)

    def _sign(self, text: str, start: int) -> None:
        self._add_sign(_sign(tex.SIGNS.get(text, text), start, self.at, tex.SIDED.get(text, "")))

    def _space(self, text: str, start: int) -> None:
        self.spaced = True

    def _sized(self, text: str, start: int) -> None:
        self.size = start, tex.SIZES[text]

    def _letter(self, text: str, start: int) -> None:
        self.tape.letters[start] = letter = tex.LETTERS.get(text, text)
        self._add(Lexeme(Form.LETTER, letter, start, start + 1, (), "upright" * self.upright))

    def _run(self, text: str, start: int) -> None:
        run, end = self.tape.match(_UPRIGHT_RUN if self.upright else _RUN, start, self.end)
        if end == start + 1:
            return self._letter(text, start)
        following = "".join(self.texts[end : end + 4]).lstrip()
        letters = word_start(run, following, self.tape.joined, upright=self.upright)
        for position in range(start, start + letters):
            self._letter(self.texts[position], position)
        self.at = end
        if word := run[letters:].replace(r"\_", "_"):
            form = Form.TEXT if word in tex.CONNECTIVES else Form.WORD
            self._emit(form, word, start + letters)
        return None

    def _number(self, text: str, start: int) -> None:
        digits, end = self.tape.match(_NUMBER, start, self.end)
        if text == "." and (self.size or not digits or self.texts[start - 1 : start] == ["."]):
            return self._sign(text, start)
        self.at = end
        return self._emit(Form.NUMBER, _THOUSANDS.sub("", digits).replace("{,}", "."), start)

    def _script(self, text: str, start: int) -> None:
        apart = self.spaced or not self.found or self.found[-1].sign in tex.RELATIONS | tex.PLUSES
        if apart and self._hypergeometric(start):
            return
        first, last = self._argument()
        if inner := self._inside(first, last):
            self._emit(Form.SCRIPT, text, start, inner)
        elif last == self.at:
            self._emit(Form.JUNK, "the formula ends too soon", start)

    def _hypergeometric(self, start: int) -> bool:
        name, end = self.tape.match(_HYPERGEOMETRIC, start, self.end)
        if name:
            self.at = end
            self._emit(Form.WORD, "F".join(filter(str.isdigit, name)), start)
        return bool(name)

    def _group(self, text: str, start: int) -> None:
        if start not in self.tape.partners:
            problem = "is never closed" if text == "{" else "closes nothing"
            return self._emit(Form.STRAY, f"this bracket {problem}", start)
        if self._hypergeometric(start):
            return None
        self.at = start
        inner = self._inside(*self._argument())
        if not inner and self.found and self.found[-1].form is Form.SCRIPT:
            self.found[-1].note = "closed"  # so that another script may follow
        if self._binds(inner):
            return self._emit(Form.GROUP, "", start, inner)
        return self._unwrap(inner, start, whole=False)

    def _binds(self, inner: Lexemes) -> bool:
        """Whether braces around these mean something."""
        if len(inner) < 2:
            return False
        if any(lexeme.sign in (r"\over", r"\choose", r"\atop") for lexeme in inner):
            return True
        if inner[-1].form is Form.SCRIPT and self.tape.next(self.at) in ("^", "'"):
            return any(lexeme.text == "^" for lexeme in inner[-2:])
        before = [lexeme for lexeme in self.found[-3:] if lexeme.form is not Form.SCRIPT]
        return bool(before) and before[-1].form is Form.WORD and before[-1].text in tex.FUNCTIONS

    def _paired(self, text: str, start: int) -> None:
        parts = self._inside(*self._argument()), self._inside(*self._argument())
        self._emit(Form.COMMAND, tex.PAIRED[text], start, *parts)

    def _root(self, text: str, start: int) -> None:
        first, last, self.at = self.tape.option(self.at, self.end)
        degree = [self._inside(first, last)] if first < last else []
        self._emit(Form.COMMAND, "sqrt", start, self._inside(*self._argument()), *degree)

    def _accent(self, text: str, start: int) -> None:
        if text[0] == "\\":
            self._emit(Form.MARK, tex.ACCENTS[text], start, self._inside(*self._argument()))
        elif self.found and self.found[-1].form is Form.LETTER:
            self._emit(Form.MARK, tex.ACCENTS[text], self.found[-1].start, [self.found.pop()])

    def _face(self, text: str, start: int) -> None:
        self._unwrap(in_face(tex.FACES[text], self._inside(*self._argument(), False)), start)

    def _switch(self, text: str, start: int) -> None:
        first, self.at, face = self.at, self.end, tex.SWITCHES[text]
        inner = self._inside(first, self.end, not face)
        self._unwrap(in_face(face, inner) if face else inner, start)

    def _upright(self, text: str, start: int) -> None:
        self.at += self.tape.next(self.at) == "*"
        first, last = self._argument()
        said = "".join(_SAID_AS.get(piece, piece) for piece in self.texts[first:last])
        if _PHRASE.fullmatch(said):
            return self._said(said, start, self.at)
        inner = self._inside(first, last, text != r"\mathop")
        if text in tex.OPERATOR_MAKERS and len(inner) == 1 and inner[0].form is Form.WORD:
            inner[0].note = "operator"
        return self._unwrap(inner, start)

    def _text(self, text: str, start: int) -> None:
        first, last = self._argument()
        inner = Scanner(self.tape, first, last, self.depth + 1, upright=True)
        inner._prose()
        bold = any(tex.SWITCHES.get(piece) == "bold" for piece in self.texts[first:last])
        bold = bold or r"\textbf" in self.texts[start:last]
        self._unwrap(in_face("bold", inner.found) if bold else inner.found, start)

    def _prose(self) -> None:
        """Read text mode, with the formulas that stand in it."""
        start, mathematics = self.at, False
        for end in range(self.at, self.end + 1):
            if end < self.end and self.texts[end] not in ("$", r"\(", r"\)"):
                continue
            pieces = [p for p in self.texts[start:end] if p == " " or p not in _FONTS]
            said = "".join(_SAID_AS.get(piece, piece) for piece in pieces)
            if mathematics or _NOT_PROSE.fullmatch(said.strip()) or said.strip() in tex.LETTERS:
                self.spaced = self.spaced or (said[:1] == " " and not mathematics)
                for lexeme in self._inside(start, end, not mathematics):
                    self._add(lexeme)
            else:
                self._said(said, start, end)
            start, mathematics = end + 1, not mathematics

    def _said(self, said: str, start: int, end: int) -> None:
        words = " ".join(said.split())
        if words[0] in ",;" and words[1:]:
            self._add(_sign(words[0], start, start))
            words = words[1:].lstrip()
        if (name := words.replace(" ", "")) in tex.FUNCTIONS | tex.EXTREMES:
            self._add(Lexeme(Form.WORD, name, start, end))
        else:
            padding = "<" * (said[0] == " ") + ">" * (said[-1] == " ")
            self._add(Lexeme(Form.TEXT, words, start, end, (), padding))

    def _stacked(self, text: str, start: int) -> None:
        r"""`\overset`: a remark on a sign, the range of an operator, or a label on an operand."""
        above, inner = self._argument(), self._inside(*self._argument())
        last = inner[-1] if inner else None
        if last and len(inner) == 1 and last.sign in tex.RELATIONS | tex.CONSEQUENCES:
            return self._remarked(last.sign, start, above)
        if last and (last.text in tex.EXTREMES | tex.LARGE or _is_operator(inner)):
            self._unwrap(inner, start)
            script = "_" if text == r"\underset" else "^"
            return self._emit(Form.SCRIPT, script, start, self._inside(*above))
        if text == r"\underset":
            return self._unwrap(inner, start, whole=False)
        return self._emit(Form.JUNK, f"cannot read {text} here", start)

    def _arrow(self, text: str, start: int) -> None:
        self.at = self.tape.option(self.at, self.end)[2]
        self._remarked(tex.SIGNS[text], start, self._argument())

    def _remarked(self, sign: str, start: int, above: tuple[int, int]) -> None:
        pieces = [p for p in self.texts[slice(*above)] if p == " " or p not in _FONTS]
        remark = "".join(_SAID_AS.get(piece, piece) for piece in pieces).strip()
        if sign == "=" and _DEFINES.search(remark):
            sign, remark = ":=", ""
        elif remark in (".", r"\cdot") and sign == "=":
            sign, remark = "≈", ""
        self._add(_sign(sign, start, self.at, remark))

    def _braced(self, text: str, start: int) -> None:
        inner = self._inside(*self._argument())
        if self.tape.next(self.at) in ("_", "^"):
            self._argument()
            self._argument()
        self._unwrap(inner, start, whole=False)

    def _substack(self, text: str, start: int) -> None:
        self._emit(Form.TABLE, "subarray", start, self._inside(*self._argument()))

    def _modulus(self, text: str, start: int) -> None:
        self._add(_sign("mod", start, self.at))
        self._emit(Form.GROUP, "", self.at, self._inside(*self._argument()))

    def _quantifier(self, text: str, start: int) -> None:
        self._emit(Form.TEXT, _QUANTIFIERS[text], start, note="<>")

    def _other(self, text: str, start: int) -> None:
        if text[0] != "\\":
            return self._sign(text, start) if text.isascii() else self._unicode(text, start)
        command, _, name = text.removesuffix("}").partition("{")
        if command in (r"\label", r"\tag"):
            return self.tape.labels.append((start, name))
        if command == r"\eqref":
            return self._emit(Form.TEXT, text, start, note="<>")
        if command == r"\Sexpr":
            return self._emit(Form.UNKNOWN, name, start)
        if command in (r"\begin", r"\end"):
            return self._environment(name.rstrip("*"), start)
        if text not in tex.NAMED and self.at in self.tape.partners and self.texts[self.at] == "{":
            while self.at < self.end and self.texts[self.at] == "{":
                self._inside(*self._argument())
            return self._emit(Form.JUNK, f"cannot read {text} here", start)
        if not text[1:].isalpha():
            return self._emit(Form.JUNK, f"cannot read {text} here", start)
        return self._emit(Form.WORD, text[1:], start, note="" if text in tex.NAMED else "macro")

    def _environment(self, name: str, start: int) -> None:
        if start not in self.tape.partners:
            return self._emit(Form.STRAY, "this environment has only one end", start)
        inner = self._inside(self.at, end := self.tape.partners[start])
        self.at = end + 1
        if name in _DISPLAYS:
            return self._unwrap([*inner, _sign(tex.ROW, end, self.at)], start)
        return self._emit(Form.TABLE, name, start, inner)

    def _unicode(self, text: str, start: int) -> None:
        shape, plain = _shape(text), unicodedata.normalize("NFKC", text)
        if shape in ("<super>", "<sub>"):
            while self.at < self.end and _shape(self.texts[self.at]) == shape:
                self.at += 1
            plain = unicodedata.normalize("NFKC", "".join(self.texts[start : self.at]))
            inner = self._respelled(plain.replace("T", "⊤"), start)
            self._emit(Form.SCRIPT, "^" if shape == "<super>" else "_", start, inner)
        elif shape == "<fraction>" and "⁄" in plain[:-1]:
            parts = [self._respelled(part, start) for part in plain.split("⁄")]
            self._emit(Form.COMMAND, "frac", start, *parts)
        elif shape == "<font>":
            inner, face = self._respelled(plain, start), unicode_face(text)
            self._unwrap(in_face(face, inner) if face else inner, start)
        elif (parts_of := unicodedata.normalize("NFD", text))[1:] in tex.ACCENTS:
            self._emit(Form.MARK, tex.ACCENTS[parts_of[1]], start, self._respelled(text, start, 1))
        elif text.isalpha():
            self._letter(text, start)
        else:
            self._sign(text, start)

    def _respelled(self, plain: str, start: int, length: int | None = None) -> Lexemes:
        """Lexemes for characters that stand in for the tokens from `start` on."""
        characters = list(unicodedata.normalize("NFD", plain)[:length])
        found = Scanner(Tape(characters), 0, len(characters), self.depth + 1, False).lexemes()
        for lexeme in found:
            lexeme.start, lexeme.end = start, self.at
        return found


def _shape(text: str) -> str:
    return unicodedata.decomposition(text[0]).partition(" ")[0]


def _is_operator(inner: Lexemes) -> bool:
    """Such as E, with the law beneath it."""
    (first, *others), names = inner, ("E", "bb")
    return not others and (first.note == "operator" or first.text in names)


_QUANTIFIERS = {r"\forall": "for all", "∀": "for all", r"\exists": "for some", r"\because": "since"}
_RULES: dict[str, Callable[[Scanner, str, int], None]] = {
    spelling: rule
    for spellings, rule in [
        ([*tex.SIGNS, *tex.SIGNS.values(), *"+,;!"], Scanner._sign),
        ("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", Scanner._run),
        ([*tex.LETTERS, *tex.LETTERS.values()][:], Scanner._letter),
        ("0123456789.", Scanner._number),
        ("^_", Scanner._script),
        ("{}", Scanner._group),
        (tex.SPACES, Scanner._space),
        (tex.SIZES, Scanner._sized),
        (tex.PAIRED, Scanner._paired),
        (tex.ACCENTS, Scanner._accent),
        (tex.FACES, Scanner._face),
        (tex.SWITCHES, Scanner._switch),
        (tex.UPRIGHT | tex.OPERATOR_MAKERS, Scanner._upright),
        (tex.TEXTS, Scanner._text),
        (_QUANTIFIERS, Scanner._quantifier),
        ([r"\sqrt"], Scanner._root),
        ([r"\overset", r"\underset", r"\stackrel"], Scanner._stacked),
        ([r"\xrightarrow", r"\xleftarrow", r"\xlongequal"], Scanner._arrow),
        ([r"\underbrace", r"\overbrace", r"\underbracket", r"\overbracket"], Scanner._braced),
        ([r"\substack"], Scanner._substack),
        ([r"\pmod"], Scanner._modulus),
    ]
    for spelling in spellings
} | {"i": Scanner._run, "j": Scanner._run}
