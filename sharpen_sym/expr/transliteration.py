"""Plain text such as `inv(X'X) X'y` or `E[X | Y]`, spelled as LaTeX for the formula grammar."""

import re
from collections.abc import Collection

from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.errors import FormulaError, InputError
from sharpen_sym.expr.latex import tree_of
from sharpen_sym.expr.plain import DEEPEST
from sharpen_sym.expr.plain_names import GREEK
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_TOKEN = re.compile(r"[0-9]*\.?[0-9]+(?:e-?[0-9]+)?|[A-Za-z]+[0-9]*|\.\.\.|_\|\|?_|\*\*|[=<>!]=|\S")
_SIGNS = {
    "**": "^", "==": "=", "<=": "≤", ">=": "≥", "!=": "≠", "*": r"\cdot", "@": r"\cdot", "...": "…",
    "_|_": "⊥", "_||_": "⊥", "~": r"\sim", "ᵀ": r"^\top", "propto": "∝", "oo": r"\infty",
    "and": "∩", "&": "∩", "or": "∪", "%": r"\%",
}  # fmt: skip
# By the name and the number of arguments. A capital stands for its argument in brackets.
_CALLS = {
    ("inv", 1): "{0}^{{-1}}",
    ("inverse", 1): "{0}^{{-1}}",
    ("pinv", 1): "{0}^+",
    ("transpose", 1): r"{0}^\top",
    ("sqrt", 1): r"\sqrt{{{a}}}",
    ("abs", 1): r"\left|{a}\right|",
    ("norm", 1): r"\left\|{a}\right\|",
    ("norm", 2): r"\left\|{a}\right\|_{{{b}}}",
    ("dot", 2): r"\langle {a}, {b}\rangle",
    ("kron", 2): r"({0} \otimes {1})",
    ("hadamard", 2): r"({0} \odot {1})",
    ("eye", 1): "I_{{{a}}}",
    ("not", 1): "{0}^c",
    ("gamma", 1): r"\Gamma({a})",
    ("binomial", 2): r"\binom{{{a}}}{{{b}}}",
    ("grad", 2): r"(\nabla_{{{b}}} ({a}))",
    ("gradient", 2): r"(\nabla_{{{b}}} ({a}))",
    ("hessian", 2): r"(\nabla_{{{b}}}^2 ({a}))",
    ("diff", 2): r"(\frac{{\partial}}{{\partial {b}}} ({a}))",
    ("sum", 2): r"(\sum_{{{b}}} {0})",
    ("sum", 4): r"(\sum_{{{b} = {c}}}^{{{d}}} {0})",
    ("prod", 4): r"(\prod_{{{b} = {c}}}^{{{d}}} {0})",
    ("product", 4): r"(\prod_{{{b} = {c}}}^{{{d}}} {0})",
    ("integral", 2): r"(\int {0} \, d{b})",
    ("integral", 4): r"(\int_{{{c}}}^{{{d}}} {0} \, d{b})",
}
_OPERATORS = {*BY_NAME, "tr", "Tr", "det", "vec", "diag", "Pr", "KL", "SD", "sd", "MVN", "IG"}
_MARKS = {"hat": r"\hat", "bar": r"\bar", "tilde": r"\tilde"}
_LETTERS = {name: letter for letter, name in GREEK.items() if letter != "ς"}
_FUNCTIONS_TOO = {"Gamma", "Beta", "gamma", "beta"}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_NORM = re.compile(r"(?<![\w)|])\|\|([^|]+)\|\|")


def latex_tree(text: str) -> Node:
    """ϕ and ϵ are the "phi" and "epsilon" of plain text, unless the text has φ or ε as well."""
    tree = tree_of(text)
    present = {node.text for node in tree.walk()}
    usual = {old: new for old, new in zip("ϕϵϑ", "φεθ", strict=True) if new not in present}

    def respelt(node: Node) -> Node:
        return (
            s.Letter(text=usual[node.text])
            if node.text in usual
            else node.having(*map(respelt, node.args))
        )

    return respelt(tree)


def plain_tree(text: str, names: Collection[str] = ()) -> Node:
    """Words that are not among the `names` may be products, as AB and Xbeta are."""
    latex = " ".join(_Transliteration(text, names).items(None))
    try:
        return tree_of(latex)
    except FormulaError as failure:
        raise InputError(f"{text[:200]!r} cannot be read: {failure.problem}") from None


