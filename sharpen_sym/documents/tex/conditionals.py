r"""TeX's conditionals. Add one of the form `\if... \else \fi` to `_TESTS`.

One that cannot be decided counts as false, and is reported if that hides mathematics.

Each function takes its arguments from `engine.stream`, the tokens still to be read. In
`\ifnum 1<2 A\else B\fi`, the test holds, so reading goes on at A, and `\else` then skips to `\fi`.
If a test fails, `_skip_branch` drops the tokens up to `\else`. A conditional whose branches are
arguments, as in `\ifthenelse{test}{A}{B}`, goes through `_choose`, and is listed in `EXPANDERS`.
"""

import operator
import re
from collections.abc import Callable, Sequence
from functools import partial

from sharpen_sym.documents.tex.engine import Action, Expander, Meaning
from sharpen_sym.documents.tex.formulas import OPENERS
from sharpen_sym.documents.tex.lexer import extend_to, join_texts
from sharpen_sym.syntax.source import Token

_Test = Callable[[Expander], bool | None]  # None if it cannot be decided

_RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_COMPARISON = re.compile(r"(-?\d{1,18})\s*([<=>])\s*(-?\d{1,18})")
_MATHEMATICS = OPENERS | {r"\input", r"\include"}
# A conditional after one of these is only named, and opens nothing.
_TAKES_A_NAME = (r"\newif", r"\let", r"\ifx", r"\def", r"\ifdefined")
_UNDECIDED = "the condition could not be decided, so the mathematics under it was left out"


def _is_conditional(engine: Expander, text: str) -> bool:
    r"""Whether the command opens a conditional that `\fi` closes."""
    meaning = engine.meaning(text)
    if not isinstance(meaning, str) or not meaning.startswith(r"\if"):
        return False
    # Those of packages that take their branches as arguments have no `\fi`.
    return meaning in _TESTS or (meaning not in _NO_FI and engine.stream.peek() != "{")


def _skip_branch(engine: Expander, at: Token, stops: Sequence[str], decided: bool = True) -> str:
    r"""Skip a branch, and return which of `\else`, `\or` and `\fi` ended it."""
    depth, previous = 0, ""
    while token := engine.stream.take():
        text = token.text
        if not decided and text in _MATHEMATICS:
            engine.out.omit(at, _UNDECIDED)
        if text[0] == "\\":
            meaning = engine.meaning(text)
            if not depth and isinstance(meaning, str) and meaning in (r"\fi", *stops):
                if at.source is token.source and not engine.stream.pending:
                    engine.out.forget_comments(after=at)
                return meaning
            if previous not in _TAKES_A_NAME and _is_conditional(engine, text):
                depth += 1
            elif meaning == r"\fi":
                depth -= 1
        previous = text
    if engine.stream.lexer.text:
        engine.out.omit(at, r"no \fi ends this conditional, so the rest of the file was left out")
    return r"\fi"


def _run_conditional(engine: Expander, token: Token, test: _Test) -> None:
    if not (holds := test(engine)):
        _skip_branch(engine, token, [r"\else"], decided=holds is not None)


def _unknown_conditional(engine: Expander, token: Token) -> Token | None:
    if not _is_conditional(engine, token.text):
        return token
    _skip_branch(engine, token, [r"\else"], decided=False)
    return None


def _unless(engine: Expander, token: Token) -> None:
    meaning = engine.meaning(engine.stream.name())
    holds = _TESTS[meaning](engine) if isinstance(meaning, str) and meaning in _TESTS else None
    _run_conditional(engine, token, lambda _: None if holds is None else not holds)


def _end_branch(engine: Expander, token: Token) -> None:
    _skip_branch(engine, token, [])


def _ifcase(engine: Expander, token: Token) -> None:
    number = _take_number(engine)
    while (
        number != 0
        and _skip_branch(engine, token, [r"\or", r"\else"], number is not None) == r"\or"
    ):
        number = None if number is None else number - 1


def _take_number(engine: Expander) -> int | None:
    digits = ""
    while token := engine.next_unexpandable():
        if token.text in ("-", *"0123456789"):
            digits += token.text
        elif token.text != " " or digits:
            engine.stream.push([token] if token.text != " " else [])
            break
    return int(digits) if re.fullmatch(r"-?\d{1,18}", digits) else None


def _ifnum(engine: Expander) -> bool | None:
    if (left := _take_number(engine)) is None:
        return None
    relation, right = _RELATIONS.get(engine.stream.name()), _take_number(engine)
    return None if relation is None or right is None else bool(relation(left, right))


def _ifodd(engine: Expander) -> bool | None:
    return None if (number := _take_number(engine)) is None else number % 2 == 1


def _same_character(engine: Expander) -> bool:
    r"""Decide `\if`. As in TeX, any two commands that cannot be expanded count as equal."""
    texts = [token.text if (token := engine.next_unexpandable()) else "" for _ in range(2)]
    return texts[0] == texts[1] or all(len(text) > 1 for text in texts)


