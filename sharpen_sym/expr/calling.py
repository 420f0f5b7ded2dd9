"""What a name is: a symbol, a constant, a known function or an arbitrary one."""

from collections.abc import Callable
from functools import lru_cache

import sympy as sp

from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.expr.labelling import Label, label_of
from sharpen_sym.expr.surroundings import MATRIX_ALGEBRA, Surroundings
from sharpen_sym.symbolic import nodes, written
from sharpen_sym.syntax import tree as syntax
from sharpen_sym.syntax.spellings import FUNCTIONS
from sharpen_sym.syntax.tree import Applied, Letter, Listed, Marked, Node, Sub, Sup

# `p(x | a, b)` and `p(x; a, b)` are read as `p(x, given(a, b))`.
given = sp.Function("given")

_TWO = sp.Integer(2)
_CONSTANTS = {"e": sp.E, "pi": sp.pi}
_USUAL_FUNCTIONS = frozenset(["f", "g", "h", "F", "G", "Gamma", "Phi", "psi", "varphi"])
_TAKES_ANY_BRACKET = frozenset(["E", "Pr", "P", "V", "Gamma", "Phi"])
_ORDERS = ("O", "O_cal")
_MATRIX_FUNCTIONS = frozenset(["tr", "Tr", "trace", "det", "diag", "vec", "rank", "rk"])
_INVERSES = {"erf": "erfinv", "erfc": "erfcinv"} | {
    name: "a" + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}


def _node(head: type[sp.Basic]) -> Callable[..., sp.Expr]:
    return lambda *args: written.build(head, args)


def _root(x: sp.Expr) -> sp.Expr:
    return written.power(x, sp.S.Half)


def _normal_cdf(x: sp.Expr) -> sp.Expr:
    return written.divide(_node(sp.erfc)(written.divide(written.negate(x), _root(_TWO))), _TWO)


def _normal_density(x: sp.Expr) -> sp.Expr:
    height = _node(sp.exp)(written.negate(written.divide(written.power(x, _TWO), _TWO)))
    return written.divide(height, _root(written.multiply(_TWO, sp.pi)))


def _normal_quantile(p: sp.Expr) -> sp.Expr:
    inverse = _node(sp.erfcinv)(written.multiply(_TWO, p))
    return written.negate(written.multiply(_root(_TWO), inverse))


# What a letter means by custom, with so many arguments.
_CUSTOMARY: dict[tuple[str, int], Callable[..., sp.Expr]] = {
    ("Gamma", 1): _node(sp.gamma),
    ("Gamma", 2): _node(sp.uppergamma),
    ("gamma", 2): _node(sp.lowergamma),
    ("B", 2): _node(sp.beta),
    ("psi", 1): _node(sp.digamma),
    ("psi_1", 1): _node(sp.trigamma),
    ("zeta", 1): _node(sp.zeta),
    ("Phi", 1): _normal_cdf,
    ("Phi^-1", 1): _normal_quantile,
    ("phi", 1): _normal_density,
    ("varphi", 1): _normal_density,
    ("sqrt", 1): _root,
    ("logit", 1): lambda p: _node(sp.log)(written.divide(p, written.subtract(sp.S.One, p))),
}


def named_value(node: Node, around: Surroundings) -> sp.Expr:
    label = label_of(node, around)
    if label.is_word and label.stem in _MATRIX_FUNCTIONS:
        around.fail(MATRIX_ALGEBRA, node)
    if label.is_word and label.stem in BY_NAME and (len(label.stem) > 2 or label.stem in FUNCTIONS):
        around.fail(f"{label.stem} needs its argument in brackets", node)
    if label.text == "d" and label.upright and label.exponent is None:
        around.fail("a differential is read only as the dx of an integral or a derivative", node)
    if label.stem == "delta" and len(label.indices) == 2:
        value = written.build(sp.KroneckerDelta, label.indices)
    elif (value := label.symbol(around.indices)).is_Symbol and value.name not in around.bound:
        value = _CONSTANTS.get(value.name, value)
    return value if label.exponent is None else raised(value, label.exponent)


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return written.build(sp.exp, [exponent]) if base is sp.E else written.power(base, exponent)


