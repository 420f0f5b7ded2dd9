"""Note what is looked up in a document's usage, so that the rest of it is free to change."""

from collections.abc import Callable, Iterable, Iterator, MappingView
from functools import partial, partialmethod
from typing import Any, NamedTuple, cast

from sharpen_sym.refereeing.symbols.resolving.table import Usage


class Lookup(NamedTuple):
    name: str  # of the usage's attribute
    method: str = ""  # that was called on it, if any
    args: tuple[object, ...] = ()

    def answer(self, usage: Usage) -> Any:
        found = getattr(usage, self.name)
        found = getattr(found, self.method)(*self.args) if self.method else found
        return tuple(found) if isinstance(found, Iterator) else found

    def still_gives(self, kept: object, usage: Usage) -> bool:
        return _kept(self.answer(usage)) == kept


def _kept(answer: Any) -> object:
    """In a form that can be compared, and that whoever asked cannot change."""
    return tuple(cast(Any, answer)) if isinstance(answer, MappingView) else _hashable(answer)


class UsageView:
    """It stands in for a `Usage`, whatever attributes that has."""

    def __init__(self, usage: Usage) -> None:
        self.usage = usage
        self.answers: dict[Lookup, object] = {}

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.usage, name)
        if isinstance(found, set | dict):
            found = _Table(partial(self._ask, name))
        elif callable(found):
            found = partial(self._ask, name, "__call__")
        else:
            self.answers[Lookup(name)] = found
        setattr(self, name, found)
        return found

    def _ask(self, name: str, method: str, *args: object) -> Any:
        args = tuple(tuple(arg) if isinstance(arg, Iterator) else arg for arg in args)
        answer = Lookup(name, method, args).answer(self.usage)
        self.answers[Lookup(name, method, tuple(map(_hashable, args)))] = _kept(answer)
        return answer


def _hashable(arg: object) -> object:
    return frozenset(arg) if isinstance(arg, set) else tuple(arg) if type(arg) is list else arg


class _Table:
    """No subclass of set or dict, whose contents could be read without a trace."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __getattr__(self, method: str) -> Any:
        return partial(self._ask, method)

    def __iter__(self) -> Iterator[object]:
        items: Iterable[object] = self._ask("__iter__")
        return iter(items)

    def __getitem__(self, key: object) -> Any:
        self._ask("__contains__", key)  # Its absence raises an error, which is an answer too.
        return self._ask("__getitem__", key)

    def _operate(self, method: str, *args: object) -> Any:
        return self._ask(method, *args)


for _name in ("contains", "len", "le", "ge", "and", "rand", "or", "ror", "sub", "rsub"):
    setattr(_Table, f"__{_name}__", partialmethod(_Table._operate, f"__{_name}__"))
