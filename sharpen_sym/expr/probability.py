"""Read the notation of probability as terms: events, densities, moments and entropies.

For example, `E[X]` becomes `Mean(NOTHING, X)`, and `p(x | y)` becomes
`Density(p, Slots(Slot(x, x)), Slots(Slot(y, y)))`.

The input is syntax nodes (`s.`), and the output is terms (`t.`). In `q_φ(z | x)`, the *head* is
q_φ, its *script* is φ, and the *inner* node is z | x. `core(head)` is the bare q. A *slot* is a
variable with its value, as X = x is. A *law* is a distribution. `t.JOINT` is the law of p, P and E.

Add a new set operation to `event`, and a new moment to `conventions.MOMENTS` and `moment`. For
other notation, write a function like `density`, which returns None for what it does not read, and
list it in `calls._of_probability`. Named distributions are in `catalog/distributions.py`.
"""

import re

from sharpen_sym.catalog.distributions import families, family_names
from sharpen_sym.expr import conventions, dots
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.symbols import SymbolResolver
from sharpen_sym.expr.terms import Slot, Slots, Sym, Term
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.queries import core
from sharpen_sym.syntax.tree import Node

_COMPLEMENTS = ("c", "C", "∁", "′")


def _script(head: Node) -> Node:
    """Return the subscript of a name, or `Empty` if it has none."""
    while isinstance(head, s.Marked | s.Sup):
        head = head.inner if isinstance(head, s.Marked) else head.base
    return head.script if isinstance(head, s.Sub) else s.Empty()


def event(node: Node, resolver: SymbolResolver) -> Term:
    """Return a term that is 1 where the event occurs, and else 0."""
    match node:
        case s.RelationChain():
            sides = [resolver.term(side) for side in node.sides]
            links = zip(sides, sides[1:], node.signs, strict=False)
            return t.Times(*(t.Indicator(left, right, name=sign) for left, right, sign in links))
        case s.Bracket((inner,)) if node.text in ("()", "{}", "[]"):
            return event(inner, resolver)
        case s.Listed() | s.Infix() if _is_conjunction(node):
            return t.Times(*(event(arg, resolver) for arg in node.args))
        case s.Infix() if node.text in conventions.OR:
            return t.minus(t.ONE, t.Times(*(t.minus(t.ONE, event(a, resolver)) for a in node.args)))
        case s.Infix((first, second), text="∖"):
            return t.Times(event(first, resolver), t.minus(t.ONE, event(second, resolver)))
        case s.Sup((inner, mark)) if mark.text in _COMPLEMENTS:
            return t.minus(t.ONE, event(inner, resolver))
        case s.Marked((inner,), text="bar"):
            return t.minus(t.ONE, event(inner, resolver))
        case s.Sign(text="∅"):
            return t.ZERO
        case s.Letter(text="Ω"):
            return t.ONE
    return t.builtin("occurs", resolver.symbol(node) or resolver.fresh(node))


def _is_conjunction(node: Node) -> bool:
    return isinstance(node, s.Listed) or (type(node) is s.Infix and node.text in conventions.AND)


def _is_event(node: Node) -> bool:
    if isinstance(node, s.Sup):
        return node.script.text in _COMPLEMENTS[:3]
    if isinstance(node, s.Marked) and node.text == "bar":
        return core(node).text in "ABCDEFH"
    return isinstance(node, s.RelationChain | s.Infix) or node.text in ("∅", "Ω")


def events_in(tree: Node) -> set[str]:
    """Return the capitals that have a complement, or stand alone in P(·)."""
    found = set()
    for node in tree.walk():
        match node:
            case s.Sup((s.Letter(text=name), mark)) if mark.text in _COMPLEMENTS[:3]:
                found.add(name)
            case s.Applied((head, s.Bracket((s.Letter(text=name),)))) if core(head).text in (
                "P",
                "Pr",
            ):
                found.add(name)
    return {name for name in found if name.isupper()}


