"""Write blocks as LaTeX that needs only amsmath and booktabs, unless it has figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from sharpen_sym.report.blocks import (
    Block,
    Card,
    Content,
    Display,
    EditedLine,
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
from sharpen_sym.report.outline.verdicts import words_width
from sharpen_sym.report.text import escape, escape_code, split_formulas

# Ems in a line: of our own page, and of the article class at any of its sizes.
ROOM, FRAGMENT_ROOM = 43.5, 31.5

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage{%s}
%% A text block that suits both A4 and letter paper.
\setlength{\textwidth}{16cm}\setlength{\oddsidemargin}{0.1cm}
\setlength{\textheight}{23cm}\setlength{\topmargin}{-1.5cm}
\setlength{\parindent}{0pt}\setlength{\parskip}{0.5\baselineskip plus 2pt}
\setlength{\jot}{5pt}\widowpenalty=10000 \displaywidowpenalty=10000 \clubpenalty=10000
\AtBeginDocument{\setlength{\abovedisplayskip}{5pt}\setlength{\belowdisplayskip}{5pt}}"""
_WITHOUT_GRAPHICX = r"\providecommand{\includegraphics}[2][]{\fbox{Load graphicx for this figure.}}"
_NEEDS_AMSSYMB = re.compile(
    r"\\(?:mathbb|mathfrak|varkappa|varnothing|[lg]eqslant|lesssim|gtrsim)(?![a-z])"
)
_SECTIONS = {1: "section", 2: "subsection", 3: "subsubsection"}
_LIST = r"{}{\leftmargin=5em \labelwidth=4.5em \topsep=0pt \itemsep=3pt \parsep=2pt \raggedright}"
_IN_CARD = "\\raggedright\\interdisplaylinepenalty=9999 \\postdisplaypenalty=9999\n"
_COLUMN_GAP = 1.2  # ems
_TABLE_SCALE = 0.92  # the size of \small type
_LEAST_FIRST_COLUMN = 0.3  # the share of the line that a wrapped first column keeps
_MOST_ROWS = 30  # of a table in one piece, which cannot break across pages


def document(blocks: Sequence[Block], files: Mapping[Picture, str]) -> str:
    """Return a complete document. `files` gives the name of each picture's file."""
    body = _Writer(files, ROOM).blocks(blocks)
    packages = ["amsmath", "booktabs"]
    if files:
        packages.append("graphicx")
    if _NEEDS_AMSSYMB.search(body):
        packages.append("amssymb")
    opening = [_PREAMBLE % ",".join(packages), r"\allowdisplaybreaks\sloppy\raggedbottom"]
    return "\n".join([*opening, r"\begin{document}" + body, "", r"\end{document}", ""])


def fragment(blocks: Sequence[Block], files: Mapping[Picture, str]) -> str:
    r"""Return LaTeX to `\input` in a paper. That has its own title, so ours is left out."""
    body = _Writer(files, FRAGMENT_ROOM).blocks(blocks[1:])
    needs = "amsmath and booktabs"
    if _NEEDS_AMSSYMB.search(body):
        needs += ", and amssymb"
    if files:
        needs += ", and graphicx for figures"
    opening = [f"% Needs {needs}.", r"\begingroup\allowdisplaybreaks\sloppy"]
    if files:
        opening.append(_WITHOUT_GRAPHICX)
    return "\n".join([*opening, body.strip(), r"\par\endgroup", ""])


def _inline(inline: Inline) -> str:
    match inline:
        case InlineMath(tex):
            return f"${tex}$"
        case Verbatim(text):
            return rf"\texttt{{{escape_code(text)}}}"
        case Mark(status):
            quiet = rf"{{\footnotesize\textsf{{[{status}]}}}}"
            return quiet if status.holds else rf"\textbf{{{status.upper()}}}"
        case Hyperlink(words, anchor, to_equation):
            return rf"\eqref{{{anchor}}}" if to_equation else _words(words)
    return escape(inline)


def _words(words: Words) -> str:
    return "".join(map(_inline, words))


def _environment(name: str, body: str, arguments: str = "") -> str:
    return f"\\begin{{{name}}}{arguments}\n{body}\n\\end{{{name}}}"


def _line(line: Line | Remark, numbered: bool) -> str:
    """In a `numbered` display, LaTeX gives a number to each line that does not forbid it."""
    untagged = r" \notag" if numbered else ""
    if isinstance(line, Remark):
        return rf"&& \text{{\llap{{\footnotesize {_words(line.note)}}}}} &{untagged}"
    note = rf" \text{{\footnotesize {_words(line.note)}}} " if line.note else ""
    if line.auto_numbered:
        tag = ""
    elif line.tag:
        tag = rf" \tag{{{_words(split_formulas(line.tag))}}}"
    else:
        tag = untagged
    label = rf"\label{{{line.anchor}}}" if line.anchor else ""
    return f"{line.left} &{line.right} &{note}&{tag}{label}".lstrip()


def _line_break(following: Line | Remark) -> str:
    """Return the break before this line. A star forbids a page break there."""
    if isinstance(following, Remark):
        return r"\\*[-2pt]"
    return r"\\" if following.may_start_page else r"\\*"


def _lines(display: Display, lead: str, numbered: bool = False) -> str:
    ends = [*map(_line_break, display.lines[1:]), ""]
    pairs = zip(display.lines, ends, strict=True)
    return "\n".join(f"  {lead}{_line(line, numbered)} {end}".rstrip() for line, end in pairs)


