"""LaTeX formulas to SymPy, as written. All of the text is read, or it is refused with the place."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import FormulaError, InputError
from sharpen_sym.model.relations import Approx
from sharpen_sym.reading.latex.conditions import all_of, read_condition
from sharpen_sym.reading.latex.cursor import Doubt, Notation
from sharpen_sym.reading.latex.data import join_data
from sharpen_sym.reading.latex.decimals import approximately, exact
from sharpen_sym.reading.latex.parser import Parser

__all__ = ["Notation", "from_latex", "other_readings", "read_domain", "read_side"]

_DELIMITERS = (("$$", "$$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)"))
_MOST_READINGS = 12


def from_latex(text: str) -> sp.Basic:
    """The expression or relation that `text` spells. A chain of relations is their `And`."""
    if not isinstance(text, str):
        raise InputError(f"from_latex takes a string, not {type(text).__name__}")
    formula = Parser(_undelimited(text), Notation(), frozenset()).whole(Parser.statement)
    links = [
        approximately(*link.args) if isinstance(link, Approx) else exact(link)
        for link in (formula.args if isinstance(formula, sp.And) else [formula])
    ]
    return join_data(all_of(links))


def _undelimited(text: str) -> str:
    """Blank out the dollars around a formula, so that columns stay as they were."""
    core = text.strip()
    for opener, closer in _DELIMITERS:
        if core.startswith(opener) and core[len(opener) :].endswith(closer):
            return text.replace(opener, " " * len(opener), 1).rstrip().removesuffix(closer)
    return text


def read_side(text: str, notation: Notation) -> sp.Expr:
    """An expression in its usual reading. Its decimals are `Rounded`."""
    return Parser(text, notation, frozenset()).whole(Parser.expression)


def other_readings(text: str, notation: Notation) -> Iterator[sp.Expr]:
    r"""What else the author may have meant, as `1/2x` or `\ln x y` can be read in two ways."""
    usual = Parser(text, notation, frozenset())
    seen = {usual.whole(Parser.expression)}
    doubts = list(dict.fromkeys(usual.doubts))
    kinds = dict.fromkeys(what for what, _ in doubts)
    trials: list[list[Doubt]] = [[d for d in doubts if d[0] == what] for what in kinds]
    trials += [[doubt] for doubt in doubts if doubt[0] not in ("e", "pi")]
    for trial in list(dict.fromkeys(map(frozenset, trials)))[:_MOST_READINGS]:
        with suppress(FormulaError):
            reading = Parser(text, notation, trial).whole(Parser.expression)
            if reading not in seen:
                seen.add(reading)
                yield reading


def read_domain(text: str, notation: Notation) -> Domain:
    r"""A condition such as `0 < p < 1`, `a, b > 0` or `n \in \mathbb{N}`."""
    domain = Parser(text, notation, frozenset()).whole(read_condition)
    conditions = tuple(exact(condition) for condition in domain.conditions)
    return Domain(conditions, domain.integers)
