"""Mathematics that is typed in Unicode: x², ½, 𝐱 and ŷ."""

import unicodedata

from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lettering import in_face, unicode_face
from sharpen_sym.reading.formulas.lexing.lexemes import (
    Form,
    Lexemes,
)
from sharpen_sym.reading.formulas.lexing.scan import Scan
from sharpen_sym.reading.formulas.lexing.tape import Tape


def scan_character(scan: Scan, text: str, start: int) -> None:
    shape, plain = _shape(text), unicodedata.normalize("NFKC", text)
    if shape in ("<super>", "<sub>"):
        while scan.at < scan.end and _shape(scan.texts[scan.at]) == shape:
            scan.at += 1
        plain = unicodedata.normalize("NFKC", "".join(scan.texts[start : scan.at]))
        inner = _respelled(scan, plain.replace("T", "⊤"), start)
        scan.emit(Form.SCRIPT, "^" if shape == "<super>" else "_", start, inner)
    elif shape == "<fraction>" and "⁄" in plain[:-1]:
        parts = [_respelled(scan, part, start) for part in plain.split("⁄")]
        scan.emit(Form.COMMAND, "frac", start, *parts)
    elif shape == "<font>":
        inner, face = _respelled(scan, plain, start), unicode_face(text)
        scan.unwrap(in_face(face, inner) if face else inner, start)
    elif (parts_of := unicodedata.normalize("NFD", text))[1:] in tex.ACCENTS:
        scan.emit(Form.MARK, tex.ACCENTS[parts_of[1]], start, _respelled(scan, text, start, 1))
    elif text.isalpha():
        scan.letter(text, start)
    else:
        scan.sign(text, start)


def _respelled(scan: Scan, plain: str, start: int, length: int | None = None) -> Lexemes:
    """Lexemes for characters that stand in for the tokens from `start` on."""
    characters = list(unicodedata.normalize("NFD", plain)[:length])
    found = Scan(Tape(characters), scan.rules, 0, len(characters)).lexemes()
    for lexeme in found:
        lexeme.start, lexeme.end = start, scan.at
    return found


def _shape(text: str) -> str:
    return unicodedata.decomposition(text[0]).partition(" ")[0]
