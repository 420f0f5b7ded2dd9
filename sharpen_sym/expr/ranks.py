"""Decide which symbols are vectors and matrices: by declaration, by type face and by use.

A symbol is a scalar unless something shows it to be an array; `Ranks._find_arrays` lists what does.
To *promote* a term is to make it an array, by giving a rank to as few of its symbols as possible.

For example, tr(AB) promotes AB, so A and B become matrices. The *rank* is scalar, vector or matrix.
A *stem* is a symbol without the values of its indices: x_1 and x_i share one, whose `arity` is 1.
The *parts* of a formula are all its subterms.
"""

from collections.abc import Iterable, Sequence

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Rank, last_arg
from sharpen_sym.expr.terms import Stem, Sym, Term

_TAKE_ARRAYS = (
    "entry",
    "transpose",
    "pseudoinverse",
    "vec",
    "rank",
    "kronecker",
    "inner",
    "trace",
    "det",
)


def stem_of(term: Term) -> Stem | None:
    """The stem of a symbol, of an opaque value or of a called function."""
    if isinstance(term, t.Call):
        return term.function.stem
    return term.stem if isinstance(term, Sym | t.Opaque) else None


class Ranks:
    """The ranks of the symbols in some terms. `ranks` has only the vectors and matrices."""

    def __init__(self, parts: Sequence[Term], declared: Declared) -> None:
        self.declared = declared
        self.scalars = {stem for part in parts for stem in _scalars(part)}
        self.scalars |= {stem for stem, rank in declared.ranks.items() if rank is Rank.SCALAR}
        self.scalars |= _entries_of_vectors(parts)
        # The x of each x_i.
        self.indexed = {p.stem._replace(arity=0) for p in parts if p.stem.arity == 1}
        self.ranks: dict[Stem, Rank] = {}
        for part in parts:
            self._find_arrays(part)
        # The terms themselves, or a declaration, show an array.
        self.evident = bool(self.ranks) or any(isinstance(part, t.Matrix) for part in parts)
        for stem in filter(None, map(stem_of, parts)):
            if stem in declared.seen_as and stem not in self.scalars and stem not in declared.ranks:
                self.ranks.setdefault(stem, declared.seen_as[stem])

    def array_of(self, stem: Stem) -> Stem | None:
        """The vector or matrix of which this symbol is an entry."""
        if stem in self.ranks or stem.arity not in (1, 2):
            return None
        if stem.arity == 1:
            rank, letters = Rank.VECTOR, [stem.letter]
        else:
            rank, letters = Rank.MATRIX, [stem.letter, stem.letter.upper()]
        bold = tuple(sorted({*stem.marks, "bold"}))
        for letter in letters:
            for marks in (stem.marks, bold):
                array = stem._replace(letter=letter, marks=marks, arity=0)
                if self.ranks.get(array) is rank:
                    return array
        return None

    def _find_arrays(self, part: Term) -> None:
        """Record the arrays that this one part shows."""
        if stem := stem_of(part):
            if stem in self.declared.ranks and stem not in self.scalars:
                self.ranks[stem] = self.declared.ranks[stem]
            elif "bold" in stem.marks and (isinstance(part, Sym) or stem.is_capital):
                self._promote(part)
        elif isinstance(part, t.Builtin) and (part.name in _TAKE_ARRAYS or t.is_norm(part)):
            self._promote_operands(part)
        elif isinstance(part, t.Times):
            self._promote_factors(part)
        elif isinstance(part, t.Extremum) and _is_over_entries(part):
            self._promote(part.variable)

    def _promote_operands(self, call: t.Builtin) -> None:
        for arg in call.args[:1] if call.name == "entry" else call.args:
            if call.name == "norm" and arg.stem in self.indexed - self.scalars:
                self.ranks.setdefault(arg.stem, Rank.VECTOR)
            self._promote(arg)

    def _promote_factors(self, product: t.Times) -> None:
        """Promote the x of wᵀx, and the A of A⁻¹B."""
        if _is_dot_product(*product.args):
            self._promote(last_arg(product))
        elif sum(map(self._is_capital, product.args)) > 1:
            for factor in product.args:
                is_inverse = isinstance(factor, t.Power) and factor.exponent is t.MINUS_ONE
                if is_inverse and self._is_capital(factor):
                    self._promote(factor)

    def _is_capital(self, term: Term) -> bool:
        """Whether it is written with a capital letter that may be a matrix, or is a covariance."""
        if isinstance(term, t.Power):
            return self._is_capital(term.base)
        if isinstance(term, t.Derivative):
            return self._is_capital(term.body)
        if isinstance(term, t.Customary):
            return self._is_capital(term.notation)
        if isinstance(term, t.Plus | t.Times):
            return any(map(self._is_capital, term.args))
        if isinstance(term, t.Covariance):
            return True
        stem = stem_of(term)
        if stem is None or stem in self.scalars:
            return False
        return stem.is_capital and stem.letter not in "NΓ"

    def _promote(self, term: Term) -> bool:
        """Make the term an array, by the least change. Returns whether it is one now."""
        if stem := stem_of(term):
            return self._promote_symbol(stem)
        match term:
            case t.Plus(args) | t.Covariance((_, *args)) | t.Customary(args):
                promoted = [self._promote(arg) for arg in args]
                return any(promoted)
            case t.Times(args):
                return self._promote_product(args)
            case t.Power((base, _)):
                return self._is_capital(base) and self._promote(base)
            case t.Derivative((variable, body)) if _is_scalar_field(body):
                return self._promote(variable)
            case (
                t.Quotient((body, _))
                | t.Mean((_, body))
                | t.Derivative((_, body))
                | t.Binder((_, body, *_))
            ):
                return self._promote(body)
        return isinstance(term, t.Matrix) or term.name in ("transpose", "pseudoinverse", "diag")

    def _promote_symbol(self, stem: Stem) -> bool:
        if stem not in self.scalars and not self.array_of(stem) and stem.letter not in "nN":
            is_matrix = stem.is_capital or len(stem.letter) > 1
            self.ranks.setdefault(stem, Rank.MATRIX if is_matrix else Rank.VECTOR)
        return stem in self.ranks

    def _promote_product(self, factors: Sequence[Term]) -> bool:
        """Promote all its capitals, or else the last factor that can be an array."""
        if any(stem_of(part) in self.ranks for each in factors for part in _factors(each)):
            return True
        capitals = [self._promote(each) for each in factors if self._is_capital(each)]
        return any(capitals) or any(map(self._promote, reversed(factors)))


