"""Reads Markdown in its dialects: Pandoc, Quarto, R Markdown, MyST, Jekyll, GitHub and Jupyter.

`blocks` parses a file into blocks, and finds the formulas in each paragraph. `pages` loads macros
and walks the blocks, and `paragraphs` reads the prose. Formulas go to the TeX engine, so that
macros work as they do in TeX.
"""

from sharpen_sym.documents.document import DocumentBuilder
from sharpen_sym.documents.file_access import Store
from sharpen_sym.documents.markdown.pages import PageReader, has_chunks, read_project
from sharpen_sym.documents.tex.lexer import Lexer
from sharpen_sym.documents.tex.primitives import start_engine
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.syntax.source import Source


def read_markdown(source: Source, store: Store, out: DocumentBuilder) -> None:
    engine = start_engine(Lexer(source, out, ""), store)
    read_project(engine, store, has_chunks(source.file))
    PageReader(source, ProseReader(engine), store).read()
