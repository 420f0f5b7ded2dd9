"""The commands that need no definition: primitives in Python, and a prelude in TeX."""

from collections.abc import Mapping
from functools import cache

from sharpen_sym.reading.tex.builtin import conditionals, defining, including, steering
from sharpen_sym.reading.tex.engine import Expander, Meaning
from sharpen_sym.reading.tex.lexing import Lexer
from sharpen_sym.reading.tex.shelf import Shelf
from sharpen_sym.reading.tex.transcript import Transcript

_EXPANDERS = conditionals.EXPANDERS | steering.EXPANDERS
_COMMANDS = conditionals.COMMANDS | defining.COMMANDS | including.COMMANDS | steering.COMMANDS


def start_engine(lexer: Lexer, shelf: Shelf | None = None) -> Expander:
    return Expander(lexer, shelf, _prelude(), _EXPANDERS, _COMMANDS)


@cache
def _prelude() -> Mapping[str, Meaning]:
    source = including.bundled("prelude")
    engine = Expander(Lexer(source, Transcript(), ""), None, {}, _EXPANDERS, _COMMANDS)
    including.load(engine, source)
    return engine.meanings
