r"""An author's text: escape it for LaTeX, and find the `$…$` formulas in it.

Escaped text compiles under pdflatex with amsmath and amssymb at most. Text between dollars counts
as a formula only if the small parser here accepts it, which also gives its plain form for a
terminal. Any other TeX stays text.

For example, `as_plain` turns `$\frac{a}{b} \le x_1$` into `(a)/(b) ≤ x_1`. To accept another
command, add it to `_PLAIN_TEXT`, or to `_PLAIN_TEMPLATES` if it takes arguments. To escape another
character, add it to `MATH_CHARACTERS` or `_TEXT_CHARACTERS`.
"""

import re
import unicodedata
from collections.abc import Iterator

from sharpen_sym.report.blocks import InlineMath

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega epsilon vartheta phi varpi varrho ell "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωϵϑϕϖϱℓΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))


def _parse_table(table: str) -> dict[str, str]:
    """Parse a table whose entries are each one character followed by its translation."""
    return {entry[0]: entry[1:] for entry in table.split()}


MATH_CHARACTERS = {letter: "\\" + name for letter, name in GREEK.items()} | _parse_table(
    r"""$\$ ≤\leq ≥\geq ≠\neq ≈\approx ∝\propto ≡\equiv ∼\sim ~\sim ±\pm ∓\mp ×\times ÷\div ·\cdot
    ⋅\cdot −- ∞\infty √\surd ✓\surd ✗\times ∑\Sigma ∏\Pi ∫\int ∂\partial ∇\nabla ∈\in ∉\notin
    ⊂\subset ⊆\subseteq ∪\cup ∩\cap ∅\emptyset ∀\forall ∃\exists ¬\neg →\to ←\leftarrow ↑\uparrow
    ↓\downarrow ↔\leftrightarrow ⇒\Rightarrow ⇔\Leftrightarrow ≪\ll ≫\gg ∣\mid ‖\| ⟨\langle
    ⟩\rangle ⌊\lfloor ⌋\rfloor ⌈\lceil ⌉\rceil ′' °^\circ •\bullet †\dagger §\S ⊥\perp ⊤\top ⁄/
    «\ll »\gg οo ⊗\otimes ⊙\odot ⊕\oplus ∘\circ ∧\wedge ∨\vee ∖\setminus ⋃\cup ⋂\cap ⊃\supset
    ∋\ni ↦\mapsto ≍\asymp ≺\prec ≻\succ ⪯\preceq ⪰\succeq ≲\lesssim ≳\gtrsim
    ≁\not\sim ≢\not\equiv"""
)
_TEXT_CHARACTERS = _parse_table(
    r"""#\# %\% &\& _\_ {\{ }\} \\textbackslash{} ^\textasciicircum{} <\textless{} >\textgreater{}
    |\textbar{} `{`} "'' “`` ”'' „,, ‘` ’' –-- ‐- —--- …\dots{} ß\ss{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{}
    ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{}"""
)
# The name of each combining mark over text, and over mathematics.
_TEXT_ACCENTS = _parse_table(
    "\u0300` \u0301' \u0302^ \u0303~ \u0304= \u0305= \u0306u \u0307. "
    '\u0308" \u030ar \u030bH \u030cv \u0323d \u0327c'
)
MATH_ACCENTS = _parse_table("\u0302hat \u0303tilde \u0304bar \u0305bar \u0307dot")
_FONTS = {
    "MATHEMATICAL BOLD": r"\boldsymbol",
    "SCRIPT CAPITAL": r"\mathcal",
    "DOUBLE-STRUCK CAPITAL": r"\mathbb",
}
_LONGEST_WORD = 24  # in glyphs; a longer one may be broken
_GLYPHS_PER_BREAK = 8