def slots(nodes: list[Node], resolver: SymbolResolver, names: list[Node] | None = None) -> Slots:
    """Read the variables and events on one side of the bar in p(x | y).

    `names` are the variables, where a subscript gives them as in `f_X(t)`.
    """
    nodes = nodes if names else dots.pieces(nodes, resolver.tree)
    if any(node.text == "…" for node in nodes):
        run = [node.sides[-1] if isinstance(node, s.RelationChain) else node for node in nodes]
        at = max(k for k, node in enumerate(run) if node.text == "…")
        if at + 1 < len(run):
            whole = Sym(stem=t.Stem(as_written(s.Listed(*run[: at + 2], text=",")).lower()))
            return Slots(Slot(whole, whole), *slots(nodes[at + 2 :], resolver).args)
    found: list[Term] = []
    for position, node in enumerate(nodes):
        node = node.inner if isinstance(node, s.Bracket) and node.text in "(){}" else node
        if names and position < len(names) and not isinstance(node, s.RelationChain):  # f_X(t)
            found.append(Slot(_variable(names[position], resolver), resolver.term(node)))
        elif _is_conjunction(node):  # A ∩ B
            found += slots(list(node.args), resolver).args
        elif (
            isinstance(node, s.RelationChain)
            and node.signs == ("=",)
            and not resolver.compares_variables(node)
        ):
            # X = x
            found.append(Slot(_variable(node.sides[0], resolver), resolver.term(node.sides[1])))
        elif _is_event(node):  # X > 0
            found.append(event(node, resolver))
        else:
            if isinstance(node, s.Sup) and node.script.text == "2":
                node = node.base
            variable = _variable(node, resolver)
            found.append(Slot(variable, resolver.symbol(node) or variable))
    return Slots(*sorted(found, key=_slot_order))


def _slot_order(slot: Term) -> str:
    return repr(t.as_variable(slot.variable) if type(slot) is Slot else slot)


def _variable(node: Node, resolver: SymbolResolver) -> Term:
    return resolver.symbol(node) or resolver.fresh(node)