def _separator(before_previous: Block | None, previous: Block | None, block: Block) -> str:
    """Return what goes before a block, given the two blocks that precede it."""
    is_text = isinstance(block, Paragraph) and not block.aside
    if isinstance(block, Display) or (is_text and isinstance(previous, Display)):
        return "\n"  # A blank line would leave a gap above a display, and indent the text below it.
    if isinstance(before_previous, Headline) and isinstance(previous, Paragraph) and previous.aside:
        # A heading and its aside stay with what follows, even if that is another heading.
        heading = r"\csname @nobreaktrue\endcsname" if isinstance(block, Headline) else ""
        return f"\\nopagebreak{heading}\n\n"
    return "\n\n"


@dataclass(frozen=True)
class _Writer:
    files: Mapping[Picture, str]
    room: float

    def blocks(self, blocks: Sequence[Block]) -> str:
        triples = zip([None, None, *blocks], [None, *blocks], blocks, strict=False)
        return "".join(
            _separator(before_previous, previous, block) + self._block(block)
            for before_previous, previous, block in triples
        )

    def _block(self, block: Block) -> str:
        match block:
            case Headline(0, words):
                return rf"{{\raggedright\LARGE {_words(words)}\par}}"
            case Headline(level, words):
                return rf"\{_SECTIONS[level]}*{{\raggedright\boldmath {_words(words)}}}"
            case Paragraph(words, aside):
                return rf"{{\small\raggedright {_words(words)}\par}}" if aside else _words(words)
            case Display(lines):
                numbered = any(isinstance(line, Line) and line.auto_numbered for line in lines)
                name = "flalign" if numbered else "flalign*"
                return _environment(name, _lines(block, r"\quad ", numbered))
            case Tabular():
                return "\n\n".join(self._tables(block))
            case Picture(caption):
                image = rf"\includegraphics[width=0.7\linewidth]{{{self.files[block]}}}"
                return _on_one_page(rf"{image}\par{{\small {_words(caption)}\par}}")
            case Listing(items):
                body = "\n".join(_item(label, content) for label, content in items)
                return _environment("list", body, _LIST)
            case Card(kind, title, body):
                head = rf"{{\bfseries\boldmath {_words(title)}}}\nopagebreak"
                inside = _IN_CARD + head + self.blocks(body)
                # Only an erratum is kept on one page, because a fault may be longer than that.
                if kind == "erratum":
                    inside = " " + _environment("minipage", inside, r"[t]{\linewidth}")
                return _environment("trivlist", rf"\item{inside}")

    def _tables(self, grid: Tabular) -> Iterator[str]:
        """Yield the table, in pieces that repeat the headings if it is too wide or too long."""
        widths = [
            _TABLE_SCALE * max(map(words_width, column)) + _COLUMN_GAP
            for column in zip(grid.header, *grid.rows, strict=True)
        ]
        first = min(widths[0], max(self.room - sum(widths[1:]), _LEAST_FIRST_COLUMN * self.room))
        wraps = first != widths[0]
        first_format = f"p{{{first - _COLUMN_GAP:.1f}em}}" if wraps else "l"
        row_start = r"  \raggedright " if wraps else ""
        pieces = list(
            product(self._group_columns(widths, first), range(0, len(grid.rows), _MOST_ROWS))
        )
        for position, (columns, top) in enumerate(pieces):
            header, *rows = (
                row_start + " & ".join(_words(row[k]) for k in [0, *columns]) + r" \\"
                for row in [grid.header, *grid.rows[top : top + _MOST_ROWS]]
            )
            body = "\n".join([r"\toprule", header, r"\midrule", *rows, r"\bottomrule"])
            parts = [_environment("tabular", body, f"{{{first_format}{'r' * len(columns)}}}")]
            if any(grid.title):
                parts.insert(0, _words(grid.title) + (" (continued)" if position else ""))
            if grid.note and position + 1 == len(pieces):
                parts.append(rf"{{\footnotesize {_words(grid.note)}\par}}")
            yield _on_one_page("\\small " + "\\par\\smallskip\n".join(parts))

    def _group_columns(self, widths: Sequence[float], first: float) -> list[list[int]]:
        """Split the columns after the first into groups that fit beside one of width `first`."""
        groups: list[list[int]] = [[]]
        for column in range(1, len(widths)):
            needed = first + sum(widths[k] for k in [*groups[-1], column])
            if groups[-1] and needed > self.room + 1e-9:
                groups.append([])
            groups[-1].append(column)
        return groups


def _on_one_page(body: str) -> str:
    """Centre the body and keep it on one page. A float would leave its place in the argument."""
    return _environment("center", _environment("minipage", body, r"{\linewidth}\centering"))


def _diff_line(line: EditedLine) -> str:
    head, changed, tail = (
        "~".join(map(escape_code, text.split(" "))) for text in (line.head, line.changed, line.tail)
    )
    text = rf"{{{line.sign}}}~{head}\underline{{{changed}}}{tail}"
    return rf"\mbox{{\small\ttfamily\makebox[2.1em][r]{{{line.number}}}~{text}}}"


def _item(label: str, content: Content) -> str:
    if isinstance(content, SourceEdit):
        body = "\\\\*\n".join(map(_diff_line, content.lines))
    elif isinstance(content, Display):
        body = "$" + _environment("aligned", _lines(content, "{}"), "[t]") + "$"
    else:
        body = _words(content)
    return rf"\item[{{\sffamily\footnotesize {escape(label)}}}] {body}"
