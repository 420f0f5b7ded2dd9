"""Which symbols are vectors and matrices: by declaration, by type face and by use."""

from collections.abc import Iterable, Sequence

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Rank
from sharpen_sym.expr.terms import Stem, Sym, Term

_SQUARE = ("trace", "det")
_TAKE_ARRAYS = (
    "entry",
    "transpose",
    "pseudoinverse",
    "vec",
    "rank",
    "kronecker",
    "inner",
    *_SQUARE,
)


def stem_of(term: Term) -> Stem | None:
    if isinstance(term, t.Call):
        return term.args[0].stem
    return term.stem if isinstance(term, Sym | t.Opaque) else None


class Ranks:
    """With no array in sight, all is scalar."""

    def __init__(self, parts: Sequence[Term], declared: Declared) -> None:
        self.declared = declared
        self.scalars = {stem for part in parts for stem in _scalars(part)}
        self.scalars |= {stem for stem, rank in declared.ranks.items() if rank is Rank.SCALAR}
        # The v_{il} of a vector v_i is a number, in whatever type face.
        vectors = {p.stem for p in parts if "bold" in p.stem.marks and p.stem.letter.islower()}
        self.scalars |= {
            s for s in vectors if s.arity > 1 and s._replace(arity=s.arity - 1) in vectors
        }
        self.indexed = {p.stem._replace(arity=0) for p in parts if p.stem.arity == 1}
        self.ranks: dict[Stem, Rank] = {}
        for part in parts:
            self._seed(part)
        # The terms themselves, or a declaration, show an array.
        self.evident = bool(self.ranks) or any(isinstance(part, t.Matrix) for part in parts)
        for stem in filter(None, map(stem_of, parts)):
            if stem in declared.seen_as and stem not in self.scalars and stem not in declared.ranks:
                self.ranks.setdefault(stem, declared.seen_as[stem])

    def array_of(self, stem: Stem) -> Stem | None:
        """The vector or matrix of which this symbol is an entry."""
        if stem in self.ranks or not stem.arity:
            return None
        rank = Rank.VECTOR if stem.arity == 1 else Rank.MATRIX
        bold = tuple(sorted({*stem.marks, "bold"}))
        for name in (stem.letter, stem.letter.upper())[: stem.arity]:
            for marks in (stem.marks, bold):
                whole = stem._replace(letter=name, marks=marks, arity=0)
                if stem.arity <= 2 and self.ranks.get(whole) is rank:
                    return whole
        return None

    def _seed(self, part: Term) -> None:
        if stem := stem_of(part):
            if stem in self.declared.ranks and stem not in self.scalars:
                self.ranks[stem] = self.declared.ranks[stem]
            elif "bold" in stem.marks and (isinstance(part, Sym) or stem.is_capital):
                self._promote(part)
        elif isinstance(part, t.Builtin) and (part.name in _TAKE_ARRAYS or "norm" in part.name):
            for arg in part.args[: 1 if part.name == "entry" else None]:
                if part.name == "norm" and arg.stem in self.indexed - self.scalars:
                    self.ranks.setdefault(arg.stem, Rank.VECTOR)
                self._promote(arg)
        elif isinstance(part, t.Times) and _is_dot_product(*part.args):
            self._promote(part.args[1])  # as the x of wᵀx
        elif isinstance(part, t.Extremum) and part.variable not in part.body.walk():
            entry = part.variable.stem._replace(arity=1)  # as in argmin_β ∑ β_j²
            if any(each.stem == entry and each.args[0].has(Sym) for each in t.symbols(part.body)):
                self._promote(part.variable)
        elif isinstance(part, t.Times) and sum(map(self._is_capital, part.args)) > 1:
            for factor in part.args:
                if (
                    isinstance(factor, t.Power)
                    and factor.args[1] is t.MINUS_ONE
                    and self._is_capital(factor)
                ):
                    self._promote(factor)

    def _is_capital(self, term: Term) -> bool:
        if isinstance(term, t.Power | t.Derivative | t.Customary):
            return self._is_capital(term.args[isinstance(term, t.Derivative)])
        if isinstance(term, t.Plus | t.Times):
            return any(map(self._is_capital, term.args))
        stem = stem_of(term)
        return isinstance(term, t.Covariance) or bool(
            stem and stem.is_capital and stem not in self.scalars and stem.letter not in "NΓ"
        )

    def _promote(self, term: Term) -> bool:
        """Make the term an array, by the least change. Returns whether it is one now."""
        if stem := stem_of(term):
            if stem not in self.scalars and not self.array_of(stem) and stem.letter not in "nN":
                is_wide = stem.is_capital or len(stem.letter) > 1
                self.ranks.setdefault(stem, Rank.MATRIX if is_wide else Rank.VECTOR)
            return stem in self.ranks
        match term:
            case t.Plus(args) | t.Covariance((_, *args)) | t.Customary(args):
                promoted = [self._promote(arg) for arg in args]
                return any(promoted)
            case t.Times(args):
                if any(stem_of(part) in self.ranks for arg in args for part in _factors(arg)):
                    return True
                capitals = [self._promote(arg) for arg in args if self._is_capital(arg)]
                return any(capitals) or any(map(self._promote, reversed(args)))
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


def _is_dot_product(first: Term, *rest: Term) -> bool:
    pair = (*first.args, *rest) if first.name == "transpose" else ()
    return len(pair) == 2 and all(type(each) is Sym and not each.stem.is_capital for each in pair)


def _is_scalar_field(term: Term) -> bool:
    """As the f(x) of hᵀ∇f(x) is: the gradient has the shape of its variable."""
    if isinstance(term, t.Derivative | t.Binder | t.Customary):
        return _is_scalar_field(term.args[1])
    is_call = isinstance(term, t.Call) and "bold" not in term.args[0].stem.marks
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
        case t.Power((Sym() as base, power)) if "bold" not in base.stem.marks:
            is_datum = base.args and base.stem.letter in "XY" and power is t.TWO
            if is_datum or not base.stem.is_capital:
                yield base.stem
    match part:
        case t.Quotient((_, inner)) | t.Power((_, inner)) | t.Ranged((_, _, _, inner)):
            yield from (
                each.stem
                for each in (inner, *inner.args * isinstance(inner, t.Plus))
                if isinstance(each, Sym)
            )
        case Sym(indices):
            yield from (each.stem for index in indices for each in t.symbols(index))
