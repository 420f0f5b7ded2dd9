"""Words for a reader of source: what a step is called, and what a choice is for."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from sharpen_sym.export.program.graph import Op, walk
from sharpen_sym.export.program.instructions import CONDITIONS

_EXTREME = 1e90  # a threshold beyond this, or below its inverse, guards the range of floats
_LONGEST = 20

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
    "maximum": ("larger", "larger"),
    "minimum": ("smaller", "smaller"),
    "scale": ("scaled_{0}", "scaled"),
    "finite": ("finite_{0}", "correction"),
    "less": ("{0}_below_{1}", "is_below"),
    "at_most": ("{0}_up_to_{1}", "is_below"),
    "equal": ("{0}_is_{1}", "on_edge"),
    "unequal": ("{0}_is_not_{1}", "off_edge"),
    "both": ("both_hold", "both_hold"),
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
    if op.name == "within":
        return f"safe_{named.get(args[1]) or name_for(args[1], named)}"
    if op.name == "where" and {args[1], args[2]} == {args[1], -args[1]} and args[1].args:
        return name_for(abs(-args[1]), named)
    if op.name == "where":
        steps = [arg for arg in args[1:] if arg.args]
        return (
            re.sub(r"_\d+$", "", named.get(steps[0]) or name_for(steps[0], named))
            if steps
            else "factor"
        )
    if op.name in CONDITIONS and _guards_range(op):
        return "in_range"
    if op.name == "multiply" and args[0] is args[1]:
        return f"{named[args[0]]}_squared" if args[0] in named else "square"
    if op.name == "divide" and args[0].name == "subtract" and args[1].name == "argument":
        return "z"
    if op.name == "subtract" and args[0].name != "number":
        return "gap"
    if op.name in ("add", "subtract") and all(arg.name == "log" for arg in args):
        return "in_logs"
    pattern, general = _NAMES.get(op.name, (op.name + "_{0}", op.name + "_term"))
    words = [named.get(arg) or _word(arg) for arg in args]
    name = pattern.format(*words)
    fits = all(words[: pattern.count("{")]) and len(name) <= _LONGEST and name[0].isalpha()
    return name if fits else general


def _word(op: Op) -> str:
    return (
        {0.0: "zero", 0.5: "half", 1.0: "one", 2.0: "two"}.get(op.data[0], "")
        if op.name == "number"
        else ""
    )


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
    tests = [op for op in walk(test) if op.name in CONDITIONS - {"both", "either"}]
    last = tests[-1] if tests else test
    if last.name == "equal":
        return " and ".join(" = ".join(map(text, t.args)) for t in tests) + ": the limit"
    subject = next((arg for arg in last.args if arg.name != "number"), last)
    subject = subject.args[0] if (near := subject.name == "abs") else subject
    what = text(subject) if len(text(subject)) <= _LONGEST else "it"
    if _guards_range(test):
        way = "in logs" if any(op.name == "log" for op in (second, *second.args)) else "another way"
        return f"{way} where {what} leaves the range of floats"
    if not (limits := [arg for arg in last.args if arg.name == "number"]):
        return "by which is larger"
    if not limits[0].data[0]:
        return f"each side of {what} = 0"
    ends = [f"{what} near 0", "far from 0"] if near else [f"low {what}", f"high {what}"]
    ends = ends[:: 1 if limits[0] is last.args[1] else -1]
    return ", then ".join(end + _method(x) for end, x in zip(ends, (first, second), strict=True))


def _method(branch: Op) -> str:
    nearest = [branch, *branch.args, *(op for arg in branch.args for op in arg.args)]
    return " (a series)" if any(op.name == "polynomial" for op in nearest) else ""
