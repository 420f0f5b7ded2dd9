"""TeX, as TeX runs it, to words and formulas."""

from sharpen_sym.documents.file_access import Shelf
from sharpen_sym.documents.tex.formulas import Gatherer
from sharpen_sym.documents.tex.lexer import Lexer
from sharpen_sym.documents.tex.primitives import start_engine
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.documents.tex.transcript import Transcript
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, Token, source_of

__all__ = ["read_tex", "tokens_of"]


def read_tex(source: Source, shelf: Shelf, out: Transcript) -> None:
    ProseReader(start_engine(Lexer(source, out, source.typed), shelf)).read()


def tokens_of(text: str) -> tuple[Token, ...]:
    """The tokens of one formula. Their ranges are offsets in the text."""
    out = Transcript()
    gatherer = Gatherer(start_engine(Lexer(source_of("formula", text), out, text)))
    tokens: list[Token] = []
    while intertext := gatherer.gather():
        tokens += [*gatherer.tokens, intertext._replace(text=r"\text")]
    for omission in out.omissions:
        raise InputError(f"{omission.reason}: {omission.typed}")
    return (*tokens, *gatherer.tokens)
