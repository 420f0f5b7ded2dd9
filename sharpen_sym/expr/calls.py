"""Read a name before a bracket or an operand as a known function, the author's own, or a factor.

For example, `exp(x)` becomes `Builtin(x, name="exp")` and `f(x)` becomes `Call(f, x)`, but
`p(1 - p)` is a product. `is_call` tells a call from a product, and `call` builds the term.

Add a new function name to `conventions.FUNCTIONS`, and a letter with a usual meaning, such as Γ,
to `conventions.SPECIAL`. Notation that needs its own rule goes in `call`.
"""

import unicodedata
from collections.abc import Callable, Sequence

from sharpen_sym.catalog.formulas import Formula, formula_named
from sharpen_sym.catalog.functions import function_name
from sharpen_sym.expr import conventions, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.symbols import SymbolResolver
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.plain_lexer import GREEK
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.queries import core, is_primed
from sharpen_sym.syntax.tree import Node

# Calls of the catalogue's formulas, whose arguments may be named: `pnorm(x, sd = 2)`.
#
# R's functions also take R's flags, such as `lower.tail = FALSE`, and its other parameters.

_TRUTH = {"TRUE": True, "T": True, "True": True, "FALSE": False, "F": False, "False": False}
# The flags of each kind of function, with their defaults.
_OF_TAILS = {"lower.tail": True, "log.p": False}
_FLAGS = {"": {}, "pdf": {"log": False}, "cdf": _OF_TAILS, "quantile": _OF_TAILS}


def formula_call(
    formula: Formula, items: Sequence[Node], read: Callable[[Node], Term]
) -> Term | None:
    """Return the call with its arguments in order, or None if they do not fit."""
    flags, named, positional = dict(_FLAGS[formula.r_kind]), {}, []
    for item in items:
        if not (isinstance(item, s.RelationChain) and item.signs == ("=",)):
            positional.append(read(item))
            continue
        keyword, value = map(_spelled, item.sides)
        if keyword in flags and value in _TRUTH:
            flags[keyword] = _TRUTH[value]
        elif keyword in named:
            return None
        else:
            named[keyword] = read(item.sides[1])
    args = _in_order(formula, positional, named)
    return None if args is None else _with_flags(formula, args, flags)


def _spelled(node: Node) -> str:
    text = unicodedata.normalize("NFKC", as_written(node)).replace(" ", "")
    return GREEK.get(text, text)


def _in_order(
    formula: Formula, positional: list[Term], named: dict[str, Term]
) -> list[Term] | None:
    """Order the arguments as R does: unnamed ones fill the places that named ones leave."""
    parameters = formula.parameters.split()
    if not named:
        return positional if formula.takes(len(positional)) else None
    has_scale = formula.name[1:] == "gamma" and "rate" not in named and "scale" in named
    if has_scale:
        named["rate"] = t.Quotient(t.ONE, named.pop("scale"))
    has_mean = formula.name[1:] == "nbinom" and "prob" not in named and "mu" in named
    if has_mean:
        named["prob"] = named.pop("mu")
    places = [name for name in parameters if name not in named]
    if len(positional) > len(places) or not named.keys() <= {*parameters}:
        return None
    named |= dict(zip(places, positional, strict=False))
    last = max(map(parameters.index, named))
    defaults: dict[str, Term] = {name: t.whole(value) for name, value in formula.defaults.items()}
    named = defaults | named
    if not named.keys() >= {*parameters}:
        return None
    if has_mean:
        named["prob"] = t.Quotient(named["size"], t.Plus(named["size"], named["prob"]))
    return [named[name] for name in parameters[: last + 1]]


def _with_flags(formula: Formula, args: list[Term], flags: dict[str, bool]) -> Term:
    is_upper = not flags.get("lower.tail", True)
    is_logged = flags.get("log") or flags.get("log.p")
    if formula.r_kind == "quantile":
        p, *parameters = args
        p = t.builtin("exp", p) if is_logged else p
        return t.builtin(formula.name, t.minus(t.ONE, p) if is_upper else p, *parameters)
    value = t.builtin(formula.name, *args)
    value = t.minus(t.ONE, value) if is_upper else value
    return t.builtin("ln", value) if is_logged else value


# A name before a bracket or an operand: a known function, the author's own, or a factor.

# An edit sets one of these as the text of an `Applied`, to try the other reading.
CALL, PRODUCT = "call", "product"


def is_call(node: s.Applied, resolver: SymbolResolver) -> bool:
    """Whether the name is a function applied to the bracket, and not a factor before it.

    What the notation itself shows comes first. Only then does the use of the letter count.
    """
    if node.text in (CALL, PRODUCT):
        return node.text == CALL
    if not queries.is_name(node.name):  # An edit has put a bracket round it.
        return False
    shown = _by_notation(node, resolver)
    return _by_usage(node, resolver) if shown is None else shown


