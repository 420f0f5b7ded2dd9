"""Reads one Markdown file: its front matter, its blocks, and the files that it includes.

The first half loads TeX macros from *settings*: the YAML of a page's front matter (`read_settings`)
or of a project file such as `_quarto.yml` (`read_project`). The second half is `PageReader`, which
takes each *block* (a paragraph, heading, fence or list item) from markdown-it, and adds it to
`out`, the document that is being built. Add a new kind of block in `PageReader._block`.

`engine` expands TeX macros, and `store` opens files. A `Token` is a text with its range in a file.
`out.omit` records something that could not be read, with the reason.
"""

import re
from collections.abc import Iterator, Sequence

import yaml
from markdown_it.token import Token as Block

from sharpen_sym.documents.file_access import NoSuchFile, Store
from sharpen_sym.documents.markdown.blocks import (
    MAX_BLOCK_DEPTH,
    OPTION,
    blocks_of,
    directive_in,
    spans_in,
)
from sharpen_sym.documents.markdown.paragraphs import ParagraphReader, plain_words
from sharpen_sym.documents.tex.engine import Expander
from sharpen_sym.documents.tex.includes import load
from sharpen_sym.documents.tex.lexer import child_documents
from sharpen_sym.documents.tex.prose import ProseReader
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, Token

# Settings

_KNITR_FILES = ("_quarto.yml", "_quarto.yaml", "_metadata.yml", "_output.yml", "_bookdown.yml")
_MYST_FILES = ("_config.yml", "myst.yml")
_INCLUDE_KEYS = ("include-in-header", "include-before-body", "in_header", "before_body")
_MACRO_KEYS = ("macros", "math")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every value is a string, and none is run
MAX_SETTINGS_LENGTH, MAX_SETTINGS_DEPTH = 200_000, 30


