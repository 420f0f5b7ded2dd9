r"""The commands that read other files, such as `\input`. `_ACTIONS`, at the end, lists them.

An included file is read in place. A package or class is run only for its definitions.
"""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from sharpen_sym.documents.file_access import NoSuchFile
from sharpen_sym.documents.tex.engine import Action, Expander
from sharpen_sym.documents.tex.lexer import Lexer, extend_to, join_texts
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, Token, source_of

# Packages whose names mean something else without them, so that the prelude cannot hold them.
_BUNDLED = ("physics",)
# Files of a TeX distribution that are read with `\input`.
_DISTRIBUTED = re.compile(
    r"(?:epsf|xy|xypic|psfig|glyphtounicode|amssym|pictex)(?:\.tex)?|[^/]*\.(?:clo|cfg|def|ldf|fd)"
)


@cache
def bundled(name: str) -> Source:
    """Return a TeX file that ships in this folder."""
    return source_of(name, Path(__file__).with_name(f"{name}.tex").read_text("utf-8"))


def load(engine: Expander, source: Source, text: str | None = None) -> None:
    """Run a file, or other text in its name, for its definitions alone."""
    lexer = Lexer(source, engine.out, source.typed if text is None else text)
    lexer.set_at_letter(True)
    with engine.reading(lexer):
        while (token := engine.next()) and token.text != r"\begin{document}":
            pass


def _fetch(engine: Expander, names: Sequence[str], first: Sequence[Path] = ()) -> Source:
    """Open the first of the names that exists, looking in the folders `first` before the usual."""
    if engine.store is None:
        raise NoSuchFile("no such file")
    stream = engine.stream
    here = stream.lexer.source
    home, *above = engine.store.folders(engine.main.file)
    # TeX looks where it is run, which is the main file's folder or, at times, one above it.
    folders = [*first, engine.imports.get(here, home), home, Path(here.file).parent, *above]
    reading = [here.file, *(lexer.source.file for lexer, _ in stream.outer)]
    paths = dict.fromkeys(folder / name for folder in folders for name in names)
    return engine.store.fetch(paths, reading)


def _take_file_name(engine: Expander) -> str:
    stream = engine.stream
    if (tokens := stream.between("{", "}")) is None:
        tokens = []
        while (text := stream.peek()) and len(text) == 1 and text not in " }":
            tokens += stream.argument()
    return join_texts(engine.expand_all(tokens)).replace('"', "").replace(r"\_", "_")


def _enter_file(engine: Expander, use: Token, name: str, folders: Sequence[Path] = ()) -> None:
    """Go on reading in the named file, or record why that is not possible."""
    endings = (".Rnw", "") if use.text == r"\SweaveInput" else (".tex", "", ".Rnw")
    try:
        source = _fetch(engine, [name + ending for ending in endings], folders)
    except InputError as failure:
        if not _DISTRIBUTED.fullmatch(name):
            engine.out.omit(extend_to(use, engine.stream.last_token), str(failure))
        return
    outer = engine.stream.lexer
    if folders:
        engine.imports[source] = Path(source.file).parent
    elif outer.source in engine.imports:
        engine.imports[source] = engine.imports[outer.source]
    engine.stream.enter(Lexer(source, engine.out, source.typed))
    engine.stream.lexer.set_at_letter(outer.at_letter)


def _input(engine: Expander, token: Token) -> None:
    _enter_file(engine, token, _take_file_name(engine))


def _import(engine: Expander, token: Token, has_folder: bool) -> None:
    """Read a file in whose own folder further files are looked for first."""
    engine.stream.accept("*")
    name = _take_file_name(engine)
    if has_folder:  # The first argument was the folder.
        name = str(Path(name, _take_file_name(engine)))
    here = engine.main if token.text == r"\import" else engine.stream.lexer.source
    _enter_file(engine, token, name, [Path(here.file).parent])


def _child(engine: Expander, token: Token) -> None:
    """Read the first child of a knitr chunk, and put the others back."""
    name, _, others = token.text.removeprefix(r"\child{")[:-1].partition(",")
    engine.stream.push_texts([rf"\child{{{others}}}"] if others else [], token)
    _enter_file(engine, token, name, [Path(token.source.file).parent])


def _load_package(engine: Expander, token: Token, ending: str) -> None:
    stream = engine.stream
    options = [option.strip() for option in join_texts(stream.optional() or []).split(",")]
    names = [name.strip() for name in _take_file_name(engine).split(",")]
    use = extend_to(token, stream.last_token)
    for name in names:
        if name in engine.packages:
            continue
        engine.packages.add(name)
        # A subfile takes its macros from the preamble of the file that its option names.
        files = [options[0] + ".tex", options[0]] if name == "subfiles" else [name + ending]
        try:
            source = bundled(name) if name in _BUNDLED else _fetch(engine, files)
        except InputError as failure:
            # Without a folder in its name, a package that is not here is taken to be installed.
            if "/" in name or not (isinstance(failure, NoSuchFile) or name == "subfiles"):
                engine.out.omit(use, str(failure))
            continue
        outer, engine.options = engine.options, options
        known = len(engine.out.omissions)
        load(engine, source)
        engine.options = outer
        # A class programs the page with registers that are not kept here, and holds no display.
        while source.file.endswith(".cls") and len(engine.out.omissions) > known:
            engine.out.omissions.popitem()


def _declare_option(engine: Expander, _: Token) -> None:
    name = "" if engine.stream.accept("*") else engine.stream.name()
    code = engine.stream.argument()
    engine.stream.push(code if name and name in engine.options else [])


def _if_exists(engine: Expander, token: Token) -> None:
    stream = engine.stream
    name, yes, no = _take_file_name(engine), stream.argument(), stream.argument()
    try:
        _fetch(engine, [name + ".tex", name])
    except InputError:
        stream.push(no)
        return
    if token.text == r"\InputIfFileExists":
        stream.push_texts([r"\input", "{", *name, "}"], token)
    stream.push(yes)


def _endinput(engine: Expander, _: Token) -> None:
    """End the file after the current line, as TeX does."""
    lexer = engine.stream.lexer
    line_end = lexer.text.find("\n", max(lexer.text.rfind(r"\endinput", 0, lexer.at), 0))
    if line_end >= 0:
        lexer.text = lexer.text[: max(line_end, lexer.at)]


_ACTIONS: dict[str, Action] = {
    "input include @input @@input SweaveInput": _input,
    "subfile includestandalone": partial(_import, has_folder=False),
    "import subimport inputfrom subinputfrom includefrom subincludefrom": partial(
        _import, has_folder=True
    ),
    "child{}": _child,
    "usepackage RequirePackage RequirePackageWithOptions": partial(_load_package, ending=".sty"),
    "documentclass LoadClass LoadClassWithOptions": partial(_load_package, ending=".cls"),
    "DeclareOption": _declare_option,
    "IfFileExists InputIfFileExists": _if_exists,
    "endinput": _endinput,
}
COMMANDS = {f"\\{name}": action for names, action in _ACTIONS.items() for name in names.split()}
