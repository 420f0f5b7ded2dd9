"""Plain text as LaTeX that prints it, under pdflatex with amsmath and amssymb at most."""

import re
import unicodedata

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega epsilon vartheta phi varpi varrho ell "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωϵϑϕϖϱℓΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))


def _pairs(table: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in table.split()}


MATH_CHARACTERS = {letter: "\\" + name for letter, name in GREEK.items()} | _pairs(
    r"""$\$ ≤\leq ≥\geq ≠\neq ≈\approx ∝\propto ≡\equiv ∼\sim ~\sim ±\pm ∓\mp ×\times ÷\div ·\cdot
    ⋅\cdot −- ∞\infty √\surd ✓\surd ✗\times ∑\Sigma ∏\Pi ∫\int ∂\partial ∇\nabla ∈\in ∉\notin
    ⊂\subset ⊆\subseteq ∪\cup ∩\cap ∅\emptyset ∀\forall ∃\exists ¬\neg →\to ←\leftarrow ↑\uparrow
    ↓\downarrow ↔\leftrightarrow ⇒\Rightarrow ⇔\Leftrightarrow ≪\ll ≫\gg ∣\mid ‖\| ⟨\langle
    ⟩\rangle ⌊\lfloor ⌋\rfloor ⌈\lceil ⌉\rceil ′' °^\circ •\bullet †\dagger §\S ⊥\perp ⊤\top ⁄/
    «\ll »\gg οo ⊗\otimes ⊙\odot ⊕\oplus ∘\circ ∧\wedge ∨\vee ∖\setminus ⋃\cup ⋂\cap ⊃\supset
    ∋\ni ↦\mapsto ≍\asymp ≺\prec ≻\succ ⪯\preceq ⪰\succeq ≲\lesssim ≳\gtrsim
    ≁\not\sim ≢\not\equiv"""
)
_TEXT_CHARACTERS = _pairs(
    r"""#\# %\% &\& _\_ {\{ }\} \\textbackslash{} ^\textasciicircum{} <\textless{} >\textgreater{}
    |\textbar{} `{`} "'' “`` ”'' „,, ‘` ’' –-- ‐- —--- …\dots{} ß\ss{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{}
    ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{}"""
)
# The name of each combining mark over text, and over mathematics.
_TEXT_ACCENTS = _pairs(
    "\u0300` \u0301' \u0302^ \u0303~ \u0304= \u0305= \u0306u \u0307. "
    '\u0308" \u030ar \u030bH \u030cv \u0323d \u0327c'
)
MATH_ACCENTS = _pairs("\u0302hat \u0303tilde \u0304bar \u0305bar \u0307dot")
_FACES = {
    "MATHEMATICAL BOLD": r"\boldsymbol",
    "SCRIPT CAPITAL": r"\mathcal",
    "DOUBLE-STRUCK CAPITAL": r"\mathbb",
}
_LONGEST_WORD = 24


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", text)


def escape(text: str) -> str:
    """Text for a paragraph. A character that TeX's fonts lack is shown by its code point."""
    opened = re.sub(r'(?<![^\s(\[])"(?=\S)', "“", unicodedata.normalize("NFD", one_line(text)))
    words = (_breakable(list(map(_glyph, _clusters(word)))) for word in opened.split(" "))
    # A bracket or star would be an argument to the `\\` or `\item` before it.
    return re.sub(r"^[\[*]", r"{\g<0>}", " ".join(words))


def escape_code(text: str) -> str:
    """Text for a typewriter font, which has every ASCII character in its place."""

    def glyph(cluster: str) -> str:
        if cluster in r"\{}$&#^_%~":
            return rf"\symbol{{{ord(cluster)}}}"
        if cluster.isascii():
            return f"{{{cluster}}}" if cluster in "`-" else cluster
        return rf"\textrm{{{escape(cluster)}}}"

    words = unicodedata.normalize("NFD", one_line(text)).split(" ")
    return " ".join(_breakable(list(map(glyph, _clusters(word)))) for word in words)


def _clusters(word: str) -> list[str]:
    return re.findall(".[\u0300-\u036f]*", word)


def _breakable(glyphs: list[str]) -> str:
    if len(glyphs) <= _LONGEST_WORD:
        return "".join(glyphs)
    return r"\allowbreak{}".join("".join(glyphs[k : k + 8]) for k in range(0, len(glyphs), 8))


def _math_letter(letter: str) -> str:
    """A Greek letter, or one whose face tells it from its plain namesake; otherwise ""."""
    if letter in GREEK:
        return MATH_CHARACTERS[letter]
    plain, name = unicodedata.normalize("NFKD", letter), unicodedata.name(letter, "")
    face = next((command for face, command in _FACES.items() if face in name), "")
    known = plain in GREEK or (plain.isascii() and plain.isalpha())
    return rf"{face}{{{MATH_CHARACTERS.get(plain, plain)}}}" if face and known else ""


def _glyph(cluster: str) -> str:
    composed = unicodedata.normalize("NFC", cluster)
    if composed in _TEXT_CHARACTERS:
        return _TEXT_CHARACTERS[composed]
    if composed in MATH_CHARACTERS:
        return rf"\ensuremath{{{MATH_CHARACTERS[composed]}}}"
    if cluster.isascii():
        return cluster
    letter, mark = cluster[:-1], cluster[-1]
    if not letter and (tex := _math_letter(mark)):
        return rf"\ensuremath{{{tex}}}"
    if len(letter) == 1 and mark in MATH_ACCENTS and (tex := _math_letter(letter)):
        return rf"\ensuremath{{\{MATH_ACCENTS[mark]}{{{tex}}}}}"
    if letter.isascii() and letter.isalpha() and mark in _TEXT_ACCENTS:
        return rf"\{_TEXT_ACCENTS[mark]}{{{letter}}}"
    if not letter and (plain := unicodedata.normalize("NFKD", mark)) != mark:
        form = unicodedata.decomposition(mark).partition(" ")[0]
        command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(form, "")
        return f"{command}{{{escape(plain)}}}"
    if letter:
        return _glyph(letter)
    return "" if unicodedata.category(mark) == "Cf" else f"{{[U+{ord(mark):04X}]}}"
