"""Runs that are written with dots, such as `x_1 + x_2 + … + x_n`."""

from collections.abc import Sequence

from sharpen_sym.refereeing.symbols.terms import Blob, Const, Ranged, Term, letter

DOTS = Blob(name="…")


def _differences(one: Term, other: Term) -> set[tuple[Term, Term]]:
    if one is other:
        return set()
    if one.having(*other.args) is not other or len(one.args) != len(other.args):
        return {(one, other)}
    return set().union(*map(_differences, one.args, other.args))


def _pattern(one: Term, other: Term, index: Term) -> Term:
    if one is other:
        return one
    if one.having(*other.args) is not other or len(one.args) != len(other.args):
        return index
    return one.having(*(_pattern(a, b, index) for a, b in zip(one.args, other.args, strict=True)))


def filled(
    parts: Sequence[Term], kind: str, index: str = "κ′", usual: Term | None = None
) -> list[Term] | None:
    """The parts, with the dots and their two neighbours as one run. None if that is unclear."""
    if DOTS not in parts:
        return list(parts)
    at = parts.index(DOTS)
    if not 0 < at < len(parts) - 1 or parts.count(DOTS) > 1:
        return None
    before, after = parts[at - 1], parts[at + 1]
    if before is after and usual is not None:  # as in a row of ones, above a row of data
        return [
            *parts[: at - 1],
            usual.having(usual.args[0], before, *usual.args[2:]),
            *parts[at + 2 :],
        ]
    if len(ends := _differences(before, after)) != 1:
        return None
    ((first, last),) = ends
    if not (isinstance(first, Const) and first.name.isdecimal()):
        return None
    variable = letter(index)
    body = _pattern(before, after, variable)
    if at > 1 and len(steps := _differences(parts[at - 2], before)) == 1:
        ((earlier, _),) = steps
        if earlier.name.isdecimal() and int(earlier.name) != int(first.name) - 1:
            return None
    return [*parts[: at - 1], Ranged(variable, body, first, last, name=kind), *parts[at + 2 :]]
