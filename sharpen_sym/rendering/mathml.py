"""LaTeX formulas as the MathML that browsers draw by themselves."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

from sharpen_sym.model.errors import InputError

# What the converter lacks, or sets otherwise than TeX does.
_RESPELLED = {
    r"\\!": "",
    r"\\operatorname\{": r"\\mathrm{",
    r"\\phantom\{\^": r"\\phantom{{}^",
    r"\\left\.|\\right\.": r"\g<0> ",
    ":=": r"\\mathrel{≔}",
}
_OPERANDS = ("mi", "mn", "mfrac", "msqrt", "msub", "msup", "msubsup", "mover", "mrow")
_WORD = re.compile("[a-z]{2,}")


@lru_cache(maxsize=4096)
def mathml(tex: str, display: bool = False) -> str:
    spelled = tex
    for pattern, replacement in _RESPELLED.items():
        spelled = re.sub(pattern, replacement, spelled)
    try:
        root = convert_to_element(spelled)
    except Exception as failure:
        raise InputError(f"cannot typeset {tex}: {type(failure).__name__}") from None
    root.attrib = {"displaystyle": "true"} if display else {}
    for element in root.iter():
        # The converter's text holds entities. Its own serialiser would let markup through.
        element.text = element.text and html.unescape(element.text)
        _space(element)
    return tostring(root, encoding="unicode", short_empty_elements=False)


def _space(row: Element) -> None:
    """Browsers space an operator by its place in a row; TeX goes by its neighbours."""
    if row.tag not in ("mrow", "mtd", "msqrt"):
        return
    children = list(row)
    for before, child, after in zip(
        [None, *children], children, [*children[1:], None], strict=False
    ):
        if child.tag == "mo" and html.unescape(child.text or "") in "−+" and before is not None:
            is_sign = before.tag == "mo" and html.unescape(before.text or "") not in ")]|!⌋⌉"
            child.set("form", "prefix" if is_sign else "infix")
        if child.tag == "mo" and child.text in ("/", "&#x0002F;"):
            child.attrib |= {"lspace": "0", "rspace": "0"}
        if child.tag in ("mi", "mo") and _WORD.fullmatch(child.text or ""):
            left = before is not None and before.tag in _OPERANDS
            right = after is not None and after.tag in _OPERANDS and after.tag != "mrow"
            child.tag = "mo"
            child.attrib = {"lspace": "0.17em" * left or "0", "rspace": "0.17em" * right or "0"}
