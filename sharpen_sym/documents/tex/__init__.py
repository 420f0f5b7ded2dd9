"""Reads TeX into words and formulas, by expanding its macros as TeX does.

`lexer` makes tokens. `engine` expands them, with the macros that the document defines and the
commands in `primitives`, `conditionals`, `definitions` and `includes`. `prose` reads what is left,
and calls `formulas` at each formula. A command that a macro can express belongs in `prelude.tex`.
"""

from sharpen_sym.documents.document import DocumentBuilder
from sharpen_sym.documents.file_access import Store
from sharpen_sym.documents.tex.formulas import FormulaReader
from sharpen_sym.documents.tex.lexer import Lexer
from sharpen_sym.documents.tex.primitives import start_engine
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, Token, source_of

__all__ = ["read_tex", "tokens_of"]


def read_tex(source: Source, store: Store, out: DocumentBuilder) -> None:
    ProseReader(start_engine(Lexer(source, out, source.typed), store)).read()


def tokens_of(text: str) -> tuple[Token, ...]:
    """Return the tokens of one formula. Their ranges are offsets in the text."""
    out = DocumentBuilder()
    reader = FormulaReader(start_engine(Lexer(source_of("formula", text), out, text)))
    tokens: list[Token] = []
    while intertext := reader.read():
        tokens += [*reader.tokens, intertext._replace(text=r"\text")]
    for omission in out.omissions:
        raise InputError(f"{omission.reason}: {omission.typed}")
    return (*tokens, *reader.tokens)