def _entries_of_vectors(parts: Sequence[Term]) -> set[Stem]:
    """The v_{il} of a vector v_i is a number, in whatever type face."""
    bold = {p.stem for p in parts if "bold" in p.stem.marks and p.stem.letter.islower()}
    return {s for s in bold if s.arity > 1 and s._replace(arity=s.arity - 1) in bold}


def _is_over_entries(extremum: t.Extremum) -> bool:
    """Whether its body has only entries of its variable, as in argmin_β ∑ β_j²."""
    if extremum.variable in extremum.body.walk():
        return False
    entry = extremum.variable.stem._replace(arity=1)
    return any(each.stem == entry and each.operand.has(Sym) for each in t.symbols(extremum.body))


def _is_dot_product(first: Term, *rest: Term) -> bool:
    pair = (*first.args, *rest) if first.name == "transpose" else ()
    return len(pair) == 2 and all(type(each) is Sym and not each.stem.is_capital for each in pair)


def _is_scalar_field(term: Term) -> bool:
    """Whether it is like the f(x) of hᵀ∇f(x), whose gradient has the shape of its variable."""
    if isinstance(term, t.Derivative | t.Binder):
        return _is_scalar_field(term.body)
    if isinstance(term, t.Customary):
        return _is_scalar_field(term.meaning)
    is_call = isinstance(term, t.Call) and "bold" not in term.function.stem.marks
    return is_call or term.name in ("ln", "any log")


def _factors(term: Term) -> Iterable[Term]:
    """The parts whose being an array makes the term one."""
    yield term
    if isinstance(term, t.Plus | t.Times) or term.name == "transpose":
        for arg in term.args:
            yield from _factors(arg)


def _scalars(part: Term) -> Iterable[Stem]:
    """The symbols that this term shows to be numbers."""
    match part:
        case t.Power((Sym() as base, power)) if "bold" not in base.stem.marks:  # the x of x²
            is_datum = base.args and base.stem.letter in "XY" and power is t.TWO
            if is_datum or not base.stem.is_capital:
                yield base.stem
    match part:
        # A denominator, an exponent, or the last value of an index.
        case t.Quotient((_, inner)) | t.Power((_, inner)) | t.Ranged((_, _, _, inner)):
            summands = inner.args if isinstance(inner, t.Plus) else (inner,)
            yield from (each.stem for each in summands if isinstance(each, Sym))
        case Sym(indices):  # the i of x_i
            yield from (each.stem for index in indices for each in t.symbols(index))
