"""The names of one function's body, which is printed in several stretches."""

from collections.abc import Collection, Mapping, Sequence

from sharpen_sym.export.backends import captions, layouts
from sharpen_sym.export.backends.dialects import STAN, Language, fill
from sharpen_sym.export.backends.statements import CodeListing
from sharpen_sym.export.ir.graph import Op, argument


class Stretches:
    """No stretch uses a step of another, which may lie inside a loop, nor takes its name."""

    def __init__(
        self, language: Language, names: Mapping[str, str], taken: Collection[str]
    ) -> None:
        self.language, self.names = language, dict(names)
        self.roots: list[Op] = []  # all that it printed, for the helpers that they need
        self._taken = {*taken, *names.values()}

    def bind(self, key: str, word: str) -> str:
        """A new name for the argument `key`, close to the word."""
        (word,) = captions.identifiers([word], ()).values()
        self.names[key] = self._listing().fresh(word)
        self._taken.add(self.names[key])
        return self.names[key]

    def assigned(self, key: str, program: Op, word: str = "") -> list[str]:
        """Statements after which the argument `key` holds the program's value."""
        lines, (text,) = self.printed([program])
        word = word or captions.name_for(program, {argument(k): x for k, x in self.names.items()})
        return [*lines, fill(self.language.assignment, self.bind(key, word), text)]

    def printed(
        self, roots: Sequence[Op], *, as_tests: bool = False
    ) -> tuple[list[str], list[str]]:
        """Statements, and an expression for each root."""
        listing = self._listing()
        if as_tests:
            texts = layouts.conjuncts(roots, listing, self.language)
        else:
            texts = listing.expressions(*roots)
        self._taken |= listing.taken
        self.roots += roots
        return listing.lines, texts

    def _listing(self) -> CodeListing:
        # Nothing differentiates this code, but in Stan a branch that is not taken can reject.
        listing = CodeListing(self.names, self.language, sheltered=self.language is STAN)
        listing.taken |= self._taken
        return listing