def one_line(text: str) -> str:
    """Replace each run of white space or control characters with one space."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", text)


def escape(text: str) -> str:
    """Return LaTeX that prints the text. A character that TeX lacks is shown by its code point."""
    quoted = re.sub(r'(?<![^\s(\[])"(?=\S)', "“", unicodedata.normalize("NFD", one_line(text)))
    words = (_allow_breaks(list(map(_glyph, _clusters(word)))) for word in quoted.split(" "))
    # A bracket or star would be an argument to the `\\` or `\item` before it.
    return re.sub(r"^[\[*]", r"{\g<0>}", " ".join(words))


def escape_code(text: str) -> str:
    """Return LaTeX that prints the text in a typewriter font, which has all of ASCII."""

    def glyph(cluster: str) -> str:
        if cluster in r"\{}$&#^_%~":
            return rf"\symbol{{{ord(cluster)}}}"
        if cluster.isascii():
            return f"{{{cluster}}}" if cluster in "`-" else cluster
        return rf"\textrm{{{escape(cluster)}}}"

    words = unicodedata.normalize("NFD", one_line(text)).split(" ")
    return " ".join(_allow_breaks(list(map(glyph, _clusters(word)))) for word in words)


def _clusters(word: str) -> list[str]:
    """Split a word into characters, each with its combining accents."""
    return re.findall(".[\u0300-\u036f]*", word)


def _allow_breaks(glyphs: list[str]) -> str:
    """Join the glyphs of a word, and allow line breaks in it if it is long."""
    if len(glyphs) <= _LONGEST_WORD:
        return "".join(glyphs)
    starts = range(0, len(glyphs), _GLYPHS_PER_BREAK)
    return r"\allowbreak{}".join("".join(glyphs[k : k + _GLYPHS_PER_BREAK]) for k in starts)


def _math_letter(letter: str) -> str:
    """Return the math-mode LaTeX of a Greek, bold, script or double-struck letter, or ""."""
    if letter in GREEK:
        return MATH_CHARACTERS[letter]
    plain, name = unicodedata.normalize("NFKD", letter), unicodedata.name(letter, "")
    face = next((command for face, command in _FONTS.items() if face in name), "")
    known = plain in GREEK or (plain.isascii() and plain.isalpha())
    return rf"{face}{{{MATH_CHARACTERS.get(plain, plain)}}}" if face and known else ""


def _glyph(cluster: str) -> str:
    """Return the text-mode LaTeX of one character with its combining accents."""
    composed = unicodedata.normalize("NFC", cluster)
    if composed in _TEXT_CHARACTERS:
        return _TEXT_CHARACTERS[composed]
    if composed in MATH_CHARACTERS:
        return rf"\ensuremath{{{MATH_CHARACTERS[composed]}}}"
    if cluster.isascii():
        return cluster
    letter, mark = cluster[:-1], cluster[-1]
    if not letter and (tex := _math_letter(mark)):  # 𝐱
        return rf"\ensuremath{{{tex}}}"
    if len(letter) == 1 and mark in MATH_ACCENTS and (tex := _math_letter(letter)):  # θ̂
        return rf"\ensuremath{{\{MATH_ACCENTS[mark]}{{{tex}}}}}"
    if letter.isascii() and letter.isalpha() and mark in _TEXT_ACCENTS:  # é
        return rf"\{_TEXT_ACCENTS[mark]}{{{letter}}}"
    if not letter and (plain := unicodedata.normalize("NFKD", mark)) != mark:  # ²
        form = unicodedata.decomposition(mark).partition(" ")[0]
        command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(form, "")
        return f"{command}{{{escape(plain)}}}"
    if letter:  # An accent that cannot be set is dropped.
        return _glyph(letter)
    return "" if unicodedata.category(mark) == "Cf" else f"{{[U+{ord(mark):04X}]}}"


# As in Pandoc, so that "from $5 to $10" holds no formula.
_FORMULA = re.compile(r"(?<![\\$])\$(?=[^\s$])([^$]{1,2000})(?<=[^\s\\])\$(?![\d$])")
_TOKEN = re.compile(r"\\(?:text|mathrm|operatorname)\{[a-zA-Z0-9 .,-]+\}|\\[a-zA-Z]+|\\.|\S")
_PLAIN = re.compile(r"[a-zA-Z0-9+\-=<>()\[\]|/.,;:!?*]|\\\w+\{.*")
_OPERATOR_NAMES = "ln log exp lim max min sup inf arg det dim sin cos tan arctan sinh cosh tanh Pr"
# The plain text of each command that takes no argument.
_PLAIN_TEXT = {tex: sign for sign, tex in reversed(MATH_CHARACTERS.items()) if tex[0] == "\\"}
_PLAIN_TEXT |= {f"\\{word}": word for word in _OPERATOR_NAMES.split()}
# Each entry is a character and a command that prints it. "_" stands for a space.
_ALIASES = (
    "≤le ≥ge ≠ne …ldots …dots …cdots ∑sum ∏prod |lvert |rvert ‖lVert ‖rVert ‖Vert "
    "{{ }} %% _, _; _quad ⋆star ∗ast ′prime →rightarrow"
)
_PLAIN_TEXT |= {f"\\{pair[1:]}": pair[0].replace("_", " ") for pair in _ALIASES.split()}
# The plain text of each command that takes arguments, with one "{}" for each argument.
_PLAIN_TEMPLATES = {r"\frac": "({})/({})", r"\tfrac": "({})/({})", r"\binom": "C({}, {})"}
_PLAIN_TEMPLATES |= {
    r"\sqrt": "√({})",
    r"\hat": "{}\u0302",
    r"\widehat": "{}\u0302",
    r"\dot": "{}\u0307",
}
_PLAIN_TEMPLATES |= {r"\bar": "{}\u0304", r"\overline": "{}\u0304", r"\underline": "{}\u0332"}
_PLAIN_TEMPLATES |= {r"\tilde": "{}\u0303", r"\widetilde": "{}\u0303"}
_PLAIN_TEMPLATES |= {f"\\math{face}": "{}" for face in ("bf", "cal", "bb", "sf", "rm")}
_PLAIN_TEMPLATES |= {r"\boldsymbol": "{}"}
_DELIMITER = re.compile(r"[()\[\]|.]|\\[{}|]|\\[lr](?:angle|vert|Vert)")
# The commands that may be an argument without braces.
_SYMBOL_NAMES = [
    *GREEK.values(),
    "infty",
    "top",
    "prime",
    "ast",
    "star",
    "dagger",
    "perp",
    "circ",
    "pm",
]
_SYMBOL = re.compile(rf"\\({'|'.join(_SYMBOL_NAMES)})")
_SPACED = {*"=<>≤≥≠≈∝∼→∈", *_OPERATOR_NAMES.split()}
_MAX_DEPTH = 30


class _NotAFormula(Exception):
    """The text between the dollars has a command that is not listed, or would not compile."""


def split_formulas(text: str) -> list[str | InlineMath]:
    """Split an author's text into plain text and `$…$` formulas."""
    return [part if isinstance(part, str) else InlineMath(part[0]) for part in _scan(text)]


