"""The commands that define macros and environments."""

from dataclasses import replace
from functools import partial

from sharpen_sym.documents.tex.engine import Action, Expander, Meaning
from sharpen_sym.documents.tex.environments import (
    CLOSE,
    CODE,
    LOOKS,
    OPEN,
    OPENERS,
    STANDARD,
    listed,
)
from sharpen_sym.documents.tex.macros import (
    MANDATORY,
    Macro,
    Parameter,
    body_of,
    delimited,
    specified,
)
from sharpen_sym.documents.tex.stream import Stream, spelled
from sharpen_sym.syntax.source import Token

# Styles redefine these to change their look, with internals that would hide their meaning.
_KEPT = listed(
    r"""\part \chapter \section \subsection \subsubsection \paragraph \subparagraph \begin \end
    \item \par \\ \label \ref \eqref \cref \Cref \autoref \tag \left \right \frac \sqrt \input
    \include \usepackage \footnote \caption \cite \maketitle \intertext \boxed \text \mbox \textbf
    \emph \Sexpr"""
)
# A macro that draws its sign, such as a wide bar, says more by its name than by its body.
_DRAWING = listed(r"\setbox \sbox \ooalign \ialign \mathpalette \mathaccent \put \tikz \mathchar")
# An author may give these a new meaning. A style gives them a new look, with its internals.
_KEPT_FROM_STYLES = listed(r"\[ \] \( \) \nonumber \notag \hspace \color \phantom \smash \bm")
_VERBATIM = {r"\verbatim", r"\VerbatimEnvironment", *(rf"\begin{{{name}}}" for name in CODE)}


def _is_better_left(name: str, meaning: Meaning) -> bool:
    body = meaning.body if isinstance(meaning, Macro) else (meaning,)
    is_internal = name in _KEPT_FROM_STYLES and any("@" in str(item) for item in body)
    return name in _KEPT or is_internal or not _DRAWING.isdisjoint(body)


def _define(engine: Expander, name: str, meaning: Meaning, provide: bool = False) -> None:
    kept = bool(engine.prelude) and _is_better_left(name, meaning)
    if name.startswith("\\") and not kept and not (provide and engine.is_defined(name)):
        engine.define(name, meaning)
    engine.globally = False


def _def(engine: Expander, _: Token, expand: bool = False, globally: bool = False) -> None:
    stream = engine.stream
    name = stream.solid()
    pattern = stream.until("{", short=True)
    if name is None or pattern is None:
        return
    stream.push([stream.reach])
    prefix, parameters = delimited(pattern)
    body = engine.expand_all(stream.argument()) if expand else stream.argument()
    engine.globally |= globally
    _define(engine, name.text, Macro(body_of(body, len(parameters)), parameters, prefix))


def _let(engine: Expander, _: Token) -> None:
    name = engine.stream.solid()
    engine.stream.accept("=")
    if (other := engine.stream.solid()) and name:
        _define(engine, name.text, engine.meaning(other.text))


def _global(engine: Expander, _: Token) -> None:
    # Most others are assignments to registers, which must not make the next definition global.
    following = engine.stream.peek()
    engine.globally = following.endswith(("def", "let", "long", "true", "false", "expandafter"))


def _counted(stream: Stream) -> tuple[Parameter, ...]:
    """The parameters of `[2][default]`."""
    count = spelled(stream.optional() or [])
    parameters = [MANDATORY] * (int(count) if count in set("123456789") else 0)
    if (default := stream.optional()) is not None:
        parameters[:1] = [Parameter("between", ("[", "]"), body_of(default, 0))]
    return tuple(parameters)


def _parameters(stream: Stream, xparse: bool, environment: str = "") -> tuple[Parameter, ...]:
    return tuple(specified(stream.argument(), environment))[:9] if xparse else _counted(stream)


def _command(engine: Expander, _: Token, xparse: bool = False, provide: bool = False) -> None:
    stream = engine.stream
    stream.accept("*")
    overlay = stream.between("<", ">") is not None
    name = stream.name()
    parameters = _parameters(stream, xparse)
    body = body_of(stream.argument(), len(parameters) + overlay)
    if overlay:  # Beamer counts it as the last argument, though it is typed first.
        parameters = (Parameter("between", ("<", ">"), ()), *parameters)
        body = tuple((i + 1) % len(parameters) if isinstance(i, int) else i for i in body)
    _define(engine, name, Macro(body, parameters), provide)