class _Transliteration:
    def __init__(self, text: str, names: Collection[str]) -> None:
        self.text, self.names, self.depth = text, names, 0
        self.tokens = [*_TOKEN.finditer(_NORM.sub(r" ‖\1‖ ", text))][::-1]
        self.waiting: list[str] = []  # the later factors of a word
        known = sorted({*names, *(name for name in _LETTERS if name[2:])}, key=len, reverse=True)
        self.pieces = re.compile("|".join([*map(re.escape, known), "[A-Za-z][0-9]*"]))

    @property
    def next(self) -> str:
        return self.waiting[0] if self.waiting else self.tokens[-1][0] if self.tokens else ""

    def take(self) -> str:
        if not self.next:
            raise FormulaError("the formula ends early", self.text, len(self.text))
        return self.waiting.pop(0) if self.waiting else self.tokens.pop()[0]

    def items(self, closing: str | None) -> list[str]:
        """Up to the closing bracket: each operand with its scripts, and each sign."""
        found: list[str] = []
        while self.next != (closing or ""):
            found.append(self.scripted())
        if closing:
            self.take()
        return found

    def descend(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST:
            raise InputError(f"a formula may be nested {DEEPEST} deep; this one is deeper")

    def scripted(self) -> str:
        self.descend()
        found = self.atom()
        while self.next in ("_", "^", "**", "'"):
            if (sign := self.take()) == "'":
                found += sign
            elif sign == "_" and self.next in _MARKS:
                found = f"{_MARKS[self.take()]}{{{found}}}"
            else:
                found += f"{_SIGNS.get(sign, sign)}{{{self.script(sign == '_')}}}"
        self.depth -= 1
        return found

    def script(self, is_below: bool) -> str:
        if self.next in ("(", "{"):
            return " ".join(self.items(_CLOSING[self.take()]))
        if is_below:
            word = self.take()
            return _LETTERS.get(word, rf"\mathrm{{{word}}}" if word[2:] else word)
        sign = self.take() if self.next == "-" else ""
        self.descend()
        found = self.atom()
        if self.next in ("^", "**") and found != "T":
            found += f"^{{{self.script(self.take() == '_')}}}"
        self.depth -= 1
        return sign + found

    def atom(self) -> str:
        token = self.take()
        if token == "[" and self.next == "[":
            rows = [row[1:-1].replace(" , ", "&") for row in self.items("]") if row != ","]
            return r"\begin{pmatrix}" + r"\\ ".join(rows) + r"\end{pmatrix}"
        if token in _CLOSING:
            return f"{token}{' '.join(self.items(_CLOSING[token]))}{_CLOSING[token]}"
        if token == "\\":
            raise InputError(f"{self.text[:200]!r} has a backslash: for LaTeX, pass latex=True")
        is_called = self.next[1:].isalpha() and [each[0] for each in self.tokens[-2:-1]] == ["("]
        if token == "~" and is_called:
            return f"{_SIGNS[token]} {self.operator(self.take())}"  # a law, such as InvGamma
        if token in _SIGNS or not (token[0].isascii() and token[0].isalpha()):
            return _SIGNS.get(token, token)
        if token not in self.names and self.next == "(" and any(token == n for n, _ in _CALLS):
            return self.call(token)
        return self.word(token)

    def call(self, name: str) -> str:
        self.take()
        args: list[list[str]] = [[]]
        for item in self.items(")"):
            args.append([]) if item == "," else args[-1].append(item)
        texts = [" ".join(arg) for arg in args]
        if (template := _CALLS.get((name, len(args)))) is None:
            return rf"\operatorname{{{name}}}({', '.join(texts)})"
        closed = (
            text if len(arg) == 1 and "^" not in text.rpartition(")")[2] else f"({text})"
            for arg, text in zip(args, texts, strict=True)
        )
        return template.format(*closed, **dict(zip("abcd", texts, strict=False)))

    def word(self, word: str) -> str:
        pieces = self.pieces.findall(word)
        is_own = all(piece in self.names for piece in pieces)
        is_name = word[2:] and word[1:].islower() and word not in _LETTERS.keys() - _FUNCTIONS_TOO
        if is_name and self.next in _CLOSING and not is_own:
            return self.operator(word)
        stem, digits = word.rstrip("0123456789"), word.lstrip(word.rstrip("0123456789"))
        if word in _LETTERS or len(word) == 1:
            if self.next == "[" and word in self.names and word not in "EP":
                return (
                    f"{_LETTERS.get(word, word)}_{{{' '.join(self.items(_CLOSING[self.take()]))}}}"
                )
            return _LETTERS.get(word, word)
        if word in _OPERATORS and not is_own:
            return self.operator(word)
        if digits and (stem in _LETTERS or len(stem) == 1):
            return f"{_LETTERS.get(stem, stem)}_{{{digits}}}"
        if word[-3:] in _MARKS and (word[:-3] in _LETTERS or len(word) == 4):
            return f"{_MARKS[word[-3:]]}{{{_LETTERS.get(word[:-3], word[0])}}}"
        if pieces[1:] and (is_own or len(pieces) <= 3 or not word[1:].islower()):
            self.waiting[:0] = pieces
            return self.atom()
        return rf"\mathrm{{{word}}}"

    def operator(self, word: str) -> str:
        bracket = self.atom() if self.next in ("(", "[") else ""
        return rf"\operatorname{{{word}}}{bracket}"
