"""A Jupyter notebook as its Markdown cells, with the lines that they have in the file."""

import json
import re

from sharpen_sym.model.document import Source
from sharpen_sym.model.errors import InputError
from sharpen_sym.reading.tex.lexing import source_of

_STRING = re.compile(r'"(?>[^"\\]++|\\.)*+"(?P<key>\s*:)?')


def _source_lines(text: str) -> list[list[int]]:
    """For each cell, the line of each string of its source. JSON's reader keeps no positions."""
    cells: list[list[int]] = []
    depth, line, position, key = 0, 1, 0, ""
    for string in _STRING.finditer(text):
        gap = text[position : string.start()]
        opened = gap.count("{") - gap.count("}")
        depth, position = depth + opened, string.end()
        line += gap.count("\n")
        if string["key"]:
            key = string[0].split('"')[1] if depth == 2 else ""
            cells += [[]] if key == "source" else []
        elif key == "source":
            cells[-1].append(line)
        line += (string["key"] or "").count("\n")
    return cells


def notebook_source(file: str, text: str) -> Source:
    try:
        cells = [cell for cell in json.loads(text)["cells"] if "source" in cell]
        pieces = [[c["source"]] if isinstance(c["source"], str) else c["source"] for c in cells]
        shown = [cell["cell_type"] == "markdown" and "".join(cell["source"]) for cell in cells]
    except (ValueError, KeyError, TypeError, RecursionError) as failure:
        raise InputError(f"{file} is not a Jupyter notebook: {failure}") from None
    typed: list[str] = []
    numbers: list[int] = []
    for markdown, strings, lines in zip(shown, pieces, _source_lines(text), strict=False):
        if not (markdown and lines):
            continue
        starts_line = True
        for string, line in zip([*strings, "\n\n"], [*lines, lines[-1]], strict=False):
            if string:
                numbers += [line] * (starts_line + string[:-1].count("\n"))
                starts_line = string.endswith("\n")
                typed.append(string)
    whole = "".join(typed).replace("\r", " ").replace("\0", " ")
    return source_of(file, whole, [*numbers, *(numbers[-1:] or [1])])
