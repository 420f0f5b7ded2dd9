"""How `printer` writes each part of a tree, in plain Unicode or in LaTeX.

The printer decides the order of the parts and where brackets go. A style only joins strings.
"""

import re
import unicodedata
from contextlib import suppress

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.spellings import LETTER_COMMANDS
from sharpen_sym.syntax.tree import Node


def _table(pairs: str) -> dict[str, str]:
    """Make a dictionary from keys and values that alternate, separated by white space."""
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_SCRIPT_CHARACTERS = {
    "^": dict(zip("0123456789-⊤T", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀᵀ", strict=True)),
    "_": dict(zip("0123456789", "₀₁₂₃₄₅₆₇₈₉", strict=True)),
}
_COMBINING = _table(
    "hat \u0302 bar \u0304 tilde \u0303 dot \u0307 ddot \u0308 check \u030c breve \u0306 "
    "under \u0332"
)
_FACE_NAMES = {"bold": "BOLD", "cal": "SCRIPT", "bb": "DOUBLE-STRUCK", "frak": "FRAKTUR"}
_MARKS = _table(r"under \underline bold \boldsymbol cal \mathcal bb \mathbb frak \mathfrak")
_WIDE_MARKS = _table(r"hat \widehat bar \overline tilde \widetilde")
_SIGNS = _table(
    r"""≠ \ne ≤ \le ≥ \ge ≈ \approx ∝ \propto ≡ \equiv ≢ \not\equiv ~ \sim ≁ \not\sim ∈ \in
    ∉ \notin ∋ \ni ⊂ \subset ⊃ \supset → \to ← \leftarrow ↔ \leftrightarrow ↦ \mapsto ↑ \uparrow
    ↓ \downarrow ⊥ \perp ⊥̸ \not\perp ≪ \ll ≫ \gg ≲ \lesssim ≳ \gtrsim ≍ \asymp ≺ \prec ≻ \succ
    ⪯ \preceq ⪰ \succeq · \cdot × \times ⊗ \otimes ⊙ \odot ∘ \circ ⊕ \oplus ∪ \cup ∩ \cap ÷ \div
    ∖ \setminus ∧ \wedge ∨ \vee mod \bmod ± \pm ∓ \mp ∞ \infty … \dots ∅ \emptyset ⊤ \top
    † \dagger ′ \prime % \% | \mid ‖ \| ∫ \int ∂ \partial ∇ \nabla"""
) | {sign: sign for sign in ("=", "<", ">", ":=", "=:", "+", "-", "*", "/", "!", "!!", "d")}
_BIG = _table(
    r"""∑ \sum ∏ \prod ⋃ \bigcup ⋂ \bigcap ⊕ \bigoplus ⊗ \bigotimes lim \lim max \max min \min
    sup \sup inf \inf argmax \arg\max argmin \arg\min"""
)
_BRACKETS = _table(r"{ \{ } \} ⟨ \langle ⟩ \rangle ⌊ \lfloor ⌋ \rfloor ⌈ \lceil ⌉ \rceil ‖ \|")
_NAMED = frozenset(
    "exp log ln sin cos tan cot sinh cosh tanh arcsin arccos arctan det Pr max min".split()  # noqa: SIM905
)
_ESCAPES = {c: "\\" + c for c in "{}$&#%_"} | {"\\": "∖", "^": "ˆ", "~": "∼"}
_TALL = re.compile(r"\\(?:frac|sum|prod|int|binom|begin)(?![a-z])")
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+$")
_ENDS_IN_SCRIPT = re.compile(r"[_^][^\s{}()]+$")


class Style:
    """Plain Unicode on one line. The LaTeX style overrides every method."""

    stacks = False  # whether the parts of fractions and roots need no brackets
    prime = "′"
    space = " "

    def leaf(self, node: Node) -> str:
        if isinstance(node, tree.Computed):
            return "?"
        return "".join(c if c.isprintable() else " " for c in node.text)

    def sign(self, text: str) -> str:
        return text

    def big(self, text: str) -> str:
        return text

    def joined(self, parts: list[str]) -> str:
        """Join the parts with no visible space."""
        return "".join(parts)

    def beside(self, left: str, right: str, wordy: bool) -> str:
        """Join two factors. `wordy` says that one would run into the other without a space."""
        needs_space = wordy or _ENDS_IN_SCRIPT.search(left[-20:])
        return f"{left} {right}" if needs_space else left + right

    def marked(self, mark: str, text: str, inner: Node) -> str:
        """Put an accent or a face on `text`, which is the printed form of `inner`."""
        single = sum(not unicodedata.combining(c) for c in text) == 1
        if single and mark in _COMBINING:
            return text + _COMBINING[mark]
        if single and mark in _FACE_NAMES:
            name = re.sub(r"LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(text[0], ""))
            for prefix in (f"MATHEMATICAL {_FACE_NAMES[mark]}", _FACE_NAMES[mark]):
                with suppress(KeyError):
                    return unicodedata.lookup(f"{prefix} {name}") + text[1:]
        return f"{mark}({text})"

    def script(self, place: str, text: str) -> str:
        """Write a script. `place` is ^ or _."""
        if all(c in _SCRIPT_CHARACTERS[place] for c in text) and text != "-":
            return "".join(_SCRIPT_CHARACTERS[place][c] for c in text)
        text = re.sub(r" ?([-+=<>≤≥∈→|]) ?|(,) ", r"\1\2", text)
        return place + (text if len(text) == 1 else f"{{{text}}}")

    def bracket(self, pair: str, text: str) -> str:
        return pair[0].strip(".") + text + pair[1]

    def command(self, name: str, *parts: str) -> str:
        return f"{name}({', '.join(parts)})"

    def quotient(self, top: str, bottom: str) -> str:
        return f"{top}/{bottom.replace(' ', '')}"

    def root(self, radicand: str, degree: str) -> str:
        return (self.script("^", degree) if degree else "") + "√" + radicand

    def grid(self, rows: list[list[str]]) -> str:
        return "[" + "; ".join(", ".join(row) for row in rows) + "]"

    def cases(self, rows: list[list[str]]) -> str:
        cases = [f"{row[0]} if {row[-1]}" if row[-1] else f"{row[0]} otherwise" for row in rows]
        return "{" + "; ".join(cases) + "}"


class _LatexStyle(Style):
    stacks = True
    prime = "'"
    space = r"\,"

    def leaf(self, node: Node) -> str:
        text = super().leaf(node)
        if isinstance(node, tree.Sign):
            return self.sign(text)
        if isinstance(node, tree.Word) and text in _NAMED:
            return "\\" + text
        if isinstance(node, tree.Word) and text.isascii() and text.isalnum():
            return rf"\mathrm{{{text}}}"
        if isinstance(node, tree.Letter) and text.isalpha():
            return LETTER_COMMANDS.get(text, text)
        plain = isinstance(node, tree.Number) and re.fullmatch(r"[-+.\deE]+", text)
        return text if plain or not text else _as_text(text)

    def sign(self, text: str) -> str:
        return _SIGNS.get(text) or _as_text(text)

    def big(self, text: str) -> str:
        return _BIG.get(text) or _as_text(text)

    def joined(self, parts: list[str]) -> str:
        spaced = (part + " " if _ENDS_IN_COMMAND.search(part) else part for part in parts)
        return "".join(spaced).strip()

    def beside(self, left: str, right: str, wordy: bool) -> str:
        return f"{left} {right}"

    def marked(self, mark: str, text: str, inner: Node) -> str:
        narrow = isinstance(inner, tree.Letter | tree.Marked)
        if mark == "bold" and text.isascii() and text.isalnum():
            command = r"\mathbf"
        elif mark in _WIDE_MARKS and not narrow:
            command = _WIDE_MARKS[mark]
        else:
            command = _MARKS.get(mark, "\\" + mark)
        return f"{command}{{{text}}}"

    def script(self, place: str, text: str) -> str:
        return place + (text if len(text) == 1 else f"{{{text}}}")

    def bracket(self, pair: str, text: str) -> str:
        left, right = (_BRACKETS.get(side, side) for side in pair)
        if left == "." or _TALL.search(text):
            left, right = r"\left" + left, r"\right" + right
        return self.joined([left, text, right])

    def command(self, name: str, *parts: str) -> str:
        return "\\" + name + "".join(f"{{{part}}}" for part in parts)

    def quotient(self, top: str, bottom: str) -> str:
        return self.command("frac", top, bottom)

    def root(self, radicand: str, degree: str) -> str:
        return self.command(f"sqrt[{degree}]" if degree else "sqrt", radicand)

    def grid(self, rows: list[list[str]]) -> str:
        return _environment("pmatrix", rows)

    def cases(self, rows: list[list[str]]) -> str:
        return _environment("cases", [[row[0], row[-1] or r"\text{otherwise}"] for row in rows])


def _as_text(text: str) -> str:
    return r"\text{" + "".join(_ESCAPES.get(c, c) for c in text) + "}"


def _environment(name: str, rows: list[list[str]]) -> str:
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\begin{{{name}}} {body} \end{{{name}}}"


UNICODE, LATEX = Style(), _LatexStyle()
