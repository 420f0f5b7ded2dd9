r"""The commands that define macros and environments. `_ACTIONS`, at the end, lists them.

Each takes its arguments from the stream and gives a name a `Macro`. Some redefinitions are ignored,
because the name says more than the new body would.

A `Macro` has a *body*: a tuple of token texts, in which a number stands for that argument, counted
from 0. So `\newcommand\sq[1]{#1^2}` gives `\sq` the body (0, "^", "2"). An environment is two
macros, named `\begin{name}` and `\end{name}`. The *prelude* holds the built-in macros.
"""

from dataclasses import replace
from functools import partial

from sharpen_sym.documents.tex.engine import (
    MANDATORY,
    Action,
    Expander,
    Macro,
    Meaning,
    Parameter,
    body_of,
    def_parameters,
    xparse_parameters,
)
from sharpen_sym.documents.tex.formulas import (
    CLOSE,
    CODE,
    FORMATTING,
    OPEN,
    OPENERS,
    STANDARD,
    name_set,
)
from sharpen_sym.documents.tex.lexer import Stream, join_texts
from sharpen_sym.syntax.source import Token

# Styles redefine these to change their look, with internals that would hide their meaning.
_PROTECTED = name_set(
    r"""\part \chapter \section \subsection \subsubsection \paragraph \subparagraph \begin \end
    \item \par \\ \label \ref \eqref \cref \Cref \autoref \tag \left \right \frac \sqrt \input
    \include \usepackage \footnote \caption \cite \maketitle \intertext \boxed \text \mbox \textbf
    \emph \Sexpr"""
)
# A macro that draws its sign, such as a wide bar, says more by its name than by its body.
_DRAWING = name_set(r"\setbox \sbox \ooalign \ialign \mathpalette \mathaccent \put \tikz \mathchar")
# An author may give these a new meaning. A style gives them a new look, with its internals.
_PROTECTED_FROM_STYLES = name_set(
    r"\[ \] \( \) \nonumber \notag \hspace \color \phantom \smash \bm"
)
_VERBATIM = {r"\verbatim", r"\VerbatimEnvironment", *(rf"\begin{{{name}}}" for name in CODE)}


def _should_ignore(name: str, meaning: Meaning) -> bool:
    """Whether this definition would hide what the name means."""
    body = meaning.body if isinstance(meaning, Macro) else (meaning,)
    is_internal = name in _PROTECTED_FROM_STYLES and any("@" in str(item) for item in body)
    return name in _PROTECTED or is_internal or not _DRAWING.isdisjoint(body)


def _define(engine: Expander, name: str, meaning: Meaning, provide: bool = False) -> None:
    # `engine.prelude` is empty while the prelude itself is read, and then nothing is ignored.
    ignored = bool(engine.prelude) and _should_ignore(name, meaning)
    if name.startswith("\\") and not ignored and not (provide and engine.is_defined(name)):
        engine.define(name, meaning)
    engine.globally = False


def _def(engine: Expander, _: Token, expand: bool = False, globally: bool = False) -> None:
    stream = engine.stream
    name = stream.take_nonspace()
    pattern = stream.until("{", short=True)
    if name is None or pattern is None:
        return
    stream.push([stream.last_token])
    prefix, parameters = def_parameters(pattern)
    body = engine.expand_all(stream.argument()) if expand else stream.argument()
    engine.globally |= globally
    _define(engine, name.text, Macro(body_of(body, len(parameters)), parameters, prefix))


def _let(engine: Expander, _: Token) -> None:
    name = engine.stream.take_nonspace()
    engine.stream.accept("=")
    if (other := engine.stream.take_nonspace()) and name:
        _define(engine, name.text, engine.meaning(other.text))


def _global(engine: Expander, _: Token) -> None:
    # Most others are assignments to registers, which must not make the next definition global.
    following = engine.stream.peek()
    engine.globally = following.endswith(("def", "let", "long", "true", "false", "expandafter"))


def _latex_parameters(stream: Stream) -> tuple[Parameter, ...]:
    r"""Take the `[2][default]` of `\newcommand`, and return its parameters."""
    count = join_texts(stream.optional() or [])
    parameters = [MANDATORY] * (int(count) if count in set("123456789") else 0)
    if (default := stream.optional()) is not None:
        parameters[:1] = [Parameter("between", ("[", "]"), body_of(default, 0))]
    return tuple(parameters)


