"""The sizes of vectors and matrices, by unification."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Rank, arguments
from sharpen_sym.expr.ranks import Ranks, stem_of
from sharpen_sym.expr.terms import ONE, Stem, Sym, Term

Shape = tuple[Term, Term]
_SCALAR: Shape = (ONE, ONE)


class Nonconforming(Exception):
    """Its args are the term at fault, and the two sizes that differ."""


def is_identity(term: Term) -> bool:
    return (
        isinstance(term, Sym)
        and term.stem.letter == "I"
        and not term.stem.above
        and term.stem.arity < 2
    )


def order_of(identity: Term) -> Term | None:
    """The n of I_n."""
    below = identity.stem.below
    if identity.args:
        return (
            identity.args[0]
            if identity.args[0].stem.letter not in "it" or type(identity.args[0]) is t.Const
            else None
        )
    return t.letter(below) if len(below) == 1 and below.isascii() and below.isalpha() else None


def _is_anonymous(size: Term) -> bool:
    return isinstance(size, Sym) and size.stem.letter == "size"


class Shapes(Ranks):
    """Terms that stand in `groups` are equal."""

    def __init__(self, groups: Sequence[Sequence[Term]], declared: Declared, across: bool) -> None:
        parts = (part for group in groups for term in group for part in term.walk())
        super().__init__(list(dict.fromkeys(parts)), declared)
        self.across, self._groups = across, groups
        self.sizes: dict[Stem, Shape] = {}
        self._parents: dict[Term, Term] = {}
        self._known = -1  # how many arrays there were when this pass began
        self.scaled: dict[Term, Term] = {}  # the size of σ²I, where it is first inverted

    def settle(self) -> None:
        """Raises `Nonconforming`. Each pass may find more arrays, and so undo a conflict."""
        while self._known < len(self.ranks) and (self.ranks or self.evident):
            self._known, self.sizes, self._parents, self._fresh = len(self.ranks), {}, {}, 0
            self._conflict: Nonconforming | None = None
            self.scaled = {}
            for group in self._groups:
                self._alike(group, group[0])
            if self._known == len(self.ranks) and self._find_vectors():
                self._known = -1
            if self._conflict and self._known == len(self.ranks):
                raise self._conflict
        self.sizes = {stem: self._resolved(shape) for stem, shape in self.sizes.items()}
        named = {size for shape in self.sizes.values() for size in shape}
        self.scaled = {
            eye: self._root(n) for eye, n in self.scaled.items() if self._root(n) in named
        }

    def _find_vectors(self) -> bool:
        """A capital with one column is a vector, as the Y of Y - Xβ is, and has the entries Y_i."""
        found = [
            stem
            for stem, (_, columns) in self.sizes.items()
            if self.ranks[stem] is Rank.MATRIX
            and stem in self.indexed
            and self._root(columns) is ONE
        ]
        self.ranks |= dict.fromkeys(found, Rank.VECTOR)
        for stem in found:
            self.ranks.pop(stem._replace(arity=1), None)
        return bool(found)

    @property
    def squares(self) -> list[Stem]:
        return [
            s for s, (rows, columns) in self.sizes.items() if rows is columns and s.letter != "I"
        ]

    def _new(self) -> Term:
        self._fresh += 1
        return Sym(stem=Stem("size", below=str(self._fresh)))

    def _root(self, size: Term) -> Term:
        while size in self._parents:
            size = self._parents[size]
        if size.args and not isinstance(size, Sym):
            return size.having(*map(self._root, size.args))
        return size

    def _resolved(self, shape: Shape) -> Shape:
        return self._root(shape[0]), self._root(shape[1])

    def _unify(self, one: Term, other: Term, at: Term | None) -> None:
        """With no term to blame, sizes that differ are left as they are."""
        one, other = sorted((self._root(one), self._root(other)), key=_is_anonymous, reverse=True)
        if one is other:
            return
        if type(one) is type(other) in (t.Times, t.Plus) and len(one.args) == len(other.args):
            for pair in zip(one.args, other.args, strict=True):  # of Kronecker factors, or blocks
                self._unify(*pair, None)
            return
        if _is_anonymous(one) and one not in other.walk():
            self._parents[one] = other
            if other is not ONE or all(self._resolved(s) != _SCALAR for s in self.sizes.values()):
                return
            del self._parents[one]
        elif not all(isinstance(size, Sym | t.Const) for size in (one, other)):
            return
        if at is not None:
            self._conflict = self._conflict or Nonconforming(at, one, other)

    def _alike(self, terms: Iterable[Term], at: Term) -> Shape | None:
        shapes = {term: self.shape(term) for term in terms if term is not t.ZERO}
        first = next((shape for shape in shapes.values() if shape), None)
        if len(self.ranks) > self._known:  # The xᵀβ of y - xᵀβ was a row until β became a vector.
            return first
        for term, shape in shapes.items() if first else ():
            assert first
            if shape or self._resolved(first) == _SCALAR or not self._promote(term):
                self._unify(first[0], (shape or _SCALAR)[0], at)
                self._unify(first[1], (shape or _SCALAR)[1], at)
        return first

    def shape(self, term: Term) -> Shape | None:
        shape = self._shape(term)
        return None if shape is None or self._resolved(shape) == _SCALAR else shape

    def _shape(self, term: Term) -> Shape | None:
        if stem := stem_of(term):
            for argument in arguments(term):
                self.shape(argument)
            return self._of_symbol(term, stem)
        match term:
            case t.Plus(args) | t.Customary(args):
                return self._alike(args, term)
            case t.Cases(args):
                return self._alike(args[::2], term)
            case t.Times():
                return self._product(term)
            case t.Quotient((top, bottom)):
                self._scalar(bottom)
                return self.shape(top)
            case t.Power((base, exponent)):
                self._scalar(exponent)
                shape = self.shape(base)
                if shape and ONE not in self._resolved(shape):
                    self._unify(*shape, term)
                    self.scaled.setdefault(base, shape[0])
                elif shape and exponent is not t.TWO:
                    self._scalar(base)
                return shape
            case t.Builtin():
                return self._of_builtin(term)
            case t.Covariance((_, left, right)):
                one, other = self.shape(left), self.shape(right)
                for shape in filter(None, (one, other)):
                    self._unify(shape[1], ONE, None)
                return ((one or _SCALAR)[0], (other or _SCALAR)[0])
            case t.Derivative((variable, body)):
                by, of = self.shape(variable), self.shape(body)
                shape = (by[0], of[0]) if by and of else by or of
                flipped = by and (term.name == "across" or (of and self.across))
                return (shape[1], shape[0]) if shape and flipped else shape
            case t.Ranged((index, body, _, last)):
                shape = self.shape(body)
                for size, position in self._positions(body):
                    if position is index and isinstance(last, Sym):
                        self._unify(size, last, None)
                return shape
            case t.Substituted((variable, body, value)):
                self._alike((variable, value), term)
                return self.shape(body)
            case t.Mean((_, body)) | t.Integral((_, body, *_)):
                return self.shape(body)
            case t.Extremum((variable, body)):
                self.shape(body)
                return self.shape(variable) if term.name.startswith("arg") else None
            case t.Pdf((value, *parameters), name="dirichlet" | "multinomial"):
                self._promote(value)
                self._alike((value, *parameters[-1:]), term)
                return None
            case t.Pdf((value, *parameters), name="wishart" | "inverse wishart" | "t"):
                if term.name != "t":
                    self._promote(value)
                self._share_size(value, parameters, term)
                return None
            case t.Solution((symbol, left, right)):
                self._alike((left, right), term)
                return self.shape(symbol)
            case t.Pdf((value, mean, spread), name="normal"):
                if self.shape(spread):
                    self._promote(value)
                if (shape := self._alike((value, mean), term)) and self._promote(spread):
                    self._unify(shape[1], ONE, None)
                    for size in self.shape(spread) or ():
                        self._unify(size, shape[0], term)
                return None
            case t.Matrix():
                return self._of_cells(term)
        for arg in term.args:
            self.shape(arg)
        return None

    def _positions(self, term: Term) -> Iterator[tuple[Term, Term]]:
        """Of each entry of an array in the term: a size, and the index that runs along it."""
        for part in term.walk():
            if part.name == "entry":
                yield from zip(self.shape(part.args[0]) or (), part.args[1:], strict=False)
            elif isinstance(part, Sym) and (whole := self.array_of(part.stem)):
                sizes = self._of_symbol(Sym(stem=whole), whole) or _SCALAR
                yield from zip(sizes, part.args, strict=False)

    def _share_size(self, value: Term, parameters: Sequence[Term], law: Term) -> None:
        """Of a law whose arrays are all of its variable's dimension."""
        if shape := self.shape(value):
            for parameter in parameters:
                if self._is_capital(parameter):
                    self._promote(parameter)
                for size in (*shape, *(self.shape(parameter) or ())):
                    if size is not ONE:
                        self._unify(size, shape[0], law)

    def _of_symbol(self, term: Term, stem: Stem) -> Shape | None:
        if is_identity(term):
            self.ranks[stem] = Rank.MATRIX
            if (order := order_of(term)) is None:
                return (size := self._new(), size)
            return self.sizes.setdefault(stem, (order, order))
        if stem not in self.ranks:
            return None
        if stem not in self.sizes:
            is_vector = self.ranks[stem] is Rank.VECTOR
            rows = self._new()
            square = stem in self.declared.structures
            columns = ONE if is_vector else rows if square else self._new()
            self.sizes[stem] = self.declared.sizes.get(stem, (rows, columns))
        return self.sizes[stem]

    def _scalar(self, term: Term) -> None:
        for size in self.shape(term) or ():
            self._unify(size, ONE, None)

    def _product(self, term: Term) -> Shape | None:
        shapes = [self.shape(factor) for factor in term.args]
        result: Shape | None = None
        for factor, shape in zip(term.args, shapes, strict=True):
            if shape is None:
                awaited = result and factor is term.args[-1] and self._root(result[1]) is not ONE
                if awaited or (any(shapes) and self._is_capital(factor)):
                    self._promote(factor)
            elif result is None:
                result = shape
            elif term.name and self._root(result[1]) is ONE and self._root(shape[1]) is ONE:
                self._unify(result[0], shape[0], term)  # a dot product
                result = None
            else:
                self._unify(result[1], shape[0], term)
                result = (result[0], shape[1])
                result = None if self._resolved(result) == _SCALAR else result
        return result

    def _of_builtin(self, term: Term) -> Shape | None:
        if term.name in ("hadamard", "inner"):
            shape = self._alike(term.args, term)
            return shape if term.name == "hadamard" else None
        shapes = [self.shape(arg) for arg in term.args]
        is_determinant = (
            term.name == "bars" and self._is_capital(term.args[0]) and term.args[0].has(Sym)
        )
        if is_determinant and (not isinstance(term.args[0], t.Plus) or shapes[0]):
            self._promote(term.args[0])
        if not any(shapes):
            return None
        rows, columns = shapes[0] or _SCALAR
        is_vector = ONE in self._resolved((rows, columns))
        match term.name:
            case "transpose" | "pseudoinverse" | "tuple":
                return columns, rows
            case "trace" | "det" | "bars":
                self._unify(rows, columns, None if is_vector else term)
            case "vec":
                return t.Times(columns, rows), ONE
            case "part":
                for count in term.args[2:]:
                    self._unify(rows, count, None)
                return columns, ONE
            case "diag":
                return (rows, rows) if is_vector else (rows, ONE)
            case "kronecker":
                every = [shape or _SCALAR for shape in shapes]
                return _of(t.Times, [s[0] for s in every]), _of(t.Times, [s[1] for s in every])
            case name if "norm" not in name and name not in ("rank", "rows", "columns", "entry"):
                if self._root(columns) is not ONE or not isinstance(term.args[0], Sym):
                    self._scalar(term.args[0])
                return rows, columns
        return None

    def _of_cells(self, term: Term) -> Shape:
        rows = [row.args[1] if isinstance(row, t.Ranged) else row for row in term.args]
        cells = [[c.args[1] if c.name == "…" else c for c in row.args] for row in rows]
        shapes = [[self.shape(cell) for cell in row] for row in cells]
        has_blocks = any(shape for row in shapes for shape in row)
        heights = [self._new() if has_blocks else ONE for _ in rows]
        widths = [self._new() if has_blocks else ONE for _ in rows[0].args]
        for height, row, row_shapes in zip(heights, cells, shapes, strict=True):
            for width, cell, shape in zip(widths, row, row_shapes, strict=False):
                if (
                    has_blocks
                    and cell is not t.ZERO
                    and (shape or not (self._is_capital(cell) and self._promote(cell)))
                ):
                    self._unify(height, (shape or _SCALAR)[0], term)
                    self._unify(width, (shape or _SCALAR)[1], term)
        return _length(term.args, heights), _length(rows[0].args, widths)


