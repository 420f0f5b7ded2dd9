"""Infer the sizes of vectors and matrices, by unification.

A size is a term: a number, a symbol such as n, or an *anonymous* size that stands for an unknown
one. Each rule of `Shapes._shape` unifies the sizes that must be equal, and returns the term's
shape, or None for a scalar. A rule may also promote a symbol to an array (see `ranks`), and then
the inference starts again.

Take Xβ, with a matrix X and a vector β. X gets the anonymous sizes (s1, s2), and β gets (s3, 1).
The product unifies s2 with s3, and has the shape (s1, 1). Sizes are kept by *stem*, which is a
symbol without its indices.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Rank, arguments, last_arg
from sharpen_sym.expr.ranks import Ranks, stem_of
from sharpen_sym.expr.terms import ONE, Stem, Sym, Term

Shape = tuple[Term, Term]  # rows and columns
_SCALAR: Shape = (ONE, ONE)
_GIVE_NUMBERS = ("rank", "rows", "columns", "entry")  # as each norm does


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
    """The n of I_n, if its subscript can be a size."""
    if identity.args:
        index = identity.operand
        return index if type(index) is t.Const or index.stem.letter not in "it" else None
    below = identity.stem.below
    return t.letter(below) if len(below) == 1 and below.isascii() and below.isalpha() else None


def _is_anonymous(size: Term) -> bool:
    return isinstance(size, Sym) and size.stem.letter == "size"


class Shapes(Ranks):
    """The shapes of the arrays in some groups of terms. The terms of a group have one shape.

    `across` says that Jacobians are in numerator layout. `settle` fills in `sizes`.
    """

    def __init__(self, groups: Sequence[Sequence[Term]], declared: Declared, across: bool) -> None:
        parts = (part for group in groups for term in group for part in term.walk())
        super().__init__(list(dict.fromkeys(parts)), declared)
        self.across, self._groups = across, groups
        self.sizes: dict[Stem, Shape] = {}
        self._parents: dict[Term, Term] = {}  # what each anonymous size was unified with
        self._array_count = -1  # how many arrays there were when this pass began
        self.scaled: dict[Term, Term] = {}  # the size of σ²I, where it is first inverted

    def settle(self) -> None:
        """Infer the sizes, or raise `Nonconforming`.

        Each pass may find more arrays, and so undo a conflict.
        """
        while self._array_count < len(self.ranks) and (self.ranks or self.evident):
            self._array_count, self._anonymous_count = len(self.ranks), 0
            self.sizes, self._parents, self.scaled = {}, {}, {}
            self._conflict: Nonconforming | None = None
            for group in self._groups:
                self._common_shape(group, group[0])
            if self._array_count == len(self.ranks) and self._find_vectors():
                self._array_count = -1
            if self._conflict and self._array_count == len(self.ranks):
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

    def _new_size(self) -> Term:
        self._anonymous_count += 1
        return Sym(stem=Stem("size", below=str(self._anonymous_count)))

    def _root(self, size: Term) -> Term:
        """The size, with each anonymous part replaced by what it was unified with."""
        while size in self._parents:
            size = self._parents[size]
        if size.args and not isinstance(size, Sym):
            return size.having(*map(self._root, size.args))
        return size

    def _resolved(self, shape: Shape) -> Shape:
        rows, columns = shape
        return self._root(rows), self._root(columns)

    def _unify(self, one: Term, other: Term, at: Term | None) -> None:
        """Make two sizes equal. If they cannot be, record a conflict at the term `at`.

        With None for `at`, a mismatch is ignored. A conflict is not raised at once: `settle` raises
        it only after a pass that finds no new array.
        """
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
            del self._parents[one]  # It would make an array 1 by 1.
        # A compound size, such as p + 1, may equal the other, so that is no conflict.
        elif not all(isinstance(size, Sym | t.Const) for size in (one, other)):
            return
        if at is not None:
            self._conflict = self._conflict or Nonconforming(at, one, other)

    def _unify_shapes(self, one: Shape, other: Shape, at: Term) -> None:
        for size, other_size in zip(one, other, strict=True):
            self._unify(size, other_size, at)

    def _common_shape(self, terms: Iterable[Term], at: Term) -> Shape | None:
        """Give the terms one shape, and return it. 0 fits any."""
        shapes = {term: self.shape(term) for term in terms if term is not t.ZERO}
        first = next((shape for shape in shapes.values() if shape), None)
        if first is None:
            return None
        # The xᵀβ of y - xᵀβ was a row until β became a vector.
        if len(self.ranks) > self._array_count:
            return first
        for term, shape in shapes.items():
            if shape or self._resolved(first) == _SCALAR or not self._promote(term):
                self._unify_shapes(first, shape or _SCALAR, at)
        return first

    def shape(self, term: Term) -> Shape | None:
        """The term's rows and columns, or None if it is a scalar."""
        shape = self._shape(term)
        return None if shape is None or self._resolved(shape) == _SCALAR else shape

    def _shape(self, term: Term) -> Shape | None:
        if stem := stem_of(term):
            for argument in arguments(term):
                self.shape(argument)
            return self._of_symbol(term, stem)
        match term:
            case t.Plus(args) | t.Customary(args):
                return self._common_shape(args, term)
            case t.Cases():
                return self._common_shape(term.values, term)
            case t.Times():
                return self._of_product(term)
            case t.Quotient((top, bottom)):
                self._make_scalar(bottom)
                return self.shape(top)
            case t.Power():
                return self._of_power(term)
            case t.Builtin():
                return self._of_builtin(term)
            case t.Covariance():
                return self._of_covariance(term)
            case t.Derivative():
                return self._of_derivative(term)
            case t.Ranged():
                return self._of_ranged(term)
            case t.Substituted((variable, body, value)):
                self._common_shape((variable, value), term)
                return self.shape(body)
            case t.Mean((_, body)) | t.Integral((_, body, *_)):
                return self.shape(body)
            case t.Extremum((variable, body)):
                self.shape(body)
                return self.shape(variable) if term.name.startswith("arg") else None
            case t.Solution((symbol, left, right)):
                self._common_shape((left, right), term)
                return self.shape(symbol)
            case t.Matrix():
                return self._of_matrix(term)
            case t.Pdf():
                self._fit_parameters(term)
            case _:
                for arg in term.args:
                    self.shape(arg)
        return None

    def _of_power(self, term: t.Power) -> Shape | None:
        self._make_scalar(term.exponent)
        shape = self.shape(term.base)
        if shape and ONE not in self._resolved(shape):
            rows, columns = shape
            self._unify(rows, columns, term)
            self.scaled.setdefault(term.base, rows)
        elif shape and term.exponent is not t.TWO:
            self._make_scalar(term.base)
        return shape

    def _of_covariance(self, term: t.Covariance) -> Shape:
        left, right = self.shape(term.left), self.shape(term.right)
        for _, columns in filter(None, (left, right)):
            self._unify(columns, ONE, None)
        return _rows(left), _rows(right)

    def _of_derivative(self, term: t.Derivative) -> Shape | None:
        variable, body = self.shape(term.variable), self.shape(term.body)
        if variable is None:
            return body
        rows, columns = (_rows(variable), _rows(body)) if body else variable
        is_transposed = term.name == "across" or (body and self.across)
        return (columns, rows) if is_transposed else (rows, columns)

    def _of_ranged(self, term: t.Ranged) -> Shape | None:
        """A sum of x_i up to n shows that x has the length n."""
        shape = self.shape(term.body)
        for size, index in self._indexed_sizes(term.body):
            if index is term.variable and isinstance(term.last, Sym):
                self._unify(size, term.last, None)
        return shape

    def _indexed_sizes(self, term: Term) -> Iterator[tuple[Term, Term]]:
        """For each entry of an array in the term: a size, and the index that runs along it."""
        for part in term.walk():
            if part.name == "entry":
                array, *indices = part.args
                yield from zip(self.shape(array) or (), indices, strict=False)
            elif isinstance(part, Sym) and (whole := self.array_of(part.stem)):
                sizes = self._of_symbol(Sym(stem=whole), whole) or _SCALAR
                yield from zip(sizes, part.args, strict=False)

    def _fit_parameters(self, pdf: t.Pdf) -> None:
        """Make the parameters of a distribution conform to its variable."""
        match pdf.name, pdf.args:
            case "dirichlet" | "multinomial", (value, *parameters):
                self._promote(value)
                self._common_shape((value, *parameters[-1:]), pdf)
            case "wishart" | "inverse wishart", (value, *_):
                self._promote(value)
                self._share_dimension(pdf)
            case "t", _:
                self._share_dimension(pdf)
            case "normal", (value, mean, spread):
                if self.shape(spread):
                    self._promote(value)
                shape = self._common_shape((value, mean), pdf)
                if shape and self._promote(spread):
                    rows, columns = shape
                    self._unify(columns, ONE, None)
                    for size in self.shape(spread) or ():
                        self._unify(size, rows, pdf)
            case _:
                for arg in pdf.args:
                    self.shape(arg)

    def _share_dimension(self, pdf: t.Pdf) -> None:
        """Give each array among the parameters the dimension of the variable."""
        if shape := self.shape(pdf.value):
            for parameter in pdf.parameters:
                if self._is_capital(parameter):
                    self._promote(parameter)
                for size in (*shape, *(self.shape(parameter) or ())):
                    if size is not ONE:
                        self._unify(size, _rows(shape), pdf)

    def _of_symbol(self, term: Term, stem: Stem) -> Shape | None:
        if is_identity(term):
            self.ranks[stem] = Rank.MATRIX
            if (order := order_of(term)) is None:
                size = self._new_size()
                return size, size
            return self.sizes.setdefault(stem, (order, order))
        if stem not in self.ranks:
            return None
        if stem not in self.sizes:
            rows = self._new_size()
            if self.ranks[stem] is Rank.VECTOR:
                columns: Term = ONE
            elif stem in self.declared.structures:
                columns = rows
            else:
                columns = self._new_size()
            self.sizes[stem] = self.declared.sizes.get(stem, (rows, columns))
        return self.sizes[stem]

    def _make_scalar(self, term: Term) -> None:
        for size in self.shape(term) or ():
            self._unify(size, ONE, None)

    def _of_product(self, term: Term) -> Shape | None:
        shapes = [self.shape(factor) for factor in term.args]
        result: Shape | None = None
        for factor, shape in zip(term.args, shapes, strict=True):
            if shape is None:
                ends_product = result and factor is last_arg(term) and not self._is_column(result)
                if ends_product or (any(shapes) and self._is_capital(factor)):
                    self._promote(factor)  # as the b of Xb, or the A of Ax
            elif result is None:
                result = shape
            elif term.name and self._is_column(result) and self._is_column(shape):
                self._unify(_rows(result), _rows(shape), term)  # a dot product
                result = None
            else:
                self._unify(_columns(result), _rows(shape), term)
                result = _rows(result), _columns(shape)
                if self._resolved(result) == _SCALAR:
                    result = None
        return result

    def _is_column(self, shape: Shape) -> bool:
        return self._root(_columns(shape)) is ONE

    def _of_builtin(self, term: Term) -> Shape | None:
        if term.name in ("hadamard", "inner"):
            shape = self._common_shape(term.args, term)
            return shape if term.name == "hadamard" else None
        shapes = [self.shape(arg) for arg in term.args]
        if term.name == "bars":
            inner = term.operand
            is_determinant = self._is_capital(inner) and inner.has(Sym)
            if is_determinant and (not isinstance(inner, t.Plus) or shapes[0]):
                self._promote(inner)
        if not any(shapes):
            return None
        return self._of_array_function(term, [shape or _SCALAR for shape in shapes])

    def _of_array_function(self, term: Term, shapes: list[Shape]) -> Shape | None:
        """The shape of a `Builtin`, from those of its args, of which at least one is an array."""
        rows, columns = shapes[0]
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
                heights, widths = zip(*shapes, strict=True)
                return _product_of(heights), _product_of(widths)
            case name if not t.is_norm(term) and name not in _GIVE_NUMBERS:
                # A function of numbers is applied to each entry only of a plain vector.
                if self._root(columns) is not ONE or not isinstance(term.operand, Sym):
                    self._make_scalar(term.operand)
                return rows, columns
        return None

    def _of_matrix(self, term: Term) -> Shape:
        rows = [row.body if isinstance(row, t.Ranged) else row for row in term.args]
        cells = [[_without_dots(cell) for cell in row.args] for row in rows]
        shapes = [[self.shape(cell) for cell in row] for row in cells]
        heights: list[Term] = [ONE for _ in rows]
        widths: list[Term] = [ONE for _ in cells[0]]
        if any(map(any, shapes)):  # It has blocks.
            heights = [self._new_size() for _ in heights]
            widths = [self._new_size() for _ in widths]
            for height, row, row_shapes in zip(heights, cells, shapes, strict=True):
                for width, cell, shape in zip(widths, row, row_shapes, strict=False):
                    self._fit_block(cell, shape, (height, width), term)
        return _total_size(term.args, heights), _total_size(rows[0].args, widths)

    def _fit_block(self, cell: Term, shape: Shape | None, place: Shape, matrix: Term) -> None:
        if cell is t.ZERO:
            return
        if shape is None and self._is_capital(cell) and self._promote(cell):
            return  # It has a shape in the next pass.
        self._unify_shapes(place, shape or _SCALAR, matrix)


