"""The commands that need no definition: primitives in Python, and a prelude in TeX."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from sharpen_sym.documents.file_access import Shelf
from sharpen_sym.documents.tex import conditionals, definitions, includes
from sharpen_sym.documents.tex.engine import Action, Expander, Meaning
from sharpen_sym.documents.tex.environments import CLOSE, OPEN, STANDARD
from sharpen_sym.documents.tex.lexer import Lexer
from sharpen_sym.documents.tex.stream import spanning, spelled
from sharpen_sym.documents.tex.transcript import Transcript
from sharpen_sym.syntax.source import Token


def _csname(engine: Expander, token: Token) -> None:
    name = ""
    while (part := engine.expanded()) and part.text not in (r"\endcsname", r"\par"):
        name += part.text
    engine.stream.say(["\\" + name], spanning(token, part or token))


def _expandafter(engine: Expander, _: Token) -> None:
    stream = engine.stream
    first, second = stream.take(), stream.take()
    if second and (unexpanded := engine.step(second)):
        stream.push([unexpanded if second.text not in engine.meanings else second])
    stream.push([first] if first else [])


def _unexpanded(engine: Expander, token: Token) -> None:
    shielded = [(token._replace(text=r"\noexpand"), each) for each in engine.stream.argument()]
    engine.stream.push([each for pair in shielded for each in pair])


def _string(engine: Expander, token: Token) -> None:
    engine.stream.say(engine.stream.name(), token)


def _recased(engine: Expander, _: Token, change: Callable[[str], str]) -> None:
    tokens = engine.expand_all(engine.stream.argument())
    engine.stream.push([t._replace(text=change(t.text)) if t.text.isalpha() else t for t in tokens])


def _joined(engine: Expander, token: Token, command: str) -> None:
    r"""Make one token of `\label{name}` and its like."""
    stream = engine.stream
    stream.accept("*")
    stream.optional()
    name = spelled(engine.expand_all(stream.argument()))
    names = name.split(",") if token.text.lower() == r"\cref" else [name]
    stream.say([f"{command}{{{each.strip()}}}" for each in names], spanning(token, stream.reach))


def _grouped(engine: Expander, token: Token, opens: bool) -> Token | None:
    edge, _, name = token.text[:-1].partition("{")
    pair = f"\\{name}", f"\\end{name}"
    # Two macros, `\name` and `\endname`, also make an environment.
    if edge in (r"\begin", r"\end") and name not in STANDARD and all(map(engine.is_defined, pair)):
        texts = [f"{OPEN}{{{name}}}", pair[0]] if opens else [pair[1], f"{CLOSE}{{{name}}}"]
        engine.stream.say(texts, token)
        return None
    if opens:
        engine.open_group()
    else:
        engine.close_group()
    return token


def _ensuremath(engine: Expander, token: Token) -> None:
    stream = engine.stream
    inside = stream.argument()
    edges = [token._replace(text=r"\begin{math}")], [stream.reach._replace(text=r"\end{math}")]
    stream.push(inside if engine.in_math else edges[0] + inside + edges[1])


EXPANDERS: dict[str, Action] = {
    r"\csname": _csname,
    r"\expandafter": _expandafter,
    r"\noexpand": lambda engine, _: engine.stream.take(),
    r"\unexpanded": _unexpanded,
    r"\string": _string,
    r"\detokenize": _string,
}
COMMANDS: dict[str, Action] = {
    **{name: partial(_joined, command=name) for name in (r"\begin", r"\end", r"\label", r"\tag")},
    **{
        f"\\{name}": partial(_joined, command=r"\eqref")
        for name in ("ref", "eqref", "cref", "Cref", "autoref", "vref", "labelcref", "refeq")
    },
    **{f"{name}{{}}": partial(_grouped, opens=True) for name in (r"\begin", OPEN)},
    **{f"{name}{{}}": partial(_grouped, opens=False) for name in (r"\end", CLOSE)},
    r"\ensuremath": _ensuremath,
    **dict.fromkeys([r"\MakeUppercase", r"\uppercase"], partial(_recased, change=str.upper)),
    **dict.fromkeys([r"\MakeLowercase", r"\lowercase"], partial(_recased, change=str.lower)),
}


_EXPANDERS = conditionals.EXPANDERS | EXPANDERS
_COMMANDS = conditionals.COMMANDS | definitions.COMMANDS | includes.COMMANDS | COMMANDS


def start_engine(lexer: Lexer, shelf: Shelf | None = None) -> Expander:
    return Expander(lexer, shelf, _prelude(), _EXPANDERS, _COMMANDS)


@cache
def _prelude() -> Mapping[str, Meaning]:
    source = includes.bundled("prelude")
    engine = Expander(Lexer(source, Transcript(), ""), None, {}, _EXPANDERS, _COMMANDS)
    includes.load(engine, source)
    return engine.meanings