def tag_words(tag: str) -> list[str | InlineMath]:
    """Return an equation's tag in parentheses, or nothing if the tag is empty."""
    return split_formulas(f"({tag})") if tag else []


def as_plain(text: str) -> str:
    """Return the text with each `$…$` formula in plain Unicode, as a terminal needs."""
    return "".join(part if isinstance(part, str) else part[1] for part in _scan(text))


def _scan(text: str) -> Iterator[str | tuple[str, str]]:
    """Yield the plain stretches of the text, and each formula as its LaTeX and its plain text."""
    start = 0
    for match in _FORMULA.finditer(text):
        spelled = (c if c.isascii() else MATH_CHARACTERS.get(c, c) + " " for c in match[1])
        tex = re.sub(r"'\s+(?=['^])", "'", "".join(spelled).strip())
        try:
            # The tokens are reversed to make a stack. The "" at its bottom marks the end.
            shown = _parse_row(["", *_TOKEN.findall(tex)[::-1]], end="", depth=0)
        except _NotAFormula:
            continue
        yield from (text[start : match.start()], (tex, unicodedata.normalize("NFC", shown)))
        start = match.end()
    yield text[start:]


def _parse_row(tokens: list[str], end: str, depth: int) -> str:
    """Parse up to the token `end`, and return the plain text. Tokens are popped off the end."""
    text = ""
    scripts = ""  # the marks that the last item has so far
    while tokens[-1] != end:
        mark = tokens[-1]
        if mark not in ("_", "^", "'"):
            text += _add_spaces(_parse_item(tokens, depth))
            scripts = ""
            continue
        conflicting = "_" if mark == "_" else "^"
        if conflicting in scripts:  # TeX refuses a double subscript or superscript.
            raise _NotAFormula
        tokens.pop()
        scripts += "^" if mark == "'" and tokens[-1] == "_" else mark
        if mark == "'":
            item = ""
        elif tokens[-1].startswith((r"\text{", r"\mathrm{")):
            item = _parse_item(tokens, depth)
        else:
            item = _parse_argument(tokens, depth)
        text += mark + (f"({item})" if len(item) > 1 and not item.isalnum() else item)
    tokens.pop()
    return " ".join(text.split())


def _add_spaces(item: str) -> str:
    if item in _SPACED:
        return f" {item} "
    return ", " if item == "," else item


def _parse_argument(tokens: list[str], depth: int) -> str:
    """Parse a command's argument. Without braces, TeX takes one token, which must be a symbol."""
    if tokens[-1].startswith("\\") and not _SYMBOL.fullmatch(tokens[-1]):
        raise _NotAFormula
    return _parse_item(tokens, depth)


def _parse_item(tokens: list[str], depth: int) -> str:
    """Parse one symbol, one group, or one command with its arguments."""
    if depth > _MAX_DEPTH or not (token := tokens.pop()):
        raise _NotAFormula
    if token == "{":
        return _parse_row(tokens, "}", depth + 1)
    if token == r"\left":
        return (
            _parse_delimiter(tokens)
            + _parse_row(tokens, r"\right", depth + 1)
            + _parse_delimiter(tokens)
        )
    if token in _PLAIN_TEMPLATES and tokens[-1] != "[":
        pattern = _PLAIN_TEMPLATES[token]
        return pattern.format(
            *(_parse_argument(tokens, depth + 1) for _ in range(pattern.count("{}")))
        )
    if token in _PLAIN_TEXT:
        return _PLAIN_TEXT[token]
    if _PLAIN.fullmatch(token):
        return token.partition("{")[2][:-1] or token  # `\text{abc}` gives "abc"
    raise _NotAFormula


def _parse_delimiter(tokens: list[str]) -> str:
    if not _DELIMITER.fullmatch(tokens[-1]):
        raise _NotAFormula
    return _parse_item(tokens, 0).strip(".")
