"""Write blocks as HTML that needs no script, font or other file."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from sharpen_sym.report import figures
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
    plain_text,
)
from sharpen_sym.report.math.mathml import mathml
from sharpen_sym.report.text import one_line, tag_words

ROOM = 50.0  # ems in a line

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
</head>
<body>
{body}
</body>
</html>
"""


def page(blocks: Sequence[Block]) -> str:
    """Return a complete HTML page."""
    title = next(plain_text(block.words) for block in blocks if isinstance(block, Headline))
    return _PAGE.format(title=_text(title), body=fragment(blocks, "sharpen sharpen-page"))


def fragment(blocks: Iterable[Block], classes: str = "sharpen") -> str:
    """Return HTML whose styles affect nothing outside it, so that a notebook can show it."""
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    # A notebook's MathJax would take dollars in users' text for formulas.
    classes += " tex2jax_ignore mathjax_ignore"
    return f'<style>\n{style}</style>\n<div class="{classes}">\n{_blocks(blocks)}\n</div>'


def _text(text: str) -> str:
    return escape(one_line(text))


def _inline(inline: Inline) -> str:
    match inline:
        case InlineMath(tex):
            return mathml(tex)
        case Verbatim(text):
            return f"<code>{_text(text)}</code>"
        case Mark(status):
            return f'<span class="mark {status}">{status}</span>'
        case Hyperlink(words, anchor):
            return f'<a href="#{anchor}">{_words(words)}</a>'
    return _text(inline)


def _words(words: Words) -> str:
    return "".join(map(_inline, words))


def _id(anchor: str) -> str:
    return f' id="{anchor}"' if anchor else ""


def _line(line: Line | Remark) -> str:
    if isinstance(line, Remark):
        return f'<span class="remark">{_words(line.note)}</span>'
    left = mathml(line.left, display=True) if line.left else ""
    # The empty group makes a leading sign a binary one.
    right = mathml("{}" + line.right, display=True)
    cells = {"left": left, "right": right, "note": _words(line.note)}
    number = _words(tag_words(line.tag))
    tag = f'<span class="tag"{_id(line.anchor)}>{number}</span>' if number else ""
    return "".join(f'<span class="{name}">{cell}</span>' for name, cell in cells.items()) + tag


def _row(cells: Sequence[Words], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{_words(cell)}</{tag}>" for cell in cells) + "</tr>"


def _diff_line(line: EditedLine) -> str:
    kind, tag = ("removed", "del") if line.sign == "-" else ("added", "ins")
    head, changed, tail = map(escape, (line.head, line.changed, line.tail))
    text = f"{line.sign} {head}<{tag}>{changed}</{tag}>{tail}"
    return f'<code class="number">{line.number}</code><code class="{kind}">{text}</code>'


def _item(content: Content) -> str:
    if isinstance(content, SourceEdit):
        return '<div class="edit">\n' + "\n".join(map(_diff_line, content.lines)) + "\n</div>"
    return _block(content) if isinstance(content, Display) else _words(content)


def _blocks(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Headline(level, words, anchor):
            return f"<h{level + 1}{_id(anchor)}>{_words(words)}</h{level + 1}>"
        case Paragraph(words, aside):
            return ('<p class="aside">' if aside else "<p>") + f"{_words(words)}</p>"
        case Display(lines):
            return '<div class="display">\n' + "\n".join(map(_line, lines)) + "\n</div>"
        case Tabular(title, header, rows, note):
            body = "\n".join(_row(row, "td") for row in rows)
            return (
                f'<figure><figcaption>{_words(title)}</figcaption><div class="wide"><table>\n'
                f"<thead>{_row(header, 'th')}</thead>\n<tbody>{body}</tbody></table></div>\n"
                f'<p class="aside">{_words(note)}</p></figure>'
            )
        case Picture(caption):
            data = b64encode(figures.render_picture(block, "svg")).decode()
            return (
                f'<figure><img alt="{_text(plain_text(caption))}" '
                f'src="data:image/svg+xml;base64,{data}">\n'
                f'<figcaption class="aside">{_words(caption)}</figcaption></figure>'
            )
        case Listing(items):
            pairs = (
                f"<dt>{_text(label)}</dt><dd>{_item(content)}</dd>" for label, content in items
            )
            return "<dl>\n" + "\n".join(pairs) + "\n</dl>"
        case Card(kind, title, inside):
            return (
                f'<section class="card {kind}">\n<header>{_words(title)}</header>\n'
                f"{_blocks(inside)}\n</section>"
            )