def density(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read p(x | y), P(X = x), f_X(x), q_φ(z) or the probability of an event."""
    name, script = core(head).text, _script(head)
    left, given = queries.split_given(inner)
    named_left, named_given = queries.split_given(script)
    names = [*named_left, *named_given]
    # The subscript names the variables, as in f_X(t) or f_{X|Y}(x | y).
    is_named = (
        bool(names)
        and len(named_left) == len(left)
        and all(queries.is_name(each) and _names_variable(each, left + given) for each in names)
    )
    is_probability = name in conventions.PROBABILITIES or name == "q"
    if not left or not (is_probability or isinstance(inner, s.Given) or is_named):
        return None
    is_conditional_density = isinstance(inner, s.Given) and name in "gkrQ"  # g(x | y)
    if not (is_probability or name in conventions.DENSITIES or is_conditional_density):
        return None
    are_outcomes = all(
        queries.is_name(each) or _is_event(each) or each.text in ("…", "{}") for each in left
    )
    if not (is_named or are_outcomes):
        return None
    if name.isupper() and queries.is_bold(head):
        return None
    law = resolver.symbol(head)
    if law is None:
        return None
    # Parameters to condition on: q_φ(z) is read as q(z | φ).
    extra: list[Node] = []
    is_parameter = queries.is_name(script) and not core(script).text.isascii()
    if is_named or (names and not law.args and is_parameter):
        law = Sym(stem=law.stem._replace(below="", arity=0))
        extra = [] if is_named else names
    elif not names:
        extra = _parameters_of(head, left + given, resolver)
    stem = law.stem.without("bb", "cal")
    shared = stem.letter in conventions.PROBABILITIES | conventions.DENSITIES
    law = Sym(*law.args, stem=stem._replace(letter="p") if shared else stem)
    outcome = slots(left, resolver, named_left if is_named else None)
    condition = slots(given + extra, resolver, named_given if is_named else None)
    if all(isinstance(slot, Slot) for slot in outcome.args):
        return t.Density(law, outcome, condition)
    # The outcome has an event, as in P(X > 0). That is the mean of its indicator.
    if law is not t.JOINT:
        return None
    return t.Mean(condition, t.Times(*(event(each, resolver) for each in left)), name="chance")


def _parameters_of(law: Node, variables: list[Node], resolver: SymbolResolver) -> list[Node]:
    """Return the θ that p(z) leaves out, if the statement also has p_θ(x | z).

    Return nothing if the statement has a derivative, which may tell the two apart.
    """
    nodes = list(resolver.tree.walk())
    family: list[s.Applied] = []
    scripts = set()
    for node in nodes:
        if type(node) is s.Applied and type(node.name) is s.Sub and node.name.base == law:
            family.append(node)
            scripts.add(node.name.script)
    if len(scripts) != 1 or any(type(node) is s.Derivative for node in nodes):
        return []
    (script,) = scripts
    has_twin = any(queries.items(queries.in_bracket(call)) == variables for call in family)
    is_parameter = queries.is_name(script) and not core(script).text.isascii()
    is_variable = any(script in call.bracket.walk() for call in family) or script in variables
    return [script] if is_parameter and not (has_twin or is_variable) else []


def _names_variable(name: Node, values: list[Node]) -> bool:
    text = core(name).text
    return len(text) == 1 and (
        (text.isupper() and text.isascii()) or any(core(v).text == text.lower() for v in values)
    )


def moment(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read a mean, variance, standard deviation, covariance or correlation."""
    kind = conventions.MOMENTS.get(core(head).text)
    name = head.base if isinstance(head, s.Sub) else head
    if kind is None or any(part.text in ("hat", "tilde", "bar") for part in name.walk()):
        return None
    if isinstance(inner, s.Given):
        left, given = queries.split_given(inner)
    else:
        left, given = queries.items(inner), []
    values = [resolver.term(each) for each in left]
    condition, script = slots(given, resolver), _script(head)
    # The subscript names a density: E_{q(z)}[f] is the sum of q(z) f over z.
    if len(values) == 1 and not given and (weights := _weights(script, resolver)):
        mean = _over(weights, t.Times(weights, values[0]))
        if kind == "mean" or mean is None:
            return mean
        if kind == "variance":
            gap = t.minus(values[0], mean)
            return _over(weights, t.Times(weights, gap, t.builtin("transpose", gap)))
    # A subscript such as the θ of E_θ[X] is conditioned on.
    if not isinstance(script, s.Empty) and not _is_averaged(script, inner, resolver):
        label = _variable(script, resolver)
        is_variable = any(
            queries.letters(script) & queries.letters(n.right)
            for n in resolver.tree.walk()
            if type(n) is s.Given
        )
        condition = condition if is_variable else Slots(*condition.args, Slot(label, label))

    def covariance(one: Term, other: Term) -> Term:
        return t.Covariance(condition, one, other)

    match kind, values:
        case "mean", [value]:
            return t.Mean(condition, value)
        case "variance" | "covariance", [value]:
            return covariance(value, value)
        case "deviation", [value]:
            return t.Power(covariance(value, value), t.HALF)
        case "covariance", [one, other]:
            return covariance(one, other)
        case "correlation", [one, other]:
            spread = t.Times(covariance(one, one), covariance(other, other))
            return t.Quotient(covariance(one, other), t.Power(spread, t.HALF))
    return None


def _is_averaged(script: Node, inner: Node, resolver: SymbolResolver) -> bool:
    """Whether the subscript of E names a variable inside it, here or elsewhere in the statement."""
    calls = (node for node in resolver.tree.walk() if isinstance(node, s.Applied | s.Operation))
    parts = (call.args for call in calls)
    operands = [inner, *(operand for head, operand in parts if _script(head) == script)]
    inside = {each.text for operand in operands for each in queries.standing(operand)}
    return not queries.letters(script).isdisjoint(inside.union(*map(queries.subscripts, operands)))


def is_bare_mean(node: Node, following: Node, resolver: SymbolResolver) -> bool:
    """Whether a plain E with no bracket takes the mean of what follows, as in E_q log p and E X."""
    if core(node).text != "E" or type(node) not in (s.Letter, s.Sub):
        return False
    if _script(node).args and any(type(p) in (s.Applied, s.RelationChain) for p in node.walk()):
        return True
    if isinstance(_script(node), s.Given) or is_mean_at(node, resolver):
        return True
    name = core(following).text
    is_operand = name == "||" or name in conventions.USUALLY_VARIABLES
    is_operand |= isinstance(following, s.Big | s.Operation)
    is_matrix = "E" in resolver.usage.transposed or any(map(queries.is_bold, resolver.tree.walk()))
    return is_operand and not is_matrix and resolver.usage.says("expect|mean|varian")


def is_mean_at(head: Node, resolver: SymbolResolver) -> bool:
    """Whether it is the E_t of a mean given what is known at time t."""
    if not isinstance(head, s.Sub):
        return False
    is_timed = queries.letters(head.script) == {"t"}
    is_matrix = "E" in resolver.usage.transposed
    return is_timed and head.base.text == "E" and not is_matrix and resolver.usage.says("expect")


def _weights(script: Node, resolver: SymbolResolver) -> Term | None:
    """Return the density that a subscript of E or an argument of KL names."""
    match script:
        case s.Applied():  # q(z)
            term = resolver.term(script)
            return term if isinstance(term, t.Density) else None
        case s.RelationChain((variables, s.Sign(text="~"), law)):  # z ~ q
            return _drawn_from(law, variables, resolver)
        case s.Listed((*first, s.RelationChain((last, s.Sign(text="~"), law)))):  # x, z ~ q
            return _drawn_from(law, script.having(*first, last), resolver)
        case s.Given((variables, s.RelationChain((given, s.Sign(text="~"), law)))):  # z | x ~ q
            return _drawn_from(law, script.having(variables, given), resolver)
        case s.Given():  # z | x
            return density(s.Letter(text="p"), script, resolver)
    if core(script).text not in ("p", "q"):
        return None
    return next((_weights(use, resolver) for use in _uses(script, resolver)), None)


def _uses(law: Node, resolver: SymbolResolver) -> list[s.Applied]:
    return [node for node in resolver.tree.walk() if type(node) is s.Applied and node.name == law]


def _drawn_from(law: Node, variables: Node, resolver: SymbolResolver) -> Term | None:
    """Return the density in `z ~ q`. It is q(z | x) if the statement has that and never q(z)."""
    if isinstance(law, s.Applied) or not queries.is_name(law):
        return _weights(law, resolver)
    inners = [queries.in_bracket(use) for use in _uses(law, resolver)]
    own = [inner for inner in inners if queries.split_given(inner)[0] == queries.items(variables)]
    return density(law, own[0] if len(set(own)) == 1 else variables, resolver)


def _over(weights: Term, body: Term) -> Term | None:
    """Sum the body over all the values of each outcome of the density `weights`."""
    _, outcome, *_ = weights.args
    for slot in outcome.args:
        value = slot.args[1]  # Not always a `Slot`: `density` returns a `Mean` for an event.
        if not isinstance(value, Sym):
            return None
        body = t.Integral(value, body, name="∑")
    return body


def information(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read an entropy, a mutual information or a Kullback-Leibler divergence."""
    name = core(head).text

    def log(term: Term) -> Term:
        return t.builtin("any log", term)

    def entropy(left: list[Node], given: list[Node]) -> Term:
        mass = t.Density(t.JOINT, slots(left, resolver), slots(given, resolver))
        return t.negated(t.Mean(t.NOTHING, log(mass)))

    is_pair = len(inner.args) == 2 and type(inner) in (s.Given, s.Listed)
    if "KL" in as_written(head).upper() and is_pair:  # KL(q ‖ p)
        first, second = (
            _weights(each, resolver) or density(each, s.Letter(text="x"), resolver)
            for each in inner.args
        )
        if first is None or second is None:
            return None
        _, written_second = inner.args
        _, outcome, *condition = first.args
        distribution, second_outcome, *_ = second.args
        if not isinstance(written_second, s.Applied) and second_outcome is not outcome:
            second = second.having(distribution, outcome, *condition)
        return _over(first, t.Times(first, log(t.Quotient(first, second))))
    parts = queries.items(inner)
    if not parts or not isinstance(_script(head), s.Empty):
        return None
    if not all(
        queries.is_name(part) and core(part).text in conventions.USUALLY_VARIABLES for part in parts
    ):
        return None
    # I(X; Y | Z) = H(X | Z) - H(X | Y, Z)
    if name == "I" and isinstance(inner, s.Given) and len(pair := queries.items(inner.left)) == 2:
        given = queries.items(inner.right)
        return t.minus(entropy(pair[:1], given), entropy(pair[:1], [pair[1], *given]))
    if name == "H" or (name == "h" and resolver.usage.says("entrop")):
        return entropy(*queries.split_given(inner))
    if name == "I" and len(parts) == 2 and isinstance(inner, s.Listed):  # I(X; Y)
        return t.minus(entropy(parts[:1], []), entropy(parts[:1], parts[1:]))
    return None


def law(node: Node, resolver: SymbolResolver, value: Term | None = None) -> Term | None:
    """Return the density that `N(x; μ, σ²)` stands for, or that of `N(μ, σ²)` at `value`."""
    head = node.name if isinstance(node, s.Applied) else node
    name = re.sub(r"[^\w]", "", core(head).text).lower()
    is_script = any(part.text == "cal" for part in head.walk())
    family = family_names().get("𝒲" if is_script and name == "w" else name)
    # A family with a cue needs a value and, in a document, prose that matches the cue.
    cue = families()[family].cue if family in families() else ""
    if cue and (value is None or not (resolver.usage.is_lone or resolver.usage.says(cue))):
        return None
    if family == "uniform" and resolver.usage.says("discrete uniform"):
        return None
    inner = queries.in_bracket(node) if isinstance(node, s.Applied) else s.Empty()
    left, given = queries.split_given(inner)
    if given and len(left) == 1:  # N(x; μ, σ²)
        value = resolver.term(left[0]) if value is None else value
        if family == "t" and len(given) == 2:
            given += queries.items(_script(head))
    elif family in ("t", "chi2", "f") and not left:  # t_ν
        given = queries.items(_script(head))
    else:
        given = left + given
    is_own_function = core(head).text in ("n", "u", "f") and len(left) == 1
    if family is None or value is None or is_own_function:
        return None
    if any(isinstance(each, s.RelationChain) for each in given):
        return None  # A named parameter, as in N(0, sd = 2), may not be the one in its place.
    return t.Pdf(value, *map(resolver.term, given), name=family)


def of_variable(head: Node, inner: Node, resolver: SymbolResolver) -> Term | None:
    """Read the distribution function F_X or the moment-generating function M_X."""
    name, script = core(head).text, _script(head)
    if name not in ("F", "M") or not queries.is_name(script) or len(queries.items(inner)) != 1:
        return None
    if not (core(script).text.isupper() and core(script).text.isascii()):
        return None
    variable, at = resolver.term(script), resolver.term(inner)
    if name == "F":
        return t.Mean(t.NOTHING, t.Times(t.Indicator(variable, at, name="≤")), name="chance")
    return t.Mean(t.NOTHING, t.builtin("exp", t.Times(at, variable, name="·")))