def _leaves(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each value of a YAML text with the keys that lead to it.

    For `a: {b: [x, y]}` these are (("a", "b"), "x") and (("a", "b"), "y").

    This reads parser events, which expand no alias, so a small text cannot grow huge.
    """
    keys: list[str | None] = []  # for each open collection; None where a key comes next
    mappings: list[bool] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(keys) >= MAX_SETTINGS_DEPTH:
                raise yaml.YAMLError("it is nested too deeply")
            mappings.append(isinstance(event, yaml.MappingStartEvent))
            keys.append(None)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del keys[-1], mappings[-1]
        elif isinstance(event, yaml.ScalarEvent):
            if mappings and mappings[-1] and keys[-1] is None:
                keys[-1] = event.value
                continue
            yield tuple(filter(None, keys)), event.value
        if keys:
            keys[-1] = None


def _definition(name: str, body: str) -> str:
    r"""Write a MathJax macro as `\newcommand`. Its body shows how many arguments it has."""
    count = max((n for n in range(1, 10) if f"#{n}" in body), default=0)
    return "\\newcommand\\" + name.removeprefix("\\") + f"[{count}]{{{body}}}"


def read_settings(engine: Expander, store: Store, settings: Token) -> None:
    """Load the macros that this YAML defines, and the header files that it names."""
    source = settings.source
    try:
        leaves = list(_leaves(settings.text[:MAX_SETTINGS_LENGTH]))
    except yaml.YAMLError:
        if any(
            key in settings.text for key in (*_INCLUDE_KEYS, "header-includes", "acros:", "math:")
        ):
            engine.out.omit(settings, "this is not valid YAML, so its macros were not read")
        return
    defined = set()
    for keys, value in leaves:
        names = [key.lower() for key in keys]
        if "header-includes" in names or (
            names[-1:] == ["text"] and set(_INCLUDE_KEYS) & set(names)
        ):
            load(engine, source, value)  # include-in-header: {text: some TeX}
        elif set(_INCLUDE_KEYS) & set(names):
            _load_file(engine, store, settings, value)  # include-in-header: macros.tex
        elif len(names) > 1 and names[-2] in _MACRO_KEYS and keys not in defined:
            defined.add(keys)
            load(engine, source, _definition(keys[-1], value))  # macros: {RR: '\mathbb{R}'}


def _load_file(engine: Expander, store: Store, settings: Token, name: str) -> None:
    try:
        header = store.fetch(folder / name for folder in store.folders(settings.source.file))
    except InputError as failure:
        start = settings.start + max(settings.text.find(name), 0)
        engine.out.omit(settings._replace(start=start), str(failure), name)
    else:
        load(engine, header)


def read_project(engine: Expander, store: Store, chunks: bool) -> None:
    """Read the settings in the page's folder and above it, the nearest last."""
    for folder in reversed(store.folders(engine.main.file)):
        for name in _KNITR_FILES if chunks else (*_KNITR_FILES, *_MYST_FILES):
            try:
                source = store.fetch([folder / name])
            except NoSuchFile:
                continue
            except InputError as failure:
                engine.out.omit(Token("", engine.main, 0, 0), str(failure), name)
                continue
            read_settings(engine, store, Token(source.typed, source, 0, len(source.typed)))


# Blocks

# The names that LaTeX has for markdown-it's blocks, and for the prefixes of Quarto's labels.
_CONTAINERS = {"list_item": "item", "ordered_list": "enumerate", "bullet_list": "itemize"}
_CONTAINERS |= {"blockquote": "quote", "footnote_reference": "footnote"}
_QUARTO = {"thm": "theorem", "lem": "lemma", "cor": "corollary", "prp": "proposition"}
_QUARTO |= {"cnj": "conjecture", "def": "definition", "exm": "example", "exr": "exercise"}
_QUARTO |= {"sol": "solution", "rem": "remark"}
_TITLE_WORD = re.compile(r"(?i)\b(proof|solution|example|exercise|theorem|lemma|definition)\b")
_QUOTE_MARKS = re.compile(r"[ \t>]*")


def has_chunks(file: str) -> bool:
    """Whether the file is R Markdown or Quarto, where a fence such as `{r}` is a chunk."""
    return file.lower().endswith((".rmd", ".qmd"))


def _block_name(info: str) -> str:
    """Return the name of a block from `{prf:theorem}`, `{#thm-x}`, `{.proof}` or `{tip} Proof`."""
    if (label := re.search(r"#(\w+)-", info)) and label[1] in _QUARTO:
        return _QUARTO[label[1]]
    if title := _TITLE_WORD.search(info):
        return title[1].lower()
    name = re.search(r"(?<![#\w:-])(?:prf:)?([a-zA-Z][\w-]*)(?![\w-]*=)", info)
    return name[1].lower() if name else "div"


class PageReader:
    """Reads one file. `outer` has the files that include it, the main file first."""

    def __init__(
        self, source: Source, tex: ProseReader, store: Store, outer: Sequence[str] = ()
    ) -> None:
        self.source, self.tex, self.out, self.store = source, tex, tex.out, store
        self.files = (*outer, source.file)
        self.paragraphs = ParagraphReader(source, tex, self._include)
        self._divisions: list[str] = []  # the names of the open fenced blocks

    def read(self) -> None:
        for block in blocks_of(self.source.typed, has_chunks(self.files[0])):
            if block.level >= MAX_BLOCK_DEPTH and block.map:
                reason = f"blocks are nested more than {MAX_BLOCK_DEPTH} deep"
                self.out.omit(self._lines(*block.map), reason)
            self._block(block)

    def _offset(self, line: int) -> int:
        starts = self.source.line_starts
        return starts[line] if line < len(starts) else len(self.source.typed)

    def _lines(self, first: int, last: int) -> Token:
        """Return the lines from `first` up to `last` as one token."""
        start, end = self._offset(first), self._offset(max(first, last))
        return Token(self.source.typed[start:end], self.source, start, end)

    def _block(self, block: Block) -> None:
        """Read one block. Add a new kind of block here."""
        first, last = block.map or (0, 0)
        at = self._lines(first, first)
        name, _, edge = block.type.rpartition("_")
        match block.type:
            case "prose":
                self.paragraphs.read(block.meta["lines"], block.meta["spans"])
            case "title":
                self._heading(block.meta["level"], self._lines(first, first + 1))
            case "heading_open":
                self._heading(len(block.markup), self._lines(first, last))
            case "front_matter":
                read_settings(self.tex.engine, self.store, self._lines(first + 1, last - 1))
            case "myst_line_comment":
                self.out.comment(self._lines(first, last))
            case "code_block":
                self.out.code.append(self._lines(first, last))
            case "fence":
                self._fence(block, first, last)
            case "division" | "directive_open" | "admonition_open" if block.info:
                self._divisions.append(_block_name(block.info))
                self.out.begin(self._divisions[-1], at)
                self._caption(self._lines(first, first + 1))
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
        """Read the words after the `{note}` that opens a block."""
        if caption := re.search(r"\{[\w:-]+\}[ \t]+(\S.*)", line.text):
            start, end = line.start + caption.start(1), line.start + caption.end(1)
            spans = list(spans_in(self.source.typed, start, end, end))
            self.paragraphs.read([(start, end)], spans)

    def _fence(self, block: Block, first: int, last: int) -> None:
        """Read a fenced block as a formula, raw LaTeX, an include or code."""
        whole, opening = self._lines(first, last), self._lines(first, first + 1)
        closing = self._lines(last - 1, last).text.lstrip(" \t>")
        closed = last - 1 > first and closing.startswith(block.markup)
        content_end = last - 1 if closed else last
        inside, info = self._lines(first + 1, content_end), block.info.strip()
        if info == "math" or directive_in(info) == "math":
            self._formula(first, content_end, whole)
        elif info in ("{=latex}", "{=tex}", "{raw} latex"):
            self.paragraphs.latex(inside)
        elif directive_in(info) == "include":
            self._include(info.partition("}")[2].strip(), opening)
        else:
            self.out.code.append(inside)
            options = [info, *re.findall(r"(?m)^[ \t]*#\|(.*)", inside.text)]
            for name in child_documents("\n".join(options)) if directive_in(info) else []:
                self._include(name, opening)
            if not closed and "$$" in inside.text:
                self.out.omit(opening, "the fence is never closed, so the rest was taken for code")

    def _formula(self, first: int, last: int, whole: Token) -> None:
        """Read the lines of a math fence, where an option may give a label."""
        lines, labels = [], []
        for number in range(first, last):
            line = self._lines(number, number + 1)
            text = line.text.rstrip("\n")
            if option := OPTION.match(text):
                name = rf"\label{{{option[2].strip()}}}"
                if option[1] in ("label", "name"):
                    labels.append(line._replace(text=name))
                continue
            # Skip the opening fence up to "math", and in a block quote the ">" of each later line.
            quoted = ">" in whole.text.partition("math")[0]
            marks = _QUOTE_MARKS.match(text) if quoted else None
            skipped = re.match(r".*?math\}?", text) if number == first else marks
            lines.append((line.start + (skipped.end() if skipped else 0), line.start + len(text)))
        typed = whole._replace(end=whole.start + len(whole.text.rstrip()))
        self.paragraphs.formula(self.paragraphs.join_lines(lines), typed, display=True)
        for label in labels:
            self.out.label(label)

    def _include(self, name: str, at: Token) -> None:
        # Quarto looks beside the main file and knitr beside the parent. `/` is the project's root.
        folders = [*self.store.folders(self.source.file), *self.store.folders(self.files[0])]
        folders.insert(1, self.store.folders(self.files[0])[0])
        folders += [folder / "_includes" for folder in folders]
        try:
            source = self.store.fetch((each / name.lstrip("/") for each in folders), self.files)
        except InputError as failure:
            self.out.omit(at, str(failure))
            return
        if source.file.lower().endswith((".tex", ".rnw", ".sty")):
            self.paragraphs.latex(Token(source.typed, source, 0, len(source.typed)))
        else:
            PageReader(source, self.tex, self.store, self.files).read()
