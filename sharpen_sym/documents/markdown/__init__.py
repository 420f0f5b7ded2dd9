"""Markdown in its dialects: Pandoc, Quarto, R Markdown, MyST, Jekyll, GitHub and Jupyter."""

from sharpen_sym.documents.file_access import Shelf
from sharpen_sym.documents.markdown.front_matter import read_project
from sharpen_sym.documents.markdown.pages import PageReader, has_chunks
from sharpen_sym.documents.tex.lexer import Lexer
from sharpen_sym.documents.tex.primitives import start_engine
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.documents.tex.transcript import Transcript
from sharpen_sym.syntax.source import Source


def read_markdown(source: Source, shelf: Shelf, out: Transcript) -> None:
    engine = start_engine(Lexer(source, out, ""), shelf)
    read_project(engine, shelf, has_chunks(source.file))
    PageReader(source, ProseReader(engine), shelf).read()
