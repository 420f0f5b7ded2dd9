"""Blocks as LaTeX, on amsmath and booktabs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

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
from sharpen_sym.report.escaping import escape, escape_code
from sharpen_sym.report.inline_math import with_formulas
from sharpen_sym.report.outline.displays import words_width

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
_COLUMN_GAP = 1.2
_MOST_ROWS = 30  # of a table in one piece, which cannot break across pages


def document(blocks: Sequence[Block], files: Mapping[Picture, str]) -> str:
    body = _Writer(files, ROOM).blocks(blocks)
    packages = ["amsmath", "booktabs"] + ["graphicx"] * bool(files)
    packages += ["amssymb"] * bool(_NEEDS_AMSSYMB.search(body))
    opening = [_PREAMBLE % ",".join(packages), r"\allowdisplaybreaks\sloppy\raggedbottom"]
    return "\n".join([*opening, r"\begin{document}" + body, "", r"\end{document}", ""])


def fragment(blocks: Sequence[Block], files: Mapping[Picture, str]) -> str:
    """The paper has a title of its own, so ours is left out."""
    body = _Writer(files, FRAGMENT_ROOM).blocks(blocks[1:])
    more = ", and amssymb" * bool(_NEEDS_AMSSYMB.search(body))
    opening = [
        f"% Needs amsmath and booktabs{more}{', and graphicx for figures' * bool(files)}.",
        r"\begingroup\allowdisplaybreaks\sloppy",
        *[_WITHOUT_GRAPHICX] * bool(files),
    ]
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


def _line(line: Line | Remark, counts: bool) -> str:
    """In a display that `counts`, LaTeX numbers each line that does not forbid it."""
    untagged = r" \notag" * counts
    if isinstance(line, Remark):
        return rf"&& \text{{\llap{{\footnotesize {_words(line.note)}}}}} &{untagged}"
    note = rf" \text{{\footnotesize {_words(line.note)}}} " * bool(line.note)
    fixed = rf" \tag{{{_words(with_formulas(line.tag))}}}"
    tag = "" if line.counted else fixed if line.tag else untagged
    label = rf"\label{{{line.anchor}}}" * bool(line.anchor)
    return f"{line.left} &{line.right} &{note}&{tag}{label}".lstrip()


def _lines(display: Display, lead: str, counts: bool = False) -> str:
    ends = [
        "\\\\*[-2pt]" if isinstance(line, Remark) else "\\\\" if line.opens else "\\\\*"
        for line in display.lines[1:]
    ]
    pairs = zip(display.lines, [*ends, ""], strict=True)
    return "\n".join(f"  {lead}{_line(line, counts)} {end}".rstrip() for line, end in pairs)


def _joint(earlier: Block | None, before: Block | None, block: Block) -> str:
    is_text = isinstance(block, Paragraph) and not block.aside
    if isinstance(block, Display) or (is_text and isinstance(before, Display)):
        return "\n"  # A blank line would leave a gap above a display, and indent the text below it.
    if isinstance(earlier, Headline) and isinstance(before, Paragraph) and before.aside:
        # A heading and its aside stay with what follows, even if that is another heading.
        heading = r"\csname @nobreaktrue\endcsname" * isinstance(block, Headline)
        return f"\\nopagebreak{heading}\n\n"
    return "\n\n"


@dataclass(frozen=True)
class _Writer:
    files: Mapping[Picture, str]
    room: float

    def blocks(self, blocks: Sequence[Block]) -> str:
        triples = zip([None, None, *blocks], [None, *blocks], blocks, strict=False)
        return "".join(_joint(*triple) + self._block(triple[2]) for triple in triples)

    def _block(self, block: Block) -> str:
        match block:
            case Headline(0, words):
                return rf"{{\raggedright\LARGE {_words(words)}\par}}"
            case Headline(level, words):
                return rf"\{_SECTIONS[level]}*{{\raggedright\boldmath {_words(words)}}}"
            case Paragraph(words, aside):
                return rf"{{\small\raggedright {_words(words)}\par}}" if aside else _words(words)
            case Display(lines):
                counts = any(isinstance(line, Line) and line.counted for line in lines)
                name = "flalign" if counts else "flalign*"
                return _environment(name, _lines(block, r"\quad ", counts))
            case Tabular():
                return "\n\n".join(self._tables(block))
            case Picture(caption):
                image = rf"\includegraphics[width=0.7\linewidth]{{{self.files[block]}}}"
                return _unbroken(rf"{image}\par{{\small {_words(caption)}\par}}")
            case Listing(items):
                body = "\n".join(_item(label, content) for label, content in items)
                return _environment("list", body, _LIST)
            case Card(kind, title, body):
                head = rf"{{\bfseries\boldmath {_words(title)}}}\nopagebreak"
                inside = _IN_CARD + head + self.blocks(body)
                if (
                    kind == "erratum"
                ):  # A fault may be longer than a page, and must be free to break.
                    inside = " " + _environment("minipage", inside, r"[t]{\linewidth}")
                return _environment("trivlist", rf"\item{inside}")

    def _tables(self, grid: Tabular) -> Iterator[str]:
        """A table that is too wide or too long is set in pieces, each with its headings."""
        widths = [
            0.92 * max(map(words_width, column)) + _COLUMN_GAP
            for column in zip(grid.header, *grid.rows, strict=True)
        ]
        first = min(widths[0], max(self.room - sum(widths[1:]), 0.3 * self.room))
        runs: list[list[int]] = [[]]
        for column in range(1, len(widths)):
            if runs[-1] and first + sum(widths[k] for k in [*runs[-1], column]) > self.room + 1e-9:
                runs.append([])
            runs[-1].append(column)
        lead = "l" if first == widths[0] else f"p{{{first - _COLUMN_GAP:.1f}em}}"
        pieces = [(run, top) for run in runs for top in range(0, len(grid.rows), _MOST_ROWS)]
        for position, (run, top) in enumerate(pieces):
            header, *rows = (
                r"  \raggedright " * (lead != "l")
                + " & ".join(_words(row[k]) for k in [0, *run])
                + r" \\"
                for row in [grid.header, *grid.rows[top : top + _MOST_ROWS]]
            )
            body = "\n".join([r"\toprule", header, r"\midrule", *rows, r"\bottomrule"])
            parts = [_environment("tabular", body, f"{{{lead}{'r' * len(run)}}}")]
            if any(grid.title):
                parts.insert(0, _words(grid.title) + " (continued)" * bool(position))
            if grid.note and position + 1 == len(pieces):
                parts.append(rf"{{\footnotesize {_words(grid.note)}\par}}")
            yield _unbroken("\\small " + "\\par\\smallskip\n".join(parts))


def _unbroken(body: str) -> str:
    """Where it stands in the argument, so not a float; and all on one page."""
    return _environment("center", _environment("minipage", body, r"{\linewidth}\centering"))


def _edited(line: EditedLine) -> str:
    head, changed, tail = (
        "~".join(map(escape_code, text.split(" "))) for text in (line.head, line.changed, line.tail)
    )
    text = rf"{{{line.sign}}}~{head}\underline{{{changed}}}{tail}"
    return rf"\mbox{{\small\ttfamily\makebox[2.1em][r]{{{line.number}}}~{text}}}"


def _item(label: str, content: Content) -> str:
    if isinstance(content, SourceEdit):
        body = "\\\\*\n".join(map(_edited, content.lines))
    elif isinstance(content, Display):
        body = "$" + _environment("aligned", _lines(content, "{}"), "[t]") + "$"
    else:
        body = _words(content)
    return rf"\item[{{\sffamily\footnotesize {escape(label)}}}] {body}"
