"""Reads the blocks of one Markdown file, and the files that it includes."""

import re
from collections.abc import Sequence

from markdown_it.token import Token as Block

from sharpen_sym.documents.file_access import Shelf
from sharpen_sym.documents.markdown.blocks import (
    DEEPEST_BLOCK,
    OPTION,
    blocks_of,
    directive_in,
    spans_in,
)
from sharpen_sym.documents.markdown.front_matter import read_settings
from sharpen_sym.documents.markdown.paragraphs import ParagraphReader, plain_words
from sharpen_sym.documents.tex.lexer import children
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, Token

_CONTAINERS = {"list_item": "item", "ordered_list": "enumerate", "bullet_list": "itemize"}
_CONTAINERS |= {"blockquote": "quote", "footnote_reference": "footnote"}
_QUARTO = {"thm": "theorem", "lem": "lemma", "cor": "corollary", "prp": "proposition"}
_QUARTO |= {"cnj": "conjecture", "def": "definition", "exm": "example", "exr": "exercise"}
_QUARTO |= {"sol": "solution", "rem": "remark"}
_TITLED = re.compile(r"(?i)\b(proof|solution|example|exercise|theorem|lemma|definition)\b")
_QUOTE_MARKS = re.compile(r"[ \t>]*")


def has_chunks(file: str) -> bool:
    return file.lower().endswith((".rmd", ".qmd"))


def _kind(info: str) -> str:
    """What a fenced block is, from `{prf:theorem}`, `{#thm-x}`, `{.proof}` or `{tip} Proof`."""
    if (label := re.search(r"#(\w+)-", info)) and label[1] in _QUARTO:
        return _QUARTO[label[1]]
    name = re.search(r"(?<![#\w:-])(?:prf:)?([a-zA-Z][\w-]*)(?![\w-]*=)", info)
    titled = _TITLED.search(info)
    return (titled[1] if titled else name[1] if name else "div").lower()