def is_call(applied: Node, around: Surroundings) -> bool:
    """Tell `f(x)` from `p(1 - p)`."""
    name, bracket = applied.args
    if isinstance(name, Sup) and name.args[0] == Letter(text="e"):
        return False
    label, (inner,), spaced = label_of(name, around), bracket.args, bool(applied.text)
    if isinstance(inner, Listed | syntax.Given | syntax.RelationChain):
        return True
    if label.is_word and (label.stem in BY_NAME or label.stem in FUNCTIONS):
        return True
    if label.text in _ORDERS and label.node not in _uncalled(around.tree):
        return True
    upright = label.is_word or (label.upright and label.text != "e")
    uncalled = label.text == label.stem and label.node in _uncalled(around.tree)
    alone = uncalled or label.text in around.bound
    if label.stem in _TAKES_ANY_BRACKET and (upright or not alone) and not spaced:
        return True
    if spaced or not (upright or bracket.text == "()"):
        return False
    # Nobody brackets a lone symbol in order to multiply by it.
    while isinstance(inner, Sub | Marked):
        inner = inner.args[0]
    lone = not inner.args or isinstance(inner, syntax.Bracket | Applied)
    if upright or label.stem in _USUAL_FUNCTIONS:
        return not alone or lone or label.primes > 0
    if (label.text, 1) in _CUSTOMARY and not alone and label.exponent is None:
        return True
    return lone and label.exponent in (None, -1) and not uncalled


@lru_cache(maxsize=4)
def _uncalled(tree: Node) -> frozenset[Node]:
    """The letters that stand somewhere with no bracket or script after them."""
    found, stack = set(), [tree]
    while stack:
        if isinstance(node := stack.pop(), Letter):
            found.add(node)
        elif isinstance(node, syntax.Derivative):
            stack.append(node.args[0])
        elif isinstance(node, Applied | Sup | Marked):
            stack += node.args[isinstance(node.args[0], Letter) :]
        elif not isinstance(node, Sub):
            stack += node.args
    return frozenset(found)


def arguments(inner: Node, around: Surroundings) -> list[sp.Basic]:
    if isinstance(inner, syntax.Given | Listed) and inner.text in ("|", "‖", ";"):
        first, *rest = (_listed(part, around) for part in inner.args)
        return [*first, given(*(condition for part in rest for condition in part))]
    return _listed(inner, around)


def _listed(node: Node, around: Surroundings) -> list[sp.Basic]:
    if isinstance(node, syntax.Given | Listed) and node.text != ":":
        return [item for part in node.args for item in _listed(part, around)]
    return [around.statement(node)]


def call(name: Node, args: list[sp.Basic], around: Surroundings) -> sp.Expr:
    label = label_of(name, around)
    text, exponent = label.text, label.exponent
    if label.is_word and label.stem in _MATRIX_FUNCTIONS:
        around.fail(MATRIX_ALGEBRA, name)
    if label.subscript and label.stem in FUNCTIONS and label.stem in BY_NAME:
        around.fail(f"{label.stem} takes no subscript", name)
    if text in _ORDERS and len(args) == 1:
        try:
            return nodes.order(*args)
        except TypeError:
            around.fail("it is unclear which variable of O(...) tends where", name)
    if label.indices and text != "log":
        text += "_" + "_".join(str(index).replace(" ", "") for index in label.indices)
    if exponent == -1:
        text, exponent = _INVERSES.get(text, text + "^-1"), None
    function = _known(label, text, args, around) or sp.Function(text)
    element = label.symbol(around.indices)
    if isinstance(function, type) and label.subscript and element.is_Indexed:
        # Each term of a sum over `f_i(x)` has a function of its own.
        function, args = sp.Function(element.base.name + "_"), [*element.indices, *args]
    order = label.order if label.order is not None else sp.Integer(label.primes)
    if order == 0 and label.order is None:
        value = function(*args)
    elif len(args) != 1 or not isinstance(args[0], sp.Expr):
        around.fail("a prime is read only on a function of one variable", name)
    elif text == "psi":
        value = written.build(sp.polygamma, [order, args[0]])
    else:
        variable = args[0] if args[0].is_Symbol else sp.Symbol("ξ")
        value = sp.Derivative(function(variable), (variable, order), evaluate=False)
        value = value if args[0].is_Symbol else sp.Subs(value, variable, args[0])
    return value if exponent is None else written.power(value, exponent)


def _known(
    label: Label, text: str, args: list[sp.Basic], around: Surroundings
) -> Callable[..., sp.Expr] | None:
    if not all(isinstance(arg, sp.Expr) and arg.func != given for arg in args):
        return None
    if text in ("log", "ln", "lg"):
        base = label.indices or ([sp.Integer(10)] if text == "lg" else [])
        if len(args) == 1 or (len(args) == 2 and not base):
            return lambda *x: written.build(sp.log, [*x, *base])
    if label.is_word and text in BY_NAME:
        head = BY_NAME[text].head
        if head in (sp.Max, sp.Min) and len(args) == 1:
            return None  # the largest element of some data
        try:
            written.build(head, args)
        except (TypeError, ValueError):
            around.fail(f"{text} does not take these arguments", label.node)
        return _node(head)
    return _CUSTOMARY.get((text, len(args)))
