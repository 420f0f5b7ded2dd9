"""Words for a reader of source: what a step is called, and what a choice is for."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from sharpen_sym.export.ir.graph import Op
from sharpen_sym.export.ir.instructions import CONDITIONS

_EXTREME = 1e90  # a threshold beyond this, or below its inverse, guards the range of floats
_LONGEST = 16
_NUMBERS = {0.0: "zero", 0.5: "half", 1.0: "one", 2.0: "two"}

# What a step is called where its operands have names, and where they have not.
_NAMES = {
    "add": ("{0}_plus_{1}", "total"),
    "subtract": ("{0}_minus_{1}", "gap"),
    "multiply": ("{0}_{1}", "product"),
    "divide": ("{0}_over_{1}", "ratio"),
    "negative": ("minus_{0}", "negated"),
    "abs": ("abs_{0}", "magnitude"),
    "sqrt": ("sqrt_{0}", "root"),
    "power": ("{0}_to_{1}", "raised"),
    "polynomial": ("series", "series"),
    "count_deviance": ("deviance", "deviance"),
    "stirling_factor": ("stirling_{0}", "stirling"),
    "maximum": ("larger", "larger"),
    "minimum": ("smaller", "smaller"),
    "fmax": ("larger", "larger"),
    "fmin": ("smaller", "smaller"),
    "scale": ("scaled_{0}", "scaled"),
    "finite": ("finite_{0}", "correction"),
    "less": ("{0}_below_{1}", "is_below"),
    "at_most": ("{0}_up_to_{1}", "is_below"),
    "equal": ("{0}_is_{1}", "on_edge"),
    "unequal": ("{0}_is_not_{1}", "off_edge"),
    "either": ("one_holds", "one_holds"),
    "not": ("not_{0}", "otherwise"),
}


def identifiers(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Distinct ASCII identifiers, as close to the names as is safe."""
    used, found = set(taken), {}
    for name in names:
        spelt = re.sub(r"[\u0391-\u03c9]", _greek, name)
        safe = re.sub(r"\W", "_", spelt, flags=re.ASCII).lstrip("_")
        safe = re.sub(r"__+$", "_", safe)  # Stan keeps that ending to itself
        if not safe[:1].isalpha() or safe.startswith(("ss_", "M_", "FP_")):
            safe = "x" + safe
        while safe in used:
            safe += "2" if safe.endswith("_") else "_"
        used.add(safe)
        found[name] = safe
    return found


def _greek(letter: re.Match[str]) -> str:
    word = unicodedata.name(letter[0], "x").split()[-1].replace("LAMDA", "LAMBDA")
    return word.lower() if letter[0].islower() else word.title()


def bare(op: Op) -> Op:
    return bare(op.args[1]) if op.name == "within" else op


def name_for(op: Op, named: Mapping[Op, str]) -> str:
    """`named` has the steps that have names already."""
    args = [bare(arg) for arg in op.args]

    def kind(step: Op) -> str:
        return re.sub(r"_\d+$", "", named.get(step) or name_for(step, named))

    if not args:
        return "constant"
    if op.name == "within":
        return f"safe_{kind(args[1])}"
    if op.name == "where":
        steps = [arg for arg in args[1:] if arg.name != "number"]
        if not steps:
            return "shrink" if _guards_range(args[0]) else "factor"
        if len(steps) == 2 and steps[0] is -steps[1]:
            return name_for(abs(min(steps, key=lambda step: step.name == "negative")), named)
        return kind(steps[0])
    if op.name in CONDITIONS and _guards_range(op):
        return "in_range"
    if op.name == "both":
        return kind(args[1]) if args[1].name == "not" else f"also_{kind(args[1])}"
    if op.name == "multiply" and args[0] is args[1]:
        squared = f"{named.get(args[0])}_squared"
        return squared if args[0] in named and len(squared) <= _LONGEST else "square"
    if op.name in ("multiply", "divide") and any(x.name == "count_deviance" for x in args):
        return "deviance"
    if op.name == "divide" and args[0].name == "subtract" and args[1].name == "argument":
        return "z"
    if op.name in ("add", "subtract") and _is_in_logs(op):
        return "in_logs"
    if op.name == "subtract" and args[0].name != "number":
        return "total" if args[0].name in ("add", "subtract") else "gap"
    if op.name == "divide" and all(
        arg.name == "stirling_factor" or kind(arg) == "stirling" for arg in args
    ):
        return "stirling"
    pattern, general = _NAMES.get(op.name, (op.name + "_{0}", ""))
    words = [named.get(arg) or _word(arg) for arg in args]
    for name in (pattern.format(*words) * all(words[: pattern.count("{")]), general):
        if name[:1].isalpha() and len(name) <= _LONGEST:
            return name
    name = pattern.format(kind(args[0]))
    return name if len(name) <= _LONGEST else pattern.format("term")


def _word(op: Op) -> str:
    return _NUMBERS.get(op.data[0], "") if op.name == "number" else ""


def _is_in_logs(op: Op) -> bool:
    """Whether it is a sum of logarithms, with constant weights."""
    op = bare(op)
    if op.name in ("add", "subtract", "negative", "multiply"):
        return all(arg.name == "number" or _is_in_logs(arg) for arg in op.args)
    return op.name in ("log", "log1p") or (op.name == "where" and _is_in_logs(op.args[1]))


def _guards_range(test: Op) -> bool:
    if test.name in ("both", "either"):
        return all(map(_guards_range, test.args))
    sizes = [abs(arg.data[0]) for arg in test.args if arg.name == "number"]
    return any(size > _EXTREME or 0 < size < 1 / _EXTREME for size in sizes)


def remark_on(choice: Op, text: Callable[[Op], str]) -> str:
    """What the branches of a `where` are for. `text` gives a step's source."""
    test, first, second = map(bare, choice.args)
    if first.name == "number" and math.isnan(first.data[0]):
        return "no value here"
    tests = _parts(test)
    if all(part.name == "equal" for part in tests):
        joined = " or " if test.name == "either" else " and "
        return joined.join(" = ".join(map(text, part.args)) for part in tests) + ": the limit"
    subject = next((arg for arg in tests[0].args if arg.name != "number"), test)
    subject = subject.args[0] if (near := subject.name == "abs") else subject
    what = text(subject) if len(text(subject)) <= _LONGEST else "it"
    if not (limits := [arg.data[0] for arg in tests[0].args if arg.name == "number"]):
        return "by which is larger"
    if _guards_range(test):
        risk = "be out of range" if tests[1:] else "overflow" if abs(limits[0]) > 1 else "underflow"
        return f"{what} may {risk}" + ": then in logs" * _is_in_logs(second)
    if not limits[0]:
        return f"each side of {what} = 0"
    ends = [f"{what} near 0", "far from 0"] if near else [f"low {what}", f"high {what}"]
    ends = ends[:: 1 if tests[0].args[1].name == "number" else -1]
    return ", or ".join(end + _method(x) for end, x in zip(ends, (first, second), strict=True))


def _parts(test: Op) -> list[Op]:
    joins = test.name in ("both", "either")
    return [part for arg in test.args for part in _parts(arg)] if joins else [test]


def _method(branch: Op) -> str:
    nearest = [branch, *branch.args, *(op for arg in branch.args for op in arg.args)]
    return " (a series)" if any(op.name == "polynomial" for op in nearest) else ""