class PageReader:
    def __init__(
        self, source: Source, tex: ProseReader, shelf: Shelf, outer: Sequence[str] = ()
    ) -> None:
        self.source, self.tex, self.out, self.shelf = source, tex, tex.out, shelf
        self.files = (*outer, source.file)
        self.paragraphs = ParagraphReader(source, tex, self._include)
        self._divisions: list[str] = []

    def read(self) -> None:
        for block in blocks_of(self.source.typed, has_chunks(self.files[0])):
            if block.level >= DEEPEST_BLOCK and block.map:
                reason = f"blocks are nested more than {DEEPEST_BLOCK} deep"
                self.out.omit(self._typed(*block.map), reason)
            self._block(block)

    def _offset(self, line: int) -> int:
        starts = self.source.line_starts
        return starts[line] if line < len(starts) else len(self.source.typed)

    def _typed(self, first: int, last: int) -> Token:
        start, end = self._offset(first), self._offset(max(first, last))
        return Token(self.source.typed[start:end], self.source, start, end)

    def _block(self, block: Block) -> None:
        first, last = block.map or (0, 0)
        at = self._typed(first, first)
        name, _, edge = block.type.rpartition("_")
        match block.type:
            case "prose":
                self.paragraphs.read(block.meta["lines"], block.meta["spans"])
            case "title":
                self._heading(block.meta["level"], self._typed(first, first + 1))
            case "heading_open":
                self._heading(len(block.markup), self._typed(first, last))
            case "front_matter":
                read_settings(self.tex.engine, self.shelf, self._typed(first + 1, last - 1))
            case "myst_line_comment":
                self.out.comment(self._typed(first, last))
            case "code_block":
                self.out.code.append(self._typed(first, last))
            case "fence":
                self._fence(block, first, last)
            case "division" | "directive_open" | "admonition_open" if block.info:
                self._divisions.append(_kind(block.info))
                self.out.begin(self._divisions[-1], at)
                self._caption(self._typed(first, first + 1))
            case "division" | "directive_close" | "admonition_close" if self._divisions:
                self.out.end(self._divisions.pop())
            case _ if name in _CONTAINERS and edge == "open":
                self.out.begin(_CONTAINERS[name], at)
            case _ if name in _CONTAINERS:
                self.out.end(_CONTAINERS[name])

    def _heading(self, level: int, line: Token) -> None:
        title = ""
        for position, piece in enumerate(line.text.strip().strip("#> ").split("$")):
            words = plain_words(line._replace(text=piece))
            title += f"${piece}$" if position % 2 else "".join(each.text for each in words)
        self.out.heading(level, title, line._replace(end=line.start))
        for span in spans_in(self.source.typed, line.start, line.end, line.end):
            if span.lastgroup == "comment":
                self.out.comment(Token(span[0], self.source, *span.span()))
            elif span.lastgroup == "dollars":
                self.out.omit(line, "a display in a heading is not read")

    def _caption(self, line: Token) -> None:
        """The words after `{note}`."""
        if caption := re.search(r"\{[\w:-]+\}[ \t]+(\S.*)", line.text):
            start, end = line.start + caption.start(1), line.start + caption.end(1)
            spans = list(spans_in(self.source.typed, start, end, end))
            self.paragraphs.read([(start, end)], spans)

    def _fence(self, block: Block, first: int, last: int) -> None:
        whole, opening = self._typed(first, last), self._typed(first, first + 1)
        closing = self._typed(last - 1, last).text.lstrip(" \t>")
        closed = last - 1 > first and closing.startswith(block.markup)
        inside, info = self._typed(first + 1, last - closed), block.info.strip()
        if info == "math" or directive_in(info) == "math":
            self._formula(first, last - closed, whole)
        elif info in ("{=latex}", "{=tex}", "{raw} latex"):
            self.paragraphs.latex(inside)
        elif directive_in(info) == "include":
            self._include(info.partition("}")[2].strip(), opening)
        else:
            self.out.code.append(inside)
            options = [info, *re.findall(r"(?m)^[ \t]*#\|(.*)", inside.text)]
            for name in children("\n".join(options)) if directive_in(info) else []:
                self._include(name, opening)
            if not closed and "$$" in inside.text:
                self.out.omit(opening, "the fence is never closed, so the rest was taken for code")

    def _formula(self, first: int, last: int, whole: Token) -> None:
        lines, labels = [], []
        for number in range(first, last):
            line = self._typed(number, number + 1)
            text = line.text.rstrip("\n")
            if option := OPTION.match(text):
                name = rf"\label{{{option[2].strip()}}}"
                labels += [line._replace(text=name)] if option[1] in ("label", "name") else []
                continue
            quoted = ">" in whole.text.partition("math")[0]
            marks = _QUOTE_MARKS.match(text) if quoted else None
            skipped = re.match(r".*?math\}?", text) if number == first else marks
            lines.append((line.start + (skipped.end() if skipped else 0), line.start + len(text)))
        typed = whole._replace(end=whole.start + len(whole.text.rstrip()))
        self.paragraphs.formula(self.paragraphs.look_at(lines), typed, display=True)
        for label in labels:
            self.out.label(label)

    def _include(self, name: str, at: Token) -> None:
        # Quarto looks beside the main file and knitr beside the parent. `/` is the project's root.
        folders = [*self.shelf.folders(self.source.file), *self.shelf.folders(self.files[0])]
        folders.insert(1, self.shelf.folders(self.files[0])[0])
        folders += [folder / "_includes" for folder in folders]
        try:
            source = self.shelf.fetch((each / name.lstrip("/") for each in folders), self.files)
        except InputError as failure:
            self.out.omit(at, str(failure))
            return
        if source.file.lower().endswith((".tex", ".rnw", ".sty")):
            self.paragraphs.latex(Token(source.typed, source, 0, len(source.typed)))
        else:
            PageReader(source, self.tex, self.shelf, self.files).read()
