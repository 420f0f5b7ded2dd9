"""Markdown in its dialects: Pandoc, Quarto, R Markdown, MyST, Jekyll, GitHub and Jupyter."""

from sharpen_sym.model.document import Source
from sharpen_sym.reading.markdown.headers import read_project
from sharpen_sym.reading.markdown.pages import PageReader, has_chunks
from sharpen_sym.reading.tex.builtin import start_engine
from sharpen_sym.reading.tex.lexing import Lexer
from sharpen_sym.reading.tex.prose import ProseReader
from sharpen_sym.reading.tex.shelf import Shelf
from sharpen_sym.reading.tex.transcript import Transcript


def read_markdown(source: Source, shelf: Shelf, out: Transcript) -> None:
    engine = start_engine(Lexer(source, out, ""), shelf)
    read_project(engine, shelf, has_chunks(source.file))
    PageReader(source, ProseReader(engine), shelf).read()