def _same_meaning(engine: Expander) -> bool:
    r"""Decide `\ifx`. `\ifx\name\undefined`, in either order, asks if a name is undefined."""
    names = [token.text if (token := engine.stream.take()) else "" for _ in range(2)]
    meanings: list[Meaning] = [engine.meaning(name) for name in names]
    for marker, other in (names, names[::-1]):
        # A name that `\csname` made is `\relax` until it is defined.
        if marker in (r"\undefined", r"\@undefined", r"\relax") and other.startswith("\\"):
            known = engine.is_defined(other) or (marker == r"\relax" and other in engine.prelude)
            return other == marker or not known
    return meanings[0] == meanings[1]


def _ifcsname(engine: Expander) -> bool:
    name = engine.expand_all(engine.stream.until(r"\endcsname") or [])
    return engine.is_defined("\\" + join_texts(name))


def _choose(engine: Expander, token: Token, test: _Test) -> None:
    """Run a conditional whose branches are two arguments."""
    holds = test(engine)
    yes, no = engine.stream.argument(), engine.stream.argument()
    if holds is None and any(each.text in _MATHEMATICS for each in yes):
        engine.out.omit(token, _UNDECIDED)
    engine.stream.push(yes if holds else no)


def _same_arguments(engine: Expander) -> bool:
    return engine.stream.name() == engine.stream.name()


def _ifthen(engine: Expander) -> bool | None:
    r"""Decide the test of `\ifthenelse`."""
    tokens = [token for token in engine.stream.argument() if token.text != " "]
    negated = bool(tokens) and tokens[0].text.lower() == r"\not"
    if negated:
        tokens = tokens[1:]
    test = join_texts(tokens)
    if query := re.fullmatch(r"\\(boolean|isundefined|isempty)\{([^{}]*)\}", test):
        flag = engine.meaning(rf"\if{query[2]}")
        holds = {
            "boolean": flag == r"\iftrue" if flag in (r"\iftrue", r"\iffalse") else None,
            "isundefined": not engine.is_defined(query[2]),
            "isempty": not query[2],
        }[query[1]]
    else:
        holds = _evaluate_comparison(join_texts(engine.expand_all(tokens)))
    return None if holds is None else holds != negated


def _evaluate_comparison(test: str) -> bool | None:
    r"""Decide `1 < 2` or `\equal{a}{b}`. Return None for any other test."""
    if numbers := _COMPARISON.fullmatch(test):
        return bool(_RELATIONS[numbers[2]](int(numbers[1]), int(numbers[3])))
    if not test.startswith(r"\equal{") or re.search(r"\\(?:and|or|AND|OR)\\", test):
        return None
    pair = test.removeprefix(r"\equal")  # "{a}{b}", whose halves are equal if a and b are
    return pair[: len(pair) // 2] == pair[len(pair) // 2 :]


def _ifnextchar(engine: Expander, _: Token) -> None:
    stream = engine.stream
    wanted, yes, no = engine.meaning(stream.name()), stream.argument(), stream.argument()
    following = stream.take_nonspace()
    stream.push([following] if following else [])
    stream.push(yes if following and engine.meaning(following.text) == wanted else no)


def _only(engine: Expander, token: Token) -> None:
    r"""Run Beamer's `\only`. Of several alternatives in a formula, the last is read."""
    stream = engine.stream
    slides, shown = join_texts(stream.between("<", ">") or []), stream.argument()
    use = extend_to(token, stream.last_token)
    if engine.in_math and not slides.endswith("-") and stream.accept(r"\only"):
        stream.push([stream.last_token])
        engine.out.omit(use, "a later slide replaces this part of the formula")
    else:
        stream.push(shown)


_TESTS: dict[str, _Test] = {
    r"\iftrue": lambda _: True,
    r"\iffalse": lambda _: False,
    r"\ifmmode": lambda engine: engine.in_math,
    r"\if": _same_character,
    r"\ifx": _same_meaning,
    r"\ifnum": _ifnum,
    r"\ifodd": _ifodd,
    r"\ifdefined": lambda engine: engine.is_defined(engine.stream.name()),
    r"\ifcsname": _ifcsname,
}
_NO_FI = (r"\iff", r"\ifthenelse")

EXPANDERS: dict[str, Action] = {
    **{name: partial(_run_conditional, test=test) for name, test in _TESTS.items()},
    "unknown conditional": _unknown_conditional,
    r"\unless": _unless,
    r"\ifcase": _ifcase,
    r"\else": _end_branch,
    r"\or": _end_branch,
    r"\fi": lambda engine, token: None,
    r"\ifthenelse": partial(_choose, test=_ifthen),
    r"\@ifequal": partial(_choose, test=_same_arguments),
    r"\@ifpackageloaded": partial(_choose, test=lambda e: e.stream.name() in e.packages),
}
COMMANDS: dict[str, Action] = {r"\@ifnextchar": _ifnextchar, r"\only": _only}
