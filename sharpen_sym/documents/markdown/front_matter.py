"""Loads the TeX macros that a page's YAML front matter, or its project's settings, define."""

from collections.abc import Iterator

import yaml

from sharpen_sym.documents.file_access import NoSuchFile, Store
from sharpen_sym.documents.tex.engine import Expander
from sharpen_sym.documents.tex.includes import load
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Token

_KNITR_FILES = ("_quarto.yml", "_quarto.yaml", "_metadata.yml", "_output.yml", "_bookdown.yml")
_MYST_FILES = ("_config.yml", "myst.yml")
_INCLUDE_KEYS = ("include-in-header", "include-before-body", "in_header", "before_body")
_MACRO_KEYS = ("macros", "math")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every value is a string, and none is run
MAX_SETTINGS_LENGTH, MAX_SETTINGS_DEPTH = 200_000, 30


def _leaves(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each value of a YAML text with the keys that lead to it.

    This reads parser events, which expand no alias, so a small text cannot grow huge.
    """
    keys: list[str | None] = []  # for each open collection; None where a key comes next
    mappings: list[bool] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(keys) >= MAX_SETTINGS_DEPTH:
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
    r"""Write a MathJax macro as `\newcommand`. Its body shows how many arguments it has."""
    count = max((n for n in range(1, 10) if f"#{n}" in body), default=0)
    return "\\newcommand\\" + name.removeprefix("\\") + f"[{count}]{{{body}}}"


def read_settings(engine: Expander, store: Store, settings: Token) -> None:
    """Load the macros that this YAML defines, and the header files that it names."""
    source = settings.source
    try:
        leaves = list(_leaves(settings.text[:MAX_SETTINGS_LENGTH]))
    except yaml.YAMLError:
        if any(
            key in settings.text for key in (*_INCLUDE_KEYS, "header-includes", "acros:", "math:")
        ):
            engine.out.omit(settings, "this is not valid YAML, so its macros were not read")
        return
    defined = set()
    for keys, value in leaves:
        names = [key.lower() for key in keys]
        if "header-includes" in names or (
            names[-1:] == ["text"] and set(_INCLUDE_KEYS) & set(names)
        ):
            load(engine, source, value)
        elif set(_INCLUDE_KEYS) & set(names):
            _load_file(engine, store, settings, value)
        elif len(names) > 1 and names[-2] in _MACRO_KEYS and keys not in defined:
            defined.add(keys)
            load(engine, source, _definition(keys[-1], value))


def _load_file(engine: Expander, store: Store, settings: Token, name: str) -> None:
    try:
        header = store.fetch(folder / name for folder in store.folders(settings.source.file))
    except InputError as failure:
        start = settings.start + max(settings.text.find(name), 0)
        engine.out.omit(settings._replace(start=start), str(failure), name)
    else:
        load(engine, header)


def read_project(engine: Expander, store: Store, chunks: bool) -> None:
    """Read the settings in the page's folder and above it, the nearest last."""
    for folder in reversed(store.folders(engine.main.file)):
        for name in _KNITR_FILES if chunks else (*_KNITR_FILES, *_MYST_FILES):
            try:
                source = store.fetch([folder / name])
            except NoSuchFile:
                continue
            except InputError as failure:
                engine.out.omit(Token("", engine.main, 0, 0), str(failure), name)
                continue
            read_settings(engine, store, Token(source.typed, source, 0, len(source.typed)))