def infer_shapes(groups: Sequence[Sequence[Term]], declared: Declared, across: bool) -> Shapes:
    """The settled shapes. Raises `Nonconforming` if there are none.

    A plain capital such as W_i, taken for a matrix by its case alone, is tried as a number too.
    """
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


def _rows(shape: Shape | None) -> Term:
    return shape[0] if shape else ONE


def _columns(shape: Shape) -> Term:
    return shape[1]


def _without_dots(cell: Term) -> Term:
    """The general cell of a run such as x_1 … x_n, or else the cell itself."""
    return cell.body if isinstance(cell, t.Ranged) and cell.name == "…" else cell


def _product_of(sizes: Sequence[Term]) -> Term:
    factors = [size for size in sizes if size is not ONE] or [ONE]
    return factors[0] if len(factors) == 1 else t.Times(*factors)


def _total_size(parts: Sequence[Term], sizes: list[Term]) -> Term:
    """The height of these rows or the width of these cells, given the size of each."""
    if all(size is ONE for size in sizes) and not any(part.name == "…" for part in parts):
        return t.whole(len(parts))
    summands = []
    for part, size in zip(parts, sizes, strict=True):
        if isinstance(part, t.Ranged) and part.name == "…":
            size = t.Times(size, t.Plus(t.minus(part.last, part.first), ONE))
        summands.append(size)
    return summands[0] if len(summands) == 1 else t.Plus(*summands)
