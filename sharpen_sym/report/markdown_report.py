"""Write blocks as Markdown that GitHub, Quarto and Pandoc all accept."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sharpen_sym.report.blocks import (
    Block,
    Card,
    Display,
    Headline,
    Hyperlink,
    Inline,
    InlineMath,
    Line,
    Listing,
    Mark,
    Paragraph,
    Picture,
    Remark,
    SourceEdit,
    Tabular,
    Verbatim,
    Words,
)
from sharpen_sym.report.text import one_line, split_formulas

ROOM = 42.0  # ems in a line

# GitHub reads Markdown's escapes and emphasis inside formulas, and refuses \operatorname. Pandoc
# knows none of TeX's other names for the spaces.
_REPLACEMENTS = {
    r"\,": r"\hspace{2pt}",
    r"\;": r"\hspace{3pt}",
    r"\!": "",
    r"\_": r"\underline{\hspace{5pt}}",
    r"\%": r"\text{ per cent}",
    r"\{": r"\lbrace ",
    r"\}": r"\rbrace ",
    r"\|": r"\Vert ",
    r"\operatorname": r"\mathrm",
    "|": r"\vert ",
    "*": r"\ast ",
    "<": " < ",
    "_": " _ ",
}
_ROW_SPACING = re.compile(r"(?<=\\\\)\[\w+\]")
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.")
# An escaped bracket would open a formula in some dialects, and an escaped dollar does on GitHub.
_ENTITIES = str.maketrans({c: f"&#{ord(c)};" for c in "&<>[]"} | {"$": r"<span>\$</span>"})
# Inside a formula no escape works everywhere, so only such text may stand there.
_SAFE_IN_FORMULA = re.compile(r"""[^\\`*_\[\]#|~^{}&<>$%]*""")


def document(blocks: Sequence[Block], files: Mapping[Picture, str]) -> str:
    """Return a complete document. `files` gives the name of each picture's file."""
    return "\n\n".join(part for block in blocks for part in _paragraphs(block, files)) + "\n"


def _text(text: str) -> str:
    return re.sub(r"[\\`*_#|~^@{}]", r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def _tex(tex: str) -> str:
    """Rewrite a formula with commands that all the dialects accept."""
    spelled = _TOKEN.sub(
        lambda token: _REPLACEMENTS.get(token[0], token[0]), _ROW_SPACING.sub("", tex)
    )
    return " ".join(spelled.split())


def _multiline_tex(tex: str) -> str:
    """Like `_tex`, but each matrix row ends its line, or GitHub would drop the two backslashes."""

    def row_end(match: re.Match[str]) -> str:
        sign = match[1]  # At the start of a line, it would open a list.
        return "\\\\\n" + ("{}" + sign if sign else "")

    return re.sub(r"\\\\ ([-+]?)", row_end, _tex(tex))


def _inline(inline: Inline) -> str:
    match inline:
        case InlineMath(tex):
            return f"${_multiline_tex(tex)}$"
        case Verbatim(text):
            fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
            pad = " " if "`" in text else ""
            return f"{fence}{pad}{one_line(text)}{pad}{fence}"
        case Mark(status):
            return f"*({status})*" if status.holds else f"**{status.upper()}**"
        case Hyperlink(words):
            return "".join(map(_inline, words))
    return _text(inline)


def _words(words: Words) -> str:
    """Return escaped text. A leading dash or number is escaped too, as it would open a list."""
    line = "".join(map(_inline, words)).strip()
    return re.sub(r"^(\d*)((?<=\d)[.)](?= )|(?<!\d)[-+=:])", r"\1\\\2", line)


def _in_formula(words: Words) -> str | None:
    """Return the words as LaTeX for use inside a formula, or None if that is not safe."""
    parts = []
    for inline in words:
        if isinstance(inline, InlineMath):
            parts.append(_tex(inline.tex))
        elif isinstance(inline, Mark):
            status = inline.status
            parts.append(
                rf"\textsf{{[{status}]}}" if status.holds else rf"\textbf{{{status.upper()}}}"
            )
        elif isinstance(inline, Hyperlink):
            if (linked := _in_formula(inline.words)) is None:
                return None
            parts.append(linked)
        else:
            text = one_line(inline if isinstance(inline, str) else inline.text)
            if not _SAFE_IN_FORMULA.fullmatch(text):
                return None
            if text:
                parts.append(rf"\text{{{text}}}")
    return "".join(parts)


def _display(display: Display) -> Iterator[str]:
    """Yield the display, and then as footnotes any notes that cannot stand inside it."""
    rows: list[str] = []
    footnotes: list[str] = []
    for line in display.lines:
        tag = split_formulas(f" ({line.tag})") if isinstance(line, Line) and line.tag else []
        if (note := _in_formula([*line.note, *tag])) is None:
            footnotes.append(f"({'†' * (len(footnotes) + 1)}) {_words([*line.note, *tag])}")
            note = r"(%s)" % (r"\dagger" * len(footnotes))
        if isinstance(line, Remark):
            rows.append(rf"&\qquad {note}")
        else:
            sides = f"{_multiline_tex(line.left)} &{_multiline_tex(line.right)}"
            rows.append(sides.lstrip() + (f" && {note}" if note else ""))
    yield "$$\n\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n$$"
    yield from footnotes


def _diff(edit: SourceEdit) -> str:
    """Return a fenced diff. No line can close the fence: each has a sign, or only carets."""
    digits = max(len(str(line.number)) for line in edit.lines)
    lines = []
    for line in edit.lines:
        lines.append(f"{line.sign} {line.number:>{digits}} | {line.head}{line.changed}{line.tail}")
        if carets := edit.carets(line):
            lines.append(f"  {'':>{digits}} | {carets}")
    return "\n".join(["```diff", *lines, "```"])


def _paragraphs(block: Block, files: Mapping[Picture, str]) -> Iterator[str]:
    """Yield the Markdown paragraphs of one block."""
    match block:
        case Headline(level, words):
            yield f"{'#' * (level + 1)} {_words(words)}"
        case Paragraph(words):
            yield _words(words)
        case Display():
            yield from _display(block)
        case Tabular(title, header, rows, note):
            cells = [list(map(_words, row)) for row in [header, *rows]]
            cells.insert(1, [":--"] + ["--:"] * (len(header) - 1))
            table = "\n".join(f"| {' | '.join(row)} |" for row in cells)
            yield from filter(None, [_words(title), table, _words(note)])
        case Picture(caption):
            yield from (f"![]({files[block]})", _words(caption))
        case Listing(items):
            for label, content in items:
                lead = f"*{label}:* " if label else ""
                if isinstance(content, SourceEdit):
                    yield _diff(content)
                elif isinstance(content, Display):
                    yield from filter(None, [lead.strip(), *_display(content)])
                else:
                    yield lead + _words(content)
        case Card(_, title, body):
            yield f"#### {_words(title)}"
            yield from (part for inside in body for part in _paragraphs(inside, files))
