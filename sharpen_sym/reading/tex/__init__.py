"""TeX, as TeX runs it, to words and formulas."""

from sharpen_sym.model.document import Source, Token
from sharpen_sym.model.errors import InputError
from sharpen_sym.reading.tex.builtin import start_engine
from sharpen_sym.reading.tex.lexing import Lexer, source_of
from sharpen_sym.reading.tex.mathematics import Gatherer
from sharpen_sym.reading.tex.prose import ProseReader
from sharpen_sym.reading.tex.shelf import Shelf
from sharpen_sym.reading.tex.transcript import Transcript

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
