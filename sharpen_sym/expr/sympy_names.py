r"""The name that a symbol has in SymPy and in plain text: `\hat{\beta}_0` is `beta_hat_0`.

A name is the letter, its accents, the labels above it, and the subscript, joined by underscores.

`name_of` builds it from a syntax node. To spell a new sign, add it to `_ABOVE` or `_BELOW`. To
spell a new kind of subscript, add a case to `_parts`.
"""

from dataclasses import dataclass, field
from itertools import groupby

from sharpen_sym.errors import Unreadable
from sharpen_sym.expr.parsing import Parsed
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

MATRIX_ALGEBRA = "matrix algebra is not read"
_ABOVE = {"*": "star", "+": "plus", "-": "minus"}
_BELOW = _ABOVE | {"′": "prime", "*": "dot", "·": "dot", "∞": "infty"}
_BLACKBOARD = {"E": "E", "P": "Pr", "V": "Var"}
# Unicode names these otherwise than TeX does, and plain text follows Unicode.
_AS_TYPED = {"ε": "epsilon", "φ": "phi"}
_JOINING_WORDS = {s.Infix: "by", s.Fraction: "over", s.Given: "given", s.Terms: "plus"}


@dataclass
class SymbolName:
    stem: str
    marks: list[str] = field(default_factory=list)  # accents, and labels written above
    subscript: str = ""
    indices: tuple[Node, ...] = ()  # a subscript that is computed, as that of x_{t-1} is

    @property
    def text(self) -> str:
        return "_".join(filter(None, [self.stem, *self.marks, self.subscript]))


def name_of(node: Node, formula: Parsed) -> SymbolName | None:
    """Return the name that all of the node spells, or None if it is no symbol."""
    if isinstance(node, s.Letter | s.Word):
        return SymbolName(_stem(node, formula))
    if isinstance(node, s.Marked):
        return _marked(node, formula)
    if not isinstance(node, s.Sub | s.Sup) or (name := name_of(node.base, formula)) is None:
        return None
    if isinstance(node, s.Sup):
        labels = _labels_above(node, formula)
        name.marks += labels
        return name if labels else None
    if name.subscript or name.indices:
        raise Unreadable("a double subscript is not read", node.script.span[0])
    items = node.script.args if isinstance(node.script, s.Listed) else (node.script,)
    if isinstance(node.base, s.Name) or _are_computed(items, name.stem):
        name.indices = items
    else:
        name.subscript = _spelled(node.script, formula)
    return name


def _stem(node: Node, formula: Parsed) -> str:
    if isinstance(node, s.Name):
        return node.text
    typed = formula.typed(node)
    if isinstance(node, s.Letter):
        if node.text in _AS_TYPED and (node.text in typed or not typed):
            return _AS_TYPED[node.text]
        return tex.LETTER_COMMANDS.get(node.text, node.text).lstrip("\\")
    if typed == ["\\" + node.text] and typed[0] not in tex.NAMED:
        raise Unreadable(f"cannot read {typed[0][:30]} here", node.span[0])
    is_spaced = " " in typed and not tex.TEXTS.isdisjoint(typed)
    name = node.text.replace("-", "_")
    if is_spaced or node.text in tex.CONNECTIVES or not name.replace("_", "").isalnum():
        raise Unreadable("words are not read inside a formula", node.span[0])
    return name


def _marked(node: s.Marked, formula: Parsed) -> SymbolName | None:
    inner = node.inner
    if node.text == "bold":
        raise Unreadable(MATRIX_ALGEBRA, node.span[0])
    if isinstance(inner, s.Juxtaposed) and all(isinstance(x, s.Letter) for x in inner.args):
        return SymbolName("".join(_stem(x, formula) for x in inner.args), [node.text])
    if (name := name_of(inner, formula)) is None:
        raise Unreadable("an accent is read only over a name", node.span[0])
    if node.text == "bb" and name.text in _BLACKBOARD:
        return SymbolName(_BLACKBOARD[name.text])
    name.marks.append(node.text)
    return name


def _labels_above(node: s.Sup, formula: Parsed) -> list[str]:
    r"""Return the labels of `x'`, `x^*`, `x^{(i)}` or `x^\text{new}`, and none for a power."""
    above = node.script
    if formula.tokens is None or node.base.text == "e":
        return ["prime"] if above.text == "′" and formula.tokens is not None else []
    match above:
        case s.Sign(text="′"):
            return ["prime"]
        case s.Sign(text=sign) if sign in _ABOVE:
            return [_ABOVE[sign]]
        case s.Word():
            return [_spelled(above, formula)]
        case s.Bracket((s.Letter() | s.Number() as inner,), text="()") if len(inner.text) == 1:
            return ["up", _spelled(inner, formula)]
    return []


def _are_computed(items: tuple[Node, ...], stem: str) -> bool:
    """Whether they are indices, as in x_{t-1} and δ_{i,j}, and no label, as in z_{1-α/2}."""
    parts = [part for item in items for part in item.walk()]
    if any(isinstance(part, s.Fraction) or "." in part.text for part in parts):
        return False
    if stem == "delta" and len(items) == 2:
        return not all(isinstance(item, s.Number) for item in items)
    letters = (
        letter for item in items if type(item) is s.Terms for letter in queries.letters(item)
    )
    return any(letter.isascii() or letter == "ℓ" for letter in letters)


def _spelled(script: Node, formula: Parsed) -> str:
    """Spell a script: single characters run together, and words stand apart."""
    runs = groupby(filter(None, _parts(script, formula)), key=lambda part: len(part) == 1)
    name = "_".join(("" if is_short else "_").join(run) for is_short, run in runs)
    if not name:
        raise Unreadable("the subscript is empty", script.span[0])
    return name


def _parts(node: Node, formula: Parsed) -> list[str]:
    """Return the words that spell a script: (1) gives order, 1, and a|b gives a, given, b."""
    inner = [part for arg in node.args for part in _parts(arg, formula)]
    match node:
        case s.Word() if len(formula.typed(node)) > 1:
            return ["".join(c for c in node.text.replace("-", "_") if c.isalnum() or c == "_")]
        case s.Letter() | s.Word():
            return [_stem(node, formula)]
        case s.Number():
            return ["dot" if digit == "." else digit for digit in node.text]
        case s.Sign(text=sign) if sign in _BELOW:
            return [_BELOW[sign]]
        case s.Marked():
            return [*inner, node.text]
        case s.Juxtaposed() | s.Listed() | s.Applied() | s.Sub() | s.Sup((_, s.Sign())):
            return inner
        case s.Bracket(text="()"):
            return ["order", *inner]
        case s.Signed(text="-"):
            return ["minus", *inner]
        case s.Infix(text="×") | s.Fraction() | s.Given(text="|") | s.Terms():
            return _joined(node, formula)
    raise Unreadable("cannot read this subscript", node.span[0])


def _joined(node: Node, formula: Parsed) -> list[str]:
    first, *others = node.args
    found = _parts(first, formula)
    for arg in others:
        if not isinstance(arg, s.Signed):
            found.append(_JOINING_WORDS[type(node)])
        found += _parts(arg, formula)
    return found
