"""Print programs as source in each language, and run that source.

To add a language, subclass `language.Language` in a file of its own, and list it here. The command
reads this list for `--help`, so a language is imported only when it is asked for.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sharpen_sym.errors import InputError

if TYPE_CHECKING:
    from sharpen_sym.export.backends.language import Language

# For each name, the module and the variable that hold the language.
LANGUAGES = {
    "python": f"{__name__}.python:PYTHON",
    "c": f"{__name__}.c:C",
    "r": f"{__name__}.r:R",
    "jax": f"{__name__}.jax:JAX",
    "stan": f"{__name__}.stan:STAN",
}


def language_named(name: str) -> "Language":
    if name.lower() not in LANGUAGES:
        raise InputError(f"cannot export to {name!r}: the languages are {', '.join(LANGUAGES)}")
    language: Language = resolve_name(LANGUAGES[name.lower()])
    return language