def _by_notation(node: s.Applied, resolver: SymbolResolver) -> bool | None:
    """Whether it is a call, or None if its form does not say. The first rule that fits decides."""
    head, inner, name = node.name, queries.in_bracket(node), core(node.name).text
    if name == "E" and any(part.text == "bb" for part in head.walk()):
        return True  # 𝔼(x + 1)
    if isinstance(inner, s.Listed | s.Given | s.RelationChain | s.Empty):
        return True  # f(x, y), p(x | y), P(X > 0), f()
    if inner.text in conventions.AND | conventions.OR or probability.is_mean_at(head, resolver):
        return True  # P(A ∩ B), E_t(x + 1)
    if inner == head and name not in conventions.PROBABILITIES and type(core(head)) is s.Letter:
        return False  # x(x)ᵀ
    if isinstance(head, s.Sup) and resolver.transposes(*head.args):
        return False  # Xᵀ(y)
    if isinstance(core(head), s.Word) and (
        builtin_name(name, resolver) or name in conventions.MOMENTS
    ):
        return True  # exp(x + 1), Var(x + y)
    return None


def _by_usage(node: s.Applied, resolver: SymbolResolver) -> bool:
    """Whether it is a call, by how the letter is used elsewhere. The first rule that fits decides.

    `resolver.standing` has the letters that this formula also uses as values, as `a + a(b + 1)`
    uses a. `usage.functions` has those that the document uses as functions.
    """
    head, inner, name = node.name, queries.in_bracket(node), core(node.name).text
    is_value = name in resolver.standing
    if name in ("E", "O", "o") and not is_value and not queries.is_bold(head):
        return True  # E(x + y), O(1/n)
    is_power = isinstance(head, s.Sup) and resolver.symbol(head) is None and not is_primed(head)
    if is_power and is_value:
        return False  # a + a²(b)
    if resolver.symbol(inner) is not None or isinstance(inner, s.Number):
        return True  # g(x), g(0): a lone factor would need no bracket
    if is_value or (name in ("p", "q") and isinstance(inner, s.Terms)):
        return False  # a + a(b + 1), p(1 - p)
    if node.bracket.text != "()":  # f[n + 1], V{x + y}
        is_sequence = node.bracket.text == "[]" and name in resolver.usage.functions
        return (is_sequence or name in ("V", "P", "Γ", "Φ")) and not queries.is_bold(head)
    _, word = conventions.SPECIAL.get((name, 1), ("", ""))
    if word and head == core(head) and resolver.usage.says(word):
        return True  # ψ(x + 1), where the prose names that function
    return name in resolver.usage.functions or isinstance(core(head), s.Word)  # g(x + 1)


def builtin_name(word: str, resolver: SymbolResolver) -> str | None:
    """Return the name of the known function that the word spells, or None.

    A document gets fewer names than a lone claim: its "gamma" or "ff" is often the author's own.
    """
    if len(word) == 1:
        return None
    usual = conventions.FUNCTIONS.get(word.lower())
    return usual or (function_name(word) if resolver.usage.is_lone else None)