def _parameters(stream: Stream, xparse: bool, environment: str = "") -> tuple[Parameter, ...]:
    return (
        tuple(xparse_parameters(stream.argument(), environment))[:9]
        if xparse
        else _latex_parameters(stream)
    )


def _newcommand(engine: Expander, _: Token, xparse: bool = False, provide: bool = False) -> None:
    stream = engine.stream
    stream.accept("*")
    overlay = stream.between("<", ">") is not None
    name = stream.name()
    parameters = _parameters(stream, xparse)
    body = body_of(stream.argument(), len(parameters) + 1 if overlay else len(parameters))
    if overlay:  # Beamer counts it as the last argument, though it is typed first.
        parameters = (Parameter("between", ("<", ">"), ()), *parameters)
        body = tuple((i + 1) % len(parameters) if isinstance(i, int) else i for i in body)
    _define(engine, name, Macro(body, parameters), provide)


def _opens_formula(begin: Macro) -> bool:
    return any(text in OPENERS for text in begin.body if text != "$" or begin.body[-1] == "$")


def _set_environment(engine: Expander, name: str, begin: Macro, end: Macro, kind: str = "") -> None:
    r"""Define `\begin{name}` and `\end{name}`. `kind` names the block, if `name` should not."""
    if name.removesuffix("*") in STANDARD:
        return
    opener, closer = f"{OPEN}{{{kind or name}}}", f"{CLOSE}{{{kind or name}}}"
    if name in FORMATTING or _opens_formula(begin):
        opener, closer = r"\begingroup", r"\endgroup"  # It is a part of its paragraph.
    body = (opener, *begin.body)
    # If the last argument runs up to `\end{name}`, that macro never runs, so its body is put here.
    if begin.parameters and begin.parameters[-1].marks == (rf"\end{{{name}}}",):
        body += (*end.body, closer)
    engine.define(rf"\begin{{{name}}}", replace(begin, body=body))
    engine.define(rf"\end{{{name}}}", Macro((*end.body, closer)))


def _newenvironment(engine: Expander, _: Token, xparse: bool = False) -> None:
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


def _newenviron(engine: Expander, _: Token) -> None:
    r"""Run `\NewEnviron`, whose code has `\BODY` for the content."""
    name = engine.stream.name()
    parameters = _latex_parameters(engine.stream)
    body = body_of(engine.stream.argument(), len(parameters))
    body = tuple(len(parameters) if item == r"\BODY" else item for item in body)
    content = Parameter("until", (rf"\end{{{name}}}",))
    _set_environment(engine, name, Macro(body, (*parameters, content)), Macro(()))


def _hide(engine: Expander, name: str, command: str) -> None:
    r"""Have `prose` skip the environment's content. `command` is `\@code` or `\@comment`."""
    engine.define(rf"\begin{{{name}}}", Macro((command, "{", *name, "}")))


def _hide_named(engine: Expander, _: Token, command: str) -> None:
    _hide(engine, engine.stream.name(), command)


def _newtheorem(engine: Expander, _: Token) -> None:
    stream = engine.stream
    stream.accept("*")
    name = stream.name()
    stream.optional()
    printed = [token.text for token in engine.expand_all(stream.argument())]
    stream.optional()
    kind = "".join(text for text in printed if text.isalpha() or text == " ").strip().lower()
    _set_environment(engine, name, Macro((r"\@subtitle",)), Macro(()), kind)


def _newif(engine: Expander, _: Token) -> None:
    r"""Run `\newif\ifdraft`, which defines `\ifdraft`, `\drafttrue` and `\draftfalse`."""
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
    "newcommand renewcommand DeclareRobustCommand newrobustcmd renewrobustcmd": _newcommand,
    "providecommand providerobustcmd": partial(_newcommand, provide=True),
    "NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand"
    " NewExpandableDocumentCommand": partial(_newcommand, xparse=True),
    "ProvideDocumentCommand": partial(_newcommand, xparse=True, provide=True),
    "newenvironment renewenvironment": _newenvironment,
    "NewDocumentEnvironment RenewDocumentEnvironment": partial(_newenvironment, xparse=True),
    "NewEnviron RenewEnviron": _newenviron,
    "excludecomment excludeversion": partial(_hide_named, command=r"\@comment"),
    "@newverbatim": partial(_hide_named, command=r"\@code"),
    "newtheorem": _newtheorem,
    "newif": _newif,
    "makeatletter makeatother": _at_letter,
    "ExplSyntaxOn": _expl3,
}
COMMANDS = {f"\\{name}": action for names, action in _ACTIONS.items() for name in names.split()}
