"""The macros that a page's front matter, or its project's settings, bring to it."""

from collections.abc import Iterator

import yaml

from sharpen_sym.documents.file_access import NoSuchFile, Shelf
from sharpen_sym.documents.tex.engine import Expander
from sharpen_sym.documents.tex.includes import load
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Token

_KNITR = ("_quarto.yml", "_quarto.yaml", "_metadata.yml", "_output.yml", "_bookdown.yml")
_MYST = ("_config.yml", "myst.yml")
_FILES = ("include-in-header", "include-before-body", "in_header", "before_body")
_MACROS = ("macros", "math")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every value is a string, and none is run
LONGEST_SETTINGS, DEEPEST_SETTINGS = 200_000, 30


def _leaves(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each value with the keys that lead to it. Events expand no alias, so they hold no bomb."""
    keys: list[str | None] = []  # for each open collection; None where a key comes next
    mappings: list[bool] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(keys) >= DEEPEST_SETTINGS:
                raise yaml.YAMLError("it is nested too deeply")
            mappings.append(isinstance(event, yaml.MappingStartEvent))
            keys.append(None)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del keys[-1], mappings[-1]
        elif isinstance(event, yaml.ScalarEvent):
            if mappings and mappings[-1] and keys[-1] is None:
                keys[-1] = event.value
                continue
            yield tuple(filter(None, keys)), event.value
        if keys:
            keys[-1] = None


def _definition(name: str, body: str) -> str:
    """MathJax lists a macro's number of arguments after its body, which shows it as well."""
    count = max((n for n in range(1, 10) if f"#{n}" in body), default=0)
    return "\\newcommand\\" + name.removeprefix("\\") + f"[{count}]{{{body}}}"


def read_settings(engine: Expander, shelf: Shelf, settings: Token) -> None:
    source = settings.source
    try:
        leaves = list(_leaves(settings.text[:LONGEST_SETTINGS]))
    except yaml.YAMLError:
        if any(key in settings.text for key in (*_FILES, "header-includes", "acros:", "math:")):
            engine.out.omit(settings, "this is not valid YAML, so its macros were not read")
        return
    defined = set()
    for keys, value in leaves:
        names = [key.lower() for key in keys]
        if "header-includes" in names or (names[-1:] == ["text"] and set(_FILES) & set(names)):
            load(engine, source, value)
        elif set(_FILES) & set(names):
            _load_file(engine, shelf, settings, value)
        elif len(names) > 1 and names[-2] in _MACROS and keys not in defined:
            defined.add(keys)
            load(engine, source, _definition(keys[-1], value))


def _load_file(engine: Expander, shelf: Shelf, settings: Token, name: str) -> None:
    try:
        header = shelf.fetch(folder / name for folder in shelf.folders(settings.source.file))
    except InputError as failure:
        start = settings.start + max(settings.text.find(name), 0)
        engine.out.omit(settings._replace(start=start), str(failure), name)
    else:
        load(engine, header)


def read_project(engine: Expander, shelf: Shelf, chunks: bool) -> None:
    """Read the settings in the page's folder and above it, the nearest last."""
    for folder in reversed(shelf.folders(engine.main.file)):
        for name in _KNITR if chunks else (*_KNITR, *_MYST):
            try:
                source = shelf.fetch([folder / name])
            except NoSuchFile:
                continue
            except InputError as failure:
                engine.out.omit(Token("", engine.main, 0, 0), str(failure), name)
                continue
            read_settings(engine, shelf, Token(source.typed, source, 0, len(source.typed)))
