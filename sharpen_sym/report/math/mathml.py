"""Convert LaTeX to MathML with latex2mathml, adjusted so that browsers draw it as TeX would."""

import html
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

from sharpen_sym.errors import InputError

# What the converter lacks, or sets otherwise than TeX does.
_REPLACEMENTS = {
    r"\\!": "",
    r"\\mathrm\{([a-zA-Z0-9]+)\}": r"\\text{\1}",
    r"\\operatorname\{(?![a-zA-Z0-9]+\})": r"\\mathrm{",
    r"\\phantom\{\^": r"\\phantom{{}^",
    r"\\widehat": r"\\hat",
    r"\\arg\\(max|min)": r"\\operatorname{arg\1}",
    r"\\bigg[lr](?=\\)": "",
    r"(?<=\\\\)\[\w+\]": "",
    r"\\sim(?![a-z])": "∼",
    ":=": "≔",
}
_OPERANDS = ("mi", "mn", "mtext", "mfrac", "msqrt", "msub", "msup", "msubsup", "mover")


@lru_cache(maxsize=4096)
def mathml(tex: str, display: bool = False) -> str:
    source = tex
    for pattern, replacement in _REPLACEMENTS.items():
        source = re.sub(pattern, replacement, source)
    try:
        root = convert_to_element(source, display="block" if display else "inline")
    except Exception as failure:  # Only the converter runs here, and its errors share no base.
        raise InputError(f"cannot typeset {tex}: {type(failure).__name__}") from failure
    root.attrib = {"displaystyle": "true"} if display else {}
    for element in root.iter():
        # The converter's text holds entities. Its own serialiser would let markup through.
        element.text = html.unescape(element.text or "")
        _apply_font(element)
    for element in root.iter():
        _imitate_tex(element, display)
    return tostring(root, encoding="unicode", short_empty_elements=False)


def _apply_font(element: Element) -> None:
    """Replace `mathvariant`, which browsers ignore, with the Unicode letters of that font."""
    if (font := element.get("mathvariant", "normal")) != "normal":
        element.text = "".join(_letter_in_font(letter, font) for letter in element.text or "")
        del element.attrib["mathvariant"]


def _letter_in_font(letter: str, font: str) -> str:
    """Return the Unicode form of a letter in a font such as "bold", or else the letter itself."""
    name = re.sub("LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(letter, ""))
    upright = "Α" <= letter <= "Ω" or letter.isdigit()  # as TeX sets them
    font = font.replace("-italic", "" if upright else " italic").upper()
    for candidate in (f"MATHEMATICAL {font} {name}", f"{font} {name}"):
        with suppress(KeyError):
            return unicodedata.lookup(candidate)
    return letter


def _imitate_tex(element: Element, display: bool) -> None:
    """Adjust the tag and spacing of one element, where browsers differ from TeX."""
    text, children = element.text or "", list(element)
    if element.tag == "mi" and "Α" <= text <= "Ω":
        element.set("mathvariant", "normal")
    elif text in ("/", "|"):
        element.attrib |= {"lspace": "0", "rspace": "0"}
    elif text == "∞":
        element.tag = "mi"
    elif element.tag in ("msub", "msup") and _is_word(children[0]) and children[0].text != "lim":
        children[0].tag, children[0].attrib = "mo", {"lspace": "0.17em", "rspace": "0"}
    elif text in ("≔", ";", "∼"):
        element.tag = "mo"
    elif element.tag == "msub" and display and children[0].text == "lim":
        element.tag = "munder"
    elif element.tag == "mover":
        element.set("accent", "false")  # Chromium sets a true accent on the letter itself.
    elif element.tag == "mrow":
        for position, child in enumerate(children):
            _set_spacing(
                child, children[position - 1 : position], children[position + 1 : position + 2]
            )


def _is_word(element: Element) -> bool:
    pattern = {"mi": r"[a-zA-Z]\w+", "mo": r"[a-zA-Z]\w*"}.get(element.tag)
    return bool(pattern and re.fullmatch(pattern, element.text or ""))


def _set_spacing(child: Element, before: list[Element], after: list[Element]) -> None:
    """Space an operator by its neighbours, as TeX does. Browsers go by its place in the row."""
    if child.text in ("−", "+") and before:
        is_sign = before[0].tag == "mo" and before[0].text not in (")", "]", "|", "!", "⌋", "⌉")
        child.set("form", "prefix" if is_sign else "infix")
    if _is_word(child):
        child.tag = "mo"
        left = any(each.tag in (*_OPERANDS, "mrow") or each.text == ")" for each in before)
        right = any(each.tag in _OPERANDS for each in after)
        child.attrib = {"lspace": "0.17em" if left else "0", "rspace": "0.17em" if right else "0"}
