r"""Names with their accents and scripts: `\hat{\beta}_0` is `beta_hat_0`."""

from dataclasses import dataclass, field
from itertools import groupby

import sympy as sp

from sharpen_sym.expr.elements import as_element
from sharpen_sym.expr.surroundings import MATRIX_ALGEBRA, Surroundings
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.spellings import LETTER_COMMANDS
from sharpen_sym.syntax.tree import Bracket, Letter, Marked, Node, Number, Sign, Sub, Sup, Word

_ABOVE = {"*": "star", "+": "plus", "-": "minus"}
_BELOW = _ABOVE | {"′": "prime", "*": "dot", "·": "dot", "∞": "infty"}
_PLAIN_BLACKBOARD = {"E": "E", "P": "Pr", "V": "Var"}
# Unicode names these otherwise than TeX does, and plain text follows Unicode.
_AS_TYPED = {"ε": "epsilon", "φ": "phi"}


@dataclass
class Label:
    """A name, taken apart."""

    node: Node  # its letter or word
    stem: str
    upright: bool
    marks: list[str] = field(default_factory=list)  # accents, and labels written above
    subscript: str = ""
    indices: list[sp.Expr] = field(default_factory=list)  # a subscript with arithmetic in it
    exponent: sp.Expr | None = None
    primes: int = 0
    order: sp.Expr | None = None  # the n of `f^{(n)}`

    @property
    def text(self) -> str:
        """Without primes and order, which on a function mean derivatives."""
        return "_".join(filter(None, [self.stem, *self.marks, self.subscript]))

    @property
    def is_word(self) -> bool:
        return isinstance(self.node, Word)

    def symbol(self, bound: list[str]) -> sp.Expr:
        labels = ["prime"] * self.primes + ([] if self.order is None else ["up", str(self.order)])
        name = "_".join(filter(None, [self.stem, *self.marks, *labels, self.subscript]))
        if self.indices:
            return sp.IndexedBase(name)[tuple(self.indices)]
        return as_element(sp.Symbol(name), bound) if bound and "_" in name else sp.Symbol(name)


def is_name(node: Node) -> bool:
    """With one power at most."""
    powers = 0
    while isinstance(node, Sub | Sup):
        powers += isinstance(node, Sup) and not isinstance(node.args[1], Sign | Word | Bracket)
        node = node.args[0]
    return powers < 2 and isinstance(node, Letter | Word | Marked)


def label_of(node: Node, around: Surroundings) -> Label:
    if isinstance(node, Letter | Word):
        return Label(node, _stem(node, around), around.is_upright(node))
    if isinstance(node, Marked):
        return _marked(node, around)
    if not isinstance(node, Sub | Sup):
        around.unexpected(node)
    label, script = label_of(node.args[0], around), node.args[1]
    if isinstance(node, Sup):
        _raise(label, script, around)
    elif label.subscript or label.indices:
        around.fail("a double subscript is not read", script)
    else:
        _lower(label, script, around)
    return label


def plain_variable(node: Node, around: Surroundings, problem: str) -> sp.Symbol:
    label = label_of(node, around) if is_name(node) else None
    if label is None or label.exponent is not None or label.indices:
        around.fail(problem, node)
    return label.symbol([])


def _stem(node: Node, around: Surroundings) -> str:
    typed = around.typed(node)
    if isinstance(node, Letter):
        unicode = _AS_TYPED.get(node.text) if node.text in typed else None
        return unicode or LETTER_COMMANDS.get(node.text, node.text).lstrip("\\")
    if typed == ["\\" + node.text] and typed[0] not in tex.NAMED:
        around.unexpected(node)
    spaced = " " in typed and not tex.TEXTS.isdisjoint(typed)
    name = node.text.replace("-", "_")
    if spaced or node.text in tex.CONNECTIVES or not name.replace("_", "").isalnum():
        around.fail("words are not read inside a formula", node)
    return name


def _marked(node: Node, around: Surroundings) -> Label:
    (inner,) = node.args
    if node.text == "bold":
        around.fail(MATRIX_ALGEBRA, node)
    if isinstance(inner, tree.Juxtaposed) and all(isinstance(x, Letter) for x in inner.args):
        return Label(inner, "".join(_stem(x, around) for x in inner.args), False, [node.text])
    if not is_name(inner) or (label := label_of(inner, around)).exponent is not None:
        around.fail("an accent is read only over a name", node)
    if node.text == "bb" and label.text in _PLAIN_BLACKBOARD:
        return Label(inner, _PLAIN_BLACKBOARD[label.text], upright=True)
    label.marks.append(node.text)
    return label


def _raise(label: Label, above: Node, around: Surroundings) -> None:
    """A superscript may be no power, as in `x^*`, `x^{(i)}` or `x^\\text{new}`."""
    inner = above.args[0] if isinstance(above, Bracket) and above.text == "()" else None
    short = isinstance(inner, Letter | Number) and len(inner.text) == 1 and label.text != "e"
    if above == Sign(text="′"):
        label.primes += 1
    elif isinstance(above, Sign) and above.text in _ABOVE:
        label.marks.append(_ABOVE[above.text])
    elif isinstance(above, Word) and label.text != "e":
        label.marks.append(spelled(above, around))
    elif inner and (short or label.text == "psi"):
        whole = isinstance(inner, Letter)
        label.order = sp.Symbol(_stem(inner, around)) if whole else around.value(inner)
    elif label.exponent is None:
        label.exponent = around.value(above)
    else:
        around.fail("a double superscript is not read", above)


def _lower(label: Label, below: Node, around: Surroundings) -> None:
    items = below.args if isinstance(below, tree.Listed) else (below,)
    computed = any(isinstance(item, tree.Terms | tree.Fraction) for item in items)
    pair = len(items) == 2 and not all(isinstance(item, Number) for item in items)
    if computed or label.stem == "log" or (label.stem == "delta" and pair):
        label.indices = [around.value(item) for item in items]
    else:
        label.subscript = spelled(below, around)


def spelled(script: Node, around: Surroundings) -> str:
    """A script as part of a name: single characters run together, and words stand apart."""
    runs = groupby(filter(None, _parts(script, around)), key=lambda part: len(part) == 1)
    name = "_".join(("" if short else "_").join(run) for short, run in runs)
    return name or around.fail("the subscript is empty", script)


def _parts(node: Node, around: Surroundings) -> list[str]:
    inner = [_parts(part, around) for part in node.args]
    flat = [part for parts in inner for part in parts]
    match node:
        case Letter():
            return [_stem(node, around)]
        case Word() if around.is_upright(node) or len(around.typed(node)) > 1:
            return ["".join(c for c in node.text.replace("-", "_") if c.isalnum() or c == "_")]
        case Word():
            return [_stem(node, around)]
        case Number():
            return [{".": "dot"}.get(digit, digit) for digit in node.text]
        case Sign() if node.text in _BELOW:
            return [_BELOW[node.text]]
        case Marked():
            return [*flat, node.text]
        case tree.Juxtaposed() | tree.Listed() | tree.Applied() | Sub():
            return flat
        case tree.Infix() if node.text == "×":
            return [part for parts in inner for part in ["by", *parts]][1:]
        case Sup() if isinstance(node.args[1], Sign):
            return flat
        case Bracket() if node.text == "()":
            return ["order", *flat]
        case tree.Signed() if node.text == "-":
            return ["minus", *flat]
        case tree.Given() if node.text == "|":
            return [*inner[0], "given", *inner[1]]
    return around.fail("cannot read this subscript", node)