def _opens_formula(begin: Macro) -> bool:
    return any(text in OPENERS for text in begin.body if text != "$" or begin.body[-1] == "$")


def _set_environment(engine: Expander, name: str, begin: Macro, end: Macro, kind: str = "") -> None:
    if name.removesuffix("*") in STANDARD:
        return
    opener, closer = f"{OPEN}{{{kind or name}}}", f"{CLOSE}{{{kind or name}}}"
    if name in LOOKS or _opens_formula(begin):
        opener, closer = r"\begingroup", r"\endgroup"  # It is a part of its paragraph.
    body = (opener, *begin.body)
    if begin.parameters and begin.parameters[-1].marks == (rf"\end{{{name}}}",):
        body += (*end.body, closer)
    engine.define(rf"\begin{{{name}}}", replace(begin, body=body))
    engine.define(rf"\end{{{name}}}", Macro((*end.body, closer)))


def _environment(engine: Expander, _: Token, xparse: bool = False) -> None:
    stream = engine.stream
    stream.accept("*")
    stream.between("<", ">")
    name = stream.name()
    parameters = _parameters(stream, xparse, name)
    begin, end = body_of(stream.argument(), len(parameters)), body_of(stream.argument(), 0)
    if _VERBATIM.intersection(begin):
        _hide(engine, name, r"\@code")
    elif r"\comment" in begin:
        _hide(engine, name, r"\@comment")
    else:
        _set_environment(engine, name, Macro(begin, parameters), Macro(end))


def _environ(engine: Expander, _: Token) -> None:
    name = engine.stream.name()
    parameters = _counted(engine.stream)
    body = body_of(engine.stream.argument(), len(parameters))
    body = tuple(len(parameters) if item == r"\BODY" else item for item in body)
    content = Parameter("until", (rf"\end{{{name}}}",))
    _set_environment(engine, name, Macro(body, (*parameters, content)), Macro(()))


def _hide(engine: Expander, name: str, how: str) -> None:
    engine.define(rf"\begin{{{name}}}", Macro((how, "{", *name, "}")))


def _hidden(engine: Expander, _: Token, how: str) -> None:
    _hide(engine, engine.stream.name(), how)


def _theorem(engine: Expander, _: Token) -> None:
    stream = engine.stream
    stream.accept("*")
    name = stream.name()
    stream.optional()
    printed = [token.text for token in engine.expand_all(stream.argument())]
    stream.optional()
    kind = "".join(text for text in printed if text.isalpha() or text == " ").strip().lower()
    _set_environment(engine, name, Macro((r"\@subtitle",)), Macro(()), kind)


def _newif(engine: Expander, _: Token) -> None:
    name = engine.stream.name()
    if name.startswith(r"\if"):
        engine.define(name, r"\iffalse")
        for value in ("true", "false"):
            engine.define(f"\\{name[3:]}{value}", Macro((r"\let", name, rf"\if{value}")))


def _at_letter(engine: Expander, token: Token) -> None:
    engine.stream.lexer.set_at_letter(token.text == r"\makeatletter")


def _expl3(engine: Expander, token: Token) -> None:
    if not engine.stream.pending:
        engine.stream.lexer.raw(r"\ExplSyntaxOff")
        engine.out.omit(token, "macros that are written in expl3 are not expanded")


_ACTIONS: dict[str, Action] = {
    "def": _def,
    "gdef": partial(_def, globally=True),
    "edef protected@edef": partial(_def, expand=True),
    "xdef protected@xdef": partial(_def, expand=True, globally=True),
    "let": _let,
    "global": _global,
    "newcommand renewcommand DeclareRobustCommand newrobustcmd renewrobustcmd": _command,
    "providecommand providerobustcmd": partial(_command, provide=True),
    "NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand"
    " NewExpandableDocumentCommand": partial(_command, xparse=True),
    "ProvideDocumentCommand": partial(_command, xparse=True, provide=True),
    "newenvironment renewenvironment": _environment,
    "NewDocumentEnvironment RenewDocumentEnvironment": partial(_environment, xparse=True),
    "NewEnviron RenewEnviron": _environ,
    "excludecomment excludeversion": partial(_hidden, how=r"\@comment"),
    "@newverbatim": partial(_hidden, how=r"\@code"),
    "newtheorem": _theorem,
    "newif": _newif,
    "makeatletter makeatother": _at_letter,
    "ExplSyntaxOn": _expl3,
}
COMMANDS = {f"\\{name}": action for names, action in _ACTIONS.items() for name in names.split()}