def fitting(groups: Sequence[Sequence[Term]], declared: Declared, across: bool) -> Shapes:
    """Settled. A plain capital such as W_i, taken for a matrix by its case alone, may be none."""
    shapes = Shapes(groups, declared, across)
    shown = set(shapes.ranks)
    try:
        shapes.settle()
    except Nonconforming:
        guessed = (s for s in shapes.ranks if s not in shown and s.is_capital and not s.marks)
        numbers = {stem: Rank.SCALAR for stem in guessed if stem.arity or stem.below}
        shapes = Shapes(groups, replace(declared, ranks=declared.ranks | numbers), across)
        with suppress(Nonconforming):
            if numbers:
                shapes.settle()
                return shapes
        raise
    return shapes


def _of(kind: type[Term], sizes: list[Term]) -> Term:
    sizes = [size for size in sizes if size is not ONE or kind is t.Plus] or [ONE]
    return sizes[0] if len(sizes) == 1 else kind(*sizes)


def _length(parts: Sequence[Term], sizes: list[Term]) -> Term:
    if all(size is ONE for size in sizes) and not any(part.name == "…" for part in parts):
        return t.whole(len(parts))
    return _of(
        t.Plus,
        [
            t.Times(size, t.Plus(t.minus(part.args[3], part.args[2]), ONE))
            if part.name == "…"
            else size
            for part, size in zip(parts, sizes, strict=True)
        ],
    )
