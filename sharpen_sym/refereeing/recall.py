"""Reuse the costly searches of an earlier check, when a document is checked again after an edit.

Every step is judged again, in its new context. Only the calls that are marked `costly` are not
repeated. These see nothing but their arguments, so the key of one is all that its arguments hold;
but of the document's usage, only what was looked up must still be so.
They share worlds, whose kept values bear on the work that is counted, so the key also holds the
calls before it in the step. If one call of a step is new, the whole step is computed afresh.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial, wraps
from itertools import count
from types import FunctionType, NoneType
from typing import Any, NamedTuple, NoReturn, ParamSpec, TypeVar, cast

from sharpen_sym.model.trees.syntax import Node
from sharpen_sym.refereeing.lookups import Lookup, UsageView
from sharpen_sym.refereeing.scopes.links import Side
from sharpen_sym.refereeing.symbols.facts import Fact
from sharpen_sym.refereeing.symbols.resolving.meaning import Meaning
from sharpen_sym.refereeing.symbols.resolving.table import Usage
from sharpen_sym.refereeing.symbols.terms import Stem, Term
from sharpen_sym.refereeing.worlds.frame import TooCostly, Work, World

P = ParamSpec("P")
T = TypeVar("T")

# These change with every edit, and are left out of keys. A test sees that no costly call reads one.
UNREAD: dict[type, tuple[str, ...]] = {
    Fact: ("place", "words"),
    Side: ("mention",),
}
_CACHES: dict[type, tuple[str, ...]] = {Meaning: ("_known",)}
_IMMUTABLE = (Term, Stem, str, int, float, NoneType, Enum, type, FunctionType)
_MOST_CALLS = 100_000


class _Call(NamedTuple):
    serial: int
    outcome: bytes  # pickled, with references to the arguments and to the constants
    constants: list[object]
    work_left: list[int]
    answers: dict[Lookup, object]  # that it rests on, beyond those of the calls before it


Memory = dict[object, _Call]


class _New(BaseException):
    """The step cannot be replayed."""


class _Replayed(World):
    """A world without its values. New worlds can be made from it."""

    def __init__(self, *parts: Any) -> None:
        self.draws, self.setting, self.rules, self.work = parts
        assert _tape
        _tape.note(self)

    def __getattr__(self, name: str) -> NoReturn:
        raise _New


class _Recorder(pickle.Pickler):
    def __init__(self, file: io.BytesIO, tape: "_Tape") -> None:
        super().__init__(file)
        self.tape, self.constants = tape, list[object]()

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, (Term, Stem, Enum, FunctionType, Exception)):
            self.constants.append(value)
            return -len(self.constants)
        return self.tape.numbers.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, World):
            return NotImplemented
        self.tape.note(value)
        return _Replayed, (value.draws, value.setting, value.rules, value.work)


class _Tape:
    """The costly calls of one step, which are either all replayed or all made."""

    def __init__(self, memory: Memory, replays: bool) -> None:
        self.memory, self.replays = memory, replays
        self.objects: list[object] = []  # that the calls have been given, in order
        self.numbers: dict[int, int] = {}  # by their `id`
        self.works: list[Work] = []
        self.views: list[UsageView] = []
        self.covered: set[Lookup] = set()  # by the calls so far
        self.last = 0
        self.is_busy = False

    def note(self, value: object) -> None:
        self.numbers[id(value)] = len(self.objects)
        self.objects.append(value)

    def key(self, value: Any) -> object:
        """Only work and worlds change during a step, so any other object is spelled out once."""
        if isinstance(value, _IMMUTABLE):
            return value
        if isinstance(value, (tuple, list, set, frozenset)):
            return type(value), *map(self.key, value)
        if isinstance(value, dict):
            return dict, *map(self.key, value), *map(self.key, value.values())
        if (number := self.numbers.get(id(value))) is not None:
            return object, number, isinstance(value, World) and self.key(value.work)
        if isinstance(value, Exception):
            return type(value), str(value)
        self.note(value)
        if isinstance(value, Node):
            return type(value), value.text, value.span, *map(self.key, value.args)
        if isinstance(value, UsageView):
            self.views.append(value)
            return UsageView
        if isinstance(value, Work):
            self.works.append(value)
        return self.fields(value)

    def fields(self, value: object) -> object:
        if not hasattr(value, "__dict__"):
            return object()  # What cannot be looked into equals nothing else.
        kinds = type(value).__mro__
        skipped = [name for k in kinds for name in (*UNREAD.get(k, ()), *_CACHES.get(k, ()))]
        return kinds[0], *(self.key(v) for name, v in vars(value).items() if name not in skipped)

    def call(self, run: Callable[[], Any], *inputs: object) -> Any:
        key = self.last, self.key(inputs), *(work.left for work in self.works)
        if not self.replays:
            kind, result = self._made(run, key)
        elif known := self._known(key):
            kind, result = self._replayed(known)
        else:
            raise _New
        if kind is TooCostly:
            raise TooCostly
        return self._lazily(result, self.last) if kind is Iterator else result

    def _known(self, key: object) -> _Call | None:
        call = self.memory.get(key)
        answers = call.answers.items() if call else ()
        return call if all(q.still_gives(a, self.views[0].usage) for q, a in answers) else None

    def _lazily(self, items: Iterator[object], serial: int) -> Iterator[object]:
        """Each item of a search is a call of its own."""
        while (item := self.call(lambda: next(items, None), serial)) is not None:
            yield item

    def _made(self, run: Callable[[], object], key: object) -> tuple[object, Any]:
        self.is_busy = True
        try:
            result = run()
            kind: object = Iterator if isinstance(result, Iterator) else None
        except TooCostly:
            kind, result = TooCostly, None
        finally:
            self.is_busy = False
        recorder = _Recorder(file := io.BytesIO(), self)
        self.last = next(_serials)
        with suppress(pickle.PicklingError, TypeError):  # What cannot be kept is made every time.
            recorder.dump((kind, None if kind else result))
            left = [work.left for work in self.works]
            asked = (pair for view in self.views for pair in view.answers.items())
            answers = {lookup: answer for lookup, answer in asked if lookup not in self.covered}
            new = _Call(self.last, file.getvalue(), recorder.constants, left, answers)
            self.memory[key] = call = self._known(key) or new
            self.last = call.serial
            self.covered.update(call.answers)
        return kind, result

    def _replayed(self, call: _Call) -> Any:
        self.last = call.serial
        for work, left in zip(self.works, call.work_left, strict=True):
            work.left = left
        return _Player(call, self.objects).load()


class _Player(pickle.Unpickler):
    def __init__(self, call: _Call, objects: list[object]) -> None:
        super().__init__(io.BytesIO(call.outcome))
        self.constants, self.objects = call.constants, objects

    def persistent_load(self, number: int) -> object:
        return self.constants[~number] if number < 0 else self.objects[number]


OF_PROCESS = Memory()
_serials = count(1)
_memory: Memory | None = None
_tape: _Tape | None = None


@contextmanager
def using(memory: Memory) -> Iterator[None]:
    """Outside this block nothing is kept or reused."""
    global _memory
    if len(memory) > _MOST_CALLS:
        memory.clear()
    _memory = memory
    try:
        yield
    finally:
        _memory = None


def viewed(usage: Usage) -> Usage:
    """For one statement, whose costly calls then rest only on what it looks up."""
    if _memory is None:
        return usage
    return cast(Usage, UsageView(usage.usage if isinstance(usage, UsageView) else usage))


def step(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that changes nothing, and so can be abandoned and called again."""

    @wraps(function)
    def judged(*args: P.args, **named: P.kwargs) -> T:
        global _tape
        if _memory is None or _tape:
            return function(*args, **named)
        try:
            _tape = _Tape(_memory, replays=True)
            try:
                return function(*args, **named)
            except _New:
                _tape = _Tape(_memory, replays=False)
            return function(*args, **named)
        finally:
            _tape = None

    return judged


def costly(function: Callable[P, T]) -> Callable[P, T]:
    """For a function of its arguments alone, which changes only work and worlds."""

    @wraps(function)
    def called(*args: P.args, **named: P.kwargs) -> T:
        if _tape is None or _tape.is_busy:
            return function(*args, **named)
        result: T = _tape.call(partial(function, *args, **named), function, args, named)
        return result

    return called