def call(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Return the term for the name `head` applied to `inner`, or None if it is not understood."""
    if (term := _polygamma(head, inner, resolver)) is not None:
        return term
    if isinstance(head, s.Sup) and (is_primed(head) or resolver.symbol(head) is None):
        return _decorated(head, inner, resolver)
    name = core(head).text
    if isinstance(inner, s.RelationChain) and name in conventions.INDICATORS:
        return probability.event(inner, resolver)
    if name in ("O", "o") and not isinstance(inner, s.Listed):
        return t.Builtin(resolver.term(inner), name="order", stem=t.Stem(name))
    if resolver.reads_probability and (term := _of_probability(head, inner, resolver)):
        return term
    if isinstance(core(head), s.Word) and (term := _known(head, inner, resolver)):
        return term

    args, function = resolver.arguments(inner), resolver.symbol(head)
    if args is None or function is None:
        return None
    own = t.Call(function, *args)
    custom = probability.of_variable(head, inner, resolver) if resolver.reads_probability else None
    custom = custom or _special(head, args, resolver)
    return own if custom is None else t.Customary(own, custom)


def _of_probability(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    for read in (probability.moment, probability.information, probability.density):
        if (term := read(head, inner, resolver)) is not None:
            return term
    _, given = queries.split_given(inner)
    return probability.law(s.Applied(head, s.Bracket(inner)), resolver) if given else None


def _known(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read a call of a catalogue function or a matrix function, by its name."""
    word, items = core(head).text, queries.items(inner)
    name = builtin_name(word, resolver)
    if name == "diag" and any(item.text == "…" for item in items):
        return t.builtin("diag", resolver.term(s.Bracket(inner, text="()")))
    if not items or any(item.text == "…" for item in items):
        return None
    if isinstance(head, s.Word) and (formula := formula_named(name or word)):
        return formula_call(formula, items, resolver.term)
    if name is None or any(isinstance(item, s.RelationChain) for item in items):
        return None
    args = [resolver.term(item) for item in items]
    if name in ("max", "min") and len(args) == 1 and not resolver.reads_probability:
        return None  # the largest element of some data
    # "any log" is the name of a logarithm whose base is not stated.
    if isinstance(head, s.Word):
        return t.builtin("log" if name == "any log" and len(args) == 2 else name, *args)
    if name == "any log" and isinstance(head, s.Sub):
        base = t.EULER if head.script.text == "e" else resolver.term(head.script)
        return t.Quotient(t.builtin("ln", *args), t.builtin("ln", base))
    return None


def _polygamma(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read ψ′(x), ψ₁(x) or ψ⁽ⁿ⁾(x) as a polygamma function, if the prose mentions one."""
    match head:
        case s.Sup((s.Letter(text="ψ"), s.Sign(text="′"))):
            order: Node = s.Number(text="1")
        case s.Sub((s.Letter(text="ψ"), s.Number(text="1") as order)) | s.Sup(
            (s.Letter(text="ψ"), s.Bracket((order,), text="()"))
        ):
            pass
        case _:
            return None
    if not resolver.usage.says("(di|tri|poly)gamma") or len(queries.items(inner)) != 1:
        return None
    function, x = resolver.symbol(head), resolver.term(inner)
    meaning = t.builtin("polygamma", resolver.term(order), x)
    return meaning if function is None else t.Customary(t.Call(function, x), meaning)


def _special(head: Node, args: list[Term], resolver: SymbolResolver) -> Term | None:
    """Read a letter such as Γ as its usual special function, if the document suggests that."""
    name, usage = core(head).text, resolver.usage
    if isinstance(head, s.Sub) and name in conventions.BESSEL and len(args) == 1:
        known = t.builtin(conventions.BESSEL[name], resolver.term(head.script), *args)
        return known if usage.says("bessel") else None
    function, word = conventions.SPECIAL.get((name, len(args)), (None, ""))
    if function is None or head != core(head):
        return None
    # `usage.own` has the letters that the prose defines. Such a Γ(0.3) is the author's own number.
    if name in usage.own and not t.Plus(*args).has(Sym):
        return None
    stated = usage.says(word) or (function == "beta" and "Γ" in queries.letters(resolver.tree))
    return t.builtin(function, *args) if stated else None


def _decorated(head: s.Sup, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read a call whose name has a superscript, such as f′(x), f⁻¹(x) or f²(x)."""
    base, above = head.args
    arguments = queries.items(inner)
    if is_primed(head):
        function = resolver.symbol(head)
        dummy = s.Letter(text=t.ARGUMENT.stem.letter)
        at_dummy = s.Listed(dummy, *arguments[1:], text=",") if len(arguments) > 1 else dummy
        plain = call(base, at_dummy, resolver)
        if plain is None or function is None or not arguments:
            return None
        args = [resolver.term(argument) for argument in arguments]
        slope = t.Substituted(t.ARGUMENT, t.Derivative(t.ARGUMENT, plain), args[0])
        return t.Customary(t.Call(function, *args), slope)
    if resolver.transposes(base, above):  # as in 𝔼ᵀ[x]
        return (plain := call(base, inner, resolver)) and t.builtin("transpose", plain)
    if base.text == "χ" and above.text == "2":
        return probability.law(s.Applied(head, s.Bracket(inner)), resolver)
    exponent = resolver.term(above)
    if exponent is not t.MINUS_ONE:
        plain = call(base, inner, resolver)
        return plain and t.Power(plain, exponent)
    args = [resolver.term(argument) for argument in arguments]
    if base.text in conventions.INVERSES and (
        len(base.text) > 1 or base.text not in resolver.usage.own
    ):
        return t.builtin(conventions.INVERSES[base.text], *args)
    if (function := resolver.symbol(base)) is None:
        return None
    if core(base).text.isupper() and core(base).text not in "FGΦ":  # a matrix that has arguments
        return t.Power(t.Call(function, *args), exponent)
    return t.Call(Sym(*function.args, stem=function.stem._replace(above="-1")), *args)
