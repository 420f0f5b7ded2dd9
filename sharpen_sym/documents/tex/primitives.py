r"""Starts an engine with every built-in command, and with the macros of `prelude.tex`.

The commands that fit no other module, such as `\csname` and `\label`, are defined here.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial

from sharpen_sym.documents.document import DocumentBuilder
from sharpen_sym.documents.file_access import Store
from sharpen_sym.documents.tex import conditionals, definitions, includes
from sharpen_sym.documents.tex.engine import Action, Expander, Meaning
from sharpen_sym.documents.tex.formulas import CLOSE, OPEN, STANDARD
from sharpen_sym.documents.tex.lexer import Lexer, extend_to, join_texts
from sharpen_sym.syntax.source import Token


def _csname(engine: Expander, token: Token) -> None:
    name = ""
    while (part := engine.next_unexpandable()) and part.text not in (r"\endcsname", r"\par"):
        name += part.text
    engine.stream.push_texts(["\\" + name], extend_to(token, part or token))


def _expandafter(engine: Expander, _: Token) -> None:
    stream = engine.stream
    first, second = stream.take(), stream.take()
    if second and (unexpanded := engine.step(second)):
        stream.push([unexpanded if second.text not in engine.meanings else second])
    stream.push([first] if first else [])


def _unexpanded(engine: Expander, token: Token) -> None:
    protected = [(token._replace(text=r"\noexpand"), each) for each in engine.stream.argument()]
    engine.stream.push([each for pair in protected for each in pair])


def _string(engine: Expander, token: Token) -> None:
    engine.stream.push_texts(engine.stream.name(), token)


def _change_case(engine: Expander, _: Token, change: Callable[[str], str]) -> None:
    tokens = engine.expand_all(engine.stream.argument())
    engine.stream.push([t._replace(text=change(t.text)) if t.text.isalpha() else t for t in tokens])


def _join_with_name(engine: Expander, token: Token, command: str) -> None:
    r"""Make one token of `\label{name}` and its like."""
    stream = engine.stream
    stream.accept("*")
    stream.optional()
    name = join_texts(engine.expand_all(stream.argument()))
    names = name.split(",") if token.text.lower() == r"\cref" else [name]
    stream.push_texts(
        [f"{command}{{{each.strip()}}}" for each in names], extend_to(token, stream.last_token)
    )


def _begin_or_end(engine: Expander, token: Token, opens: bool) -> Token | None:
    """Open or close the group of an environment."""
    edge, _, name = token.text[:-1].partition("{")
    pair = f"\\{name}", f"\\end{name}"
    # Two macros, `\name` and `\endname`, also make an environment.
    if edge in (r"\begin", r"\end") and name not in STANDARD and all(map(engine.is_defined, pair)):
        texts = [f"{OPEN}{{{name}}}", pair[0]] if opens else [pair[1], f"{CLOSE}{{{name}}}"]
        engine.stream.push_texts(texts, token)
        return None
    if opens:
        engine.open_group()
    else:
        engine.close_group()
    return token


def _ensuremath(engine: Expander, token: Token) -> None:
    stream = engine.stream
    inside = stream.argument()
    begin = token._replace(text=r"\begin{math}")
    end = stream.last_token._replace(text=r"\end{math}")
    stream.push(inside if engine.in_math else [begin, *inside, end])


EXPANDERS: dict[str, Action] = {
    r"\csname": _csname,
    r"\expandafter": _expandafter,
    r"\noexpand": lambda engine, _: engine.stream.take(),
    r"\unexpanded": _unexpanded,
    r"\string": _string,
    r"\detokenize": _string,
}
COMMANDS: dict[str, Action] = {
    **{
        name: partial(_join_with_name, command=name)
        for name in (r"\begin", r"\end", r"\label", r"\tag")
    },
    **{
        f"\\{name}": partial(_join_with_name, command=r"\eqref")
        for name in ("ref", "eqref", "cref", "Cref", "autoref", "vref", "labelcref", "refeq")
    },
    **{f"{name}{{}}": partial(_begin_or_end, opens=True) for name in (r"\begin", OPEN)},
    **{f"{name}{{}}": partial(_begin_or_end, opens=False) for name in (r"\end", CLOSE)},
    r"\ensuremath": _ensuremath,
    **dict.fromkeys([r"\MakeUppercase", r"\uppercase"], partial(_change_case, change=str.upper)),
    **dict.fromkeys([r"\MakeLowercase", r"\lowercase"], partial(_change_case, change=str.lower)),
}


_EXPANDERS = conditionals.EXPANDERS | EXPANDERS
_COMMANDS = conditionals.COMMANDS | definitions.COMMANDS | includes.COMMANDS | COMMANDS


def start_engine(lexer: Lexer, store: Store | None = None) -> Expander:
    """Return an engine that reads from the lexer. Without a store it can include no file."""
    return Expander(lexer, store, _prelude(), _EXPANDERS, _COMMANDS)


@cache
def _prelude() -> Mapping[str, Meaning]:
    """Return the meanings that `prelude.tex` defines."""
    source = includes.bundled("prelude")
    engine = Expander(Lexer(source, DocumentBuilder(), ""), None, {}, _EXPANDERS, _COMMANDS)
    includes.load(engine, source)
    return engine.meanings
